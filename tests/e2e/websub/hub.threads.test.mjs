// The gateway as a hub. A name that starts with a number tests a MUST of that section of the recommendation.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { inSeconds, SHARED, tokenOf } from '../identity/tokens.mjs';
import { range, request, startGateway, until } from '../lib/index.mjs';
import { accept, confirm, holds, metricIs, publish, signature, startWebSub, Subscriber } from './support.mjs';

const OPEN = { subscribe: 'anyone', publish: 'anyone' };
const ROUTES = [
  { channel: '/news/**', ...OPEN },
  { channel: '/kept/**', ...OPEN, persistence: 'memory' },
  { channel: '/latest/**', ...OPEN, history: { on_subscribe: 'latest' } },
  { channel: '/members', subscribe: 'users', publish: 'anyone', persistence: 'memory' },
  { channel: '/staff', subscribe: { claims: { role: 'staff' } }, publish: 'anyone' },
];

async function start(t, websub, settings) {
  const subscriber = await Subscriber.start(t);
  const gateway = await startWebSub(t, { callbacks: [subscriber.origin], ...websub }, { routes: ROUTES, auth: SHARED, ...settings });
  return { gateway, subscriber };
}

const answering = (status) => (call, response) => response.writeHead(status).end();
const links = (gateway, channel) => `<${gateway.hub}>; rel="hub", <${gateway.hub}/topics${channel}>; rel="self"`;

test('it is off without its section, and no hub without `callbacks`', async (t) => {
  for (const gateway of [await startGateway(t), await startWebSub(t, { hubs: ['https://hub.example.com'] })]) {
    assert.equal((await gateway.request('/websub', { body: 'hub.mode=subscribe' })).status, 404);
    assert.equal((await gateway.request('/websub/topics/a')).status, 404);
  }
});

test('4: a topic names its hub and itself, to GET and to HEAD', async (t) => {
  const { gateway } = await start(t);
  for (const method of ['GET', 'HEAD']) {
    for (const channel of ['/news/a', '/kept/a', '/news/**']) {
      const { status, headers } = await gateway.request(`/websub/topics${channel}`, { method });
      assert.deepEqual([status, headers.link], [204, links(gateway, channel)]);
    }
  }
  for (const channel of ['/nowhere', '/news/a%20b', '/service/cometgw']) {
    assert.equal((await gateway.request(`/websub/topics${channel}`)).status, 404);
  }
});

test("7: a topic has its latest message, as a delivery has it, for those whom the route's rule lets in", async (t) => {
  const { gateway, subscriber } = await start(t);
  for (const channel of ['/kept/a', '/latest/a']) {
    await subscriber.subscribe(gateway, channel);
    for (const n of [1, 2]) await publish(gateway, channel, { n, channel });
    await publish(gateway, `${channel}/other`, 3);
    await subscriber.receiveThrough(JSON.stringify({ n: 2, channel }));
    const delivery = subscriber.deliveries.at(-1);
    const { text, headers } = await gateway.request(`/websub/topics${channel}`);
    assert.deepEqual([text, headers['content-type']], [delivery.text, delivery.headers['content-type']]);
    assert.match(headers['content-security-policy'], /sandbox/);
  }
  assert.equal((await gateway.request('/websub/topics/members')).status, 401);
  const headers = { Authorization: `Bearer ${await tokenOf('alice')}` };
  assert.equal((await gateway.request('/websub/topics/members', { headers })).status, 204);
  await metricIs(gateway, 'cometgw_sessions', 2);
});

test("5.1, 5.3: it verifies with a challenge and a lease, keeps the callback's query, and ignores unknown fields", async (t) => {
  const { gateway, subscriber } = await start(t, { lease: '1h' });
  subscriber.callback += '?hub.mode=own&red=fish';
  const first = await subscriber.subscribe(gateway, '/news/a', { verify: 'sync', 'other.field': 1 });
  assert.match(first.search, /^\?hub\.mode=own&red=fish&hub\.mode=subscribe&/);
  assert.deepEqual([first.query['hub.topic'], first.query['hub.lease_seconds']], [`${gateway.hub}/topics/news/a`, '3600']);
  const asked = [
    await subscriber.subscribe(gateway, '/news/b', { lease_seconds: 60 }),
    await subscriber.subscribe(gateway, '/news/c', { lease_seconds: '99999999999999999999' }),
  ];
  assert.deepEqual(asked.map(({ query }) => query['hub.lease_seconds']), ['60', '3600']);
  assert.equal(new Set([first, ...asked].map(({ query }) => query['hub.challenge'])).size, 3);
  await publish(gateway, '/news/a', 'one');
  await subscriber.receiveThrough('one');
  assert.deepEqual([subscriber.deliveries[0].path, subscriber.deliveries[0].search], ['/hook', '?hub.mode=own&red=fish']);
});

