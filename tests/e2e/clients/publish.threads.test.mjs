// Publishing without a session, by POST and by Bayeux, and idempotency keys. brokers/http.mjs has what needs a broker.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { SECRET, tokenOf } from '../identity/tokens.mjs';
import { assertOk, assertRefused, openSession, openSubscriber, range, readAll, request, serve, startGateway } from '../lib/index.mjs';
import { post } from '../lib/rest.mjs';

const ROUTES = [
  { channel: '/open', subscribe: 'anyone', publish: 'anyone' },
  { channel: '/kept', subscribe: 'anyone', publish: 'anyone', persistence: 'memory' },
  { channel: '/members', subscribe: 'anyone', publish: 'users' },
];
const SETTINGS = { workers: 3, trusted_proxies: '127.0.0.1', auth: { jwt: { secret: SECRET, cookie: 'token' } }, routes: ROUTES };

async function start(t, settings) {
  const gateway = await startGateway(t, { ...SETTINGS, ...settings });
  const reader = await openSubscriber(t, gateway, ['/open', '/members']);
  /** All that the reader has got. */
  const published = async () => {
    await (await openSession(t, gateway)).publish('/open', 'the end');
    return (await reader.receiveThrough('the end')).slice(0, -1);
  };
  return { gateway, reader, published };
}

async function bayeux({ url }, message, headers = { 'Content-Type': 'application/json' }) {
  return JSON.parse((await request(url, { method: 'POST', headers, body: JSON.stringify(message) })).text);
}

const typed = (type, body) => ({ headers: { 'Content-Type': type }, body });
const from = (address) => ({ headers: { 'X-Forwarded-For': address } });
const statusOf = async (response) => (await response).status;

test('a body is JSON if its type says so, and otherwise a string', async (t) => {
  const { gateway, reader } = await start(t, { workers: 1 });
  const bodies = [
    ['application/json', '{"n": 1}\r\n', { n: 1 }],
    ['Application/JSON; charset=utf-8', '\uFEFF[true]', [true]],
    ['application/vnd.desk+json', '"é"', 'é'],
    ['text/plain', '{"n": 1}', '{"n": 1}'],
    ['application/x-www-form-urlencoded', 'a=1&b=%20', 'a=1&b=%20'],
    ['text/plain', '', ''],
  ];
  for (const [type, body] of bodies) {
    assert.equal((await post(gateway, '/open', null, typed(type, body))).text, '{"successful":true}\n');
  }
  assert.deepEqual(await reader.receive(bodies.length), bodies.map(([, , data]) => data));
});

test('a bad request is refused with its cause, and publishes nothing', async (t) => {
  const { gateway, published } = await start(t, { limits: { message_size: 100 } });
  for (const [channel, options, status, cause] of [
    ['/open', typed('application/json', '{"n": '), 400, /not the JSON/],
    ['/open', typed('application/json', '1,"channel":"/members"'), 400, /not the JSON/],
    ['/open', typed('text/plain', Buffer.from([0xe9])), 400, /UTF-8/],
    ['/open/*', {}, 400, /no pattern/],
    ['', {}, 400, /channel/],
    ['/open', { key: '' }, 400, /key/],
    ['/open', { key: 'k'.repeat(256) }, 400, /key/],
    ['/meta/handshake', {}, 403, /route/],
    ['/service/cometgw', {}, 403, /route/],
    ['/open', { headers: { Origin: 'https://other.example' } }, 403, /origin/],
    ['/open', { token: 'nonsense' }, 401, /token/],
    ['/open', { body: `"${'x'.repeat(99)}"` }, 413, /message_size/],
  ]) {
    const response = await post(gateway, channel, 1, options);
    assert.equal(response.status, status, response.text);
    assert.match(response.text, cause);
  }
  assert.deepEqual(await published(), []);
});

test('without a channel, and without channels, the two paths are Bayeux endpoints', async (t) => {
  const { gateway } = await start(t);
  for (const name of ['publish', 'stream']) await openSession(t, { url: `${gateway.url}/${name}` });
});

test("the cookie counts only where another site's form could not have sent it", async (t) => {
  const { gateway } = await start(t);
  const Cookie = `token=${await tokenOf('alice')}`;
  for (const [headers, counts] of [
    [{ 'Content-Type': 'application/json' }, true],
    [{ 'Content-Type': 'text/plain', 'Idempotency-Key': 'a' }, true],
    [{ 'Content-Type': 'text/plain', 'Sec-Fetch-Site': 'same-origin' }, true],
    [{ 'Content-Type': 'Text/Plain;x=application/json' }, false],
    [{ 'Content-Type': 'application/x-www-form-urlencoded' }, false],
    [{ 'Content-Type': 'multipart/form-data; boundary=x' }, false],
    [{ 'Content-Type': 'text/ping' }, false],
    [{ 'Content-Type': '' }, false],
  ]) {
    const all = { ...headers, Cookie };
    assert.equal(await statusOf(post(gateway, '/members', 1, { headers: all })), counts ? 200 : 401);
    assert.equal((await bayeux(gateway, { channel: '/members', data: 1 }, all))[0].successful, counts);
  }
});

