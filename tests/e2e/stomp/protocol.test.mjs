// STOMP on the wire, on local routes.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';

import { inSeconds, MEMBERS, SECRET, tokenOf } from '../identity/tokens.mjs';
import {
  fileScope,
  makeCertificate,
  NOTICES,
  openSubscriber,
  range,
  request,
  startGateway,
  until,
} from '../lib/index.mjs';
import { frameOf, openSocket, openStomp, STOMP } from './client.mjs';

const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const BYTES = Buffer.from([0, 0xff, 10, 0]);

const gateway = await startGateway(fileScope(), {
  ...STOMP,
  admin: true,
  compression: true,
  log: { audit: true },
  auth: { jwt: { secret: SECRET, cookie: 'token' } },
  limits: { message_size: '64KB', queue_size: '256KB', subscriptions: 5, publish_rate: 0 },
  routes: [
    MEMBERS,
    { channel: '/kept/*', persistence: 'memory', history: { messages: 3 }, ...OPEN },
    { channel: '/latest/*', persistence: 'memory', history: { on_subscribe: 'latest' }, ...OPEN },
    { channel: '/thinned', max_rate: 2, ...OPEN },
    { channel: '/careful', require_ack: true, ...OPEN },
    { channel: '/chat/**', ...OPEN },
  ],
});

test('the best version and subprotocol that both sides have are chosen', async (t) => {
  const cases = [
    [['v10.stomp', 'v11.stomp', 'v12.stomp'], '1.0,1.2,1.1,2.0', 'v12.stomp', '1.2'],
    [['v10.stomp', 'v11.stomp'], '1.1,1.0', 'v11.stomp', '1.1'],
    [['stomp'], undefined, 'stomp', '1.0'],
    [[], '1.2', '', '1.2'],
  ];
  for (const [protocols, offer, ...expected] of cases) {
    const client = await openStomp(t, gateway, { 'accept-version': offer }, { protocols });
    assert.deepEqual([client.socket.protocol, client.connected.headers.version], expected);
  }
  const client = await openSocket(t, gateway);
  client.write('STOMP', { 'accept-version': '2.0' });
  await client.assertError(400, /versions/);
  assert.equal(client.error.headers.version, '1.0,1.1,1.2');
});

test('frames may be split over messages, or joined in one', async (t) => {
  const client = await openSocket(t, gateway);
  const sends = ['é', BYTES].map((body) =>
    frameOf('SEND', { destination: '/chat/cut', 'content-length': Buffer.byteLength(body) }, body),
  );
  const opening = [
    frameOf('CONNECT', { 'accept-version': '1.2' }),
    frameOf('SUBSCRIBE', { id: 1, destination: '/chat/cut' }),
  ];
  client.socket.send(Buffer.concat([...opening, Buffer.from('\r\n\n'), ...sends]));
  for (const byte of Buffer.concat(sends)) client.socket.send(Buffer.of(byte));
  await client.receive(4);
  const once = [
    [Buffer.from('é'), false],
    [BYTES, true],
  ];
  assert.deepEqual(
    client.deliveries.map(({ bytes, isBinary }) => [bytes, isBinary]),
    [...once, ...once],
  );
});

test('a DISCONNECT gets its receipt, and then a normal close', async (t) => {
  const client = await openStomp(t, gateway);
  await client.confirm('DISCONNECT');
  assert.deepEqual(await client.waitForEnd(), { code: 1000, error: undefined });
});

test('frames that came just before a close still run', async (t) => {
  const [reader, writer] = [await openStomp(t, gateway), await openStomp(t, gateway)];
  await reader.subscribe('/chat/last');
  const filler = range(5000, () => frameOf('UNSUBSCRIBE', { id: 'none' }));
  writer.socket.send(Buffer.concat([...filler, frameOf('SEND', { destination: '/chat/last' }, 'bye')]));
  writer.socket.close();
  assert.deepEqual(await reader.receive(1), ['bye']);
});

test('a page of each version and a Bayeux page each get a body in their own form', async (t) => {
  const clients = [];
  for (const version of ['1.0', '1.1', '1.2']) {
    clients.push(await openStomp(t, gateway, { 'accept-version': version }));
    await clients.at(-1).subscribe('/chat/forms/*', { id: 'a:b' });
  }
  const bayeux = await openSubscriber(t, gateway, '/chat/forms/a');
  const large = randomBytes(5000);
  await clients[2].send('/chat/forms/a', '{ "a": 1.0 }', { 'content-type': 'application/json;x=\ninjected:1' });
  await clients[2].send('/chat/forms/a', large, { 'content-type': 'image/png' });
  await bayeux.publish('/chat/forms/a', 'from "Bayeux"');
  assert.deepEqual(await bayeux.receive(3), [
    { a: 1 },
    { base64: large.toString('base64'), contentType: 'image/png' },
    'from "Bayeux"',
  ]);
  for (const client of clients) {
    await client.receive(3, { channel: 'a:b' });
    assert.deepEqual(
      client.deliveries.map(({ bytes }) => bytes),
      ['{ "a": 1.0 }', large, 'from "Bayeux"'].map(Buffer.from),
    );
    const { injected, destination } = client.deliveries[0].headers;
    assert.deepEqual([injected, destination], [undefined, '/chat/forms/a']);
  }
});