test('5.1.1: characters that need no encoding are decoded, so both spellings are one subscription', async (t) => {
  const { gateway, subscriber } = await start(t);
  await subscriber.subscribe(gateway, '/news/a');
  await subscriber.subscribe(gateway, '/news/%61', { callback: `${subscriber.origin}/h%6Fok` });
  await holds(gateway, 1);
  for (const text of ['one', 'two']) await publish(gateway, '/news/a', text);
  assert.deepEqual(await subscriber.receiveThrough('two'), ['one', 'two']);
});

test('5.1.2: a request with an error gets 4xx and the cause, and nothing is called', async (t) => {
  const { gateway, subscriber } = await start(t);
  const cases = [
    [{ mode: 'publish' }, 400, /hub\.mode/],
    [{ callback: undefined }, 400, /hub\.callback/],
    [{ callback: 'file:///etc/passwd' }, 400, /hub\.callback/],
    [{ topic: 'https://example.com/feed' }, 400, /hub\.topic/],
    [{ topic: `${gateway.hub}/topics/nowhere` }, 404, /no route/],
    [{ secret: 'x'.repeat(200) }, 400, /hub\.secret/],
    [{ lease_seconds: '-1' }, 400, /hub\.lease_seconds/],
    [{ topic: `${gateway.hub}/topics/members` }, 401, /token/],
    [{ token: 'not.a.token' }, 401, /token/],
    [{ 'other.field': 'x'.repeat(40_000) }, 413, /32 KB/],
  ];
  for (const [fields, status, cause] of cases) {
    const response = await subscriber.ask(gateway, '/news/a', fields);
    assert.equal(response.status, status, response.text);
    assert.match(response.text, cause);
  }
  await subscriber.subscribe(gateway, '/news/a', { secret: 'x'.repeat(199) });
  assert.deepEqual([subscriber.verifications.length, subscriber.denials], [1, []]);
});

test('only a callback under a listed URL is called, however it is spelt', async (t) => {
  const [listed, other] = [await Subscriber.start(t, '/hooks/a'), await Subscriber.start(t)];
  const gateway = await startWebSub(t, { callbacks: [`${listed.origin}/hooks`] }, { routes: ROUTES, auth: SHARED });
  const outside = ['/hooksy', '/hooks/../admin', '/hooks/%2e%2e/admin', '/hooks/..%2Fadmin'].map((path) => listed.origin + path);
  for (const callback of [other.callback, `${listed.origin}@${other.callback.slice('http://'.length)}`, ...outside]) {
    assert.ok([400, 403].includes((await listed.ask(gateway, '/news/a', { callback })).status), callback);
  }
  await listed.subscribe(gateway, '/news/a');
  assert.deepEqual([listed.verifications.length, other.verifications.length], [1, 0]);

  await gateway.reload({ websub: { url: gateway.hub, callbacks: [other.origin] } });
  await until('the new list', async () => (await listed.ask(gateway, '/nowhere')).status === 403);
  await publish(gateway, '/news/a', 'one');
  await holds(gateway, 0);
  assert.deepEqual(listed.attempts, []);
});

test('5.2: a subscription that the rule refuses is accepted, and then denied', async (t) => {
  const { gateway, subscriber } = await start(t);
  assert.equal((await subscriber.ask(gateway, '/staff', { token: await tokenOf('alice') })).status, 202);
  const denial = await until('the denial', () => subscriber.denials[0]);
  assert.equal(denial['hub.topic'], `${gateway.hub}/topics/staff`);
  assert.match(denial['hub.reason'], /\w/);
  await holds(gateway, 0);

  // A stranger cannot have a subscription denied that is in force.
  await subscriber.subscribe(gateway, '/staff', { token: await tokenOf('bob', { role: 'staff' }) });
  await publish(gateway, '/staff', 'one');
  await subscriber.receiveThrough('one');
  assert.equal((await subscriber.ask(gateway, '/staff', { token: await tokenOf('alice') })).status, 403);
  assert.deepEqual([subscriber.verifications.length, subscriber.denials.length], [1, 1]);
});

