// Topic routes that remember: history, durable subscriptions, and queues that an operator binds.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { assertRefused, NOTICES, openSession, openSubscriber, range, startRelay, until } from '../lib/index.mjs';
import { broker, brokerIsUp, onceAvailable, OPEN, scenario } from './stage.mjs';

const ALL_RETAINED = -2;

/** A subscriber of /news that starts at `position`. The subscribe's reply is its `reply`. */
export async function replayFrom(t, gateway, position) {
  const reader = await openSubscriber(t, gateway, NOTICES, { ack: true });
  reader.reply = await onceAvailable(() => reader.trySubscribe('/news', { replay: { '/news': position } }));
  return reader;
}

/** Resolves to the cursor of a first message, which shows that the route is attached. */
async function firstCursor(t, gateway, peer, topic) {
  const reader = await openSubscriber(t, gateway, '/news');
  await peer.send({ topic, text: 'first' });
  await reader.receive(1);
  return reader.deliveries[0].ext.cursor;
}

scenario('a durable route has all 1,000 messages sent while the gateway was stopped', async (t, stage) => {
  const { id, peer, start, durableRoute } = stage;
  const gateway = await start([await durableRoute(id)]);
  const cursor = await firstCursor(t, gateway, peer, id);

  await gateway.stop();
  const sent = range(1000, (n) => `missed ${n}`);
  for (let from = 0; from < sent.length; from += 100)
    await Promise.all(sent.slice(from, from + 100).map((text) => peer.send({ topic: id, text })));
  await gateway.start();

  const reader = await replayFrom(t, gateway, cursor);
  assert.equal(reader.reply.ext.recovered, true);
  assert.deepEqual(await reader.receive(sent.length), sent);
});

scenario('a durable route resumes from an outage with no gap', async (t, { id, peer, start, durableRoute }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([await durableRoute(id)], { main: { url: relay.url } });
  const reader = await openSubscriber(t, gateway, [NOTICES, '/news']);

  relay.refusing = true;
  relay.cut();
  await reader.notice('interrupted');
  await peer.send({ topic: id, text: 'meanwhile' });
  relay.refusing = false;

  assert.deepEqual(await reader.receive(1), ['meanwhile']);
  assert.ok(!(await reader.notice('resumed')).gap);
});

scenario('two gateways each keep a durable subscription, and take up a cursor of the other', async (t, stage) => {
  const { id, peer, start, durableRoute } = stage;
  const route = await durableRoute(id);
  const own = route.source_queue ? { ...route, source_queue: `${id}.second` } : route;
  if (own.source_queue) await peer.declare(own.source_queue, { topic: id });
  const [one, other] = [await start([route]), await start([own])];
  const witness = await openSubscriber(t, other, '/news');
  const cursor = await firstCursor(t, one, peer, id);
  await peer.send({ topic: id, text: 'in between' });
  await witness.receive(2);

  const moved = await replayFrom(t, other, cursor);
  assert.equal(moved.reply.ext.recovered, false);
  await moved.receiveThrough('in between');
  assert.equal(moved.deliveries.at(-1).ext.id, witness.deliveries[1].ext.id);
  assert.equal(typeof witness.deliveries[1].ext.id, 'string');
});

scenario('an expired message is not replayed', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/news', topic: id, persistence: 'memory', ...OPEN }]);
  const live = await openSubscriber(t, gateway, '/news');
  await peer.send({ topic: id, text: 'brief', ttl: 500 });
  await peer.send({ topic: id, text: 'lasting' });
  await live.receiveThrough('lasting');
  await sleep(550); // the lifetime itself
  assert.deepEqual(await (await replayFrom(t, gateway, ALL_RETAINED)).receive(1), ['lasting']);
});

/** Sets up a queue that copies a topic, as each broker's operator would. Resolves to the route's keys. */
async function bindQueue(peer, id) {
  if (broker.dialect === 'activemq')
    return { topic: `VirtualTopic.${id}`, source_queue: `Consumer.{instance}.VirtualTopic.${id}` };
  if (broker.dialect === 'artemis') return { topic: id, source_queue: `${id}::${id}.{instance}` };
  await peer.declare(`${id}.gw-0`, { topic: id });
  return { topic: id, source_queue: `${id}.{instance}` };
}

scenario('source_queue feeds every subscriber, with what came while the gateway was stopped', async (t, stage) => {
  const { id, peer, start } = stage;
  const route = { channel: '/news', ...(await bindQueue(peer, id)), persistence: 'durable', subscribe: 'anyone' };
  const gateway = await start([route], { instance: 'gw-0' });
  const cursor = await firstCursor(t, gateway, peer, route.topic);

  await gateway.stop();
  await peer.send({ topic: route.topic, text: 'meanwhile' });
  await gateway.start();

  const readers = [await replayFrom(t, gateway, cursor), await replayFrom(t, gateway, cursor)];
  await peer.send({ topic: route.topic, text: 'live' });
  for (const reader of readers) assert.deepEqual(await reader.receive(2), ['meanwhile', 'live']);
});

