// Each figure of the header, the charts and the routes, against traffic that the test makes.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { cometgw, openSession, openStream, openSubscriber, range, startGateway, until } from '../../lib/index.mjs';
import { tokenFor, waitForMetric, waitUntilReady } from '../support.mjs';
import { auth, becomes, broker, OPEN, openConsole, shows } from './page.mjs';

const UNITS = { B: 1, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, µs: 0.001, ms: 1, s: 1000, min: 60_000 };
const valueOf = (text) => Number.parseFloat(text.replaceAll(',', '')) * (UNITS[text.split(' ')[1]] ?? 1);
const readings = async (page, hasText) => (await page.locator('.chart', { hasText }).locator('b').allTextContents()).map(valueOf);
const assertBetween = (value, low, high) => assert.ok(value >= low && value <= high, `${value} is not in ${low} to ${high}`);

async function startWith(t, routes, settings) {
  const gateway = await startGateway(t, { admin: true, auth, brokers: { main: broker.settings }, routes, ...settings });
  await waitUntilReady(gateway);
  await waitForMetric(gateway, 'cometgw_route_up', {}, routes.length);
  return gateway;
}

/** Stops the page from refreshing by itself. The result refreshes it once, and resolves to a `probe` from before and after. */
async function takeOverRefresh(page, probe) {
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.setTimeout = (action, ms) => (action.name === 'refresh' ? (window.refresh = action) : setTimeout(action, ms));
  });
  await page.waitForFunction(() => Boolean(window.refresh));
  return async () => {
    const before = probe();
    await page.evaluate(() => window.refresh());
    return { before, after: probe() };
  };
}

test('the header and the charts say what happened between two refreshes', async (t) => {
  const launchedMs = Date.now();
  const routes = [{ channel: '/ticks', topic: 'console.ticks', ...OPEN }];
  const gateway = await startWith(t, routes, { instance: 'gw-7', workers: 3, session: { expiry: '10m' } });
  const startedMs = Date.now();
  const proc = (name) => fs.readFileSync(`/proc/${gateway.pid}/${name}`, 'utf8');
  const cpuMs = () => 10 * proc('stat').split(' ').slice(13, 15).map(Number).reduce((user, system) => user + system);
  const peer = await broker.openPeer(t);
  const readers = await Promise.all(range(2, () => openSubscriber(t, gateway, '/ticks', { transport: 'websocket' })));
  readers.push(await openStream(t, gateway, '/ticks'));
  const late = await openSession(t, gateway);
  const page = await openConsole(t, gateway);
  const refresh = await takeOverRefresh(page, () => ({ ms: Date.now(), cpuMs: cpuMs() }));

  const first = await refresh();
  await Promise.all([...range(60, () => peer.send({ topic: 'console.ticks', text: '1' })), ...range(20, () => readers[0].publish('/ticks', 2))]);
  for (const reader of readers) await reader.receive(80);
  const second = await refresh();
  const [shortest, longest] = [second.before.ms - first.after.ms, second.after.ms - first.before.ms];
  const rates = await readings(page, 'Messages');
  [240, 80, 20].forEach((total, i) => assertBetween(rates[i], (total * 1000) / longest - 1, (total * 1000) / shortest + 1));
  assert.deepEqual(await readings(page, 'Sessions'), [4]);
  assert.equal(await page.locator('.scale span').first().innerText(), '5');
  assert.deepEqual(await page.locator('.chart .tag').allTextContents(), ['1 long-polling', '2 websocket', '1 stream']);

  const [, version, up, cpu] = /^gw-7 · version (\S+) · up (.+) · workers 3 · CPU (\d+)%$/.exec(await page.locator('#about').innerText());
  assert.ok((await cometgw(['--version'])).stdout.includes(version));
  assertBetween(valueOf(up), 0.9 * (second.before.ms - startedMs), 1.1 * (second.after.ms - launchedMs));
  const TICKS_MS = 40; // /proc counts in ticks
  const [least, most] = [second.before.cpuMs - first.after.cpuMs - TICKS_MS, second.after.cpuMs - first.before.cpuMs + TICKS_MS];
  assertBetween(Number(cpu), (100 * least) / longest - 1, (100 * most) / shortest + 1);

  for (const reader of readers.slice(0, 2)) await reader.disconnect();
  readers[2].close();
  await waitForMetric(gateway, 'cometgw_sessions', {}, 1);
  await late.subscribe('/ticks');
  const sentMs = Date.now();
  for (let i = 0; i < 10; i++) await peer.send({ topic: 'console.ticks', text: 'x'.repeat(20 * 1024) });
  await waitForMetric(gateway, 'cometgw_deliveries_total', {}, 250);
  await refresh();
  assert.deepEqual(await readings(page, 'Sessions'), [1]);
  const [resident, queued] = await readings(page, 'Memory');
  assertBetween(resident / (1024 * /VmRSS:\s*(\d+)/.exec(proc('status'))[1]), 0.8, 1.2);
  assertBetween(queued / 1024, 200, 205);

  await sleep(260); // the latency under test
  while (late.data().length < 10) await late.connectNow();
  const bucketEndMs = Date.now() - sentMs <= 1000 ? 1000 : 10_000;
  await refresh();
  for (const latency of await readings(page, 'Latency')) assertBetween(latency, 250, bucketEndMs);
});

