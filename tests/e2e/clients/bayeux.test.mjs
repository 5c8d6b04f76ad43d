// The Bayeux protocol, message by message, on both transports that carry requests.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  assertRefused,
  fileScope,
  newSession,
  openSession,
  openSubscriber,
  range,
  startGateway,
  TRANSPORTS,
  until,
} from '../lib/index.mjs';
import { HANDSHAKE, holdConnect, messagesOf, post } from './wire.mjs';

const anyone = { subscribe: 'anyone', publish: 'anyone' };
const file = fileScope();
const gateway = await startGateway(file, {
  workers: 3,
  session: { timeout: '60s' },
  routes: [
    { channel: '/private/**' },
    { channel: '/read-only', subscribe: 'anyone' },
    { channel: '/room/**', ...anyone },
    { channel: '/room', ...anyone },
  ],
});
const hasty = await startGateway(file, { session: { timeout: '300ms', expiry: '1s' } });

for (const transport of TRANSPORTS) {
  const session = (t) => openSession(t, gateway, { transport });
  const subscriber = (t, channels) => openSubscriber(t, gateway, channels, { transport });

  test(`${transport}: a handshake gives a secret id, every connection type and whole advice`, async (t) => {
    const reply = assertOk(await newSession(t, gateway, { transport }).handshake());
    assert.equal(reply.version, '1.0');
    assert.match(reply.clientId, /^[A-Za-z0-9]{22,}$/);
    assert.deepEqual(reply.supportedConnectionTypes.sort(), [
      'callback-polling',
      'cross-origin-long-polling',
      'eventsource',
      'long-polling',
      'websocket',
    ]);
    const { reconnect, interval, timeout } = reply.advice;
    assert.deepEqual({ reconnect, interval, timeout }, { reconnect: 'retry', interval: 0, timeout: 60_000 });
  });

  test(`${transport}: a handshake may name no connection type, but not only unknown ones`, async (t) => {
    const offer = (supportedConnectionTypes) =>
      newSession(t, gateway, { transport }).handshake({ supportedConnectionTypes });
    assertOk(await offer(undefined));
    assertOk(await offer(['in-process', 'long-polling']));
    const refusal = await offer(['iframe']);
    assert.deepEqual([refusal.successful, refusal.clientId, refusal.advice.reconnect], [false, undefined, 'none']);
  });

  test(`${transport}: the first connect is not held, and a client's timeout of 0 is not echoed`, async (t) => {
    const client = newSession(t, gateway, { transport });
    await client.handshake();
    assertOk(await client.connect());
    assert.equal(assertOk(await client.connectNow()).advice.timeout, 60_000);
  });

  test(`${transport}: an idle connect is held for session.timeout`, async (t) => {
    const client = await openSession(t, hasty, { transport });
    const start = performance.now();
    assertOk(await client.connect());
    assert.ok(performance.now() - start >= 250, 'answered early');
  });

  test(`${transport}: an id comes back as the same JSON value`, async (t) => {
    const client = await session(t);
    for (const id of ['0', 'z9', 7, 'é"\\', undefined])
      assert.equal(assertOk(await client.send({ channel: '/room/ids', data: 1, id })).id, id);
  });

  test(`${transport}: a delivery is the channel and the data, and a publish reply has no data`, async (t) => {
    const reader = await subscriber(t, '/room/*');
    const reply = await reader.publish('/room/a', { n: 1 }, { ext: { password: 'private' } });
    await reader.receive(1);
    assert.deepEqual(reader.deliveries, [{ channel: '/room/a', data: { n: 1 } }]);
    assert.ok(!('data' in reply) && !reply.advice?.reconnect);
  });

  test(`${transport}: any JSON value is data`, async (t) => {
    const values = [null, false, 0, '', [], {}, 'Zürich 😀 \u2028\n\0', '\ud83d', { 'a\0': [1.5, { data: null }] }];
    const reader = await subscriber(t, '/room/values');
    for (const value of values) await reader.publish('/room/values', value);
    assert.deepEqual(await reader.receive(values.length), values);
  });

  test(`${transport}: * is one segment, ** is one or more, and overlaps give one copy`, async (t) => {
    const one = await subscriber(t, '/room/*');
    const many = await subscriber(t, '/room/**');
    const overlapping = await subscriber(t, ['/room/a', '/room/a', '/room/*', '/room/**', '/**']);
    const writer = await session(t);
    for (const channel of ['/room', '/room/a', '/room/a/b', '/room/end']) await writer.publish(channel, channel);

    assert.deepEqual(await one.receiveThrough('/room/end'), ['/room/a', '/room/end']);
    assert.deepEqual(await many.receiveThrough('/room/end'), ['/room/a', '/room/a/b', '/room/end']);
    assert.deepEqual(await overlapping.receiveThrough('/room/end'), ['/room', '/room/a', '/room/a/b', '/room/end']);
  });

  test(`${transport}: a list of channels is subscribed and unsubscribed together`, async (t) => {
    const reader = await subscriber(t, '/room/end');
    const both = ['/room/a', '/room/b'];
    assert.deepEqual((await reader.subscribe(both)).subscription, both);
    for (const channel of both) await reader.publish(channel, 'wanted');
    await reader.receive(2);

    assert.deepEqual((await reader.unsubscribe(both)).subscription, both);
    for (const channel of both) await reader.publish(channel, 'unwanted');
    await reader.publish('/room/end', 'end');
    assert.deepEqual(await reader.receiveThrough('end'), ['wanted', 'wanted', 'end']);
  });

  test(`${transport}: an unsubscribe leaves an overlapping subscription alone`, async (t) => {
    const reader = await subscriber(t, ['/room/a', '/room/*']);
    await reader.unsubscribe('/room/a');
    await reader.unsubscribe('/room/never-subscribed');
    await reader.publish('/room/a', 'still');
    assert.deepEqual(await reader.receive(1), ['still']);
  });

  test(`${transport}: a batch runs in order, and one refusal spoils nothing else`, async (t) => {
    const client = await session(t);
    const replies = await client.sendBatch([
      { channel: '/room/batch', data: 'too early' },
      { channel: '/meta/subscribe', subscription: '/room/other' },
      { channel: '/private/x', data: 'refused' },
      ...range(50, (data) => ({ channel: '/room/other', data })),
    ]);
    assertRefused(replies.splice(2, 1)[0], 403);
    replies.forEach(assertOk);
    assert.deepEqual(await client.listen().receive(50), range(50));
  });

  test(`${transport}: what no route allows is refused with 403, and the session goes on`, async (t) => {
    const client = await session(t);
    for (const channel of ['/private/x', '/private/*', '/unrouted', '/unrouted/**']) {
      const refusal = assertRefused(await client.trySubscribe(channel), 403);
      assert.equal(refusal.subscription, channel);
      assert.equal(refusal.advice?.reconnect, undefined);
    }
    for (const channel of ['/private/x', '/read-only', '/unrouted'])
      assert.equal(assertRefused(await client.tryPublish(channel, 1), 403).advice?.reconnect, undefined);
    await client.subscribe('/read-only');
  });

  test(`${transport}: an unknown session is told to shake hands, on a connect only`, async (t) => {
    const client = await session(t);
    const real = client.clientId;
    const nearMiss = real.slice(0, -1) + (real.endsWith('a') ? 'b' : 'a');
    for (client.clientId of [nearMiss, `${real}a`, 'x', '~'.repeat(real.length)]) {
      const { advice } = assertRefused(await client.connect(), 402);
      assert.deepEqual([advice.reconnect, advice.interval], ['handshake', 0]);
      assert.equal(assertRefused(await client.tryPublish('/room/a', 1), 402).advice?.reconnect, undefined);
      assertRefused(await client.trySubscribe('/room/a'), 402);
    }
  });

  test(`${transport}: a newer connect ends the older, and gets the deliveries`, async (t) => {
    const reader = await session(t);
    await reader.subscribe('/room/held');
    await holdConnect(reader);
    await (await session(t)).publish('/room/held', 'for the newer');
    assert.deepEqual(await reader.receive(1), ['for the newer']);
  });

  test(`${transport}: a disconnect releases the held connect and ends the session`, async (t) => {
    const client = await session(t);
    const held = await holdConnect(client);
    await client.disconnect();
    assert.equal((await held.reply).advice.reconnect, 'none');
    assertRefused(await newSession(t, gateway, { transport, takeOver: client }).connect(), 402);
  });

  test(`${transport}: a session without connects expires, and one with them does not`, async (t) => {
    const diligent = await openSubscriber(t, hasty, '/a', { transport });
    const idle = await openSession(t, hasty, { transport });
    const probe = newSession(t, hasty, { takeOver: idle });
    await until('the expiry', async () => !(await probe.trySubscribe('/a')).successful, { interval: 100 });
    assertRefused(await probe.connect(), 402);
    await diligent.publish('/a', 'alive');
    assert.deepEqual(await diligent.receive(1), ['alive']);
  });
}

