// What a connection must survive although its memory pool is small, and its daemon is shared.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  fileScope,
  makeCertificate,
  openEvents,
  openSession,
  openStream,
  range,
  request,
  startGateway,
  until,
} from '../lib/index.mjs';
import { dial, HANDSHAKE, postText } from './wire.mjs';

const gateway = await startGateway(fileScope(), { workers: 3 });

/** Sends `text` on a new connection, and resolves to the status of the answer. */
async function statusOf(t, text) {
  const connection = await dial(t, gateway);
  await connection.write(text);
  return (await connection.waitForStatuses(1))[0];
}

test('the log says whether the fast path is on, and it is on for the libraries under test', async (t) => {
  const [on, off] = [await startGateway(t, { http_fast_path: true }), await startGateway(t, { http_fast_path: false })];
  await on.waitForLog(/libmicrohttpd [\d.]+: the HTTP fast path is .*\n/);
  assert.match(on.log, /fast path is on$/m, 'a new version of the library needs a row in gateway/http/fast_path.c');
  await off.waitForLog(/fast path is off, as http_fast_path is false/);

  // Only the fast path writes a stream without chunks.
  assert.equal((await openStream(t, on, '/a')).headers['transfer-encoding'], undefined);
  assert.equal((await openStream(t, off, '/a')).headers['transfer-encoding'], 'chunked');
});

test('one poll carries a backlog of many messages of a few KB', async (t) => {
  const reader = await openSession(t, gateway);
  await reader.subscribe('/backlog');
  const values = range(150, (n) => String(n).padEnd(2100, '.'));
  for (const value of values) assertOk(await reader.publish('/backlog', value));
  assert.deepEqual(await reader.listen().receive(values.length), values);
});

test('a head of many small parts is answered, in a pool of each size', async (t) => {
  for (const count of [10, 25, 50, 100, 200, 400]) {
    const names = range(count, (n) => `n${n}`);
    const texts = {
      headers: postText(gateway, [HANDSHAKE], Object.fromEntries(names.map((name) => [name, 1]))),
      cookies: postText(gateway, [HANDSHAKE], { Cookie: names.join('=1; ') }),
      commas: postText(gateway, [HANDSHAKE], { cookie: `consent=${names.join(',')}` }),
      query: postText(gateway, [HANDSHAKE]).replace('/cometd', `/cometd?${names.join('&')}`),
    };
    for (const [kind, text] of Object.entries(texts)) assert.equal(await statusOf(t, text), 200, `${count} ${kind}`);
  }
});

test('a head is answered at every size of a pool, whether its body comes with it or later', async (t) => {
  for (const headerCount of [0, 20]) {
    const headers = Object.fromEntries(range(headerCount, (n) => [`n${n}`, 1]));
    for (const isSplit of [false, true]) {
      const connection = await dial(t, gateway);
      let count = 0;
      for (let size = 0; size < 2500; size += 61) {
        const more = { Origin: gateway.origin, Cookie: 'c'.repeat(size), ...(isSplit && { Expect: '100-continue' }) };
        const [head, body] = postText(gateway, [HANDSHAKE], { ...headers, ...more }).split(/(?<=\r\n\r\n)/);
        if (isSplit) await connection.write(head).then(() => connection.waitForStatuses(++count));
        await connection.write(isSplit ? body : head + body);
        assert.equal((await connection.waitForStatuses(++count)).at(-1), 200, `${headerCount} headers, ${size}`);
      }
    }
  }
});

test('a poll whose head all but fills the largest pool gets its deliveries, or a close', async (t) => {
  const small = await startGateway(t, { workers: 1, limits: { header_size: '4KB' } });
  const client = await openSession(t, small);
  await client.subscribe('/full');
  const headers = { ...Object.fromEntries(range(120, (n) => [`n${n}`, 1])), Connection: 'close' };
  const outcomes = new Set();
  for (let size = 600; size < 2000; size += 16) {
    for (const value of ['a', 'b']) assertOk(await client.publish('/full', value.repeat(2100)));
    const connect = client.stamp({ channel: '/meta/connect', advice: { timeout: 0 } });
    const connection = await dial(t, small);
    await connection.write(postText(small, [connect], { ...headers, Cookie: 'sso='.padEnd(size, 'c') }));
    await connection.waitForClose();
    const isAnswered = connection.statuses[0] === 200;
    if (isAnswered) assert.match(connection.text, /"successful":true.*\]$/);
    outcomes.add(isAnswered);
  }
  assert.equal(outcomes.size, 2, 'the sizes must lie on both sides of the limit');
});