test('a Bayeux publish needs no session, but by JSONP', async (t) => {
  const { gateway, reader } = await start(t, { admin: true });
  const ext = { token: await tokenOf('alice') };
  const batch = [{ channel: '/members', data: 1, ext, id: '1' }, { channel: '/members', data: 2 }, { channel: '/open', data: 3, clientId: null }];
  const replies = await bayeux(gateway, batch);
  assert.deepEqual(replies[0], { channel: '/members', id: '1', successful: true });
  assertRefused(replies[1], 401);
  assertOk(replies[2]);
  assert.deepEqual(await reader.receive(2), [1, 3]);
  assert.equal(await gateway.metric('cometgw_sessions'), 1);

  assertRefused((await bayeux(gateway, { channel: '/open', data: 4, clientId: 'gone' }))[0], 402);
  const link = await request(`${gateway.url}?${new URLSearchParams({ message: '{"channel":"/open","data":5}' })}`);
  assert.match(link.text, /402::/);
});

test('the webhook decides on a publish without a session', async (t) => {
  const webhook = await serve(t, async (question, response) => {
    response.writeHead(JSON.parse(await readAll(question)).user === 'alice' ? 200 : 403).end();
  });
  const routes = [{ channel: '/asked', publish: 'webhook' }];
  const gateway = await startGateway(t, { auth: { jwt: { secret: SECRET }, webhook }, routes });
  assert.equal(await statusOf(post(gateway, '/asked', 1, { token: await tokenOf('alice') })), 200);
  assert.equal(await statusOf(post(gateway, '/asked', 1, { token: await tokenOf('bob') })), 403);
});

for (const key of ['publish_rate', 'publish_rate_per_user']) {
  test(`without a session, limits.${key} counts by user, or else by address`, async (t) => {
    const { gateway } = await start(t, { limits: { [key]: 1 } });
    const token = await tokenOf('alice');
    for (const options of [(n) => ({ token, ...from(`192.0.2.${n}`) }), () => from('192.0.2.1'), () => from('::2')]) {
      const statuses = await Promise.all(range(30, (n) => statusOf(post(gateway, '/open', n, options(n)))));
      assert.deepEqual([...new Set(statuses)].sort(), [200, 429]);
    }
  });
}

for (const channel of ['/open', '/kept']) {
  test(`a key holds across sessions, workers and protocols, on ${channel}`, async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const reader = await openSubscriber(t, gateway, channel);
    const token = await tokenOf('alice');
    const writers = await Promise.all(range(4, () => openSession(t, gateway, { token })));
    const ext = { key: 'first' };
    await Promise.all(writers.map((writer) => writer.publish(channel, { n: 1 }, { ext })));
    for (const key of ['first', '"first"']) {
      assert.equal(await statusOf(post(gateway, channel, null, { token, key, body: '{ "n": 1 }' })), 200);
    }
    assert.equal(await statusOf(post(gateway, channel, { n: 2 }, { token, key: 'first' })), 422);
    const { clientId } = writers[0];
    await bayeux(gateway, [{ channel, clientId, data: 2, ext: { key: 'second' } }, { channel, clientId, data: 3 }]);
    assert.deepEqual(await reader.receiveThrough(3), [{ n: 1 }, 2, 3]);
  });
}

test("one client's key is never another's", async (t) => {
  const { gateway, reader } = await start(t);
  const unique = randomUUID();
  const clients = [
    { token: await tokenOf('a'), key: 'bc' },
    { token: await tokenOf('ab'), key: 'c' },
    { token: await tokenOf('b'), key: 'c' },
    { ...from('192.0.2.1'), key: 'c' },
    { ...from('192.0.2.2'), key: 'c' },
    { token: await tokenOf('a'), key: unique },
    { ...from('192.0.2.1'), key: unique },
  ];
  for (const [n, options] of clients.entries()) assert.equal(await statusOf(post(gateway, '/open', n, options)), 200);
  assert.deepEqual((await reader.receive(clients.length)).sort(), [...clients.keys()]);
  // A long key is the same one from a new address.
  assert.equal(await statusOf(post(gateway, '/open', 'other', { ...from('192.0.2.9'), key: unique })), 422);
});
