// `cometgw doctor` against a real broker.

import assert from 'node:assert/strict';

import { startBroker } from '../lib/broker.mjs';
import { freePort, HOST, openSubscriber } from '../lib/index.mjs';
import { broker, OPEN, scenario } from './stage.mjs';

const feed = (topic, more) => [{ channel: '/feed', topic, ...OPEN, ...more }];

async function assertFinds(gateway, fix) {
  const { status, output } = await gateway.run('doctor');
  assert.match(output, fix);
  assert.equal(status, 1, output);
}

if (broker.dialect === 'activemq') {
  scenario("doctor and the log find a stock Classic's native transformer", async (t, { id, prepare }) => {
    const stock = await startBroker(t, 'activemq', { env: { ACTIVEMQ_TRANSFORMER: 'native' } });
    const gateway = await prepare(feed(id), { main: stock.settings });
    await assertFinds(gateway, /transport\.transformer=jms/);
    await (await gateway.start()).waitForLog(/warn.*native transformer.*transport\.transformer=jms/i);
  });
}

scenario('doctor passes a sound set-up, and neither consumes nor publishes', async (_, stage) => {
  const { id, peer, prepare, durableRoute } = stage;
  const queue = `${id}.jobs`;
  const gateway = await prepare([
    ...feed(`${id}.feed`),
    await durableRoute(`${id}.news`),
    { channel: '/jobs', queue, ...OPEN },
    { channel: '/service/quote', queue, reply: { timeout: '1s' }, publish: 'anyone' },
  ]);
  const topics = await peer.listen({ topic: broker.dialect === 'generic' ? `${id}.feed` : `${id}.**` });
  await peer.send({ queue, text: 'waiting' });

  const { status, output } = await gateway.run('doctor');
  assert.equal(status, 0, output);
  for (const { channel } of gateway.settings.routes) assert.ok(output.includes(channel), output);

  await peer.send({ topic: `${id}.feed`, text: 'last' });
  await peer.send({ queue, text: 'last' });
  assert.deepEqual(await topics.receiveThrough('last'), ['last']);
  assert.deepEqual(await (await peer.listen({ queue })).receiveThrough('last'), ['waiting', 'last']);
});

scenario('doctor does not disturb a running gateway', async (t, { id, peer, start, durableRoute }) => {
  const gateway = await start([await durableRoute(id)], { instance: id });
  const reader = await openSubscriber(t, gateway, ['/service/cometgw', '/news']);
  const { status, output } = await gateway.run('doctor');
  assert.equal(status, 0, output);
  await peer.send({ topic: id, text: 'still here' });
  assert.deepEqual(await reader.receive(1), ['still here']);
  assert.deepEqual(reader.notices, []);
});

scenario('doctor finds a wrong password and a broker that is not there', async (_, { id, prepare }) => {
  await assertFinds(await prepare(feed(id), { main: { password: 'wrong' } }), /password/);
  await assertFinds(await prepare(feed(id), { main: { url: `amqp://${HOST}:${await freePort()}` } }), /refused/i);
});

scenario('doctor warns of a dead standby and a wrong dialect, and says what it did not try', async (_, stage) => {
  const url = [`amqp://${HOST}:${await freePort()}`, broker.url];
  const routes = [{ channel: '/jobs/{name}', queue: `${stage.id}.{name}`, ...OPEN }];
  const gateway = await stage.prepare(routes, { main: { url, dialect: 'generic' } });
  const { status, output } = await gateway.run('doctor');
  assert.match(output, /^warning .*nothing listens/m);
  assert.equal(/^warning .*"dialect" says generic.* (\w+)$/m.exec(output)?.[1] ?? 'generic', broker.dialect, output);
  assert.match(output, /^note .*reading was not tried.*\nnote .*publishing was not tried/m);
  assert.equal(status, 0, output);
});

scenario('doctor finds a selector that cannot work', async (_, { id, prepare }) => {
  const selector = broker.isJms ? "region = = 'EU'" : "region = 'EU'";
  await assertFinds(await prepare(feed(id, { selector })), /selector/i);
});

if (!broker.isJms) {
  scenario('doctor finds a queue that does not exist', async (_, { id, peer, prepare }) => {
    const gateway = await prepare([{ channel: '/jobs', queue: id, ...OPEN }]);
    await peer.channel.deleteQueue(id);
    await assertFinds(gateway, new RegExp(`/jobs[^]*${id}`));
  });

  scenario('doctor finds an exchange and a virtual host that do not exist', async (_, { id, prepare }) => {
    await assertFinds(await prepare(feed(id, { exchange: `${id}-missing` })), /^FAULT .*-missing/m);
    await assertFinds(await prepare(feed(id), { main: { vhost: 'missing' } }), /^FAULT .*"vhost"/m);
  });
}

if (broker.dialect === 'rabbitmq4') {
  scenario('doctor warns of a delivery limit with no dead-letter exchange', async (_, { id, peer, prepare }) => {
    const queues = {
      bare: { type: 'quorum' },
      limited: { type: 'quorum', arguments: { 'x-delivery-limit': 3 } },
      unlimited: { type: 'quorum', arguments: { 'x-delivery-limit': -1 } },
      safe: { type: 'quorum', arguments: { 'x-dead-letter-exchange': 'dead-letters' } },
      classic: {},
    };
    for (const [name, options] of Object.entries(queues)) await peer.declare(`${id}.${name}`, options);
    const gateway = await prepare([]);
    gateway.write({ routes: Object.keys(queues).map((name) => ({ channel: `/${name}`, queue: `${id}.${name}`, ...OPEN })) });
    const { status, output } = await gateway.run('doctor');
    const warnings = output.match(/^warning .*delivery limit.*/gm);
    assert.equal(warnings?.length, 2, output);
    assert.match(warnings[0], /\/bare: .*limit of 20 \(the default\).*cannot see policies/);
    assert.match(warnings[1], /\/limited: .*limit of 3 and no dead-letter exchange/);
    assert.equal(status, 0, output);
  });
}

if (broker.dialect === 'rabbitmq3') {
  scenario('doctor finds a durable route that lacks source_queue', async (_, { id, prepare }) => {
    await assertFinds(await prepare(feed(id, { persistence: 'durable' })), /source_queue/);
  });
}
