// What the console says when something is wrong, and that it stops saying so.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertRefused, newSession, openSession, startGateway, startRelay } from '../../lib/index.mjs';
import { askAdmin, waitUntilReady } from '../support.mjs';
import { assertFitsPhone, assertTime, becomes, broker, OPEN, openConsole, shows } from './page.mjs';

const warningsOf = (page) => () => page.locator('#warnings').innerText();

test('an outage shows when it began and why, on the broker and on each kind of route', async (t) => {
  const link = await startRelay(t, broker);
  const routes = [
    { channel: '/topic', topic: 'console.topic', ...OPEN },
    { channel: '/queue', queue: 'console.queue', ...OPEN },
  ];
  const gateway = await startGateway(t, { admin: true, brokers: { main: { ...broker.settings, url: link.url } }, routes });
  await waitUntilReady(gateway);
  const page = await openConsole(t, gateway);
  await shows(page, 'brokers', { Name: 'main', State: 'up', Address: new RegExp(`:${link.port}$`), Links: '1', Connects: '1', Faults: '' });
  const rows = [['brokers', { Name: 'main' }], ...routes.map(({ channel }) => ['routes', { Channel: channel }])];

  const cutMs = Date.now();
  Object.assign(link, { refusing: true }).cut();
  await becomes(() => gateway.metric('cometgw_broker_up'), 0);
  const noticedMs = Date.now();
  const lastTryMs = async () => JSON.parse((await askAdmin(gateway, '/api/status')).text).brokers[0].error_ms;
  await becomes(async () => (await lastTryMs()) > noticedMs + 1000, true);
  await page.reload();
  for (const [table, cells] of rows) {
    const { Faults } = await shows(page, table, { ...cells, State: 'down', Faults: /^Down since .*: broker main at amqp:.*: \w/ });
    assertTime(Faults, cutMs, noticedMs);
  }
  await shows(page, 'brokers', { Links: '0' });
  await assertFitsPhone(page, 'outage');

  const mendedMs = Date.now();
  link.refusing = false;
  for (const [table, cells] of rows) {
    const { Faults } = await shows(page, table, { ...cells, State: 'up', Faults: /^Was down from / });
    assertTime(Faults, cutMs, noticedMs);
    assertTime(Faults, mendedMs, Date.now(), 1);
  }
  await shows(page, 'brokers', { Connects: '2' });
});

test('a route shows the outage of a broker that was never there, and the publishes that failed', async (t) => {
  const link = Object.assign(await startRelay(t, broker), { refusing: true });
  const routes = [{ channel: '/orders', queue: 'orders', ...OPEN }];
  const gateway = await startGateway(t, { admin: true, brokers: { main: { url: link.url } }, routes });
  assertRefused(await (await openSession(t, gateway)).tryPublish('/orders', 1), 503);
  await shows(await openConsole(t, gateway), 'routes', { State: 'down', Undelivered: '1 failed', Faults: /^Down since .*broker main/ });
});

test('a warning lasts as long as its cause, and so does "no answer"', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  const page = await openConsole(t, gateway);
  const { routes } = gateway.settings;
  const refusedMs = Date.now();
  await gateway.reload({ routes: [{ channel: '/a', subscibe: 'anyone' }] });
  assertTime(await becomes(warningsOf(page), /refused.*subscibe/), refusedMs, Date.now());
  assert.equal(await gateway.metric('cometgw_reload_refused'), 1);
  await gateway.reload({ routes });
  await becomes(warningsOf(page), '');
  assert.deepEqual([await gateway.metric('cometgw_reload_refused'), await gateway.metric('cometgw_reload_failures_total')], [0, 1]);

  const old = await openSession(t, gateway);
  await gateway.stop();
  await page.locator('#state', { hasText: 'no answer' }).waitFor();
  await gateway.start();
  await page.locator('#state', { hasText: 'ready' }).waitFor();
  for (let i = 0; i < 2; i++) assertRefused(await newSession(t, gateway, { takeOver: old }).connectNow(), 402);
  await becomes(warningsOf(page), /in the last minute: 2\./);
  await page.route('**/api/status?', async (route) => {
    const status = await (await route.fetch()).json();
    await route.fulfill({ json: { ...status, now_ms: status.now_ms + 61_000 } }); // a minute passes
  });
  await becomes(warningsOf(page), '');
  await page.unrouteAll({ behavior: 'wait' });
});
