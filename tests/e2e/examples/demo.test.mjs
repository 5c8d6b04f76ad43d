// examples/demo, in Chromium and in curl, on both of its brokers.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import {
  assertRefused,
  BINARY,
  fileScope,
  openSession,
  request,
  ROOT,
  run,
  serve,
  startChild,
  until,
} from '../lib/index.mjs';
import { assertFitsPhone, doubleClick, saysLive, saysNotLive, shown, startExample } from './example.mjs';

const browser = await launchBrowser(fileScope());

async function pricesMove(page) {
  await page.locator('#prices li').nth(7).waitFor();
  const prices = async () => String(await page.locator('#prices .price').allTextContents());
  const seen = new Set();
  await until('three sets of prices', async () => seen.add(await prices()).size > 3);
}

async function signIn(t, demo, account) {
  const page = await openPage(t, browser, demo.url);
  await page.getByRole('button', { name: account }).click();
  await shown(page, '#positions', 'Cash');
  return page;
}

async function submit(page, button, symbol, side, quantity) {
  await page.getByRole('button', { name: symbol }).click();
  await page.getByLabel(side).check();
  await page.getByRole('spinbutton').fill(String(quantity));
  await page.getByRole('button', { name: button }).click();
}

const fillsOf = async (page) =>
  (await page.locator('#fills .detail').allTextContents()).map((fill) => fill.split(' at ')[0]);
const sharesOf = (page) => page.locator('#positions .detail', { hasText: 'shares' }).allTextContents();

