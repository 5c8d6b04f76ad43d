// The HTTP around Bayeux: how each client frames its requests, JSONP, Faye's event stream, and TLS.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  cometgw,
  fileScope,
  makeCertificate,
  newSession,
  openEvents,
  openSession,
  openStream,
  openSubscriber,
  prepareGateway,
  range,
  request,
  startGateway,
  TRANSPORTS,
} from '../lib/index.mjs';
import { dial, HANDSHAKE, holdConnect, jsonp, jsonpMessagesOf, messagesOf, post, postText } from './wire.mjs';

const gateway = await startGateway(fileScope(), { workers: 3, session: { timeout: '60s', heartbeat: '200ms' } });

test('any suffix and any query reach Bayeux, with no redirect', async () => {
  for (const suffix of ['', '/', '/handshake', '/connect', '/disconnect', '?tenant=a']) {
    const response = await post({ url: gateway.url + suffix }, [HANDSHAKE]);
    assertOk(messagesOf(response)[0]);
    assert.match(response.headers['content-type'], /^application\/json; ?charset=UTF-8$/i);
    assert.match(response.headers['cache-control'], /no-store/);
  }
});

test('`path` moves the endpoint', async (t) => {
  const moved = await startGateway(t, { path: '/push/faye' });
  const stream = await openStream(t, moved, '/a');
  await (await openSession(t, moved)).publish('/a', 1);
  assert.deepEqual(await stream.receive(1), [1]);
  for (const path of ['/cometd', '/push/fayette'])
    assert.ok([404, 405].includes((await post({ url: moved.origin + path }, [HANDSHAKE])).status), path);
});

test('a body is JSON or a form, whatever its Content-Type says', async (t) => {
  const reader = await openSubscriber(t, gateway, '/framing');
  const message = (data) => ({ channel: '/framing', clientId: reader.clientId, data });
  const form = (...values) => String(new URLSearchParams(values.map((value) => ['message', JSON.stringify(value)])));
  const bodies = [
    ['application/json', JSON.stringify(message('bare object'))],
    ['text/json;charset=UTF-8', ` \r\n${JSON.stringify([message('spaced')])}\n`],
    ['text/plain', form([message('a+b & c=ü%')])],
    ['application/x-www-form-urlencoded', `other=1&${form(message('one'), [message('two'), message('three')])}`],
    ['application/x-www-form-urlencoded', JSON.stringify([message('100% curl')])],
  ];
  for (const [type, body] of bodies) messagesOf(await post(gateway, body, { 'Content-Type': type })).forEach(assertOk);
  assert.deepEqual(await reader.receive(7), [
    'bare object',
    'spaced',
    'a+b & c=ü%',
    'one',
    'two',
    'three',
    '100% curl',
  ]);
});

test('a chunked body may be cut inside a character', async (t) => {
  const reader = await openSubscriber(t, gateway, '/chunks');
  const connection = await dial(t, gateway);
  await connection.write('POST /cometd HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n');
  for (const byte of Buffer.from(JSON.stringify([{ channel: '/chunks', clientId: reader.clientId, data: 'ü😀' }])))
    await connection.write(Buffer.concat([Buffer.from('1\r\n'), Buffer.of(byte), Buffer.from('\r\n')]));
  await connection.write('0\r\n\r\n');
  assert.deepEqual(await reader.receive(1), ['ü😀']);
});

test('Expect: 100-continue is answered', async (t) => {
  const connection = await dial(t, gateway);
  const [head, body] = postText(gateway, [HANDSHAKE], { Expect: '100-continue' }).split('\r\n\r\n');
  await connection.write(`${head}\r\n\r\n`);
  await connection.waitForStatuses(1);
  await connection.write(body);
  assert.deepEqual(await connection.waitForStatuses(2), [100, 200]);
});

test('requests pipelined behind a held connect are answered in order', async (t) => {
  const client = await openSession(t, gateway);
  const connect = client.stamp({ channel: '/meta/connect', id: 'r0', advice: { timeout: 50 } });
  const publishes = range(3, (n) => client.stamp({ channel: '/pipelined', data: n, id: `r${n + 1}` }));
  const connection = await dial(t, gateway);
  await connection.write([connect, ...publishes].map((message) => postText(gateway, [message])).join(''));
  await connection.waitForText(/"r3"/);
  assert.deepEqual(connection.text.match(/(?<=")r\d(?=")/g), ['r0', 'r1', 'r2', 'r3']);
});

test('no request is left unread, wherever a pipeline is cut and however long it is', async (t) => {
  const client = await openSession(t, gateway);
  const text = postText(gateway, [client.stamp({ channel: '/pipelined', data: 0 })]);
  const connection = await dial(t, gateway);
  let count = 0;
  for (let cut = 0; cut < text.length; cut += 3) {
    await connection.write(text + text.slice(0, cut));
    await connection.waitForStatuses(++count);
    await connection.write(text.slice(cut));
    await connection.waitForStatuses(++count);
  }
  await connection.write(text.repeat(300));
  assert.deepEqual(new Set(await connection.waitForStatuses(count + 300)), new Set([200]));
});

test('HTTP/1.0 and Connection: close get their held reply, and then the close', async (t) => {
  const client = await openSession(t, gateway);
  const connect = () => [client.stamp({ channel: '/meta/connect', advice: { timeout: 50 } })];
  const texts = [
    postText(gateway, connect()).replace('HTTP/1.1', 'HTTP/1.0'),
    postText(gateway, connect(), { Connection: 'close' }),
  ];
  for (const text of texts) {
    const connection = await dial(t, gateway);
    await connection.write(text);
    await connection.waitForClose();
    assert.match(connection.text, /"successful":true/);
  }
});

