// What a Flex client must see alike on the gateway and on BlazeDS. That BlazeDS passes them is what makes them right.
//
// The server has the destinations `chat`, `other`, and `members` for those who have logged in. It holds a poll, and
// leaves a stream silent, for HOLD_MS.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { range, until, within } from '../lib/index.mjs';
import { FlexClient, OPERATION } from './client.mjs';

export const HOLD_MS = 1000;

const UID = /^[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}$/;

/** Each endpoint that pushes, with the full and the small forms. */
export const WAYS = ['amfpolling', 'amflongpolling', 'streamingamf'].flatMap((endpoint) =>
  [false, true].map((small) => ({ endpoint, small, title: `${endpoint}${small ? ', small' : ''}` })),
);

const nested = (depth) => (depth > 0 ? { in: [nested(depth - 1)] } : 'core');

/** Each side of every boundary between AMF3's encodings, and repeats that an encoder may turn into references.
 * BlazeDS cannot read back a character past U+FFFF that it has written, so there is none. */
export const VALUES = [
  ...[true, false, '', 'text', '{"looks": "like JSON"}', 'é€ "\\\n\0', 'x'.repeat(63), 'x'.repeat(64), 'y'.repeat(8192)],
  ...[7, 14, 21, 28, 29, 31, 32].flatMap((bits) => [2 ** bits - 1, 2 ** bits, -(2 ** bits), -(2 ** bits) - 1]),
  ...[0, -1, 0.1, -2.5e-7, 1e300, 5e-324, Number.MAX_SAFE_INTEGER],
  ...[[], {}, [null], { nothing: null }, range(200), nested(7), { 'é €': 1, 0: 'digits' }],
  range(70, (index) => ({ name: `n${index % 3}`, tags: ['name', 'n1', ''], inner: { name: {} } })),
  { DSId: 'DSSubtopic', body: 'chat', headers: ['DSA', 'flex.messaging.messages.AsyncMessage'] },
];

export function assertAck(client, reply) {
  assert.equal(reply.$class, client.classOf('AcknowledgeMessage'), JSON.stringify(reply));
  assert.match(reply.messageId, UID);
  assert.ok(Math.abs(reply.timestamp - Date.now()) < 600_000, `the timestamp is ${reply.timestamp}`);
  return reply;
}

export function assertFault(reply, code, text = /\w/) {
  assert.equal(reply.$class, 'ErrorMessage', JSON.stringify(reply));
  assert.match(reply.faultCode, code);
  assert.match(reply.faultString, text);
}

