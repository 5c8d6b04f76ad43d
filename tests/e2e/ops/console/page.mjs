// What the console's tests share: a browser, a broker, and ways to read the page.

import assert from 'node:assert/strict';
import path from 'node:path';
import { inspect, isDeepStrictEqual } from 'node:util';

import { startBroker } from '../../lib/broker.mjs';
import { launchBrowser, openPage } from '../../lib/browser.mjs';
import { fileScope, until } from '../../lib/index.mjs';
import { SECRET } from '../support.mjs';

const file = fileScope();
export const [browser, broker] = await Promise.all([launchBrowser(file), startBroker(file)]);
export const { SCREENSHOTS } = process.env;
export const auth = { jwt: { secret: SECRET } };
export const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const WIDE = { width: 1280, height: 800 };

export const openConsole = (t, gateway) => openPage(t, browser, gateway.adminUrl, { viewport: WIDE, timezoneId: 'UTC' });
export const rowOf = (page, table, hasText) => page.locator(`#${table} tr`, { hasText });

export async function submit(page, label, text) {
  await page.getByLabel(label, { exact: label !== 'admin.token' }).fill(text);
  await page.keyboard.press('Enter');
}

/** Waits until `probe` gives `expected`, or text that matches it. */
export async function becomes(probe, expected) {
  let actual;
  const fits = () => (expected instanceof RegExp ? expected.test(actual) : isDeepStrictEqual(actual, expected));
  const what = () => `${inspect(expected)}, not ${inspect(actual)}`;
  await until(what, async () => ((actual = await probe()), fits()), { interval: 200, timeout: 60_000 });
  return actual;
}

/** The rows of a table, each with the text of its cells by their headings. */
export const rowsOf = (page, table) =>
  page.locator(`#${table}`).evaluate((body) => {
    const headings = [...body.parentElement.querySelectorAll('th')].map((th) => th.textContent);
    return [...body.rows].map((row) => Object.fromEntries(headings.map((name, i) => [name, row.cells[i].innerText.trim()])));
  });

/** Waits until a row of the table has these cells, each given as its text or a pattern, and resolves to the row. */
export async function shows(page, table, cells) {
  let rows;
  const has = (row) => Object.entries(cells).every(([name, cell]) => (cell.test ? cell.test(row[name]) : cell === row[name]));
  const what = () => `${inspect(cells)} among ${inspect(rows)}`;
  return until(what, async () => (rows = await rowsOf(page, table)).find(has), { interval: 200, timeout: 60_000 });
}

/** Fails unless the `index`th time of day in `text` lies between two times since 1970. */
export function assertTime(text, fromMs, toMs, index = 0) {
  const shown = text.match(/\d\d:\d\d:\d\d/g)[index];
  for (let second = Math.floor(fromMs / 1000); second <= toMs / 1000; second++)
    if (new Date(second * 1000).toISOString().includes(shown)) return;
  assert.fail(`${text}: not between ${new Date(fromMs).toISOString()} and ${new Date(toMs).toISOString()}`);
}

/** Fails if, 390 px wide, anything reaches past the screen's edge or needs scrolling sideways. */
export async function assertFitsPhone(page, name) {
  await page.setViewportSize({ width: 390, height: 800 });
  const tooWide = await page.evaluate(() =>
    [...document.querySelectorAll('body *')]
      .filter((each) => each.getBoundingClientRect().right > 390 || (each.matches('.card') && each.scrollWidth > each.clientWidth))
      .map((each) => each.outerHTML.slice(0, 80)),
  );
  await photograph(page, `${name}-phone`);
  assert.deepEqual(tooWide, []);
  await page.setViewportSize(WIDE);
}

export async function photograph(page, name) {
  if (!SCREENSHOTS) return;
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
}
