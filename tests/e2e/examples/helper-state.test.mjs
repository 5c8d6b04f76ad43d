// The helper in Chromium, on local routes: its state, acknowledgements, and the life of a page and its components.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { fileScope, openSession, startGateway, startRelay, until } from '../lib/index.mjs';
import { launchCachingBrowser, makeSite, openHelperPage } from './helper.mjs';

const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const ROUTES = [
  { channel: '/open/**', ...OPEN },
  { channel: '/log', ...OPEN, persistence: 'memory', history: { messages: 10 } },
  { channel: '/prices/*', ...OPEN, persistence: 'memory', history: { messages: 10, on_subscribe: 'latest' } },
];

const file = fileScope();
const site = makeSite(file);
fs.writeFileSync(path.join(site, 'elsewhere.html'), '<!doctype html>');
const browser = await launchCachingBrowser(file);

const start = (t, settings) => startGateway(t, { static: site, routes: ROUTES, drain: '100ms', ...settings });

async function publish(t, gateway, channel, ...values) {
  const writer = await openSession(t, gateway);
  for (const value of values) await writer.publish(channel, value);
}

const count = (replies, wanted) => replies.filter((reply) => [reply.channel, reply.subscription].includes(wanted)).length;

test('the state follows the gateway, each subscription, and a disconnect', async (t) => {
  const gateway = await start(t);
  const helper = await openHelperPage(t, browser, gateway);
  await helper.subscribe('/open/a');
  await helper.reaches('live');
  await helper.subscribe('/nowhere');
  assert.equal(await helper.reaches('interrupted'), 'no route takes this channel');
  await helper.unsubscribe('/nowhere');
  await helper.reaches('live');

  await gateway.stop();
  await helper.reaches('offline');
  await gateway.start();
  await helper.reaches('live');
  await gateway.reload({ routes: ROUTES.slice(1) });
  assert.match(await helper.reaches('interrupted'), /no longer be read/);
  await helper.page.evaluate(() => window.cometd.disconnect());
  assert.equal(await helper.reaches('offline'), 'the client has disconnected');
  assert.equal((await helper.seen()).states.at(-1), 'offline');
});

for (const transport of ['websocket', 'long-polling']) {
  test(`a silent drop ends 'live', and what it lost comes again, on ${transport}`, async (t) => {
    const gateway = await start(t, { session: { timeout: '10m' } });
    const relay = await startRelay(t, gateway);
    const helper = await openHelperPage(t, browser, relay, { transport, heartbeat: 1000, configuration: { maxNetworkDelay: 3000 } });
    await helper.subscribe('/open/a');
    await helper.reaches('live');
    relay.loseResponses();
    await publish(t, gateway, '/open/a', 'lost');
    assert.equal(await helper.reaches('offline'), 'the gateway does not answer');
    relay.cut();
    await helper.reaches('live');
    await publish(t, gateway, '/open/a', 'last');
    assert.deepEqual(await helper.receiveThrough('last'), ['lost', 'last']);
  });
}

test('a silent WebSocket is replaced without waiting for it to close', async (t) => {
  const gateway = await start(t, { session: { timeout: '10m' } });
  const relay = await startRelay(t, gateway);
  const helper = await openHelperPage(t, browser, relay, { heartbeat: 500, configuration: { maxNetworkDelay: 2000 } });
  await helper.subscribe('/open/a');
  relay.loseResponses();
  relay.holdRequests();
  await publish(t, gateway, '/open/a', 'lost');
  assert.deepEqual(await helper.receiveThrough('lost'), ['lost']);
});

test("the browser's offline event counts at once, and the page is live again after its online event", async (t) => {
  const gateway = await start(t, { session: { timeout: '10m' } });
  const helper = await openHelperPage(t, browser, gateway, { heartbeat: 600_000 });
  await helper.subscribe('/open/a');
  await helper.page.context().setOffline(true);
  assert.equal(await helper.reaches('offline'), 'the browser is offline');
  await helper.page.context().setOffline(false);
  await helper.reaches('live');
});

test('a refused handshake is given as the reason', async (t) => {
  const gateway = await start(t, { auth: { jwt: { secret: 'a secret that only these tests know' } } });
  const helper = await openHelperPage(t, browser, gateway, { token: () => 'no token' });
  assert.match(await helper.reaches('offline'), /token/i);
});

for (const stockAck of ['before', 'after']) {
  test(`a page may register the stock ack extension ${stockAck} it attaches the helper`, async (t) => {
    const gateway = await start(t);
    const relay = await startRelay(t, gateway);
    const helper = await openHelperPage(t, browser, relay, { stockAck });
    await helper.subscribe('/open/a');
    await publish(t, gateway, '/open/a', 'first');
    await helper.receiveThrough('first');
    relay.loseResponses();
    await publish(t, gateway, '/open/a', 'lost');
    await until('a loss on the way', () => relay.bytesLost > 0);
    relay.cut();
    await publish(t, gateway, '/open/a', 'last');
    assert.deepEqual(await helper.receiveThrough('last'), ['first', 'lost', 'last']);
  });
}

