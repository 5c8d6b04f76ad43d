// limits.sessions_per_address also bounds an address's connections. Each address here is one of loopback's.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';

import WebSocket from 'ws';

import { defer, HOST, makeCertificate, range, request, startGateway, until } from '../lib/index.mjs';
import { waitForMetric } from './support.mjs';

const MOST = 10;
const limits = { sessions_per_address: 1, request_timeout: '5m' };

async function connectFrom(t, { port }, localAddress) {
  const socket = net.connect({ port, host: HOST, localAddress }).on('error', () => {});
  defer(t, () => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

/** Sends a GET, and resolves to the status, or to undefined if the connection is closed instead. */
function statusOn(socket, target = '/cometd/cometgw.d.ts', header = 'Accept: */*') {
  socket.write(`GET ${target} HTTP/1.1\r\nHost: a\r\n${header}\r\n\r\n`);
  return new Promise((resolve) => {
    socket.once('data', (bytes) => resolve(Number(String(bytes).split(' ')[1]))).once('close', () => resolve());
  });
}

/** Resolves to the open WebSocket, or to the status that refuses it. */
function upgrade(t, { url, ca }, options) {
  const client = new WebSocket(url.replace('http', 'ws'), { ca, ...options }).on('error', () => {});
  defer(t, () => client.terminate());
  return new Promise((resolve) => {
    client.on('open', () => resolve(client)).on('unexpected-response', (_, { statusCode }) => resolve(statusCode));
  });
}

async function upgradeAll(t, gateway, options) {
  const clients = [];
  const open = async () => clients.push(await upgrade(t, gateway, options));
  while (clients.length < MOST) await open();
  for (const client of clients) assert.equal(client.readyState, WebSocket.OPEN, String(client));
  return clients;
}

test('idle connections count over all workers, and those past the limit are refused or closed', async (t) => {
  const gateway = await startGateway(t, { admin: true, limits });
  const connect = (address = '127.0.0.2') => connectFrom(t, gateway, address);
  const idle = await Promise.all(range(MOST, () => connect()));
  await waitForMetric(gateway, 'cometgw_connections', {}, MOST);

  assert.equal(await statusOn(await connect()), 429);
  assert.equal(await gateway.metric('cometgw_refused_total', { reason: 'rate_limited' }), 1);
  await gateway.waitForLog(/127\.0\.0\.2 has the 10 connections/);
  const flood = await Promise.all(range(300, () => connect()));
  assert.ok((await gateway.metric('cometgw_connections')) <= MOST + 2 * 65);
  assert.equal(await statusOn(await connect('127.0.0.3')), 200);
  await until('the flood to be closed', () => flood.every((socket) => socket.destroyed));

  // A head that outgrows its connection's memory pool moves the socket, which must keep its place.
  for (const socket of idle) assert.equal(await statusOn(socket, '/none'), 404);
  assert.equal(await statusOn(idle[0], '/none', `Cookie: a=${'a'.repeat(9000)}`), 404);
  idle[1].destroy();
  await until('room for one', async () => (await statusOn(await connect())) === 200);
  assert.equal(await statusOn(await connect()), 429);
});

test("another site's EventSource past the limit can read that it should try again, by GET and by POST", async (t) => {
  const Origin = 'https://app.example';
  const gateway = await startGateway(t, { admin: true, origins: [Origin], limits });
  await Promise.all(range(MOST, () => connectFrom(t, gateway, '127.0.0.2')));
  await waitForMetric(gateway, 'cometgw_connections', {}, MOST);
  for (const how of [{}, { method: 'POST', body: '{"channels":["/a"]}' }]) {
    const options = { ...how, localAddress: '127.0.0.2', headers: { Origin, Accept: 'text/event-stream' } };
    const { status, headers, text } = await request(`${gateway.url}/stream?channel=/a`, options);
    assert.deepEqual([status, headers['access-control-allow-origin']], [200, Origin]);
    assert.match(text, /^retry: .*\n.*"code":429/);
  }
});

for (const fastPath of [true, false]) {
  for (const isSecure of [false, true]) {
    test(`WebSockets that never shake hands count until they close: fast path ${fastPath}, TLS ${isSecure}`, async (t) => {
      const certificate = isSecure ? await makeCertificate(t) : undefined;
      const session = { heartbeat: '1s' }; // only a ping shows the library's TLS relay that its peer has vanished
      const gateway = await startGateway(t, { limits, session, http_fast_path: fastPath }, { certificate });
      const from = { localAddress: '127.0.0.2' };
      const clients = await upgradeAll(t, gateway, from);
      assert.equal(await upgrade(t, gateway, from), 429);
      clients[0].close();
      clients[1].terminate();
      for (let n = 0; n < 2; n++) await until('room', async () => (await upgrade(t, gateway, from)) !== 429);
      assert.equal(await upgrade(t, gateway, from), 429);
    });
  }

  test(`a proxy is not counted, but what stays open through it is: fast path ${fastPath}`, async (t) => {
    const gateway = await startGateway(t, { limits, trusted_proxies: HOST, http_fast_path: fastPath });
    const from = (address) => ({ headers: { 'X-Forwarded-For': address } });
    await Promise.all(range(2 * MOST, () => connectFrom(t, gateway, HOST)));
    const clients = await upgradeAll(t, gateway, from('2001:db8::1'));
    assert.equal(await upgrade(t, gateway, from('2001:db8::2')), 429);
    assert.notEqual(await upgrade(t, gateway, from('2001:db8:1::1')), 429);
    assert.equal((await request(`${gateway.url}/cometgw.js`, from('2001:db8::1'))).status, 200);

    const [stream, header] = ['/cometd/stream?channel=/a', 'X-Forwarded-For: 2001:db8::3'];
    assert.equal(await statusOn(await connectFrom(t, gateway, HOST), stream, header), 429);
    clients[0].close();
    let socket;
    await until('room', async () => (await statusOn((socket = await connectFrom(t, gateway, HOST)), stream, header)) === 200);
    assert.equal(await upgrade(t, gateway, from('2001:db8::2')), 429);
    socket.destroy();
    await until('room again', async () => (await upgrade(t, gateway, from('2001:db8::2'))) !== 429);
  });
}

test('the limit is off by default, and follows a reload', async (t) => {
  const gateway = await startGateway(t, { workers: 1 });
  const sockets = await Promise.all(range(MOST + 1, () => connectFrom(t, gateway, '127.0.0.2')));
  for (const socket of sockets) assert.equal(await statusOn(socket, '/none'), 404);
  await gateway.reload({ limits });
  const statuses = [];
  for (const socket of sockets) statuses.push(await statusOn(socket, '/none'));
  assert.deepEqual(statuses, [...range(MOST, () => 404), 429]);
});