for (const broker of ['activemq', 'rabbitmq']) {
  test(`the trading desk on ${broker}`, async (t) => {
    const demo = await startExample(t, 'demo', broker);

    await t.test('the printed curl line shows a price moving', async (t) => {
      const curl = startChild(t, 'sh', ['-c', `exec ${demo.output.match(/curl -N .*/)[0]}`]);
      const events = () => [...curl.stdout.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json));
      const prices = () =>
        events()
          .filter(({ channel }) => channel === '/prices/OORT')
          .map(({ data }) => data.price);
      await until('two prices of OORT', () => new Set(prices()).size >= 2);
    });

    await t.test('a visitor on a phone sees prices move and gets a quote, all from this one origin', async (t) => {
      const page = await openPage(t, browser, 'about:blank', { viewport: { width: 320, height: 740 } });
      const origins = new Set();
      page.on('request', (sent) => origins.add(new URL(sent.url()).origin));
      await page.goto(demo.url);
      await pricesMove(page);
      await submit(page, 'Get a quote', 'HALY', 'Sell', 7);
      await shown(page, '#answer', /You could sell 7 HALY at \d+\.\d\d/);
      await assertFitsPhone(page);
      assert.deepEqual([...origins], [new URL(demo.url).origin]);
    });

    await t.test('each account sees its own fills and not the other’s', async (t) => {
      const alice = await signIn(t, demo, 'alice');
      const bob = await signIn(t, demo, 'bob');
      await submit(alice, 'Send order', 'OORT', 'Buy', 11);
      await shown(alice, '#positions', '11 shares');
      await submit(bob, 'Send order', 'COMA', 'Buy', 22);
      await shown(bob, '#fills', '22 COMA');
      await submit(alice, 'Send order', 'COMA', 'Sell', 1);
      await shown(alice, '#fills', 'Not enough shares.');
      assert.deepEqual(await fillsOf(alice), ['Not enough shares.', '11 OORT']);
      assert.deepEqual(await fillsOf(bob), ['22 COMA']);
    });

    await t.test('one account’s token opens nothing of the other’s', async (t) => {
      const tokens = JSON.parse((await request(`${demo.url}tokens.json`)).text);
      const bob = await openSession(t, { url: `${demo.url}cometd` }, { token: tokens.bob });
      assertRefused(await bob.trySubscribe('/fills/alice'), 403);
      assertRefused(await bob.trySubscribe('/positions/*'), 403);
      assertRefused(await bob.tryPublish('/orders/alice', { symbol: 'OORT', side: 'sell', quantity: 1 }), 403);
    });

    await t.test('a double click is one order', async (t) => {
      const bob = await signIn(t, demo, 'bob');
      await bob.getByRole('button', { name: 'KUIP' }).click();
      await doubleClick(bob.getByRole('button', { name: 'Send order' }), () => shown(bob, '#fills', '100 KUIP'));
      await submit(bob, 'Send order', 'HALY', 'Buy', 1);
      await shown(bob, '#fills', '1 HALY');
      assert.deepEqual(await fillsOf(bob), ['1 HALY', '100 KUIP', '22 COMA']);
      await assertFitsPhone(bob);
    });

    await t.test(
      'an order that is filled while the gateway is away is shown, and one sent again is filled once',
      async (t) => {
        const alice = await signIn(t, demo, 'alice');
        const { alice: token } = JSON.parse((await request(`${demo.url}tokens.json`)).text);
        const headers = {
          Authorization: `Bearer ${token}`,
          'Content-Type': 'application/json',
          'Idempotency-Key': 'one order',
        };
        const body = JSON.stringify({ symbol: 'NCLS', side: 'buy', quantity: 5 });
        const post = async () =>
          (await request(`${demo.url}cometd/publish?channel=/orders/alice`, { method: 'POST', headers, body })).status ===
          200;

        const resumeBackEnd = demo.pauseBackEnd();
        await until('the order to be taken', post);
        await submit(alice, 'Send order', 'PERI', 'Buy', 3);
        await shown(alice, '#answer', 'The broker has your order');
        const start = await demo.stop('gateway');
        resumeBackEnd();
        await saysNotLive(alice);
        await start();
        await shown(alice, '#answer', /^Bought 3 PERI/);

        await until('the order to be taken again', post);
        await submit(alice, 'Send order', 'PERI', 'Buy', 1);
        await shown(alice, '#positions', '4 shares');
        await shown(alice, '#fills', '1 PERI');
        assert.deepEqual(await fillsOf(alice), ['1 PERI', '3 PERI', '5 NCLS', 'Not enough shares.', '11 OORT']);
        assert.deepEqual(await sharesOf(alice), ['5 shares', '11 shares', '4 shares']);
      },
    );

    await t.test('after a restart of the broker the desk recovers, with the account intact', async (t) => {
      const bob = await signIn(t, demo, 'bob');
      const start = await demo.stop('broker');
      await shown(bob, '#status', 'Interrupted');
      await start();
      await saysLive(bob);
      await pricesMove(bob);
      await submit(bob, 'Send order', 'COMA', 'Sell', 2);
      await shown(bob, '#positions', '20 shares');
      await shown(bob, '#answer', /^Sold 2 COMA/);
      assert.deepEqual(await fillsOf(bob), ['2 COMA', '1 HALY', '100 KUIP', '22 COMA']);
      await submit(bob, 'Get a quote', 'HALY', 'Sell', 1);
      await shown(bob, '#answer', 'You could sell');
    });

    await t.test('Ctrl-C stops everything, and the page says so', async (t) => {
      const page = await openPage(t, browser, demo.url);
      await page.getByLabel('Transport').selectOption('eventsource');
      await shown(page, '#status', 'Live over eventsource');
      // Later sessions keep the drain going, so the page's next handshake is refused.
      for (let count = 0; count < 8; count++) await openSession(t, { url: `${demo.url}cometd` });
      await demo.interrupt();
      await shown(page, '#status', 'Reconnecting');
    });
  });
}

test('an unknown broker and a port in use are refused by name', async (t) => {
  const demo = path.join(ROOT, 'examples/demo');
  const unknown = await run(demo, ['kafka']);
  assert.equal(unknown.status, 2);
  assert.match(unknown.stderr, /usage: .*activemq \| rabbitmq/);

  const { port } = new URL(await serve(t, () => {}));
  const taken = await run(demo, [], { env: { COMETGW: BINARY, PORT: port } });
  assert.equal(taken.status, 1);
  assert.match(taken.stderr, new RegExp(`port ${port} is in use`));
});
