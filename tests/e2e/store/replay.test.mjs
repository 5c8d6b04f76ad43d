// Long replays and backlogs: they take no memory in proportion, hold nobody up, and lose nothing in silence.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';

import rhea from 'rhea';

import { startBroker } from '../lib/broker.mjs';
import { assertOk, HOST, NOTICES, openSession, openSubscriber, range, startGateway, startRelay, within } from '../lib/index.mjs';

const COUNT = 100_000;
const PADDING = 'x'.repeat(500);
const OPEN = { subscribe: 'anyone', publish: 'anyone' };

const peakBytes = ({ pid }) => 1024 * /VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1];

/** Sends straight to the broker, as fast as it takes them: a peer waits for each message. */
async function fill(t, gateway, broker, count = COUNT) {
  const witness = await openSubscriber(t, gateway, '/feed/last');
  const connection = rhea.create_container().connect({ host: HOST, port: broker.port, username: 'guest', password: 'guest', reconnect: false });
  const sender = connection.open_sender({ target: 'topic://feed.all', snd_settle_mode: 1 });
  for (let n = 0; n < count; n++) {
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

/** Publishes in batches, and resolves once the broker has taken them all. */
async function publishAll(writer, messages) {
  for (let n = 0; n < messages.length; n += 200) (await writer.sendBatch(messages.slice(n, n + 200))).forEach(assertOk);
}

test('durable routes on one broker', async (t) => {
  const broker = await startBroker(t);
  const common = { data_dir: 'data', limits: { publish_rate: 0 }, brokers: { main: broker.settings } };

  await t.test('a thousand replays of quiet channels hold up neither a reload, nor another route, nor a stop', async (t) => {
    const feed = { channel: '/feed/{part}', topic: 'feed.{part}', persistence: 'durable', history: { on_subscribe: 1 }, ...OPEN };
    const live = { channel: '/live', topic: 'live', persistence: 'durable', ...OPEN };
    const gateway = await startGateway(t, { ...common, routes: [feed, live] });
    const bystander = await openSubscriber(t, gateway, '/live');
    await fill(t, gateway, broker, 10_000);

    const quiet = range(1000, (n) => `/feed/quiet${n}`);
    const sessions = await Promise.all(range(3, () => openSession(t, gateway, { transport: 'websocket' })));
    await Promise.all(sessions.map((session) => session.subscribe(quiet)));
    await gateway.reload({ routes: [{ ...feed, topic: 'moved.{part}' }, live] });
    await bystander.publish('/live', 'after');
    assert.deepEqual(await bystander.receive(1), ['after']);
    await gateway.stop();
  });

  for (const [key, history] of Object.entries({ messages: { messages: 100 }, size: { size: '10KB' } })) {
    await t.test(`a backlog over history.${key} reaches those who stayed, and is logged`, async (t) => {
      const route = { channel: '/news', topic: `news.${key}`, ...OPEN };
      const relay = await startRelay(t, broker);
      const brokers = { main: { ...broker.settings, url: relay.url } };
      const gateway = await startGateway(t, { ...common, brokers, routes: [{ ...route, persistence: 'durable', history }] });
      const writer = await openSession(t, await startGateway(t, { ...common, routes: [{ ...route, subscribe: undefined }] }));
      const reader = await openSubscriber(t, gateway, [NOTICES, '/news'], { ack: true });
      const sent = [];
      const sendDuringOutage = async (count) => {
        const interruptions = () => reader.notices.filter(({ event }) => event === 'interrupted').length;
        const before = interruptions();
        relay.refusing = true;
        relay.cut();
        await reader.waitFor('the outage', () => interruptions() > before);
        const numbers = range(count, (n) => sent.length + n);
        sent.push(...numbers);
        await publishAll(writer, numbers.map((data) => ({ channel: '/news', data })));
        relay.refusing = false;
        await reader.waitFor('the backlog', () => reader.data().includes(sent.at(-1)));
        assert.deepEqual([...new Set(reader.data())], sent); // a cut may repeat what was not yet settled
      };

      await sendDuringOutage(20);
      assert.doesNotMatch(gateway.log, /backlog/);
      await sendDuringOutage(1500);
      await gateway.waitForLog(new RegExp(`route /news: the backlog .* raise "history.${key}"`));
      assert.ok(reader.notices.every(({ event, gap }) => event !== 'gap' && !gap));

      const returning = await openSession(t, gateway);
      const reply = await returning.subscribe('/news', { replay: { '/news': reader.deliveries[0].ext.cursor } });
      assert.equal(reply.ext.recovered, false);
    });
  }
});
