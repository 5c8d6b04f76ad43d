// Clients that move between two gateways on one broker.

import assert from 'node:assert/strict';

import { attach } from '../../../gateway/client/cometgw.js';
import { NOTICES, openSession, openStream, openSubscriber, range, startRelay, until, within } from '../lib/index.mjs';
import { openCometD } from '../lib/stock.mjs';
import { broker, onceAvailable, OPEN, scenario } from './stage.mjs';

/** How long a gateway must have been attached to vouch for a message with an id. */
const MARGIN_MS = 2100;

async function subscribe(t, gateway, channel, cursor) {
  const reader = await openSubscriber(t, gateway, NOTICES, { ack: true });
  reader.reply = await onceAvailable(() => reader.trySubscribe(channel, cursor && { replay: { [channel]: cursor } }));
  return reader;
}

/** Two gateways, each with a `link` to the broker and a `witness` of /news, that have been attached for a while. */
async function startPair(t, stage, route, marginMs = MARGIN_MS) {
  const pair = [];
  for (const instance of ['a', 'b']) {
    const link = await startRelay(t, broker);
    const routes = [{ channel: '/news', topic: stage.id, persistence: 'memory', ...OPEN, ...route }];
    const gateway = await stage.start(routes, { instance: stage.id + instance, main: { url: link.url }, drain: '100ms' });
    pair.push(Object.assign(gateway, { link, witness: await subscribe(t, gateway, '/news') }));
  }
  const attached = Date.now();
  await until('the margin to pass', () => Date.now() > attached + marginMs, { interval: 100 });
  return pair;
}

/** A stock client with the helper, which starts on `from`. `shown` has its numbers, and the word "gap". */
async function openPage(t, from) {
  const balancer = await startRelay(t, from);
  let helper;
  const { meta, client } = await openCometD(t, balancer, { transport: 'websocket', prepare: (cometd) => (helper = attach(cometd)) });
  const shown = [];
  await helper.subscribe('/news', ({ data }) => shown.push(Number(data)), { onGap: () => shown.push('gap') }).ready;
  const joins = () => meta.filter((reply) => reply.subscription === '/news' && reply.successful).length;
  const reaches = (number) => until(() => `${number} after ${shown}`, () => shown.includes(number));
  const moveTo = (target) => {
    const before = joins();
    Object.assign(balancer, { target }).cut();
    return until('the page to subscribe again', () => joins() > before);
  };
  return { client, shown, reaches, moveTo };
}

const send = ({ id, peer }, from, to = from) => peer.burst({ topic: id, from, to });
const numbers = (reader) => reader.data().map(Number);
const through = (reader, last) => reader.waitFor(last, () => numbers(reader).includes(last)).then(() => numbers(reader));
const withoutName = (cursor) => cursor.split('.').slice(0, 4).join('.');
const lastCursor = (reader) => reader.deliveries.at(-1).ext.cursor;
const fromTo = (from, to) => range(to - from + 1, (n) => from + n);

scenario('a move takes no page back to an older price, or to one from before it opened', async (t, stage) => {
  const [first, second] = await startPair(t, stage, { max_rate: 2, history: { on_subscribe: 'latest' } });
  const early = await openPage(t, first);
  await send(stage, 1, 10);
  await Promise.all([early.reaches(10), through(second.witness, 10)]);
  const late = await openPage(t, first);
  await late.reaches(10);
  const before = [...early.shown];

  await Promise.all([early.moveTo(second), late.moveTo(second)]);
  await send(stage, 11);
  await Promise.all([early.reaches(11), late.reaches(11)]);
  assert.deepEqual(early.shown, [...before, 11]);
  assert.deepEqual(late.shown, [10, 11]);
});

scenario('a client that moves gets the latest values only if it had not got them yet', async (t, stage) => {
  const [first, second] = await startPair(t, stage, { history: { on_subscribe: 'latest' } });
  await send(stage, 1);
  await Promise.all([through(first.witness, 1), through(second.witness, 1)]);
  const { reply } = await subscribe(t, first, '/news');
  const stream = await openStream(t, first, '/news');
  await through(stream, 1);

  const unserved = await subscribe(t, second, '/news', reply.ext.cursor);
  assert.equal(unserved.reply.ext.recovered, true);
  await through(unserved, 1);
  const served = await openStream(t, second, '/news', { lastEventId: stream.lastEventId });
  await send(stage, 2);
  assert.deepEqual(await through(served, 2), [2]);
});

scenario('after a move that only a time can place, a page ends on the message that it had', async (t, stage) => {
  const [first, second] = await startPair(t, stage, {}, 0);
  await send(stage, 1, 2);
  await through(first.witness, 2);
  const page = await openPage(t, first);
  page.client.registerExtension('an older release', {
    outgoing(message) {
      const replay = message.ext?.replay;
      if (replay) replay['/news'] = withoutName(replay['/news']).replace(/\w+$/, '0');
      return message;
    },
  });
  await send(stage, 3);
  await Promise.all([page.reaches(3), through(second.witness, 3)]);
  await page.moveTo(second);
  await until(() => `five entries, not ${page.shown}`, () => page.shown.length === 5);
  assert.deepEqual(page.shown.filter((entry) => entry !== 'gap'), [3, 1, 2, 3]);
});

