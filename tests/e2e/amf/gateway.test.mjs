// What the gateway adds to BlazeDS's protocol, or refuses. BlazeDS's own classes still write and read every message.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { startBroker } from '../lib/broker.mjs';
import { fileScope, inBackground, openSession, openSubscriber, range, request, startGateway, until, within } from '../lib/index.mjs';
import { FlexClient, OPERATION, startCodec } from './client.mjs';
import { assertAck, assertFault } from './scenarios.mjs';

const file = fileScope();
const [codec, broker] = await Promise.all([startCodec(file), startBroker(file)]);

const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const CHAT = { channel: '/chat/**', ...OPEN };
const start = (t, routes = [CHAT], settings = {}) => startGateway(t, { blazeds: { path: '/messagebroker' }, admin: true, routes, ...settings });
const startBridge = (t, routes, settings) => start(t, routes, { brokers: { main: broker.settings }, ...settings });
const bodies = (messages) => messages.map(({ body }) => body);

async function connect(t, gateway, endpoint = 'amfpolling', password = undefined) {
  const client = new FlexClient(t, codec, gateway, endpoint, { small: true });
  assertAck(client, await client.connect(password));
  return client;
}

async function consumer(t, gateway, destination, subtopic, endpoint, password) {
  const client = await connect(t, gateway, endpoint, password);
  client.agent = assertAck(client, await client.subscribe(destination, subtopic)).clientId;
  return client;
}

test('it is off without its section', async (t) => {
  const gateway = await startGateway(t);
  assert.equal((await gateway.request('/messagebroker/amf', { body: '' })).status, 404);
});

test('AMF values reach a Bayeux page as the JSON of the manual, and come back', async (t) => {
  const gateway = await start(t);
  const [flex, page] = [await consumer(t, gateway, 'chat', 'a'), await openSubscriber(t, gateway, '/chat/a')];
  const bytes = { base64: 'AAH/', contentType: 'application/octet-stream' };
  const table = [
    [{ $date: -1 }, '1969-12-31T23:59:59.999Z', '1969-12-31T23:59:59.999Z'],
    [{ $bytes: 'AAH/' }, bytes, { $bytes: 'AAH/' }],
    [{ $double: 'NaN' }, null, null],
    [{ $collection: [1, [2]] }, [1, [2]], [1, [2]]],
    ['😀', '😀', '😀'],
    [{ $type: 'com.example.Quote', bid: 1.5 }, { _explicitType: 'com.example.Quote', bid: 1.5 }],
  ];
  for (const [sent] of table.slice(0, -1)) assertAck(flex, await flex.publish('chat', 'a', [sent]));
  assert.deepEqual(bodies(await flex.receive(5)), table.slice(0, -1).map((row) => [row[2]]));
  await flex.publish('chat', 'a', [table.at(-1)[0]]);
  assert.deepEqual(await page.receive(6), table.map((row) => [row[1]]));
  assert.deepEqual(bodies(await flex.receive()), [[table.at(-1)[0]]]);
});

test("a publisher cannot make another's client build a class of Flex", async (t) => {
  const gateway = await start(t);
  const [flex, page] = [await consumer(t, gateway, 'chat', 'a'), await openSession(t, gateway)];
  const values = ['DSK', 'flex.messaging.io.ArrayCollection'].map((name) => ({ _explicitType: name, '': 1 }));
  await page.publish('/chat/a', values);
  assert.deepEqual(bodies(await flex.receive()), [values]);
});

test('a subtopic may hold any text, and a wildcard may stand in the middle', async (t) => {
  const gateway = await start(t);
  const [flex, page] = [await consumer(t, gateway, 'chat', '*.Zürich 1'), await openSubscriber(t, gateway, '/chat/**')];
  for (const subtopic of ['a.b', 'a.Zürich 1.c', 'a.Zürich 1']) await flex.publish('chat', subtopic, subtopic);
  assert.deepEqual((await flex.receive()).map(({ headers }) => headers.DSSubtopic), ['a.Zürich 1']);
  await page.receive(3);
  assert.equal(page.deliveries[2].channel, '/chat/a/Z~C3~BCrich~201');
  for (const subtopic of ['a..b', 'a*', '.']) assertFault(await flex.subscribe('chat', subtopic), /^Server\./, /malformed/);
  assertFault(await flex.publish('chat', 'a.*', 1), /^Server\./, /wildcard/);
});

