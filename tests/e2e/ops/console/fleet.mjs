// One gateway's console, with a second gateway on the same broker.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { defer, inBackground, openSession, openSubscriber, range, startGateway, startRelay, until } from '../../lib/index.mjs';
import { tokenFor, waitUntilReady } from '../support.mjs';
import { assertFitsPhone, assertTime, auth, becomes, broker, OPEN, openConsole } from './page.mjs';
import { photograph, rowOf, SCREENSHOTS, shows, submit } from './page.mjs';

const ROUTES = [
  { channel: '/prices/{symbol}', topic: 'PRICES.{symbol}', subscribe: 'anyone', body: 'json' },
  { channel: '/orders', queue: 'orders', publish: 'users' },
  { channel: '/chat/**', ...OPEN },
];

async function startMember(t, instance) {
  const link = await startRelay(t, broker);
  const brokers = { main: { ...broker.settings, url: link.url } };
  const cluster = { topic: 'console.fleet', timeout: '25s' };
  const gateway = await startGateway(t, { admin: true, auth, instance, brokers, cluster, routes: ROUTES });
  await waitUntilReady(gateway);
  return Object.assign(gateway, { link });
}

/** Takes the manual's picture, with something for the charts to draw. */
async function photographTraffic(t, page, gateway, trader) {
  const peer = await broker.openPeer(t);
  await Promise.all(range(20, () => openSubscriber(t, gateway, '/prices/*', { transport: 'websocket' })));
  let isTaken = false;
  const taking = inBackground(sleep(22_000).then(() => photograph(page, 'overview')).finally(() => (isTaken = true)));
  while (!isTaken) {
    const prices = range(3 + 2 * Math.sin(Date.now() / 1500), (n) => ({ topic: `PRICES.S${n}`, text: `${n}` }));
    await Promise.all([sleep(100), trader.publish('/orders', 'buy'), ...prices.map((price) => peer.send(price))]);
  }
  await taking;
}

test('it lists the fleet and its differences, acts on every gateway, and names one that is silent', async (t) => {
  const launchedMs = Date.now();
  const [here, there] = await Promise.all([startMember(t, 'gw-0'), startMember(t, 'gw-1')]);
  const startedMs = Date.now();
  const open = async (gateway, user, options) => openSubscriber(t, gateway, '/prices/*', { token: await tokenFor(user), ...options });
  const tabs = [await open(here, 'alice', { transport: 'websocket', ack: true }), await open(there, 'alice')];
  const bob = await open(there, 'bob');
  const page = await openConsole(t, here);
  page.on('dialog', (dialog) => dialog.accept());
  const textOf = (id) => () => page.locator(`#${id}`).innerText();

  const own = await shows(page, 'fleet', { Gateway: 'gw-0 (this one)', State: 'ready', Sessions: '1' });
  const { Version, Settings } = own;
  const peer = await shows(page, 'fleet', { Gateway: 'gw-1', State: 'ready', Sessions: '2', Version, Settings, 'Last heard': /s ago$/ });
  for (const { Started } of [own, peer]) assertTime(Started, launchedMs, startedMs);
  await becomes(textOf('fleet-summary'), 'gateways 2 · sessions 3');
  await becomes(textOf('warnings'), '');
  await submit(page, 'User', 'alice');
  await becomes(textOf('found'), '2 live');
  for (const Gateway of ['gw-0', 'gw-1']) await shows(page, 'sessions', { User: 'alice', Gateway });
  await submit(page, 'Channel', '/prices/ACME');
  await becomes(textOf('explanation'), /PRICES\.ACME/);
  if (SCREENSHOTS) await photographTraffic(t, page, here, tabs[0]);

  await there.reload({ routes: ROUTES.slice(0, 2) });
  await shows(page, 'fleet', { Gateway: 'gw-1', Version, Settings: /differs$/ });
  await becomes(textOf('warnings'), 'Other settings than this gateway: gw-1');
  await assertFitsPhone(page, 'fleet');

  await rowOf(page, 'sessions', 'gw-0').getByRole('button', { name: 'Revoke' }).click();
  for (const tab of tabs) await tab.waitForEnd();
  await submit(page, 'User', 'bob');
  await until('the session of the other gateway to end', async () => {
    // A gateway that stands still misses a search, and its row goes for a moment.
    await rowOf(page, 'sessions', 'bob').getByRole('button', { name: 'End' }).click({ timeout: 3000 }).catch(() => {});
    return bob.ended;
  }, { timeout: 60_000, interval: 500 });
  await shows(page, 'sessions', { User: 'bob', Gateway: 'gw-1', End: /An operator ended it/ });

  await openSession(t, there, { token: await tokenFor('bob') });
  there.child.signal('SIGSTOP');
  defer(t, () => there.child.signal('SIGCONT'));
  await submit(page, 'Name to revoke', 'carol');
  await becomes(textOf('revoked'), /^carol was revoked\. No answer from gw-1\./);
  await becomes(textOf('unanswered'), /^No answer from gw-1\./);
  there.child.signal('SIGCONT');
  await shows(page, 'sessions', { User: 'bob', Gateway: 'gw-1', State: 'live' });
  await becomes(textOf('unanswered'), '');

  Object.assign(here.link, { refusing: true }).cut();
  await becomes(textOf('warnings'), /does not hear cluster\.topic/);
  await becomes(textOf('unanswered'), /out of reach/);
});

test('it marks another version, and keeps what a peer says as text', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  const page = await openConsole(t, gateway);
  // No other release speaks on the cluster topic, so the peer is added to the real answer.
  await page.route('**/api/fleet?', async (route) => {
    const [own] = (await (await route.fetch()).json()).gateways;
    const peer = { ...own, self: false, instance: '<img src=x>', version: '<b>9</b>' };
    const gone = { ...own, self: false, instance: 'gw-2', state: 'gone', sessions: 5 };
    await route.fulfill({ json: { topic: 'a', connected: true, gateways: [own, peer, gone] } });
  });
  await shows(page, 'fleet', { Gateway: '<img src=x>', Version: '<b>9</b> differs' });
  await shows(page, 'fleet', { Gateway: 'gw-2', State: 'gone', Sessions: '–' });
  await becomes(() => page.locator('#warnings').innerText(), 'Another version than this gateway: <img src=x>');
  assert.equal(await page.locator('#fleet-summary').innerText(), 'gateways 2 · sessions 0');
  await page.unrouteAll({ behavior: 'wait' });
});
