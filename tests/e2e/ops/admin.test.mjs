// The console's API, and who may use it. A port that is not on loopback is in tests/unit/admin.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertOk, assertRefused, openSession, range, request, startGateway } from '../lib/index.mjs';
import { askAdmin, SECRET, tokenFor } from './support.mjs';

const API = [
  ['GET', '/api/status'],
  ['GET', '/api/sessions'],
  ['GET', '/api/explain?channel=/a'],
  ['DELETE', '/api/sessions?handle=none'],
];
const ADMITTED = [200, 200, 200, 404];
const allGet = (status) => API.map(() => status);

const statuses = (gateway, headers) =>
  Promise.all(API.map(async ([method, target]) => (await askAdmin(gateway, target, { method, headers })).status));

const find = async (gateway, user) =>
  JSON.parse((await askAdmin(gateway, `/api/sessions?${new URLSearchParams({ user })}`)).text);

test('admin.token guards the console, but not the probes, and can change by a reload', async (t) => {
  const [first, second] = ['the first admin token', 'the second admin token'];
  const gateway = await startGateway(t, { admin: { token: first } });
  const bearer = (token) => ({ Authorization: `Bearer ${token}` });
  for (const headers of [{}, bearer(''), bearer(first.slice(0, -1)), bearer(`${first}x`), { Authorization: first }])
    assert.deepEqual(await statuses(gateway, headers), allGet(401));
  assert.equal((await askAdmin(gateway, '/')).status, 401);
  assert.equal((await askAdmin(gateway, '/', { headers: bearer(first) })).status, 200);
  assert.deepEqual(await statuses(gateway, { ...bearer(first), Host: 'console.example.com' }), ADMITTED);
  for (const target of ['/healthz', '/metrics']) assert.equal((await askAdmin(gateway, target)).status, 200);

  await gateway.reload({ admin: { ...gateway.settings.admin, token: second } });
  assert.deepEqual(await statuses(gateway, bearer(first)), allGet(401));
  assert.deepEqual(await statuses(gateway, bearer(second)), ADMITTED);
  assert.ok(!gateway.log.includes('admin token'));
});

test("without a token, the console serves neither another site's page, nor another name, nor a proxy", async (t) => {
  const gateway = await startGateway(t, { admin: true });
  for (const headers of [{}, { Origin: gateway.adminUrl, 'Sec-Fetch-Site': 'same-origin' }, { Host: 'localhost:1' }])
    assert.deepEqual(await statuses(gateway, headers), ADMITTED, JSON.stringify(headers));
  for (const headers of [
    { Origin: gateway.origin },
    { Origin: 'null' },
    { 'Sec-Fetch-Site': 'cross-site' },
    { 'Sec-Fetch-Site': 'same-site' },
    { Host: 'rebound.example.com', Origin: 'http://rebound.example.com', 'Sec-Fetch-Site': 'same-origin' },
    { Host: '127.0.0.1.example.com' },
    { Host: 'localhost.example.com' },
    { 'X-Forwarded-For': '192.0.2.1' },
  ]) {
    assert.deepEqual(await statuses(gateway, headers), allGet(403), JSON.stringify(headers));
  }
});

test('a search finds sessions on every worker, and ending one spares the rest', async (t) => {
  const gateway = await startGateway(t, { admin: true, workers: 3, auth: { jwt: { secret: SECRET } } });
  const open = async (user) => openSession(t, gateway, { token: await tokenFor(user), ack: true });
  const others = await Promise.all(range(12, (i) => open(`bob-${i}`)));
  const alice = await open('alice & co');
  await alice.subscribe('/orders/*');
  for (const order of [1, 2]) await others[0].publish('/orders/new', order);
  assert.equal((await find(gateway, '')).matched, 13);
  assert.equal((await find(gateway, 'bob')).sessions.length, 12);

  const [found, ...more] = (await find(gateway, 'e & c')).sessions;
  assert.deepEqual(
    [more, found.user, found.queued, found.subscriptions, found.address],
    [[], 'alice & co', 2, ['/orders/*'], '127.0.0.1'],
  );
  assert.ok(!JSON.stringify(found).includes(alice.clientId), 'a clientId is a credential');

  const end = () => askAdmin(gateway, `/api/sessions?handle=${found.handle}`, { method: 'DELETE' });
  assert.deepEqual([(await end()).status, (await end()).status], [200, 404]);
  assertRefused(await alice.connectNow(), 402);
  for (const session of others) assertOk(await session.connectNow());
  const { sessions, ended } = await find(gateway, 'alice');
  assert.deepEqual([sessions, ended.map(({ reason, queued }) => [reason, queued])], [[], [['operator', 2]]]);
});

test('bad requests get a reason, and cost only themselves', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  for (const [status, target, options] of [
    [404, '/cometd'],
    [405, '/api/status', { method: 'DELETE' }],
    [400, '/api/sessions', { method: 'DELETE' }],
    [413, '/healthz', { body: 'x' }],
    [200, '/api/explain?channel=%FF%0A/'],
    [200, '/api/explain'],
    [200, '/api/sessions?user=%FF'],
  ]) {
    const response = await askAdmin(gateway, target, options);
    assert.equal(response.status, status, target);
    assert.ok(response.text.length > 10, target);
  }
  assert.equal((await request(`${gateway.origin}/metrics`)).status, 404);
});