test('overlapping subtopics of one consumer bring a message once, and a refused one adds none', async (t) => {
  const client = await connect(t, await start(t, [{ channel: '/chat/secret' }, CHAT]));
  const add = (clientId, ...subtopics) =>
    client.command('multiSubscribe', { destination: 'chat', clientId, headers: { DSAddSub: subtopics.map((each) => `${each}_;__;_0`) } });
  const { clientId } = assertAck(client, await add(undefined, 'a.b', 'a.*'));
  assertFault(await add(clientId, 'other', 'secret'), /^Client\.Authorization$/);
  for (const subtopic of ['a.b', 'other', 'a.c']) await client.publish('chat', subtopic, subtopic);
  assert.deepEqual(bodies(await client.receive(2)), ['a.b', 'a.c']);
});

test('a selector is refused with a fault that says so', async (t) => {
  const client = await connect(t, await start(t));
  assertFault(await client.subscribe('chat', 'a', { DSSelector: 'price > 1' }), /^Server\./, /selector/);
  const headers = { DSAddSub: ['a_;_price > 1'] };
  assertFault(await client.command('multiSubscribe', { destination: 'chat', headers }), /^Server\./, /selector/);
  assertAck(client, await client.subscribe('chat', 'a', { DSSelector: '' }));
});

test('a value that contains itself, or that would grow too large, gets a fault that names the cause', async (t) => {
  const client = await connect(t, await start(t));
  const post = async (value) => {
    const head = Buffer.from('\0\x03\0\0\0\x01\0\x04null\0\x02/1\xff\xff\xff\xff\x0a\0\0\0\x01\x11', 'latin1');
    const [{ target, message }] = await client.post(Buffer.concat([head, Buffer.from(value)]));
    assert.equal(target, '/1/onStatus');
    return message;
  };
  const array = (count) => [9, 2 * count + 1, 1];
  assertFault(await post([...array(1), 9, 0]), /Encoding/, /contains itself/);
  assertFault(await post([...range(200, () => array(1)).flat(), 1]), /Encoding/, /nested/);
  // Each array holds the one before it twice.
  const doubling = range(50, (index) => [...array(2), 9, 2 * (index + 1), 9, 2 * (index + 1)]).flat();
  assertFault(await post([...array(51), ...array(0), ...doubling]), /Encoding/, /limits\.message_size/);
  assertFault(await post([10, 7, 7, ...Buffer.from('a.B')]), /Encoding/, /IExternalizable/);
  assert.equal((await request(client.url, { body: '{"channel": "/chat"}' })).status, 400);
  assertAck(client, await client.publish('chat', 'a', 'still served'));
});

test('after a restart, a poll gets a fault even if another channel has brought the id back', async (t) => {
  const gateway = await start(t);
  const polling = await consumer(t, gateway, 'chat', 'a');
  const other = Object.assign(new FlexClient(t, codec, gateway, 'amf', { small: true }), { id: polling.id });
  await gateway.restart();
  assert.equal(assertAck(other, await other.connect()).headers.DSId, polling.id);
  assertFault(await polling.poll(), /NotSubscribed$/);
  await polling.connect();
  assertAck(polling, await polling.command('subscribe', { destination: 'chat', clientId: polling.agent, headers: { DSSubtopic: 'a' } }));
  await other.publish('chat', 'a', 'back');
  assert.deepEqual(bodies(await polling.receive()), ['back']);
});

test('a consumer that subscribes again keeps what came meanwhile, once', async (t) => {
  const client = await consumer(t, await start(t), 'chat', 'a');
  await client.publish('chat', 'a', 1);
  await client.connect();
  await client.command('subscribe', { destination: 'chat', clientId: client.agent, headers: { DSSubtopic: 'a' } });
  await client.publish('chat', 'a', 2);
  assert.deepEqual(bodies(await client.receive(2)), [1, 2]);
});

