// The browser helper in Chromium, on local routes: its transport, restoring, refusals and tokens.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SignJWT } from 'jose';

import { launchBrowser } from '../lib/browser.mjs';
import { assertRefused, fileScope, openSession, range, startGateway, startRelay, until } from '../lib/index.mjs';
import { makeSite, openHelperPage } from './helper.mjs';

const SECRET = 'a secret that only these tests know';
const ROUTES = [
  { channel: '/open/**', subscribe: 'anyone', publish: 'anyone' },
  { channel: '/members', subscribe: 'users', publish: 'anyone' },
];
const STREAMING = { transport: 'eventsource', ack: false };

const file = fileScope();
const site = makeSite(file);
const browser = await launchBrowser(file);

const start = (t, settings) =>
  startGateway(t, { static: site, routes: ROUTES, auth: { jwt: { secret: SECRET } }, drain: '100ms', ...settings });

const sign = (life) =>
  new SignJWT({ sub: 'alice' })
    .setProtectedHeader({ alg: 'HS256' })
    .setIssuedAt()
    .setExpirationTime(life)
    .sign(Buffer.from(SECRET));

async function publish(t, gateway, channel, ...values) {
  const writer = await openSession(t, gateway);
  for (const value of values) await writer.publish(channel, value);
}

const handshakes = ({ replies }) => replies.filter(({ channel }) => channel === '/meta/handshake');

test('eventsource comes after WebSocket, and carries deliveries in order', async (t) => {
  const gateway = await start(t);
  const stock = await openHelperPage(t, browser, gateway);
  const types = await stock.page.evaluate(() => window.cometd.getTransportTypes());
  assert.deepEqual(types, ['websocket', 'eventsource', 'long-polling', 'callback-polling']);

  const helper = await openHelperPage(t, browser, gateway, STREAMING);
  await helper.subscribe('/open/*');
  await publish(t, gateway, '/open/a', ...range(50));
  assert.deepEqual(await helper.receiveThrough(49), range(50));
  assert.deepEqual((await helper.seen()).streamed, range(50));
});

test('eventsource works from another origin', async (t) => {
  const home = await start(t);
  const gateway = await start(t, { origins: [home.origin] });
  const helper = await openHelperPage(t, browser, home, { url: gateway.url, ...STREAMING });
  await helper.subscribe('/open/a');
  await publish(t, gateway, '/open/a', 'across');
  await helper.receiveThrough('across');
  assert.deepEqual((await helper.seen()).streamed, ['across']);
});

test('a cut stream is opened again in the same session', async (t) => {
  const gateway = await start(t, { session: { timeout: '1s' } });
  const relay = await startRelay(t, gateway);
  const helper = await openHelperPage(t, browser, relay, STREAMING);
  await helper.subscribe('/open/a');
  relay.cut();
  await helper.waitFor('a second stream', ({ openStreams }) => openStreams === 2);
  await publish(t, gateway, '/open/a', 'after');
  await helper.receiveThrough('after');
  const seen = await helper.seen();
  assert.deepEqual([seen.streamed, handshakes(seen).length], [['after'], 1]);
});

const withoutStream = {
  'the stream is blocked': { prepare: (page) => page.route(/\/cometd\/\w{20,}$/, (route) => route.abort()) },
  'the client acknowledges': { ack: true },
};
for (const [reason, options] of Object.entries(withoutStream)) {
  test(`deliveries come with the polls when ${reason}`, async (t) => {
    const gateway = await start(t);
    const helper = await openHelperPage(t, browser, gateway, { ...STREAMING, ...options });
    await helper.subscribe('/open/a');
    await publish(t, gateway, '/open/a', 1, 2);
    assert.deepEqual(await helper.receiveThrough(2), [1, 2]);
    assert.deepEqual((await helper.seen()).streamed, []);
  });
}