test('over HTTP, deliveries come only with a connect reply, and ahead of it', async (t) => {
  const [client, witness] = [await openSession(t, gateway), await openSubscriber(t, gateway, '/room/a')];
  await client.subscribe('/room/a');
  await client.publish('/room/a', 'first');
  await witness.receive(1);
  await client.publish('/room/b', 'second');
  await client.subscribe('/room/c');
  assert.deepEqual(client.data(), []);

  await client.connect();
  assert.deepEqual(
    JSON.parse(client.lastText).map(({ channel }) => channel),
    ['/room/a', '/meta/connect'],
  );
});

test('over HTTP, a connect that shares its request is not held', async (t) => {
  const client = await openSession(t, gateway);
  const replies = await client.sendBatch([
    { channel: '/meta/connect', connectionType: 'long-polling' },
    { channel: '/meta/subscribe', subscription: '/room/a' },
  ]);
  replies.forEach(assertOk);
});

test('whatever shares a request with a handshake is ignored', async (t) => {
  const reader = await openSubscriber(t, gateway, '/room/a');
  const stowaway = { channel: '/room/a', data: 'stowaway', clientId: reader.clientId };
  const replies = messagesOf(await post(gateway, [HANDSHAKE, stowaway]));
  assert.deepEqual(
    replies.map(({ channel }) => channel),
    ['/meta/handshake'],
  );
  await reader.publish('/room/a', 'end');
  assert.deepEqual(await reader.receiveThrough('end'), ['end']);
});

