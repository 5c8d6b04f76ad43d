// TLS on the gateway's own port: resumption, handshakes in a crowd, and requests however they are cut into records.

import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { test } from 'node:test';
import tls from 'node:tls';

import {
  assertOk,
  defer,
  fileScope,
  HOST,
  makeCertificate,
  openSession,
  range,
  startGateway,
  until,
  within,
} from '../lib/index.mjs';
import { Connection, dial, HANDSHAKE, postText } from './wire.mjs';

const [certificate, renewed] = [await makeCertificate(fileScope()), await makeCertificate(fileScope())];
const renewal = { tls: { cert: renewed.certFile, key: renewed.keyFile } };
const ca = [certificate.cert, renewed.cert];
const gateway = await startGateway(fileScope(), { workers: 1 }, { certificate });

/** A TLS connection, whose `ticket` is the last that it has got. */
async function dialSecure(scope, { port }, options) {
  const socket = tls.connect({ port, host: HOST, ca, ecdhCurve: 'X25519:P-256', ...options }).setNoDelay();
  const connection = new Connection(socket);
  socket.on('session', (ticket) => (connection.ticket = ticket));
  defer(scope, () => socket.destroy());
  await within('a TLS handshake', once(socket, 'secureConnect'));
  return connection;
}

/** Resolves to the status of the answer. */
async function ask(connection, text = postText(gateway, [HANDSHAKE])) {
  const count = connection.statuses.length + 1;
  await connection.write(text);
  return (await connection.waitForStatuses(count)).at(-1);
}

const hasCertificate = ({ socket }, { cert }) => socket.getPeerCertificate().raw.equals(new X509Certificate(cert).raw);

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  test(`${maxVersion}: a ticket is good on every worker and after a new certificate, but not elsewhere`, async (t) => {
    const server = await startGateway(t, { workers: 3, admin: true }, { certificate });
    const visit = async (target, session) => {
      const connection = await dialSecure(t, target, { maxVersion, session, ALPNProtocols: ['h2', 'http/1.1'] });
      assert.equal(connection.socket.alpnProtocol, 'http/1.1');
      assert.equal(await ask(connection), 200);
      return connection;
    };
    const { ticket } = await visit(server);
    for (let worker = 0; worker < 3; worker++) assert.ok((await visit(server, ticket)).socket.isSessionReused());
    await server.reload(renewal);
    let full = 1;
    await until('the new certificate', async () => full++ && hasCertificate(await visit(server), renewed));
    for (let worker = 0; worker < 3; worker++) assert.ok((await visit(server, ticket)).socket.isSessionReused());
    assert.ok(!(await visit(gateway, ticket)).socket.isSessionReused());

    await assert.rejects(dialSecure(t, server, { maxVersion, ciphers: 'PSK:TLS_AES_128_CCM_8_SHA256' }));
    assert.equal(await server.metric('cometgw_tls_resumptions_total'), 6);
    assert.equal(await server.metric('cometgw_tls_handshakes_total'), 6 + full);
  });
}

/** Starts a handshake, and resolves once the gateway has answered it. The client goes on only after `finish()`. */
async function beginHandshake(scope, server, options) {
  const wire = await dial(scope, server);
  const socket = new Duplex({ read() {}, write: (bytes, _, done) => wire.socket.write(bytes, done) });
  const secure = dialSecure(scope, server, { socket, ...options });
  secure.catch(() => {});
  await wire.waitFor('an answer to the hello', () => wire.text);
  const finish = () => {
    socket.push(wire.text, 'latin1');
    wire.socket.on('data', (bytes) => socket.push(bytes));
    return secure;
  };
  return { wire, finish };
}

test('a handshake outlives the certificate that it began with', async (t) => {
  const server = await startGateway(t, { workers: 1, limits: { request_timeout: '5m' } }, { certificate });
  const begun = [];
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) begun.push(await beginHandshake(t, server, { maxVersion }));
  await beginHandshake(t, server); // this one is still open when the gateway stops
  await server.reload(renewal);
  await until('the new certificate', async () => hasCertificate(await dialSecure(t, server), renewed));
  for (const { finish } of begun) assert.equal(await ask(await finish()), 200);
});

test('a handshake that stops short is closed after limits.request_timeout', async (t) => {
  const server = await startGateway(t, { limits: { request_timeout: '1s' } }, { certificate });
  const [silent, cut] = [await dial(t, server), await dial(t, server)];
  await cut.write(Buffer.from([0x16, 3, 1, 0, 100, 1]));
  for (const connection of [silent, cut]) await connection.waitForClose();
});

/** Resolves to a record with a ClientHello. */
function makeHello(scope) {
  return new Promise((write) => {
    const socket = tls.connect({ socket: new Duplex({ read() {}, write }), ecdhCurve: 'X25519:P-256' });
    defer(scope, () => socket.destroy());
  });
}