test('compression shrinks a message for subscribers whose ids differ', async (t) => {
  const clients = [await openStomp(t, gateway), await openStomp(t, gateway)];
  for (const [id, client] of clients.entries()) await client.subscribe('/chat/packed', { id });
  const body = 'all work and no play '.repeat(2000);
  await clients[0].send('/chat/packed', body);
  for (const [id, client] of clients.entries()) {
    assert.deepEqual(await client.receive(1, { channel: String(id) }), [body]);
    assert.ok(client.socket._socket.bytesRead < body.length / 10);
  }
});

test('what cannot be honoured gets an ERROR that names it, with the receipt', async (t) => {
  const subscribe = (headers) => ['SUBSCRIBE', { id: 1, destination: '/chat/a', ...headers }];
  const cases = [
    [subscribe({ selector: 'a = 1' }), 400, /selector/],
    [subscribe({ 'activemq.subscriptionName': 'mine' }), 400, /durable subscription/],
    [subscribe({ 'durable-subscription-name': 'mine' }), 400, /durable subscription/],
    [subscribe({ durable: true }), 400, /durable subscription/],
    [subscribe({ browser: true }), 400, /browser/],
    [subscribe({ ack: 'sometimes' }), 400, /ack must be/],
    [subscribe({ id: undefined }), 400, /needs an id/],
    [subscribe({ destination: '/topic/salaries' }), 403, /no route.*\/topic\/salaries/],
    [subscribe({ destination: '/members' }), 401, /token/],
    [subscribe({ destination: '/careful' }), 403, /ack mode/],
    [['BEGIN', { transaction: 't' }], 400, /transactions/],
    [['SEND', { destination: '/chat/a', transaction: 't' }], 400, /transactions/],
    [['SEND', { destination: '/chat/a', 'reply-to': '/temp-queue/a' }], 400, /reply-to/],
    [['SEND', { destination: '/chat/*' }], 400, /wildcard/],
    [['ACK', { id: 'delivery-9' }], 404, /settled already/],
    [['MESSAGE', {}], 400, /command/],
  ];
  for (const [[command, headers], code, message] of cases) {
    const client = await openStomp(t, gateway);
    client.write(command, { ...headers, receipt: 'r' });
    await client.assertError(code, message);
    assert.equal(client.error.headers['receipt-id'], 'r');
  }
  const early = await openSocket(t, gateway);
  early.write('SEND', { destination: '/chat/a' });
  await early.assertError(400, /CONNECT/);
  await gateway.waitForLog(/refused.*\/topic\/salaries/);
});

test('a frame past a limit gets an ERROR and a close', async (t) => {
  const head = 'SEND\ndestination:/chat/a\n';
  const cases = [
    [[`${head}content-length:4000000000\n\n`], 413, /message_size/],
    [[`${head}\n`, ...range(20, () => 'x'.repeat(16_000))], 413, /message_size/],
    [[`${head}\n${'x'.repeat(400_000)}\0`], 413, /message_size/],
    [[head, ...range(20, () => 'a:b\n'.repeat(500))], 431, /header_size/],
    [range(6, (id) => frameOf('SUBSCRIBE', { id, destination: `/temp-queue/${id}` })), 429, /limits.subscriptions/],
  ];
  for (const perMessageDeflate of [false, true]) {
    for (const [messages, code, message] of cases) {
      const client = await openStomp(t, gateway, {}, { perMessageDeflate });
      for (const each of messages) client.socket.send(each);
      await client.assertError(code, message);
    }
  }
});

test('a page that falls too far behind is told so', async (t) => {
  const [slow, writer] = [await openStomp(t, gateway, {}, { perMessageDeflate: false }), await openStomp(t, gateway)];
  await slow.subscribe('/chat/flood');
  slow.socket.pause();
  const ended = () => gateway.metric('cometgw_sessions_ended_total', { reason: 'queue_full' });
  const body = 'x'.repeat(60_000);
  await until('its end', async () => (await writer.send('/chat/flood', body)) && ended(), {
    interval: 0,
    timeout: 120_000,
  });
  slow.socket.resume();
  // If it takes too long over the rest, the connection is reset before the ERROR.
  const { code, error } = await slow.waitForEnd();
  assert.ok(code === 1006 || /queue_size/.test(error), error);
});

