// The storm: 10,000 TLS clients reconnect at once, while others stay and listen.

import { pairOf } from './against.mjs';
import { manyAndQuiet } from './chat.mjs';
import { startCometgw } from './servers.mjs';

const STAYERS = { clients: 1000, rooms: 100, rate: 200, publishers: 8, prefix: 'stay' };
const TOY = { clients: 10, rooms: 2, rate: 100, publishers: 1 };

/** More than the generator lets its clients take to join. */
const LONGEST_SECONDS = 150;

/** One storm takes longer than all the turns of another workload. */
const FEWER_ROUNDS = 3;

/** The generator's command for each kind of TLS handshake. */
const HANDSHAKES = { full: 'reconnect', resumed: 'reconnect resuming' };

/** The two crowds have a generator each, so that the handshakes of one do not delay the reads of the other. */
async function enter(stage, name, { start, crowd }) {
  const { toy } = stage.plan;
  const server = await start(stage);
  const stayers = await stage.attach(name, server, { ...STAYERS, ...(toy && TOY), ...crowd });
  const movers = await stage.attach(name, server, { ...(toy ? TOY : manyAndQuiet(stage.transport)), ...crowd });
  await stayers.publish(0.1);
  stayers.entry.movers = movers.entry.clients;
  return Object.assign(stayers, { movers });
}

async function weather(stage, stayers, handshake) {
  const { movers, load, entry } = stayers;
  await load.ask(`background ${entry.rate * LONGEST_SECONDS} ${1000 * LONGEST_SECONDS} ${stage.plan.patienceMs}`);
  const storm = await movers.load.ask(HANDSHAKES[handshake]);
  const { p99Ms } = stayers.record({ ...(await load.ask('stop')), handshake, storm });
  movers.check(await movers.publish(0.1)); // they all hear again
  const took = `${Math.round(storm.wallUs / 1000)} ms, ${storm.resumed} resumed`;
  return `${handshake} handshakes take ${took}; those who stayed have a p99 of ${p99Ms} ms`;
}

export async function runStorm(stage) {
  const { against, rounds } = stage.plan;
  const servers = against ? await pairOf(against) : { cometgw: { start: startCometgw } };
  const contenders = [];
  for (const [name, server] of Object.entries(servers)) contenders.push(await enter(stage, name, server));
  for (const handshake of Object.keys(HANDSHAKES)) {
    const turn = (contender) => weather(stage, contender, handshake);
    await stage.inTurns(contenders, turn, Math.max(1, Math.floor(rounds / FEWER_ROUNDS)));
  }
  for (const contender of contenders) await stage.profile(contender, () => contender.movers.load.ask('reconnect'));
}
