// The stock browser bundles in Chromium.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import {
  fileScope,
  HOST,
  makeCertificate,
  openSession,
  openSubscriber,
  range,
  ROOT,
  startGateway,
  startRelay,
  until,
} from '../lib/index.mjs';
import { IN_BROWSER } from './matrix.mjs';

/** The test page and the bundles, as files under www/. */
function siteFiles() {
  const cometd = fs.readdirSync(path.join(ROOT, 'node_modules/cometd'));
  const sources = {
    'index.html': 'tests/e2e/clients/page/index.html',
    'driver.js': 'tests/e2e/clients/page/driver.js',
    'cometgw.js': 'gateway/client/cometgw.js',
    'cometd3.js': 'node_modules/cometd3/cometd.js',
    'faye-browser-min.js': 'node_modules/faye/client/faye-browser-min.js',
    ...Object.fromEntries(cometd.map((name) => [`cometd/${name}`, `node_modules/cometd/${name}`])),
  };
  return Object.fromEntries(
    Object.entries(sources).map(([name, source]) => [`www/${name}`, fs.readFileSync(path.join(ROOT, source))]),
  );
}

/** A gateway, and the page at its own origin, at a listed one on another site, and at one that is not listed. */
async function startSite(scope, certificate) {
  // Bayeux is moved out of the way of www/cometd/.
  const settings = { path: '/bayeux', static: 'www', session: { timeout: '60s' } };
  const options = { files: siteFiles(), certificate };
  const elsewhere = await startGateway(scope, settings, options);
  const listed = elsewhere.origin.replace(HOST, 'localhost');
  const gateway = await startGateway(scope, { ...settings, origins: [listed] }, options);
  return { gateway, pages: { 'same-origin': gateway.origin, 'cross-origin': listed, unlisted: elsewhere.origin } };
}

const file = fileScope();
const SITES = { plain: await startSite(file), TLS: await startSite(file, await makeCertificate(file)) };
const browser = await launchBrowser(file);

const waitInPage = (page, what, probe, argument) => until(what, () => page.evaluate(probe, argument));

async function start(page, options) {
  await page.evaluate((given) => window.start(given), options);
  await waitInPage(page, 'the first connect', () => window.stock.connected);
}

const subscribe = (page, channel) => page.evaluate(async (name) => void (await window.stock.subscribe(name)), channel);

const receive = (page, count) =>
  waitInPage(page, `${count} deliveries`, (n) => window.stock.received.length >= n && window.stock.received, count);

async function assertConverses(t, page, gateway, { library, transport }) {
  const partner = await openSubscriber(t, gateway, '/up', { transport: 'websocket' });
  const data = { text: 'Zürich 😀 \u2028 </script> a+b&c=%20' };
  await start(page, { library, transport, url: gateway.url });
  await waitInPage(page, transport, (wanted) => window.stock.transport() === wanted, transport);
  await subscribe(page, '/down/*');

  await page.evaluate(async (given) => void (await window.stock.publish('/up', given)), data);
  assert.deepEqual(await partner.receive(1), [data]);
  for (const value of [data, 2, 3]) await partner.publish('/down/a', value);
  assert.deepEqual(await receive(page, 3), [data, 2, 3]);
  assert.deepEqual(await page.evaluate(() => [window.stock.transport(), window.stock.failed]), [transport, false]);
  await page.evaluate(async () => void (await window.stock.stop()));
}

