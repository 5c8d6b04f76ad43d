// Each limit, from just under it and just past it. limits.request_timeout is in slow-clients.test.mjs.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SignJWT } from 'jose';

import {
  assertOk,
  assertRefused,
  fileScope,
  newSession,
  openSession,
  openStream,
  openSubscriber,
  range,
  startGateway,
  TRANSPORTS,
  tryStream,
  until,
  within,
} from '../lib/index.mjs';
import { dial, HANDSHAKE, messagesOf, post, postText } from './wire.mjs';

const SECRET = 'a secret for tests, which is long enough';
const MESSAGE_SIZE = 10_000;

const file = fileScope();
const standard = await startGateway(file);
const tight = await startGateway(file, {
  limits: { message_size: MESSAGE_SIZE, subscriptions: 3, queue_size: 50_000 },
});

/** Data that makes a delivery on `channel` exactly `size` bytes long. */
const filling = (channel, size) => 'x'.repeat(size - JSON.stringify({ channel, data: '' }).length);

const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));

for (const transport of TRANSPORTS) {
  test(`${transport}: data may be limits.message_size long, and no longer`, async (t) => {
    const client = await openSubscriber(t, tight, '/size', { transport });
    const largest = 'x'.repeat(MESSAGE_SIZE - '""'.length);
    assertRefused(await client.tryPublish('/size', `${largest}x`), 413);
    await client.publish('/size', largest);
    assert.deepEqual(await client.receive(1), [largest]);
  });

  test(`${transport}: a channel may be 1024 bytes long, and no longer`, async (t) => {
    const longest = `/${'c'.repeat(1023)}`;
    const client = await openSubscriber(t, standard, longest, { transport });
    assert.equal((await client.trySubscribe(`${longest}c`)).successful, false);
    assert.equal((await client.tryPublish(`${longest}c`, 'past')).successful, false);
    await client.publish(longest, 'under');
    assert.deepEqual(await client.receive(1), ['under']);
  });

  test(`${transport}: limits.subscriptions counts what a session holds now`, async (t) => {
    const client = await openSession(t, tight, { transport });
    for (const channel of ['/a', '/b', '/c/*', '/a']) await client.subscribe(channel);
    assertRefused(await client.trySubscribe('/d'), 429);
    await (await openSession(t, tight, { transport })).subscribe('/d');
    await client.unsubscribe('/a');
    assertRefused(await client.trySubscribe(['/d', '/e']), 429);
    await client.subscribe('/d');
  });
}

test('a plain stream has limits.subscriptions too', async (t) => {
  await openStream(t, tight, ['/a', '/b', '/c']);
  assert.equal((await tryStream(t, tight, ['/a', '/b', '/c', '/d'])).status, 429);
});

test('a request far past limits.message_size is refused before it is read', async (t) => {
  const announced = await dial(t, tight);
  await announced.write('POST /cometd HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000000000\r\n\r\n');
  assert.deepEqual(await announced.waitForStatuses(1), [413]);

  const endless = await dial(t, tight);
  await endless.write('POST /cometd HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n');
  await until('a refusal of a body without end', async () => {
    await endless.write(`100000\r\n${' '.repeat(0x100000)}\r\n`);
    return endless.closed || endless.statuses.includes(413);
  });

  const socket = await openSession(t, tight, { transport: 'websocket' });
  socket.socket.send('[', { fin: false });
  for (let fragment = 0; fragment < 200; fragment++) socket.socket.send(' '.repeat(5000), { fin: false });
  assert.equal(await within('the close', socket.closed), 1009);
});

test('unfinished WebSocket messages share the bound on uploads', async (t) => {
  const limits = { message_size: 100_000, queue_size: 200_000, total_queued: 200_000 };
  const gateway = await startGateway(t, { workers: 1, limits });
  const sockets = await Promise.all(range(5, () => openSession(t, gateway, { transport: 'websocket' })));
  for (const { socket } of sockets) socket.send(' '.repeat(200_000), { fin: false });
  assert.equal(await within('a close', Promise.race(sockets.map(({ closed }) => closed))), 1013);
});

test('a request may nest 128 deep, and no deeper', async (t) => {
  const client = await openSubscriber(t, standard, '/deep');
  const envelope = 2; // the array of messages, and the message
  const publish = (depth) => post(standard, [client.stamp({ channel: '/deep', data: nested(depth - envelope) })]);
  for (const refusal of [await publish(129), await post(standard, '['.repeat(500_000))]) {
    assert.equal(refusal.status, 400);
    assert.match(refusal.text, /128/);
  }
  assertOk(messagesOf(await publish(128))[0]);
  assert.deepEqual(await client.receive(1), [nested(126)]);
});

