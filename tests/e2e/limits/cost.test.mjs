// Requests within every limit, whose parts could multiply: each must cost in proportion to its size.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { messagesOf, post } from '../clients/wire.mjs';
import { errorCode, openSession, range } from '../lib/index.mjs';
import { startCapped } from './capped.mjs';

async function assertServes(t, gateway) {
  await (await openSession(t, gateway)).publish('/other', 1);
}

test('the connects of one request do not each carry the unconfirmed messages', async (t) => {
  const gateway = await startCapped(t, { workers: 1 });
  const client = await openSession(t, gateway, { ack: true });
  await client.subscribe('/a');
  await client.sendBatch(range(100, () => ({ channel: '/a', data: 'x'.repeat(1000) })));
  const connects = range(500, () => client.stamp({ channel: '/meta/connect', connectionType: 'long-polling' }));
  const response = await post(gateway, connects);
  const { bytes } = response;
  assert.ok(bytes.length < 1_000_000, `the response has ${bytes.length} bytes`);
  const replies = messagesOf(response).filter(({ channel }) => channel === '/meta/connect');
  assert.deepEqual(replies.map(errorCode), [...Array(499).fill(400), NaN]);
  await assertServes(t, gateway);
});

test('a subscribe does not read ext.replay for each of its names', async (t) => {
  const gateway = await startCapped(t, { workers: 1, limits: { subscriptions: 0 } });
  const names = range(30_000, (index) => `/a${index}`);
  const replay = Object.fromEntries(names.map((name) => [name, -1]));
  assert.equal((await (await openSession(t, gateway)).subscribe(names, { replay })).ext.recovered, true);
  await assertServes(t, gateway);
});

test('a subscribe that repeats a pattern does not cover its routes for each', async (t) => {
  const routes = range(100, (index) => ({ channel: `/r${index}`, subscribe: 'anyone' }));
  const gateway = await startCapped(t, { workers: 1, routes: [...routes, { channel: '/other', publish: 'anyone' }] });
  const client = await openSession(t, gateway);
  await client.subscribe('/*');
  await client.subscribe(Array(30_000).fill('/*'));
  await assertServes(t, gateway);
});
