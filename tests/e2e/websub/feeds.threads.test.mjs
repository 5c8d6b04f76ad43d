// The gateway as a subscriber. A name that starts with a number tests a MUST of that section of the recommendation.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { launchBrowser, openPage } from '../lib/browser.mjs';
import { freePort, HOST, openSubscriber, range, request, until } from '../lib/index.mjs';
import { metricIs, serveCalls, signature, startWebSub } from './support.mjs';

/** A hub that verifies at once, and before it answers if `isSynchronous`. A test may replace `onRequest`. */
class Hub {
  requests = [];
  /** The requests that were confirmed. */
  verified = [];
  lease = 3600;

  static async start(scope) {
    const hub = new Hub();
    hub.url = await serveCalls(scope, (call, response) => {
      const form = Object.fromEntries([...new URLSearchParams(call.text)].map(([name, value]) => [name.replace('hub.', ''), value]));
      hub.requests.push({ ...form, call });
      hub.onRequest(hub.requests.at(-1), response);
    });
    return hub;
  }

  async onRequest(form, response) {
    if (!this.isSynchronous) response.writeHead(202).end();
    const { text } = await this.call(form, { challenge: 'c-17', lease_seconds: this.lease }).catch(() => ({}));
    if (text === 'c-17') this.verified.push(form);
    if (this.isSynchronous) response.writeHead(204).end();
  }

  call({ callback, mode, topic }, fields) {
    const all = Object.entries({ mode, topic, ...fields }).filter(([, value]) => value !== undefined);
    return request(`${callback}?${new URLSearchParams(all.map(([name, value]) => [`hub.${name}`, value]))}`);
  }

  subscription = (index = 0) => until('a verified request', () => this.verified[index]);

  async notify({ callback, secret }, body, { method = 'sha256', ...headers } = {}) {
    const all = { 'Content-Type': 'application/atom+xml', ...(secret && { 'X-Hub-Signature': signature(method, secret, body) }), ...headers };
    return (await request(callback, { headers: all, body })).status;
  }
}

const linking = (hub) => (call, response) => response.setHeader('Link', `<${hub.url}>; rel=hub`).end();

/** `serveFeed` answers for the origin of the feeds. */
async function start(t, serveFeed = linking, { websub, settings, route, paths = ['/feed'] } = {}) {
  const hub = await Hub.start(t);
  const origin = await serveCalls(t, (call, response) => serveFeed(hub)(call, response));
  const routes = [{ channel: '/news', subscribe: 'anyone', feed: paths.map((path) => origin + path), ...route }];
  const gateway = await startWebSub(t, { hubs: [hub.url], feeds: { retry: '200ms' }, ...websub }, { routes, ...settings });
  return { hub, origin, gateway };
}

const listing = async (gateway, query = '') => JSON.parse((await request(`${gateway.adminUrl}/api/feeds${query}`)).text);
const failsWith = (gateway, cause) =>
  until(`an error like ${cause}`, async () => (await listing(gateway)).feeds.find(({ error }) => cause.test(error)));

const ATOM = 'xmlns="http://www.w3.org/2005/Atom"';
const DOCUMENTS = {
  'Link headers, before any element': (hub) => [
    { Link: [`<${hub}>; title="a, b"; rel="hub"`, '</canonical>; rel="self alternate"'] },
    `<feed ${ATOM}><link rel="hub" href="${hub}/wrong"/><link rel="self" href="/wrong"/></feed>`,
  ],
  Atom: (hub) => [{}, `<?xml version="1.0"?><feed ${ATOM}><link rel="hub" href="${hub}"/><link rel="self" href="canonical"/></feed>`],
  RSS: (hub) => [
    {},
    `<rss xmlns:a="http://www.w3.org/2005/Atom"><channel><a:link rel="hub" href="${hub}"/><a:link rel="self" href="/canonical"/></channel></rss>`,
  ],
  HTML: (hub) => [{}, `<!doctype html><title>x</title><LINK REL=hub HREF=${hub}><link rel=self href=/canonical><p>text`],
};

for (const [name, document] of Object.entries(DOCUMENTS)) {
  test(`4, 5.1: it finds the hub by ${name}, and subscribes to the self URL by a form`, async (t) => {
    const serveFeed = ({ url }) => (call, response) => response.writeHead(200, document(url)[0]).end(document(url)[1]);
    const { hub, origin, gateway } = await start(t, serveFeed);
    const { mode, topic, callback, secret, call } = await hub.subscription();
    assert.deepEqual([call.path, call.headers['content-type']], ['/', 'application/x-www-form-urlencoded']);
    assert.deepEqual([mode, topic], ['subscribe', `${origin}/canonical`]);
    assert.match(callback, new RegExp(`^${gateway.hub}/callbacks/[0-9a-f]{64}$`));
    assert.match(secret, /^[0-9a-f]{64}$/);
    await metricIs(gateway, 'cometgw_feeds', 1, { state: 'active' });
  });
}

