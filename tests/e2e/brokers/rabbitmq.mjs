// What only RabbitMQ does: lost bindings, CC, alarms, default queue types, and nacks for a queue that is deleted.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';

import { outputOf } from '../lib/child.mjs';
import { inBackground, NOTICES, openSession, openSubscriber, range, until } from '../lib/index.mjs';
import { freePort, HOST } from '../lib/ports.mjs';
import { defer } from '../lib/scope.mjs';
import { replayFrom } from './durable.mjs';
import { broker, disruptiveScenario, metricReaches, onceAvailable, OPEN, scenario } from './stage.mjs';

const rabbitmqctl = (...args) => outputOf(path.join(broker.dir, 'ctl'), args, { timeout: 90_000 });

function publish({ channel }, exchange, key, text, options) {
  channel.publish(exchange, key, Buffer.from(text), { persistent: true, ...options });
  return channel.waitForConfirms();
}

async function resumesWithGap(reader, channel) {
  const told = () => reader.notices.some((notice) => notice.channel === channel && notice.gap);
  await reader.waitFor(`a gap on ${channel}`, told);
}

/** A way to the broker on which it says that it is 4.0, since conda-forge has no such version. */
async function posingAs40(t) {
  const server = net.createServer({ noDelay: true }, (client) => {
    const upstream = net.connect({ port: broker.port, host: HOST, noDelay: true });
    const pose = (text) => text.replace(/(version\xa1.)4\.\d\./s, '$14.0.');
    upstream.on('data', (bytes) => client.write(pose(bytes.toString('latin1')), 'latin1'));
    upstream.on('error', () => {}).on('close', () => client.end());
    client.on('error', () => {}).on('close', () => upstream.destroy());
    client.pipe(upstream);
  });
  await once(server.listen(await freePort(), HOST), 'listening');
  defer(t, () => void server.close());
  return `amqp://${HOST}:${server.address().port}`;
}

