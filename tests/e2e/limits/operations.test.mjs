// The fixed limits of the admin port and the log, from just under and just past.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { dial } from '../clients/wire.mjs';
import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { assertOk, newSession, openSession, range, request, startGateway } from '../lib/index.mjs';
import { startCapped } from './capped.mjs';

const find = async ({ adminUrl }, user = '') => JSON.parse((await request(`${adminUrl}/api/sessions?user=${user}`)).text);

test('a listing has 100 sessions of a worker, and 100 subscriptions of each', async (t) => {
  const gateway = await startCapped(t, { admin: true, workers: 1 });
  const first = await openSession(t, gateway);
  const other = newSession(t, gateway);
  const counts = async () => {
    const { matched, sessions } = await find(gateway);
    return [matched, sessions.length, sessions[0].subscriptions.length];
  };
  await first.subscribe(range(100, (index) => `/a${index}`));
  for (let count = 1; count < 100; count++) assertOk(await other.handshake());
  assert.deepEqual(await counts(), [100, 100, 100]);
  await first.subscribe('/more');
  assertOk(await other.handshake());
  assert.deepEqual(await counts(), [101, 100, 100]);
});

test('a worker remembers 1,000 sessions that have ended', async (t) => {
  const gateway = await startCapped(t, { admin: true, workers: 1, auth: SHARED });
  await (await openSession(t, gateway, { token: await tokenOf('alice') })).disconnect();
  const other = newSession(t, gateway, { transport: 'websocket' });
  const endOthers = async (count) => {
    const welcomes = await Promise.all(range(count, () => other.handshake()));
    (await other.sendBatch(welcomes.map(({ clientId }) => ({ channel: '/meta/disconnect', clientId })))).forEach(assertOk);
  };
  await endOthers(999);
  assert.equal((await find(gateway, 'alice')).ended.length, 1);
  await endOthers(1);
  assert.equal((await find(gateway, 'alice')).ended.length, 0);
});

test('the admin port serves 256 connections, and the next once one has left', async (t) => {
  const gateway = await startCapped(t, { admin: true });
  const port = Number(new URL(gateway.adminUrl).port);
  const ask = async (connection, responses) => {
    await connection.write('GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n');
    if (responses) assert.equal((await connection.waitForStatuses(responses)).at(-1), 200);
    return connection;
  };
  const [first] = await Promise.all(range(256, async () => ask(await dial(t, { port }), 1)));
  const next = await ask(await dial(t, { port }));
  await ask(first, 2);
  await ask(first, 3);
  assert.deepEqual(next.statuses, []);
  first.socket.destroy();
  assert.deepEqual(await next.waitForStatuses(1), [200]);
});

test('the log has 20 lines of a kind at once, and cuts each below 2 KB', async (t) => {
  const gateway = await startGateway(t, { auth: SHARED, log: { level: 'debug', format: 'json' } });
  const wording = 'a session (, from 127.0.0.1) ended: disconnected';
  const users = range(21, (index) => 'u'.repeat(2047 - wording.length + index));
  const sessions = await Promise.all(users.map(async (user) => openSession(t, gateway, { token: await tokenOf(user) })));
  for (const session of sessions) await session.disconnect();
  await gateway.stop();
  const messages = gateway.log.trimEnd().split('\n').map((line) => JSON.parse(line).message);
  assert.deepEqual(
    messages.filter((message) => message.startsWith('a session (')),
    users.slice(0, 20).map((user) => wording.replace('(', `(${user}`).slice(0, 2047)),
  );
});
