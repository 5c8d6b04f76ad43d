// Queue routes: who gets a message, and when the broker is told that it may forget it.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  assertRefused,
  NOTICES,
  openEvents,
  openSession,
  openSubscriber,
  range,
  TRANSPORTS,
  tryStream,
  until,
} from '../lib/index.mjs';
import { broker, deadLetters, metricReaches, OPEN, queueScenario as scenario, wasRejected } from './stage.mjs';

const jobs = (queue, more) => [{ channel: '/jobs', queue, ...OPEN, ...more }];

async function fill(peer, queue, texts) {
  for (const text of texts) await peer.send({ queue, text });
}

/** What a native consumer finds in the queue, once the gateway has let go of it. */
async function leftIn(peer, queue, gateway) {
  await gateway.stop();
  await peer.send({ queue, text: 'the end' });
  return (await (await peer.listen({ queue })).receiveThrough('the end')).slice(0, -1);
}

/** A session that has received a message, and not yet connected again to confirm it. */
async function holdOne(t, gateway, options) {
  const session = await openSession(t, gateway, options);
  await session.subscribe('/jobs');
  while (session.deliveries.length === 0) await session.connect();
  return session;
}

const settle = (worker, verb, index) => worker.publish(NOTICES, { [verb]: worker.deliveries[index].ext.delivery });

scenario('sessions on two gateways share a queue, and each message goes to one', async (t, { id, peer, start }) => {
  const workers = [];
  for (const gateway of [await start(jobs(id, { prefetch: 2 })), await start(jobs(id, { prefetch: 2 }))])
    for (const transport of TRANSPORTS)
      workers.push(await openSubscriber(t, gateway, '/jobs', { transport, ack: true }));

  const sent = range(100, (n) => `job ${n}`);
  await Promise.all(sent.map((text) => peer.send({ queue: id, text })));
  const taken = () => workers.flatMap((worker) => worker.data());
  await until(
    () => `100 jobs, not ${taken().length}`,
    () => taken().length >= sent.length,
  );
  assert.deepEqual(taken().sort(), sent.sort());
  assert.ok(
    workers.every((worker) => worker.deliveries.length > 0),
    'each worker had a share',
  );
});

scenario('with no subscriber the messages stay with the broker', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id));
  const client = await openSubscriber(t, gateway, []);
  await client.publish('/jobs', 'waits');
  const links = await gateway.metric('cometgw_broker_links');
  const consumer = await peer.listen({ queue: id });
  assert.deepEqual(await consumer.receive(1), ['waits']);

  await client.subscribe('/jobs');
  await metricReaches(gateway, links + 1, 'cometgw_broker_links');
  await client.unsubscribe('/jobs');
  await metricReaches(gateway, links, 'cometgw_broker_links');
});

scenario('persistence decides whether a publish is durable', async (t, { id, peer, start }) => {
  const modes = ['none', 'memory', 'durable', undefined];
  const routes = modes.map((persistence) => ({
    channel: `/${persistence}`,
    queue: id,
    persistence,
    publish: 'anyone',
  }));
  const writer = await openSession(t, await start(routes));
  const consumer = await peer.listen({ queue: id });
  for (const [index, { channel }] of routes.entries()) {
    await writer.publish(channel, 'x');
    await consumer.receive(index + 1);
  }
  assert.deepEqual(
    consumer.deliveries.map(({ persistent }) => persistent),
    [Boolean(peer.isEarly4), Boolean(peer.isEarly4), true, true],
  );
});

for (const ack of [true, false]) {
  const how = ack ? 'the ack extension' : 'the next connect';

  scenario(`${how} confirms a message, and one unconfirmed goes back to the broker`, async (t, { id, peer, start }) => {
    const gateway = await start(jobs(id, { prefetch: 1 }));
    await fill(peer, id, ['confirmed', 'unconfirmed', 'unsent']);
    const worker = await holdOne(t, gateway, { ack });
    while (worker.deliveries.length < 2) await worker.connect();
    assert.deepEqual(worker.data(), ['confirmed', 'unconfirmed']);
    assert.deepEqual((await leftIn(peer, id, gateway)).sort(), ['unconfirmed', 'unsent']);
  });
}

