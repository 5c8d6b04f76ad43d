// The hub in front of a real broker: bodies, queues, restarts, a crowd, and a fleet.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { startBroker } from '../lib/broker.mjs';
import { cometgw, fileScope, range, request, until } from '../lib/index.mjs';
import { runCrowd } from './crowd.mjs';
import { accept, confirm, holds, metricIs, signature, startWebSub, Subscriber } from './support.mjs';

const broker = await startBroker(fileScope());
const brokers = { main: broker.settings };

const refuse = (call, response) => response.writeHead(503).end();
const flagged = (subscriber, name) => subscriber.deliveries.filter(({ headers }) => headers[`cometgw-${name}`]).map(({ text }) => text);
const numbers = (from, to) => range(to - from + 1, (n) => `${from + n}`);

async function start(t, route, settings) {
  const [id, subscriber, peer] = [randomUUID(), await Subscriber.start(t), await broker.openPeer(t)];
  const routes = [{ channel: '/news', subscribe: 'anyone', ...route(id) }];
  const launch = (websub) => startWebSub(t, { callbacks: [subscriber.origin], ...websub }, { brokers, routes, ...settings?.(id) });
  return { id, subscriber, peer, launch, gateway: await launch() };
}

const durable = (topic) => ({ topic, persistence: 'durable' });
const stored = () => ({ data_dir: 'data' });

test('a body crosses byte for byte, with its id and the headers that the route lists', async (t) => {
  const { id, gateway, subscriber, peer } = await start(t, (topic) => ({ topic, headers: { to_client: ['desk'] } }));
  await subscriber.subscribe(gateway, '/news');
  const bytes = Buffer.from([0, 255, 254, 10]);
  await peer.send({ topic: id, bytes });
  const messageId = await peer.send({ topic: id, text: '{ "spaced": 1 }', properties: { desk: 'Zürich\r\nX: y' } });
  await subscriber.receiveThrough('{ "spaced": 1 }');
  const [binary, { headers }] = subscriber.deliveries;
  assert.deepEqual([binary.bytes, binary.headers['content-type']], [bytes, 'application/octet-stream']);
  assert.deepEqual([decodeURIComponent(headers['cometgw-id']), JSON.parse(headers['cometgw-headers'])], [messageId, { desk: 'Zürich\r\nX: y' }]);
});

for (const confirming of ['auto', 'manual']) {
  test(`a queue's message stays with the broker until a callback takes it, with confirm: ${confirming}`, async (t) => {
    const { id, gateway, subscriber, peer } = await start(t, (queue) => ({ queue, prefetch: 1, ...(confirming === 'manual' && { confirm: 'manual' }) }));
    subscriber.onDelivery = (call, response) => (call.text === '3' ? refuse : accept)(call, response);
    await subscriber.subscribe(gateway, '/news');
    await peer.burst({ queue: id, from: 1, to: 3 });
    await until('the third to fail', () => subscriber.attempts.some(({ text }) => text === '3'));
    await subscriber.subscribe(gateway, '/news', { mode: 'unsubscribe' });
    await holds(gateway, 0);
    assert.deepEqual([subscriber.texts(), await (await peer.listen({ queue: id })).receive(1)], [['1', '2'], ['3']]);
  });
}

for (const signal of ['SIGKILL', 'SIGTERM']) {
  test(`after ${signal}, a durable route's subscriber has missed nothing, though it was down too`, async (t) => {
    const { id, gateway, subscriber, peer } = await start(t, durable, stored);
    await subscriber.subscribe(gateway, '/news', { secret: 'kept' });
    await peer.burst({ topic: id, from: 1, to: 20 });
    await subscriber.receiveThrough('20');
    subscriber.onDelivery = refuse;
    await peer.burst({ topic: id, from: 21, to: 40 });
    await until('a failure', () => gateway.metric('cometgw_websub_failing'));
    await gateway.stop(signal);
    await peer.burst({ topic: id, from: 41, to: 60 });
    subscriber.onDelivery = accept;
    await gateway.start();
    const texts = await subscriber.receiveThrough('60');
    assert.deepEqual([...new Set(texts)], numbers(1, 60));
    // The broker repeats what it had not heard was stored, and that gets a new cursor. A stop repeats no cursor.
    const cursors = subscriber.deliveries.map(({ headers }) => headers['cometgw-cursor']);
    if (signal === 'SIGTERM') assert.deepEqual(cursors, [...new Set(cursors)]);
    assert.deepEqual([flagged(subscriber, 'gap'), subscriber.denials], [[], []]);
    assert.equal(subscriber.deliveries.at(-1).headers['x-hub-signature'], signature('sha256', 'kept', '60'));
    assert.equal(fs.statSync(path.join(gateway.dir, 'data/websub.db')).mode & 0o777, 0o600);
  });
}

test('a crash in the middle of a verification loses neither the subscription nor a message', async (t) => {
  const { id, gateway, subscriber, peer } = await start(t, durable, stored);
  subscriber.onVerification = () => {};
  await subscriber.subscribe(gateway, '/news');
  await gateway.stop('SIGKILL');
  await peer.send({ topic: id, text: 'meanwhile' });
  subscriber.onVerification = confirm;
  await gateway.start();
  assert.deepEqual([await subscriber.receiveThrough('meanwhile'), subscriber.verifications.length], [['meanwhile'], 2]);
});