test('a document cannot make the parser fetch anything, and one that declares an entity is not read', async (t) => {
  const paths = [];
  let declares = true;
  const serveFeed = (hub) => (call, response) => {
    const own = `http://${call.headers.host}`;
    paths.push(call.path);
    const declarations = declares ? `[<!ENTITY e SYSTEM "${own}/entity">]` : '';
    response.end(`<!DOCTYPE feed SYSTEM "${own}/dtd" ${declarations}><feed ${ATOM}>&e;<link rel="hub" href="${hub.url}"/></feed>`);
  };
  const { hub, gateway } = await start(t, serveFeed);
  await failsWith(gateway, /names no hub/);
  declares = false;
  await hub.subscription();
  assert.deepEqual([...new Set(paths)], ['/feed']);
});

test('no hub and no redirect is called that the file does not list', async (t) => {
  let strays = 0;
  const other = await serveCalls(t, (call, response) => (strays++, response.end()));
  const redirect = (response, Location) => response.writeHead(307, { Location }).end();
  let serveFeed = (call, response) => response.setHeader('Link', `<${other}>; rel=hub`).end();
  const { hub, gateway } = await start(t, () => serveFeed);
  await failsWith(gateway, /its hub, .*, is not under websub\.hubs/);
  serveFeed = (call, response) => redirect(response, other);
  await failsWith(gateway, /^it redirects to/);
  hub.onRequest = (form, response) => redirect(response, other);
  serveFeed = (call, response) => (call.path === '/feed' ? redirect(response, '/moved') : linking(hub)(call, response));
  await failsWith(gateway, /^its hub redirects to/);
  hub.onRequest = (form, response) => (form.call.path === '/' ? redirect(response, '/new') : Hub.prototype.onRequest.call(hub, form, response));
  assert.match((await hub.subscription()).topic, /\/moved$/);
  assert.equal(strays, 0);
});

test('5.3.1: it confirms only what it wants, and answers anything else with 404', async (t) => {
  const { hub } = await start(t);
  const form = await hub.subscription();
  const statusOf = async (changes, fields) => (await hub.call({ ...form, ...changes }, { challenge: '<b>', ...fields })).status;
  const guess = form.callback.replace(/.(?=.{20}$)/, (digit) => (digit === '0' ? '1' : '0'));
  for (const changes of [{ topic: `${form.topic}/other` }, { mode: 'unsubscribe' }, { mode: 'other' }, { callback: guess }]) {
    assert.equal(await statusOf(changes), 404);
  }
  const { text, headers } = await hub.call(form, { challenge: '<b>' });
  assert.deepEqual([text, headers['content-type'], headers['x-content-type-options']], ['<b>', 'text/plain;charset=UTF-8', 'nosniff']);
});

test('7, 7.1: a notification counts by its callback and its signature, in any of the four methods', async (t) => {
  const { hub, gateway } = await start(t);
  const [form, page] = [await hub.subscription(), await openSubscriber(t, gateway, '/news')];
  assert.equal(await hub.notify({ ...form, secret: 'a guess' }, 'forged'), 403);
  assert.equal(await hub.notify({ ...form, secret: undefined }, 'unsigned'), 403);
  assert.equal(await hub.notify(form, 'weak', { method: 'md5' }), 403);
  assert.equal(await hub.notify({ ...form, callback: `${gateway.hub}/callbacks/${'0'.repeat(64)}` }, 'stray'), 410);
  const methods = ['sha1', 'sha256', 'sha384', 'sha512'];
  for (const method of methods) assert.equal(await hub.notify(form, method, { method, Link: '<https://example.com/other>; rel=self' }), 200);
  assert.deepEqual(await page.receive(4), methods);
  assert.equal(await gateway.metric('cometgw_feed_notifications_total', { outcome: 'bad_signature' }), 3);
});

test('it answers 2xx only once the broker has the notification', async (t) => {
  const [broker, queue] = [await startBroker(t), randomUUID()];
  const settings = { brokers: { main: broker.settings }, limits: { message_size: '4KB' } };
  const { hub, origin, gateway } = await start(t, linking, { settings, route: { queue, subscribe: 'nobody' } });
  const [form, inbox] = [await hub.subscription(), await (await broker.openPeer(t)).listen({ queue })];
  await metricIs(gateway, 'cometgw_broker_up', 1);
  assert.equal(await hub.notify(form, '<feed>é</feed>'), 200);
  assert.deepEqual([await inbox.receive(1), inbox.deliveries[0].properties.cometgw_feed], [['<feed>é</feed>'], `${origin}/feed`]);
  assert.equal(await hub.notify(form, 'x'.repeat(5000)), 413);
  await broker.stop();
  assert.ok([503, 504].includes(await hub.notify(form, '<feed>lost</feed>')));
});