test('limits.sessions holds across workers and streams, and a place that is left is free', async (t) => {
  const gateway = await startGateway(t, { workers: 3, limits: { sessions: 4 } });
  const sessions = await Promise.all(range(3, () => openSession(t, gateway)));
  await openStream(t, gateway, '/a');

  const intervals = new Set();
  for (let attempt = 0; attempt < 6; attempt++) {
    const { advice } = assertRefused(await newSession(t, gateway).handshake(), 429);
    assert.ok(advice.reconnect === 'handshake' && advice.interval > 0, JSON.stringify(advice));
    intervals.add(advice.interval);
  }
  assert.ok(intervals.size > 1, 'the advised interval has no jitter');
  assert.equal((await tryStream(t, gateway, '/a')).status, 429);

  await sessions[0].disconnect();
  await openSession(t, gateway);
});

test("limits.publish_rate is a session's own, and passes", async (t) => {
  const gateway = await startGateway(t, { limits: { publish_rate: 3 } });
  const [hasty, calm] = [await openSession(t, gateway), await openSubscriber(t, gateway, '/rate')];
  const replies = await hasty.sendBatch(range(4, (data) => ({ channel: '/rate', data })));
  assert.equal(assertRefused(replies.pop(), 429).advice?.reconnect, undefined);
  replies.forEach(assertOk);
  await calm.publish('/rate', 'calm');
  await until('the rate to allow more', async () => (await hasty.tryPublish('/rate', 'later')).successful);
  assert.deepEqual((await calm.receiveThrough('later')).sort(), [0, 1, 2, 'calm', 'later']);
});

test('limits.handshake_rate is for the whole gateway, and passes', async (t) => {
  const gateway = await startGateway(t, { workers: 4, limits: { handshake_rate: 2 } });
  const start = performance.now();
  const handshake = () => newSession(t, gateway).handshake();
  const replies = await Promise.all(range(12, handshake));
  const refusals = replies.filter((reply) => !reply.successful);
  const allowed = 2 * (1 + (performance.now() - start) / 1000);
  assert.ok(refusals.length <= 10 && 12 - refusals.length <= allowed, `${refusals.length} of 12 were refused`);
  for (const reply of refusals) assert.ok(assertRefused(reply, 429).advice.interval > 0);
  await until('the rate to allow more', async () => (await handshake()).successful, { interval: 100 });
});

test('0 lifts a count or a rate', async (t) => {
  const limits = { sessions: 0, subscriptions: 0, publish_rate: 0, handshake_rate: 0 };
  const client = await openSession(t, await startGateway(t, { limits }));
  await client.subscribe(range(1001, (n) => `/many/${n}`));
  (await client.sendBatch(range(1001, (data) => ({ channel: '/other', data })))).forEach(assertOk);
});

test('a session may fall limits.queue_size behind; further, it is ended and told', async (t) => {
  const [under, past] = [await openSession(t, tight), await openSession(t, tight)];
  await under.subscribe('/queue/all');
  await past.subscribe('/queue/*');
  const prompt = await openSubscriber(t, tight, '/queue/*');
  for (const [index, channel] of [...range(5, () => '/queue/all'), '/queue/one'].entries()) {
    await prompt.publish(channel, filling(channel, index < 5 ? 9900 : 1000));
    await prompt.receive(index + 1);
  }
  assert.equal((await under.listen().receive(5)).length, 5);
  assert.equal((await past.listen().waitForEnd()).advice.reconnect, 'handshake');
  assert.deepEqual(past.data(), []);
});

test('limits.total_queued counts a shared message once; past it, the longest queue goes', async (t) => {
  const limits = { message_size: 100_000, queue_size: 1_000_000, total_queued: 1_000_000 };
  const gateway = await startGateway(t, { admin: true, limits });
  const idle = async (channel) => {
    const session = await openSession(t, gateway);
    await session.subscribe(channel);
    return session;
  };
  const [sharers, longest] = [await Promise.all(range(6, () => idle('/shared'))), await idle('/own')];
  const writer = await openSession(t, gateway);
  const publish = async (channel, count) => {
    for (let n = 0; n < count; n++) await writer.publish(channel, filling(channel, 98_000));
  };

  await publish('/shared', 3);
  await publish('/own', 7);
  await longest.subscribe('/still-here');
  assert.equal(await gateway.metric('cometgw_sessions'), 8);

  await publish('/own', 1);
  await until('a session to end', async () => (await gateway.metric('cometgw_sessions')) < 8);
  assertRefused(await longest.connectNow(), 402);
  for (const sharer of sharers) assert.equal((await sharer.listen().receive(3)).length, 3);
});

