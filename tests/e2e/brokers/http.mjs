// Publishes and streams without a client library, as the broker's other side sees them.

import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';

import { openSession, openStream, openSubscriber, request, startRelay, until } from '../lib/index.mjs';
import { call, post } from '../lib/rest.mjs';
import { broker, OPEN, scenario } from './stage.mjs';

scenario('a key sends a publish once, and gives it one id on every gateway', async (t, { id, peer, start }) => {
  const routes = [{ channel: '/orders', queue: id, publish: 'anyone' }];
  const [first, second] = [await start(routes), await start(routes)];
  const orders = await peer.listen({ queue: id });
  const key = randomUUID();
  assert.equal((await post(first, '/orders', 'buy', { key })).status, 200);
  await (await openSession(t, first)).publish('/orders', 'buy', { ext: { key } });
  await post(first, '/orders', 'sell');
  assert.deepEqual(await orders.receiveThrough('sell'), ['buy', 'sell']);
  assert.equal(await first.metric('cometgw_publishes_total'), 2);

  // Consumers rely on the id across releases, so its making is pinned here.
  const expected = `cometgw-${createHash('sha256').update(`${key.length}:${key}`).digest('hex').slice(0, 32)}`;
  await second.reload({ routes: [{ channel: '/orders', topic: `${id}.t`, ...OPEN }] });
  await peer.declareTopic(`${id}.t`);
  const reader = await openSubscriber(t, second, '/orders');
  await post(second, '/orders', 'buy', { key });
  await reader.receive(1);
  assert.ok(reader.deliveries[0].ext.id.endsWith(expected), reader.deliveries[0].ext.id);
});

scenario('a request without a session gets its reply, and a repeat gets the same', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/service/quote', queue: id, reply: { timeout: '8s' }, publish: 'anyone' }]);
  await peer.answer(id);
  const response = await post(gateway, '/service/quote', 'ACME', { key: 'k' });
  assert.deepEqual([response.text, response.headers['content-type']], ['answer 1 to ACME', 'text/plain;charset=UTF-8']);

  const message = { channel: '/service/quote', id: 'again', data: 'ACME', ext: { key: 'k' } };
  const [outcome, reply] = JSON.parse((await request(gateway.url, { method: 'POST', body: JSON.stringify(message) })).text);
  assert.deepEqual([outcome.successful, reply.id, reply.data], [true, 'again', 'answer 1 to ACME']);
  const caller = await openSubscriber(t, gateway, []);
  await caller.publish('/service/quote', 'ACME', { ext: { key: 'k' } });
  assert.deepEqual(await caller.receive(1), ['answer 1 to ACME']);
  assert.equal(await gateway.metric('cometgw_publishes_total'), 1);
});

scenario('in an outage an EventSource is told to try again, and a key may be used again', async (t, { id, start }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([{ channel: '/news', topic: id, ...OPEN }], { main: { url: relay.url } });
  relay.refusing = true;
  relay.cut();
  await until('the outage', async () => (await gateway.metric('cometgw_broker_up')) === 0);
  const [stream, refused] = await Promise.all([
    call(gateway, 'get', '/stream', { query: { channel: '/news' }, headers: { Accept: 'text/event-stream' } }),
    post(gateway, '/news', 1, { key: 'k' }),
  ]);
  assert.match(stream.text, /"event":"unavailable","code":503/);
  assert.equal(refused.status, 503);

  relay.refusing = false;
  await until('the route', async () => (await gateway.metric('cometgw_route_up')) === 1, { timeout: 60_000 });
  const reader = await openStream(t, gateway, '/news');
  assert.equal((await post(gateway, '/news', 1, { key: 'k' })).status, 200);
  assert.deepEqual(await reader.receive(1), [1]);
});

if (broker.dialect === 'rabbitmq4') {
  scenario('a queue that the broker lacks is a 404', async (t, { id, start }) => {
    const gateway = await start([{ channel: '/jobs/{name}', queue: `${id}.{name}`, persistence: 'none', ...OPEN }]);
    assert.equal((await post(gateway, '/jobs/a', 1)).status, 404);
    assert.equal((await call(gateway, 'get', '/stream', { query: { channel: '/jobs/a' } })).status, 404);
    assert.equal((await call(gateway, 'post', '/stream', { body: '{"channels":["/jobs/a"]}' })).status, 404);
  });
}