/** Runs in a page: tries each way in by hand, with a real clientId, and tells which gave anything back. */
async function tryEveryWayIn({ url, clientId }) {
  const body = JSON.stringify([{ channel: '/guarded', clientId, data: 'from an unlisted page' }]);
  const opens = (source) =>
    new Promise((resolve) => {
      source.onopen = source.onload = () => resolve(true);
      source.onerror = () => resolve(false);
    });
  const script = (referrerPolicy) => {
    const src = `${url}?${new URLSearchParams({ jsonp: 'String', message: body })}`;
    return opens(document.head.appendChild(Object.assign(document.createElement('script'), { referrerPolicy, src })));
  };
  const post = async (options) => (await fetch(url, { method: 'POST', body, ...options }).catch(() => null))?.ok;
  return {
    websocket: await opens(new WebSocket(url.replace('http', 'ws'))),
    events: await opens(new window.EventSource(`${url}/${clientId}`)),
    stream: await opens(new window.EventSource(`${url}/stream?channel=/guarded`)),
    preflighted: await post({ headers: { 'Content-Type': 'application/json' } }),
    blind: await post({ mode: 'no-cors', referrerPolicy: 'no-referrer' }),
    jsonp: await script(''),
    jsonpWithoutReferer: await script('no-referrer'),
  };
}

for (const [scheme, { gateway, pages }] of Object.entries(SITES)) {
  for (const place of ['same-origin', 'cross-origin']) {
    test(`${place}, ${scheme}`, async (t) => {
      const page = await openPage(t, browser, pages[place]);
      for (const { name, library, transports } of IN_BROWSER) {
        for (const transport of Object.keys(transports).filter((type) => transports[type].includes(place)))
          await t.test(`${name}, ${transport}`, (cell) => assertConverses(cell, page, gateway, { library, transport }));
      }
    });
  }

  test(`a page from an unlisted origin gets nothing, and changes nothing, ${scheme}`, async (t) => {
    const page = await openPage(t, browser, pages.unlisted);
    const insider = await openSubscriber(t, gateway, '/guarded');
    const outcomes = await page.evaluate(tryEveryWayIn, { url: gateway.url, clientId: insider.clientId });
    assert.deepEqual(
      Object.keys(outcomes).filter((way) => outcomes[way]),
      [],
    );
    await insider.publish('/guarded', 'end');
    assert.deepEqual(await insider.receiveThrough('end'), ['end']);

    const attempts = ['websocket', 'long-polling', 'callback-polling'].map((type) => ['cometd', type]);
    for (const [library, transport] of [...attempts, ['faye', 'websocket']]) {
      await page.evaluate((options) => window.start(options), { library, transport, url: gateway.url });
      await waitInPage(page, `${library} to fail on ${transport}`, () => window.stock.failed);
      assert.equal(await page.evaluate(() => window.stock.connected), false);
    }
  });
}

const { gateway } = SITES.plain;

for (const transport of ['websocket', 'long-polling']) {
  test(`${transport}: the reload extension keeps the session, and what came meanwhile`, async (t) => {
    const options = { library: 'cometd', url: gateway.url, transport, extensions: ['Reload'] };
    const page = await openPage(t, browser, gateway.origin);
    const clientId = () => page.evaluate(() => window.stock.client.getClientId());
    await start(page, options);
    await subscribe(page, '/reloaded');
    const before = await clientId();

    await page.evaluate(() => window.stock.client.reload());
    await page.reload();
    const writer = await openSession(t, gateway);
    await writer.publish('/reloaded', 'meanwhile');
    await page.evaluate((given) => window.start(given).then(() => void window.stock.listen('/reloaded')), options);
    await writer.publish('/reloaded', 'afterwards');
    assert.deepEqual(await receive(page, 2), ['meanwhile', 'afterwards']);
    assert.equal(await clientId(), before);
  });

  test(`${transport}: the timesync, binary and acknowledgement extensions work together`, async (t) => {
    const page = await openPage(t, browser, gateway.origin);
    const hour = 3_600_000;
    await page.clock.setSystemTime(Date.now() - hour);
    await start(page, { library: 'cometd', url: gateway.url, transport, extensions: ['TimeSync', 'Binary', 'Ack'] });
    await subscribe(page, '/bytes');
    await page.evaluate(() => window.stock.client.publishBinary('/bytes', Uint8Array.of(0, 255, 34, 92, 7), true));
    await receive(page, 1);

    const { bytes, offset } = await page.evaluate(() => ({
      bytes: [...new Uint8Array(window.stock.received[0].data)],
      offset: window.stock.client.getExtension('TimeSync').getTimeOffset(),
    }));
    assert.deepEqual(bytes, [0, 255, 34, 92, 7]);
    assert.ok(Math.abs(offset - hour) < hour / 100, `the offset is ${offset}`);
  });
}

