// The JMS headers in `ext.headers`, in both directions, and a message's id and lifetime.

import assert from 'node:assert/strict';

import rhea from 'rhea';

import { assertRefused, openSession, openSubscriber } from '../lib/index.mjs';
import { dataSection, listenAmqp10, sendAmqp10 } from './amqp10.mjs';
import { broker, OPEN, scenario } from './stage.mjs';

const NAMES = [
  'JMSMessageID',
  'JMSTimestamp',
  'JMSExpiration',
  'JMSPriority',
  'JMSRedelivered',
  'JMSXDeliveryCount',
  'JMSReplyTo',
];
const DAY_MS = 86_400_000;

const route = (queue, more) => [{ channel: '/q', queue, ...OPEN, ...more }];
const headersOf = (reader) => reader.deliveries.map(({ ext }) => ext?.headers);

function assertBetween(value, least, most) {
  assert.ok(Number.isInteger(value) && value >= least && value <= most, `${value} is not from ${least} to ${most}`);
}

scenario("a native producer's JMS headers reach a client", async (t, { id, peer, start }) => {
  const reader = await openSubscriber(t, await start(route(id, { headers: { to_client: NAMES } })), '/q');
  const before = Date.now();
  const seconds = Math.floor(before / 1000); // the timestamp of AMQP 0-9-1; JMS sets its own
  const fields = { priority: 7, ttl: 600_000, replyTo: `${id}.back`, timestamp: seconds };
  const sentId = await peer.send({ queue: id, text: 'full', ...fields });
  await peer.send({ queue: id, text: 'bare' });
  await reader.receive(2);

  const [{ JMSTimestamp, JMSExpiration, ...full }, bare] = headersOf(reader);
  const prefixes = { activemq: 'queue://', rabbitmq4: peer.isEarly4 ? '' : '/queues/', rabbitmq3: '/queue/' };
  assert.deepEqual(full, {
    JMSMessageID: broker.isJms ? sentId : `ID:${sentId}`,
    JMSPriority: 7,
    JMSRedelivered: false,
    JMSXDeliveryCount: 1,
    JMSReplyTo: `${prefixes[broker.dialect] ?? ''}${id}.back`,
  });
  // RabbitMQ 3.10 passes on the seconds as if they were milliseconds.
  if (JMSTimestamp !== seconds || broker.dialect !== 'rabbitmq3') assertBetween(JMSTimestamp, seconds * 1000, Date.now());
  assertBetween(JMSExpiration, before + 600_000, Date.now() + 600_000);
  assert.deepEqual([bare.JMSPriority, bare.JMSExpiration, bare.JMSReplyTo], [4, 0, undefined]);
});

scenario("a message that a dead gateway held comes again, with the broker's count", async (t, { id, peer, start }) => {
  const routes = route(id, { confirm: 'manual', headers: { to_client: ['JMSRedelivered', 'JMSXDeliveryCount'] } });
  await peer.declare(id);
  await peer.send({ queue: id, text: 'job' });
  const seen = [];
  for (let life = 0; life < 2; life++) {
    const gateway = await start(routes);
    const reader = await openSubscriber(t, gateway, '/q');
    await reader.receive(1);
    seen.push(...headersOf(reader));
    await gateway.stop('SIGKILL');
  }
  const first = { JMSRedelivered: false, JMSXDeliveryCount: 1 };
  // Artemis counts such a delivery on some runs, and not on others.
  const isUncounted = broker.dialect === 'artemis' && !seen[1].JMSRedelivered;
  const second = isUncounted ? first : { JMSRedelivered: true, JMSXDeliveryCount: 2 };
  assert.deepEqual(seen, [first, second]);
});

scenario('JMSPriority sets the priority, and a bad one is refused', async (t, { id, peer, start }) => {
  const writer = await openSession(t, await start(route(id, { headers: { to_broker: 'JMSPriority' } })));
  const consumer = await peer.listen({ queue: id });
  const publish = (JMSPriority) => writer.tryPublish('/q', 'order', { ext: { headers: { JMSPriority } } });
  for (const bad of [10, -1, 1.5, 'high', true]) {
    const reply = await publish(bad);
    assertRefused(reply, 400);
    assert.match(reply.error, /JMSPriority must be a whole number from 0 to 9/);
  }
  const priorities = [9, 4, 0];
  for (const priority of priorities) await publish(priority);
  await consumer.receive(priorities.length);
  assert.deepEqual(
    consumer.deliveries.map(({ priority }) => priority),
    priorities,
  );
  assert.ok(consumer.deliveries.every(({ properties }) => !('JMSPriority' in properties)));
});

scenario('an id of each AMQP type becomes ext.id', async (t, { id, start }) => {
  const reader = await openSubscriber(t, await start(route(id)), '/q');
  const uuid = '01234567-89ab-cdef-0123-456789abcdef';
  const ids = ['m1', 7, rhea.types.wrap_uuid(rhea.string_to_uuid(uuid)), rhea.types.wrap_binary(Buffer.from([1, 255]))];
  const messages = ids.map((each) => ({ body: dataSection('x'), message_id: each }));
  await sendAmqp10(t, broker, id, messages);
  await reader.receive(ids.length);
  assert.deepEqual(
    reader.deliveries.map(({ ext }) => ext.id),
    ['m1', '7', uuid, '01ff'],
  );
});

scenario('ttl: 0 lets a request outlive its time-out', async (t, { id, peer, start }) => {
  const routes = [{ channel: '/service/q', queue: id, reply: { timeout: '1m' }, ttl: 0, publish: 'anyone' }];
  const caller = await openSession(t, await start(routes));
  const service = await peer.listen({ queue: id });
  await caller.publish('/service/q', 'request');
  await service.receive(1);
  assert.equal(service.deliveries[0].expires, false);
});

scenario('the longest ttl reaches the broker whole', async (t, { id, start }) => {
  const writer = await openSession(t, await start(route(id, { ttl: '49d' })));
  await writer.publish('/q', 'lasting');
  const consumer = await listenAmqp10(t, broker, id);
  await consumer.receive(1);
  const [{ ttl, absolute_expiry_time: expiry }] = consumer.deliveries;
  // Artemis goes by the time, and RabbitMQ by the ttl.
  assertBetween(broker.dialect === 'artemis' ? expiry - Date.now() : ttl, 48 * DAY_MS, 49 * DAY_MS);
});
