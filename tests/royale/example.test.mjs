// examples/flex in Chromium: on the gateway, and the same files on real BlazeDS, which relays the same broker.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { assertFitsPhone, saysLive, saysNotLive, shown, startExample } from '../e2e/examples/example.mjs';
import { launchBrowser, openPage } from '../e2e/lib/browser.mjs';
import { fileScope } from '../e2e/lib/index.mjs';
import { startBlazeDs } from '../e2e/amf/blazeds.mjs';

const scope = fileScope();
const example = await startExample(scope, 'flex/run');
const folder = path.dirname(example.file);
const blazeds = await startBlazeDs(scope, {
  www: path.join(folder, 'www'),
  jmsUrl: fs.readFileSync(path.join(folder, 'broker/openwire.url'), 'utf8').trim(),
  destinations: { prices: { topic: 'PRICES.*' }, orders: { queue: 'ORDERS.alice' }, fills: { topic: 'FILLS.alice' } },
});
const browser = await launchBrowser(scope);

/** Only the JMS back end, which reads the queue, can make a fill. */
async function trade(page, symbol) {
  await saysLive(page);
  const row = page.locator('#prices li', { hasText: symbol });
  const price = await row.locator('.price').textContent();
  assert.match(price, /^\d+\.\d\d$/);
  await row.locator('.price', { hasNotText: price }).waitFor();
  await row.getByRole('button').click();
  await shown(page, '#fills li', new RegExp(`^Bought 10 ${symbol} at \\d+\\.\\d\\d$`));
}

for (const [name, url] of Object.entries({ 'the gateway': example.url, BlazeDS: `${blazeds.origin}/` })) {
  for (const [endpoint, query] of Object.entries({ amflongpolling: '', amfpolling: '?polling' })) {
    test(`on ${name}, by ${endpoint}, prices come from a topic and an order goes to a queue`, async (t) => {
      const page = await openPage(t, browser, url + query);
      await page.waitForRequest((request) => request.url().startsWith(`${url}messagebroker/${endpoint}`));
      await trade(page, 'OORT');
      assert.equal(await page.locator('#prices li').count(), 8);
      assert.equal(await page.locator('#fills li').count(), 1);
      await assertFitsPhone(page);
    });
  }
}

test('the page comes back after a restart of the gateway', async (t) => {
  const page = await openPage(t, browser, example.url);
  await trade(page, 'OORT');
  const startAgain = await example.stop('gateway');
  await saysNotLive(page);
  await startAgain();
  await trade(page, 'APHL');
});
