// The `webhook` rule: what is asked, which answers allow, and a webhook that is slow.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  assertRefused,
  inBackground,
  openSession,
  range,
  readAll,
  serve,
  startGateway,
  tryStream,
  until,
} from '../lib/index.mjs';
import { SHARED, tokenOf } from './tokens.mjs';

const ROUTES = [
  { channel: '/hook/{answer}', subscribe: 'webhook', publish: [{ claims: { roles: 'staff' } }, 'webhook'] },
  { channel: '/open', subscribe: 'anyone', publish: 'anyone' },
];

/** The channel's last segment picks the answer: a status, `reset`, or `hold` to leave it in `held`. */
async function setUp(t, settings) {
  const asked = [];
  const held = [];
  const webhook = await serve(t, async (request, response) => {
    const question = JSON.parse((await readAll(request)).toString() || '{"channel": "/204"}');
    asked.push({ method: request.method, type: request.headers['content-type'], ...question });
    const answer = question.channel.split('/').at(-1);
    if (answer === 'hold') held.push(response);
    else if (answer === 'reset') response.destroy();
    else response.writeHead(Number(answer) || 204, { Location: '/moved' }).end();
  });
  const gateway = await startGateway(t, { auth: { ...SHARED, webhook, ...settings }, routes: ROUTES });
  return { gateway, asked, held };
}

test('the webhook is told the action, channel, user and claims, unless another rule allows', async (t) => {
  const { gateway, asked } = await setUp(t);
  const claims = { sub: 'al"ice\n', exp: 4e9, org: { desk: 'fx' } };
  const session = await openSession(t, gateway, { token: await tokenOf(claims.sub, claims) });
  await session.subscribe('/hook/204');
  await session.publish('/hook/200', 1);
  await (await openSession(t, gateway, { token: await tokenOf('bob', { roles: 'staff' }) })).publish('/hook/403', 1);
  await (await openSession(t, gateway)).subscribe('/hook/*');

  const usual = { method: 'POST', type: 'application/json' };
  assert.deepEqual(asked, [
    { ...usual, action: 'subscribe', channel: '/hook/204', user: claims.sub, claims },
    { ...usual, action: 'publish', channel: '/hook/200', user: claims.sub, claims },
    { ...usual, action: 'subscribe', channel: '/hook/*', user: null, claims: {} },
  ]);
});

test('anything but 2xx refuses, and no redirect is followed', async (t) => {
  const { gateway, asked } = await setUp(t);
  const session = await openSession(t, gateway, { token: await tokenOf('alice') });
  for (const [answer, code] of Object.entries({ 302: 403, 307: 403, 401: 403, 404: 403, 500: 503, reset: 503 })) {
    assertRefused(await session.trySubscribe(`/hook/${answer}`), code);
    assertRefused(await session.tryPublish(`/hook/${answer}`, 1), code);
  }
  assert.equal(asked.filter(({ channel }) => /\/30/.test(channel)).length, 4);
  assertRefused(await (await openSession(t, gateway)).trySubscribe('/hook/401'), 401);
  assert.equal((await tryStream(t, gateway, '/hook/403')).status, 403);
  assert.equal((await tryStream(t, gateway, '/hook/204')).status, 200);
});

test('silence refuses, for those that wait their turn too', async (t) => {
  const { gateway } = await setUp(t, { webhook_timeout: '300ms', webhook_calls: 1 });
  const sessions = await Promise.all(range(3, () => openSession(t, gateway)));
  for (const reply of await Promise.all(sessions.map((each) => each.trySubscribe('/hook/hold')))) assertRefused(reply, 503);
  await gateway.waitForLog(/auth\.webhook gave no answer/);
});

