// examples/cluster: two gateways behind HAProxy, restarted in turn.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { CometD } from 'cometd';

import { attach } from '../../../gateway/client/cometgw.js';
import { startBroker } from '../lib/broker.mjs';
import { launchBrowser, openPage } from '../lib/browser.mjs';
import { assertOk, assertRefused, BINARY, defer, fileScope, findProgram, freePort, inBackground, prepareGateway, range } from '../lib/index.mjs';
import { newSession, openSession, openStream, request, startChild, startRelay, tempDir, until } from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { inRepository, LONG, waitUntilReady } from './support.mjs';

const example = (name) => inRepository('examples/cluster', name);
const CLIENTS = 30;
const TICK_MS = 20;
const broker = await startBroker(fileScope());

async function startNode(t) {
  const env = { BROKER_URL: broker.url };
  const gateway = await prepareGateway(t, { admin: true }, { env, files: { 'www/index.html': '' } });
  Object.assign(env, { GATEWAY_PORT: gateway.port, ADMIN_PORT: new URL(gateway.adminUrl).port });
  gateway.write(fs.readFileSync(example('cometgw.yaml'), 'utf8'));
  await waitUntilReady(await gateway.start());
  return gateway;
}

/** Under Node, clients of one host name share a cookie jar, affinity and all. So each gets an address of its own. */
async function startProxy(t, [a, b], file = example('haproxy.cfg')) {
  const port = await freePort();
  const [ADMIN_PORT_A, ADMIN_PORT_B] = [a, b].map(({ adminUrl }) => new URL(adminUrl).port);
  const addresses = range(CLIENTS, (i) => `127.0.0.${i + 1}:${port}`);
  const env = { LISTEN: addresses.join(), PORT_A: a.port, PORT_B: b.port, ADMIN_PORT_A, ADMIN_PORT_B };
  await startChild(t, findProgram('haproxy'), ['-f', file], { env }).waitForPort(port);
  return { origin: `http://${addresses[0]}`, urls: addresses.map((address) => `http://${address}/cometd`) };
}

function waitUntilBalanced({ origin }) {
  const cookies = new Set();
  const pick = async () => (await request(origin)).headers['set-cookie']?.[0];
  return until('HAProxy to use both gateways', async () => cookies.add(await pick()).size === 2);
}

/** A stock client with the helper. `events` holds each channel's numbers and the word "gap", as they came. */
async function openReader(t, url, transport) {
  const events = { '/kept/n': [], '/live/n': [], '/jobs': [] };
  const onNotice = ({ event, gap, channel }) => (event === 'gap' || gap) && events[channel].push('gap');
  let helper;
  const prepare = (client) => (helper = attach(client, { onNotice }));
  const { meta } = await openCometD(t, { url }, { transport, ack: true, prepare });
  for (const [channel, list] of Object.entries(events))
    assert.ok(await helper.subscribe(channel, ({ data }) => list.push(Number(data))).ready);
  const sessions = () => meta.filter((reply) => reply.channel === '/meta/handshake' && reply.successful).length;
  return { events, sessions };
}

const numbersIn = (events) => events.filter((event) => event !== 'gap');

function assertHolesAreAnnounced(events) {
  events.forEach((event, i) => {
    const before = events[i - 1] ?? -1;
    if (event !== 'gap' && before !== 'gap') assert.equal(event, before + 1, 'a hole without a notice');
  });
}

test('under load, nothing is missed on a queue or with a history, and any other gap is announced', async (t) => {
  const nodes = [await startNode(t), await startNode(t)];
  const proxy = await startProxy(t, nodes);
  const readers = await Promise.all(proxy.urls.map((url, i) => openReader(t, url, i % 3 ? 'websocket' : 'long-polling')));
  for (const node of nodes) {
    assert.ok((await node.metric('cometgw_sessions')) > 0);
    assert.equal(await node.metric('cometgw_wrong_gateway_total'), 0);
  }

  const peer = await broker.openPeer(t);
  let [sent, sending] = [0, true];
  defer(t, () => (sending = false));
  async function produce() {
    for (; sending; sent++) {
      const places = [{ topic: 'KEPT.n' }, { topic: 'LIVE.n' }, { queue: 'JOBS' }];
      await Promise.all([sleep(TICK_MS), ...places.map((place) => peer.send({ ...place, text: String(sent) }))]);
    }
  }
  const allReach = (number) =>
    until(`every client to reach ${number}`, () =>
      readers.every(({ events }) => ['/kept/n', '/live/n'].every((channel) => events[channel].at(-1) >= number)),
    );

  const producing = inBackground(produce());
  for (const node of nodes) {
    await allReach(sent + 10);
    await node.stop();
    await waitUntilReady(await node.start());
    await waitUntilBalanced(proxy);
  }
  await allReach(sent + 10);
  sending = false;
  await producing;
  await allReach(sent - 1);

  for (const { events, sessions } of readers) {
    assert.ok(sessions() >= 2, 'a client was never moved');
    assert.deepEqual(numbersIn(events['/kept/n']), range(sent));
    assertHolesAreAnnounced(events['/live/n']);
  }
  const jobs = () => readers.flatMap(({ events }) => numbersIn(events['/jobs']));
  await until('every job', () => new Set(jobs()).size === sent);
  const missed = readers.reduce((sum, { events }) => sum + sent - numbersIn(events['/live/n']).length, 0);
  t.diagnostic(`${sent} messages a route; ${jobs().length - sent} jobs came twice; ${missed} live ones were missed`);
});

