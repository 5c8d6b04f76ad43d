import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { cometgw, freePort, prepareGateway, serve, startGateway, startRelay } from '../lib/index.mjs';
import { askAdmin, waitForMetric, waitUntilReady } from './support.mjs';

const probes = async (gateway) => [
  (await askAdmin(gateway, '/healthz')).status,
  (await askAdmin(gateway, '/readyz')).status,
];

test('it is ready from the first attach on, and stays so through a broker outage', async (t) => {
  const broker = await startBroker(t);
  const relay = Object.assign(await startRelay(t, broker), { refusing: true });
  const gateway = await startGateway(t, {
    admin: true,
    brokers: { main: { ...broker.settings, url: `amqp://127.0.0.1:${relay.port}` } },
    routes: [{ channel: '/feed', topic: 'feed', subscribe: 'anyone' }],
  });
  assert.deepEqual(await probes(gateway), [200, 503]);

  relay.refusing = false;
  await waitUntilReady(gateway);
  await waitForMetric(gateway, 'cometgw_route_up', { route: '/feed' }, 1);

  relay.refusing = true;
  relay.cut();
  await waitForMetric(gateway, 'cometgw_broker_up', { broker: 'main' }, 0);
  await waitForMetric(gateway, 'cometgw_route_up', { route: '/feed' }, 0);
  await waitForMetric(gateway, 'cometgw_broker_links', {}, 0);
  assert.deepEqual(await probes(gateway), [200, 200]);
});

test('`health` tells a running gateway from a stopped one, whatever proxy is set', async (t) => {
  let proxied = 0;
  const proxy = await serve(t, (_, response) => response.end(String(++proxied)));
  const gateway = await startGateway(t, { admin: true }, { env: { http_proxy: proxy } });
  await waitUntilReady(gateway);
  assert.equal((await gateway.run('health')).status, 0);

  await gateway.stop();
  const { status, stderr } = await gateway.run('health');
  assert.equal(status, 1);
  assert.ok(stderr.includes(`${gateway.adminUrl}/healthz`), stderr);
  assert.equal(proxied, 0);
});

test('`health` asks loopback when the port listens on all addresses', async (t) => {
  const { port } = new URL((await startGateway(t, { admin: true })).adminUrl);
  assert.equal((await cometgw(['health'], { env: { COMETGW_ADMIN: `0.0.0.0:${port}` } })).status, 0);
});

test('`health` passes while the file holds a mistake that a reload refused', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  await gateway.reload({ routes: [{ channel: '/a', subscrbe: 'anyone' }] });
  const { status, output } = await gateway.run('health');
  assert.equal(status, 0, output);
});

test('`health` says what is wrong when the admin port is off, or is another server', async (t) => {
  const off = await (await prepareGateway(t)).run('health');
  assert.equal(off.status, 2);
  assert.match(off.stderr, /admin\.listen/);

  const { host } = new URL(await serve(t, (_, response) => response.writeHead(404).end()));
  const other = await cometgw(['health'], { env: { COMETGW_ADMIN: host } });
  assert.equal(other.status, 1);
  assert.match(other.stderr, /404/);
});

test('an admin port that is in use stops the start, and names the key', async (t) => {
  const { host } = new URL(await serve(t, () => {}));
  const { status, stderr } = await cometgw(['--listen', `127.0.0.1:${await freePort()}`, '--admin', host]);
  assert.equal(status, 1);
  assert.match(stderr, /in use.*admin\.listen/);
});
