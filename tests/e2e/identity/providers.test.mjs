// Several identity providers, each found by discovery, and the providers that the manual has lines for.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { SignJWT } from 'jose';

import {
  assertOk,
  assertRefused,
  cometgw,
  inBackground,
  makeCertificate,
  openSession,
  openSubscriber,
  prepareGateway,
  range,
  serve,
  startGateway,
  until,
} from '../lib/index.mjs';
import { sampleUnder } from './manual.mjs';
import { handshake, inSeconds, LOGOUT, logOut, makeKey, SECRET, sign, tokenOf } from './tokens.mjs';

const [staffKey, partnerKey, rsa] = await Promise.all([
  makeKey('ES256', 'k'),
  makeKey('ES256', 'k'),
  makeKey('RS256', 'r'),
]);
const OWN = { channel: '/own/{user}', subscribe: 'users' };

/** `provider.document` adds to its discovery document, and `provider.hold` keeps back every answer. */
async function startProvider(t, keys, { path = '', certificate } = {}) {
  const provider = { requests: [] };
  const respond = async ({ url }, response) => {
    provider.requests.push(url);
    await provider.hold;
    const document = { issuer: provider.issuer, jwks_uri: `${origin}/keys`, ...provider.document };
    if (url === '/keys') response.end(JSON.stringify({ keys: keys.map(({ jwk }) => jwk) }));
    else if (url === `${path.replace(/\/$/, '')}/.well-known/openid-configuration`)
      response.end(JSON.stringify(document));
    else response.writeHead(404).end();
  };
  const origin = await serve(t, respond, { certificate });
  provider.issuer = origin + path;
  provider.entry = { issuer: provider.issuer, audience: 'app' };
  provider.sign = (claims, key = keys[0]) => sign({ iss: provider.issuer, aud: 'app', ...claims }, key);
  return provider;
}

// A fetch of keys times out on a machine that stands still, so whatever needs a first one is tried again.
const PATIENT = { timeout: 90_000, interval: 200 };

async function waitForKeys(t, gateway, ...providers) {
  for (const { issuer, sign: signOwn } of providers) {
    const hasKeys = async () => !(await handshake(t, gateway, signOwn())).error?.startsWith('503');
    await until(`the keys of ${issuer}`, hasKeys, PATIENT);
  }
}

/** What `token --check` says, once that is not a time-out. */
async function checkToken(gateway, token) {
  let result;
  const isAnswered = async () => {
    result = await gateway.run('token', '--check', token);
    return !/cannot be checked: .*time(d |-)?out/i.test(result.stdout);
  };
  await until('a check in time', isAnswered, PATIENT);
  return result;
}

async function startBoth(t) {
  const [staff, partner] = [await startProvider(t, [staffKey]), await startProvider(t, [partnerKey], { path: '/p/' })];
  return { staff, partner, auth: { jwt: [staff.entry, { ...partner.entry, user_prefix: 'partner-' }] } };
}

test('two issuers have their own keys and their own users', async (t) => {
  const { staff, partner, auth } = await startBoth(t);
  const gateway = await startGateway(t, { auth, routes: [OWN] });
  await waitForKeys(t, gateway, staff, partner);
  await (await openSession(t, gateway, { token: await staff.sign() })).subscribe('/own/alice');
  const guest = await openSession(t, gateway, { token: await partner.sign() });
  await guest.subscribe('/own/partner-alice');
  assertRefused(await guest.trySubscribe('/own/alice'), 403);

  const bad = [
    staff.sign({}, partnerKey),
    staff.sign({ sub: 'partner-alice' }),
    staff.sign({ iss: `${staff.issuer}/other` }),
    staff.sign({ iss: undefined }),
  ];
  for (const token of bad) assertRefused(await handshake(t, gateway, token), 401);
  await gateway.waitForLog(/belong to another provider/);
  assert.ok(staff.requests.every((url) => !url.includes('other')));

  const began = performance.now();
  const before = partner.requests.length;
  for (const kid of range(20, String))
    assertRefused(await handshake(t, gateway, partner.sign({}, { ...partnerKey, kid })), 401);
  assert.ok(partner.requests.length - before <= 2 + (performance.now() - began) / 2500);

  partner.hold = new Promise(() => {});
  await gateway.reload({ auth: { jwt: [...auth.jwt].reverse() } });
  assertOk(await handshake(t, gateway, partner.sign()));
});