scenario('persistence: none settles a message as it is sent', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id, { persistence: 'none' }));
  await fill(peer, id, ['gone']);
  await holdOne(t, gateway, { ack: true });
  assert.deepEqual(await leftIn(peer, id, gateway), []);
});

scenario('persistence: none gives back what no client was sent', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id, { persistence: 'none' }));
  for (const [round, leave] of [(session) => session.unsubscribe('/jobs'), (session) => session.disconnect()].entries()) {
    const session = await openSession(t, gateway);
    await session.subscribe('/jobs');
    await session.connectNow();
    await fill(peer, id, [`job ${round}`]);
    await metricReaches(gateway, round * 2 + 1, 'cometgw_deliveries_total');
    await leave(session);
    assert.deepEqual(session.data(), []);
  }
  assert.deepEqual(await leftIn(peer, id, gateway), ['job 0', 'job 1']);
});

scenario('the message of a session that expires goes to another', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id), { session: { timeout: '1s', expiry: '2s' } });
  await fill(peer, id, ['handed on']);
  (await holdOne(t, gateway, { ack: true })).vanish();
  assert.deepEqual(await (await openSubscriber(t, gateway, '/jobs')).receive(1), ['handed on']);
});

scenario('require_ack turns away a client that cannot acknowledge', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id, { require_ack: true }));
  const refusal = await (await openSession(t, gateway)).trySubscribe('/jobs');
  assert.equal(refusal.successful, false);
  assert.match(refusal.error, /ack/);
  await fill(peer, id, ['job']);
  assert.deepEqual((await holdOne(t, gateway, { ack: true })).data(), ['job']);
});

scenario('confirm: manual holds to prefetch, and obeys accept, release and reject', async (t, { id, peer, start }) => {
  const gateway = await start(jobs(id, { confirm: 'manual', prefetch: 2 }));
  const rejected = `${id} rejected`;
  await fill(peer, id, ['accepted', rejected, 'released']);
  const worker = await openSession(t, gateway, { ack: true });
  await worker.subscribe('/jobs');
  while (worker.deliveries.length < 2) await worker.connect();
  await worker.connectNow();
  await worker.connectNow();
  assert.deepEqual(worker.data(), ['accepted', rejected]);

  worker.listen();
  await settle(worker, 'accept', 0);
  await settle(worker, 'reject', 1);
  await worker.receive(3);
  await settle(worker, 'release', 2);
  assert.deepEqual((await worker.receive(4)).slice(2), ['released', 'released']);

  // Qpid Broker-J leaves a rejected message in its queue.
  const kept = broker.dialect === 'generic' ? [rejected] : [];
  if (kept.length === 0) await deadLetters.receiveThrough(rejected);
  assert.deepEqual(await leftIn(peer, id, gateway), [...kept, 'released']);
});

for (const transport of [...TRANSPORTS, 'eventsource']) {
  scenario(`${transport}: a job in hand outlasts a reload, and moves on when access ends`, async (t, { id, peer, start }) => {
    const route = { confirm: 'manual', prefetch: 1 };
    const gateway = await start(jobs(id, route));
    await fill(peer, id, ['first', 'second', 'third']);
    const isStream = transport === 'eventsource';
    const worker = await openSubscriber(t, gateway, [NOTICES, '/jobs'], isStream ? {} : { transport });
    const stream = isStream ? await openEvents(t, `${gateway.url}/${worker.clientId}`) : worker;
    await worker.receive(1);

    await gateway.reload({ routes: jobs(id, { ...route, prefetch: 2 }) });
    await worker.receive(2);
    await settle(worker, 'accept', 0);
    assert.deepEqual(await worker.receive(3), ['first', 'second', 'third']);

    await gateway.reload({ routes: jobs(id, { ...route, require_ack: true }) });
    await stream.notice('revoked');
    assertRefused(await worker.tryPublish(NOTICES, { accept: worker.deliveries[1].ext.delivery }), 404);
    assert.deepEqual((await leftIn(peer, id, gateway)).sort(), ['second', 'third']);
  });
}

