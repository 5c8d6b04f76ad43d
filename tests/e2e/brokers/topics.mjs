// Topics in both directions: stock clients, wildcards, selectors and the links behind them.

import assert from 'node:assert/strict';
import { once } from 'node:events';

import rhea from 'rhea';

import { startBroker } from '../lib/broker.mjs';
import { assertRefused, defer, HOST, openSession, openSubscriber, range, within } from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { broker, metricReaches, OPEN, scenario, wildcardScenario } from './stage.mjs';

const channelsOf = (client) => client.deliveries.map(({ channel }) => channel);

wildcardScenario('a native producer reaches stock CometD and Faye, in order', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/prices/{symbol}', topic: `${id}.{symbol}`, ...OPEN }]);
  const clients = [];
  for (const open of [openCometD, openFaye])
    for (const transport of ['long-polling', 'websocket']) clients.push(await open(t, gateway, { transport }));
  for (const client of clients) await client.subscribe('/prices/ACME');

  const prices = range(20, (n) => ({ n, venue: 'Zürich' }));
  await peer.send({ topic: `${id}.OTHER`, text: '{"n": -1}' });
  for (const price of prices) await peer.send({ topic: `${id}.ACME`, text: JSON.stringify(price) });

  for (const client of clients) assert.deepEqual(await client.receive(prices.length), prices);
});

wildcardScenario("a stock client's publish reaches a native consumer as clean text", async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/chat/{room}', topic: `${id}.{room}`, ...OPEN }]);
  const consumer = await peer.listen({ topic: `${id}.**` });
  const [cometd, faye] = [await openCometD(t, gateway), await openFaye(t, gateway)];
  await cometd.subscribe('/chat/*');

  await cometd.publish('/chat/a', { say: 'grüezi 👋' });
  await faye.publish('/chat/b', 'plain "words"');

  assert.deepEqual(await consumer.receive(2), ['{"say":"grüezi 👋"}', 'plain "words"']);
  assert.deepEqual(
    consumer.deliveries.map(({ topic, persistent }) => [topic, persistent]),
    [
      [`${id}.a`, Boolean(peer.isEarly4)],
      [`${id}.b`, Boolean(peer.isEarly4)],
    ],
  );
  assert.equal(new Set(consumer.deliveries.map((message) => message.id).filter(Boolean)).size, 2);
  assert.deepEqual(await cometd.receive(2), [{ say: 'grüezi 👋' }, 'plain "words"'], 'back through the broker, once');
});

scenario('a publish to a topic that nobody reads succeeds', async (t, { id, start }) => {
  const gateway = await start([{ channel: '/void', topic: id, publish: 'anyone' }]);
  await (await openSession(t, gateway)).publish('/void', 1);
  await metricReaches(gateway, 1, 'cometgw_publishes_total', { route: '/void' });
});

