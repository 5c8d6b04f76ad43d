// The list of sessions.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertOk, newSession, openSession, range, startGateway } from '../../lib/index.mjs';
import { tokenFor } from '../support.mjs';
import { assertFitsPhone, assertTime, auth, becomes, openConsole, rowOf, rowsOf, shows, submit } from './page.mjs';

const SETTINGS = { admin: true, auth, trusted_proxies: ['127.0.0.1'], session: { expiry: '10m' } };
const summaryOf = (page) => () => page.locator('#found').innerText();

test('the list follows clients that come and go, and each cell is true', async (t) => {
  const gateway = await startGateway(t, SETTINGS);
  const page = await openConsole(t, gateway);
  await becomes(summaryOf(page), '0 live');
  assert.equal(await page.locator('#fleet-card').isVisible(), false);

  const beforeMs = Date.now();
  const user = 'a.user.with.a.rather.long.name@accounts.example.com';
  const alice = await openSession(t, gateway, { token: await tokenFor(user), ack: true, headers: { 'X-Forwarded-For': '2001:db8::7' } });
  const afterMs = Date.now();
  await alice.subscribe(range(120, (i) => `/room/${i}`));
  for (let i = 0; i < 3; i++) await alice.publish('/room/1', 'x'.repeat(10 * 1024));
  const cells = { User: user, From: '2001:db8::7', Transport: 'long-polling + ack', Queued: '3 · 30 KB' };
  const { Began } = await shows(page, 'sessions', { ...cells, State: 'live', Subscriptions: /^\/room\/0.*\/room\/7\s+112 more$/ });
  assertTime(Began, beforeMs, afterMs);
  await page.getByText('112 more').click();
  await openSession(t, gateway, { transport: 'websocket' });
  await shows(page, 'sessions', { User: 'anonymous', From: '127.0.0.1', Transport: 'websocket', Queued: '0 · 0 B' });
  assert.ok(await page.getByText('and 20 not listed').isVisible(), 'a refresh leaves it open');
  await assertFitsPhone(page, 'sessions');

  const leavingMs = Date.now();
  await alice.disconnect();
  const { End } = await shows(page, 'sessions', { ...cells, State: 'ended', End: /said goodbye/ });
  assertTime(End, leavingMs, Date.now());
  await becomes(summaryOf(page), '1 live · 1 ended lately');
});

test('in a crowd it puts a backlog first, turns pages, sorts, searches, and ends the session of the row', async (t) => {
  const gateway = await startGateway(t, { ...SETTINGS, workers: 1 });
  const crowd = newSession(t, gateway);
  for (let i = 0; i < 119; i++) {
    crowd.headers = { 'X-Forwarded-For': `10.0.0.${i}` };
    assertOk(await crowd.handshake());
  }
  const slow = await openSession(t, gateway, { headers: { 'X-Forwarded-For': '10.0.0.200' } });
  await slow.subscribe('/prices/*');
  await slow.publish('/prices/ACME', 1);
  const page = await openConsole(t, gateway);
  const addresses = async () => (await rowsOf(page, 'sessions')).map(({ From }) => Number(From.split('.')[3]));
  const click = (name) => page.getByRole('button', { name }).click();
  await becomes(summaryOf(page), '120 live · 1 to 50 shown');
  assert.equal((await addresses())[0], 200);

  await click('From');
  await becomes(addresses, range(50));
  await click('Next');
  await becomes(addresses, range(50, (i) => 50 + i));
  await click('Next');
  await becomes(addresses, [...range(19, (i) => 100 + i), 200]);
  await becomes(summaryOf(page), '120 live · 101 to 120 shown');
  assert.ok(await page.getByRole('button', { name: 'Next' }).isDisabled());
  await click('Previous');
  await becomes(summaryOf(page), '120 live · 51 to 100 shown');
  await click('From');
  await becomes(addresses, [200, ...range(49, (i) => 118 - i)]);

  page.once('dialog', (dialog) => dialog.accept());
  await rowOf(page, 'sessions', '10.0.0.117').getByRole('button', { name: 'End' }).click();
  await shows(page, 'sessions', { State: 'ended', From: '10.0.0.117' });

  await submit(page, 'From address', '10.0.0.1');
  await becomes(addresses, [1]);
  await submit(page, 'From address', 'localhost');
  await becomes(summaryOf(page), /address is an IP address/);
  await page.getByLabel('From address').fill('');
  await submit(page, 'Subscribed to', '/prices/ACME');
  await becomes(addresses, [200]);
});