test('a client that falls too far behind is told, by its next poll', async (t) => {
  const gateway = await start(t, [CHAT], { limits: { queue_size: '4KB', message_size: '2KB' } });
  const [client, page] = [await consumer(t, gateway, 'chat', 'a'), await openSession(t, gateway)];
  for (const n of range(8)) await page.publish('/chat/a', `${n}`.repeat(1000));
  await until('the end of its session', () => gateway.metric('cometgw_sessions_ended_total', { reason: 'queue_full' }));
  assertFault(await client.poll(), /NotSubscribed$/);
});

test('replay goes by a header, and what cannot be recovered is a fault of the consumer', async (t) => {
  const gateway = await start(t, [{ ...CHAT, persistence: 'memory', history: { messages: 3 } }]);
  const first = await consumer(t, gateway, 'chat', 'a');
  for (const n of [1, 2, 3]) await first.publish('chat', 'a', n);
  const cursor = (await first.receive(3))[0].headers['cometgw.cursor'];
  const resume = async () => {
    const client = await connect(t, gateway, 'streamingamf');
    assertAck(client, await client.subscribe('chat', 'a', { 'cometgw.replay': cursor }));
    return client;
  };
  assert.deepEqual(bodies(await (await resume()).receive(2)), [2, 3]);
  for (const n of [4, 5]) await first.publish('chat', 'a', n);
  await first.receive(2);
  const late = await (await resume()).receive(4);
  assert.deepEqual(bodies(late.filter(({ faultCode }) => !faultCode)), [3, 4, 5]);
  assertFault(late.find(({ faultCode }) => faultCode), /^Server\.Gap$/);
});

test('a long replay reaches a client that polls', async (t) => {
  const gateway = await start(t, [{ ...CHAT, persistence: 'memory' }]);
  const page = await openSubscriber(t, gateway, '/chat/a');
  const texts = range(12, (n) => `${n}`.padEnd(50_000));
  for (const text of texts) await page.publish('/chat/a', text);
  await page.receive(texts.length);
  const client = await connect(t, gateway, 'amflongpolling');
  await client.subscribe('chat', 'a', { 'cometgw.replay': -2 });
  assert.deepEqual(bodies(await client.receive(texts.length)), texts);
});

test('a reload that takes a channel away invalidates its consumer', async (t) => {
  const gateway = await start(t);
  const client = await consumer(t, gateway, 'chat', 'a', 'streamingamf');
  await gateway.reload({ routes: [{ channel: '/other', ...OPEN }] });
  const [fault, command] = await client.receive(2);
  assertFault(fault, /^Client\.Authorization$/, /revoked/);
  assert.deepEqual([fault.clientId, command.clientId, command.operation], [client.agent, client.agent, OPERATION.invalidate]);
});

test('a revocation ends a stream and a held poll, and the token logs in no more', async (t) => {
  const gateway = await start(t, [{ channel: '/members', subscribe: 'users' }], { auth: SHARED });
  const token = await tokenOf('alice');
  const streaming = await consumer(t, gateway, 'members', undefined, 'streamingamf', token);
  const polling = await consumer(t, gateway, 'members', undefined, 'amflongpolling', token);
  assert.equal(await gateway.metric('cometgw_sessions', { transport: 'amf' }), 2);
  const poll = polling.poll();
  await request(`${gateway.adminUrl}/api/revocations?user=alice`, { method: 'POST' });
  assertFault(await poll, /^Client\.Authentication$|NotSubscribed$/);
  await within('the end of the stream', inBackground(streaming.stream.ended).catch(() => {}));
  assertFault(await polling.login(token), /^Client\.Authentication$/, /revoked/);
});

test("a login keeps earlier consumers, renews by a newer token, and is refused for another user's", async (t) => {
  const gateway = await start(t, [CHAT, { channel: '/members', subscribe: 'users', publish: 'users' }], { auth: SHARED });
  const client = await consumer(t, gateway, 'chat', 'a');
  assertAck(client, await client.login(await tokenOf('alice')));
  assertAck(client, await client.subscribe('members'));
  assertAck(client, await client.login(await tokenOf('alice', { jti: 'second' })));
  assertFault(await client.login(await tokenOf('bob')), /^Client\.Authentication$/, /another user/);
  await client.publish('chat', 'a', 1);
  await client.publish('members', undefined, 2);
  assert.deepEqual(bodies(await client.receive(2)), [1, 2]);
  await client.command('disconnect');
  assert.equal(await gateway.metric('cometgw_sessions', { transport: 'amf' }), 0);
});

