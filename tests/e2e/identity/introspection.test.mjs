// Opaque tokens. tests/keycloak has a real endpoint; this one can fail, stall and count its calls.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import {
  assertOk,
  assertRefused,
  newSession,
  NOTICES,
  openSubscriber,
  range,
  readAll,
  request,
  serve,
  startGateway,
  until,
} from '../lib/index.mjs';
import { handshake, inSeconds, LOGOUT, logOut, MEMBERS, SECRET, sign, tokenOf } from './tokens.mjs';

const DESK = { channel: '/desk', subscribe: { scope: 'desk' } };

/** `endpoint.active` maps tokens to their claims, and `endpoint.status` makes it fail. */
async function start(t, introspection, { jwt, ...settings } = {}) {
  const endpoint = {
    active: {},
    calls: [],
    callsFor: (token) => endpoint.calls.filter((call) => call.token === token).length,
  };
  const url = await serve(t, async (incoming, response) => {
    const call = {
      ...Object.fromEntries(new URLSearchParams(String(await readAll(incoming)))),
      headers: incoming.headers,
    };
    const claims = endpoint.active[call.token];
    endpoint.calls.push(call);
    response.writeHead(endpoint.status ?? 200).end(JSON.stringify({ active: Boolean(claims), ...claims }));
  });
  const auth = {
    jwt,
    introspection: { url, client_id: 'gw', client_secret: 'a:b+c', timeout: '1m', ...introspection },
  };
  return {
    endpoint,
    gateway: await startGateway(t, { auth, routes: [MEMBERS, DESK], log: { level: 'debug' }, ...settings }),
  };
}

