// Gateways that share `cluster.topic`.

import assert from 'node:assert/strict';

import { ask, becomes, cutOff, isReady, join, PATIENT, startMember, statesAt } from '../fleet/members.mjs';
import { handshake, inSeconds, tokenOf } from '../identity/tokens.mjs';
import { assertOk, assertRefused, NOTICES, openSession, openSubscriber, until } from '../lib/index.mjs';
import { broker, onceAvailable, OPEN, scenario, wildcardScenario } from './stage.mjs';

/** The first gateway has nobody to wait for. A reload makes it as patient as the rest. */
async function startFirst(stage, routes, settings) {
  await stage.peer.declareTopic(`${stage.id}.fleet`);
  const gateway = await startMember(stage, broker, 'a', routes, { ...settings, cluster: { warm_up: 0 } });
  await gateway.reload({ cluster: { topic: `${stage.id}.fleet`, ...PATIENT } });
  await until('the topic to work', async () => (await ask(gateway, 'GET', '/api/fleet')).json.connected);
  return gateway;
}

async function subscribe(t, gateway, channel, from) {
  const reader = await openSubscriber(t, gateway, NOTICES, { ack: true });
  reader.reply = await onceAvailable(() => reader.trySubscribe(channel, from && { replay: { [channel]: from } }));
  return reader;
}

const numbers = (reader) => reader.data().map(Number);
const through = (reader, last) => reader.waitFor(last, () => numbers(reader).includes(last), { timeout: 60_000 });

scenario('a fleet shares presence and revocations, and its admin API reaches every gateway', async (t, stage) => {
  const routes = [{ channel: '/room', subscribe: 'anyone', presence: true }];
  const a = await startFirst(stage, routes, { main: { unready_after: '200ms' } });
  const old = { iat: inSeconds(-60) };
  const watcher = await join(t, a, '/room', 'watcher');
  await ask(a, 'POST', '/api/revocations', { user: 'early' });
  const b = await startMember(stage, broker, 'b', routes);
  assertRefused(await handshake(t, b, tokenOf('early', old)), 401);
  await becomes(() => statesAt(a), ['a ready', 'b ready']);
  const digests = (await ask(b, 'GET', '/api/fleet')).json.gateways.map(({ digest }) => digest);
  assert.notEqual(digests[0], digests[1], 'only one has unready_after');

  const tabs = [await join(t, a, '/room', 'alice', old), await join(t, b, '/room', 'alice', old)];
  const [bob, carol] = [await join(t, b, '/room', 'bob'), await join(t, b, '/room', 'carol', old)];
  await Promise.all([watcher, bob].map((client) => client.online('alice', 'bob', 'carol', 'watcher', 0)));
  const find = async (user) => {
    const answered = ({ json }) => json.silent_gateways.length === 0 && json;
    return until('every gateway to answer', async () => answered(await ask(a, 'GET', `/api/sessions?user=${user}`)));
  };
  const found = await find('alice');
  assert.deepEqual(found.sessions.map(({ instance }) => instance).sort(), [`${stage.id}-a`, `${stage.id}-b`]);
  await ask(a, 'DELETE', `/api/sessions?handle=${(await find('bob')).sessions[0].handle}`);
  await ask(a, 'POST', '/api/revocations', { user: 'alice' });
  await Promise.all([bob, ...tabs].map((client) => client.waitForEnd()));
  await watcher.online('carol', 'watcher', 0);

  // Each serves alone, and they agree again afterwards.
  const mend = await cutOff(a);
  await becomes(() => isReady(a), false);
  const { json } = await ask(a, 'POST', '/api/revocations', { user: 'carol' });
  assert.deepEqual([json.connected, json.silent_gateways], [false, [`${stage.id}-b`]]);
  assert.equal((await ask(a, 'DELETE', '/api/sessions?handle=1')).status, 504);
  assert.equal((await ask(b, 'DELETE', '/api/revocations?user=early')).status, 200);
  const [dave, erin] = [await join(t, a, '/room', 'dave'), await join(t, b, '/room', 'erin')];
  mend();
  await carol.waitForEnd({ timeout: 60_000 });
  await Promise.all([dave, erin].map((client) => client.online('dave', 'erin', 'watcher', 0)));
  await until('the lift to arrive', async () => (await handshake(t, a, tokenOf('early', old))).successful);
  await becomes(() => isReady(a), true);

  await b.stop('SIGKILL');
  await a.reload({ cluster: { topic: `${stage.id}.fleet` } });
  await dave.online('dave', 'watcher', 0);
  assert.deepEqual(await statesAt(a), ['a ready', 'b gone']);
});