test('more tabs than the browser has connections all get their messages', async (t) => {
  const gateway = await start(t);
  const first = await openHelperPage(t, browser, gateway, STREAMING);
  const tabs = [first];
  await first.subscribe('/open/a');
  while (tabs.length < 7) {
    tabs.push(await first.openTab());
    await tabs.at(-1).subscribe('/open/a');
  }
  await publish(t, gateway, '/open/a', 'to all');
  for (const tab of tabs) assert.deepEqual(await tab.receiveThrough('to all'), ['to all']);
});

for (const transport of ['websocket', 'eventsource', 'long-polling', 'callback-polling']) {
  test(`subscriptions are restored after a restart, with word of the gap, on ${transport}`, async (t) => {
    const gateway = await start(t);
    const helper = await openHelperPage(t, browser, gateway, { transport });
    await helper.subscribe('/open/kept');
    await helper.subscribe('/open/dropped');
    await helper.unsubscribe('/open/dropped');
    await gateway.restart();
    await helper.subscribed('/open/kept', 2);
    await publish(t, gateway, '/open/dropped', 'unwanted');
    await publish(t, gateway, '/open/kept', 'wanted');
    assert.deepEqual(await helper.receiveThrough('wanted'), ['wanted']);
    assert.deepEqual((await helper.seen()).notices, [{ event: 'gap', channel: '/open/kept' }]);
  });
}

test('handlers share a channel, and one that throws or leaves does not affect another', async (t) => {
  const gateway = await start(t);
  const helper = await openHelperPage(t, browser, gateway);
  await helper.page.evaluate(() => {
    window.gateway.subscribe('/**', () => JSON.parse('a faulty handler'));
    window.gateway.subscribe('/**', () => window.seen.deliveries.push({ data: 'left' })).unsubscribe();
  });
  await helper.subscribe('/**');
  await publish(t, gateway, '/open/a', 1, 2);
  assert.deepEqual(await helper.receiveThrough(2), [1, 2]);
});

test('a subscribe refused with 429 is repeated, and one refused for good is reported', async (t) => {
  const gateway = await start(t, { limits: { subscriptions: 3 } });
  const helper = await openHelperPage(t, browser, gateway);
  assert.equal(await helper.subscribe('/nowhere'), false);
  const [{ event, channel, error }] = (await helper.seen()).notices;
  assert.deepEqual([event, channel, error.slice(0, 3)], ['refused', '/nowhere', '403']);

  const names = range(4, (index) => `/open/${index}`);
  await helper.page.evaluate((all) => all.forEach((name) => window.subscribe(name)), names);
  await helper.waitFor('a 429', ({ replies }) => replies.some((reply) => reply.error?.startsWith('429')));
  for (const name of names.slice(0, 3)) await helper.unsubscribe(name);
  const { replies, notices } = await helper.subscribed(names[3], 1);
  assert.equal(replies.filter(({ subscription }) => subscription === '/nowhere').length, 1);
  assert.equal(notices.length, 1);
});

test('the token is renewed before it expires, within one session', async (t) => {
  const gateway = await start(t);
  const tokens = [];
  const token = async () => tokens[tokens.push(await sign('4s')) - 1];
  const helper = await openHelperPage(t, browser, gateway, { token });
  await helper.subscribe('/members');

  const withFirstToken = await openSession(t, gateway, { token: tokens[0] });
  const isOver = async () => !(await withFirstToken.connectNow()).successful;
  await until('the first token to expire', isOver, { timeout: 90_000, interval: 250 });
  await publish(t, gateway, '/members', 'still in');
  await helper.receiveThrough('still in');
  const seen = await helper.seen();
  assert.deepEqual([handshakes(seen).length, seen.notices], [1, []]);
});

test('a token callback that fails is asked again', async (t) => {
  const gateway = await start(t);
  assertRefused(await (await openSession(t, gateway)).trySubscribe('/members'), 401);
  let calls = 0;
  const token = () => (++calls === 1 ? Promise.reject(new Error('the provider is down')) : sign('1h'));
  const helper = await openHelperPage(t, browser, gateway, { token });
  assert.equal(await helper.subscribe('/members'), true);
  assert.equal(calls, 2);
});