test('a preflight is answered, however much it asks for', async () => {
  for (let size = 100; size < 16_000; size += 397) {
    const headers = { Origin: gateway.origin, 'Access-Control-Request-Headers': 'x'.repeat(size) };
    assert.equal((await request(gateway.url, { method: 'OPTIONS', headers })).status, 204, String(size));
  }
});

test('a pipelined request may have a larger head than the one before it', async (t) => {
  const client = await openSession(t, gateway);
  const held = () => postText(gateway, [client.stamp({ channel: '/meta/connect', advice: { timeout: 200 } })]);
  const small = postText(gateway, [HANDSHAKE]);
  const large = postText(gateway, [HANDSHAKE], { Cookie: `sso=${'c'.repeat(5000)}` });
  const long = postText(gateway, [{ ...HANDSHAKE, ext: { padding: 'p'.repeat(40_000) } }]);
  for (const isReused of [false, true]) {
    for (const writes of [[small + large], [held() + large], [long + large], [held(), large]]) {
      const connection = await dial(t, gateway);
      if (isReused) await connection.write(small).then(() => connection.waitForStatuses(1));
      for (const text of writes) {
        await connection.write(text);
        for (let turn = 0; turn < 3; turn++) await statusOf(t, small); // so that the writes are read apart
      }
      assert.deepEqual(await connection.waitForStatuses(2 + isReused), range(2 + isReused, () => 200));
    }
  }
});

test('the rest of a pipelined head is not taken for a new request', async (t) => {
  const text = postText(gateway, [HANDSHAKE]);
  const cut = text.indexOf('OST');
  for (const end of [cut + 2, cut + 8]) {
    const connection = await dial(t, gateway);
    await connection.write(text + text.slice(0, cut));
    await connection.waitForStatuses(1);
    await connection.write(text.slice(cut, end));
    // Gives each worker a turn, so that the two parts are read apart.
    for (let turn = 0; turn < 3; turn++) await statusOf(t, text);
    await connection.write(text.slice(end));
    assert.deepEqual(await connection.waitForStatuses(2), [200, 200]);
  }
});

test('a client that closes its sending side is answered, by any worker', async (t) => {
  const client = await openSession(t, gateway);
  const messages = [HANDSHAKE, client.stamp({ channel: '/half', data: 1 })];
  // Many rounds, as the end of input must also come between the worker's look at the socket and the library's.
  for (let round = 0; round < 60; round++) {
    const message = messages[round % 2];
    const connections = [];
    for (let n = 0; n < 12; n++) connections.push(await dial(t, gateway));
    for (const { socket } of connections) socket.end(postText(gateway, [message]));
    for (const connection of connections) {
      await connection.waitForClose();
      assert.match(connection.text, /"successful":true/);
    }
  }
});

test('a client that closes its sending side after a head of more than one read is answered', async (t) => {
  const server = await startGateway(t, { limits: { header_size: '100KB' } });
  server.child.signal('SIGSTOP'); // so that the end of input is there before the first read
  const connection = await dial(t, server);
  await new Promise((sent) => connection.socket.end(postText(server, [HANDSHAKE], { Cookie: 'c'.repeat(40_000) }), sent));
  server.child.signal('SIGCONT');
  assert.deepEqual(await connection.waitForStatuses(1), [200]);
});

/** A gateway whose daemon has, besides those of the test, a connection that is in the middle of a request. */
async function startBusyGateway(t) {
  const busy = await startGateway(t, { workers: 1, admin: true, limits: { request_timeout: '5m' } });
  const upload = await dial(t, busy);
  const [head] = postText(busy, [HANDSHAKE], { Expect: '100-continue' }).split('\r\n\r\n');
  await upload.write(`${head}\r\n\r\n`);
  await upload.waitForStatuses(1);
  return busy;
}

test('a stream that ends is closed, while another request is being read', async (t) => {
  const busy = await startBusyGateway(t);
  const client = await openSession(t, busy);
  const url = `${busy.url}/${client.clientId}`;
  const old = await openEvents(t, url);
  await openEvents(t, url);
  await old.waitForEnd();
});

test('a stream whose client has left is freed, beside other connections', async (t) => {
  const secure = await startGateway(t, { workers: 1, admin: true }, { certificate: await makeCertificate(t) });
  for (const server of [await startBusyGateway(t), secure]) {
    await openSession(t, server);
    const count = () => server.metric('cometgw_connections');
    const before = await count();
    (await openStream(t, server, '/left')).close();
    await until('its connection to be freed', async () => (await count()) <= before);
  }
});
