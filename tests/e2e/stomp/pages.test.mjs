// Unmodified clients, in Chromium and under Node, with ActiveMQ Classic behind the gateway.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { launchBrowser, openPage } from '../lib/browser.mjs';
import {
  fileScope,
  NOTICES,
  openSubscriber,
  outputOf,
  ROOT,
  setUp,
  startGateway,
  startRelay,
  until,
} from '../lib/index.mjs';
import { openStomp, STOMP, stompUrl } from './client.mjs';
import { expectedOn } from './expected.mjs';
import { PACKAGES } from './packages.mjs';
import { BYTES, JSON_TEXT, routesFor, runScript } from './script.mjs';

const scope = fileScope();
const [broker, browser] = await Promise.all([startBroker(scope), launchBrowser(scope)]);
const peer = await broker.openPeer(scope);
const PRICES = { channel: '/prices/{symbol}', topic: 'PRICES.{symbol}', subscribe: 'anyone' };

function startWith(t, routes, { url = broker.url, ...settings } = {}) {
  const all = {
    ...STOMP,
    admin: true,
    static: '.',
    brokers: { main: { ...broker.settings, url } },
    routes,
    ...settings,
  };
  return startGateway(t, all, { files: { 'index.html': '<!doctype html><title>STOMP</title>' } });
}

const gateway = await startWith(scope, routesFor('page'));

async function pageWith(t, ...scripts) {
  const page = await openPage(t, browser, `${gateway.origin}/index.html`);
  for (const script of scripts) await page.addScriptTag({ path: `${PACKAGES}/${script}` });
  return page;
}

test("a script for the broker's own port sees the same through the gateway", async (t) => {
  assert.deepEqual(
    await runScript(t, { url: stompUrl(gateway), peer, id: 'page', anyLevels: '>' }),
    expectedOn(broker),
  );
});

// Each runs in the page. It sends `body` to a queue, refuses it once, and resolves to what came the second time.
const CLIENTS = {
  'stomp.js': {
    scripts: ['@stomp/stompjs/bundles/stomp.umd.js'],
    run: ({ url, destination, body }) =>
      new Promise((resolve, reject) => {
        const client = new window.StompJs.Client({ brokerURL: url, splitLargeFrames: true, onStompError: reject });
        client.onConnect = () => {
          const take = (job) => (job.headers.redelivered ? resolve(job.ack() ?? job.body) : job.nack());
          client.subscribe(destination, take, { ack: 'client' });
          client.publish({ destination, body });
        };
        client.activate();
      }),
  },
  'rx-stomp': {
    scripts: [
      '@stomp/stompjs/bundles/stomp.umd.js',
      'rxjs/dist/bundles/rxjs.umd.js',
      '@stomp/rx-stomp/bundles/rx-stomp.umd.js',
    ],
    run: ({ url, destination, body }) =>
      new Promise((resolve, reject) => {
        const client = new window.RxStomp.RxStomp();
        client.configure({ brokerURL: url });
        client.stompErrors$.subscribe(reject);
        const take = (job) => (job.headers.redelivered ? resolve(job.ack() ?? job.body) : job.nack());
        client.watch(destination, { ack: 'client-individual' }).subscribe(take);
        client.publish({ destination, body });
        client.activate();
      }),
  },
  'stompjs 2.3': {
    scripts: ['stompjs/lib/stomp.js'],
    run: ({ url, destination, body }) =>
      new Promise((resolve, reject) => {
        const client = window.Stomp.client(url);
        client.debug = null;
        const take = (job) => (job.headers.redelivered ? resolve(job.ack() ?? job.body) : job.nack());
        const begin = () => {
          client.subscribe(destination, take, { ack: 'client' });
          client.send(destination, {}, body);
        };
        client.connect('guest', 'guest', begin, reject);
      }),
  },
};

for (const [index, [name, { scripts, run }]] of Object.entries(CLIENTS).entries()) {
  test(`${name} in Chromium sends a large job, refuses it, and gets it again`, { timeout: 120_000 }, async (t) => {
    const job = { url: stompUrl(gateway), destination: `/queue/page.Q.client${index}`, body: 'Zürich '.repeat(6000) };
    assert.equal(await (await pageWith(t, ...scripts)).evaluate(run, job), job.body);
  });
}

test("rx-stomp's RPC gets its reply", { timeout: 120_000 }, async (t) => {
  await peer.answer('page.quotes');
  const page = await pageWith(t, ...CLIENTS['rx-stomp'].scripts);
  const reply = await page.evaluate(async (brokerURL) => {
    const client = new window.RxStomp.RxStomp();
    client.configure({ brokerURL });
    client.activate();
    const call = new window.RxStomp.RxStompRPC(client).rpc({
      destination: '/queue/page.quotes',
      body: 'ACME',
      headers: { 'correlation-id': 'c-1' },
      skipContentLengthHeader: true,
    });
    return (await window.rxjs.firstValueFrom(call)).body;
  }, stompUrl(gateway));
  assert.equal(reply, 'answer 1 to ACME');
});