test('without auth, no password is called good', async (t) => {
  assertFault(await (await connect(t, await start(t))).login('anything'), /^Client\.Authentication$/, /no auth/);
});

test("a topic reaches a stream, and a Producer a queue, with the route's headers and none of Flex's", async (t) => {
  const id = randomUUID();
  const headers = { to_client: ['desk'], to_broker: ['desk', 'DSId'] };
  const routes = [
    { channel: '/prices/{symbol}', topic: `${id}.{symbol}`, subscribe: 'anyone', headers: { to_client: headers.to_client } },
    { channel: '/orders', queue: id, publish: 'anyone', headers: { to_broker: headers.to_broker } },
  ];
  const client = await consumer(t, await startBridge(t, routes), 'prices', '*', 'streamingamf');
  const peer = await broker.openPeer(t);
  const orders = await peer.listen({ queue: id });
  await peer.send({ topic: `${id}.ACME`, text: '{"bid": 1.5}', properties: { desk: 'fx' } });
  const [price] = await client.receive();
  assert.deepEqual([price.body, price.headers], [{ bid: 1.5 }, { DSSubtopic: 'ACME', desk: 'fx' }]);
  assertAck(client, await client.publish('orders', undefined, { buy: 5 }, { desk: 'fx' }));
  assert.deepEqual(await orders.receive(1), ['{"buy":5}']);
  assert.deepEqual([orders.deliveries[0].properties.desk, orders.deliveries[0].properties.DSId], ['fx', undefined]);
});

test("a queue's message is confirmed by the next poll, and comes again if the channel connects again first", async (t) => {
  const id = randomUUID();
  const gateway = await startBridge(t, [{ channel: '/jobs', queue: id, subscribe: 'anyone', prefetch: 1 }]);
  const [client, peer] = [await consumer(t, gateway, 'jobs'), await broker.openPeer(t)];
  for (const text of ['one', 'two']) await peer.send({ queue: id, text });
  assert.deepEqual(bodies(await client.receive(2)), ['one', 'two']);
  await client.connect();
  assertFault(await client.poll(), /NotSubscribed$/);
  await client.subscribe('jobs');
  assert.deepEqual(bodies(await client.receive()), ['two']);
  assertFault(await (await connect(t, gateway, 'streamingamf')).subscribe('jobs'), /^Client\.Authorization$/, /poll/);
});

test('a RemoteObject call gets the reply of a service, ahead of deliveries that wait for a poll', async (t) => {
  const id = randomUUID();
  const routes = [CHAT, { channel: '/service/quote', queue: id, reply: { timeout: '15s' }, publish: 'users' }];
  const gateway = await startBridge(t, routes, { auth: SHARED });
  await (await broker.openPeer(t)).answer(id, { copy: 'correlationId' });
  const client = await consumer(t, gateway, 'chat', 'a');
  await client.publish('chat', 'a', 'waits');
  assertFault(await client.call('quote', 'price', 'ACME'), /^Client\.Authentication$/);
  await client.login(await tokenOf('alice'));
  const { body } = assertAck(client, await client.call('quote', 'price', 'ACME', 5));
  assert.equal(body, 'answer 1 to {"operation":"price","arguments":["ACME",5]}');
  assertFault(await client.call('nobody', 'price'), /^Client\.Authorization$/, /nobody: no reply route/);
});

test('a drain answers a held poll and ends a stream', async (t) => {
  const gateway = await start(t, [CHAT], { drain: '10s' });
  const streaming = await consumer(t, gateway, 'chat', 'a', 'streamingamf');
  const polling = await consumer(t, gateway, 'chat', 'b', 'amflongpolling');
  // The earlier of two polls is answered once the later is held.
  const polls = range(2, () => polling.poll());
  await Promise.race(polls);
  await gateway.stop();
  const codes = (await Promise.all(polls)).map(({ faultCode }) => faultCode);
  assert.deepEqual(codes.sort(), ['Server.ResourceUnavailable', undefined]);
  assert.equal(await streaming.stream.ended, true);
});