/** `history` is what the gateway should still have in its own store. */
async function assertForgotten(t, gateway, peer, topic, history) {
  await peer.send({ topic, text: 'nobody keeps this' });
  await gateway.start();
  await brokerIsUp(gateway);
  const reader = await replayFrom(t, gateway, ALL_RETAINED);
  await peer.send({ topic, text: 'last' });
  assert.deepEqual(await reader.receiveThrough('last'), [...history, 'last']);
}

if (broker.dialect === 'rabbitmq3') {
  scenario('a durable route without source_queue fails closed, with the fix', async (t, { id, start }) => {
    const gateway = await start([{ channel: '/news', topic: id, persistence: 'durable', ...OPEN }]);
    await gateway.waitForLog(/\/news.*source_queue/);
    assertRefused(await (await openSession(t, gateway)).trySubscribe('/news'), 503);
  });
} else {
  scenario('forget deletes the subscription and its history', async (t, { id, peer, start, durableRoute }) => {
    const gateway = await start([await durableRoute(id)]);
    await firstCursor(t, gateway, peer, id);
    await gateway.stop();
    const { status, output } = await gateway.run('forget', '/news');
    assert.equal(status, 0, output);
    await assertForgotten(t, gateway, peer, id, []);
  });

  scenario(
    'forget --instance does so for a gateway that is gone',
    async (t, { id, peer, start, prepare, durableRoute }) => {
      const routes = [await durableRoute(id)];
      const gone = await start(routes, { instance: `${id}-gone` });
      await firstCursor(t, gone, peer, id);
      await gone.stop();
      const { status, output } = await (await prepare(routes)).run('forget', '--instance', `${id}-gone`, '/news');
      assert.equal(status, 0, output);
      await assertForgotten(t, gone, peer, id, ['first']);
    },
  );

  if (broker.dialect === 'activemq') {
    scenario('forget waits for the broker to let go of a gateway that has just ended', async (t, stage) => {
      const { id, peer, start, durableRoute } = stage;
      const relay = await startRelay(t, broker);
      const gateway = await start([await durableRoute(id)], { instance: id, main: { url: relay.url } });
      await firstCursor(t, gateway, peer, id);
      relay.refusing = true;
      const closeOld = relay.cutUnnoticed();
      await gateway.stop();
      relay.refusing = false;

      const { accepted } = relay;
      let result;
      const forgetting = gateway.run('forget', '/news').then((ended) => (result = ended));
      await until('forget to try again', () => result || relay.accepted > accepted + 1);
      closeOld();
      assert.match((await forgetting).output, /deleted/);
    });
  }

  scenario('forget refuses a running gateway and a mistyped name', async (t, { id, peer, start, durableRoute }) => {
    const gateway = await start([await durableRoute(id)]);
    await firstCursor(t, gateway, peer, id);
    const running = await gateway.run('forget', '/news');
    assert.equal(running.status, 1, running.output);
    const mistyped = await gateway.run('forget', '--instance', `${id}-never`, '/news');
    assert.match(mistyped.output, /no broker has a durable subscription.*--instance/);
    assert.equal(mistyped.status, 1);
  });

  scenario('forget takes a channel of the route, and one with nothing to delete is fine', async (_, stage) => {
    const route = { channel: '/news/{kind}', topic: `${stage.id}.{kind}`, persistence: 'durable', ...OPEN };
    const named = await (await stage.prepare([route], { instance: stage.id })).run('forget', '/news/sport');
    assert.match(named.output, /has no durable subscription .* for \/news\/\{kind\}/);
    assert.equal(named.status, 0);
    const unnamed = await (await stage.prepare([route])).run('forget', '/news/sport');
    assert.match(unnamed.output, /--instance NAME/);
    assert.equal(unnamed.status, 2);
  });

  scenario('a subscription that was deleted from the broker is reported as a gap', async (t, stage) => {
    const { id, peer, start, durableRoute } = stage;
    const gateway = await start([await durableRoute(id)], { instance: id });
    const cursor = await firstCursor(t, gateway, peer, id);
    await gateway.stop();
    assert.equal((await gateway.run('forget', '--instance', id, '/news')).status, 0);
    await gateway.start();
    assert.equal((await replayFrom(t, gateway, cursor)).reply.ext.recovered, false);
    await gateway.waitForLog(/\/news.*no longer had its durable subscription/);
  });

  scenario('a changed address is reported as a gap', async (t, { id, peer, start, durableRoute }) => {
    const gateway = await start([await durableRoute(`${id}.old`)]);
    const cursor = await firstCursor(t, gateway, peer, `${id}.old`);
    await gateway.restart({ routes: [await durableRoute(`${id}.new`)] });

    const reader = await replayFrom(t, gateway, cursor);
    assert.equal(reader.reply.ext.recovered, false);
    await peer.send({ topic: `${id}.old`, text: 'old' });
    await peer.send({ topic: `${id}.new`, text: 'new' });
    assert.ok(!(await reader.receiveThrough('new')).includes('old'));
  });
}
