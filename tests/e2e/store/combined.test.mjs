// Replay where it meets other features: patterns, acknowledgements, workers, reloads and plain streams.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertOk, NOTICES, openSession, openStream, openSubscriber, range, startGateway, TRANSPORTS } from '../lib/index.mjs';

const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const NEWS = { channel: '/in/news/*', history: { messages: 1000 }, ...OPEN };
const SPORT = { ...NEWS, channel: '/in/sport/*' };
const COUNT = 200;

/** A history that is several times a session's queue, so that a replay waits for its client. */
async function longHistory(t, routes = [NEWS]) {
  const limits = { queue_size: '64KB', message_size: '2KB', publish_rate: 0 };
  const gateway = await startGateway(t, { workers: 3, limits, routes });
  const writer = await openSession(t, gateway);
  const publish = (n) => ({ channel: '/in/news/a', data: { n, padding: 'x'.repeat(1000) } });
  for (let n = 0; n < COUNT; n += 20) (await writer.sendBatch(range(20, (i) => publish(n + i)))).forEach(assertOk);
  return { gateway, writer };
}

async function beginReplay(t, gateway, options) {
  const reader = await openSession(t, gateway, { ack: true, ...options });
  await reader.subscribe(NOTICES);
  await reader.subscribe('/in/**', { replay: { '/in/**': -2 } });
  return reader;
}

const numbers = (values) => values.map(({ n }) => n);

for (const transport of TRANSPORTS) {
  test(`${transport}: a replay outlasts a lost response, an overlap and a reload that sets max_rate`, async (t) => {
    const { gateway, writer } = await longHistory(t);
    const reader = await beginReplay(t, gateway, { transport });
    const { batch } = reader;
    await reader.connect();
    Object.assign(reader, { batch, deliveries: [] });
    await reader.subscribe('/in/news/a');
    await gateway.reload({ routes: [SPORT, { ...NEWS, max_rate: 100 }] });
    await writer.publish('/in/news/a', { n: COUNT });

    assert.deepEqual(numbers(await reader.listen().receiveThrough({ n: COUNT })), range(COUNT + 1));
    assert.deepEqual(reader.notices, []);
  });
}

test('replays that run into a flood of live messages miss and repeat none', async (t) => {
  const { gateway, writer } = await longHistory(t);
  const readers = [];
  const [batches, size] = [20, 20];
  for (let n = COUNT; n < COUNT + batches * size; n += size) {
    const reader = await openSubscriber(t, gateway, NOTICES, { transport: 'websocket' });
    const flood = range(size, (i) => ({ channel: '/in/news/a', data: { n: n + i, padding: 'x'.repeat(1000) } }));
    await reader.subscribe('/in/**', { replay: { '/in/**': -2 } });
    (await writer.sendBatch(flood)).forEach(assertOk);
    readers.push(reader);
    for (const each of readers) await each.receive(n + size);
  }
  for (const reader of readers) {
    assert.deepEqual(numbers(reader.data()), range(COUNT + batches * size));
    assert.deepEqual(reader.notices, []);
  }
});

test('a history that moves on past a slow replay is a gap', async (t) => {
  const { gateway, writer } = await longHistory(t, [{ ...NEWS, history: { messages: COUNT } }]);
  const reader = await beginReplay(t, gateway);
  const newer = range(COUNT, (n) => ({ n: COUNT + n }));
  for (const data of newer) await writer.publish('/in/news/a', data);
  assert.equal((await reader.listen().notice('gap')).channel, '/in/**');
  assert.deepEqual((await reader.receiveThrough(newer.at(-1))).slice(-COUNT), newer);
});

test('a reload that takes the history away in mid-replay is a gap, and live messages follow', async (t) => {
  const { gateway, writer } = await longHistory(t);
  const reader = await beginReplay(t, gateway);
  await gateway.reload({ routes: [{ channel: NEWS.channel, ...OPEN }] });
  assert.equal((await reader.listen().notice('gap')).channel, '/in/**');
  await writer.publish('/in/news/a', 'live');
  await reader.receiveThrough('live');
});

test('leaving a replay is a gap for the subscriptions that it overlapped, and no other', async (t) => {
  const { gateway, writer } = await longHistory(t);
  const reader = await openSession(t, gateway, { ack: true });
  await reader.subscribe([NOTICES, '/in/news/a', '/in/news/b', '/in/news/*'], { replay: { '/in/news/a': -2 } });
  await writer.publish('/in/news/b', 'before');
  await reader.publish('/in/news/a', 'left to the replay');
  await reader.unsubscribe('/in/news/a');
  await writer.publish('/in/news/a', 'after');

  await reader.listen().receiveThrough('after');
  assert.deepEqual(reader.notices, [{ event: 'gap', channel: '/in/news/*' }]);
});

test('a pattern over two routes resumes from the cursors of both, newest first and joined by commas', async (t) => {
  const gateway = await startGateway(t, { routes: [NEWS, SPORT] });
  const first = await openSession(t, gateway);
  const start = (await first.subscribe('/in/**')).ext.cursor;
  await first.publish('/in/news/a', 'seen');
  await first.listen().receive(1);
  const [{ ext }] = first.deliveries;
  await first.publish('/in/news/a', 'news');
  await first.publish('/in/sport/a', 'sport');

  const resume = async (cursor) => {
    const reader = await openSession(t, gateway);
    return { reader, ...(await reader.subscribe('/in/**', { replay: { '/in/**': cursor } })).ext };
  };
  assert.equal((await resume(ext.cursor)).recovered, false);
  const { reader, recovered } = await resume(`${ext.cursor},${start}`);
  assert.equal(recovered, true);
  assert.deepEqual((await reader.listen().receive(2)).sort(), ['news', 'sport']);
});

test('a plain stream that resumes hears of a gap only on the channels that have one', async (t) => {
  const gateway = await startGateway(t, { routes: [NEWS, { channel: '/live', ...OPEN }] });
  const channels = ['/in/news/a', '/live'];
  const writer = await openSession(t, gateway);
  const first = await openStream(t, gateway, channels);
  await writer.publish('/in/news/a', 'seen');
  await first.receive(1);
  first.close();
  await writer.publish('/in/news/a', 'missed');

  const second = await openStream(t, gateway, channels, { lastEventId: first.lastEventId });
  await writer.publish('/live', 'live');
  assert.deepEqual(await second.receive(2), ['missed', 'live']);
  assert.deepEqual(second.notices, [{ event: 'gap', channel: '/live' }]);
});
