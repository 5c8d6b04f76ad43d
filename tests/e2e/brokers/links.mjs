// Many links on demand, and what must not wait behind them.

import assert from 'node:assert/strict';
import path from 'node:path';

import {
  assertRefused,
  inBackground,
  NOTICES,
  openSession,
  openSubscriber,
  outputOf,
  range,
  startRelay,
  until,
} from '../lib/index.mjs';
import { broker, disruptiveScenario, metricReaches, onceAvailable, OPEN, scenario } from './stage.mjs';

const MANY = 240;
const SOCKET = { transport: 'websocket' };
const CHANNELS = range(MANY, (n) => `/exact/${n}`);

/** A gateway behind a relay. `named()` counts the topics of CHANNELS that the broker has been asked about. */
async function setUp(t, { id, peer, start }, routes = []) {
  for (const name of [...range(MANY), 'other']) await peer.declareTopic(`${id}.exact.${name}`);
  const relay = await startRelay(t, broker);
  let requests = '';
  const join = relay.join.bind(relay);
  relay.join = (client) => {
    client.on('data', (bytes) => (requests += bytes.toString('latin1')));
    join(client);
  };
  const exact = { channel: '/exact/{name}', topic: `${id}.exact.{name}`, links: 'exact', ...OPEN };
  const gateway = await start([exact, ...routes], { main: { url: relay.url }, workers: 1 });
  const named = () => new Set(requests.match(/\.exact\.\d+/g)).size;
  return { relay, gateway, named, links: () => gateway.metric('cometgw_broker_links') };
}

disruptiveScenario('after a reconnect, nothing else waits for the links on demand', async (t, stage) => {
  const { id, peer } = stage;
  const { relay, gateway } = await setUp(t, stage, [
    { channel: '/feed', topic: `${id}.feed`, ...OPEN },
    { channel: '/service/quote', queue: id, persistence: 'none', reply: { timeout: '15s' }, publish: 'anyone' },
  ]);
  await peer.answer(id, { copy: 'correlationId', times: 1 });
  const client = await openSubscriber(t, gateway, [NOTICES, '/feed'], SOCKET);
  await onceAvailable(() => client.trySubscribe(CHANNELS));
  const publishes = () => client.sendBatch(['/feed', '/service/quote'].map((channel) => ({ channel, data: 1 })));
  await publishes();

  relay.cut();
  await client.notice('interrupted');
  const replies = await publishes();
  assert.ok(replies.every(({ successful }) => successful));
  const isResumed = ({ data }) => data?.event === 'resumed';
  await client.waitFor('every link', () => client.heard.filter(isResumed).length === MANY + 1);
  const standing = client.heard.find((each) => isResumed(each) && each.data.channel === '/feed');
  for (const message of [standing, ...replies]) {
    const ahead = client.heard.slice(0, client.heard.indexOf(message)).filter(isResumed).length;
    assert.ok(ahead < MANY * 0.75, `${ahead} links came before ${JSON.stringify(message)}`);
  }

  if (broker.dialect !== 'rabbitmq4') return;
  // A broker that deletes thousands of exclusive queues at once declares none meanwhile.
  const listing = ['list_queues', '--quiet', 'arguments'];
  const queues = await outputOf(path.join(broker.dir, 'ctl'), listing, { timeout: 90_000 });
  const expiries = new Set(queues.match(/x-expires",\d+/g));
  assert.ok(expiries.size > MANY - 200, `the queues of both connections expire at ${expiries.size} times`);
});

disruptiveScenario('sessions take turns at attaching, and a few links detach at a time', async (t, stage) => {
  const { relay, gateway, named, links } = await setUp(t, stage);
  const [greedy, modest] = await Promise.all(range(2, () => openSession(t, gateway, SOCKET)));
  const subscribed = inBackground(onceAvailable(() => greedy.trySubscribe(CHANNELS)));
  await until('the first link', named);
  await modest.subscribe('/exact/other');
  assert.ok(named() < MANY, 'it waited for the links of another session');
  await subscribed;

  const resume = relay.stall();
  await greedy.unsubscribe(CHANNELS);
  await until('the first detach', async () => (await links()) <= MANY);
  assert.ok((await links()) > MANY / 2, 'the detaches did not wait for answers');
  resume();
  await metricReaches(gateway, 1, 'cometgw_broker_links');
});

scenario('the broker never hears of a link that is given up before its turn', async (t, stage) => {
  const { relay, gateway, named } = await setUp(t, stage);
  const [leaver, other] = await Promise.all(range(2, () => openSession(t, gateway, SOCKET)));
  await other.subscribe('/exact/other');
  const resume = relay.stall();
  inBackground(leaver.trySubscribe(CHANNELS));
  // Links that get no answer do not keep the others waiting. RabbitMQ 4 hears a topic only after its first answer.
  if (broker.dialect !== 'rabbitmq4') await until('more links than are under way at once', () => named() > 8);
  await leaver.disconnect();
  resume();
  await other.subscribe(CHANNELS.at(-1));
  assert.ok(named() < MANY * 0.75, `the broker heard of ${named()} links`);
});

scenario('each route publishes on a link of its own, and the log says what one waited for', async (t, stage) => {
  const routes = ['first', 'second'].map((name) => ({ channel: `/${name}`, topic: stage.id, publish: 'anyone' }));
  const { relay, gateway } = await setUp(t, stage, routes);
  const writer = await openSession(t, gateway);
  await until('a first publish', async () => (await writer.tryPublish('/first', 1)).successful);
  relay.loseResponses();
  assertRefused(await writer.tryPublish('/second', 2), 503);
  await gateway.waitForLog(/route \/second: a publish failed: it waited in vain for the link for publishes to attach/);
  relay.cut();
});
