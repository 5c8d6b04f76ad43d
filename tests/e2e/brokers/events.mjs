// The events topic, as a back end reads it.

import assert from 'node:assert/strict';

import { tokenOf, SHARED } from '../identity/tokens.mjs';
import { assertRefused, openSession, openStream, range, startRelay, until } from '../lib/index.mjs';
import { broker, scenario } from './stage.mjs';

scenario('events count readers in order, through an outage', async (t, { id, peer, start }) => {
  const topic = `${id}.events`;
  await peer.declareTopic(topic);
  const reader = await peer.listen({ topic });
  const url = new URL(broker.settings.url);
  const relay = await startRelay(t, { port: Number(url.port) });
  url.port = relay.port;
  const routes = [{ channel: '/feed', subscribe: 'anyone' }];
  const gateway = await start(routes, { auth: SHARED, events: { topic }, main: { url: url.href } });
  const token = await tokenOf('alice');
  const alice = await openSession(t, gateway, { token });
  await alice.subscribe('/feed');

  relay.refusing = true;
  relay.cut();
  await alice.subscribe('/feed');
  const stream = await openStream(t, gateway, '/feed');
  assertRefused(await alice.tryPublish('/feed', 1), 403);
  await alice.disconnect();
  stream.close();
  relay.refusing = false;
  await until('the events to be sent', async () => (await gateway.metric('cometgw_events_sent_total')) === 9);
  assert.match((await gateway.run('doctor')).output, /publish events to/);

  const bySequence = () => new Map(reader.data().map((text) => JSON.parse(text)).map((each) => [each.sequence, each]));
  await until('the last event', () => bySequence().has(9));
  assert.deepEqual([...bySequence().keys()], range(9, (n) => n + 1));
  assert.deepEqual(
    [...bySequence().values()].map(({ event, user, readers, status, reason }) => [event, user, readers ?? status ?? reason]),
    [
      ['session.started', 'alice', undefined],
      ['subscribed', 'alice', 1],
      ['session.started', null, undefined],
      ['subscribed', null, 2],
      ['refused', 'alice', 403],
      ['unsubscribed', 'alice', 1],
      ['session.ended', 'alice', 'disconnected'],
      ['unsubscribed', null, 0],
      ['session.ended', null, 'disconnected'],
    ],
  );
  for (const secret of [token, alice.clientId]) assert.ok(!reader.data().join().includes(secret));
});