test('a route counts as delivered what was sent, and says what became of the rest', async (t) => {
  const routes = [
    { channel: '/price', topic: 'console.price', body: 'json', max_rate: 0.001, ...OPEN },
    { channel: '/news', ...OPEN },
    { channel: '/flood', ...OPEN },
    { channel: '/jobs', queue: 'console.jobs', ...OPEN },
    { channel: '/hints', queue: 'console.hints', persistence: 'none', ...OPEN },
    { channel: '/service/ask', queue: 'console.ask', reply: { timeout: '5m' }, publish: 'anyone' },
  ];
  const gateway = await startWith(t, routes, { session: { expiry: '10m' }, limits: { queue_size: '25KB', message_size: '16KB' } });
  const peer = await broker.openPeer(t);
  const page = await openConsole(t, gateway);

  const watcher = await openSubscriber(t, gateway, '/price', { transport: 'websocket' });
  await peer.send({ topic: 'console.price', text: '{no JSON' });
  for (let i = 0; i < 10; i++) await watcher.publish('/price', i);
  await shows(page, 'routes', { Channel: '/price', State: 'up', Received: '11', Delivered: '1', Published: '10', Undelivered: '1 bad_body8 throttled' });
  await watcher.disconnect();
  await shows(page, 'routes', { Channel: '/price', Delivered: '1', Undelivered: /8 throttled1 session_ended$/ });
  assert.deepEqual(watcher.data(), [0]);
  assert.equal(await gateway.metric('cometgw_deliveries_total', { route: '/price' }), 10);

  const reader = await openSession(t, gateway, { ack: true });
  for (const channel of ['/news', '/jobs', '/hints']) {
    await reader.subscribe(channel);
    for (let i = 0; i < 3; i++) await reader.publish(channel, i);
  }
  const connectWithoutConfirming = () => reader.connectNow({ ext: { ack: 0 } });
  await until('all nine', async () => {
    reader.deliveries = [];
    await connectWithoutConfirming();
    return reader.data().length === 9;
  });
  await reader.publish('/news', 'never sent');
  await reader.disconnect();
  await shows(page, 'routes', { Channel: '/news', Delivered: '3', Published: '4', Undelivered: '1 session_ended3 unconfirmed' });
  await shows(page, 'routes', { Channel: '/hints', Delivered: '3', Undelivered: '3 unconfirmed' });
  await shows(page, 'routes', { Channel: '/jobs', Delivered: '3', Undelivered: '' });
  assert.equal(await gateway.metric('cometgw_lost_total', { reason: 'unconfirmed' }), 6);

  await peer.answer('console.ask');
  const caller = await openSubscriber(t, gateway, [], { transport: 'websocket' });
  await caller.publish('/service/ask', 'who?');
  await caller.receive(1);
  await shows(page, 'routes', { Channel: '/service/ask', Delivered: '1', Published: '1', Undelivered: '' });

  await (await openSession(t, gateway)).subscribe('/flood');
  for (let i = 0; i < 3; i++) await caller.publish('/flood', 'x'.repeat(10_000));
  await shows(page, 'routes', { Channel: '/flood', Delivered: '0', Undelivered: '3 session_ended' });
  await shows(page, 'sessions', { Subscriptions: '/flood', Queued: /^2 /, End: /limits\.queue_size/ });
});

test('a message whose recipient has no session counts once, however many workers look', async (t) => {
  const personal = { recipient: 'account', subscribe: 'users' };
  const routes = [
    { channel: '/plain', topic: 'console.plain', ...personal },
    { channel: '/kept', topic: 'console.kept', history: { messages: 10 }, ...personal },
  ];
  const gateway = await startWith(t, routes, { workers: 3 });
  const peer = await broker.openPeer(t);
  const page = await openConsole(t, gateway);
  const sendTo = (account) => Promise.all(routes.map(({ topic }) => peer.send({ topic, text: account, properties: { account } })));

  await sendTo('alice');
  await becomes(() => gateway.metric('cometgw_lost_total', { reason: 'no_session' }), 2);
  const open = async (user) => openSubscriber(t, gateway, ['/plain', '/kept'], { token: await tokenFor(user), transport: 'websocket' });
  await Promise.all(['alice', ...range(8, (i) => `other-${i}`)].map(open));
  for (const account of ['bob', 'alice', 'bob', 'alice']) await sendTo(account);
  for (const { channel } of routes) await shows(page, 'routes', { Channel: channel, Received: '5', Delivered: '2', Undelivered: '3 no_session' });
});
