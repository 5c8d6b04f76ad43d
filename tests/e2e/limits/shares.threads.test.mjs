// The shares of users and addresses hold over all workers, and for every protocol. tests/unit/core has their edges.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import {
  assertOk,
  assertRefused,
  newSession,
  openSession,
  openStream,
  range,
  startGateway,
  tryStream,
} from '../lib/index.mjs';

const from = (address) => ({ headers: { 'X-Forwarded-For': address } });

test('the sessions of a forwarded address count together, whatever their worker and protocol', async (t) => {
  const limits = { sessions_per_address: 3 };
  const gateway = await startGateway(t, { workers: 3, trusted_proxies: '127.0.0.1', limits });
  const first = await openSession(t, gateway, from('2001:db8::1'));
  await openSession(t, gateway, { ...from('2001:db8::2'), transport: 'websocket' });
  await openStream(t, gateway, '/chat/a', from('2001:db8::3'));

  const refusal = assertRefused(await newSession(t, gateway, from('2001:db8::4')).handshake(), 429);
  assert.ok(refusal.advice.interval >= 1000);
  const stream = await tryStream(t, gateway, '/chat/a', from('2001:db8::5'));
  assert.equal(stream.status, 429);
  assert.match(stream.text, /limits\.sessions_per_address/);
  await gateway.waitForLog(/sessions_per_address.*trusted_proxies/);
  await openSession(t, gateway, from('2001:db8:0:1::1'));

  assertOk(await first.send({ channel: '/meta/disconnect' }));
  await openSession(t, gateway, from('2001:db8::6'));
});

test('a peer that is no trusted proxy cannot name another address', async (t) => {
  const gateway = await startGateway(t, { limits: { sessions_per_address: 1 } });
  await openSession(t, gateway, from('192.0.2.1'));
  assertRefused(await newSession(t, gateway, from('192.0.2.2')).handshake(), 429);
});

test('of the handshakes that one user sends to all workers at once, only its share succeeds', async (t) => {
  const gateway = await startGateway(t, { workers: 3, auth: SHARED, limits: { sessions_per_user: 5 } });
  const token = await tokenOf('alice');
  const replies = await Promise.all(range(30, () => newSession(t, gateway, { token }).handshake()));
  assert.equal(replies.filter(({ successful }) => successful).length, 5);
  await openSession(t, gateway, { token: await tokenOf('bob') });
});

test('a plain stream keeps to the limits on subscribing', async (t) => {
  const gateway = await startGateway(t, { limits: { subscribe_rate: 100, total_subscribed: '32KB' } });
  const rooms = (count, pad = '') => range(count, (n) => `/chat/${pad}${n}`);
  assert.match((await tryStream(t, gateway, rooms(101))).text, /limits\.subscribe_rate/);
  assert.match((await tryStream(t, gateway, rooms(50, 'x'.repeat(200)))).text, /limits\.total_subscribed/);
  await openStream(t, gateway, rooms(50));
});