/** `password` logs a client in. */
export function sharedScenarios(codec, server, password) {
  let rooms = 0;
  const newRoom = () => `room${rooms++}`;

  async function connect(t, endpoint, options) {
    const client = new FlexClient(t, codec, server, endpoint, options);
    assertAck(client, await client.connect());
    return client;
  }

  const summary = ({ clientId, destination, headers, body }) => [clientId, destination, headers.DSSubtopic, body];

  for (const small of [false, true]) {
    test(`a ping${small ? ' that offers small forms' : ''} is acknowledged with a new id`, async (t) => {
      const client = new FlexClient(t, codec, server, 'amf', { small });
      const { headers } = assertAck(client, await client.connect());
      assert.match(headers.DSId, UID);
      if (small) assert.equal(headers.DSMessagingVersion, 1);
      assert.notEqual((await connect(t, 'amf')).id, client.id);
    });
  }

  for (const { endpoint, small, title } of WAYS) {
    test(`${title}: every kind of value arrives as it was sent`, async (t) => {
      const [client, room] = [await connect(t, endpoint, { small }), newRoom()];
      const { clientId } = assertAck(client, await client.subscribe('chat', room));
      assert.match(clientId, UID);
      for (const some of range(Math.ceil(VALUES.length / 10), (index) => VALUES.slice(10 * index, 10 * index + 10))) {
        const forms = some.map((body) => ({ $class: client.classOf('AsyncMessage'), destination: 'chat', headers: { DSSubtopic: room }, body }));
        for (const reply of await client.batch(...forms)) assertAck(client, reply);
      }
      const messages = await client.receive(VALUES.length);
      assert.deepEqual(messages.map(summary), VALUES.map((value) => [clientId, 'chat', room, value]));
      assert.deepEqual([...new Set(messages.map(({ $class }) => $class))], [client.classOf('AsyncMessage')]);
      assert.equal(new Set(messages.map(({ messageId }) => messageId)).size, VALUES.length);
      for (const { timestamp } of messages) assert.ok(Math.abs(timestamp - Date.now()) < 600_000, `the timestamp is ${timestamp}`);
    });

    test(`${title}: each consumer gets its own copy, until it unsubscribes`, async (t) => {
      const [client, room] = [await connect(t, endpoint, { small }), newRoom()];
      const exact = assertAck(client, await client.subscribe('chat', `${room}.a`)).clientId;
      const chosen = { destination: 'chat', clientId: `mine-${room}`, headers: { DSSubtopic: `${room}.*` } };
      assert.equal(assertAck(client, await client.command('subscribe', chosen)).clientId, chosen.clientId);
      await client.publish('chat', `${room}.a`, 1);
      const copies = (await client.receive(2)).map(summary);
      assert.deepEqual(copies.sort(), [exact, chosen.clientId].map((id) => [id, 'chat', `${room}.a`, 1]).sort());

      const leaving = { destination: 'chat', clientId: exact, headers: { DSSubtopic: `${room}.a` } };
      assertAck(client, await client.command('unsubscribe', leaving));
      await client.publish('chat', `${room}.a`, 2);
      await client.publish('chat', `${room}.b.deeper`, 3);
      assert.deepEqual((await client.receive(2)).map(summary), [
        [chosen.clientId, 'chat', `${room}.a`, 2],
        [chosen.clientId, 'chat', `${room}.b.deeper`, 3],
      ]);
    });
  }

  test('a destination needs no subtopic', async (t) => {
    const client = await connect(t, 'amflongpolling');
    const { clientId } = assertAck(client, await client.subscribe('other'));
    assertAck(client, await client.publish('other', undefined, 'bare'));
    assert.deepEqual((await client.receive()).map(summary), [[clientId, 'other', undefined, 'bare']]);
  });

  test('one consumer adds and removes several subtopics', async (t) => {
    const [client, a, b, c] = [await connect(t, 'amflongpolling'), newRoom(), newRoom(), newRoom()];
    const entries = (...subtopics) => subtopics.map((subtopic) => `${subtopic}_;_`);
    const change = async (fields) => assertAck(client, await client.command('multiSubscribe', { destination: 'chat', ...fields }));
    const { clientId } = await change({ headers: { DSAddSub: entries(a, b) } });
    await client.publish('chat', a, 1);
    assert.deepEqual((await client.receive()).map(summary), [[clientId, 'chat', a, 1]]);
    await change({ clientId, headers: { DSAddSub: entries(c), DSRemSub: entries(a) } });
    for (const room of [a, b, c]) await client.publish('chat', room, 2);
    assert.deepEqual((await client.receive(2)).map(summary), [b, c].map((room) => [clientId, 'chat', room, 2]));
  });

  for (const { endpoint, small, title } of WAYS.filter((way) => way.endpoint !== 'streamingamf')) {
    test(`${title}: a poll is answered by an acknowledgement, or by a command with the messages`, async (t) => {
      const [client, room] = [await connect(t, endpoint, { small }), newRoom()];
      await client.subscribe('chat', room);
      assert.equal(assertAck(client, await client.poll()).body, null);
      await client.publish('chat', room, 'news');
      const reply = await until('the message', () => client.poll().then((each) => each.body && each));
      assert.match(reply.$class, /^CommandMessage/);
      assert.equal(reply.operation, OPERATION.sync);
      assert.deepEqual(reply.body.map(({ body }) => body), ['news']);
    });
  }

  for (const small of [false, true]) {
    test(`a stream${small ? ' of small forms' : ''} starts with its id, has heartbeats, and ends on request`, async (t) => {
      const client = await connect(t, 'streamingamf', { small });
      const { $class, correlationId, body } = client.stream.ack;
      assert.match($class, /^AcknowledgeMessage/);
      assert.equal(correlationId, 'open');
      assert.match(body, /^[\w-]+$/);
      await until('a heartbeat', () => client.stream.heartbeats > 0);
      assertFault(await client.poll(), /^Server\.PollNotSupported$/);
      assert.equal(await client.closeStream(), 200);
      assert.equal(await within('the end of the stream', client.stream.ended), true, 'its last frame is empty');
    });
  }

  test('a login opens a destination, and a logout closes it', async (t) => {
    const client = await connect(t, 'amfpolling');
    assertFault(await client.subscribe('members'), /^Client\.Authentication$/);
    assertFault(await client.login('wrong'), /^Client\.Authentication$/);
    assert.equal(assertAck(client, await client.login(password)).body, 'success');
    assertAck(client, await client.publish('members', undefined, 1));
    assert.equal(assertAck(client, await client.command('logout', { destination: 'auth' })).body, 'success');
    assertFault(await client.publish('members', undefined, 2), /^Client\.Authentication$/);
  });

  test('a login may take the place of the ping', async (t) => {
    const client = new FlexClient(t, codec, server, 'amfpolling', { small: true });
    assert.match(assertAck(client, await client.connect(password)).headers.DSId, UID);
    assertAck(client, await client.subscribe('members'));
  });

  test('a fault in a batch leaves the other replies alone', async (t) => {
    const client = await connect(t, 'amf');
    const to = (destination) => ({ $class: 'AsyncMessage', destination, headers: { DSSubtopic: 'batch' }, body: 1 });
    const [before, fault, after] = await client.batch(to('chat'), to('nowhere'), to('chat'));
    assertFault(fault, /^(Server|Client)\./, /destination|route/);
    for (const reply of [before, after]) assertAck(client, reply);
  });

  test('a disconnect is acknowledged', async (t) => {
    const client = await connect(t, 'amfpolling');
    assert.match((await client.command('disconnect')).$class, /^AcknowledgeMessage/);
  });
}
