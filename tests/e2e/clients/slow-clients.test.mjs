// Clients that dawdle, stop reading, vanish or come in crowds cost a bounded amount, and delay nobody else.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  assertOk,
  makeCertificate,
  newSession,
  openSession,
  openStream,
  openSubscriber,
  range,
  request,
  startGateway,
  until,
  within,
} from '../lib/index.mjs';
import { dial, HANDSHAKE, holdConnect, postText } from './wire.mjs';

const countOf = (gateway, folder) => fs.readdirSync(`/proc/${gateway.pid}/${folder}`).length;

/** The kernel's sockets on the gateway's side of its connections. One that it has closed has no inode. */
function socketsOf(gateway) {
  const port = `:${gateway.port.toString(16).toUpperCase().padStart(4, '0')}`;
  const rows = fs.readFileSync('/proc/net/tcp', 'utf8').trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, local, , state]) => local.endsWith(port) && state !== '0A')
    .map(([, , , , queues, , , , , inode]) => ({ isOpen: inode !== '0', unsent: parseInt(queues, 16) }));
}

const connectionsOf = (gateway) => socketsOf(gateway).filter(({ isOpen }) => isOpen).length;

const waitForConnections = (gateway, count) =>
  until(
    () => `${count} connections, not ${connectionsOf(gateway)}`,
    () => connectionsOf(gateway) === count,
    { interval: 50 },
  );

