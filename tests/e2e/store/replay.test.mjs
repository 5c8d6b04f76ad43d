// A long replay is paced by its client: it takes no memory in proportion, and holds nobody up.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';

import rhea from 'rhea';

import { startBroker } from '../lib/broker.mjs';
import { assertOk, HOST, openSession, openSubscriber, startGateway, within } from '../lib/index.mjs';

const COUNT = 100_000;
const PADDING = 'x'.repeat(500);
const OPEN = { subscribe: 'anyone', publish: 'anyone' };

const peakBytes = ({ pid }) => 1024 * /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1];

/** Sends straight to the broker, as fast as it takes them: a peer waits for each message. */
async function fill(t, gateway, broker) {
  const witness = await openSubscriber(t, gateway, '/feed/last');
  const connection = rhea.create_container().connect({ host: HOST, port: broker.port, username: 'guest', password: 'guest', reconnect: false });
  const sender = connection.open_sender({ target: 'topic://feed.all', snd_settle_mode: 1 });
  for (let n = 0; n < COUNT; n++) {
    if (!sender.sendable()) await within('credit', once(sender, 'sendable'));
    sender.send({ body: `[${n},"${PADDING}"]` });
  }
  connection.open_sender('topic://feed.last').once('sendable', ({ sender: last }) => last.send({ body: 'last' }));
  await witness.receive(1, { timeout: 120_000 });
  connection.close();
  await once(connection, 'connection_close');
}

test('100,000 stored messages reach one client in order, while live ones flow', async (t) => {
  const broker = await startBroker(t);
  const routes = [
    { channel: '/feed/{part}', topic: 'feed.{part}', persistence: 'durable', history: { messages: 2 * COUNT, size: '200MB' }, ...OPEN },
    { channel: '/live', topic: 'live', persistence: 'durable', history: { messages: 10 }, ...OPEN },
  ];
  // The sanitizer would otherwise keep 256 MB of what was freed.
  const env = { ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ''}:quarantine_size_mb=1` };
  const settings = { workers: 1, data_dir: 'data', brokers: { main: broker.settings }, routes };
  const gateway = await startGateway(t, settings, { env });
  await fill(t, gateway, broker);
  await gateway.restart();

  const live = await openSubscriber(t, gateway, '/live', { transport: 'websocket' });
  const reader = await openSession(t, gateway, { ack: true });
  const peakBefore = peakBytes(gateway);
  await reader.subscribe('/feed/all', { replay: { '/feed/all': -2 } });
  await live.publish('/feed/all', [COUNT]);

  let received = 0;
  const readAll = async () => {
    while (received <= COUNT) {
      assertOk(await reader.connect());
      for (const { data } of reader.deliveries.splice(0)) assert.equal(data[0], received++);
      reader.heard.length = 0;
    }
  };
  const trips = [];
  const stayLive = async () => {
    while (received < 0.9 * COUNT && !reader.signal.aborted) {
      const began = performance.now();
      await live.publish('/live', trips.length);
      await live.receive(trips.length + 1);
      trips.push({ ms: performance.now() - began, received });
    }
  };
  await Promise.all([readAll(), stayLive()]);

  const growth = peakBytes(gateway) - peakBefore;
  const slowest = Math.max(...trips.map(({ ms }) => ms));
  t.diagnostic(`memory grew ${(growth / 2 ** 20).toFixed(1)} MB; ${trips.length} live trips, the slowest ${slowest.toFixed(0)} ms`);
  assert.ok(growth < (COUNT * PADDING.length) / 3, `the peak grew by ${growth} bytes`);
  const fifths = new Set(trips.map((trip) => Math.floor((5 * trip.received) / COUNT)));
  assert.ok([1, 2, 3].every((fifth) => fifths.has(fifth)), 'live messages flowed all through the replay');
});
