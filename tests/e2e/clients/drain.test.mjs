// SIGTERM and SIGINT, as clients see them.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertRefused,
  freePort,
  makeCertificate,
  OPEN_ROUTE,
  openEvents,
  openSession,
  openStream,
  openSubscriber,
  startGateway,
  TRANSPORTS,
  until,
  within,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { dial, holdConnect } from './wire.mjs';

for (const [signal, scheme] of [
  ['SIGTERM', 'plain'],
  ['SIGINT', 'TLS'],
]) {
  test(`${signal} sends every ${scheme} client elsewhere, and exits 0`, async (t) => {
    const certificate = scheme === 'TLS' ? await makeCertificate(t) : undefined;
    const gateway = await startGateway(t, { drain: '500ms', session: { timeout: '60s' } }, { certificate });
    const [poller, socket] = await Promise.all(TRANSPORTS.map((transport) => openSession(t, gateway, { transport })));
    const held = [await holdConnect(poller), await holdConnect(socket)];
    const { clientId } = await openSession(t, gateway);
    const streams = [await openStream(t, gateway, '/a'), await openEvents(t, `${gateway.url}/${clientId}`, gateway)];

    await gateway.stop(signal);
    for (const { reply } of held) assert.match((await reply).advice.reconnect, /retry|handshake/);
    for (const stream of streams) assert.equal(await stream.waitForEnd(), 'finished');
    assert.equal(await within('the close', socket.closed), 1001);
  });
}

test('a client that never finishes its request does not keep the gateway alive', async (t) => {
  const gateway = await startGateway(t, { drain: '300ms', limits: { request_timeout: '10m' } });
  const connection = await dial(t, gateway);
  await connection.write('POST /cometd HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 100\r\n\r\n');
  await connection.waitForStatuses(1);
  await gateway.stop();
  await connection.waitForClose();
});

test('a request that still waits when the drain ends gets its reply', async (t) => {
  const brokers = { absent: { url: `amqp://127.0.0.1:${await freePort()}`, dialect: 'activemq' } };
  const routes = [{ channel: '/prices', topic: 'prices', subscribe: 'anyone' }, OPEN_ROUTE];
  const gateway = await startGateway(t, { drain: '500ms', brokers, routes });
  const witness = await openSubscriber(t, gateway, '/begun');
  const sessions = await Promise.all(TRANSPORTS.map((transport) => openSession(t, gateway, { transport })));
  const batch = [
    { channel: '/begun', data: 1 },
    { channel: '/meta/subscribe', subscription: '/prices' },
  ];
  const replies = Promise.all(sessions.map((session) => session.sendBatch(batch)));
  await witness.receive(sessions.length);

  const [answered] = await Promise.all([replies, gateway.stop()]);
  for (const [, subscribe] of answered) assertRefused(subscribe, 402);
});

test('stock clients find their way back after a restart', async (t) => {
  const gateway = await startGateway(t, { drain: '300ms' });
  const fayes = await Promise.all(TRANSPORTS.map((transport) => openFaye(t, gateway, { transport })));
  const cometds = await Promise.all(TRANSPORTS.map((transport) => openCometD(t, gateway, { transport })));
  const oldIds = cometds.map(({ client }) => client.getClientId());
  for (const faye of fayes) await faye.subscribe('/back');

  await gateway.restart();
  for (const [index, cometd] of cometds.entries()) {
    const isBack = () => ![null, oldIds[index]].includes(cometd.client.getClientId());
    await cometd.waitFor('a new session', isBack);
  }
  // Faye subscribes again by itself, and does not say when.
  await until('Faye to hear again', async () => {
    await cometds[0].publish('/back', 'anyone there?');
    return fayes.every((faye) => faye.deliveries.length > 0);
  });
});