/** In hundredths of a second. */
function cpuTimeOf(gateway) {
  const fields = fs.readFileSync(`/proc/${gateway.pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

async function assertServed(client, data) {
  await client.publish('/served', data);
  await client.receiveThrough(data);
}

test('a request that takes longer than limits.request_timeout is cut, however it trickles', async (t) => {
  const gateway = await startGateway(t, { session: { timeout: '60s' }, limits: { request_timeout: '1s' } });
  const others = [
    await openSubscriber(t, gateway, '/served'),
    await openSubscriber(t, gateway, '/served', { transport: 'websocket' }),
  ];
  const stream = await openStream(t, gateway, '/served');
  const post = 'POST /cometd HTTP/1.1\r\nHost: a\r\n';
  const openings = [
    `${post}X-Slow: `,
    `${post}Content-Length: 9000\r\n\r\n`,
    `${postText(gateway, [HANDSHAKE])}${post}X: `,
  ];

  const start = performance.now();
  const silent = await dial(t, gateway);
  const trickle = async (opening) => {
    const connection = await dial(t, gateway);
    await connection.write(opening);
    await until('the cut', async () => connection.closed || void (await connection.write('a')), { interval: 100 });
    assert.ok(performance.now() - start >= 900, 'cut early');
  };
  await Promise.all(openings.map(trickle));
  await silent.waitForClose();

  // Those were held or idle all the while, which is not slowness.
  for (const client of others) await assertServed(client, client.transport);
  await stream.receive(2);
});

test('a request within limits.request_timeout is served, and each request has its own time', async (t) => {
  const gateway = await startGateway(t, { limits: { request_timeout: '2s' } });
  const connection = await dial(t, gateway);
  const text = postText(gateway, [HANDSHAKE]);
  for (const count of [1, 2]) {
    await connection.write(text.slice(0, -5));
    await sleep(1200); // the slowness under test
    await connection.write(text.slice(-5));
    await connection.waitForStatuses(count);
  }
  assert.deepEqual(connection.statuses, [200, 200]);
});

test('a WebSocket message that is never finished is cut too', async (t) => {
  const gateway = await startGateway(t, { limits: { request_timeout: '1s' } });
  const { socket, closed } = await openSession(t, gateway, { transport: 'websocket' });
  socket.send('[{"channel":', { fin: false });
  assert.equal(await within('the close', closed), 1008);
});

test('a TLS handshake that stalls is cut too', async (t) => {
  const certificate = await makeCertificate(t);
  const gateway = await startGateway(t, { limits: { request_timeout: '1s' } }, { certificate });
  const connection = await dial(t, gateway);
  await connection.write(Buffer.of(0x16, 0x03, 0x01, 0x02, 0x00, 0x01));
  await connection.waitForClose();
});

/** Opens a WebSocket and a plain stream that stop reading, and a third client that reads on. */
async function openStalledReaders(t, gateway) {
  const socket = await openSession(t, gateway, { transport: 'websocket' });
  await socket.subscribe('/flood');
  socket.socket.pause();
  (await openStream(t, gateway, '/flood')).response.pause();
  return openSubscriber(t, gateway, ['/flood', '/served'], { transport: 'websocket' });
}

/** Publishes more than the kernel's buffers hold, as fast as `reader` takes it. */
async function flood(reader) {
  const data = 'x'.repeat(125_000);
  for (let count = 1; count <= 96; count++) {
    await reader.publish('/flood', data);
    await reader.receive(count);
  }
}

test('a reader that stalls, and whose session ends for another reason, still gets the last bytes', async (t) => {
  const gateway = await startGateway(t, { admin: true, limits: { queue_size: '100MB', request_timeout: '10m' } });
  const late = await openSession(t, gateway, { transport: 'websocket' });
  await late.subscribe('/flood');
  late.socket.pause();
  const reader = await openSubscriber(t, gateway, '/flood', { transport: 'websocket' });
  await flood(reader);
  const { sessions } = JSON.parse((await request(`${gateway.adminUrl}/api/sessions`)).text);
  for (const { handle } of sessions) await request(`${gateway.adminUrl}/api/sessions?handle=${handle}`, { method: 'DELETE' });
  await sleep(2500); // the slowness under test: longer than a session that was too slow would get
  late.socket.resume();
  assert.equal(await within('the close', late.closed), 1001);
});

for (const scheme of ['plain', 'TLS']) {
  test(`a ${scheme} reader that stalls past limits.queue_size loses its session and its socket`, async (t) => {
    const certificate = scheme === 'TLS' ? await makeCertificate(t) : undefined;
    const limits = { queue_size: '2MB', request_timeout: '10m' };
    const gateway = await startGateway(t, { admin: true, limits }, { certificate });
    await flood(await openStalledReaders(t, gateway));
    await until('both sessions to end', async () => (await gateway.metric('cometgw_sessions')) === 1);
    await waitForConnections(gateway, 1);
    await until('the kernel to hold nothing', () => socketsOf(gateway).every(({ unsent }) => !unsent));
  });

  test(`a ${scheme} reader that stalls and reads on misses nothing`, async (t) => {
    const certificate = scheme === 'TLS' ? await makeCertificate(t) : undefined;
    const gateway = await startGateway(t, { limits: { queue_size: '100MB', request_timeout: '10m' } }, { certificate });
    const options = { transport: 'websocket' };
    const [socket, stream] = [await openSubscriber(t, gateway, '/flood', options), await openStream(t, gateway, '/flood')];
    for (const source of [socket.socket, stream.response]) source.pause();
    const reader = await openSubscriber(t, gateway, '/flood', options);
    await flood(reader);
    await reader.publish('/flood', 'last');
    const sent = await reader.receiveThrough('last');
    for (const { unsent } of socketsOf(gateway)) assert.ok(unsent < 512 << 10, `the kernel holds ${unsent} bytes`);

    for (const source of [socket.socket, stream.response]) source.resume();
    for (const late of [socket, stream]) assert.deepEqual(await late.receive(sent.length), sent);
  });

  test(`a ${scheme} reader that stalls past limits.request_timeout loses its connection`, async (t) => {
    const certificate = scheme === 'TLS' ? await makeCertificate(t) : undefined;
    const gateway = await startGateway(t, { limits: { queue_size: '100MB', request_timeout: '2s' } }, { certificate });
    const reader = await openStalledReaders(t, gateway);
    const poller = await openSession(t, gateway);
    await poller.subscribe('/flood');
    poller.vanish();
    await flood(reader);

    const poll = await dial(t, gateway);
    poll.socket.pause();
    // One response would fit in the kernel's buffers.
    for (let n = 0; n < 32; n++) await poll.write(postText(gateway, [poller.stamp({ channel: '/meta/connect' })]));
    await waitForConnections(gateway, 1);
    await assertServed(reader, 'after');
  });
}

test('a WebSocket that asks without reading the answers is not buffered without end', async (t) => {
  const gateway = await startGateway(t, { limits: { request_timeout: '1s', publish_rate: 0 } });
  const { socket, clientId } = await openSession(t, gateway, { transport: 'websocket' });
  socket.pause();
  const text = JSON.stringify([{ channel: '/a', clientId, data: 1, id: 'i'.repeat(100_000) }]);
  for (let count = 0; count < 300; count++) socket.send(text);
  await waitForConnections(gateway, 0);
});

test('clients that vanish at any point leave nothing behind', async (t) => {
  const gateway = await startGateway(t, { admin: true, session: { timeout: '500ms', expiry: '1s' } });
  const upgrade = 'Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key';
  const texts = [
    postText(gateway, [HANDSHAKE]),
    'GET /cometd/stream?channel=/a HTTP/1.1\r\nHost: a\r\n\r\n',
    `GET /cometd HTTP/1.1\r\nHost: a\r\n${upgrade}: ${'A'.repeat(22)}==\r\n\r\n`,
  ];
  for (const text of texts) {
    for (const sent of [0, 10, text.length - 2, text.length, text.length, text.length]) {
      for (const leave of ['destroy', 'resetAndDestroy']) {
        const connection = await dial(t, gateway);
        await connection.write(text.slice(0, sent));
        connection.socket[leave]();
      }
    }
  }
  const holder = await openSession(t, gateway);
  await holdConnect(holder);
  holder.vanish();

  await waitForConnections(gateway, 0);
  await until('the sessions to expire', async () => (await gateway.metric('cometgw_sessions')) === 0);
});

test('a thousand held polls need no more threads than ten', async (t) => {
  const gateway = await startGateway(t, { session: { timeout: '60s' } }, { prefix: ['prlimit', '--nofile=256:'] });
  const hold = async () => {
    const session = newSession(t, gateway);
    assertOk(await session.handshake());
    await session.sendBatch([{ channel: '/meta/connect' }, { channel: '/meta/subscribe', subscription: '/crowd' }]);
    return session.listen();
  };
  const crowd = await Promise.all(range(10, hold));
  const threads = countOf(gateway, 'task');
  while (crowd.length < 1000) crowd.push(...(await Promise.all(range(90, hold))));

  assert.ok(countOf(gateway, 'fd') > 1000, 'the gateway raises its own soft limit on descriptors');
  assert.equal(countOf(gateway, 'task'), threads);
  await crowd[0].publish('/crowd', 'all of you');
  for (const session of crowd) assert.deepEqual(await session.receive(1), ['all of you']);
});

test('out of descriptors, it serves those it has, says so once, rests, and recovers', async (t) => {
  const gateway = await startGateway(t, { limits: { request_timeout: '60s' } }, { prefix: ['prlimit', '--nofile=80'] });
  const early = await openSubscriber(t, gateway, '/served', { transport: 'websocket' });
  const crowd = await Promise.all(range(120, () => dial(t, gateway)));
  await gateway.waitForLog(/descriptors/);
  await assertServed(early, 'while full');

  const before = cpuTimeOf(gateway);
  await sleep(1000); // the span that is measured
  assert.ok(cpuTimeOf(gateway) - before < 15, 'it spins');
  assert.equal(gateway.log.match(/^.*descriptors.*$/gm).length, 1, gateway.log);

  for (const { socket } of crowd) socket.destroy();
  await assertServed(await openSubscriber(t, gateway, '/served'), 'afterwards');
});

// More than the kernel takes for a peer that does not read.
const UNREAD = 'x'.repeat(6 << 20);
const unreadRefusal = { channel: '/meta/subscribe', subscription: UNREAD };
const NOT_READING = {
  async response(t, gateway) {
    const connection = await dial(t, gateway);
    connection.socket.pause();
    await connection.write(postText(gateway, [unreadRefusal]));
    return connection.socket;
  },
  async WebSocket(t, gateway) {
    const { socket } = await openSession(t, gateway, { transport: 'websocket' });
    socket.pause();
    socket.send(JSON.stringify([unreadRefusal]));
    return socket._socket;
  },
  async stream(t, gateway, writer, index) {
    const connection = await dial(t, gateway);
    await connection.write(`GET /cometd/stream?channel=/unread/${index} HTTP/1.1\r\nHost: a\r\n\r\n`);
    await connection.waitForStatuses(1);
    connection.socket.pause();
    await writer.publish(`/unread/${index}`, UNREAD);
    return connection.socket;
  },
};

for (const [what, stall] of Object.entries(NOT_READING)) {
  test(`a ${what} that is not read counts against total_queued, and costs no other session`, async (t) => {
    const limits = { message_size: '7MB', queue_size: '7MB', total_queued: '10MB', request_timeout: '10m' };
    const gateway = await startGateway(t, { workers: 1, admin: true, limits });
    const waitForQueued = (least, most) =>
      until(`${least} to ${most} queued bytes`, async () => {
        const bytes = await gateway.metric('cometgw_queued_bytes');
        return bytes >= least && bytes <= most;
      });
    const bystander = await openSession(t, gateway);
    await bystander.subscribe('/waits');
    await bystander.publish('/waits', 'for its next connect');

    const first = await stall(t, gateway, bystander, 1);
    await waitForQueued(6 << 20, 7 << 20);
    const second = await stall(t, gateway, bystander, 2);
    await gateway.waitForLog(/closed a connection that had not read/);
    await until('the older one to be closed', () => first.resume().destroyed);
    await waitForQueued(6 << 20, 7 << 20);

    assertOk(await bystander.connectNow());
    assert.deepEqual(bystander.data(), ['for its next connect']);
    second.resume();
    await waitForQueued(0, 0);
    assert.equal(second.destroyed, false);
  });
}