const PADDINGS = {
  'one cookie': (room) => ({ Cookie: 'sso='.padEnd(room, 'c') }),
  'cookies of 100 bytes': (room) => ({
    Cookie: range(room / 100, (n) => `c${n}=`.padEnd(98, 'c'))
      .join('; ')
      .padEnd(room, 'c'),
  }),
  'one header': (room) => ({ 'X-Sso': 'h'.repeat(room) }),
};

/** A handshake whose head is `size` bytes long. */
function handshakeOfSize(gateway, size, padding) {
  const headSize = (text) => text.indexOf('\r\n\r\n') + 4;
  const overhead = headSize(postText(gateway, [HANDSHAKE], padding(200))) - 200;
  const text = postText(gateway, [HANDSHAKE], padding(size - overhead));
  assert.equal(headSize(text), size);
  return text;
}

for (const [name, padding] of Object.entries(PADDINGS)) {
  test(`a head of limits.header_size fits, with ${name}, at once or when it grows to that`, async (t) => {
    const raised = await startGateway(t, { limits: { header_size: '64KB' } });
    for (const [gateway, limit] of [
      [standard, 16_384],
      [raised, 65_536],
    ]) {
      for (const sizes of [[limit], [400, limit], [400, 2000, 5000, limit, 400, limit]]) {
        const connection = await dial(t, gateway);
        for (const [index, size] of sizes.entries()) {
          await connection.write(handshakeOfSize(gateway, size, padding));
          assert.equal((await connection.waitForStatuses(index + 1))[index], 200, `${size} of ${sizes}`);
        }
      }
    }
  });

  test(`a head far past limits.header_size, with ${name}, gets 431 or a close`, async (t) => {
    const connection = await dial(t, standard);
    await connection.write(handshakeOfSize(standard, 200_000, padding));
    await connection.waitForClose();
    assert.ok(connection.statuses.every((status) => status === 431));
  });
}

test('a token of 15 KB is taken on every transport', async (t) => {
  const token = await new SignJWT({ sub: 'alice', groups: 'g'.repeat(11_000) })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('1h')
    .sign(Buffer.from(SECRET));
  const gateway = await startGateway(t, {
    auth: { jwt: { secret: SECRET, cookie: 'sso' } },
    routes: [{ channel: '/staff', subscribe: 'users' }],
  });
  for (const options of [{ token }, { headers: { Cookie: `sso=${token}` } }]) {
    await openStream(t, gateway, '/staff', options);
    for (const transport of TRANSPORTS) await openSubscriber(t, gateway, '/staff', { transport, ...options });
  }
});

test('text that is not ASCII is held and sent at the size that was checked', async (t) => {
  const gateway = await startGateway(t, { admin: true, limits: { message_size: '64KB', queue_size: '150KB' } });
  const text = 'é'.repeat(32_000);
  const [poller, socket] = await Promise.all(TRANSPORTS.map((transport) => openSession(t, gateway, { transport })));
  const cometd = newSession(t, gateway, { ack: true });
  assertOk(await cometd.handshake({ advice: { timeout: 60_000, interval: 0 } }));
  for (const session of [poller, socket, cometd]) await session.subscribe('/text');
  for (const data of [text, text]) await poller.publish('/text', data);
  assert.deepEqual(await socket.receive(2), [text, text]);
  assert.ok((await gateway.metric('cometgw_queued_bytes')) < 130_000);
  assertOk(await poller.connectNow());
  assert.deepEqual(poller.data(), [text, text]);
  assert.ok(Buffer.byteLength(poller.lastText) < 130_000);

  // CometD's own copies, in ASCII, count as long as they are held.
  assertOk(await cometd.connectNow());
  assert.deepEqual(cometd.data(), [text, text]);
  assert.ok((await gateway.metric('cometgw_queued_bytes')) > 4 * 128_000);
  assertOk(await cometd.connectNow());
  await until('nothing to be held', async () => (await gateway.metric('cometgw_queued_bytes')) === 0);
});