test("a provider that is silent holds up no other's users", async (t) => {
  const { staff, partner, auth } = await startBoth(t);
  let release;
  partner.hold = new Promise((resolve) => (release = resolve));
  const gateway = await startGateway(t, { auth });
  const guests = inBackground(Promise.all(range(20, () => handshake(t, gateway, partner.sign()))));
  await waitForKeys(t, gateway, staff);
  assertOk(await handshake(t, gateway, staff.sign()));
  release();
  for (const reply of await guests) assert.ok(reply.successful || assertRefused(reply, 503));
  await until('a guest to pass', async () => (await handshake(t, gateway, partner.sign())).successful, PATIENT);
});

test('discovery takes no keys from a document of another issuer, nor over plain HTTP', async (t) => {
  const certificate = await makeCertificate(t);
  const [provider, plain] = [await startProvider(t, [staffKey], { certificate }), await startProvider(t, [staffKey])];
  const gateway = await prepareGateway(t, { auth: { jwt: { ...provider.entry, ca: certificate.certFile } } });
  const check = async () => checkToken(gateway, await provider.sign());
  provider.document = { issuer: plain.issuer };
  assert.match((await check()).stdout, /cannot be checked: .*its "issuer" is/);
  provider.document = { jwks_uri: `${plain.issuer}/keys` };
  assert.match((await check()).stdout, /cannot be checked: .*expected an https URL/);
  assert.deepEqual(plain.requests, []);
  provider.document = {};
  assert.equal((await check()).status, 0);
});

test('every algorithm passes with its own key, and `algorithms` narrows them', async (t) => {
  const rsaAs = (alg) => ({ ...rsa, alg, kid: alg, jwk: { ...rsa.jwk, alg, kid: alg } });
  const keys = [
    ...['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'].map(rsaAs),
    ...(await Promise.all(['ES256', 'ES384', 'ES512', 'EdDSA'].map((alg) => makeKey(alg, alg)))),
  ];
  const provider = await startProvider(t, keys);
  const gateway = await startGateway(t, { auth: { jwt: provider.entry } });
  await waitForKeys(t, gateway, provider);
  for (const [index, key] of keys.entries()) {
    const [token, other] = await Promise.all(['alice', 'bob'].map((sub) => provider.sign({ sub }, key)));
    assertOk(await handshake(t, gateway, token));
    assertRefused(await handshake(t, gateway, token.replace(/[^.]*$/, other.split('.')[2])), 401);
    assertRefused(await handshake(t, gateway, provider.sign({}, { ...key, kid: keys.at(index - 1).kid })), 401);
  }
  await gateway.reload({ auth: { jwt: { ...provider.entry, algorithms: ['EdDSA'] } } });
  assertRefused(await handshake(t, gateway, provider.sign()), 401);
  assertOk(await handshake(t, gateway, provider.sign({}, keys.at(-1))));
});

test("one provider's logout ends no session of another", async (t) => {
  const { staff, partner, auth } = await startBoth(t);
  auth.jwt[1] = { ...auth.jwt[1], user_claim: 'email', logout_audience: 'page' };
  const gateway = await startGateway(t, { auth });
  await waitForKeys(t, gateway, staff, partner);
  const claims = { email: 'a@example.com', iat: inSeconds(-5) };
  const [clerk, guest] = await Promise.all(
    [staff, partner].map(async (each) => openSubscriber(t, gateway, '/a', { token: await each.sign(claims) })),
  );
  assert.equal(await logOut(gateway, partner.sign({ aud: 'page', iat: inSeconds(0), jti: '1', ...LOGOUT })), 200);
  await guest.waitForEnd();
  await clerk.publish('/a', 'still here');
});

