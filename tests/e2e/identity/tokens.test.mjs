// Which tokens open a session, and what the log says of those that do not.

import assert from 'node:assert/strict';
import { createPrivateKey, randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { exportJWK, exportSPKI, jwtVerify, UnsecuredJWT } from 'jose';

import {
  assertOk,
  assertRefused,
  makeCertificate,
  openSession,
  prepareGateway,
  range,
  serve,
  startGateway,
} from '../lib/index.mjs';
import { handshake, inSeconds, makeKey, MEMBERS, SECRET, SHARED, sign, tokenOf } from './tokens.mjs';

const [rsa, pss, curve, otherRsa, otherCurve] = await Promise.all(
  ['RS256', 'PS256', 'ES256', 'RS256', 'ES256'].map((alg) => makeKey(alg, alg.toLowerCase())),
);
const hmacWith = (text, kid) => ({ alg: 'HS256', kid, privateKey: Buffer.from(text) });
const serveKeys = (t, keys) => serve(t, (_, response) => response.end(JSON.stringify({ keys })));

const WAYS = {
  'HS256 by secret': [hmacWith(SECRET), hmacWith(`${SECRET}!`), () => ({ secret: SECRET })],
  'RS256 by public key': [rsa, otherRsa, async () => ({ public_key: await exportSPKI(rsa.publicKey) })],
  'PS256 by public key': [pss, { ...otherRsa, alg: 'PS256' }, async () => ({ public_key: await exportSPKI(pss.publicKey) })],
  'ES256 by public key': [curve, otherCurve, async () => ({ public_key: await exportSPKI(curve.publicKey) })],
  'RS256 by key set': [rsa, otherRsa, async (t) => ({ jwks_url: await serveKeys(t, [curve.jwk, rsa.jwk]) })],
  'PS256 by key set': [pss, { ...rsa, alg: 'PS256' }, async (t) => ({ jwks_url: await serveKeys(t, [pss.jwk, rsa.jwk]) })],
  'ES256 by key set': [curve, otherCurve, async (t) => ({ jwks_url: await serveKeys(t, [rsa.jwk, curve.jwk]) })],
};

for (const [way, [key, wrongKey, keySettings]] of Object.entries(WAYS)) {
  test(`${way}: a good token passes, and no bad one`, async (t) => {
    const jwt = { ...(await keySettings(t)), issuer: 'https://id.example.com', audience: 'app' };
    const gateway = await startGateway(t, { auth: { jwt }, routes: [MEMBERS] });
    const good = { sub: 'alice', iss: jwt.issuer, aud: ['account', 'app'] };
    const token = await sign(good, key);
    await (await openSession(t, gateway, { token })).subscribe('/members');

    const [header, claims, signature] = token.split('.');
    const swapped = key.publicKey ? hmacWith(await exportSPKI(key.publicKey), key.kid) : rsa;
    const bad = {
      unsigned: new UnsecuredJWT(good).encode(),
      'without its signature': `${header}.${claims}.`,
      'with a longer signature': `${token}AA`,
      'with changed claims': `${header}.${(await sign({ ...good, sub: 'bob' }, key)).split('.')[1]}.${signature}`,
      expired: await sign({ ...good, exp: inSeconds(-1) }, key),
      'not valid yet': await sign({ ...good, nbf: inSeconds(300) }, key),
      'for another audience': await sign({ ...good, aud: 'other' }, key),
      'from another issuer': await sign({ ...good, iss: `${jwt.issuer}/` }, key),
      'signed with another key': await sign(good, wrongKey),
      'with a swapped algorithm': await sign(good, swapped),
      'over the size limit': await sign({ ...good, padding: 'x'.repeat(16_384) }, key),
      'with stray padding': 'A=.A=.A=',
    };
    for (const [kind, each] of Object.entries(bad))
      assert.match(`${kind}: ${(await handshake(t, gateway, each)).error}`, /: 401/);

    await gateway.waitForLog(/not a JWT/);
    assert.match(gateway.log, /"aud" is "other"; expected "app"/);
    assert.match(gateway.log, /"iss" is "https:\/\/id.example.com\/"; expected "https:\/\/id.example.com"/);
    const parts = Object.values(bad).flatMap((each) => each.split('.').filter((part) => part.length > 8));
    assert.deepEqual(parts.filter((part) => gateway.log.includes(part)), []);
  });
}

test("a token shaped like Keycloak's passes, and its encryption key signs nothing", async (t) => {
  const encryption = { ...(await exportJWK(otherRsa.publicKey)), kid: 'enc', alg: 'RSA-OAEP', use: 'enc' };
  const origin = await serveKeys(t, [encryption, { ...rsa.jwk, x5c: ['MIIC'], x5t: 'x', 'x5t#S256': 'y' }]);
  const issuer = `${origin}/realms/desk`;
  const gateway = await startGateway(t, {
    auth: { jwt: { jwks_url: `${issuer}/protocol/openid-connect/certs`, issuer, audience: 'cometgw' } },
    routes: [{ channel: '/desk/{user}', subscribe: { claims: { 'realm_access.roles': 'trader' } } }],
  });
  const claims = {
    iat: inSeconds(0),
    jti: randomUUID(),
    iss: issuer,
    aud: ['cometgw', 'account'],
    sub: randomUUID(),
    typ: 'Bearer',
    azp: 'desk-web',
    realm_access: { roles: ['offline_access', 'trader'] },
    resource_access: { account: { roles: ['view-profile'] } },
    scope: 'openid profile',
    preferred_username: 'alice',
  };
  const channel = `/desk/${claims.sub}`;
  await (await openSession(t, gateway, { token: await sign(claims, rsa) })).subscribe(channel);
  const clerk = await openSession(t, gateway, { token: await sign({ ...claims, realm_access: { roles: [] } }, rsa) });
  assertRefused(await clerk.trySubscribe(channel), 403);
  for (const kid of ['enc', undefined]) assertRefused(await handshake(t, gateway, sign(claims, { ...otherRsa, kid })), 401);
});

test('ES256 signatures pass whatever their leading bytes', async (t) => {
  const gateway = await startGateway(t, { auth: { jwt: { public_key: await exportSPKI(curve.publicKey) } } });
  for (const offset of [0, 32]) {
    let token;
    do token = await sign({}, curve);
    while (Buffer.from(token.split('.')[2], 'base64url')[offset] !== 0);
    assertOk(await handshake(t, gateway, token));
  }
});

test('the public key may be a certificate, saved on Windows', async (t) => {
  const { cert, key } = await makeCertificate(t);
  const files = { 'id.pem': `\ufeff${cert.replaceAll('\n', '\r\n')}` };
  const gateway = await startGateway(t, { auth: { jwt: { public_key_file: 'id.pem' } } }, { files });
  assertOk(await handshake(t, gateway, sign({}, { alg: 'ES256', privateKey: createPrivateKey(key) })));
});

test('a reload changes the secret, also for a token that has just passed', async (t) => {
  const gateway = await startGateway(t, { auth: SHARED });
  const old = await tokenOf('alice');
  const onEveryWorker = (token) => Promise.all(range(6, () => handshake(t, gateway, token)));
  (await onEveryWorker(old)).forEach(assertOk);
  await gateway.reload({ auth: { jwt: { secret: `${SECRET}, changed` } } });
  for (const reply of await onEveryWorker(old)) assertRefused(reply, 401);
  assertOk(await handshake(t, gateway, sign({}, hmacWith(`${SECRET}, changed`))));
});

test('`cometgw token` signs what jose verifies', async (t) => {
  const expected = { issuer: 'desk', audience: 'app' };
  const gateway = await prepareGateway(t, { auth: { jwt: { secret: SECRET, ...expected } } });
  const { stdout } = await gateway.run('token', '--user', 'zoë', '--claims', '{"roles": ["trader"]}', '--ttl', '5m');
  const { payload } = await jwtVerify(stdout.trim(), Buffer.from(SECRET), expected);
  assert.deepEqual([payload.sub, payload.roles], ['zoë', ['trader']]);
  assert.ok([300, 301].includes(payload.exp - payload.iat));

  gateway.write({ auth: { jwt: { public_key: await exportSPKI(curve.publicKey) } } });
  const refusal = await gateway.run('token', '--user', 'alice');
  assert.deepEqual([refusal.status, refusal.stdout], [2, '']);
  assert.match(refusal.stderr, /auth\.jwt\.secret/);
});