test('a hello may come in several records at once', async (t) => {
  const hello = await makeHello(t);
  const recordOf = (part) => [...hello.subarray(0, 3), part.length >> 8, part.length & 0xff, ...part];
  const parts = [hello.subarray(5, 50), hello.subarray(50, 100), hello.subarray(100)];
  const connection = await dial(t, gateway);
  await connection.write(Buffer.from(parts.flatMap(recordOf)));
  await connection.waitFor('a record of the handshake', () => connection.text.startsWith('\x16'));
});

test('a crowd of handshakes is served in slices, with deliveries in between', async (t) => {
  const CROWD = 100;
  const settings = { workers: 1, limits: { request_timeout: '5m' }, session: { timeout: '5m' } };
  const server = await startGateway(t, settings, { certificate });
  const client = await openSession(t, server);
  await client.subscribe('/crowd');
  const [poll, publisher] = [await dialSecure(t, server), await dialSecure(t, server)];
  await poll.write(postText(server, [client.stamp({ channel: '/meta/connect', advice: { timeout: 300_000 } })]));
  const hello = await makeHello(t);
  const crowd = [];
  for (let n = 0; n < CROWD; n++) crowd.push(await dial(t, server));
  await openSession(t, server); // by now it has accepted them all, and holds the poll

  // The hellos, and then the publish, wait in the kernel, so the gateway meets them in that order.
  server.child.signal('SIGSTOP');
  for (const connection of crowd) await connection.write(hello);
  const order = [];
  for (const { socket } of crowd) socket.once('data', () => order.push('hello'));
  poll.socket.once('data', () => order.push('delivery'));
  await publisher.write(postText(server, [client.stamp({ channel: '/crowd', data: 'news' })]));
  server.child.signal('SIGCONT');
  for (let n = 0; n <= CROWD; n++) await until(`answer ${n + 1}`, () => order.length > n);
  assert.ok(order.indexOf('delivery') < CROWD / 2, `it came after ${order.indexOf('delivery')} handshakes`);
  await poll.waitForText(/"news"/);
});

test('heads may grow on one connection, and come in many records', async (t) => {
  const connection = await dialSecure(t, gateway);
  for (const size of [0, 700, 1400, 3000, 7000, 15_000, 0]) {
    const pieces = postText(gateway, [HANDSHAKE], { Cookie: 'c'.repeat(size) }).match(/^..|.{1,900}/gs);
    if (size % 1400) for (const piece of pieces.splice(0, pieces.length - 1)) await connection.write(piece);
    assert.equal(await ask(connection, pieces.join('')), 200, String(size));
  }
});

test('a head over limits.header_size gets 431, first on its connection or later', async (t) => {
  for (const isReused of [false, true]) {
    const connection = await dialSecure(t, gateway);
    if (isReused) await ask(connection);
    assert.equal(await ask(connection, postText(gateway, [HANDSHAKE], { Cookie: 'c'.repeat(17_000) })), 431);
  }
});

test('a head of more than one read is taken whole', async (t) => {
  const server = await startGateway(t, { limits: { header_size: '100KB' } }, { certificate });
  const connection = await dialSecure(t, server);
  for (const size of [0, 90_000, 90_000])
    assert.equal(await ask(connection, postText(server, [HANDSHAKE], { Cookie: 'c'.repeat(size) })), 200);
});

test('a pipeline is answered whole and in order', async (t) => {
  const client = await openSession(t, gateway);
  const ids = range(200, (n) => `r${n}`);
  const texts = ids.map((id) => postText(gateway, [client.stamp({ channel: '/meta/unsubscribe', subscription: '/a', id })]));
  const connection = await dialSecure(t, gateway);
  await ask(connection);
  await connection.write(texts.join(''));
  await connection.waitForText(/"r199"/);
  assert.deepEqual(connection.text.match(/(?<=")r\d+(?=")/g), ids);
});

test('a client that ends its session is answered first, and a poll that it leaves loses nothing', async (t) => {
  const connection = await dialSecure(t, gateway);
  await ask(connection);
  connection.socket.end(postText(gateway, [HANDSHAKE]));
  await connection.waitForClose();
  assert.deepEqual(connection.statuses, [200, 200]);

  const client = await openSession(t, gateway);
  await client.subscribe('/left');
  const poll = await dialSecure(t, gateway);
  poll.socket.end(postText(gateway, [client.stamp({ channel: '/meta/connect', advice: { timeout: 60_000 } })]));
  await poll.waitForClose();
  assertOk(await (await openSession(t, gateway)).publish('/left', 'kept'));
  assert.deepEqual(await client.listen().receive(1), ['kept']);
});
