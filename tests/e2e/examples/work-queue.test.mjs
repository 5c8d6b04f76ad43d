// examples/work-queue, in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { openPage } from '../lib/browser.mjs';
import { fileScope } from '../lib/index.mjs';
import { assertFitsPhone, doubleClick, saysLive, shown, startExample } from './example.mjs';
import { launchCachingBrowser } from './helper.mjs';

const scope = fileScope();
const [browser, example] = await Promise.all([launchCachingBrowser(scope), startExample(scope, 'work-queue/run')]);

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

async function add(page, title) {
  await page.getByLabel('Job').fill(title);
  await press(page, 'Add');
}

const jobsOf = (page) => page.locator('#jobs .title').allTextContents();

/** Leaves the queue empty for the next test. */
async function finish(page, title) {
  await shown(page, '#jobs', title);
  assert.deepEqual(await jobsOf(page), [title]);
  await press(page, 'Done');
  await shown(page, '#progress', `finished “${title}”`);
}

test('closing a tab in mid-job hands the job to another', async (t) => {
  const first = await openPage(t, browser, example.url);
  await add(first, 'Sweep');
  await shown(first, '#jobs', 'Sweep');

  const second = await openPage(t, browser, example.url);
  await add(second, 'Dust');
  await shown(second, '#jobs', 'Dust');
  await press(second, 'Done');
  await shown(first, '#progress', 'finished “Dust”');
  assert.equal(await second.locator('#jobs li').count(), 0);

  // The session's expiry is far beyond this test's patience, so only the page's goodbye can pass it.
  await first.close({ runBeforeUnload: true });
  await shown(second, '#jobs', 'Sweep');

  await press(second, 'Give back');
  await shown(second, '#progress', 'gave back “Sweep”');
  await shown(second, '#jobs', 'Sweep');
  await press(second, 'Reject');
  await add(second, 'Polish');
  await finish(second, 'Polish');
});

test('a double click adds one job, and finishes one', async (t) => {
  const page = await openPage(t, browser, example.url);
  const button = (name) => page.getByRole('button', { name, exact: true });
  await page.getByLabel('Job').fill('Invoice 1');
  await doubleClick(button('Add'), () => shown(page, '#jobs', 'Invoice 1'));
  await add(page, 'Next');
  await doubleClick(button('Done'), () => shown(page, '#jobs', 'Next'));
  await add(page, 'Last');
  await finish(page, 'Next');
  await finish(page, 'Last');
});

test('a page that is left gives its job back, and works again after Back', async (t) => {
  const page = await openPage(t, browser, example.url);
  await add(page, 'Mop');
  await shown(page, '#jobs', 'Mop');
  const name = await page.locator('#worker').textContent();
  await page.goto(`${example.url}worker.css`);
  const other = await openPage(t, browser, example.url);
  await finish(other, 'Mop');
  await other.close({ runBeforeUnload: true });

  await page.evaluate(() => window.history.back());
  await saysLive(page);
  assert.equal(await page.locator('#worker').textContent(), name, 'the page did not come from the cache');
  await add(page, 'Scrub');
  await finish(page, 'Scrub');
});

test('a job that comes again after a restart of the broker is shown once', async (t) => {
  const page = await openPage(t, browser, example.url);
  await add(page, 'Rinse');
  await shown(page, '#jobs', 'Rinse');
  const start = await example.stop('broker');
  await page.locator('#jobs li').waitFor({ state: 'detached' });
  await start();
  await saysLive(page);
  await finish(page, 'Rinse');
});

test('the page fits a phone', async (t) => {
  const page = await openPage(t, browser, example.url);
  const title = 'W'.repeat(200);
  await add(page, title);
  await shown(page, '#jobs', title);
  await assertFitsPhone(page);
  await finish(page, title);
});