wildcardScenario('a gateway takes its histories from a peer, at start and after a gap', async (t, stage) => {
  const { id, peer } = stage;
  const prices = { channel: '/prices/{symbol}', topic: `${id}.prices.{symbol}`, ...OPEN };
  const news = { channel: '/news', topic: `${id}.news`, history: { messages: 100 }, ...OPEN };
  const other = { channel: '/other', topic: `${id}.news`, history: { messages: 100 }, ...OPEN };
  const latest = { ...prices, history: { messages: 5, on_subscribe: 'latest' } };
  const a = await startFirst(stage, [latest, news, other]);
  const [witness, pricesWitness] = [await subscribe(t, a, '/news'), await subscribe(t, a, '/prices/*')];
  const attached = Date.now();
  await until('the first gateway to be able to vouch', () => Date.now() > attached + 2100, { interval: 100 });
  await peer.burst({ topic: `${id}.prices.QUIET`, from: 1, to: 1 });
  await peer.burst({ topic: `${id}.prices.BUSY`, from: 2, to: 20 });
  await peer.burst({ topic: `${id}.news`, from: 1, to: 5 });
  await Promise.all([through(witness, 5), through(pricesWitness, 20)]);

  const b = await startMember(stage, broker, 'b', [latest, news, { ...other, body: 'text' }]);
  const late = await subscribe(t, b, '/prices/*');
  await late.receive(2);
  assert.deepEqual(late.deliveries.map(({ data, ext }) => [Number(data), ext.stale]), [[1, undefined], [20, undefined]]);
  const moved = await subscribe(t, b, '/news', witness.deliveries[2].ext.cursor);
  assert.equal(moved.reply.ext.recovered, true);
  await b.waitForLog(/route \/other: took no history from a peer, as the route means something else/);

  const mend = await cutOff(b);
  await peer.burst({ topic: `${id}.news`, from: 6, to: 8 });
  await peer.burst({ topic: `${id}.prices.QUIET`, from: 21, to: 30 });
  mend();
  await becomes(() => b.metric('cometgw_route_up', { route: '/news' }), 1, { timeout: 60_000 });
  await peer.burst({ topic: `${id}.news`, from: 9, to: 9 });
  await Promise.all([through(moved, 9), through(late, 30)]);
  assert.deepEqual(numbers(moved), [4, 5, 6, 7, 8, 9]);
  assert.deepEqual(moved.notices.map(({ event, gap }) => gap ?? event), ['interrupted', 'resumed']);
  assert.ok(late.notices.some(({ gap }) => gap), "the peer's history was too short for the prices");
  const later = await subscribe(t, b, '/prices/*');
  await later.receive(2);
  assert.deepEqual(later.deliveries.map(({ data, ext }) => [Number(data), ext.stale]), [[20, undefined], [30, undefined]]);
});

scenario('a new durable gateway stores what it takes from a peer', async (t, stage) => {
  const memory = { channel: '/news', topic: stage.id, history: { messages: 100 }, ...OPEN };
  if (broker.dialect === 'rabbitmq3') {
    for (const name of ['a', 'b']) await stage.peer.declare(`${stage.id}-${name}`, { topic: stage.id });
    memory.source_queue = '{instance}';
  }
  const a = await startFirst(stage, [memory]);
  const witness = await subscribe(t, a, '/news');
  await stage.peer.burst({ topic: stage.id, from: 1, to: 3 });
  await through(witness, 3);
  const b = await startMember(stage, broker, 'b', [{ ...memory, persistence: 'durable' }]);
  assert.match((await a.run('doctor')).output, /can open a link to publish to cluster\.topic/);
  await a.stop();
  await becomes(() => statesAt(b), ['b ready']);
  await b.restart({ cluster: { topic: `${stage.id}.fleet`, warm_up: 0 } });
  const reader = await subscribe(t, b, '/news', -2);
  await stage.peer.burst({ topic: stage.id, from: 4, to: 4 });
  await through(reader, 4);
  assert.deepEqual(numbers(reader), [1, 2, 3, 4]);
});

wildcardScenario('no template or wildcard reaches the cluster topic, and tenants do not see each other', async (t, stage) => {
  const { id } = stage;
  const a = await startFirst(stage, [
    { channel: '/all/{name}', topic: `${id}.{name}`, ...OPEN },
    { channel: '/one/{name}', topic: `${id}.{name}`, links: 'exact', ...OPEN },
    { channel: '/desk', topic: `${id}.{claims.tenant}`, subscribe: 'users', presence: true },
  ]);
  const spy = await subscribe(t, a, '/all/*');
  for (const channel of ['/all/fleet', '/one/fleet']) assertRefused(await spy.tryPublish(channel, 1), 403);
  assertRefused(await spy.trySubscribe('/one/fleet'), 403);
  const insider = await openSession(t, a, { token: await tokenOf('insider', { tenant: 'fleet' }) });
  assertRefused(await insider.trySubscribe('/desk'), 403);

  const received = await a.metric('cometgw_received_total', { route: '/all/{name}' });
  await until('a frame', async () => (await a.metric('cometgw_received_total', { route: '/all/{name}' })) > received);
  assertOk(await spy.tryPublish('/all/open', 'last'));
  assert.deepEqual(await spy.receiveThrough('last'), ['last']);

  const alice = await join(t, a, '/desk', 'alice', { tenant: 'x' });
  const rival = await join(t, a, '/desk', 'rival', { tenant: 'y' });
  await join(t, a, '/desk', 'bob', { tenant: 'x' });
  await Promise.all([alice.online('alice', 'bob', 0), rival.online('rival', 0)]);
});
