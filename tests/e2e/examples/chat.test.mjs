// examples/chat, in Chromium.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import { fileScope, freePort, HOST, request, ROOT, run, until } from '../lib/index.mjs';
import { assertFitsPhone, saysLive, saysNotLive, shown, startExample } from './example.mjs';
import { startNetwork } from './network.mjs';

const scope = fileScope();
const [browser, chat] = await Promise.all([launchBrowser(scope), startExample(scope, 'chat/run')]);

async function type(page, text) {
  await page.getByLabel('Message').fill(text);
  await page.getByRole('button', { name: 'Send' }).click();
}

async function say(page, text) {
  await type(page, text);
  await shown(page, '#lines', text);
}

const linesOf = (page) => page.locator('#lines li').allTextContents();

test('a CometD page and a Faye page talk, and each room keeps to itself', async (t) => {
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

test('each room shows who is online, on either gateway', async (t) => {
  const [alicesUrl, bobsUrl] = chat.output.match(/http:\S+#\w+/g).map((url) => url.replace('#', '?comets#'));
  assert.notEqual(new URL(alicesUrl).port, new URL(bobsUrl).port);
  const alice = await openPage(t, browser, alicesUrl);
  const bob = await openPage(t, browser, bobsUrl);
  const guest = await openPage(t, browser, `${chat.url}?comets`);
  for (const page of [alice, bob, guest]) await shown(page, '#online', /^Online: alice, bob, \d guests?$/);
  await say(bob, 'From the second gateway');
  await shown(alice, '#lines', 'bob From the second gateway');
  await alice.goto('about:blank');
  await shown(bob, '#online', /^Online: bob, \d guests?$/);
});

const textsOf = (page) => page.locator('#lines .text').allTextContents();

const PAGES = Object.entries({ CometD: 'index.html', Faye: 'faye.html' });

/** Says a line in #brokers from elsewhere. */
async function hear(text) {
  const response = await request(`${chat.url}cometd/publish?channel=/chat/brokers`, {
    body: text,
    headers: { 'Content-Type': 'text/plain' },
  });
  assert.equal(response.status, 200, response.text);
}

/** A page in #brokers. `assertShows(...texts)` waits until just those lines have been added, and nothing waits to be sent. */
async function join(t, site, file, greeting, { polling } = {}) {
  const page = await openPage(t, browser, 'about:blank');
  if (polling) await page.addInitScript(() => (window.WebSocket = undefined));
  await page.goto(`${site}${file}?brokers`);
  await say(page, greeting);
  const before = await textsOf(page);
  async function assertShows(...texts) {
    await shown(page, '#lines', texts.at(-1));
    assert.deepEqual(await textsOf(page), [...before, ...texts]);
    await page.locator('#outbox li').waitFor({ state: 'detached' });
    await saysLive(page);
  }
  return { page, assertShows };
}

for (const [client, file] of PAGES) {
  test(`${client}: a silent drop loses no line, and a line that arrived is not called unsent`, async (t) => {
    const network = await startNetwork(t, chat);
    const { page, assertShows } = await join(t, network.url, file, `${client} is here`);
    const [unanswered, missed, late] = ['unanswered', 'missed', 'late'].map((word) => `${client} ${word}`);
    const witness = await openPage(t, browser, `${chat.url}?brokers`);
    network.loseReplies();
    await type(page, unanswered);
    await shown(witness, '#lines', unanswered);
    const mend = network.drop();
    await hear(missed);
    await type(page, late);
    await saysNotLive(page);
    mend();
    await assertShows(unanswered, missed, late);
  });

  // When a connection that it has used before closes with no response, Chromium repeats the request, and tells nobody.
  test(`${client}: a poll whose response is lost takes no line with it`, async (t) => {
    const network = await startNetwork(t, chat);
    const { assertShows } = await join(t, network.url, file, `${client} polls`, { polling: true });
    const mend = network.loseReplies();
    await hear(`${client} lost`);
    await until('a response to be lost', network.hasLostBytes);
    mend();
    await hear(`${client} next`);
    await assertShows(`${client} lost`, `${client} next`);
  });

  test(`${client}: the page fits a phone`, async (t) => {
    const page = await openPage(t, browser, `${chat.url}${file}?comets`);
    await page.getByLabel('Your name').fill('W'.repeat(40));
    await say(page, client + 'W'.repeat(200));
    await assertFitsPhone(page);
  });
}

test('a page that opens while the broker is away says so, and then joins in', async (t) => {
  const start = await chat.stop('broker');
  const pages = await Promise.all(PAGES.map(([, file]) => openPage(t, browser, `${chat.url}${file}`)));
  for (const page of pages) await shown(page, '#status', 'Interrupted');
  await start();
  for (const [index, page] of pages.entries()) {
    await saysLive(page);
    await say(page, `Back ${index}`);
  }
});

test('after its session has expired, a page shows what it missed, and nothing twice', async (t) => {
  const admin = `${HOST}:${await freePort()}`;
  fs.appendFileSync(chat.file, `session: {timeout: 1s, expiry: 1s}\nadmin: {listen: "${admin}"}\n`);
  await (
    await chat.stop('gateway')
  )();
  const network = await startNetwork(t, chat);
  const cometd = await join(t, network.url, 'index.html', 'One');
  const faye = await join(t, network.url, 'faye.html', 'Two');
  await cometd.assertShows('Two');

  const mend = network.drop();
  await hear('Missed');
  const metrics = async () => (await request(`http://${admin}/metrics`)).text;
  await until('every session to expire', async () => !/^cometgw_sessions(\{.*\})? [1-9]/m.test(await metrics()));
  mend();
  await say(faye.page, 'Three');
  await faye.assertShows('Missed', 'Three');
  await cometd.assertShows('Two', 'Missed', 'Three');
});

test('a gateway that cannot start ends the example at once, and is named', async () => {
  const env = { COMETGW: 'false', PORT: await freePort() };
  const { status, stderr } = await run(`${ROOT}examples/chat/run`, [], { env, timeout: 120_000 });
  assert.equal(status, 1);
  assert.match(stderr, /the gateway did not start/);
});