test('on a route that keeps nothing, the first delivery after a restart tells of the gap', async (t) => {
  const { id, gateway, subscriber, peer } = await start(t, (topic) => ({ topic }), stored);
  await subscriber.subscribe(gateway, '/news');
  await peer.send({ topic: id, text: 'before' });
  await subscriber.receiveThrough('before');
  await gateway.restart();
  await until('a delivery', async () => (await peer.send({ topic: id, text: 'after' })) && subscriber.deliveries.length > 1);
  assert.deepEqual(flagged(subscriber, 'gap'), ['after']);
});

test('a backup has the subscriptions, and one whose token was revoked meanwhile is denied at the start', async (t) => {
  const route = (topic) => ({ ...durable(topic), subscribe: 'users' });
  const { id, gateway, subscriber, peer } = await start(t, route, () => ({ ...stored(), auth: SHARED }));
  await subscriber.subscribe(gateway, '/news', { token: await tokenOf('alice'), callback: `${subscriber.origin}/alice` });
  await subscriber.subscribe(gateway, '/news', { token: await tokenOf('bob') });
  await peer.send({ topic: id, text: 'one' });
  await until('both deliveries', () => subscriber.deliveries.length === 2);
  const copy = path.join(gateway.dir, 'copy');
  assert.equal((await gateway.run('backup', copy)).status, 0);
  assert.equal(fs.statSync(path.join(copy, 'websub.db')).mode & 0o777, 0o600);
  await request(`${gateway.adminUrl}/api/revocations?user=alice`, { method: 'POST' });
  await holds(gateway, 1);
  await gateway.stop();
  fs.copyFileSync(path.join(copy, 'websub.db'), path.join(gateway.dir, 'data/websub.db'));
  await gateway.start();
  await until('the second denial', () => subscriber.denials[1]);
  await peer.send({ topic: id, text: 'two' });
  await subscriber.receiveThrough('two');
  assert.deepEqual(subscriber.deliveries.filter(({ text }) => text === 'two').map((call) => call.path), ['/hook']);
});

test('a damaged websub.db stops the start, and is named', async (t) => {
  const gateway = await startWebSub(t, { callbacks: ['https://hooks.example.com'] }, stored());
  await gateway.stop();
  fs.writeFileSync(path.join(gateway.dir, 'data/websub.db'), 'no database'.repeat(1000));
  const { status, stderr } = await cometgw(['-c', gateway.file]);
  assert.equal(status, 1);
  assert.match(stderr, /websub\.db: file is not a database/);
});

test('in a fleet, a renewal moves the subscription with its backlog, and an unsubscribe ends it anywhere', async (t) => {
  const fleet = (id) => ({ cluster: { topic: `fleet.${id}`, timeout: '20s', warm_up: 0 } });
  const { id, gateway: first, subscriber, peer, launch } = await start(t, (topic) => ({ topic, persistence: 'memory' }), fleet);
  const second = await launch({ url: first.hub });
  for (const gateway of [first, second]) {
    await metricIs(gateway, 'cometgw_cluster_peers', 1);
    await metricIs(gateway, 'cometgw_route_up', 1);
  }
  await subscriber.subscribe(first, '/news', { secret: 'first' });
  // The second gateway vouches only for what it got some seconds after it attached.
  const attached = Date.now();
  await until('the second gateway to have a past', () => Date.now() > attached + 2500);
  await peer.burst({ topic: id, from: 1, to: 5 });
  await subscriber.receiveThrough('5');
  subscriber.onDelivery = (call, response) =>
    (call.headers['x-hub-signature'] === signature('sha256', 'second', call.text) ? accept : refuse)(call, response);
  await peer.burst({ topic: id, from: 6, to: 10 });
  await until('a failure', () => first.metric('cometgw_websub_failing'));

  await subscriber.subscribe(second, '/news', { secret: 'second' });
  assert.deepEqual(await subscriber.receiveThrough('10'), numbers(1, 10));
  assert.deepEqual([flagged(subscriber, 'first'), flagged(subscriber, 'gap')], [['1'], []]);
  await holds(first, 0);
  await subscriber.subscribe(first, '/news', { mode: 'unsubscribe' });
  await holds(second, 0);
});

test('without a fleet, a renewal on another gateway starts anew there, and says so', async (t) => {
  const { id, gateway: first, subscriber, peer, launch } = await start(t, (topic) => ({ topic }));
  await subscriber.subscribe(first, '/news');
  await peer.send({ topic: id, text: 'one' });
  await subscriber.receiveThrough('one');
  await subscriber.subscribe(await launch({ url: first.hub }), '/news');
  await peer.send({ topic: id, text: 'two' });
  await until('a copy from each', () => subscriber.deliveries.length === 3);
  assert.deepEqual(flagged(subscriber, 'first'), ['one', 'two']);
  assert.equal(new Set(subscriber.deliveries.map(({ headers }) => headers['cometgw-id'])).size, 2);
});

test('in a crowd with dead and slow callbacks, the live ones get every message in order, also across a crash', async (t) => {
  await runCrowd(t, broker, { callbacks: 60, rounds: 2, messages: 10 });
});
