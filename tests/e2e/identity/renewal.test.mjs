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
  startGateway,
  until,
} from '../lib/index.mjs';
import { inSeconds, SECRET, tokenOf } from './tokens.mjs';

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