if (broker.dialect === 'rabbitmq4') {
  scenario('every kind of link is bound again, with a gap, after its exchange was deleted', async (t, stage) => {
    const { id, peer, start } = stage;
    const exchange = `${id} é/&+`;
    await peer.channel.assertExchange(exchange, 'topic');
    const gateway = await start([
      { channel: '/standing/**', topic: 'standing.**', exchange, ...OPEN },
      { channel: '/durable', topic: 'durable', exchange, persistence: 'durable', ...OPEN },
      { channel: '/exact/{n}', topic: 'exact.{n}', exchange, links: 'exact', ...OPEN },
      { channel: '/spared', topic: id, ...OPEN },
    ]);
    // More links than one round checks in turn.
    const channels = ['/standing/a', '/durable', ...range(60, (n) => `/exact/${n}`)];
    const reader = await openSubscriber(t, gateway, [NOTICES, '/spared']);
    for (const channel of channels) await onceAvailable(() => reader.trySubscribe(channel));

    await peer.channel.deleteExchange(exchange);
    await metricReaches(gateway, 1, 'cometgw_route_up');
    await peer.channel.assertExchange(exchange, 'topic');
    for (const channel of channels) await resumesWithGap(reader, channel);
    await metricReaches(gateway, 4, 'cometgw_route_up');

    for (const channel of channels) await publish(peer, exchange, channel.slice(1).replace('/', '.'), channel);
    assert.deepEqual((await reader.receive(channels.length)).sort(), channels.sort());
    assert.ok(!reader.notices.some(({ channel }) => channel === '/spared'));
  });

  scenario("a durable queue's lost binding is a gap, whether the gateway runs or not", async (t, stage) => {
    const { id, peer, start, durableRoute } = stage;
    const gateway = await start([await durableRoute(id)], { instance: id });
    const first = await openSubscriber(t, gateway, '/news');
    await peer.send({ topic: id, text: 'first' });
    await first.receive(1);
    await gateway.stop();
    const [queue] = /cometgw-\S+/.exec((await gateway.run('forget', '--instance', id, '/news')).output);
    await gateway.start();

    const live = await openSubscriber(t, gateway, [NOTICES, '/news']);
    await peer.channel.unbindQueue(queue, 'amq.topic', id);
    await resumesWithGap(live, '/news');
    await peer.send({ topic: id, text: 'second' });
    await live.receive(1);

    await gateway.stop();
    await peer.send({ topic: id, text: 'kept' });
    await peer.channel.unbindQueue(queue, 'amq.topic', id);
    await gateway.start();
    const reader = await replayFrom(t, gateway, live.deliveries[0].ext.cursor);
    assert.equal(reader.reply.ext.recovered, false);
    await peer.send({ topic: id, text: 'last' });
    assert.ok((await reader.receiveThrough('last')).includes('kept'));
  });

  scenario('a source_queue that is deleted and declared again is a gap', async (t, { id, peer, start }) => {
    await peer.declare(id, { topic: id });
    const gateway = await start([{ channel: '/news', topic: id, source_queue: id, persistence: 'durable', ...OPEN }]);
    const reader = await openSubscriber(t, gateway, [NOTICES, '/news']);
    await peer.channel.deleteQueue(id);
    await peer.declare(id, { topic: id });
    await resumesWithGap(reader, '/news');
  });

  for (const persistence of ['none', 'durable']) {
    scenario(`CC reaches each channel that it names, once (${persistence})`, async (t, { id, peer, start }) => {
      const gateway = await start([{ channel: '/p/{name}', topic: `${id}.{name}`, persistence, ...OPEN }]);
      const reader = await openSubscriber(t, gateway, '/p/*');
      await peer.channel.assertExchange(id, 'fanout');
      await peer.channel.bindExchange('amq.topic', id, '');
      const keys = (...names) => names.map((name) => `${id}.${name}`);

      await publish(peer, 'amq.topic', 'audit', 'copied', { CC: keys('a') });
      await publish(peer, 'amq.topic', `${id}.a`, 'both', { CC: ['audit', ...keys('b', 'a', 'b')] });
      await publish(peer, 'amq.topic', 'audit', 'blind', { BCC: keys('a') });
      await publish(peer, 'amq.topic', 'audit', 'the most', { CC: keys(...range(100)) });
      await publish(peer, 'amq.topic', 'audit', 'too many', { CC: keys(...range(101)) });
      await publish(peer, id, `${id}.c`, 'forwarded');

      await reader.receiveThrough('forwarded');
      assert.deepEqual(
        reader.deliveries.map(({ channel, data }) => `${channel} ${data}`),
        ['/p/a copied', '/p/a both', '/p/b both', ...range(100, (n) => `/p/${n} the most`), '/p/c forwarded'],
      );
      await gateway.waitForLog(/rejected a message.*BCC.*links: exact/);
      await gateway.waitForLog(/rejected a message.*more than 100 channels/);
    });
  }

  scenario('BCC reaches a route with exact links', async (t, { id, peer, start }) => {
    const gateway = await start([{ channel: '/p/{name}', topic: `${id}.{name}`, links: 'exact', ...OPEN }]);
    const reader = await openSubscriber(t, gateway, '/p/a');
    await publish(peer, 'amq.topic', 'audit', 'blind', { BCC: [`${id}.a`] });
    assert.deepEqual(await reader.receive(1), ['blind']);
  });

  scenario('on 4.0 replies come through a queue that the gateway declares', async (t, { id, peer, start }) => {
    const routes = [{ channel: '/service/quote', queue: id, reply: { timeout: '15s' }, publish: 'anyone' }];
    const gateway = await start(routes, { main: { url: await posingAs40(t), dialect: 'rabbitmq4' } });
    await gateway.waitForLog(/connected to RabbitMQ 4\.0\./);
    const answer = ({ properties: { replyTo, correlationId } }) =>
      peer.channel.sendToQueue(replyTo, Buffer.from(`by way of ${replyTo}`), { correlationId });
    await peer.channel.consume(id, answer, { noAck: true });
    const caller = await openSubscriber(t, gateway, []);
    await caller.publish('/service/quote', 'which queue?', { id: 'call' });
    assert.match((await caller.receive(1))[0], /^by way of cometgw-reply-/);
  });

  for (const vhost of ['quorum', 'stream']) {
    scenario(`routes work where the default queue type is ${vhost}`, async (t, { id, start, durableRoute }) => {
      const live = { channel: '/live', topic: `${id}.live`, ...OPEN };
      const writer = await openSession(t, await start([{ ...live, channel: '/news', topic: id }], { main: { vhost } }));
      const gateway = await start([await durableRoute(id), live], { main: { vhost } });
      const first = await openSubscriber(t, gateway, []);
      for (const channel of ['/news', '/live']) await onceAvailable(() => first.trySubscribe(channel));
      await first.publish('/live', 'live');
      await first.receive(1);
      await writer.publish('/news', 'first');
      await first.receive(2);

      await gateway.stop();
      await writer.publish('/news', 'meanwhile');
      await gateway.start();
      const reader = await replayFrom(t, gateway, first.deliveries[1].ext.cursor);
      await writer.publish('/news', 'last');
      assert.ok((await reader.receiveThrough('last')).includes('meanwhile'));
      assert.equal(reader.reply.ext.recovered, true);
    });
  }

  disruptiveScenario('no producer is nacked when links on demand, doctor and the gateway end', async (t, stage) => {
    const { id, peer, start } = stage;
    const gateway = await start([{ channel: '/p/{n}', topic: `${id}.{n}`, links: 'exact', ...OPEN }]);
    const session = await openSession(t, gateway);
    const nacks = [];
    let producing = true;
    defer(t, () => void (producing = false));
    const produce = async (n) => {
      const send = () => peer.send({ topic: `${id}.${n % 10}`, text: 'x', persistent: false });
      while (producing) await send().catch((error) => (nacks.push(error.message), (producing = false)));
    };
    const producers = Promise.all(range(50, produce));

    for (let round = 0; round < 3; round++) {
      await Promise.all(range(10, (n) => session.subscribe(`/p/${n}`)));
      await Promise.all(range(10, (n) => session.unsubscribe(`/p/${n}`)));
      assert.match((await gateway.run('doctor')).output, /can read/);
    }
    await Promise.all(range(5, (n) => session.subscribe(`/p/${n}`)));
    const queues = () => rabbitmqctl('list_queues', '--quiet', 'name', 'exclusive');
    let listed; // with the queues of other scenarios that are yet to expire, which are not exclusive
    const what = () => `the unused queues to go, of:\n${listed}`;
    await until(what, async () => (listed = await queues()).match(/cometgw-live\S+\ttrue/g)?.length === 5);
    await gateway.stop();
    producing = false;
    await producers;
    assert.deepEqual(nacks, []);
  });

  disruptiveScenario('under an alarm the gateway is ready, drains queues, and then recovers', async (t, stage) => {
    const { id, peer, start, prepare, durableRoute } = stage;
    const live = { channel: '/live', topic: `${id}.live`, ...OPEN };
    const gateway = await start([await durableRoute(id), live, { channel: '/jobs', queue: id, ...OPEN }]);
    const topicsOnly = await prepare([live]);
    await openSubscriber(t, gateway, '/news');
    await gateway.stop();
    await peer.send({ queue: id, text: 'job' });
    await peer.send({ topic: id, text: 'backlog' });

    const setLimit = (limit) => rabbitmqctl('set_disk_free_limit', limit);
    let lifted;
    const lift = () => (lifted ??= setLimit('50MB'));
    defer(t, lift);
    await setLimit('1000000GB');
    let blocked = false;
    peer.channel.connection.on('blocked', () => (blocked = true));
    await until('the alarm', () => (inBackground(peer.send({ topic: 'nowhere', text: 'x' })), blocked));

    await Promise.all([gateway.start(), topicsOnly.start()]);
    await metricReaches(topicsOnly, 1, 'cometgw_ready');
    assert.equal(await topicsOnly.metric('cometgw_route_up'), 0);
    await gateway.waitForLog(/route \/live: the broker has a memory or disk alarm/);
    assert.match((await topicsOnly.run('doctor')).output, /FAULT +route \/live: .*alarm/);
    assert.deepEqual(await (await openSubscriber(t, gateway, '/jobs')).receive(1), ['job']);
    const reader = await replayFrom(t, gateway, -2);
    assert.deepEqual(await reader.receive(1), ['backlog']);

    await lift();
    await metricReaches(gateway, 3, 'cometgw_route_up');
    await reader.subscribe('/live');
    await peer.send({ topic: live.topic, text: 'live' });
    await reader.receiveThrough('live');
    await peer.send({ topic: id, text: 'news' });
    assert.deepEqual(await reader.receiveThrough('news'), ['backlog', 'live', 'news']);
  });
}