test('a token may be in Authorization, the passcode or the cookie', async (t) => {
  const token = await tokenOf('alice');
  const ways = [
    [{ Authorization: `Bearer ${token}`, passcode: 'guest' }],
    [{ login: 'ignored', passcode: token }],
    [{}, { headers: { Authorization: `Bearer ${token}` } }],
    [{ passcode: 'guest' }, { headers: { Cookie: `token=${token}` } }],
  ];
  for (const way of ways) await (await openStomp(t, gateway, ...way)).subscribe('/members');
  const stranger = await openSocket(t, gateway);
  stranger.write('CONNECT', { passcode: `${token}x` });
  await stranger.assertError(401, /token/);
  await assert.rejects(openSocket(t, gateway, { origin: 'https://elsewhere.example' }), /403/);
});

test('a session that an operator revokes ends with an ERROR', async (t) => {
  const client = await openStomp(t, gateway, { passcode: await tokenOf('mallory', { iat: inSeconds(-5) }) });
  const headers = { 'Content-Type': 'application/json' };
  const { status } = await request(`${gateway.adminUrl}/api/revocations`, {
    method: 'POST',
    headers,
    body: '{"user":"mallory"}',
  });
  assert.ok(status < 300);
  await client.assertError(401, /revoked/);
});

test('a new token on any frame renews the session, here to one that soon expires', async (t) => {
  const client = await openStomp(t, gateway, { passcode: await tokenOf('bob') });
  const renew = async () =>
    client.write('SEND', { destination: NOTICES, Authorization: await tokenOf('bob', { exp: inSeconds(2) }) });
  await until('the end', async () => client.ended ?? void (await renew()), { interval: 3000, timeout: 60_000 });
  await client.assertError(401, /expired/);
});

test('a replay goes on after a cursor, for that subscription alone', async (t) => {
  const client = await openStomp(t, gateway);
  const { cursor: start } = await client.subscribe('/kept/*', { id: 'live' });
  for (const body of 'abcd') await client.send('/kept/x', body);
  await client.receive(4);
  const { recovered } = await client.subscribe('/kept/x', { id: 'again', replay: client.deliveries[1].headers.cursor });
  const late = await client.subscribe('/kept/*', { id: 'late', replay: start });
  await client.receive(3, { channel: 'late' });
  await client.send('/kept/x', 'e');
  const seen = [];
  for (const channel of ['live', 'again', 'late']) seen.push((await client.receiveThrough('e', { channel })).join(''));
  assert.deepEqual([seen, recovered, late.recovered], [['abcde', 'cde', 'bcde'], 'true', 'false']);
  const marked = client.deliveries.filter(({ headers }) => headers.recovered === 'false');
  assert.deepEqual(
    marked.map(({ channel, data }) => [channel, data]),
    [['late', 'b']],
  );
});

test('each subscription starts with the latest value, and max_rate lets the newest through', async (t) => {
  const client = await openStomp(t, gateway);
  for (const body of ['old', 'new']) await client.send('/latest/x', body);
  for (const id of ['one', 'two']) {
    await client.subscribe('/latest/x', { id });
    await client.receive(1, { channel: id });
  }
  await client.subscribe('/thinned');
  client.socket.send(Buffer.concat(range(100, (n) => frameOf('SEND', { destination: '/thinned' }, String(n)))));
  assert.ok((await client.receiveThrough('99', { channel: '/thinned' })).length < 100);
  assert.deepEqual([client.data('one'), client.data('two')], [['new'], ['new']]);
});

test('over TLS, a silent page lives on its pongs, and heart-beats come as agreed', async (t) => {
  const session = { timeout: '100ms', expiry: '1500ms', heartbeat: '1h' };
  const own = await startGateway(t, { ...STOMP, session }, { certificate: await makeCertificate(t) });
  const outlastsTheDead = async () => {
    const silent = await openStomp(t, own, { 'heart-beat': '0,10' });
    await (await openStomp(t, own, {}, { autoPong: false })).waitForEnd();
    await silent.waitFor('heart-beats', () => silent.beats > 0);
    await silent.send('/a', 'still here');
    return silent;
  };
  // If this process stands still, its pong is late, and it tries again.
  const survivor = await until('a survivor', () => outlastsTheDead().catch(() => {}), { timeout: 60_000 });
  assert.equal(survivor.connected.headers['heart-beat'], '1000,0');
});

test('STOMP is off until the file names it, and a reload or a stop is never silent', async (t) => {
  const own = await startGateway(t);
  await assert.rejects(openSocket(t, own), /404/);
  await own.reload(STOMP);
  const open = () => until('STOMP', () => openStomp(t, own).catch(() => {}));
  const [plain, listener] = [await open(), await open()];
  await until('426 for a plain request', async () => (await own.request('/stomp')).status === 426);
  await listener.subscribe(NOTICES);
  for (const client of [plain, listener]) await client.subscribe('/a');
  await own.reload({ routes: [{ channel: '/b', ...OPEN }] });
  await plain.assertError(403, /revoked \(\/a\)/);
  assert.equal((await listener.notice('revoked')).channel, '/a');
  await own.stop();
  await listener.assertError(503, /stopping/);
});
