// The Keycloak steps of docs/security.md, with the page's own configuration and script. Start it with ./run.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { blockUnder, sampleUnder } from '../e2e/identity/manual.mjs';
import { handshake } from '../e2e/identity/tokens.mjs';
import { startBroker } from '../e2e/lib/broker.mjs';
import { launchBrowser, openPage } from '../e2e/lib/browser.mjs';
import {
  assertRefused,
  fileScope,
  freePort,
  HOST,
  openSubscriber,
  ROOT,
  serve,
  startGateway,
  until,
} from '../e2e/lib/index.mjs';
import { PASSWORD, startKeycloak } from './keycloak.mjs';

const SLOW = { timeout: 120_000 };
const scope = fileScope();
const [keycloak, broker] = await Promise.all([startKeycloak(scope), startBroker(scope, 'activemq')]);
const listen = `${HOST}:${await freePort()}`;

const PAGE = `<script type="importmap">${JSON.stringify({
  imports: {
    cometd: '/cometd/cometd.js',
    cometgw: `http://${listen}/cometd/cometgw.js`,
    'keycloak-js': '/keycloak/keycloak.js',
  },
})}</script>
<script type="module">
${blockUnder('Keycloak', 'js').replace('https://id.example.com', keycloak.url).replace('https://push.example.com', `http://${listen}`)}
const prices = [];
gateway.subscribe('/prices/ACME', ({ data }) => prices.push(data));
globalThis.desk = { keycloak, cometd, gateway, prices };
</script>`;

const FOLDERS = {
  cometd: path.join(ROOT, 'node_modules/cometd'),
  keycloak: path.join(process.env.KEYCLOAK_JS, 'node_modules/keycloak-js/lib'),
};
const site = await serve(scope, ({ url }, response) => {
  const [, folder, name] = /^\/(cometd|keycloak)\/([\w.-]+\.js)$/.exec(url) ?? [];
  response.setHeader('Content-Type', name ? 'text/javascript' : 'text/html');
  response.end(name ? fs.readFileSync(path.join(FOLDERS[folder], name)) : PAGE);
});

await keycloak.admin('POST', '', {
  realm: 'desk',
  enabled: true,
  accessTokenLifespan: 60, // step 4
  roles: { realm: [{ name: 'trader' }] }, // step 3
  clients: [
    {
      clientId: 'desk-web', // step 1
      publicClient: true,
      redirectUris: [`${site}/*`],
      webOrigins: [site],
      frontchannelLogout: false, // step 5
      attributes: {
        'pkce.code.challenge.method': 'S256',
        'backchannel.logout.url': `http://${listen}/cometd/logout`,
        'backchannel.logout.session.required': 'true',
      },
      protocolMappers: [
        {
          name: 'cometgw', // step 2
          protocol: 'openid-connect',
          protocolMapper: 'oidc-audience-mapper',
          config: {
            'included.custom.audience': 'cometgw',
            'access.token.claim': 'true',
            'introspection.token.claim': 'true',
          },
        },
      ],
    },
    { clientId: 'cometgw', secret: PASSWORD, standardFlowEnabled: false }, // for introspection only
  ],
  users: ['alice', 'bob', 'carol'].map((username) => ({
    username,
    enabled: true,
    email: `${username}@example.com`,
    firstName: username,
    lastName: 'Example',
    credentials: [{ type: 'password', value: PASSWORD }],
    realmRoles: ['trader'],
  })),
});

const settings = sampleUnder('Keycloak'); // step 6
const issuer = settings.auth.jwt.issuer.replace('https://id.example.com', keycloak.url);
const gateway = await startGateway(scope, {
  ...settings,
  listen,
  origins: [site],
  brokers: { main: broker.settings },
  auth: { jwt: { ...settings.auth.jwt, issuer } },
});
const peer = await broker.openPeer(scope);
const browser = await launchBrowser(scope);

async function signIn(t, username) {
  const page = await openPage(t, browser, site);
  await page.fill('#username', username, SLOW);
  await page.fill('#password', PASSWORD);
  await page.click('#kc-login', SLOW);
  await page.waitForFunction(() => globalThis.desk?.gateway.state === 'live', null, SLOW);
  const read = () =>
    page.evaluate(() => {
      const {
        keycloak: { token, refreshToken, idToken, tokenParsed },
        cometd,
        prices,
      } = globalThis.desk;
      return { token, refreshToken, idToken, claims: tokenParsed, clientId: cometd.getClientId(), prices };
    });
  const order = () =>
    page.evaluate(() =>
      globalThis.desk.gateway.publish('/orders', 'buy').then(
        () => 'accepted',
        (error) => error.message,
      ),
    );
  return { page, read, order, first: await read() };
}

async function expectPrice(tab, text) {
  await peer.send({ topic: 'PRICES.ACME', text });
  await until(`the price ${text}`, async () => (await tab.read()).prices.includes(text));
}

test('a user signs in, loses a role at the next renewal, and outlasts the first token', async (t) => {
  const orders = await peer.listen({ queue: 'orders' });
  const tab = await signIn(t, 'alice');
  const { claims, clientId, token, refreshToken, idToken } = tab.first;
  assert.equal(claims.exp - claims.iat, 60);
  await expectPrice(tab, 'first');
  assert.equal(await tab.order(), 'accepted');
  await orders.receive(1);
  assert.match((await gateway.run('token', '--check', token)).stdout, /^publish +\/orders$/m);
  for (const other of [refreshToken, idToken]) assertRefused(await handshake(t, gateway, other), 401);

  const role = await keycloak.admin('GET', '/desk/roles/trader');
  await keycloak.admin('DELETE', `/desk/users/${claims.sub}/role-mappings/realm`, [role]);
  const began = Date.now();
  await until('an order to be refused', async () => /403|does not allow/.test(await tab.order()), {
    ...SLOW,
    interval: 500,
  });
  t.diagnostic(`the role was gone after ${Date.now() - began} ms`);

  await until('the first token to expire', () => Date.now() > claims.exp * 1000 + 1000, SLOW);
  await expectPrice(tab, 'later');
  assert.equal((await tab.read()).clientId, clientId);
});

test("an administrator's sign-out ends the open tab within a second, and no other", async (t) => {
  const [tab, other] = [await signIn(t, 'bob'), await signIn(t, 'carol')];
  // The page leaves for the sign-in form once it fails to renew, so it reports its end at once.
  let end;
  await tab.page.exposeFunction('noteState', (state, time) => (end ??= { state, time }));
  await tab.page.evaluate(() => {
    globalThis.desk.gateway.onState((state) => globalThis.noteState(state, Date.now()));
  });
  await keycloak.admin('GET', '/desk'); // so that the admin's own sign-in is not timed
  const began = Date.now();
  await keycloak.admin('POST', `/desk/users/${tab.first.claims.sub}/logout`);
  const answered = Date.now();
  await until('the tab to end', () => end);
  t.diagnostic(
    `the tab was ${end.state} ${end.time - began} ms after the request, which Keycloak answered after ${answered - began} ms`,
  );
  assert.notEqual(end.state, 'live');
  assert.ok(end.time - answered < 1000);

  assertRefused(await handshake(t, gateway, tab.first.token), 401);
  await expectPrice(other, 'not for bob');
  await tab.page.waitForSelector('#username', SLOW);
});

test('by introspection, a disabled user loses their session', async (t) => {
  const { token, refreshToken, idToken, claims } = (await signIn(t, 'carol')).first;
  const { url, client_id: id, audience } = sampleUnder('Opaque tokens').auth.introspection;
  const introspection = {
    url: url.replace('https://id.example.com', keycloak.url),
    client_id: id,
    client_secret: PASSWORD,
    audience,
    interval: '1s',
    timeout: '1m',
  };
  const asking = await startGateway(t, {
    auth: { introspection },
    routes: [{ channel: '/a', subscribe: { scope: 'openid' } }],
  });
  const session = await openSubscriber(t, asking, '/a', { token });
  for (const other of [refreshToken, idToken, 'made-up']) assertRefused(await handshake(t, asking, other), 401);
  await keycloak.admin('PUT', `/desk/users/${claims.sub}`, { enabled: false });
  assert.match(assertRefused(await session.waitForEnd(), 401).error, /revoked/i);
});
