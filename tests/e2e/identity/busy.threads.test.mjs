// The auth and store threads under load: tokens, the webhook, durable replays and reloads, all at once.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { fileScope, NOTICES, openSession, range, serve, startGateway, TRANSPORTS } from '../lib/index.mjs';
import { openFaye } from '../lib/stock.mjs';
import { makeKey, SHARED, sign, tokenOf } from './tokens.mjs';

const COUNT = 120;
const broker = await startBroker(fileScope());
const brokers = { main: broker.settings };

test('readers that join, renew and replay amid reloads each get every message, in order', async (t) => {
  const key = await makeKey('ES256', 'only');
  const provider = await serve(t, (request, response) => response.end(JSON.stringify({ keys: [key.jwk] })));
  const routeWith = (messages) => ({
    channel: '/kept',
    topic: 'kept',
    persistence: 'durable',
    history: { messages },
    subscribe: 'webhook',
    publish: 'webhook',
  });
  const gateway = await startGateway(t, {
    workers: 4,
    data_dir: 'data',
    brokers,
    auth: { jwt: { jwks_url: provider, audience: 'app' }, webhook: provider, webhook_timeout: '15s' },
    routes: [routeWith(COUNT)],
  });
  const tokenFor = (sub, jti) => sign({ sub, jti, aud: 'app' }, key);

  const read = async (index) => {
    const user = `reader${index}`;
    const reader = await openSession(t, gateway, { ext: { token: await tokenFor(user) }, transport: TRANSPORTS[index % 2] });
    await reader.subscribe('/kept', { replay: { '/kept': -2 } });
    reader.listen();
    for (const jti of range(3, String)) await reader.subscribe(NOTICES, { token: await tokenFor(user, jti) });
    return reader;
  };
  const writer = await openSession(t, gateway, { token: await tokenFor('writer') });
  const joining = [read(0)];
  await joining[0];
  for (const n of range(COUNT)) {
    if (n % 10 === 5) joining.push(read(joining.length));
    await Promise.all([writer.publish('/kept', n), n % 30 === 7 && gateway.reload({ routes: [routeWith(COUNT + n)] })]);
  }
  for (const reader of await Promise.all(joining)) {
    assert.deepEqual(await reader.receive(COUNT), range(COUNT));
    assert.deepEqual(reader.notices, []);
  }
});

test('stock Faye clients that call a service at once each get their own answer', async (t) => {
  const routes = [{ channel: '/service/quote', queue: 'quotes', reply: { timeout: '15s' }, publish: 'users' }];
  const gateway = await startGateway(t, { brokers, auth: SHARED, routes });
  await (await broker.openPeer(t)).answer('quotes', { copy: 'correlationId' });
  const call = async (user) => {
    const faye = await openFaye(t, gateway, { token: await tokenOf(user), transport: 'long-polling' });
    await faye.subscribe('/service/quote');
    for (const question of [user, 'last']) await faye.publish('/service/quote', question);
    assert.deepEqual(await faye.receive(2), [`answer 1 to ${user}`, 'answer 1 to last']);
  };
  await Promise.all(['alice', 'bob'].map(call));
});
