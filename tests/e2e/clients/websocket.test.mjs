// What is particular to WebSocket: frames, close codes, and sessions that outlive their socket.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import {
  assertOk,
  fileScope,
  makeCertificate,
  newSession,
  openSession,
  openSubscriber,
  range,
  request,
  startGateway,
  until,
  within,
} from '../lib/index.mjs';
import { ACCEPT, dial, HANDSHAKE, holdConnect, UPGRADE, upgradeText } from './wire.mjs';

const transport = 'websocket';
const gateway = await startGateway(fileScope(), { workers: 3, session: { timeout: '60s', heartbeat: '200ms' } });

const closeCodeOf = (session) => within('the close', session.closed);

/** A short frame, masked with zeros. `first` is its first byte: the flags and the opcode. */
const frame = (first, text = '') =>
  Buffer.concat([Buffer.of(first, 0x80 | text.length, 0, 0, 0, 0), Buffer.from(text)]);

test('an upgrade is accepted as Firefox words it, and when a frame is in the same packet', async (t) => {
  const connection = await dial(t, gateway);
  const head = upgradeText({ Connection: 'keep-alive, Upgrade', Upgrade: 'WebSocket' });
  await connection.write(Buffer.concat([Buffer.from(head), frame(0x81, JSON.stringify([HANDSHAKE]))]));
  await connection.waitForText(/"successful":true/);
  assert.deepEqual(connection.statuses, [101]);
  assert.ok(connection.text.includes(ACCEPT));
});

test('an upgrade is accepted on a connection that has served other requests, as a proxy sends it', async (t) => {
  const connection = await dial(t, gateway);
  await connection.write('GET /missing HTTP/1.1\r\nHost: a\r\n\r\n');
  await connection.waitForStatuses(1);
  await connection.write(upgradeText());
  assert.deepEqual(await connection.waitForStatuses(2), [404, 101]);
});

test('an upgrade without a key, or of another version, is refused', async () => {
  const { 'Sec-WebSocket-Key': _, ...keyless } = UPGRADE;
  assert.equal((await request(gateway.url, { headers: keyless })).status, 400);
  const { status, headers } = await request(gateway.url, { headers: { ...UPGRADE, 'Sec-WebSocket-Version': 8 } });
  assert.ok([400, 426].includes(status));
  assert.equal(headers['sec-websocket-version'], '13');
});

test('over TLS, a message costs little more than its own bytes', async (t) => {
  const secure = await startGateway(t, {}, { certificate: await makeCertificate(t) });
  const client = await openSubscriber(t, secure, '/large', { transport });
  const data = 'x'.repeat(500_000);
  await client.publish('/large', data);
  assert.deepEqual(await client.receive(1), [data]);
  assert.ok(client.socket._socket._handle._parent.bytesRead < 1.05 * data.length);
});

test('on a local route, what is published after a reply does not overtake it', async (t) => {
  const clients = [];
  for (let n = 0; n < 3; n++) clients.push(await openSubscriber(t, gateway, '/turns', { transport }));
  const values = range(300, (n) => `${n}`.padEnd(n % 2 ? 1 : 50_000));
  for (const [n, value] of values.entries()) await clients[n % 3].publish('/turns', value);
  for (const client of clients) assert.deepEqual((await client.receive(300)).map(Number), values.map(Number));
});

test('fragments make one message, even when cut inside a character with a ping between', async (t) => {
  const client = await openSubscriber(t, gateway, '/fragments', { transport });
  const bytes = Buffer.from(JSON.stringify([client.stamp({ channel: '/fragments', data: '😀' })]));
  const cut = bytes.indexOf('😀') + 2;
  const pong = once(client.socket, 'pong');
  client.socket.send(bytes.subarray(0, cut), { binary: false, fin: false });
  client.socket.ping('are you there');
  client.socket.send(bytes.subarray(cut), { binary: false, fin: true });
  assert.equal(String((await within('a pong', pong))[0]), 'are you there');
  assert.deepEqual(await client.receive(1), ['😀']);
});

test('frames of every length class arrive whole', async (t) => {
  const client = await openSubscriber(t, gateway, '/n', { transport });
  const envelope = JSON.stringify([{ channel: '/n', data: '' }]).length;
  for (const [index, size] of [125, 126, 127, 2048, 2100, 65_535, 65_536, 900_000].entries()) {
    const data = 'x'.repeat(size - envelope);
    await client.publish('/n', data);
    assert.equal((await client.receive(index + 1))[index], data);
  }
});

test('an idle socket is pinged', async (t) => {
  const client = await openSession(t, gateway, { transport });
  let pings = 0;
  client.socket.on('ping', () => pings++);
  await until('two pings', () => pings >= 2);
});

