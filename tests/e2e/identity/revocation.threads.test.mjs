// Revocation by the admin API and by back-channel logout, and the audit log.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { assertOk, assertRefused, openSession, openStream, openSubscriber, OPEN_ROUTE } from '../lib/index.mjs';
import { range, request, serve, startGateway, startRelay, TRANSPORTS, until } from '../lib/index.mjs';
import { post } from '../lib/rest.mjs';
import { handshake, inSeconds, LOGOUT, logOut, SECRET, SHARED, tokenOf } from './tokens.mjs';

const start = (t, settings) => startGateway(t, { admin: true, auth: SHARED, ...settings });
const ask = ({ adminUrl }, method, body, query = '') =>
  request(`${adminUrl}/api/revocations${query}`, { method, body: body && JSON.stringify(body) });
const listed = async (gateway) => JSON.parse((await ask(gateway, 'GET')).text).revocations;
const oldToken = (user, claims) => tokenOf(user, { iat: inSeconds(-60), ...claims });
const newToken = (user, claims) => tokenOf(user, { iat: inSeconds(2), ...claims });

async function revoke(gateway, body) {
  const { status, text } = await ask(gateway, 'POST', body);
  assert.equal(status, 200, text);
}

test('it ends sessions on every transport with what they had queued, and spares new tokens', async (t) => {
  const gateway = await start(t);
  const token = await oldToken('alice');
  const open = await Promise.all(TRANSPORTS.map((transport) => openSubscriber(t, gateway, '/a', { token, transport })));
  const stream = await openStream(t, gateway, '/a', { token });
  const away = await openSession(t, gateway, { token, ack: true });
  await away.subscribe('/a');
  const bob = await openSubscriber(t, gateway, '/a', { token: await oldToken('bob') });
  await bob.publish('/a', 'queued');

  await revoke(gateway, { user: 'alice' });
  for (const client of [...open, stream]) await client.waitForEnd();
  assertRefused(await away.connectNow(), 401);
  assert.deepEqual(away.data(), []);
  assertRefused(await handshake(t, gateway, token), 401);
  assertRefused(await handshake(t, gateway, tokenOf('alice')), 401);
  assert.equal((await post(gateway, '/a', 1, { token })).status, 401);
  assertOk(await handshake(t, gateway, newToken('alice')));
  await bob.publish('/a', 'last');
  assert.deepEqual(await bob.receive(2), ['queued', 'last']);

  await revoke(gateway, { user: 'alice', until: new Date(Date.now() + 3600e3).toISOString() });
  await revoke(gateway, { user: 'alice' });
  assertRefused(await handshake(t, gateway, newToken('alice')), 401);
  assert.equal((await ask(gateway, 'DELETE', undefined, '?user=alice')).status, 200);
  assertOk(await handshake(t, gateway, token));
});

test('an issuer narrows it, and a token from a clock ahead, or with a long life, extends it', async (t) => {
  const gateway = await start(t);
  await revoke(gateway, { jti: '1', issuer: 'a' });
  assertRefused(await handshake(t, gateway, newToken('x', { jti: '1', iss: 'a' })), 401);
  assertOk(await handshake(t, gateway, oldToken('x', { jti: '1', iss: 'b' })));

  const exp = inSeconds(90 * 86400);
  const token = await tokenOf('y', { sid: 's', iat: inSeconds(25), exp });
  const session = await openSubscriber(t, gateway, '/a', { token });
  await revoke(gateway, { sid: 's' });
  await session.waitForEnd();
  await until('the extension', async () => Date.parse((await listed(gateway))[0].expires) === exp * 1000);
  assertRefused(await handshake(t, gateway, token), 401);
});

test('a session cannot take on a revoked token by renewal', async (t) => {
  const gateway = await start(t, { routes: [{ channel: '/desk', subscribe: { claims: { roles: 'trader' } } }] });
  const trader = (jti) => oldToken('alice', { jti, roles: ['trader'] });
  await revoke(gateway, { jti: 'revoked' });
  const session = await openSession(t, gateway, { ext: { token: await oldToken('alice') } });
  const subscribeWith = async (jti) =>
    session.send({ channel: '/meta/subscribe', subscription: '/desk', ext: { token: await trader(jti) } });
  assert.equal((await subscribeWith('revoked')).successful, false);
  assertOk(await subscribeWith('valid'));
});

test('a publish that waits for the webhook is refused', async (t) => {
  let allow;
  const webhook = await serve(t, (_, response) => (allow = () => response.end()));
  const auth = { ...SHARED, webhook, webhook_timeout: '4s' };
  const gateway = await start(t, { auth, routes: [{ channel: '/a', publish: 'webhook' }] });
  const outcome = post(gateway, '/a', 1, { token: await oldToken('alice') });
  await until('the question', () => allow);
  await revoke(gateway, { user: 'alice' });
  allow();
  assert.ok([401, 503].includes((await outcome).status)); // 503 if the machine stood still past the time-out
});

test('a connection with unread output is cut', async (t) => {
  const gateway = await start(t, { limits: { queue_size: '64MB', request_timeout: '5m' } });
  const relay = await startRelay(t, gateway);
  const token = await oldToken('alice');
  const readers = [await openSubscriber(t, relay, '/a', { token, transport: 'websocket' }), await openStream(t, relay, '/a', { token })];
  const resume = relay.stall();
  for (let i = 0; i < 10; i++) await post(gateway, '/a', 'x'.repeat(500_000));
  await revoke(gateway, { user: 'alice' });
  await until('the connections to close', async () => (await gateway.metric('cometgw_connections')) === 0);
  resume();
  for (const reader of readers) await reader.waitForEnd();
  for (const reader of readers) assert.ok(reader.data().length < 10);
});

