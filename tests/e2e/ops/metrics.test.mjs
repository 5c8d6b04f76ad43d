import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { assertRefused, fileScope, newSession, openSession, openSubscriber, outputOf } from '../lib/index.mjs';
import { startGateway, tempDir } from '../lib/index.mjs';
import { askAdmin, inRepository, SECRET, tokenFor, waitForMetric, waitUntilReady } from './support.mjs';

const file = fileScope();
const broker = await startBroker(file);
const read = (name) => fs.readFileSync(inRepository(name), 'utf8');
const namesIn = (text) => new Set(text.match(/\b(cometgw|process)_[a-z_]+/g));
const scrape = async (gateway) => (await askAdmin(gateway, '/metrics')).text;

async function startPriceGateway(t) {
  const gateway = await startGateway(t, {
    admin: true,
    auth: { jwt: { secret: SECRET } },
    brokers: { main: broker.settings },
    routes: [
      { channel: '/prices/{symbol}', topic: 'PRICES.{symbol}', body: 'json', subscribe: 'anyone', publish: 'users' },
      { channel: '/orders', queue: 'orders', publish: 'users' },
      { channel: '/chat', subscribe: 'anyone' },
    ],
  });
  await waitUntilReady(gateway);
  return gateway;
}

test('the counters follow what happened, and name no user or channel', async (t) => {
  const gateway = await startPriceGateway(t);
  const route = { route: '/prices/{symbol}' };
  const trader = await openSubscriber(t, gateway, '/prices/*', { token: await tokenFor('zebedee') });
  const watcher = await openSubscriber(t, gateway, '/prices/*', { transport: 'websocket' });
  await waitForMetric(gateway, 'cometgw_sessions', { transport: 'long-polling' }, 1);
  await waitForMetric(gateway, 'cometgw_sessions', { transport: 'websocket' }, 1);

  await (await broker.openPeer(t)).send({ topic: 'PRICES.XYZZY', text: '{no JSON' });
  for (const price of [1, 2, 3]) await trader.publish('/prices/XYZZY', price);
  assertRefused(await watcher.tryPublish('/prices/XYZZY', 4), 401);
  await Promise.all([trader.receive(3), watcher.receive(3)]);
  await watcher.disconnect();

  for (const [name, labels, expected] of [
    ['cometgw_received_total', route, 4],
    ['cometgw_publishes_total', route, 3],
    ['cometgw_deliveries_total', route, 6],
    ['cometgw_sent_total', route, 6],
    ['cometgw_dropped_total', { ...route, reason: 'bad_body' }, 1],
    ['cometgw_refused_total', { reason: 'denied' }, 1],
    ['cometgw_handshakes_total', {}, 2],
    ['cometgw_sessions_ended_total', { reason: 'disconnected' }, 1],
    ['cometgw_sessions', {}, 1],
    ['cometgw_route_up', {}, 3],
    ['cometgw_broker_connects_total', { broker: 'main' }, 1],
  ]) {
    await waitForMetric(gateway, name, labels, expected);
  }
  const timed = await gateway.metric('cometgw_delivery_latency_seconds_count');
  assert.ok(timed > 0);
  assert.equal(await gateway.metric('cometgw_delivery_latency_seconds_bucket', { le: '+Inf' }), timed);
  assert.doesNotMatch(await scrape(gateway), /XYZZY|zebedee/);
});

test('the process figures agree with /proc', async (t) => {
  const gateway = await startGateway(t, { admin: true }, { prefix: ['prlimit', '--nofile=777'] });
  const resident = 1024 * /VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${gateway.pid}/status`, 'utf8'))[1];
  const ratio = (await gateway.metric('process_resident_memory_bytes')) / resident;
  assert.ok(ratio > 0.5 && ratio < 2, `ratio ${ratio}`);
  const open = fs.readdirSync(`/proc/${gateway.pid}/fd`).length;
  assert.ok(Math.abs((await gateway.metric('process_open_fds')) - open) <= 4);
  assert.equal(await gateway.metric('process_max_fds'), 777);
  assert.ok((await gateway.metric('process_cpu_seconds_total')) > 0);
});

test("a request for another gateway's session is counted and explained, and a made-up id is not", async (t) => {
  const [home, other] = [await startGateway(t), await startGateway(t, { admin: true })];
  const session = await openSession(t, home);
  assertRefused(await newSession(t, other, { takeOver: { clientId: 'made-up' } }).connectNow(), 402);
  assertRefused(await newSession(t, other, { takeOver: session }).connectNow(), 402);
  assert.equal(await other.metric('cometgw_wrong_gateway_total'), 1);
  await other.waitForLog(/affinity/);
  assert.ok(!other.log.includes(session.clientId));
});

test('promtool accepts the metrics', async (t) => {
  await outputOf('promtool', ['check', 'metrics'], { input: await scrape(await startPriceGateway(t)) });
});

test('each alert fires on its fault, and not on a healthy gateway', async () => {
  await outputOf('promtool', ['check', 'rules', '--lint-fatal', inRepository('docker/monitoring/alerts.yaml')]);
  await outputOf('promtool', ['test', 'rules', inRepository('tests/e2e/ops/alerts.test.yaml')]);
  const alerts = (name) => new Set(read(name).match(/Cometgw\w+/g));
  assert.deepEqual(alerts('tests/e2e/ops/alerts.test.yaml'), alerts('docker/monitoring/alerts.yaml'));
});

test("the dashboard's queries parse", async (t) => {
  const rules = JSON.parse(read('docker/monitoring/grafana.json'))
    .panels.flatMap((panel) => panel.targets)
    .map(({ expr }, i) => ({ record: `query_${i}`, expr: expr.replaceAll('$__rate_interval', '1m') }));
  const dir = tempDir(t, { 'rules.json': JSON.stringify({ groups: [{ name: 'dashboard', rules }] }) });
  assert.match(await outputOf('promtool', ['check', 'rules', path.join(dir, 'rules.json')]), /[1-9]\d* rules found/);
});

test('the dashboard and the alerts name real metrics and reasons, and the manual lists them all', async (t) => {
  const text = await scrape(await startPriceGateway(t));
  const real = namesIn(text);
  const alerts = read('docker/monitoring/alerts.yaml');
  for (const name of namesIn(alerts + read('docker/monitoring/grafana.json'))) assert.ok(real.has(name), name);
  for (const [, reasons] of alerts.matchAll(/reason[=!]~"(.*?)"/g))
    for (const reason of reasons.split('|')) assert.ok(text.includes(`reason="${reason}"`), reason);

  const manual = read('docs/operations.md');
  for (const [, name] of text.matchAll(/(?:# TYPE |reason=")(\w+)/g)) assert.ok(manual.includes(`\`${name}\``), name);
});