test('`token --check` says what the holder may do, or why not', async (t) => {
  const routes = [
    { channel: '/prices/**', subscribe: 'anyone', publish: { claims: { roles: 'feed' } } },
    { channel: '/orders', publish: { scope: 'orders:write' } },
    { channel: '/accounts/{id}', subscribe: { claims: { accounts: '{id}' } } },
    { channel: '/teams/{claims.team}', subscribe: 'users' },
    { channel: '/rooms/{id}', subscribe: 'webhook' },
  ];
  const { file } = await prepareGateway(t, {
    auth: { jwt: { secret: SECRET }, webhook: 'http://127.0.0.1:1' },
    routes,
  });
  const check = (token) => cometgw(['token', '-c', file, '--check', '-'], { input: `\uFEFFBearer ${token}\r\n` });
  const good = await check(await tokenOf('al\u001bice', { exp: 4e9, scope: 'openid orders:write', accounts: [7] }));
  assert.equal(good.status, 0);
  assert.deepEqual(good.stdout.split('\n').slice(1, -1), [
    'user         "al\\u001bice"',
    'expires      2096-10-02T07:06:40Z',
    'scopes       "openid orders:write"',
    'subscribe    /prices/**',
    'publish      /orders',
    'subscribe    /accounts/{id}, where {id} is one of [7]',
    'subscribe    /rooms/{id}, if the webhook allows it',
  ]);
  const expired = await check(await tokenOf('alice', { exp: 1000 }));
  assert.equal(expired.status, 1);
  assert.match(expired.stdout, /^The token is refused: it has expired/);
});

/** The header and claims of an access token as each provider documents it, and what makes one another client's. */
const SHAPES = {
  'Entra ID': {
    header: { typ: 'JWT' },
    claims: {
      aud: 'aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee',
      azp: randomUUID(),
      azpacr: '0',
      nbf: inSeconds(0),
      oid: randomUUID(),
      roles: ['Trader'],
      scp: 'Prices.Read Orders.Write',
      sub: 'pairwise',
      tid: randomUUID(),
      uti: 'abc',
      ver: '2.0',
    },
    user: 'oid',
    foreign: { aud: randomUUID() },
  },
  Auth0: {
    header: { typ: 'JWT' },
    claims: {
      sub: 'auth0|123456',
      aud: ['https://push.example.com', 'https://desk.eu.auth0.com/userinfo'],
      azp: 'Kx3',
      scope: 'openid write:orders',
    },
    foreign: { aud: 'Kx3' },
  },
  Okta: {
    claims: {
      ver: 1,
      jti: 'AT.abc',
      aud: 'api://default',
      sub: 'alice@example.com',
      cid: '0oa1b2c3d4',
      uid: '00u1a2b3',
      scp: ['openid', 'orders:write'],
      auth_time: inSeconds(0),
    },
    user: 'uid',
    foreign: { cid: '0oa9z8y7x6' },
  },
  Cognito: {
    claims: {
      sub: randomUUID(),
      'cognito:groups': ['traders'],
      version: 2,
      client_id: '1example23456789',
      origin_jti: randomUUID(),
      token_use: 'access',
      scope: 'openid',
      jti: randomUUID(),
      username: 'alice',
    },
    foreign: { token_use: 'id', client_id: undefined, aud: '1example23456789' },
  },
};

for (const [name, { header, claims, user = 'sub', foreign }] of Object.entries(SHAPES)) {
  test(`a token of ${name} passes with the manual's lines`, async (t) => {
    const { auth, routes } = sampleUnder(name);
    const provider = await startProvider(t, [rsa], { path: auth.jwt.issuer.replace(/^https:..[^/]+/, '') });
    const gateway = await prepareGateway(t, { auth: { jwt: { ...auth.jwt, issuer: provider.issuer } }, routes });
    const check = async (changes) => {
      const token = new SignJWT({
        iss: provider.issuer,
        iat: inSeconds(0),
        exp: inSeconds(600),
        ...claims,
        ...changes,
      });
      return checkToken(
        gateway,
        await token.setProtectedHeader({ alg: 'RS256', kid: rsa.kid, ...header }).sign(rsa.privateKey),
      );
    };
    const { stdout } = await check();
    assert.ok(stdout.includes(`user         "${claims[user]}"`), stdout);
    assert.match(stdout, /^publish +\/orders$/m);
    assert.match((await check(foreign)).stdout, /is refused/);
  });
}