test('numbers arrive digit for digit', async (t) => {
  const reader = await openSession(t, gateway);
  await reader.subscribe('/room/numbers');
  const numbers = ['9007199254740993', '100000000000000000000', '0.1', '1.50', '-0', '1E+400'];
  const text = `{"channel": "/room/numbers", "clientId": "${reader.clientId}", "data": [ ${numbers.join(' ,\n')} ]}`;
  messagesOf(await post(gateway, text)).forEach(assertOk);
  await reader.connect();
  assert.ok(reader.lastText.includes(`[${numbers}]`), reader.lastText);
});

test('/** hears neither /meta nor /service', async (t) => {
  const listener = await openSubscriber(t, hasty, '/**');
  const other = await openSession(t, hasty);
  await other.subscribe('/x');
  await other.tryPublish('/service/x', 'private');
  await other.tryPublish('/meta/x', 'private');
  await other.publish('/x', 'end');
  assert.deepEqual(await listener.receiveThrough('end'), ['end']);
});

test("a connect's own interval is advised back, within a limit, and for that connect only", async (t) => {
  const session = await openSession(t, gateway);
  for (const [interval, advised] of [[5000, 5000], [undefined, 0], [-1, 0], ['1', 0], [1e12, 300_000]])
    assert.equal((await session.connect({ advice: { timeout: 0, interval } })).advice.interval, advised);
  assert.equal((await session.connect({ advice: { timeout: 1, interval: 70 } })).advice.interval, 70);
});
