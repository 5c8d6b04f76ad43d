// What an application on the broker sees of users, and how it answers them: headers, recipients and replies.

import assert from 'node:assert/strict';

import { SignJWT } from 'jose';

import { assertRefused, errorCode, openSession, openSubscriber, range, until } from '../lib/index.mjs';
import { openCometD } from '../lib/stock.mjs';
import { broker, metricReaches, OPEN, scenario, wildcardScenario } from './stage.mjs';

const SECRET = 'a secret that is long enough for HS256';
const AUTH = { auth: { jwt: { secret: SECRET } } };

async function as(user, claims = {}) {
  const unsigned = new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).setSubject(user).setExpirationTime('1h');
  return { token: await unsigned.sign(Buffer.from(SECRET)) };
}

const quotes = (queue, reply) => [{ channel: '/service/quote', queue, reply, publish: 'anyone' }];

// Artemis shows an OpenWire consumer a message id of its own making, which no caller can know.
const COPIED = broker.dialect === 'artemis' ? ['correlationId'] : ['correlationId', 'messageId'];

for (const copy of COPIED) {
  scenario(`a replier that copies the ${copy} answers stock CometD on two gateways`, async (t, { id, peer, start }) => {
    const routes = quotes(id, { timeout: '8s' });
    const gateways = [await start(routes), await start(routes)];
    await peer.answer(id, { copy });
    const callers = await Promise.all([...gateways, ...gateways].map((gateway) => openCometD(t, gateway)));

    const calls = callers.flatMap((caller, who) => range(5, (n) => ({ caller, question: `caller ${who} asks ${n}` })));
    const answers = await Promise.all(calls.map(({ caller, question }) => caller.remoteCall('quote', question)));
    assert.deepEqual(
      answers.map(({ data }) => data),
      calls.map(({ question }) => `answer 1 to ${question}`),
    );
  });
}

scenario('reply.many passes on several replies, to the caller alone', async (t, { id, peer, start }) => {
  const gateway = await start(quotes(id, { timeout: '8s', many: true }));
  await peer.answer(id, { times: 3 });
  for (const [name, caller] of Object.entries({
    one: await openSubscriber(t, gateway, []),
    other: await openSubscriber(t, gateway, []),
  })) {
    await caller.publish('/service/quote', name, { id: 'same' });
    assert.deepEqual(
      await caller.receive(3),
      range(3, (n) => `answer ${n + 1} to ${name}`),
    );
    assert.deepEqual(
      caller.deliveries.map((reply) => reply.id),
      ['same', 'same', 'same'],
    );
  }
});

scenario('a request that nobody answers fails with 504, and expires in the broker', async (t, { id, peer, start }) => {
  await peer.declare(id);
  const service = await peer.listen({ queue: id });
  const caller = await openCometD(t, await start(quotes(id, { timeout: '1s' })));
  // The first second may go on connecting to the broker, and a request that was not sent gets 503.
  await until('a request to be sent', async () => {
    const reply = await caller.remoteCall('quote', 'anyone there?');
    if (errorCode(reply) === 503) return false;
    assertRefused(reply, 504);
    return service.deliveries.length > 0;
  });
  assert.equal(service.deliveries[0].expires, true);
});

scenario("a user's queue is read by that user only", async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/inbox', queue: `${id}.{user}`, subscribe: 'users' }], AUTH);
  for (const user of ['alice', 'bob']) {
    await peer.declare(`${id}.${user}`);
    await peer.send({ queue: `${id}.${user}`, text: `for ${user}` });
  }
  for (const user of ['bob', 'alice'])
    assert.deepEqual(await (await openSubscriber(t, gateway, '/inbox', await as(user))).receive(1), [`for ${user}`]);
});

const trades = (topic) => [{ channel: '/service/trades', topic, recipient: 'account', subscribe: 'users' }];