test('5.3.1: it renews before the lease ends, also while the feed is down', async (t) => {
  let isDown = false;
  const { hub, gateway } = await start(t, (own) => (isDown ? (call, response) => response.writeHead(500).end() : linking(own)));
  hub.lease = 1;
  await hub.call(await hub.subscription(), { challenge: 'again', lease_seconds: 1 });
  isDown = true;
  await hub.subscription(3);
  hub.onRequest = (form, response) => response.writeHead(429).end('slow down');
  await failsWith(gateway, /its hub answered 429: slow down/);
  await gateway.waitForLog(/its lease has run out/);
  await metricIs(gateway, 'cometgw_feeds', 1, { state: 'failing' });
});

test('a hub of PubSubHubbub 0.3 verifies before it answers, and may give no lease', async (t) => {
  const hub = Object.assign(await Hub.start(t), { isSynchronous: true, lease: undefined });
  const feed = await serveCalls(t, linking(hub));
  const gateway = await startWebSub(t, { hubs: [hub.url] }, { routes: [{ channel: '/news', subscribe: 'anyone', feed }] });
  assert.match((await hub.subscription()).call.text, /hub\.verify=async&hub\.verify=sync/);
  await metricIs(gateway, 'cometgw_feeds', 1, { state: 'active' });
});

test('a denial, and a hub that never verifies, are shown and tried again', async (t) => {
  const { hub, gateway } = await start(t, linking, { websub: { timeout: '3s' } });
  const form = await hub.subscription();
  hub.onRequest = (asked, response) => response.writeHead(202).end();
  await hub.call({ ...form, mode: 'denied' }, { reason: '<not you>' });
  const page = await openPage(t, await launchBrowser(t), gateway.adminUrl);
  await page.locator('#feeds tr', { hasText: 'denied' }).waitFor();
  await gateway.waitForLog(/denied the subscription: <not you>/);
  await failsWith(gateway, /has not verified/);
  delete hub.onRequest;
  await page.locator('#feeds tr', { hasText: 'active' }).waitFor();
});

test('a feed that moves to another hub leaves the old one, once the new has verified', async (t) => {
  const second = await Hub.start(t);
  let hasMoved = false;
  const { hub, gateway } = await start(t, (own) => linking(hasMoved ? second : own));
  const old = await hub.subscription();
  await gateway.reload({ websub: { ...gateway.settings.websub, hubs: [hub.url, second.url] } });
  hasMoved = true;
  await hub.call(old, { challenge: 'again', lease_seconds: 1 });
  const moved = await second.subscription();
  await until('the unsubscribe', () => hub.verified.find(({ mode }) => mode === 'unsubscribe'));
  assert.notEqual(moved.secret, old.secret);
  assert.deepEqual([await hub.notify(old, 'late'), await second.notify(moved, 'news')], [410, 200]);
});

test('5.3.1: a reload that removes a feed unsubscribes, and ignores the lease of that', async (t) => {
  const { hub, gateway } = await start(t);
  const form = await hub.subscription();
  await gateway.reload({ routes: [{ channel: '/news', subscribe: 'anyone' }] });
  const { mode, callback } = await hub.subscription(1);
  assert.deepEqual([mode, callback, await hub.notify(form, 'late')], ['unsubscribe', form.callback, 410]);
  assert.equal((await listing(gateway)).matched, 0);
});

test('a callback outlives a restart with a data_dir, and works on each gateway with the same secret', async (t) => {
  const stored = await start(t, linking, { settings: { data_dir: 'data' } });
  const form = await stored.hub.subscription();
  await stored.gateway.restart({}, 'SIGKILL');
  assert.equal(await stored.hub.notify(form, 'news'), 200);

  const websub = { url: `http://${HOST}:${await freePort()}/websub`, feeds: { secret: 'a secret that both gateways have, and is long' } };
  const { hub, gateway } = await start(t, linking, { websub });
  const other = await startWebSub(t, gateway.settings.websub, { routes: gateway.settings.routes });
  const [first, second] = await until('a request from each', () => hub.requests.length > 1 && hub.requests);
  assert.deepEqual([first.callback, first.secret], [second.callback, second.secret]);
  assert.equal(await hub.notify({ ...first, callback: other.origin + new URL(first.callback).pathname }, 'news'), 200);
});

test('each of 2,000 feeds has a callback and a secret of its own', async (t) => {
  const paths = range(2000, (n) => `/feeds/${n}`);
  const { hub, gateway } = await start(t, linking, { paths, websub: { calls: 64, feeds: { rate: 1000, retry: '1s' } } });
  await until('all to be active', async () => (await gateway.metric('cometgw_feeds', { state: 'active' })) === paths.length, { timeout: 180_000, interval: 200 });
  for (const name of ['callback', 'secret']) assert.equal(new Set(hub.requests.map((form) => form[name])).size, paths.length);
  const { feeds, matched } = await listing(gateway, '?search=/feeds/199&limit=5');
  assert.deepEqual([feeds.length, matched], [5, 11]);
});