test('5.3.1: any answer but 2xx with the challenge fails the verification, which changes nothing', async (t) => {
  const { gateway, subscriber } = await start(t);
  const failures = [
    ...[404, 500].map((status) => ({ query }, response) => response.writeHead(status).end(query['hub.challenge'])),
    ({ search }, response) => response.writeHead(302, { Location: `/moved${search}` }).end(),
    (call, response) => response.end('yes'),
    ({ query }, response) => response.end(`${query['hub.challenge']}\0`),
  ];
  for (subscriber.onVerification of failures) await subscriber.subscribe(gateway, '/news/never');
  await holds(gateway, 0);
  subscriber.onVerification = confirm;
  await subscriber.subscribe(gateway, '/news/a', { secret: 'first' });
  for (subscriber.onVerification of failures) {
    await subscriber.subscribe(gateway, '/news/a', { secret: 'second' });
    await subscriber.subscribe(gateway, '/news/a', { mode: 'unsubscribe' });
  }
  await holds(gateway, 1);
  await publish(gateway, '/news/never', 'no');
  await publish(gateway, '/news/a', 'one');
  assert.deepEqual(await subscriber.receiveThrough('one'), ['one']);
  assert.equal(subscriber.deliveries[0].headers['x-hub-signature'], signature('sha256', 'first', 'one'));
});

test('5.1: a renewal replaces the secret and the lease, and keeps the messages that wait', async (t) => {
  const { gateway, subscriber } = await start(t);
  subscriber.onDelivery = answering(503);
  await subscriber.subscribe(gateway, '/news/a', { secret: 'first' });
  for (const text of ['one', 'two']) await publish(gateway, '/news/a', text);
  await until('a first try', () => subscriber.attempts.length);
  await subscriber.subscribe(gateway, '/news/a', { secret: 'second' });
  await until('the new secret', () => subscriber.attempts.at(-1).headers['x-hub-signature'] === signature('sha256', 'second', 'one'));
  subscriber.onDelivery = accept;
  assert.deepEqual(await subscriber.receiveThrough('two'), ['one', 'two']);
  await subscriber.subscribe(gateway, '/news/a', { lease_seconds: 1 });
  await holds(gateway, 0);
});

test('5.1: an unsubscribe is verified, ignores a lease, and needs no token', async (t) => {
  const { gateway, subscriber } = await start(t);
  await subscriber.subscribe(gateway, '/members', { token: await tokenOf('alice') });
  await publish(gateway, '/members', 'one');
  await subscriber.receiveThrough('one');
  const { query } = await subscriber.subscribe(gateway, '/members', { mode: 'unsubscribe', lease_seconds: 'soon' });
  assert.equal(query['hub.mode'], 'unsubscribe');
  await holds(gateway, 0);
  assert.equal(await gateway.metric('cometgw_sessions'), 0);
});

test('5.3.1: a lease ends, and no later than the token', async (t) => {
  const { gateway, subscriber } = await start(t);
  await subscriber.subscribe(gateway, '/news/a', { lease_seconds: 1 });
  await holds(gateway, 0);
  const { query } = await subscriber.subscribe(gateway, '/members', { token: await tokenOf('alice', { exp: inSeconds(300) }) });
  assert.ok(query['hub.lease_seconds'] > 200 && query['hub.lease_seconds'] <= 300, query['hub.lease_seconds']);
});

test('a renewal with a newer token outlasts the first token', async (t) => {
  const { gateway, subscriber } = await start(t);
  const exp = inSeconds(8);
  await subscriber.subscribe(gateway, '/members', { token: await tokenOf('alice', { exp }) });
  await subscriber.subscribe(gateway, '/members', { token: await tokenOf('alice') });
  await until('the first token to expire', () => Date.now() > 1000 * exp);
  await publish(gateway, '/members', 'one');
  assert.deepEqual([await subscriber.receiveThrough('one'), subscriber.denials], [['one'], []]);
});

test('a revocation ends a subscription with its backlog, and a reload one that the rules no longer allow', async (t) => {
  const { gateway, subscriber } = await start(t);
  subscriber.onDelivery = answering(503);
  await subscriber.subscribe(gateway, '/members', { token: await tokenOf('alice') });
  await publish(gateway, '/members', 'secret');
  await until('a first try', () => subscriber.attempts.length);
  await request(`${gateway.adminUrl}/api/revocations?user=alice`, { method: 'POST' });
  assert.match((await until('the denial', () => subscriber.denials[0]))['hub.reason'], /revoked/);
  await holds(gateway, 0);

  subscriber.onDelivery = accept;
  await subscriber.subscribe(gateway, '/news/a');
  await publish(gateway, '/news/a', 'one');
  assert.deepEqual(await subscriber.receiveThrough('one'), ['one']);
  await gateway.reload({ routes: ROUTES.slice(1) });
  await until('the second denial', () => subscriber.denials[1]);
  await holds(gateway, 0);
});