scenario(
  'a poison message is dead-lettered, counted and logged, and blocks nothing',
  async (t, { id, peer, start }) => {
    const gateway = await start(jobs(id, { body: 'json', prefetch: 1 }));
    const poison = `${id} is no JSON`;
    await fill(peer, id, ['1', poison, '2']);
    assert.deepEqual(await (await openSubscriber(t, gateway, '/jobs')).receive(2), [1, 2]);
    await wasRejected(peer, id, poison);
    await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason: 'bad_body' });
    await gateway.waitForLog(/\/jobs.*JSON/);
  },
);

scenario('what cannot be an address, a settlement or a confirming reader is refused', async (t, { id, start }) => {
  const gateway = await start([...jobs(id, { confirm: 'manual' }), { channel: '/any/**', queue: '**', ...OPEN }]);
  const client = await openSession(t, gateway);
  assertRefused(await client.tryPublish(`/any/${range(4, () => 'x'.repeat(70)).join('/')}`, 1), 400);
  assertRefused(await client.trySubscribe('/any/ActiveMQ/Advisory/Connection'), 403);
  assertRefused(await client.tryPublish(NOTICES, { approve: 1 }), 400);
  assert.equal((await tryStream(t, gateway, '/jobs')).status, 403);
});

if (broker.dialect === 'rabbitmq4') {
  scenario('a publish that a full queue rejects fails, and the next one is tried afresh', async (t, { id, peer, start }) => {
    const full = { 'x-max-length': 1, 'x-overflow': 'reject-publish' };
    await peer.channel.assertQueue(`${id}.full`, { durable: true, arguments: full });
    const gateway = await start([{ channel: '/jobs/{name}', queue: `${id}.{name}`, ...OPEN }]);
    const client = await openSubscriber(t, gateway, []);
    await client.publish('/jobs/full', 'first');
    assertRefused(await client.tryPublish('/jobs/full', 'second'), 503);
    await gateway.waitForLog(/the broker rejected a message/);
    await peer.channel.purgeQueue(`${id}.full`);
    await client.publish('/jobs/full', 'third');
  });
}

scenario('max_links caps the queues in use', async (t, { id, peer, start }) => {
  for (const name of ['a', 'b', 'c']) await peer.declare(`${id}.${name}`);
  const gateway = await start([{ channel: '/jobs/{name}', queue: `${id}.{name}`, max_links: 2, ...OPEN }]);
  const worker = await openSubscriber(t, gateway, ['/jobs/a', '/jobs/b']);
  await openSubscriber(t, gateway, '/jobs/a');
  assertRefused(await worker.trySubscribe('/jobs/c'), 429);

  const links = await gateway.metric('cometgw_broker_links');
  await worker.unsubscribe('/jobs/b');
  await metricReaches(gateway, links - 1, 'cometgw_broker_links');
  await worker.subscribe('/jobs/c');
  await fill(peer, `${id}.c`, ['room again']);
  assert.deepEqual(await worker.receive(1), ['room again']);
});