test('calls are capped, the rest wait their turn, and other clients are served meanwhile', async (t) => {
  const { gateway, asked, held } = await setUp(t, { webhook_timeout: '8s', webhook_calls: 2 });
  const sessions = await Promise.all(range(6, () => openSession(t, gateway)));
  const replies = sessions.map((each) => each.trySubscribe('/hook/hold'));
  for (const round of [1, 2, 3]) {
    await until('two calls', () => held.length >= 2);
    await (await openSession(t, gateway, { token: await tokenOf(`user${round}`) })).publish('/open', round);
    assert.equal(asked.length, 2 * round);
    for (const response of held.splice(0)) response.end();
  }
  (await Promise.all(replies)).forEach(assertOk);
});

test('however often a token is renewed, a subscription has one question waiting', async (t) => {
  const { gateway, asked, held } = await setUp(t, { webhook_timeout: '15s' });
  const answerNext = async (status) => (await until('a call', () => held.pop())).writeHead(status).end();
  const user = await openSession(t, gateway, { token: await tokenOf('alice') });
  await Promise.all([user.subscribe(['/service/cometgw', '/hook/hold']), answerNext(204)]);
  for (const jti of ['a', 'b', 'c']) await user.subscribe('/open', { token: await tokenOf('alice', { jti }) });
  await answerNext(204);
  await answerNext(403);
  await user.listen().notice('revoked');
  assert.deepEqual(
    asked.map(({ claims }) => claims.jti),
    [undefined, 'a', 'c'],
  );
});

test('users take turns, so one who renews a token for many subscriptions holds up no other', async (t) => {
  const { gateway, asked, held } = await setUp(t, { webhook_timeout: '15s', webhook_calls: 1 });
  const open = async (user) => openSession(t, gateway, { token: await tokenOf(user) });
  const [alice, bob] = [await open('alice'), await open('bob')];
  await alice.subscribe(range(20, (n) => `/hook/room${n}`));
  await bob.subscribe('/hook/room');
  const reply = (await open('carol')).trySubscribe('/hook/hold');
  await until('a call', () => held.length === 1);
  asked.length = 0;
  await alice.subscribe('/open', { token: await tokenOf('alice', { jti: 'new' }) });
  await bob.subscribe('/open', { token: await tokenOf('bob', { jti: 'new' }) });
  await open('dave'); // his token is checked by the webhook's thread, which has then read all questions
  held.pop().end();
  assertOk(await reply);
  await until('all questions', () => asked.length === 21);
  assert.equal(asked[1].user, 'bob');
});

test('clients may leave, and the gateway reload and stop, while calls are pending', async (t) => {
  const { gateway, held } = await setUp(t, { webhook_timeout: '8s' });
  const leavers = await Promise.all(['long-polling', 'websocket'].map((transport) => openSession(t, gateway, { transport })));
  const [stayer, last] = await Promise.all(range(2, () => openSession(t, gateway)));
  for (const leaver of leavers) inBackground(leaver.trySubscribe('/hook/hold'));
  const reply = stayer.trySubscribe('/hook/hold');
  await until('three calls', () => held.length === 3);
  for (const leaver of leavers) leaver.vanish();
  await gateway.reload();
  for (const response of held.splice(0)) response.end();
  assertOk(await reply);

  inBackground(last.tryPublish('/hook/hold', 1));
  await until('a last call', () => held.length === 1);
  await gateway.stop();
});

test('a reload that takes the webhook away refuses those that wait their turn', async (t) => {
  const { gateway, held } = await setUp(t, { webhook_timeout: '15s', webhook_calls: 1 });
  const user = await openSession(t, gateway, { token: await tokenOf('alice') });
  const replies = (await Promise.all(range(2, () => openSession(t, gateway)))).map((each) => each.tryPublish('/hook/hold', 1));
  await until('a call', () => held.length === 1);
  await gateway.reload({ auth: SHARED, routes: [ROUTES[1]] });
  // A new token is checked by the webhook's thread, so that has seen the reload once this returns.
  await user.subscribe('/open', { token: await tokenOf('alice', { jti: 'new' }) });
  held.pop().end();
  for (const reply of await Promise.all(replies)) assertRefused(reply, 403);
  assert.deepEqual(held, []);
});