test("older Faye's empty array keeps the socket open", async (t) => {
  const client = await openSession(t, gateway, { transport });
  client.socket.send('[]');
  assertOk(await client.connectNow());
});

test('a close is answered', async (t) => {
  const client = await openSession(t, gateway, { transport });
  client.socket.close(1000);
  assert.equal(await closeCodeOf(client), 1000);
});

test('the first subprotocol that is offered is chosen, and none otherwise', async (t) => {
  for (const [offered, chosen] of [['bayeux', 'bayeux'], ['v1.a-b , other', 'v1.a-b'], ['"quoted"'], []]) {
    const connection = await dial(t, gateway);
    await connection.write(upgradeText(offered && { 'Sec-WebSocket-Protocol': offered }));
    await connection.waitForText(/\r\n\r\n/);
    assert.deepEqual([connection.statuses, /Protocol: (.*)\r/.exec(connection.text)?.[1]], [[101], chosen]);
  }
});

const FAULTS = [
  ['a frame without a mask', Buffer.of(0x81, 2, 0x5b, 0x5d), 1002],
  ['a reserved opcode', frame(0x83), 1002],
  ['a reserved bit', frame(0xc1, '[]'), 1002],
  ['a continuation of nothing', frame(0x80, '[]'), 1002],
  ['a fragmented ping', frame(0x09), 1002],
  ['a ping of 126 bytes', Buffer.concat([Buffer.of(0x89, 0xfe, 0, 126), Buffer.alloc(130)]), 1002],
  ['a close of one byte', frame(0x88, 'a'), 1002],
  ['a close with a reserved code', frame(0x88, Buffer.of(0x03, 0xed)), 1002],
  ['a length in more bytes than it needs', Buffer.of(0x81, 0xfe, 0, 2, 0, 0, 0, 0, 0x5b, 0x5d), 1002],
  ['a binary message', frame(0x82, '[]'), 1003],
  ['text that is not UTF-8', frame(0x81, Buffer.of(0x22, 0xff, 0x22)), 1007],
  ['text that is not JSON', frame(0x81, '[{'), 1007],
  ['the header of a frame of a terabyte', Buffer.of(0x81, 0xff, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x5b), 1009],
];

for (const [fault, bytes, code] of FAULTS) {
  test(`${fault} closes the socket with ${code}, and leaves the session`, async (t) => {
    const client = await openSession(t, gateway, { transport });
    client.socket._socket.write(bytes);
    assert.equal(await closeCodeOf(client), code);
    assertOk(await newSession(t, gateway, { transport, takeOver: client }).connectNow());
  });
}

test('deliveries are pushed, with no connect to carry them', async (t) => {
  const client = await openSession(t, gateway, { transport });
  await client.subscribe('/pushed');
  await client.publish('/pushed', 1);
  assert.deepEqual(await client.receive(1), [1]);
});

test('a session moves between sockets and polling with its queue', async (t) => {
  const writer = await openSession(t, gateway);
  let client = await openSession(t, gateway);
  await client.subscribe('/moving');
  for (const [step, next] of ['websocket', 'websocket', 'long-polling', 'websocket'].entries()) {
    client.socket?.close();
    await client.closed;
    await writer.publish('/moving', `queued ${step}`);
    client = newSession(t, gateway, { transport: next, takeOver: client });
    await client.connect({ advice: { timeout: client.socket ? 0 : undefined } });
    assert.deepEqual(await client.receive(1), [`queued ${step}`]);
  }
});

test('a newer socket takes over from one that is still open', async (t) => {
  const old = await openSubscriber(t, gateway, '/redial', { transport });
  const fresh = newSession(t, gateway, { transport, takeOver: old });
  old.socket.pause();
  await holdConnect(fresh);
  await fresh.publish('/redial', 1);
  assert.deepEqual(await fresh.receive(1), [1]);
});

test('one socket can shake hands again, whichever worker then has the session', async (t) => {
  const client = newSession(t, gateway, { transport, takeOver: { clientId: 'forgotten' } });
  assert.equal((await client.connect()).advice.reconnect, 'handshake');
  for (const round of [1, 2, 3]) {
    assertOk(await client.handshake());
    assertOk(await client.connect());
    await client.subscribe(`/again/${round}`);
    await client.publish(`/again/${round}`, round);
    await client.receive(round);
  }
  assert.deepEqual(client.data(), [1, 2, 3]);
});

test('on a disconnect the held connect is answered first', async (t) => {
  const client = await openSession(t, gateway, { transport });
  await holdConnect(client);
  await client.disconnect();
  assert.deepEqual(
    client.heard.slice(-2).map(({ channel }) => channel),
    ['/meta/connect', '/meta/disconnect'],
  );
});
