// More clients than the limit on open files has room for.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import tls from 'node:tls';

import WebSocket from 'ws';

import { startBroker } from '../lib/broker.mjs';
import { defer, HOST, makeCertificate, openSubscriber, range, startGateway, startRelay, until } from '../lib/index.mjs';
import { askAdmin, waitForMetric } from './support.mjs';

const LIMIT = 256;
const RESERVED = 32;
const prefix = ['prlimit', `--nofile=${LIMIT}`];
const limits = { request_timeout: '5m' };

const freeDescriptors = ({ pid }) => LIMIT - fs.readdirSync(`/proc/${pid}/fd`).length;

/** Connects `count` clients, and has them all upgrade at one moment, once the gateway has stopped accepting. */
async function openCrowd(t, gateway, count) {
  const connections = range(count, () => net.connect(gateway.port, HOST).on('error', () => {}));
  defer(t, () => connections.forEach((connection) => connection.destroy()));
  await Promise.all(connections.map((connection) => once(connection, 'connect')));
  await gateway.waitForLog(/out of descriptors/);

  const crowd = { open: [], failures: [] };
  gateway.child.signal('SIGSTOP');
  for (const socket of connections) {
    const createConnection = () => (gateway.ca ? tls.connect({ socket, host: HOST, ca: gateway.ca }) : socket);
    const client = new WebSocket(gateway.url.replace('http', 'ws'), { createConnection });
    client.on('open', () => crowd.open.push(client)).on('error', ({ message }) => crowd.failures.push(message));
  }
  await new Promise(setImmediate);
  gateway.child.signal('SIGCONT');
  crowd.waitForOpen = (least) =>
    until(
      () => `${least} WebSockets, not ${crowd.open.length}`,
      () => assert.deepEqual(crowd.failures, []) ?? crowd.open.length >= least,
    );
  return crowd;
}

async function assertAnswers(client) {
  client.send(JSON.stringify([{ channel: '/meta/handshake', version: '1.0', supportedConnectionTypes: ['websocket'] }]));
  assert.match(String((await once(client, 'message'))[0]), /"successful":true/);
}

// The library relays a WebSocket's TLS through two more descriptors, unless the fast path is on.
for (const [fastPath, isSecure, fitting] of [
  [true, false, 174],
  [false, false, 162],
  [true, true, 174],
  [false, true, 54],
]) {
  test(`WebSockets fill the limit and the rest wait: fast path ${fastPath}, TLS ${isSecure}`, async (t) => {
    const certificate = isSecure ? await makeCertificate(t) : undefined;
    const gateway = await startGateway(t, { admin: true, limits, http_fast_path: fastPath }, { prefix, certificate });
    const count = Math.round(fitting * 1.4);
    const crowd = await openCrowd(t, gateway, count);
    await crowd.waitForOpen(fitting);
    await Promise.all(crowd.open.map(assertAnswers));

    // Each that leaves lets another in, and none of them gets a reserved descriptor.
    for (let left = 0; crowd.open.length < count; left += 20) {
      assert.ok(freeDescriptors(gateway) >= RESERVED - 8, `${freeDescriptors(gateway)} are free`);
      for (const client of crowd.open.slice(left, left + 20)) client.close();
      await crowd.waitForOpen(Math.min(count, fitting + left + 20));
    }
    for (const client of crowd.open) client.close();
    await waitForMetric(gateway, 'cometgw_connections', {}, 0);
  });
}

test('with every descriptor for clients in use, the admin port, a reload, the store and a reconnect work', async (t) => {
  const broker = await startBroker(t);
  const relay = await startRelay(t, broker);
  const brokers = { main: { ...broker.settings, url: `amqp://${HOST}:${relay.port}` } };
  const feed = { channel: '/feed', topic: 'feed', subscribe: 'anyone', publish: 'anyone' };
  const gateway = await startGateway(t, { admin: true, limits, brokers, data_dir: 'data', routes: [feed] }, { prefix });
  const early = await openSubscriber(t, gateway, '/feed', { transport: 'websocket' });
  await (await openCrowd(t, gateway, 300)).waitForOpen(155);

  const probes = range(12, () => askAdmin(gateway, '/healthz'));
  for (const { status } of await Promise.all(probes)) assert.equal(status, 200);
  const kept = { ...feed, channel: '/kept', topic: 'kept', persistence: 'durable', history: { messages: 10 } };
  assert.match(await gateway.reload({ routes: [feed, kept] }), /reloaded/);
  relay.cut();
  await waitForMetric(gateway, 'cometgw_broker_connects_total', {}, 2);
  await waitForMetric(gateway, 'cometgw_route_up', {}, 2);
  await early.subscribe('/kept');
  await early.publish('/kept', 'stored');
  await early.receiveThrough('stored');
});
