// How fast each persistence mode empties a backlog from ActiveMQ, beside a plain proton consumer. A consumer is
// paused while its backlog is sent, so that the producer's speed is no part of the figure.

import { outputOf, within } from '../../e2e/lib/index.mjs';
import { converse, program } from './programs.mjs';
import { startActiveMq, startCometgw } from './servers.mjs';
import { warm } from './warm.mjs';

const PATIENCE = { timeout: 120_000 };

/** As much as the plain consumer's credit. */
const PREFETCH = 1000;

/** A backlog goes in a fifth of a second, so one pause of the broker can halve a turn's figure. */
const MORE_ROUNDS = 3;

const MODES = [
  { kind: 'topic', persistence: 'none' },
  { kind: 'topic', persistence: 'memory' },
  { kind: 'topic', persistence: 'durable' },
  { kind: 'queue', persistence: 'none' },
  { kind: 'queue', persistence: 'durable' },
];

const PLAIN = [
  { name: 'plain-topic', kind: 'topic', verb: 'receive' },
  { name: 'plain-durable-topic', kind: 'topic', verb: 'receive-durably' },
  { name: 'plain-queue', kind: 'queue', verb: 'receive' },
];

async function enterGateway(stage, broker, count, { kind, persistence }) {
  const name = `${kind}-${persistence}`;
  const route = { channel: '/chat/0', [kind]: name, persistence, subscribe: 'anyone' };
  if (kind === 'queue') route.prefetch = PREFETCH;
  const settings = { brokers: { main: broker.settings }, routes: [route], limits: { queue_size: '256MB' } };
  const server = await startCometgw(stage, { ...settings, data_dir: 'data' });
  const crowd = { transport: 'websocket', clients: 1, rooms: 1, acks: name === 'queue-durable' };
  const contender = await stage.attach(name, server, crowd);
  return Object.assign(contender, {
    address: `${kind}://${name}`,
    pid: server.pid,
    expect: () => contender.load.ask(`expect ${count} ${stage.plan.patienceMs}`),
    outcome: () => contender.load.next(),
  });
}

async function enterPlain(stage, broker, count, { name, kind, verb }) {
  const address = `${kind}://${name}`;
  const consumer = converse(stage, 'proton', [verb, broker.amqpPort, address, count]);
  await within(`${name} to attach`, consumer.next(), PATIENCE);
  const entry = stage.addEntry({ name });
  const record = (window) => entry.windows.push(window);
  return { entry, address, pid: consumer.pid, expect: () => {}, outcome: consumer.next, record };
}

async function drain(broker, count, consumer) {
  consumer.sent = (consumer.sent ?? 0) + count;
  process.kill(consumer.pid, 'SIGSTOP');
  const args = ['send', broker.amqpPort, consumer.address, count, consumer.sent - count];
  await outputOf(program('proton'), args, PATIENCE);
  await consumer.expect();
  process.kill(consumer.pid, 'SIGCONT');
  return within(`${consumer.entry.name} to receive ${count} messages`, consumer.outcome(), PATIENCE);
}

export async function runPersistence(stage) {
  const { toy, seconds } = stage.plan;
  const count = toy ? 200 : Math.round(seconds * 10_000);
  const broker = await startActiveMq(stage);
  const consumers = [];
  for (const mode of MODES) consumers.push(await enterGateway(stage, broker, count, mode));
  for (const plain of PLAIN) consumers.push(await enterPlain(stage, broker, count, plain));

  await warm(stage, broker.pid, async () => {
    for (const consumer of toy ? [] : consumers) await drain(broker, count, consumer);
  });
  const turn = async (consumer) => {
    const window = await drain(broker, count, consumer);
    consumer.entry.broker = broker.version;
    consumer.record(window);
    return `${Math.round((window.delivered / window.spanUs) * 1e6)} messages a second`;
  };
  await stage.inTurns(consumers, turn, toy ? 1 : MORE_ROUNDS * stage.plan.rounds);
  for (const consumer of consumers.filter(({ server }) => server))
    await stage.profile(consumer, () => drain(broker, count, consumer));
}