test('7, 7.1: a delivery has the whole body, its type, both links, and a signature if there is a secret', async (t) => {
  const { gateway, subscriber } = await start(t);
  await subscriber.subscribe(gateway, '/news/**', { secret: 'sécret' });
  const long = 'é'.repeat(200_000);
  for (const data of [{ bid: 1.5 }, '', long]) await publish(gateway, '/news/a/b', data);
  assert.deepEqual(await subscriber.receiveThrough(long), ['{"bid":1.5}', '', long]);
  const types = ['application/json', 'text/plain; charset=utf-8', 'text/plain; charset=utf-8'];
  for (const [index, { headers, bytes }] of subscriber.deliveries.entries()) {
    assert.deepEqual(
      [headers['content-type'], headers.link, headers['x-hub-signature'], headers['cometgw-channel'], headers['cometgw-first']],
      [types[index], links(gateway, '/news/**'), signature('sha256', 'sécret', bytes), '/news/a/b', index ? undefined : 'true'],
    );
  }
  await subscriber.subscribe(gateway, '/kept/a');
  await publish(gateway, '/kept/a', 'plain');
  await subscriber.receiveThrough('plain');
  assert.equal(subscriber.deliveries.at(-1).headers['x-hub-signature'], undefined);
});

test('7: anything but 2xx is a failure, a redirect too, and the subscription goes on in order', async (t) => {
  const { gateway, subscriber } = await start(t);
  const answers = [
    ...[500, 404].map(answering),
    (call, response) => response.writeHead(307, { Location: '/moved' }).end(),
    (call, response) => response.destroy(),
    (call, response) => response.end('x'.repeat(100_000)),
  ];
  subscriber.onDelivery = (call, response) => (answers.shift() ?? accept)(call, response);
  await subscriber.subscribe(gateway, '/news/a');
  for (const text of ['one', 'two']) await publish(gateway, '/news/a', text);
  await subscriber.receiveThrough('two');
  assert.deepEqual(subscriber.attempts.map(({ path, text }) => `${path} ${text}`), [...range(5, () => '/hook one'), '/hook two']);
  assert.equal(await gateway.metric('cometgw_websub_failing'), 0);
  subscriber.onDelivery = answering(410);
  await publish(gateway, '/news/a', 'three');
  await holds(gateway, 0);
});

/** Leaves a callback behind by more than limits.queue_size, and then lets it take deliveries. */
async function overflow(t, channel) {
  const { gateway, subscriber } = await start(t, {}, { limits: { queue_size: '8KB', message_size: '2KB' } });
  subscriber.onDelivery = answering(503);
  await subscriber.subscribe(gateway, channel);
  const texts = range(30, (n) => `${n}`.padEnd(1000));
  for (const text of texts) await publish(gateway, channel, text);
  await until('the overflow', () => gateway.metric('cometgw_sessions_ended_total', { reason: 'queue_full' }));
  subscriber.onDelivery = accept;
  return { gateway, subscriber, texts, wasTold: () => subscriber.deliveries.some(({ headers }) => headers['cometgw-gap']) };
}

test('a callback that was down past limits.queue_size misses nothing of a history', async (t) => {
  const { subscriber, texts, wasTold } = await overflow(t, '/kept/a');
  assert.deepEqual([await subscriber.receiveThrough(texts.at(-1)), wasTold()], [texts, false]);
});

test('on a route without a history, it is told of the gap', async (t) => {
  const { gateway, subscriber, texts, wasTold } = await overflow(t, '/news/a');
  await until('a delivery after the gap', () => publish(gateway, '/news/a', 'probe').then(wasTold));
  assert.ok(texts.some((text) => !subscriber.texts().includes(text)));
});

test('a subscriber may start from a cursor', async (t) => {
  const { gateway, subscriber } = await start(t);
  await subscriber.subscribe(gateway, '/kept/a');
  for (const text of ['one', 'two', 'three']) await publish(gateway, '/kept/a', text);
  await subscriber.receiveThrough('three');
  const cursor = subscriber.deliveries.splice(0)[0].headers['cometgw-cursor'];
  await subscriber.subscribe(gateway, '/kept/a', { callback: `${subscriber.origin}/second`, 'cometgw.replay': cursor });
  assert.deepEqual(await subscriber.receiveThrough('three'), ['two', 'three']);
});

test('past websub.subscriptions a new one gets 429, and a renewal does not', async (t) => {
  const { gateway, subscriber } = await start(t, { subscriptions: 1 });
  await subscriber.subscribe(gateway, '/news/a');
  await publish(gateway, '/news/a', 'one');
  await subscriber.receiveThrough('one');
  assert.equal((await subscriber.ask(gateway, '/news/b')).status, 429);
  await subscriber.subscribe(gateway, '/news/a');
});

test('a hub without a data_dir tells its subscribers when it stops', async (t) => {
  const { gateway, subscriber } = await start(t, {}, { drain: '10s' });
  await subscriber.subscribe(gateway, '/news/a');
  await publish(gateway, '/news/a', 'one');
  await subscriber.receiveThrough('one');
  await gateway.stop();
  assert.match(subscriber.denials[0]['hub.reason'], /stopping/);
});
