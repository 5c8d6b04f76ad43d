// `max_rate`: each channel is thinned by itself, the newest value wins, and order holds.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { NOTICES, openSession, openStream, openSubscriber, range, startGateway, TRANSPORTS } from '../lib/index.mjs';

const RATE = 5;
const OPEN = { subscribe: 'anyone', publish: 'anyone' };

test('max_rate thins a busy channel on every transport, and leaves other channels and routes whole', async (t) => {
  const routes = [
    { channel: '/prices/{symbol}', max_rate: RATE, ...OPEN },
    { channel: '/trades', ...OPEN },
  ];
  const gateway = await startGateway(t, { admin: true, limits: { publish_rate: 0 }, routes });
  const channels = ['/prices/*', '/trades'];
  const readers = await Promise.all([
    ...TRANSPORTS.map((transport) => openSubscriber(t, gateway, channels, { transport, ack: true })),
    openStream(t, gateway, channels),
  ]);

  const writer = await openSession(t, gateway, { transport: 'websocket' });
  const began = performance.now();
  let count = 0;
  for (; count < 100 || performance.now() - began < 1000; count++) {
    await writer.publish('/prices/BUSY', count);
    if (count < 100) await writer.publish('/trades', count);
    if (count === 50) await writer.publish('/prices/QUIET', 'once');
  }

  for (const reader of readers) {
    const prices = await reader.receiveThrough(count - 1, { channel: '/prices/BUSY' });
    const allowed = 1 + (RATE * (performance.now() - began)) / 1000;
    assert.ok(prices.length >= 2 && prices.length <= allowed, `${prices.length} deliveries, of ${allowed} allowed`);
    assert.deepEqual(prices, [...new Set(prices)].sort((a, b) => a - b));
    assert.deepEqual(await reader.receive(1, { channel: '/prices/QUIET' }), ['once']);
    assert.deepEqual(await reader.receive(100, { channel: '/trades' }), range(100));
  }
  const thinned = readers.reduce((sum, reader) => sum + count - reader.data('/prices/BUSY').length, 0);
  assert.equal(await gateway.metric('cometgw_dropped_total', { reason: 'throttled' }), thinned);
});

/** A reader of /price that has had 1, while 2 is held back for longer than any test runs. */
async function holdBack(t) {
  const route = { channel: '/price', max_rate: 0.01, history: { on_subscribe: 'latest' }, ...OPEN };
  const gateway = await startGateway(t, { workers: 1, routes: [route] });
  const reader = await openSubscriber(t, gateway, [NOTICES, '/price']);
  await reader.publish('/price', 1);
  await reader.publish('/price', 2);
  assert.deepEqual(await reader.receive(1), [1]);
  return { gateway, route, reader };
}

test('a value that is held back does not follow a newer one, after subscribing again', async (t) => {
  const { reader } = await holdBack(t);
  await reader.unsubscribe('/price');
  await reader.publish('/price', 3);
  await reader.subscribe('/price');
  assert.deepEqual(await reader.receiveThrough(3), [1, 2, 3]);
});

test('nor after a reload lifts max_rate', async (t) => {
  const { gateway, route, reader } = await holdBack(t);
  await gateway.reload({ routes: [{ ...route, max_rate: 0 }] });
  await reader.publish('/price', 3);
  assert.deepEqual(await reader.receiveThrough(3), [1, 2, 3]);
});

test('nor does it follow the notice that access was revoked', async (t) => {
  const { gateway, route, reader } = await holdBack(t);
  await gateway.reload({ routes: [{ channel: route.channel, publish: 'anyone' }] });
  await reader.notice('revoked');
  const heard = reader.heard.filter(({ data }) => data).map(({ data }) => data.event ?? data);
  assert.deepEqual(heard, [1, 2, 'revoked']);
});
