// Numbered persistent messages flow three ways while things break. FAULTS says how many times (default: once of
// each kind), and SEED in which order and at which moments.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { defer, outputOf, range, startRelay, until } from '../lib/index.mjs';
import { broker, disruptiveScenario } from './stage.mjs';
import { consume, Ledger, produce, publish } from './traffic.mjs';

const RECOVERY = { timeout: 90_000 };

/** `pause` lets the fault last for a random time. */
const FAULTS = {
  async 'gateway killed'({ gateway, pause }) {
    await gateway.stop('SIGKILL');
    await pause();
    await gateway.start();
  },

  // A kill alone seldom falls between a message's arrival and its commit. This holds that moment open.
  async 'gateway killed with a full disk'(world) {
    await outputOf('prlimit', ['--pid', world.gateway.pid, '--fsize=0:']);
    await world.pause();
    await FAULTS['gateway killed'](world);
  },

  async 'broker killed'({ pause }) {
    await broker.stop();
    await pause();
    await broker.start();
  },

  async 'link cut'({ toBroker, pause }) {
    toBroker.loseResponses();
    await pause();
    toBroker.cut();
  },

  async 'responses dropped'({ toGateway, pause }) {
    toGateway.loseResponses();
    await pause();
    toGateway.cut();
  },
};

/** A `Math.random` that repeats itself for the same seed. */
function seeded(seed) {
  let calls = 0;
  return () => createHash('sha256').update(`${seed} ${calls++}`).digest().readUInt32BE() / 2 ** 32;
}

/** `count` kinds of fault, dealt from shuffled decks so that each kind comes equally often. */
function deal(count, random) {
  const deck = () =>
    Object.keys(FAULTS)
      .map((kind) => [random(), kind])
      .sort(([a], [b]) => a - b);
  return range(count, deck)
    .flat()
    .slice(0, count)
    .map(([, kind]) => kind);
}

async function buildWorld(t, { id, start, durableRoute }, random) {
  const toBroker = await startRelay(t, broker);
  const routes = [
    await durableRoute(`${id}.news`),
    { channel: '/jobs', queue: `${id}.jobs`, subscribe: 'anyone', require_ack: true },
    { channel: '/orders', queue: `${id}.orders`, publish: 'anyone' },
  ];
  const settings = { main: { url: toBroker.url }, session: { timeout: '1s', expiry: '3s' } };
  // A write past the size limit must fail, as on a full disk, and not end the process.
  const gateway = await start(routes, settings, { prefix: ['env', '--ignore-signal=XFSZ'] });
  return { gateway, toBroker, toGateway: await startRelay(t, gateway), pause: () => sleep(50 + 250 * random()) };
}

async function startTraffic(t, id, { toGateway }) {
  const [topic, queue, publishes, warnings] = [new Ledger(), new Ledger(), new Ledger(), []];
  const readers = [
    consume(t, toGateway, '/news', topic, { transport: 'long-polling', warnings }),
    consume(t, toGateway, '/jobs', queue, { transport: 'long-polling', warnings }),
    consume(t, toGateway, '/jobs', queue, { transport: 'websocket', warnings }),
  ];
  const senders = [];
  defer(t, () => Promise.all([...readers, ...senders].map((loop) => loop.stop())));
  await until('the readers to subscribe', () => readers.every((reader) => reader.subscribed));
  senders.push(
    produce(t, { topic: `${id}.news` }, topic),
    produce(t, { queue: `${id}.jobs` }, queue),
    publish(t, toGateway, '/orders', publishes),
  );
  return { ledgers: { topic, queue, publishes }, warnings, readers, senders };
}

/** Waits until messages sent from now on have crossed in all three flows. */
function flowsAgain({ ledgers: { topic, queue, publishes }, readers, senders }, after) {
  const [topicMark, queueMark, publishMark] = [topic, queue, publishes].map(({ accepted }) => accepted.length + 3);
  const crossed = (ledger, mark) => ledger.accepted.slice(mark).some((n) => ledger.arrived.has(n));
  const state = () => [...readers, ...senders].map((loop) => loop.lastFailure?.message).join('; ');
  return until(
    () => `traffic after ${after}; topic: ${topic}; queue: ${queue}; the last failures: ${state()}`,
    () => crossed(topic, topicMark) && crossed(queue, queueMark) && publishes.accepted.length > publishMark,
    RECOVERY,
  );
}

/** Stops the senders, and gives what was accepted the time to arrive. */
async function closeTheBooks(t, id, { ledgers, senders }) {
  await Promise.all(senders.map((sender) => sender.stop()));
  const peer = await broker.openPeer(t);
  await peer.send({ queue: `${id}.orders`, text: 'last' });
  const orders = await (await peer.listen({ queue: `${id}.orders` })).receiveThrough('last', RECOVERY);
  for (const text of orders.slice(0, -1)) ledgers.publishes.arrive(JSON.parse(text));

  const lost = () =>
    Object.entries(ledgers).map(([flow, ledger]) => `${flow}: ${ledger} [${ledger.missing.slice(0, 9)}]`);
  const complete = () => Object.values(ledgers).every((ledger) => ledger.missing.length === 0);
  await until(() => `every accepted message; ${lost().join('; ')}`, complete);
}

disruptiveScenario('faults lose nothing that was accepted, and a topic keeps its order', async (t, stage) => {
  const count = Number(process.env.FAULTS ?? Object.keys(FAULTS).length);
  const seed = Number(process.env.SEED ?? 1);
  const random = seeded(seed);
  const world = await buildWorld(t, stage, random);
  const traffic = await startTraffic(t, stage.id, world);
  await flowsAgain(traffic, 'the start');

  const faults = deal(count, random);
  for (const [index, kind] of faults.entries()) {
    await FAULTS[kind](world);
    // Now and then the next fault strikes in the midst of recovery.
    const overlap = index >= Object.keys(FAULTS).length && index < count - 1 && random() < 0.3;
    await (overlap ? world.pause() : flowsAgain(traffic, `fault ${index + 1} of seed ${seed}, ${kind}`));
  }
  await closeTheBooks(t, stage.id, traffic);

  t.diagnostic(`${count} faults on ${broker.name}, seed ${seed}`);
  for (const [flow, ledger] of Object.entries(traffic.ledgers)) t.diagnostic(`${flow}: ${ledger}`);
  const order = [...traffic.ledgers.topic.arrived];
  assert.deepEqual(
    order.filter((n, index) => n < order[index - 1]),
    [],
    'these came after a later one',
  );
  assert.deepEqual(traffic.warnings, [], 'no client had cause to fear a gap');
});