// RabbitMQ 3 passes no headers between AMQP 0-9-1 and 1.0.
if (broker.dialect === 'rabbitmq3') {
  scenario(
    'a recipient route gives nobody a message whose header the broker dropped',
    async (t, { id, peer, start }) => {
      const gateway = await start(trades(id), AUTH);
      const alice = await openSession(t, gateway, await as('alice'));
      await alice.subscribe('/service/trades');
      await peer.send({ topic: id, text: 'fill', properties: { account: 'alice' } });
      await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason: 'no_recipient' });
      await alice.connectNow();
      assert.deepEqual(alice.data(), []);
    },
  );
} else {
  wildcardScenario('the latest values and max_rate are kept apart for each recipient', async (t, { id, peer, start }) => {
    const history = { messages: 1, on_subscribe: 'latest' };
    const route = { ...trades(`${id}.{symbol}`)[0], channel: '/fills/{symbol}', history, max_rate: 20 };
    const gateway = await start([route], AUTH);
    const fill = (account, symbol, text) => peer.send({ topic: `${id}.${symbol}`, text, properties: { account } });
    const bob = await openSubscriber(t, gateway, '/fills/*', await as('bob'));
    await fill('alice', 'A', 'old A');
    await fill('alice', 'A', 'new A');
    await fill('alice', 'B', 'only B');
    await fill('bob', 'A', 'first');
    await bob.receive(1);

    const alice = await openSubscriber(t, gateway, '/fills/*', { ack: true, ...(await as('alice')) });
    await alice.receive(2);
    await fill('alice', 'A', 'live A');
    await fill('bob', 'A', 'second');
    assert.deepEqual(await alice.receive(3), ['new A', 'only B', 'live A']);
    assert.deepEqual(await bob.receive(2), ['first', 'second']);
  });

  scenario(
    "recipient reaches each of a user's tabs on any gateway, and nobody else",
    async (t, { id, peer, start }) => {
      const [one, other] = [await start(trades(id), AUTH), await start(trades(id), AUTH)];
      const open = async (gateway, user) => openSubscriber(t, gateway, '/service/trades', await as(user));
      const [tabs, bob] = [[await open(one, 'alice'), await open(other, 'alice')], await open(one, 'bob')];

      await peer.send({ topic: id, text: 'for nobody' });
      for (const [account, text] of [
        ['alice', 'first'],
        ['bob', 'for bob'],
        ['alice', 'second'],
      ])
        await peer.send({ topic: id, text, properties: { account } });

      for (const tab of tabs) assert.deepEqual(await tab.receive(2), ['first', 'second']);
      assert.deepEqual(await bob.receive(1), ['for bob']);
    },
  );

  scenario('only listed headers cross, and cometgw_user is the verified user', async (t, { id, peer, start }) => {
    const headers = { to_client: ['region', 'size', 'JMSCorrelationID'], to_broker: ['desk', 'JMSCorrelationID'] };
    const gateway = await start([{ channel: '/deals', topic: id, headers, ...OPEN }], AUTH);
    const alice = await openSubscriber(t, gateway, '/deals', await as('alice'));

    await peer.send({ topic: id, text: 'in', correlationId: 'c1', properties: { region: 'EU', size: 5, secret: 'x' } });
    await alice.receive(1);
    assert.deepEqual(alice.deliveries[0].ext.headers, { region: 'EU', size: 5, JMSCorrelationID: 'c1' });

    const consumer = await peer.listen({ topic: id });
    const claimed = { desk: 'fx', JMSCorrelationID: 'c2', unlisted: 'x', cometgw_user: 'bob' };
    await alice.publish('/deals', 'out', { ext: { headers: claimed } });
    await consumer.receive(1);
    const [{ properties, correlationId }] = consumer.deliveries;
    assert.deepEqual(
      [properties.desk, correlationId, properties.unlisted, properties.cometgw_user],
      ['fx', 'c2', undefined, 'alice'],
    );
  });

  scenario('{headers.NAME} spreads one topic over channels', async (t, { id, peer, start }) => {
    const gateway = await start([{ channel: '/ticks/{headers.symbol}', topic: id, subscribe: 'anyone' }]);
    const reader = await openSubscriber(t, gateway, '/ticks/ACME');
    await peer.send({ topic: id, text: 'no symbol' });
    for (const symbol of ['OTHER', 'ACME']) await peer.send({ topic: id, text: symbol, properties: { symbol } });
    assert.deepEqual(await reader.receive(1), ['ACME']);
  });
}

if (broker.isJms) {
  scenario('JMSType and JMSXGroupID cross in both directions', async (t, { id, peer, start }) => {
    const names = ['JMSType', 'JMSXGroupID'];
    const gateway = await start([
      { channel: '/deals', topic: id, headers: { to_client: names, to_broker: names }, ...OPEN },
    ]);
    const client = await openSubscriber(t, gateway, '/deals');
    await peer.send({ topic: id, text: 'in', type: 'Fill', properties: { JMSXGroupID: 'g1' } });
    await client.receive(1);
    assert.deepEqual(client.deliveries[0].ext.headers, { JMSType: 'Fill', JMSXGroupID: 'g1' });

    const consumer = await peer.listen({ topic: id });
    await client.publish('/deals', 'out', { ext: { headers: { JMSType: 'Order', JMSXGroupID: 'g2' } } });
    await consumer.receive(1);
    assert.deepEqual([consumer.deliveries[0].type, consumer.deliveries[0].properties.JMSXGroupID], ['Order', 'g2']);
  });

  scenario('a claim in a selector is a literal, whatever it holds', async (t, { id, peer, start }) => {
    const route = { channel: '/desk', topic: id, selector: 'desk = {claims.desk}', subscribe: 'users' };
    const desk = "fx' OR desk <> '";
    const reader = await openSubscriber(t, await start([route], AUTH), '/desk', await as('alice', { desk }));
    await peer.send({ topic: id, text: 'of another desk', properties: { desk: 'fx' } });
    await peer.send({ topic: id, text: 'of her own', properties: { desk } });
    assert.deepEqual(await reader.receive(1), ['of her own']);
  });
}