test('they outlive a crash and a backup, and a full list or a bad disk is refused clearly', async (t) => {
  const gateway = await start(t, { data_dir: 'data', limits: { revocations: 2 } });
  for (const user of ['alice', 'bob']) await revoke(gateway, { user });
  assert.equal((await ask(gateway, 'POST', { user: 'carol' })).status, 429);
  await ask(gateway, 'DELETE', undefined, '?user=bob');
  await revoke(gateway, { user: 'carol' });
  assert.equal((await gateway.run('backup', path.join(gateway.dir, 'copy'))).status, 0);
  for (const folder of ['data', 'copy']) {
    await gateway.restart({ data_dir: folder }, 'SIGKILL');
    assertRefused(await handshake(t, gateway, oldToken('alice')), 401);
    assert.deepEqual((await listed(gateway)).map(({ user }) => user).sort(), ['alice', 'carol']);
  }

  const file = path.join(gateway.dir, 'copy/revocations.db');
  fs.renameSync(file, `${file}.away`);
  fs.mkdirSync(file);
  assert.match((await ask(gateway, 'POST', { user: 'alice' })).text, /in force, but could not be stored/);
  fs.rmdirSync(file);
  await until('the retry', async () => (await gateway.metric('cometgw_revocations_unstored')) === 0);
  for (const body of [{}, [], { user: '' }, { user: 'a', sid: 'b' }, { usr: 'a' }, { user: 'a', until: 5 }, { user: 'a', until: '2999-02-30T00:00:00Z' }])
    assert.equal((await ask(gateway, 'POST', body)).status, 400, JSON.stringify(body));
});

test('a logout ends one sign-in and those that name none, and its replay no later one', async (t) => {
  const gateway = await start(t, { auth: { jwt: { secret: SECRET, issuer: 'id', audience: 'app' } } });
  const claims = { iss: 'id', aud: 'app' };
  const open = async (token) => openSubscriber(t, gateway, '/a', { token: await token });
  const [first, second] = await Promise.all(['1', '2'].map((sid) => open(oldToken('alice', { ...claims, sid }))));
  const withoutSid = await open(oldToken('alice', claims));
  const logout = (more) => tokenOf('alice', { ...claims, ...LOGOUT, iat: inSeconds(0), jti: 'j', ...more });
  const send = (token) => logOut(gateway, token);

  assert.deepEqual([await send(''), await send(oldToken('alice', claims))], [400, 400]);
  assert.equal(await send(logout({ sid: '1' })), 200);
  assertRefused(await handshake(t, gateway, oldToken('alice', claims)), 401);
  for (const ended of [first, withoutSid]) assertRefused(await ended.waitForEnd(), 401);
  assertOk(await handshake(t, gateway, newToken('alice', claims)));
  await second.publish('/a', 1);
  const everywhere = await logout({ jti: 'k' });
  assert.equal(await send(everywhere), 200);
  await second.waitForEnd();
  const later = await open(newToken('alice', { ...claims, sid: '3' }));
  assert.equal(await send(everywhere), 200);
  await later.publish('/a', 2);
});

test('the audit log is not thinned, starts with who is there, and holds no secret', async (t) => {
  const gateway = await start(t, { routes: [{ ...OPEN_ROUTE, channel: '/a/**' }], log: { format: 'json' } });
  const token = await oldToken('alice');
  const alice = await openSession(t, gateway, { token });
  await alice.subscribe(`/a/${alice.clientId}`);
  await gateway.reload({ log: { format: 'json', audit: true } });
  await gateway.waitForLog(/"event":"subscribed"/);
  await alice.sendBatch(range(50, () => ({ channel: '/b', data: 1 })));
  await revoke(gateway, { user: 'alice' });
  await gateway.waitForLog(/"event":"session.ended".*\n/);
  const lines = gateway.log.match(/^.*"level":"audit".*$/gm).map((line) => JSON.parse(line));
  assert.deepEqual(
    lines.map(({ event }) => event),
    ['session.started', 'subscribed', ...range(50, () => 'refused'), 'operator', 'unsubscribed', 'session.ended'],
  );
  assert.ok(lines.every(({ user, address }) => user === 'alice' && address === '127.0.0.1'));
  for (const secret of [token, alice.clientId]) assert.ok(!gateway.log.includes(secret));
});

test("no event holds another session's clientId", async (t) => {
  const gateway = await start(t, { routes: [{ channel: '/a/**', subscribe: 'anyone' }], log: { audit: true } });
  const [owner, other] = [await openSession(t, gateway), await openSession(t, gateway)];
  const channel = `/a/x${owner.clientId}y/${owner.clientId}`;
  assert.equal((await post(gateway, channel, 1)).status, 403);
  assertRefused(await other.tryPublish(channel, 1), 403);
  for (const session of [owner, other]) await session.subscribe(channel);
  await gateway.waitForLog(/("event":"subscribed"[^]*){2}\n/);
  assert.ok(!gateway.log.includes(owner.clientId));
  assert.match(gateway.log, /"channel":"\/a\/x\{\w+\}y\/\{\w+\}"/);
});
