// The two ways in which a turn's small writes leave: through io_uring, and by plain sends.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import {
  fileScope,
  makeCertificate,
  openSession,
  openStream,
  range,
  ROOT,
  startGateway,
  until,
  within,
} from '../lib/index.mjs';

const certificate = await makeCertificate(fileScope());
const SETTINGS = { admin: true, drain: '30s', limits: { queue_size: '100MB', request_timeout: '10m', publish_rate: 0 } };

async function openSocket(t, gateway) {
  const session = await openSession(t, gateway, { transport: 'websocket' });
  await session.subscribe('/a');
  return session;
}

const numbersOf = async (client, count) => (await client.receive(count)).map(({ n }) => n);

/** Skips the test where the machine itself forbids io_uring. */
async function hasIoUring(t, gateway) {
  const [, refusal] = await gateway.waitForLog(/send through io_uring|(io_uring is not available.*)/);
  if (refusal) t.skip(refusal);
  return !refusal;
}

for (const [way, usesIoUring] of Object.entries({ io_uring: true, 'plain sends': false })) {
  for (const [scheme, options] of Object.entries({ plain: {}, TLS: { certificate } })) {
    test(`${way}, ${scheme}: readers that stall, half close or vanish cost nobody a message or its order`, async (t) => {
      const gateway = await startGateway(t, { ...SETTINGS, io_uring: usesIoUring }, options);
      if (usesIoUring && !(await hasIoUring(t, gateway))) return;
      assert.equal(await gateway.metric('cometgw_io_uring_workers'), usesIoUring ? 2 : 0);
      const [sockets, streams] = [[], []];
      while (sockets.length < 8) {
        sockets.push(await openSocket(t, gateway));
        streams.push(await openStream(t, gateway, '/a'));
      }
      const rawAt = (index) => [sockets[index].socket._socket, streams[index].response.socket];
      const stalled = [1, 2].flatMap((index) => [sockets[index].socket, streams[index].response]);
      for (const source of [...stalled, sockets[7].socket, streams[7].response]) source.pause();

      // Each is small enough for a batch. Every tenth goes past it, and must not overtake it.
      let count = 0;
      const publish = () => sockets[0].publish('/a', { n: count++, fill: 'x'.repeat(count % 10 ? 9000 : 20_000) });
      const publishSome = () => range(10).reduce((before) => before.then(publish), Promise.resolve());
      await publishSome();
      for (const raw of [...rawAt(4), ...rawAt(5)]) raw.end();
      await publishSome();
      for (const raw of rawAt(6)) raw.destroy();
      await until('the stalled readers to fall behind', async () => {
        await publishSome();
        return (await gateway.metric('cometgw_queued_bytes')) > 400_000;
      });
      for (const raw of rawAt(7)) raw.destroy(); // with bytes unread, which is a reset
      await publishSome();
      for (const source of stalled) source.resume();
      await Promise.all(range(20, publish));

      const stayed = [...sockets.slice(0, 4), ...streams.slice(0, 4)];
      for (const client of stayed) assert.deepEqual(await numbersOf(client, count), range(count));
      for (const client of [...sockets.slice(4), ...streams.slice(4)])
        assert.deepEqual(await numbersOf(client, 0), range(client.deliveries.length));
      await until('those who left to be gone', async () => (await gateway.metric('cometgw_connections')) === stayed.length);

      await gateway.stop();
      for (const { closed } of sockets.slice(0, 4)) assert.equal(await within('the close', closed), 1001);
      for (const stream of streams.slice(0, 4)) assert.equal(await stream.waitForEnd(), 'finished');
    });
  }
}

const FILTERS = [
  ["Docker's filter", 'docker', {}, /1 of 1 workers use plain sends, as io_uring is not available: Operation not permitted/],
  ['a filter that allows only the set-up', 'only-setup', {}, /use plain sends, as io_uring is not available/],
  ['a filter that kills, with io_uring: false', 'kill', { io_uring: false }, /use plain sends, as io_uring is false/],
  ['a ring that fails at its first batch', 'no-submissions', {}, /goes on with plain sends, as io_uring failed/],
];

for (const [what, rule, settings, line] of FILTERS) {
  test(`under ${what}, plain sends deliver all`, async (t) => {
    const prefix = ['python3', path.join(ROOT, 'tests/e2e/clients/seccomp.py'), rule];
    const gateway = await startGateway(t, { ...SETTINGS, workers: 1, ...settings }, { prefix });
    if (rule === 'no-submissions' && !(await hasIoUring(t, gateway))) return;
    const clients = [await openSocket(t, gateway), await openSocket(t, gateway), await openStream(t, gateway, '/a')];
    for (const n of range(3)) await clients[0].publish('/a', { n });
    for (const client of clients) assert.deepEqual(await numbersOf(client, 3), range(3));
    await gateway.waitForLog(line);
    assert.equal(await gateway.metric('cometgw_io_uring_workers'), 0);
  });
}
