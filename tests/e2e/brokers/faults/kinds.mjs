// The faults. `weight` is how many of each hundred are of a kind: those that cost seconds of CPU are rare.
// `strike(world, chance)` does it. One that `needsCalm` waits until the routes have recovered from the last.
// A short round leaves out one that `isSlow`.

import { assertOk, openSession, outputOf, until } from '../../lib/index.mjs';
import { broker } from '../stage.mjs';
import { RECOVERY } from './world.mjs';

/** Past the credit of a durable route, and past that of a queue. */
const BURST = { topic: 5000, queue: 1200 };
/** Past the widest credit that a topic gets, and on Classic past the 1,000 more that the broker keeps. */
const FLOOD = broker.dialect === 'activemq' ? 68_000 : 8000;
/** Past the 20 returns after which a quorum queue gives a message up. */
const PAGE_LOADS = 23;

const burstOn = ({ producer, route }) => producer.burst(route.queue ? BURST.queue : BURST.topic);

async function restartGateway({ gateway }, { pause }, signal) {
  await gateway.stop(signal);
  await pause();
  await gateway.start();
}

async function cut(relay, { pause }) {
  relay.loseResponses();
  await pause();
  relay.cut();
}

/** Resolves to what `send` gives. Until then the gateway hears nothing from the broker, and so gives no credit. */
async function whileStalled({ toBroker }, send) {
  const resume = toBroker.stall();
  return send().finally(resume);
}

/** A page that is closed as soon as the gateway has jobs for it. Resolves to those that it saw, and never confirmed. */
async function glanceAt({ scope, gateway }, { subscription, route }) {
  const delivered = () => gateway.metric('cometgw_deliveries_total', { route: route.channel });
  const before = await delivered();
  const page = await openSession(scope, gateway, { ack: true });
  await page.subscribe(subscription);
  assertOk(await page.connectNow());
  await until(`jobs for a page on ${subscription}`, async () => (await delivered()) > before, RECOVERY);
  await page.disconnect();
  page.vanish();
  return page.data();
}

async function reloadOverAndOver(world, flow) {
  const showings = new Map();
  for (let load = 0; load < PAGE_LOADS; load++) {
    for (const job of await glanceAt(world, flow)) {
      showings.set(job, (showings.get(job) ?? 0) + 1);
      // A broker may give up on a job that page after page has seen and dropped. All others must come again.
      if (showings.get(job) === 3) flow.ledger.arrive(job);
    }
  }
}

export const FAULTS = {
  'link cut': { weight: 19, strike: (world, chance) => cut(world.toBroker, chance) },

  // The broker goes on sending to the old connection while the gateway makes a new one.
  'link left half-open': {
    weight: 5,
    needsCalm: true,
    async strike({ toBroker }, { pause }) {
      const { accepted } = toBroker;
      const notice = toBroker.cutUnnoticed();
      await until('the gateway to connect again', () => toBroker.accepted > accepted, RECOVERY);
      await pause();
      await pause();
      notice();
    },
  },

  'responses dropped': { weight: 21, strike: (world, chance) => cut(world.toGateway, chance) },

  'gateway killed': { weight: 14, strike: (world, chance) => restartGateway(world, chance, 'SIGKILL') },

  'gateway stopped': { weight: 4, strike: (world, chance) => restartGateway(world, chance, 'SIGTERM') },

  // A kill alone seldom falls between a message's arrival and its commit. This holds that moment open.
  'gateway killed with a full disk': {
    weight: 8,
    async strike(world, chance) {
      await outputOf('prlimit', ['--pid', world.gateway.pid, '--fsize=0:']);
      await chance.pause();
      await restartGateway(world, chance, 'SIGKILL');
    },
  },

  // Half the time the link drops while the pages are away, which only their replay can tell them.
  'topic pages reloaded': {
    weight: 14,
    async strike(world, chance) {
      const readers = world.topics.flatMap(({ clients }) => clients);
      await Promise.all(readers.map((reader) => reader.leave()));
      await chance.pause();
      if (chance.random() < 0.5) await cut(world.toBroker, chance);
      for (const reader of readers) reader.start();
    },
  },

  'queue page reloaded': {
    weight: 3,
    needsCalm: true,
    async strike(world, chance) {
      const flow = chance.inTurn('reload', world.queues.reverse());
      await Promise.all(flow.clients.map((worker) => worker.leave()));
      await flow.producer.burst(3 * flow.route.prefetch);
      await reloadOverAndOver(world, flow);
      for (const worker of flow.clients) worker.start();
      return flow.name;
    },
  },

  burst: {
    weight: 6,
    needsCalm: true,
    async strike(world, chance) {
      const flow = chance.inTurn('burst', world.flows);
      const { interruptions } = flow.ledger;
      const numbers = await whileStalled(world, () => burstOn(flow));
      await world.flowsAgain();
      if (numbers && flow.ledger.interruptions === interruptions) flow.ledger.expectWhole(numbers);
      return flow.name;
    },
  },

  'link cut in a burst': {
    weight: 3,
    async strike(world, chance) {
      const flow = chance.pick(world.flows);
      await whileStalled(world, () => burstOn(flow));
      await cut(world.toBroker, chance);
      return flow.name;
    },
  },

  // The broker may discard some of it, and then the gateway must say so.
  flood: {
    weight: 1,
    isSlow: true,
    needsCalm: true,
    async strike(world, chance) {
      const lossy = world.topics.filter(({ lossless }) => !lossless);
      const flow = chance.inTurn('flood', lossy);
      await whileStalled(world, () => flow.producer.burst(FLOOD));
      await world.flowsAgain();
      return flow.name;
    },
  },

  'broker killed': {
    weight: 2,
    async strike(_, { pause }) {
      await broker.stop();
      await pause();
      await broker.start();
    },
  },
};
