// The gateway gives each response that docs/openapi.yaml describes. lib/rest.mjs checks the reverse, wherever it is used.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SECRET } from '../identity/tokens.mjs';
import { startBroker } from '../lib/broker.mjs';
import { startGateway, startRelay } from '../lib/index.mjs';
import { API, call, post } from '../lib/rest.mjs';

/** Classic makes any address on first use, so brokers/http.mjs shows the 404 on RabbitMQ. */
const describedBy = (name, method) => Object.keys(API.paths[name][method].responses).map(Number).filter((status) => status !== 404);

test('every described response can be had', async (t) => {
  const broker = await startBroker(t);
  const closed = await startRelay(t, broker);
  closed.refusing = true;
  const open = { subscribe: 'anyone', publish: 'anyone' };
  const gateway = await startGateway(t, {
    brokers: { main: broker.settings, away: { ...broker.settings, url: closed.url } },
    auth: { jwt: { secret: SECRET } },
    trusted_proxies: '127.0.0.1',
    limits: { message_size: 100, subscriptions: 1, publish_rate: 20 },
    routes: [
      { channel: '/open/*', ...open },
      { channel: '/members', subscribe: 'users', publish: 'users' },
      { channel: '/away', broker: 'away', topic: 'away', ...open },
      { channel: '/service/quote', broker: 'main', queue: 'quotes', reply: { timeout: '3s' }, publish: 'anyone' },
    ],
  });
  await gateway.waitForLog(/broker main .*connected/);

  const statusesOf = async (requests) => [...new Set((await Promise.all(requests)).map(({ status }) => status))].sort();
  const streams = [['/open/a'], ['no name'], ['/members'], ['/other'], ['/open/a', '/open/b'], ['/away']];
  const flood = { headers: { 'X-Forwarded-For': '192.0.2.1' } };
  await post(gateway, '/open/a', 1, { key: 'used' });
  const [publishes, gets, posts] = await Promise.all([
    statusesOf([
      ...['no name', '/members', '/other', '/away', '/service/quote'].map((channel) => post(gateway, channel, 1)),
      post(gateway, '/open/a', 'x'.repeat(100)),
      post(gateway, '/open/a', 2, { key: 'used' }),
      ...Array.from({ length: 200 }, () => post(gateway, '/open/a', 1, flood)),
    ]),
    statusesOf(streams.map((names) => call(gateway, 'get', '/stream', { query: names.map((name) => ['channel', name]) }))),
    statusesOf(streams.map((channels) => call(gateway, 'post', '/stream', { body: JSON.stringify({ channels }) }))),
  ]);
  assert.deepEqual(publishes, describedBy('/publish', 'post'));
  assert.deepEqual(gets, describedBy('/stream', 'get'));
  assert.deepEqual(posts, describedBy('/stream', 'post'));
});
