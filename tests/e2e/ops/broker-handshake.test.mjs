// Answers to the gateway's open frame that no test broker can be made to give, from a scripted AMQP peer.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import rhea from 'rhea';

import { defer, freePort, HOST, makeCertificate, prepareGateway } from '../lib/index.mjs';

/** `refuse(open)` returns the error to close a connection with, or nothing to keep it. */
async function startPeer(scope, refuse = () => {}, certificate = undefined) {
  const peer = { port: await freePort(), logins: 0 };
  const container = rhea.create_container();
  container.sasl_server_mechanisms.enable_plain(() => ++peer.logins > 0);
  container.on('connection_open', ({ connection }) => {
    const error = refuse(connection.remote.open);
    if (!error) return;
    connection.local.open.properties = { 'amqp:connection-establishment-failed': true };
    connection.close(error);
  });
  for (const event of ['disconnected', 'error', 'protocol_error']) container.on(event, () => {});
  const tls = certificate && { transport: 'tls', cert: certificate.cert, key: certificate.key };
  const server = container.listen({ host: HOST, port: peer.port, ...tls });
  await once(server, 'listening');
  defer(scope, () => server.close());
  return peer;
}

const redirectTo = (host, port, more) => ({
  condition: 'amqp:connection:redirect',
  info: { 'network-host': host, port, ...more },
});

async function doctor(scope, url, more) {
  const main = { url, user: 'gateway', password: 'secret', ...more };
  return (await (await prepareGateway(scope, { brokers: { main } })).run('doctor')).output;
}

test('five redirects are followed, and a sixth is not', async (t) => {
  const chain = [await startPeer(t)];
  while (chain.length < 7) {
    const { port } = chain.at(-1);
    chain.push(await startPeer(t, () => redirectTo(HOST, port)));
  }
  assert.match(await doctor(t, `amqp://${HOST}:${chain[6].port}`), /^FAULT .*redirected more than 5 times/m);
  assert.equal(chain[0].logins, 0);
  assert.match(await doctor(t, `amqp://${HOST}:${chain[5].port}`), new RegExp(`^ok .*:${chain[0].port} `, 'm'));
});

test('without TLS, a redirect takes the password only to a host in the file', async (t) => {
  const member = await startPeer(t);
  const router = await startPeer(t, () => redirectTo(HOST, member.port));
  assert.match(await doctor(t, `amqp://localhost:${router.port}`), /^FAULT .*use amqps:\/\/, or add that host/m);
  assert.equal(member.logins, 0);
});

test('with TLS, a redirect is followed with TLS, and its certificate is checked', async (t) => {
  const certificate = await makeCertificate(t);
  const through = async (member) => {
    const router = await startPeer(t, () => redirectTo('localhost', member.port, { scheme: 'amqp' }), certificate);
    return doctor(t, `amqps://localhost:${router.port}`, { ca: certificate.certFile });
  };
  assert.match(await through(await startPeer(t, undefined, certificate)), /^ok .*connected/m);

  const stranger = await startPeer(t, undefined, await makeCertificate(t));
  assert.match(await through(stranger), /^FAULT .*\(redirected\): .*certificate/m);
  const plain = await startPeer(t);
  assert.match(await through(plain), /^FAULT .*amqps:.*\(redirected\)/m);
  assert.deepEqual([stranger.logins, plain.logins], [0, 0]);
});

test('a redirect to no valid host or port is named as such', async (t) => {
  const port = await freePort();
  for (const target of [['a\nb', port], ['x'.repeat(256), port], [undefined, port], [HOST, 65536], [HOST, 'port']]) {
    const router = await startPeer(t, () => redirectTo(...target));
    assert.match(await doctor(t, `amqp://${HOST}:${router.port}`), /^FAULT .*no valid host and port/m);
  }
});

test('the default idle_timeout suits Azure Service Bus, and a shorter one is named as the cause', async (t) => {
  // The service refuses an open frame that asks for heartbeats more often than every 10 s.
  const { port } = await startPeer(t, ({ idle_time_out: asked }) =>
    asked < 10_000
      ? { condition: 'amqp:internal-error', description: `Idle timeout value (${asked} ms) is not supported` }
      : undefined,
  );
  assert.match(await doctor(t, `amqp://${HOST}:${port}`), /^ok .*connected/m);
  assert.match(await doctor(t, `amqp://${HOST}:${port}`, { idle_timeout: '19s' }), /^FAULT .*set "idle_timeout"/m);
});