wildcardScenario('** takes one or more segments, and odd bytes cross as ~XX', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/fx/**', topic: `${id}.**`, ...OPEN }]);
  const reader = await openSubscriber(t, gateway, '/fx/**');

  for (const rest of ['', '.BRK.B', '.Zürich']) await peer.send({ topic: id + rest, text: 'x' });
  await reader.receive(2);
  assert.deepEqual(channelsOf(reader), ['/fx/BRK/B', '/fx/Z~C3~BCrich']);

  const consumer = await peer.listen({ topic: `${id}.**` });
  await reader.publish('/fx/Gen~C3~A8ve', 'y');
  await consumer.receive(1);
  assert.equal(consumer.deliveries[0].topic, `${id}.Genève`);
});

wildcardScenario('more subscribers take no more links', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/prices/{symbol}', topic: `${id}.{symbol}`, subscribe: 'anyone' }]);
  const readers = [await openSubscriber(t, gateway, '/prices/S0')];
  const links = await gateway.metric('cometgw_broker_links');
  for (let n = 1; n < 20; n++) readers.push(await openSubscriber(t, gateway, `/prices/S${n}`));

  for (const n of readers.keys()) await peer.send({ topic: `${id}.S${n}`, text: `for ${n}` });
  for (const [n, reader] of readers.entries()) assert.deepEqual(await reader.receive(1), [`for ${n}`]);
  assert.ok(links > 0);
  assert.equal(await gateway.metric('cometgw_broker_links'), links);
});

scenario('links: exact shares one link a channel, and refuses patterns', async (t, { id, peer, start }) => {
  const route = { channel: '/prices/{symbol}', topic: `${id}.{symbol}`, links: 'exact', subscribe: 'anyone' };
  for (const symbol of ['A', 'B']) await peer.declareTopic(`${id}.${symbol}`);
  const gateway = await start([route]);
  const first = await openSubscriber(t, gateway, '/prices/A');
  const links = await gateway.metric('cometgw_broker_links');
  const second = await openSubscriber(t, gateway, ['/prices/A', '/prices/B']);
  await metricReaches(gateway, links + 1, 'cometgw_broker_links');
  assert.equal((await first.trySubscribe('/prices/*')).successful, false);

  for (const symbol of ['B', 'A']) await peer.send({ topic: `${id}.${symbol}`, text: symbol });
  assert.deepEqual(await first.receive(1), ['A']);
  assert.deepEqual((await second.receive(2)).sort(), ['A', 'B']);

  await second.disconnect();
  await metricReaches(gateway, links, 'cometgw_broker_links');
});

/** Sends as an AMQP 1.0 application may: the topic is in the link's address, and nowhere in the message. */
async function sendNameless(scope, { port, dialect }, topic, body) {
  const address = { activemq: `topic://${topic}`, artemis: topic, rabbitmq3: `/topic/${topic}` }[dialect];
  const options = { host: HOST, port, username: 'guest', password: 'guest', reconnect: false };
  const connection = rhea.create_container().connect(options);
  defer(scope, () => connection.on('disconnected', () => {}).close());
  const sender = connection.open_sender({ target: { address, capabilities: ['topic'] } });
  await within('credit', once(sender, 'sendable'));
  sender.send({ body: rhea.message.data_section(Buffer.from(body)) });
  await within('the outcome', once(sender, 'accepted'));
}

// RabbitMQ 4 always names the topic itself, and so does Classic with the jms transformer. The generic dialect
// has no wildcard routes, on which alone it matters.
if (!['rabbitmq4', 'generic'].includes(broker.dialect)) {
  scenario('a message that names no topic is dropped with the fix, which works', async (t, { id, start }) => {
    const stock = { env: { ACTIVEMQ_TRANSFORMER: 'native' } };
    const source = broker.dialect === 'activemq' ? await startBroker(t, 'activemq', stock) : broker;
    const route = { topic: `${id}.{symbol}`, subscribe: 'anyone' };
    const routes = [
      { ...route, channel: '/wide/{symbol}' },
      { ...route, channel: '/exact/{symbol}', links: 'exact' },
    ];
    const gateway = await start(routes, { main: source.settings });
    const reader = await openSubscriber(t, gateway, ['/wide/A', '/exact/A']);

    await sendNameless(t, source, `${id}.A`, 'nameless');

    await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason: 'no_topic' });
    await gateway.waitForLog(/links: exact/);
    await reader.receive(1);
    assert.deepEqual(channelsOf(reader), ['/exact/A']);
  });
}

const selecting = (topic, selector) => [
  { channel: '/eu', topic, selector, subscribe: 'anyone' },
  { channel: '/all', topic, subscribe: 'anyone' },
];

async function assertOnlySelectorIsDown(t, gateway, peer, topic) {
  const reader = await openSubscriber(t, gateway, '/all');
  await gateway.waitForLog(/\/eu.*selector/i);
  assertRefused(await reader.trySubscribe('/eu'), 503);
  await peer.send({ topic, text: 'flows' });
  assert.deepEqual(await reader.receive(1), ['flows']);
  assert.equal(await gateway.metric('cometgw_route_up', { route: '/eu' }), 0);
}

if (broker.isJms) {
  scenario('the broker applies a selector', async (t, { id, peer, start }) => {
    const gateway = await start(selecting(id, "region = 'EU' AND size > 10"));
    const reader = await openSubscriber(t, gateway, '/eu');
    for (const [region, size] of [
      ['US', 50],
      ['EU', 5],
      ['EU', 50],
    ])
      await peer.send({ topic: id, text: `${region} ${size}`, properties: { region, size } });
    assert.deepEqual(await reader.receive(1), ['EU 50']);
  });

  scenario('a selector that the broker refuses takes down its own route only', async (t, { id, peer, start }) => {
    await assertOnlySelectorIsDown(t, await start(selecting(id, "region = = 'EU'")), peer, id);
  });
} else {
  scenario('a selector, which RabbitMQ would ignore, fails closed', async (t, { id, peer, start }) => {
    await assertOnlySelectorIsDown(t, await start(selecting(id, "region = 'EU'")), peer, id);
  });

  scenario('a route may name another exchange', async (t, { id, peer, start }) => {
    await peer.channel.assertExchange(id, 'topic');
    const gateway = await start([{ channel: '/own/{key}', topic: `${id}.{key}`, exchange: id, ...OPEN }]);
    const reader = await openSubscriber(t, gateway, '/own/*');
    await peer.send({ topic: `${id}.a`, text: 'through amq.topic' });
    peer.channel.publish(id, `${id}.a`, Buffer.from('native'));
    await reader.receive(1);
    await reader.publish('/own/b', 'published');
    assert.deepEqual(await reader.receive(2), ['native', 'published']);
  });
}