// Alone, as beside other scenarios' bursts a broker may take longer over a publish than the gateway waits.
scenario.alone('a link that is slow to close, or is closed at once, disturbs no other', async (t, { id, peer, start }) => {
  // Qpid Broker-J makes no topic on first use.
  const topicCount = broker.dialect === 'generic' ? 20 : Infinity;
  if (topicCount < Infinity) for (const n of range(topicCount)) await peer.declareTopic(`${id}.${n}`);
  await peer.declareTopic(`${id}.last`);
  const routes = ['busy', 'jobs', 'idle'].map((name) => ({ channel: `/${name}`, queue: `${id}.${name}`, ...OPEN }));
  routes.push({ channel: '/idle/{n}', topic: `${id}.{n}`, links: 'exact', ...OPEN });
  const gateway = await start(routes, { limits: { publish_rate: 0, handshake_rate: 0 } });
  const open = () => openSubscriber(t, gateway, NOTICES, { transport: 'websocket' });
  const [writer, worker] = [await open(), await open()];
  let publishesLeft = 600;
  // A queue that is writing to its disk keeps a leaving consumer waiting.
  const keepBusy = async () => {
    while (publishesLeft-- > 0) await writer.publish('/busy', 'x'.repeat(20_000));
  };
  const comeAndGo = async () => {
    while (publishesLeft > 0) {
      for (const channel of ['/busy', '/jobs']) {
        await worker.subscribe(channel);
        await worker.unsubscribe(channel);
      }
    }
  };
  // It leaves before its links have attached.
  const glance = async () => {
    while (publishesLeft > 0) {
      const visitor = await openSession(t, gateway, { transport: 'websocket' });
      const subscription = ['/idle', `/idle/${Math.abs(publishesLeft) % topicCount}`];
      const subscribe = visitor.stamp({ channel: '/meta/subscribe', subscription });
      visitor.socket.send(JSON.stringify([subscribe]), () => visitor.vanish());
    }
  };
  await Promise.all([...range(8, keepBusy), comeAndGo(), glance()]);
  await worker.subscribe('/idle/last');
  await peer.send({ topic: `${id}.last`, text: 'heard' });
  await worker.receiveThrough('heard');
  assert.deepEqual(worker.notices, []);
  assert.doesNotMatch(gateway.log, / (warn|error) /);
});

scenario('more links than one AMQP session of RabbitMQ 4 allows', async (t, { id, peer, start }) => {
  const route = { channel: '/wide/{n}', topic: `${id}.{n}`, links: 'exact', subscribe: 'anyone' };
  for (const n of range(270)) await peer.declareTopic(`${id}.${n}`);
  const reader = await openSubscriber(
    t,
    await start([route]),
    range(270, (n) => `/wide/${n}`),
  );
  for (const n of [0, 269]) await peer.send({ topic: `${id}.${n}`, text: `for ${n}` });
  assert.deepEqual((await reader.receive(2)).sort(), ['for 0', 'for 269']);
});

scenario('ttl ends a publish that nobody took in time', async (t, { id, peer, start }) => {
  const routes = ['100ms', '1h'].map((ttl) => ({ channel: `/${ttl}`, queue: id, ttl, publish: 'anyone' }));
  const writer = await openSession(t, await start(routes));
  await writer.publish('/100ms', 'stale');
  await sleep(150); // the lifetime itself
  await writer.publish('/1h', 'fresh');
  const consumer = await peer.listen({ queue: id });
  assert.deepEqual(await consumer.receive(1), ['fresh']);
  assert.equal(consumer.deliveries[0].expires, true);
});

// The other brokers make a queue on first use.
if (!broker.isJms || broker.dialect === 'generic') {
  scenario(
    'a queue that does not exist fails a publish and a subscribe, and no other',
    async (t, { id, peer, start }) => {
      await peer.declare(`${id}.real`);
      const client = await openSubscriber(
        t,
        await start([{ channel: '/jobs/{name}', queue: `${id}.{name}`, ...OPEN }]),
        '/jobs/real',
      );
      const replies = await Promise.all([
        client.tryPublish('/jobs/missing', 'lost?'),
        client.trySubscribe('/jobs/missing'),
      ]);
      for (const reply of replies) assertRefused(reply, 404);
      await client.publish('/jobs/real', 'fine');
      assert.deepEqual(await client.receive(1), ['fine']);
    },
  );
}
