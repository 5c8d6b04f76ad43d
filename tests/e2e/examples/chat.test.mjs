// examples/chat, in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import { freePort, ROOT, run } from '../lib/index.mjs';
import { shown, startExample } from './example.mjs';

async function say(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByRole('button', { name: 'Send' }).click();
  await shown(page, '#lines', text);
}

const linesOf = (page) => page.locator('#lines li').allTextContents();

test('a CometD page and a Faye page talk, and each room keeps to itself', async (t) => {
  const chat = await startExample(t, 'chat/run');
  const browser = await launchBrowser(t);
  const cometd = await openPage(t, browser, chat.url);
  await say(cometd, 'Anyone here?');

  const faye = await openPage(t, browser, `${chat.url}faye.html`);
  await shown(faye, '#lines', 'Anyone here?');
  const elsewhere = await openPage(t, browser, `${chat.url}?comets`);
  await say(elsewhere, 'Another room');
  await say(faye, '<b>Grüße</b> ☄');
  await shown(cometd, '#lines', 'Grüße');
  await say(cometd, 'Welcome');
  await shown(faye, '#lines', 'Welcome');

  const lobby = ['CometD user Anyone here?', 'Faye user <b>Grüße</b> ☄', 'CometD user Welcome'];
  assert.deepEqual(await linesOf(cometd), lobby);
  assert.deepEqual(await linesOf(faye), lobby);
});

test('a gateway that cannot start ends the example at once, and is named', async () => {
  const env = { COMETGW: 'false', PORT: await freePort() };
  const { status, stderr } = await run(`${ROOT}examples/chat/run`, [], { env, timeout: 120_000 });
  assert.equal(status, 1);
  assert.match(stderr, /the gateway did not start/);
});