describe('introspection', { concurrency: true }, () => {
  test('asks once for a token, and never about a JWT that auth.jwt refuses', async (t) => {
    const { endpoint, gateway } = await start(t, { interval: '1h' }, { jwt: { secret: SECRET } });
    const token = 'opaque+token&a=b/=';
    const forged = await sign({}, { alg: 'HS256', privateKey: Buffer.from('another secret') });
    const refused = [forged, `${forged}=`, await tokenOf('alice', { exp: inSeconds(-1) })];
    for (const each of [token, ...refused]) endpoint.active[each] = { sub: 'alice' };
    (await Promise.all(range(10, () => handshake(t, gateway, token)))).forEach(assertOk);
    assertOk(await handshake(t, gateway, token));
    const escaped = String.raw`[{"channel":"/meta/handshake","ext":{"token":"opaque+token&a=b\/\u003d"}}]`;
    const json = { 'Content-Type': 'application/json' };
    assertOk(JSON.parse((await gateway.request('/cometd', { headers: json, body: escaped })).text)[0]);
    assertOk(await handshake(t, gateway, tokenOf('bob')));
    for (const each of [...refused, 'unknown-opaque']) assertRefused(await handshake(t, gateway, each), 401);

    assert.deepEqual(
      endpoint.calls.map((call) => call.token),
      [token, 'unknown-opaque'],
    );
    const [{ headers, token_type_hint: hint }] = endpoint.calls;
    assert.deepEqual(
      [headers.authorization, headers['content-type'], hint],
      [`Basic ${btoa('gw:a%3Ab%2Bc')}`, 'application/x-www-form-urlencoded', 'access_token'],
    );
    await gateway.waitForLog(/not active/);
    assert.doesNotMatch(gateway.log, /opaque|a:b/);
  });

  test('follows a live session through an outage, a lost scope and a new token, to its end', async (t) => {
    const { endpoint, gateway } = await start(t, { interval: '1s' });
    endpoint.active = { first: { sub: 'alice', scope: 'desk' }, second: { sub: 'alice' } };
    const session = await openSubscriber(t, gateway, ['/members', '/desk', NOTICES], { ext: { token: 'first' } });
    const checks = (token, count) => {
      const before = endpoint.callsFor(token);
      return until(`checks of ${token}`, () => endpoint.callsFor(token) >= before + count);
    };

    endpoint.status = 401;
    await checks('first', 2);
    assertRefused(await handshake(t, gateway, 'second'), 503);
    await gateway.waitForLog(/answered 401; check its client_id/);
    endpoint.status = 200;
    endpoint.active.first = { sub: 'alice' };
    assert.equal((await session.notice('revoked')).channel, '/desk');

    await session.publish('/members', 'renewed', { ext: { token: 'second' } });
    delete endpoint.active.first;
    await checks('second', 2);
    await session.publish('/members', 'still here');
    delete endpoint.active.second;
    assertRefused(await session.waitForEnd(), 401);
  });

  test('a logout outweighs a yes from before it', async (t) => {
    const jwt = { secret: SECRET, issuer: 'id' };
    const { endpoint, gateway } = await start(t, { interval: '1h' }, { jwt, admin: true });
    endpoint.active = { old: { sub: 'alice' }, new: { sub: 'alice' } };
    const session = await openSubscriber(t, gateway, '/members', { token: 'old' });
    assert.equal(await logOut(gateway, tokenOf('alice', { iss: 'id', iat: inSeconds(0), ...LOGOUT })), 200);
    assertRefused(await handshake(t, gateway, 'old'), 401);
    assertRefused(await session.waitForEnd(), 401);
    assertOk(await handshake(t, gateway, 'new'));
    const { revocations } = JSON.parse((await request(`${gateway.adminUrl}/api/revocations`)).text);
    assert.notEqual(revocations[0].expires, null);
  });

  test("another issuer's logout spares the endpoint's users", async (t) => {
    const jwt = { secret: SECRET, issuer: 'partner', user_prefix: 'partner:' };
    const { endpoint, gateway } = await start(t, {}, { jwt });
    endpoint.active = { staff: { sub: '42', sid: 's', iat: inSeconds(-60) } };
    for (const sid of ['s', undefined])
      assert.equal(await logOut(gateway, tokenOf('42', { iss: 'partner', sid, iat: inSeconds(0), ...LOGOUT })), 200);
    assertOk(await handshake(t, gateway, 'staff'));
  });

  test("an outage is not blamed on a client's tokens", async (t) => {
    const { endpoint, gateway } = await start(t, { calls: 4 });
    endpoint.status = 500;
    let sent = 0;
    const isHeldBack = async () => {
      for (const reply of await Promise.all(range(50, () => handshake(t, gateway, `token${sent++}`))))
        assertRefused(reply, 503);
      return endpoint.calls.length < sent;
    };
    await until('calls to be held back', isHeldBack, { timeout: 60_000 });
  });

  test('stops asking for an address that makes up tokens, and serves the others', async (t) => {
    const { endpoint, gateway } = await start(t, { interval: '1s', calls: 4 }, { trusted_proxies: ['127.0.0.0/8'] });
    endpoint.active = { own: { sub: 'mallory' }, good: { sub: 'alice' } };
    const from = (address, token) => ({ headers: { 'X-Forwarded-For': address }, ext: { token } });
    const own = await openSubscriber(t, gateway, '/members', from('192.0.2.1', 'own'));
    const began = performance.now();
    let sent = 0;
    const flood = () =>
      Promise.all(range(50, () => newSession(t, gateway, from('192.0.2.1', `junk${sent++}`)).handshake()));
    await until('a 429', async () => (await flood()).some(({ error }) => error.startsWith('429')), { timeout: 60_000 });
    const junk = endpoint.calls.filter(({ token }) => token.startsWith('junk')).length;
    assert.ok(junk <= 105 + (performance.now() - began) / 100, `${junk} calls`);

    assertOk(await newSession(t, gateway, from('192.0.2.2', 'good')).handshake());
    delete endpoint.active.own;
    await until('the session to end', async () => (await flood()) && own.ended, { interval: 200 });
  });
});
