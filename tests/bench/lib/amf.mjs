// Workload C with Flex's streaming channel: the gateway beside its own plain stream, and BlazeDS on the same broker.

import { enterThroughGateway, SIZES, TOY, warmFeed } from './brokered.mjs';
import { P99_LIMIT_MS } from './chat.mjs';
import { memoryOf, threadsOf } from './programs.mjs';
import { p99Ms } from './results.mjs';
import { startActiveMq, startBlazeDs } from './servers.mjs';
import { faultsOf } from './stage.mjs';
import { warm } from './warm.mjs';

/** BlazeDS's crowd grows to these shares of the gateway's, until it no longer holds them. */
const STEPS = [0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1];
const TOY_STEPS = [0.5, 1];

const WINDOWS_A_STEP = 3;

/** Resolves to what is kept of BlazeDS at its present crowd. */
async function measureStep(stage, contender, pids, clients) {
  const windows = [];
  await contender.publish(stage.plan.seconds);
  while (windows.length < Math.min(WINDOWS_A_STEP, stage.plan.rounds)) windows.push(await contender.publish(stage.plan.seconds));
  const faults = windows.map((window) => faultsOf(window)).find(Boolean);
  const inTime = stage.plan.toy || p99Ms({ windows }) <= P99_LIMIT_MS;
  const held = !faults && inTime && windows.every(({ unsent }) => !unsent);
  stage.say(`blazeds with ${clients} clients: p99 ${p99Ms({ windows })} ms${faults ? `, ${faults}` : ''}`);
  return { clients, windows, held, idleBytes: pids.map(memoryOf), threads: threadsOf(pids[0]) };
}

/** Keeps its largest crowd that held as `blazeds`, and the next as `blazeds-beyond`. */
async function climbBlazeDs(stage, broker, crowd) {
  const sizes = (stage.plan.toy ? TOY_STEPS : STEPS).map((share) => Math.round(share * crowd.clients));
  const server = await startBlazeDs(stage, broker, crowd);
  const pids = [server.pid, broker.pid];
  const contender = await stage.attach('blazeds', server, { ...crowd, clients: sizes[0], capacity: crowd.clients }, pids);
  const { entry } = contender;
  entry.compiling = !(await warm(stage, server.pid, () => contender.publish(2 * stage.plan.seconds)));
  for (const clients of sizes) {
    await contender.load.ask(`subscribers ${clients}`);
    const step = await measureStep(stage, contender, pids, clients);
    if (step.held) Object.assign(entry, step);
    else if (stage.plan.toy) return stage.fail(`blazeds lost messages. ${contender.load.complaints}`);
    else return stage.entries.push({ ...entry, ...step, name: 'blazeds-beyond' });
  }
}

export async function runAmf(stage) {
  const { toy, servers } = stage.plan;
  const broker = await startActiveMq(stage);
  const crowd = { ...(toy ? TOY : SIZES.C), feed: broker.port, publishers: 1 };
  if (!toy) await warmFeed(stage, broker, crowd);

  const contenders = [];
  for (const way of ['stream', 'gateway-amf']) contenders.push(await enterThroughGateway(stage, broker, way, crowd));
  await stage.inTurns(contenders, (contender) => stage.measure(contender));
  for (const contender of contenders) {
    Object.assign(contender.entry, { threads: threadsOf(contender.server.pid), broker: broker.version });
    await stage.profile(contender);
  }
  if (servers.includes('blazeds')) await climbBlazeDs(stage, broker, crowd);
}
