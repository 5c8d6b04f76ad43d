import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { newSession, openSession, openStream, openSubscriber, range, startGateway, TRANSPORTS } from '../lib/index.mjs';
import { until } from '../lib/index.mjs';
import { askAdmin } from './support.mjs';

test('clients are released over the window and told to come back, and no new one is taken', async (t) => {
  const windowMs = 3000;
  const gateway = await startGateway(t, { admin: true, drain: `${windowMs}ms` });
  const sessions = await Promise.all(
    range(40, (i) => openSubscriber(t, gateway, '/a', { transport: TRANSPORTS[i % TRANSPORTS.length] })),
  );
  const stream = await openStream(t, gateway, '/a');

  gateway.child.signal('SIGTERM');
  await until('/readyz to fail', async () => (await askAdmin(gateway, '/readyz')).status === 503);
  assert.equal((await askAdmin(gateway, '/healthz')).status, 200);
  const refusal = await newSession(t, gateway).handshake();
  assert.equal(refusal.successful, false);
  assert.notEqual(refusal.advice?.reconnect, 'none');

  const times = await Promise.all(sessions.map((session) => session.waitForEnd().then(() => performance.now())));
  const busiest = Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + windowMs / 5).length));
  assert.ok(busiest < sessions.length * 0.7, `${busiest} were released in a fifth of the window`);
  for (const { ended } of sessions) assert.equal(ended.advice?.reconnect, 'handshake', JSON.stringify(ended));
  assert.equal(await stream.waitForEnd(), 'finished');
  await gateway.waitForExit();
});

test('an idle gateway does not wait out the window, and SIGINT drains too', async (t) => {
  await (await startGateway(t, { drain: '10m' })).stop('SIGINT');
});

test('a job that was not confirmed goes back to the broker', async (t) => {
  const broker = await startBroker(t);
  const gateway = await startGateway(t, {
    brokers: { main: broker.settings },
    routes: [{ channel: '/jobs', queue: 'jobs', subscribe: 'anyone' }],
  });
  const peer = await broker.openPeer(t);
  const worker = await openSession(t, gateway, { ack: true });
  await worker.subscribe('/jobs');
  for (const text of ['confirmed', 'only received']) {
    await peer.send({ queue: 'jobs', text });
    await until(text, async () => (await worker.connectNow()) && worker.data().includes(text));
  }
  await gateway.stop();
  await peer.send({ queue: 'jobs', text: 'last' });
  assert.deepEqual(await (await peer.listen({ queue: 'jobs' })).receiveThrough('last'), ['only received', 'last']);
});