test('with compression, each library sends and gets large messages in a fraction of their bytes', async (t) => {
  const settings = { path: '/bayeux', static: 'www', compression: true };
  const relay = await startRelay(t, await startGateway(t, settings, { files: siteFiles() }));
  const page = await openPage(t, browser, relay.origin);
  const sent = range(6, (n) => range(100, (id) => ({ n, id, city: 'Zürich 😀', state: 'open for business' })));
  for (const [library, extensions] of [['cometd'], ['cometd', ['Ack']], ['cometd3'], ['faye']]) {
    for (const transport of ['websocket', 'long-polling']) {
      await start(page, { library, transport, extensions, url: relay.url });
      await waitInPage(page, transport, (wanted) => window.stock.transport() === wanted, transport);
      await subscribe(page, '/large');
      const before = relay.bytesFromServer;
      for (const data of sent) await page.evaluate(async (given) => void (await window.stock.publish('/large', given)), data);
      assert.deepEqual(await receive(page, sent.length), sent);
      const share = (relay.bytesFromServer - before) / JSON.stringify(sent).length;
      assert.ok(share < 0.5, `${library} on ${transport} read ${share} of the bytes`);
      await page.evaluate(async () => void (await window.stock.stop()));
    }
  }
});

test('more tabs than the browser has connections all hear, and all are heard', async (t) => {
  const first = await openPage(t, browser, gateway.origin);
  const tabs = [first];
  while (tabs.length < 7) tabs.push(await first.context().newPage());
  for (const tab of tabs) {
    if (tab !== first) await tab.goto(gateway.origin);
    await start(tab, { library: 'cometd', url: gateway.url, transport: 'long-polling' });
    await subscribe(tab, '/tabs');
  }
  await tabs[6].evaluate(async () => void (await window.stock.publish('/tabs', 'to all')));
  for (const tab of tabs) assert.deepEqual(await receive(tab, 1), ['to all']);
});

test('a WebSocket that offers subprotocols opens', async (t) => {
  for (const site of Object.values(SITES)) {
    const page = await openPage(t, browser, site.gateway.origin);
    const open = (url) =>
      new Promise((resolve) => {
        const socket = new window.WebSocket(url, ['bayeux', 'other']);
        socket.onopen = socket.onclose = ({ type }) => resolve([type, socket.protocol]);
      });
    assert.deepEqual(await page.evaluate(open, site.gateway.url.replace('http', 'ws')), ['open', 'bayeux']);
  }
});

test("the 404 for Faye's client.js gives a line that replaces it", async (t) => {
  const { status, text } = await gateway.request('/bayeux/client.js');
  assert.deepEqual([status, (await gateway.request('/bayeux.js')).text], [404, text]);
  const [line, version, name] = /^<script src="https:[^"]*\/npm\/faye@([\d.]+)\/(.*)"><\/script>$/m.exec(text);
  const folder = path.join(ROOT, 'node_modules/faye');
  assert.equal(version, JSON.parse(fs.readFileSync(`${folder}/package.json`)).version);

  // That host serves npm's packages as they are, so the installed one stands in for it.
  const page = await openPage(t, browser, gateway.origin);
  await page.route(/^https:/, (route) => route.fulfill({ path: path.join(folder, name) }));
  await page.route('**/faye.html', (route) => route.fulfill({ contentType: 'text/html', body: line }));
  await page.goto(`${gateway.origin}/faye.html`);
  const echo = () =>
    new Promise((resolve) => {
      const client = new window.Faye.Client('/bayeux');
      client.subscribe('/line', resolve).then(() => client.publish('/line', 'works'));
    });
  assert.equal(await page.evaluate(echo), 'works');
});