test('a second handler gets the latest values before what is new, and the first does not get them again', async (t) => {
  const gateway = await start(t);
  await publish(t, gateway, '/prices/a', 'a1');
  const helper = await openHelperPage(t, browser, gateway);
  for (const channel of ['/prices/*', '/open/a', '/log']) await helper.subscribe(channel);
  await helper.receiveThrough('a1');
  await publish(t, gateway, '/open/a', 'passing');
  await helper.receiveThrough('passing');
  await publish(t, gateway, '/log', 'logged');
  await publish(t, gateway, '/prices/b', 'b1', 'b2');
  await helper.receiveThrough('b2');

  await helper.page.evaluate(() => {
    Object.assign(window.seen, { second: [], onlyNew: [] });
    for (const name of ['/prices/*', '/open/a', '/log']) window.gateway.subscribe(name, ({ data }) => window.seen.second.push(data));
    window.gateway.subscribe('/prices/*', ({ data }) => window.seen.onlyNew.push(data), { replay: -1 });
  });
  await helper.waitFor('the latest values', ({ second }) => second.length >= 2);
  await publish(t, gateway, '/prices/a', 'a2');
  assert.deepEqual(await helper.receiveThrough('a2'), ['a1', 'passing', 'logged', 'b1', 'b2', 'a2']);
  const { second, onlyNew } = await helper.seen();
  assert.deepEqual([second, onlyNew], [['a1', 'b2', 'a2'], ['a2']]);
});

test('attaching twice, and subscribing, leaving and subscribing in one go, make one subscription', async (t) => {
  const gateway = await start(t);
  await publish(t, gateway, '/prices/a', 'latest');
  const helper = await openHelperPage(t, browser, gateway);
  await helper.reaches('live');
  const answers = await helper.page.evaluate(() => {
    const first = window.attach(window.cometd).subscribe('/prices/a', () => window.seen.deliveries.push({ data: 'left' }));
    first.unsubscribe();
    return Promise.all([first.ready, window.subscribe('/prices/a')]);
  });
  assert.deepEqual(answers, [false, true]);
  assert.deepEqual(await helper.receiveThrough('latest'), ['latest']);
  assert.equal(count((await helper.seen()).replies, '/prices/a'), 1);
});

test('a client that is made, discarded and made again in one go leaves the second live', async (t) => {
  const gateway = await start(t);
  const helper = await openHelperPage(t, browser, gateway);
  await helper.page.evaluate(() => {
    const first = window.cometd;
    window.start({});
    window.discarded = window.gateway;
    window.subscribe('/open/a');
    for (const client of [first, window.cometd]) client.disconnect();
    window.start({});
  });
  await helper.subscribe('/open/a');
  await publish(t, gateway, '/open/a', 'once', 'last');
  assert.deepEqual(await helper.receiveThrough('last'), ['once', 'last']);
  assert.deepEqual(await helper.page.evaluate(() => [window.discarded.state, window.gateway.state]), ['offline', 'live']);
});

test('a subscribe whose reply is lost still recovers what was missed, and tells of no gap', async (t) => {
  const gateway = await start(t);
  const relay = await startRelay(t, gateway);
  await publish(t, gateway, '/log', 'old');
  const helper = await openHelperPage(t, browser, relay);
  await helper.reaches('live');
  relay.loseResponses();
  const ready = helper.subscribe('/log', { replay: -2 });
  await until('a loss on the way', () => relay.bytesLost > 0);
  relay.cut();
  assert.equal(await ready, true);
  await publish(t, gateway, '/log', 'last');
  assert.deepEqual(await helper.receiveThrough('last'), ['old', 'last']);
  assert.deepEqual((await helper.seen()).notices, []);
});

for (const transport of ['websocket', 'long-polling']) {
  test(`a page that is left ends its session, and goes on from the back-forward cache, on ${transport}`, async (t) => {
    const gateway = await start(t, { admin: true });
    const helper = await openHelperPage(t, browser, gateway, { transport });
    await helper.subscribe('/log');
    await helper.page.goto(`${gateway.origin}/elsewhere.html`);
    await until('the session to end', async () => (await gateway.metric('cometgw_sessions')) === 0);
    await publish(t, gateway, '/log', 'missed');

    await helper.page.evaluate(() => void setTimeout(() => window.history.back()));
    // Only a page from the cache has been started.
    await until('the page to return', () => helper.page.evaluate(() => Boolean(window.gateway)).catch(() => false));
    await helper.reaches('live');
    await publish(t, gateway, '/log', 'last');
    assert.deepEqual(await helper.receiveThrough('last'), ['missed', 'last']);
  });
}
