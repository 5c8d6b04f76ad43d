// The bound on sending links.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { assertOk, inBackground, openSession, range, startGateway, startRelay, until } from '../lib/index.mjs';

test('1,000 addresses may have a publish under way, an idle one gives way, and each route has one', async (t) => {
  const broker = await startBroker(t);
  const relay = await startRelay(t, broker);
  const gateway = await startGateway(t, {
    admin: true,
    limits: { publish_rate: 0 },
    brokers: { main: { ...broker.settings, url: relay.url, dialect: 'generic', idle_timeout: '2m' } },
    routes: ['to', 'other'].map((name) => ({
      channel: `/${name}/{n}`,
      queue: `${name}.{n}`,
      persistence: 'none',
      publish: 'anyone',
    })),
  });
  const client = await openSession(t, gateway, { transport: 'websocket' });
  const publish = (first, count) => client.sendBatch(range(count, (n) => ({ channel: `/to/${first + n}`, data: n })));
  await until('the broker', () => gateway.metric('cometgw_broker_up'));
  for (let first = 0; first < 1100; first += 50) (await publish(first, 50)).forEach(assertOk);
  assert.equal(await gateway.metric('cometgw_broker_links'), 1000);

  relay.loseResponses();
  inBackground(publish(2000, 1001));
  await gateway.waitForLog(/too many destinations/);
  await until('the refusal to be counted', () => gateway.metric('cometgw_publish_failures_total'));
  assert.equal(gateway.log.match(/too many destinations/g).length, 1);

  inBackground(client.sendBatch(['/other/a', '/to/last'].map((channel) => ({ channel, data: 1 }))));
  await gateway.waitForLog(/(route \/to\/.*too many destinations[^]*){2}/);
  assert.doesNotMatch(gateway.log, /route \/other/);
  relay.cut();
});
