// The console's API, and who may use it. A port that is not on loopback is in tests/unit/admin.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertOk, assertRefused, openSession, range, request, startGateway, until } from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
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

test('pages of sessions come in each order, across workers, and a search narrows them', async (t) => {
  const gateway = await startGateway(t, { admin: true, workers: 3, auth: { jwt: { secret: SECRET } }, trusted_proxies: ['127.0.0.1'] });
  const addresses = ['10.0.0.1', '10.0.0.2', '10.0.0.12', '10.0.1.1', '192.0.2.1', '2001:db8::1', '2001:db8::12'];
  const users = ['ann', 'Bob', 'cy', 'Di', 'ed', 'Flo', null];
  const sessions = [];
  for (const [i, user] of users.entries()) {
    const headers = { 'X-Forwarded-For': addresses[i] };
    sessions.push(await openSession(t, gateway, { token: user && (await tokenFor(user)), headers }));
    await sessions[i].subscribe([`/own/${i}`, ...range(i, (n) => `/shared/${n}/*`)]);
    for (let n = 0; n < i; n++) await sessions[0].publish(`/own/${i}`, n);
  }
  const search = async (query) => JSON.parse((await askAdmin(gateway, `/api/sessions?${new URLSearchParams(query)}`)).text);
  const usersOf = (list) => list.map(({ user }) => user);
  async function walk(query, after = '', skipped = 0) {
    const page = await search({ ...query, limit: 2, after });
    assert.equal(page.skipped, skipped);
    return [...usersOf(page.sessions), ...(page.next ? await walk(query, page.next, skipped + 2) : [])];
  }
  await until('the last queue to fill', async () => (await search({ channel: '/own/6' })).sessions[0].queued === 6);
  for (const sort of ['began', 'user', 'address', 'queued', 'subscriptions']) {
    assert.deepEqual(await walk({ sort }), users, sort);
    assert.deepEqual(await walk({ sort: `-${sort}` }), users.toReversed(), sort);
  }

  const searches = [
    [{ address: '10.0.0.1' }, ['ann']],
    [{ address: '10.0.0.' }, ['ann', 'Bob', 'cy']],
    [{ address: '2001:0DB8:0::1' }, ['Flo']],
    [{ channel: 'own/3' }, ['Di']],
    [{ channel: '/shared/4/news' }, ['Flo', null]],
    [{ channel: '/shared/0/news', user: 'o', address: '10.' }, ['Bob']],
  ];
  for (const [query, expected] of searches) assert.deepEqual(await walk(query), expected, JSON.stringify(query));
  for (const session of sessions) await session.disconnect();
  for (const [query, expected] of searches)
    assert.deepEqual(usersOf((await search(query)).ended).sort(), expected.toSorted(), JSON.stringify(query));
});

for (const transport of ['long-polling', 'websocket']) {
  test(`CometD and Faye on ${transport} come back after an operator ends their sessions`, async (t) => {
    const gateway = await startGateway(t, { admin: true });
    await Promise.all([openCometD(t, gateway, { transport }), openFaye(t, gateway, { transport })]);
    const handles = async () => (await find(gateway, '')).sessions.map(({ handle }) => handle);
    const before = await handles();
    assert.equal(before.length, 2);
    for (const handle of before) await askAdmin(gateway, `/api/sessions?handle=${handle}`, { method: 'DELETE' });
    await until('two new sessions', async () => (await handles()).filter((handle) => !before.includes(handle)).length >= 2);
  });
}

test('bad requests get a reason, and cost only themselves', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  for (const [status, target, options] of [
    [404, '/cometd'],
    [405, '/api/status', { method: 'DELETE' }],
    [400, '/api/sessions', { method: 'DELETE' }],
    ...['sort=size', 'sort=--user', 'limit=0', 'limit=101', 'limit=ten', 'after=12', 'address=10.0.0.0/8'].map((query) => [400, `/api/sessions?${query}`]),
    [400, `/api/sessions?channel=${'x'.repeat(5000)}`],
    [400, '/api/revocations?until=2999-01-01T00:00:00Z', { body: '{"user": "alice"}' }],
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
