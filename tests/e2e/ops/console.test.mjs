// The console in Chromium. With SCREENSHOTS=DIR it also saves pictures; docs/images/console.png is one.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { startBroker } from '../lib/broker.mjs';
import { launchBrowser, openPage } from '../lib/browser.mjs';
import { fileScope, freePort, openSession, openStream, openSubscriber, range } from '../lib/index.mjs';
import { defer, inBackground, serve, startGateway, until } from '../lib/index.mjs';
import { askAdmin, SECRET, tokenFor, waitUntilReady } from './support.mjs';

const browser = await launchBrowser(fileScope());
const { SCREENSHOTS } = process.env;
const auth = { jwt: { secret: SECRET } };

const openConsole = (t, gateway) => openPage(t, browser, gateway.adminUrl, { viewport: { width: 1280, height: 800 } });
const rowOf = (page, table, hasText) => page.locator(`#${table} tr`, { hasText });

async function submit(page, label, text) {
  await page.getByLabel(label).fill(text);
  await page.getByLabel(label).press('Enter');
}

async function photograph(page, name) {
  if (!SCREENSHOTS) return;
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

test('it shows live traffic, brokers, routes, why a session ended, and what a channel maps to', async (t) => {
  const broker = await startBroker(t);
  const gateway = await startGateway(t, {
    admin: true,
    auth,
    instance: 'gw-0',
    limits: { queue_size: '64KB', message_size: '16KB' },
    brokers: { main: broker.settings, archive: { url: `amqp://127.0.0.1:${await freePort()}` } },
    routes: [
      { channel: '/prices/{symbol}', broker: 'main', topic: 'PRICES.{symbol}', subscribe: 'anyone', body: 'json' },
      { channel: '/orders', broker: 'main', queue: 'orders', publish: 'users' },
      { channel: '/audit/**', broker: 'archive', topic: 'audit.**', subscribe: 'users' },
      { channel: '/chat/**', subscribe: 'anyone', publish: 'users' },
    ],
  });
  await waitUntilReady(gateway);
  const peer = await broker.openPeer(t);
  const token = await tokenFor('alice');
  const alice = await openSubscriber(t, gateway, '/prices/*', { token, transport: 'websocket', ack: true });
  await openStream(t, gateway, '/prices/ACME', { token });
  const stalled = await openSession(t, gateway, { token });
  await stalled.subscribe('/chat/desk');
  for (let i = 0; i < 10; i++) await alice.publish('/chat/desk', 'x'.repeat(10_000));
  await Promise.all(range(20, () => openSubscriber(t, gateway, '/prices/*', { transport: 'websocket' })));
  await peer.send({ topic: 'PRICES.ACME', text: '{no JSON' });

  const page = await openConsole(t, gateway);
  await page.locator('.chart', { hasText: 'Sessions' }).getByText('22', { exact: true }).waitFor();
  const points = async () => (await page.locator('.chart polyline').first().getAttribute('points')).split(' ').length;
  const readings = (hasText) => page.locator('.chart', { hasText }).locator('b').allTextContents();
  let trading = true;
  async function trade() {
    while (trading) {
      const prices = range(3 + 2 * Math.sin(Date.now() / 1500), (n) => ({ topic: 'PRICES.ACME', text: `${n}` }));
      await Promise.all([sleep(100), alice.publish('/orders', 'buy'), ...prices.map((price) => peer.send(price))]);
    }
  }
  const traffic = inBackground(trade());
  defer(t, () => (trading = false));
  await until('charts of the traffic', charted, { timeout: 60_000, interval: 200 });
  async function charted() {
    const all = [...(await readings('Messages')), ...(await readings('Latency'))];
    return (await points()) > (SCREENSHOTS ? 25 : 1) && all.every((reading) => Number.parseFloat(reading) > 0);
  }

  assert.match(await rowOf(page, 'brokers', 'main').innerText(), /^up/);
  assert.match(await rowOf(page, 'brokers', 'archive').innerText(), /^down[^]*refused/i);
  assert.match(await rowOf(page, 'routes', '/audit/**').innerText(), /^down/);
  assert.match(await rowOf(page, 'routes', '/prices/').innerText(), /^up[^]*1 bad_body/);

  await submit(page, 'User', 'alice');
  await page.getByText(/^2 live/).waitFor();
  assert.match(await rowOf(page, 'sessions', 'ended').innerText(), /\/chat\/desk[^]*limits\.queue_size/);
  await submit(page, 'Channel', '/prices/ACME');
  await page.locator('#explanation', { hasText: 'PRICES.ACME' }).waitFor();
  await photograph(page, 'console');

  trading = false;
  await traffic;
  await gateway.stop();
  await page.getByText('no answer').waitFor();
  await gateway.start();
  await page.locator('#state', { hasText: 'ready' }).waitFor();
});

test('it asks for the token, keeps hostile names as text, ends a session, and calls no other site', async (t) => {
  const adminToken = 'the console’s own token';
  const hostile = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';
  const gateway = await startGateway(t, { admin: { token: adminToken }, auth });
  const victim = await openSubscriber(t, gateway, '/a/(b)', { token: await tokenFor(hostile) });
  const page = await openConsole(t, gateway);
  const origins = new Set();
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  await page.reload();

  await submit(page, 'admin.token', 'a guess');
  await page.getByText('did not accept').waitFor();
  assert.equal(await page.locator('main').isVisible(), false);
  await photograph(page, 'sign-in');
  await submit(page, 'admin.token', adminToken);

  await rowOf(page, 'sessions', hostile).waitFor();
  await submit(page, 'Channel', `/${hostile}`);
  await page.locator('#explanation:not(:empty)').waitFor();
  page.once('dialog', (dialog) => dialog.accept());
  await page.getByRole('button', { name: 'End' }).click();
  await rowOf(page, 'sessions', 'An operator ended it').waitFor();
  await victim.waitForEnd();

  assert.equal(await page.locator('main img, main script').count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  assert.deepEqual([...origins], [gateway.adminUrl]);
});

test("another site's page can neither read the API nor end a session", async (t) => {
  const gateway = await startGateway(t, { admin: true });
  await openSession(t, gateway);
  const search = async () => JSON.parse((await askAdmin(gateway, '/api/sessions')).text).sessions;
  const [{ handle }] = await search();
  const page = await openPage(t, browser, await serve(t, (_, response) => response.end('another site')));
  const attempt = (method) =>
    page.evaluate(
      ([url, options]) => fetch(url, options).then(({ status }) => status, String),
      [`${gateway.adminUrl}/api/sessions?handle=${handle}`, { method }],
    );
  for (const method of ['GET', 'DELETE']) assert.match(await attempt(method), /Failed to fetch/);
  assert.equal((await search()).length, 1);
});

test('it revokes a user from the session list and by name, lists both, and lifts one', async (t) => {
  const gateway = await startGateway(t, { admin: true, auth });
  const hostile = '<b>eve</b> & co';
  const token = await tokenFor(hostile);
  const eve = await openSubscriber(t, gateway, '/a', { token });
  const page = await openConsole(t, gateway);
  page.on('dialog', (dialog) => dialog.accept());

  await rowOf(page, 'sessions', hostile).getByRole('button', { name: 'Revoke' }).click();
  await eve.waitForEnd();
  await rowOf(page, 'revocations', hostile).waitFor();
  await page.getByLabel('Ban until').fill('2999-01-31T17:00');
  await submit(page, 'Name to revoke', 'bob');
  await rowOf(page, 'revocations', /bob.*2999/).waitFor();

  await page.getByLabel('Name to revoke').fill('');
  await page.getByText('2 listed').waitFor();
  await rowOf(page, 'revocations', hostile).getByRole('button', { name: 'Lift' }).click();
  await page.getByText('1 listed').waitFor();
  await openSession(t, gateway, { token });
});
