// Who may use the console, and what it lets them do.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { openPage } from '../../lib/browser.mjs';
import { openSession, openSubscriber, serve, startGateway } from '../../lib/index.mjs';
import { askAdmin, tokenFor } from '../support.mjs';
import { assertFitsPhone, assertTime, auth, browser, openConsole, photograph, rowOf, shows, submit } from './page.mjs';

test('it asks for the token, keeps hostile names as text, ends a session, signs out, and calls no other site', async (t) => {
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
  await page.getByRole('button', { name: 'End', exact: true }).click();
  await rowOf(page, 'sessions', 'An operator ended it').waitFor();
  await victim.waitForEnd();

  assert.equal(await page.locator('main img, main script').count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('admin.token').waitFor();
  assert.ok(!(await page.content()).includes('hacked'));
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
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

  const beforeMs = Date.now();
  await rowOf(page, 'sessions', hostile).getByRole('button', { name: 'Revoke' }).click();
  await eve.waitForEnd();
  const { Made } = await shows(page, 'revocations', { Kind: 'user', Name: hostile, By: 'operator', 'Banned until': 'no ban' });
  assertTime(Made, beforeMs, Date.now());
  await page.getByLabel('Ban until').fill('2999-01-31T17:00');
  await submit(page, 'Name to revoke', 'bob');
  await shows(page, 'revocations', { Name: 'bob', 'Banned until': /2999 17:00:00$/ });
  await assertFitsPhone(page, 'revocations');

  await page.getByLabel('Name to revoke').fill('');
  await page.getByText('2 listed').waitFor();
  await rowOf(page, 'revocations', hostile).getByRole('button', { name: 'Lift' }).click();
  await page.getByText('1 listed').waitFor();
  await openSession(t, gateway, { token });
});
