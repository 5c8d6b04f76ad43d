// A session's token over time: expiry, renewal by each way of sending it, and claims that change.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import {
  assertOk,
  assertRefused,
  NOTICES,
  openSession,
  openStream,
  openSubscriber,
  range,
  serve,
  startGateway,
  until,
} from '../lib/index.mjs';
import { inSeconds, makeKey, SECRET, sign, tokenOf } from './tokens.mjs';

const SETTINGS = {
  auth: { jwt: { secret: SECRET, cookie: 'access' } },
  routes: [
    { channel: '/members', subscribe: 'users', publish: 'anyone' },
    { channel: '/desk', subscribe: { claims: { roles: 'trader' } }, publish: 'anyone' },
  ],
};

describe('a token', { concurrency: true }, () => {
  test('that expires ends deliveries, and one that is renewed leaves no gap', async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const exp = inSeconds(5);
    const [token, renewal, foreign] = await Promise.all([tokenOf('alice', { exp }), tokenOf('alice'), tokenOf('bob')]);
    const join = (options) => openSubscriber(t, gateway, '/members', { ack: true, ext: { token }, ...options });
    const [lapsed, lapsedSocket, usurped, byHeader, byCookie, byExt, stream] = await Promise.all([
      ...[{}, { transport: 'websocket' }, {}, {}, {}, { transport: 'websocket' }].map(join),
      openStream(t, gateway, '/members', { token }),
    ]);
    usurped.token = foreign;
    byHeader.token = renewal;
    byCookie.headers = { Cookie: `theme=dark; access=${renewal}` };
    await byExt.subscribe(NOTICES, { token: renewal });

    const writer = await openSession(t, gateway);
    let sent = 0;
    const publishUntilExpiry = async () => (await writer.publish('/members', sent++)) && Date.now() > exp * 1000;
    await until('the token to expire', publishUntilExpiry, { interval: 50 });
    await writer.publish('/members', 'too late');

    for (const renewed of [byHeader, byCookie, byExt])
      assert.deepEqual(await renewed.receiveThrough('too late'), [...range(sent), 'too late']);
    for (const ended of [lapsed, lapsedSocket]) {
      assert.equal(assertRefused(await ended.waitForEnd(), 401).advice.reconnect, 'handshake');
      assert.ok(ended.data().includes(0));
    }
    for (const ended of [lapsed, lapsedSocket, usurped, stream]) {
      await ended.waitForEnd();
      assert.ok(!ended.data().includes('too late'));
    }
  });

  test('that lacks a claim revokes what the claim allowed, and an earlier one does not restore it', async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const trader = await tokenOf('alice', { roles: ['trader'], iat: inSeconds(-60) });
    const session = await openSubscriber(t, gateway, [NOTICES, '/desk', '/members'], { ext: { token: trader } });
    await session.subscribe(NOTICES, { token: await tokenOf('alice', { iat: inSeconds(0), exp: inSeconds(660) }) });
    assert.equal((await session.notice('revoked')).channel, '/desk');
    assertRefused(await session.trySubscribe('/desk', { token: trader }), 403);

    const writer = await openSession(t, gateway);
    await writer.publish('/desk', 'for traders');
    await writer.publish('/members', 'for members');
    assert.deepEqual(await session.receiveThrough('for members'), ['for members']);
  });

  test('that gains a claim allows more', async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const session = await openSession(t, gateway, { token: await tokenOf('alice') });
    assertRefused(await session.trySubscribe('/desk'), 403);
    session.token = await tokenOf('alice', { roles: 'trader', exp: inSeconds(660) });
    assertOk(await session.trySubscribe('/desk'));
  });
});

describe('a renewal that is refused, and never shown again, counts', { concurrency: true }, () => {
  /** Shows `renewal` once. It lacks the session's role, so a notice says when it has been taken. */
  async function showOnce(t, gateway, token, renewal, between) {
    const session = await openSubscriber(t, gateway, [NOTICES, '/desk'], { transport: 'websocket', ext: { token } });
    await between?.(session);
    await session.subscribe('/desk', { token: await renewal() });
    return session;
  }
  const trader = { roles: 'trader', iat: inSeconds(-60) };

  test('once its `nbf` is near', async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const session = await showOnce(t, gateway, await tokenOf('alice', trader), () =>
      tokenOf('alice', { nbf: inSeconds(34) }),
    );
    await gateway.waitForLog(/not valid yet/);
    await session.notice('revoked');
  });

  test('once a reload has corrected the secret', async (t) => {
    const gateway = await startGateway(t, SETTINGS);
    const secret = `${SECRET}, and rotated`;
    const renewal = () => sign({}, { alg: 'HS256', privateKey: Buffer.from(secret) });
    const session = await showOnce(t, gateway, await tokenOf('alice', trader), renewal);
    await gateway.reload({ auth: { jwt: { secret } } });
    await session.notice('revoked');
  });

  for (const cause of ['there are keys again', 'its key may be fetched']) {
    test(`once ${cause}`, async (t) => {
      const [first, second] = await Promise.all(['first', 'second'].map((kid) => makeKey('ES256', kid)));
      let keys = [first];
      const url = await serve(t, (_, response) => response.end(JSON.stringify({ keys: keys.map(({ jwk }) => jwk) })));
      const gateway = await startGateway(t, { ...SETTINGS, auth: { jwt: { jwks_url: url } } });
      const withdraw = () => cause === 'there are keys again' && (keys = []);
      const session = await showOnce(t, gateway, await sign(trader, first), () => sign({}, second), withdraw);
      keys = [second];
      await session.notice('revoked');
    });
  }
});

test('a refused token that comes with every message is not checked for each', async (t) => {
  const gateway = await startGateway(t, SETTINGS);
  const session = await openSession(t, gateway, { ext: { token: await tokenOf('alice') } });
  const began = performance.now();
  session.token = await tokenOf('alice', { exp: inSeconds(-1) });
  await session.sendBatch(range(15, (data) => ({ channel: '/members', data })));
  for (const token of range(5, String)) await session.subscribe('/members', { token }); // more than are kept
  await gateway.stop();
  const checks = gateway.log.match(/it has expired/g).length;
  assert.ok(checks <= 2 + (performance.now() - began) / 500, `${checks} checks`);
});