test('a gateway keeps every request of its sessions while it is not ready, and none once it is gone', async (t) => {
  const nodes = [await startNode(t), await startNode(t)];
  // A real drain is over in seconds. To the balancer it is a failing check, which lasts as long as the test needs.
  const check = await startRelay(t, { port: Number(new URL(nodes[0].adminUrl).port) });
  const proxy = await startProxy(t, [{ port: nodes[0].port, adminUrl: `http://127.0.0.1:${check.port}` }, nodes[1]]);
  const headers = { Cookie: 'cometgw_node=a' };
  await waitUntilBalanced(proxy);
  const session = await openSession(t, { url: proxy.urls[0] }, { headers });
  check.refusing = true;
  await until('HAProxy to notice', async () => /=b/.test((await request(proxy.origin, { headers })).headers['set-cookie']));

  await session.publish('/live/order', 1);
  assertOk(await newSession(t, { url: proxy.urls[0] }, { headers }).handshake());
  await openSession(t, { url: proxy.urls[0] }, { headers, transport: 'websocket' });
  await openStream(t, { url: proxy.urls[0] }, '/live/order', { headers });
  assert.equal(await nodes[0].metric('cometgw_sessions'), 1);

  await nodes[0].stop('SIGKILL');
  assertRefused(await session.connectNow(), 402);
});

test('without affinity', async (t) => {
  const nodes = [await startNode(t), await startNode(t)];
  const text = fs.readFileSync(example('haproxy.cfg'), 'utf8').replace(/^ *cookie .*| cookie \w$/gm, '');
  const proxy = await startProxy(t, nodes, `${tempDir(t, { 'haproxy.cfg': text })}/haproxy.cfg`);
  const target = { url: proxy.urls[0] };
  const strays = async () => (await nodes[0].metric('cometgw_wrong_gateway_total')) + (await nodes[1].metric('cometgw_wrong_gateway_total'));

  await t.test('CometD on a WebSocket and a stream work', async (t) => {
    const stream = await openStream(t, target, '/live/free');
    const cometd = await openCometD(t, target, { transport: 'websocket' });
    await cometd.subscribe('/live/free');
    await cometd.publish('/live/free', 1);
    await Promise.all([stream.receive(1), cometd.receive(1)]);
    assert.equal(await strays(), 0);
  });

  // Each has the balancer to itself, so its next request always goes to the other gateway.
  const clients = {
    'CometD by long-polling'(t, hear) {
      const client = new CometD();
      client.unregisterTransport('websocket');
      client.configure({ url: target.url, logLevel: 'warn' });
      client.addListener('/meta/connect', hear);
      client.handshake();
      defer(t, () => client.disconnect());
    },
    async 'Faye, even on a WebSocket,'(t, hear) {
      const { client } = await openFaye(t, target);
      client.addExtension({ incoming: (message, next) => next(message, message.channel === '/meta/connect' && hear(message)) });
    },
  };
  for (const [name, start] of Object.entries(clients)) {
    await t.test(`${name} loses its session, and pauses before the next`, async (t) => {
      const pauses = [];
      await start(t, ({ error, advice }) => error?.startsWith('402') && pauses.push(advice.interval));
      await until(() => `a pause, not ${pauses}`, () => pauses.some((ms) => ms >= 500));
    });
  }
  await until('the log to say why', () => nodes.some(({ log }) => /session affinity/.test(log)));
});

test("the example's own script and page come through a restart, also with WebSocket blocked", async (t) => {
  // Longer than HAProxy takes to use a gateway again.
  const env = { COMETGW: BINARY, PORT: await freePort(), RESTART_EVERY: 5 };
  const script = startChild(t, example('run'), [], { env });
  const browser = await launchBrowser(t);
  const [url] = await script.waitForOutput(/(?<=counts at +)http\S+/, LONG);
  const blocked = await openPage(t, browser, 'about:blank');
  await blocked.routeWebSocket(/cometd/, (socket) => socket.close());
  await blocked.goto(url);

  const follow = async (page) => {
    const shown = async (selector) => Number(await page.locator(selector).textContent());
    await until('a first message', async () => (await shown('#kept .received')) > 0);
    const sessions = await shown('#sessions');
    await until('another session', async () => (await shown('#sessions')) > sessions);
    const before = await shown('#kept .received');
    await until('more messages', async () => (await shown('#kept .received')) > before + 3);
    assert.equal(await shown('#kept .missing'), 0);
  };
  await Promise.all([follow(blocked), follow(await openPage(t, browser, url))]);
  assert.equal(await script.stop('SIGINT'), 0);
});