test('a STOMP page and a Bayeux page share a route and its link, and the metrics and console show both', async (t) => {
  const own = await startWith(t, [{ ...PRICES, headers: { to_client: ['venue', 'subscription', 'JMSType'] } }]);
  const [stomp, bayeux] = [
    await openStomp(t, own),
    await openSubscriber(t, own, '/prices/*', { transport: 'websocket' }),
  ];
  await bayeux.connectNow();
  await stomp.subscribe('/topic/PRICES.>');
  await peer.send({
    topic: 'PRICES.ACME',
    text: '{"bid": 1.50}',
    type: 'tick',
    properties: { venue: 7, subscription: 'other' },
  });
  assert.deepEqual([await stomp.receive(1), await bayeux.receive(1)], [['{"bid": 1.50}'], [{ bid: 1.5 }]]);
  const { destination, subscription, venue, type } = stomp.deliveries[0].headers;
  assert.deepEqual([destination, subscription, venue, type], ['/topic/PRICES.ACME', '/topic/PRICES.>', '7', 'tick']);

  const counts = [
    own.metric('cometgw_broker_links'),
    ...['stomp', 'websocket'].map((transport) => own.metric('cometgw_sessions', { transport })),
  ];
  assert.deepEqual(await Promise.all(counts), [1, 1, 1]);
  const page = await openPage(t, browser, own.adminUrl);
  for (const hasText of ['stomp', 'websocket']) await page.locator('#sessions tr', { hasText }).waitFor();
});

test('after a cut link, a page without notices gets an ERROR, and one with them hears of the gap', async (t) => {
  const relay = await startRelay(t, broker);
  const own = await startWith(t, [PRICES], { url: relay.url });
  const [plain, listener] = [await openStomp(t, own), await openStomp(t, own)];
  await listener.subscribe(NOTICES);
  for (const client of [plain, listener]) await client.subscribe('/topic/PRICES.ACME');
  relay.cut();
  await plain.assertError(503, /gap/);
  assert.equal((await listener.notice('resumed')).gap, true);
  await peer.send({ topic: 'PRICES.ACME', text: 'after' });
  assert.deepEqual(await listener.receive(1), ['after']);
});

test('a replay after a restart has the bodies as they were sent', async (t) => {
  const news = { channel: '/news', topic: 'news', persistence: 'durable', subscribe: 'anyone', publish: 'anyone' };
  const own = await startWith(t, [news], { data_dir: 'data' });
  const before = await openStomp(t, own);
  const { cursor } = await before.subscribe('/topic/news');
  for (const body of [JSON_TEXT, BYTES]) await before.send('/topic/news', body);
  await before.receive(2);
  await own.restart();
  await until('the link', () => own.metric('cometgw_route_up'));
  const after = await openStomp(t, own);
  assert.equal((await after.subscribe('/topic/news', { replay: cursor })).recovered, 'true');
  await after.receive(2);
  assert.deepEqual(
    after.deliveries.slice(0, 2).map(({ bytes }) => bytes),
    [Buffer.from(JSON_TEXT), BYTES],
  );
});

test("a prefetch header cannot pass the route's own, and confirm: manual wants acknowledgements", async (t) => {
  const own = await startWith(t, [
    { channel: '/jobs', queue: 'jobs', prefetch: 2, confirm: 'manual', subscribe: 'anyone' },
  ]);
  await peer.burst({ queue: 'jobs', from: 1, to: 3 });
  const [greedy, other, careless] = [await openStomp(t, own), await openStomp(t, own), await openStomp(t, own)];
  await greedy.subscribe('/queue/jobs', { ack: 'client', 'prefetch-count': 100 });
  await greedy.receive(2);
  await other.subscribe('/queue/jobs', { ack: 'client' });
  assert.deepEqual(await other.receive(1), ['3']);
  careless.write('SUBSCRIBE', { id: 1, destination: '/queue/jobs' });
  await careless.assertError(403, /ack mode/);
});

test("Spring's WebSocketStompClient sends a job, refuses it, and gets it again", async () => {
  const options = await setUp('setup_java', `${ROOT}/tests/e2e/stomp/spring`);
  const output = await outputOf('java', [`@${options}`, 'Worker', stompUrl(gateway), '/queue/page.Q.spring'], {
    timeout: 120_000,
  });
  assert.equal(output, 'Zürich 1\nZürich 2\n');
});
