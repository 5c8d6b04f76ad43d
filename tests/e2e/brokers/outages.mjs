// The broker goes away, and comes back.

import assert from 'node:assert/strict';

import {
  assertOk,
  assertRefused,
  errorCode,
  freePort,
  HOST,
  NOTICES,
  openSession,
  openSubscriber,
  range,
  startRelay,
  TRANSPORTS,
  until,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { broker, brokerIsUp, disruptiveScenario, onceAvailable, OPEN, scenario } from './stage.mjs';

const feed = (topic) => ({ channel: '/feed', topic, ...OPEN });
const orders = (queue) => ({ channel: '/orders', queue, publish: 'anyone' });

/** A broker that has only just started may take longer over its first message than a publish waits. */
const warmUp = (writer, channel) =>
  until('a first publish', async () => (await writer.tryPublish(channel, 'first')).successful);

scenario('in an outage clients are told, and a publish fails with 503', async (t, { id, peer, start }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([feed(`${id}.feed`), orders(id)], { main: { url: relay.url } });
  const client = await openSubscriber(t, gateway, [NOTICES, '/feed']);

  relay.refusing = true;
  relay.cut();
  assert.equal((await client.notice('interrupted')).channel, '/feed');
  assertRefused(await client.tryPublish('/orders', 'refused'), 503);

  relay.refusing = false;
  assert.deepEqual(await client.notice('resumed'), { event: 'resumed', channel: '/feed', gap: true });
  await peer.send({ topic: `${id}.feed`, text: 'again' });
  assert.deepEqual(await client.receive(1), ['again']);
  await client.publish('/orders', 'taken');
  assert.deepEqual(await (await peer.listen({ queue: id })).receive(1), ['taken']);
});

scenario('a publish whose outcome never comes fails with 504', async (t, { id, peer, start }) => {
  const relay = await startRelay(t, broker);
  const writer = await openSession(t, await start([orders(id)], { main: { url: relay.url } }));
  await warmUp(writer, '/orders');

  relay.loseResponses();
  assertRefused(await writer.tryPublish('/orders', 'unknown'), 504);
  relay.cut();
  const taken = await (await peer.listen({ queue: id })).receiveThrough('unknown');
  assert.deepEqual(taken.slice(taken.lastIndexOf('first')), ['first', 'unknown']);
});

scenario('a drain that ends before the outcome comes fails the publish with 504', async (t, { id, peer, start }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([orders(id)], { main: { url: relay.url }, drain: '2s' });
  const writers = await Promise.all(TRANSPORTS.map((transport) => openSession(t, gateway, { transport })));
  const taken = await peer.listen({ queue: id });
  await warmUp(writers[0], '/orders');

  relay.loseResponses();
  const replies = Promise.all(writers.map((writer) => writer.tryPublish('/orders', writer.transport)));
  for (const transport of TRANSPORTS) await taken.receiveThrough(transport);
  const [outcomes] = await Promise.all([replies, gateway.stop()]);
  for (const reply of outcomes) assertRefused(reply, 504);
});

scenario('a broker that gives no outcomes is sent 16 MiB and no more', async (t, { id, start }) => {
  const relay = await startRelay(t, broker);
  const main = { url: relay.url, idle_timeout: '2m' };
  const gateway = await start([{ channel: '/void', topic: id, publish: 'anyone' }], { main });
  const writers = await Promise.all(range(18, () => openSession(t, gateway)));
  await warmUp(writers[0], '/void');

  relay.loseResponses();
  const replies = await Promise.all(writers.map((writer) => writer.tryPublish('/void', 'x'.repeat(999_000))));
  relay.cut();
  assert.deepEqual(replies.map(errorCode).sort(), [503, ...range(17, () => 504)]);
});

scenario('a silent broker is noticed, and replaced by a new connection', async (t, { id, peer, start }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([feed(id)], { main: { url: relay.url, idle_timeout: '4s' } });
  const reader = await openSubscriber(t, gateway, [NOTICES, '/feed']);

  relay.loseResponses();
  await reader.notice('interrupted');
  await reader.notice('resumed');
  await peer.send({ topic: id, text: 'again' });
  assert.deepEqual(await reader.receive(1), ['again']);
});

scenario('a list of URLs is tried in turn', async (t, { id, peer, start }) => {
  const [first, second] = [await startRelay(t, broker), await startRelay(t, broker)];
  const url = [`amqp://${HOST}:${await freePort()}`, first.url, second.url];
  const reader = await openSubscriber(t, await start([feed(id)], { main: { url } }), [NOTICES, '/feed']);
  assert.equal(second.accepted, 0);

  first.refusing = true;
  first.cut();
  await reader.notice('resumed');
  await peer.send({ topic: id, text: 'by the second' });
  assert.deepEqual(await reader.receive(1), ['by the second']);
  assert.ok(second.accepted > 0);
});

scenario('a publish that the client resends reaches the broker once', async (t, { id, peer, start }) => {
  const writer = await openSession(t, await start([orders(id)]));
  const resend = () => writer.tryPublish('/orders', 'once', { id: 'same' });
  (await Promise.all([resend(), resend()])).forEach(assertOk);
  assertOk(await resend());
  await writer.publish('/orders', 'last');
  assert.deepEqual(await (await peer.listen({ queue: id })).receiveThrough('last'), ['once', 'last']);
});

// On RabbitMQ 3 deleting a queue drops the whole connection, and the others make the queue again at once.
if (broker.dialect === 'rabbitmq4') {
  scenario('a link that the broker ends comes back alone', async (t, { id, peer, start }) => {
    const relay = await startRelay(t, broker);
    const gateway = await start([{ channel: '/jobs', queue: id, ...OPEN }], { main: { url: relay.url } });
    const worker = await openSubscriber(t, gateway, [NOTICES, '/jobs']);

    await peer.channel.deleteQueue(id);
    await worker.notice('interrupted');
    await peer.declare(id);
    await peer.send({ queue: id, text: 'again' });
    assert.deepEqual(await worker.receive(1), ['again']);
    assert.equal(relay.accepted, 1);
  });
}

// The others, unasked, turn the gateway away until they have let go of its old connection.
if (['rabbitmq4', 'generic'].includes(broker.dialect)) {
  scenario('a durable route keeps its order when its old connection is left half-open', async (t, stage) => {
    const { id, peer, start, durableRoute } = stage;
    const relay = await startRelay(t, broker);
    const gateway = await start([await durableRoute(id)], { main: { url: relay.url } });
    const reader = await openSubscriber(t, gateway, [NOTICES, '/news']);

    const closeOld = relay.cutUnnoticed();
    await peer.burst({ topic: id, from: 1, to: 5 });
    await gateway.waitForLog(/its queue still has a consumer|another connection uses this gateway's name/);
    assert.equal(await gateway.metric('cometgw_route_up', { route: '/news' }), 0);
    await peer.burst({ topic: id, from: 6, to: 10 });
    closeOld();

    assert.ok(!(await reader.notice('resumed')).gap);
    assert.deepEqual(
      await reader.receive(10),
      range(10, (n) => String(n + 1)),
    );
  });
}

disruptiveScenario('a restart of the broker ends no session, and messages flow again', async (t, { id, start }) => {
  const gateway = await start([feed(`${id}.feed`), { channel: '/jobs', queue: id, ...OPEN }]);
  const [cometd, faye] = [await openCometD(t, gateway), await openFaye(t, gateway)];
  for (const channel of [NOTICES, '/feed', '/jobs']) await cometd.subscribe(channel);
  await faye.subscribe('/feed');

  await broker.restart(broker.isJms ? 'SIGTERM' : 'SIGKILL'); // RabbitMQ takes seconds over an orderly stop
  await brokerIsUp(gateway);
  const resumed = ({ event, channel }) => event === 'resumed' && channel === '/feed';
  await cometd.waitFor('the feed to resume', () => cometd.notices.some(resumed));

  const peer = await broker.openPeer(t);
  await peer.declare(id); // a killed RabbitMQ 3 may forget a queue declared just before
  await peer.send({ topic: `${id}.feed`, text: 'price' });
  await onceAvailable(() => cometd.tryPublish('/jobs', 'job'));
  assert.deepEqual((await cometd.receive(2)).sort(), ['job', 'price']);
  assert.deepEqual(await faye.receive(1), ['price']);
  assert.equal(cometd.meta.filter(({ channel }) => channel === '/meta/handshake').length, 1);
  assert.equal(await gateway.metric('cometgw_sessions'), 2);
});
