// The plain stream's parameters, and a browser's bare EventSource through whatever turns it away.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SECRET, tokenOf } from '../identity/tokens.mjs';
import { launchBrowser, openPage } from '../lib/browser.mjs';
import { fileScope, NOTICES, openEvents, openRequest, openSession, openStream, range, request, serve, startGateway, until } from '../lib/index.mjs';
import { call, post } from '../lib/rest.mjs';

const browser = await launchBrowser(fileScope());
const KEPT = { channel: '/kept/*', subscribe: 'anyone', publish: 'anyone', persistence: 'memory' };
const streamUrl = ({ url }, query) => `${url}/stream?${new URLSearchParams(query)}`;

/** A page with a bare EventSource. Resolves to a function that gives the data of its events of one name. */
async function listenInPage(t, site, url, name = 'message') {
  const page = await openPage(t, browser, site);
  await page.evaluate(
    ([target, type]) => {
      globalThis.heard = [];
      globalThis.source = new globalThis.EventSource(target);
      globalThis.source.addEventListener(type, ({ data }) => globalThis.heard.push(data));
    },
    [url, name],
  );
  return { page, heard: () => page.evaluate(() => globalThis.heard) };
}

async function startWithSite(t, settings) {
  const site = await serve(t, (_, response) => response.setHeader('Content-Type', 'text/html').end('<title>a</title>'));
  return { site, gateway: await startGateway(t, { origins: [site], routes: [KEPT], ...settings }) };
}

test('lastEventId replays, and the header wins over it', async (t) => {
  const gateway = await startGateway(t, { routes: [KEPT] });
  const first = await openStream(t, gateway, '/kept/a');
  for (const n of range(3)) await post(gateway, '/kept/a', n);
  await first.receive(3);
  const url = streamUrl(gateway, { channel: '/kept/a', lastEventId: first.events[0].id });
  assert.deepEqual(await (await openEvents(t, url)).receiveThrough(2), [1, 2]);
  assert.deepEqual(await (await openEvents(t, url, { lastEventId: first.events[1].id })).receiveThrough(2), [2]);
});

test('access_token counts only with auth.jwt.query, and is never logged', async (t) => {
  const settings = (query) => ({ auth: { jwt: { secret: SECRET, query } }, log: { level: 'debug' }, routes: [{ channel: '/a', subscribe: 'users', publish: 'users' }] });
  const gateway = await startGateway(t, settings(false));
  const token = await tokenOf('alice');
  const open = async (given) => (await call(gateway, 'get', '/stream', { query: { channel: '/a', access_token: given } })).status;
  assert.equal(await open(token), 401);
  await gateway.reload(settings(true));
  assert.deepEqual([await open(token), await open(`${token}x`)], [200, 401]);
  assert.equal((await request(`${gateway.url}/publish?channel=/a&access_token=${token}`, { method: 'POST' })).status, 401);
  await gateway.stop();
  assert.ok(!gateway.log.includes(token.split('.')[2]));
});

test('a POST names its channels in the body', async (t) => {
  const gateway = await startGateway(t, { routes: [KEPT] });
  const body = JSON.stringify({ channels: range(1000, (n) => `/kept/a-long-name-for-channel-${n}`) });
  const response = await openRequest(`${gateway.url}/stream`, { method: 'POST', body });
  t.after(() => response.destroy());
  let text = '';
  response.on('data', (chunk) => (text += chunk)).on('error', () => {});
  await post(gateway, '/kept/a-long-name-for-channel-999', 7);
  await until('the event', () => text.includes('"data":7'));
});

test('a heartbeat ends no event', async (t) => {
  const stream = await openStream(t, await startGateway(t, { session: { heartbeat: '100ms' } }), '/a');
  await until('two heartbeats', () => stream.comments >= 2);
  assert.match(stream.text, /^retry: 2000\n\n(:\n)+$/);
});

test('a named event has the bare data, and text in it stays text', async (t) => {
  const { site, gateway } = await startWithSite(t);
  const { page, heard } = await listenInPage(t, site, streamUrl(gateway, { channel: '/kept/*', events: 'named' }), '/kept/a');
  await page.waitForFunction(() => globalThis.source.readyState === 1);
  for (const data of [{ bid: 1 }, ' <b>é</b>', 'a\r\n\r\nevent: other\rid: 9\n\ndata: b\n', '']) await post(gateway, '/kept/a', data);
  await until('four events', async () => (await heard()).length === 4);
  assert.deepEqual(await heard(), ['{"bid":1}', ' <b>é</b>', 'a\n\nevent: other\nid: 9\n\ndata: b\n', '']);
});

test('an EventSource outlasts a full gateway and a drain, with no code in the page', async (t) => {
  const { site, gateway } = await startWithSite(t, { limits: { sessions: 1 }, drain: '30s' });
  const occupant = await openSession(t, gateway);
  const { heard } = await listenInPage(t, site, streamUrl(gateway, { channel: '/kept/a' }));
  const messages = async () => (await heard()).map((text) => JSON.parse(text));
  const flows = (data) =>
    until(`the page to get ${data}`, async () => {
      await post(gateway, '/kept/a', data);
      return (await messages()).some((message) => message.data === data);
    }, { interval: 100 });

  const [notice] = await until('a notice', async () => (await heard()).length > 0 && messages());
  assert.deepEqual(notice, { channel: NOTICES, data: { event: 'unavailable', code: 429, reason: 'over limits.sessions' } });
  await occupant.send({ channel: '/meta/disconnect' });
  await flows('room');
  await gateway.restart();
  await flows('back');
});

test('a draining gateway tells an EventSource to try again, and refuses a publish', async (t) => {
  const gateway = await startGateway(t, { drain: '30s', workers: 1 });
  await Promise.all(range(40, () => openSession(t, gateway))); // they leave one by one
  process.kill(gateway.pid, 'SIGTERM');
  const Accept = 'application/json, text/event-stream';
  await until('the drain', async () => (await post(gateway, '/a', 1, { headers: { Accept } })).status === 503);
  const ask = (query) => call(gateway, 'get', '/stream', { query: { channel: '/a', ...query }, headers: { Accept } });
  const retries = new Set();
  for (const { text } of await Promise.all(range(5, () => ask()))) retries.add(/^retry: ([12]\d{3})\ndata: .*"code":503/.exec(text)[1]);
  assert.ok(retries.size > 1);
  assert.match((await ask({ events: 'named' })).text, /\nevent: \/service\/cometgw\ndata: \{"event":"unavailable"/);
  await gateway.stop();
});