scenario('a stream and a session go on from their message on another gateway', async (t, stage) => {
  const [first, second] = await startPair(t, stage);
  const stream = await openStream(t, first, '/news');
  await send(stage, 1, 80);
  await Promise.all([through(stream, 80), through(first.witness, 80)]);
  const [lastEventId, cursor] = [stream.lastEventId, lastCursor(first.witness)];
  await send(stage, 81, 90);
  await through(second.witness, 90);

  const moved = await openStream(t, second, '/news', { lastEventId });
  assert.deepEqual(await through(moved, 90), fromTo(81, 90));
  assert.deepEqual(moved.notices, []);
  const session = await subscribe(t, second, '/news', cursor);
  assert.deepEqual(await through(session, 90), fromTo(81, 90));
  assert.equal(session.reply.ext.recovered, true);

  const ofAnOlderRelease = withoutName(cursor);
  assert.equal((await subscribe(t, first, '/news', ofAnOlderRelease)).reply.ext.recovered, true);
  assert.equal((await subscribe(t, second, '/news', ofAnOlderRelease)).reply.ext.recovered, false);
});

scenario('a gateway that is behind a cursor waits for its message, or says that it cannot tell', async (t, stage) => {
  const [first, second] = await startPair(t, stage);
  const release = second.link.stall();
  await send(stage, 1, 10);
  await through(first.witness, 10);
  const replay = { '/news': first.witness.deliveries[4].ext.cursor };
  const session = await openSubscriber(t, second, NOTICES);
  const replied = session.subscribe('/news', { replay });
  await openSession(t, second);
  release();
  // A machine that stands still may use up the wait.
  const { recovered } = (await replied).ext;
  assert.deepEqual((await through(session, 10)).slice(recovered ? 0 : -5), fromTo(6, 10));
});

scenario('a latest value from before a gap is stale, for a session, a stream and a page', async (t, stage) => {
  const link = await startRelay(t, broker);
  const route = { channel: '/news', topic: stage.id, persistence: 'memory', history: { on_subscribe: 'latest' }, ...OPEN };
  const gateway = await stage.start([route], { main: { url: link.url }, drain: '100ms' });
  const witness = await subscribe(t, gateway, '/news');
  let helper;
  await openCometD(t, gateway, { prepare: (client) => (helper = attach(client)) });
  const shown = [];
  await helper.subscribe('/news', () => shown.push('value'), { onGap: () => shown.push('gap') }).ready;
  const flags = async () => {
    const readers = [await subscribe(t, gateway, '/news'), await openStream(t, gateway, '/news')];
    await Promise.all(readers.map((reader) => reader.receive(1)));
    const ofPage = await within('the value that the helper has', new Promise((resolve) => helper.subscribe('/news', resolve)));
    return [...readers.map(({ deliveries }) => deliveries[0]), ofPage].map(({ ext }) => ext?.stale);
  };

  await send(stage, 1);
  await until('the value', () => shown.length === 1);
  link.cut();
  await Promise.all([witness.notice('resumed', { timeout: 60_000 }), until('the gap', () => shown.length === 2)]);
  assert.deepEqual(await flags(), [true, true, true]);
  await send(stage, 2);
  await until('the next value', () => shown.length === 3);
  assert.deepEqual(await flags(), [undefined, undefined, undefined]);
});

// RabbitMQ 3 would need a bound queue for each gateway.
if (broker.name !== 'rabbitmq') {
  scenario('a client that leaves a durable route that was behind misses nothing', async (t, stage) => {
    const [behind, sound] = await startPair(t, stage, { persistence: 'durable' });
    const release = behind.link.stall();
    await send(stage, 1, 10);
    await through(sound.witness, 10);
    const received = Date.now();
    await until('a lag that no overlap covers', () => Date.now() > received + 5100, { interval: 100 });
    release();
    await through(behind.witness, 10);
    await sound.restart();

    const moved = await subscribe(t, sound, '/news', behind.witness.deliveries[2].ext.cursor);
    assert.equal(moved.reply.ext.recovered, true);
    assert.deepEqual(await through(moved, 10), fromTo(4, 10));
  });
}

if (broker.name === 'rabbitmq4') {
  scenario('in a shared stream, the offset proves a move among messages that are all alike', async (t, stage) => {
    await stage.peer.declare(`${stage.id}.log`, { type: 'stream', topic: stage.id });
    const [first, second] = await startPair(t, stage, { source_queue: `${stage.id}.log` }, 0);
    for (const text of ['0', '0', '0', '0', '1']) await stage.peer.send({ topic: stage.id, text, messageId: undefined });
    await Promise.all([through(first.witness, 1), through(second.witness, 1)]);
    const moved = await subscribe(t, second, '/news', first.witness.deliveries[1].ext.cursor);
    assert.equal(moved.reply.ext.recovered, true);
    assert.deepEqual(await through(moved, 1), [0, 0, 1]);
  });
}
