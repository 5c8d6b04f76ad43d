// Workloads A, B and E: clients publish to rooms, and each server fans out by itself.

import { execSync } from 'node:child_process';

import { pairOf } from './against.mjs';
import { SERVERS, startBaseline, startCometgw } from './servers.mjs';
import { faultsOf } from './stage.mjs';
import { PLAIN, SECURE } from './transports.mjs';
import { warm } from './warm.mjs';

export const P99_LIMIT_MS = 100;

export const BUSY = { clients: 900, rooms: 100, roomsEach: 5, rate: 800, gentleRate: 150, publishers: 8 };
export const TOY = { clients: 20, rooms: 5, roomsEach: 2, rate: 100, publishers: 2 };

/** As many clients as the descriptor limit allows, up to 20,000, or 10,000 with TLS, at 3,800 deliveries a second. */
export function manyAndQuiet(transport) {
  const limit = Number(execSync('ulimit -Hn', { encoding: 'utf8' })) || Infinity;
  const perRoom = Math.min(SECURE.includes(transport) ? 10 : 20, Math.floor((limit * 0.96) / 1000));
  if (perRoom < 1) throw new Error(`${limit} open files are too few for this workload; raise \`ulimit -Hn\``);
  return { clients: perRoom * 1000, rooms: 1000, rate: Math.round(3800 / perRoom), publishers: 8 };
}

/** Warms the server, and leaves it paused. One that compiles starts at a rate that leaves its compiler a core. */
async function enter(stage, name, { start, jit, crowd: changes }, { gentleRate, ...crowd }) {
  const contender = await stage.attach(name, await start(stage), { ...crowd, ...changes });
  const warmAt = (rate) =>
    warm(stage, contender.server.pid, () => contender.publish((jit ? 2 : 1) * stage.plan.seconds, rate));
  if (jit && !stage.plan.toy) await warmAt(gentleRate);
  if (!(await warmAt(crowd.rate))) contender.entry.compiling = true;
  contender.pause();
  return contender;
}

async function enterAll(stage, names, crowd) {
  const { against, baseline, servers, toy } = stage.plan;
  // CometD and Faye are slow to start, so the toy run has them only where E needs one of them.
  const isRace = stage.workload === 'A' && PLAIN.includes(stage.transport);
  const isSpared = ({ jit, heavy }) => toy && jit && !heavy && !isRace;
  const chosen = Object.entries(SERVERS)
    .filter(([name]) => names.includes(name) && servers.includes(name))
    .filter(([, server]) => server.transports.includes(stage.transport) && !isSpared(server));
  if (baseline) chosen.push(['baseline', { start: (scope) => startBaseline(scope, baseline) }]);
  const contenders = [];
  for (const [name, server] of against ? Object.entries(await pairOf(against)) : chosen)
    contenders.push(await enter(stage, name, server, crowd));
  return contenders;
}

async function compare(stage, contenders) {
  await stage.inTurns(contenders, (contender) => contender.awake(() => stage.measure(contender)));
  for (const contender of contenders.filter(({ server }) => stage.plan.profile && server.gateway))
    await contender.awake(() => stage.profile(contender));
}

/** Doubles the rate until a step fails, then halves the interval. A search is `{held, failed, refined}`. */
function nextRate({ held, failed }, firstRate) {
  if (held && failed) return Math.round(Math.sqrt(held * failed));
  return held ? 2 * held : Math.round(failed / 2) || firstRate;
}

async function climb(stage, { contender, entry, search }, firstRate) {
  const rate = nextRate(search, firstRate);
  const window = await contender.awake(() => contender.publish(stage.plan.seconds / 2, rate));
  const faults = faultsOf(window);
  const held = !faults && !window.unsent && window.p99Ms <= P99_LIMIT_MS;
  if (search.held && search.failed) search.refined++;
  search[held ? 'held' : 'failed'] = rate;
  entry.windows.push({ ...window, rate, seconds: stage.plan.seconds / 2, held });
  stage.say(`E, ${entry.name}: ${rate} publishes a second, p99 ${window.p99Ms} ms${faults && `, ${faults}`}`);
  // An overloaded server may shed clients, which ends its climb. Only at toy size is that a failure.
  if (faults && stage.plan.toy) stage.fail(`E, ${entry.name}: ${faults}`);
  search.over = Boolean(faults) || search.refined === 3;
}

async function findLimits(stage, contenders, firstRate) {
  const climbers = contenders.map((contender) => {
    const { name, version, clients } = contender.entry;
    return { contender, entry: stage.addEntry({ workload: 'E', name, version, clients }), search: { refined: 0 } };
  });
  for (let step = 0; step < (stage.plan.toy ? 2 : 12); step++)
    for (const climber of climbers.filter(({ search }) => !search.over)) await climb(stage, climber, firstRate);
}

/** A, and E on the same warm servers. */
export async function runBusyRooms(stage) {
  const { toy, workloads, servers } = stage.plan;
  const crowd = toy ? TOY : BUSY;
  const racers = ['cometgw', 'cometd'];
  const climbs = workloads.includes('E') && PLAIN.includes(stage.transport);
  if (!workloads.includes('A') && !climbs) return;
  const contenders = await enterAll(stage, workloads.includes('A') ? Object.keys(SERVERS) : racers, crowd);
  if (workloads.includes('A')) await compare(stage, contenders);
  if (!climbs) return;

  const climbers = contenders.filter(({ entry }) => racers.includes(entry.name));
  const start = (scope) => startCometgw(scope, { workers: 2 });
  if (servers.includes('cometgw')) climbers.push(await enter(stage, 'cometgw-2', { start }, crowd));
  // An HTTP publisher waits for its reply, so a few of them would set the limit themselves.
  for (const climber of climbers) await climber.awake(() => climber.load.ask(`publishers ${24 * crowd.publishers}`));
  await findLimits(stage, climbers, toy ? crowd.rate : 2 * crowd.rate);
}

/** B. */
export async function runQuietRooms(stage) {
  const crowd = stage.plan.toy ? { ...TOY, clients: 50, roomsEach: 1 } : manyAndQuiet(stage.transport);
  await compare(stage, await enterAll(stage, Object.keys(SERVERS), crowd));
}