test('what is published after a poll was abandoned waits for the next', async (t) => {
  const left = await openSession(t, gateway);
  await left.subscribe('/abandoned');
  await holdConnect(left);
  left.vanish();
  // The close and these requests race, so give each worker a turn first.
  for (let turn = 0; turn < 6; turn++) await post(gateway, [HANDSHAKE]);

  const returned = newSession(t, gateway, { takeOver: left });
  await returned.publish('/abandoned', 'kept');
  assert.deepEqual(await returned.listen().receive(1), ['kept']);
});

test('JSONP is a script that is neither cached nor sniffed', async () => {
  const response = await jsonp(gateway, [HANDSHAKE]);
  assertOk(jsonpMessagesOf(response)[0]);
  assert.match(response.headers['content-type'], /^text\/javascript; ?charset=UTF-8$/i);
  assert.match(response.headers['cache-control'], /no-store/);
  assert.equal(response.headers['x-content-type-options'], 'nosniff');
});

test('JSONP calls the names that clients use, and no other text', async () => {
  for (const callback of ['_cometd_jsonp_0', '__jsonp1__', 'dojo.io.script.$1._jsonpCallback', 'f'.repeat(64)])
    assertOk(jsonpMessagesOf(await jsonp(gateway, [HANDSHAKE], { callback }), callback)[0]);
  assertOk(jsonpMessagesOf(await jsonp(gateway, [HANDSHAKE], { callback: null }), 'jsonpcallback')[0]);

  for (const callback of ['f'.repeat(65), 'show(1);f', '<b>', 'a b', 'f\0g']) {
    const { status, text } = await jsonp(gateway, [HANDSHAKE], { callback });
    assert.deepEqual([status, text.includes(callback)], [400, false], callback);
  }
});

test('a JSONP connect is held, and its script has no raw line separator', async (t) => {
  const client = await openSession(t, gateway);
  await client.subscribe('/jsonp');
  const held = jsonp(gateway, [client.stamp({ channel: '/meta/connect', connectionType: 'callback-polling' })]);
  const data = `\u2028\u2029${'large '.repeat(1000)}`;
  await client.publish('/jsonp', data);
  const response = await held;
  assert.doesNotMatch(response.text, /[\u2028\u2029]/);
  assert.deepEqual(jsonpMessagesOf(response)[0], { channel: '/jsonp', data });
});

test("a session's event stream carries its deliveries, unbuffered, with heartbeats between", async (t) => {
  const client = await openSession(t, gateway);
  await client.subscribe('/events');
  const stream = await openEvents(t, `${gateway.url}/${client.clientId}`);
  assert.match(stream.headers['content-type'], /^text\/event-stream/);
  assert.equal(stream.headers['x-accel-buffering'], 'no');
  assertOk(await client.connectNow({ connectionType: 'eventsource' }));

  await client.publish('/events', 'two\nlines');
  await stream.receive(1);
  assert.deepEqual(stream.events[0].data, [{ channel: '/events', data: 'two\nlines' }]);
  const before = stream.comments;
  await stream.waitFor('two heartbeats', () => stream.comments >= before + 2);

  await client.disconnect();
  await stream.waitForEnd();
  assert.deepEqual(client.data(), []);
  assert.ok(!gateway.log.includes(client.clientId));
});

test('a reopened event stream replaces the old one', async (t) => {
  const client = await openSession(t, gateway);
  await client.subscribe('/reopened');
  const url = `${gateway.url}/${client.clientId}`;
  const [old, fresh] = [await openEvents(t, url), await openEvents(t, url)];
  assertOk(await client.connectNow({ connectionType: 'eventsource' }));
  await old.waitForEnd();
  await client.publish('/reopened', 1);
  assert.deepEqual([await fresh.receive(1), old.data()], [[1], []]);
});

test('there is no event stream for an unknown session', async (t) => {
  const client = await openSession(t, gateway);
  await client.disconnect();
  const { status } = await openEvents(t, `${gateway.url}/${client.clientId}`);
  assert.ok(status >= 400 && status < 500, `HTTP ${status}`);
});

test('TLS carries large messages on every transport, and outlives a client that speaks plain HTTP', async (t) => {
  const secure = await startGateway(t, {}, { certificate: await makeCertificate(t) });
  await assert.rejects(request(secure.url.replace('https', 'http')), { code: /ECONNRESET|HPE_/ });

  const readers = [await openStream(t, secure, '/tls')];
  for (const transport of TRANSPORTS) readers.push(await openSubscriber(t, secure, '/tls', { transport }));
  const values = ['small', 'x'.repeat(500_000), 'small again', 'y'.repeat(500_000)];
  for (const [index, value] of values.entries()) await readers[1 + (index >> 1)].publish('/tls', value);
  for (const reader of readers) assert.deepEqual(await reader.receive(values.length), values);
});

test('a bad certificate or key is named at start-up', async (t) => {
  const [ours, other] = [await makeCertificate(t), await makeCertificate(t)];
  const faults = [
    [{ cert: 'missing.pem', key: ours.keyFile }, /missing\.pem/],
    [{ cert: 'junk.pem', key: ours.keyFile }, /tls\.cert|junk\.pem/],
    [{ cert: ours.certFile, key: 'junk.pem' }, /tls\.key|junk\.pem/],
    [{ cert: ours.certFile, key: other.keyFile }, /key.*(match|belong|pair)/],
  ];
  for (const [tls, cause] of faults) {
    const { file } = await prepareGateway(t, { tls }, { files: { 'junk.pem': 'not PEM' } });
    const { status, stderr } = await cometgw(['-c', file]);
    assert.equal(status, 2);
    assert.match(stderr, cause);
  }
});
