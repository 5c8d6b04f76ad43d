// soak.mjs MINUTES: laps of clients coming and going, with reloads and broker restarts. After each lap everyone
// has left, and the gateway must hold no more than it did at the start.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';

import { memoryOf } from '../bench/lib/programs.mjs';
import { startBroker } from '../e2e/lib/broker.mjs';
import { openSession, openSubscriber, range, startGateway, until } from '../e2e/lib/index.mjs';
import { FAMILIES, routes, settings } from './site.mjs';
import { anyChannel, assertOkOrOutage, pick, stalledReader, VISITS } from './visits.mjs';

const VISITORS = 40;
const LONGEST_LAP_MINUTES = 3;
const RECOVERY = { timeout: 60_000, interval: 250 };
const MB = 1e6;

const minutes = Number(process.argv[2]);
const tally = {};
const failures = [];

/** Runs `work` with a scope for the harness, and ends the scope. */
async function scoped(work) {
  const endings = [];
  try {
    return await work({ after: (ending) => endings.push(ending) });
  } finally {
    for (const ending of endings) await ending();
  }
}

/** A failure is noted and the soak goes on, since a leak may hide behind it. */
async function attempt(name, work) {
  try {
    await scoped(work);
    tally[name] = (tally[name] ?? 0) + 1;
  } catch (failure) {
    if (failures.push(name) <= 20) console.log(`FAILED ${name}: ${failure.stack}`);
    await sleep(1000);
  }
}

/** Sends a message through the broker on each kind of route, and waits until it has come back. */
async function roundTrip(scope, gateway) {
  const session = await openSubscriber(scope, gateway, []);
  await until(
    'the broker to be reachable',
    async () => (await session.tryPublish('/prices/0', 0)).successful,
    RECOVERY,
  );
  await session.tryPublish('/service/unanswered', 0);
  for (const channel of FAMILIES.map((family) => `${family}/probe`)) {
    const isBack = async () => {
      if (session.data(channel).length > 0) return true;
      if ((await session.trySubscribe(channel)).successful) await session.tryPublish(channel, 'probe');
      return false;
    };
    await until(`a message on ${channel}`, isBack, RECOVERY);
  }
  await session.disconnect();
}

async function feed(scope, gateway) {
  const session = (await openSession(scope, gateway, { transport: 'websocket' })).listen();
  for (let sent = 0; sent < 100; sent++) {
    assertOkOrOutage(await session.tryPublish(anyChannel(), { sent }));
    await sleep(30);
    if (performance.now() > lapEnd) break;
  }
}

async function reload(gateway) {
  const before = await gateway.metric('cometgw_reload_failures_total');
  const outcome = await gateway.reload({ routes: routes(1 + (tally.reloads ?? 0)) });
  assert.equal(await gateway.metric('cometgw_reload_failures_total'), before, outcome);
}

let lapEnd;

async function runLap(gateway, broker, lengthMs) {
  lapEnd = performance.now() + lengthMs;
  const repeat = async (pauseMs, step) => {
    while (performance.now() + pauseMs < lapEnd && gateway.child.status === undefined) await sleep(pauseMs).then(step);
  };
  const visit = (name = pick(Object.keys(VISITS))) => attempt(name, (scope) => VISITS[name](scope, gateway));
  await Promise.all([
    ...range(VISITORS, () => repeat(100, visit)),
    repeat(0, () => attempt('feeds', (scope) => feed(scope, gateway))),
    repeat(4000, () => attempt('stalled readers', (scope) => stalledReader(scope, gateway))),
    repeat(7000, () => attempt('reloads', () => reload(gateway))),
    repeat(lengthMs * 0.4, () => attempt('broker restarts', () => broker.restart(pick(['SIGKILL', 'SIGTERM'])))),
  ]);
  gateway.child.assertRunning();
}

async function holdings(gateway) {
  const descriptors = fs.readdirSync(`/proc/${gateway.pid}/fd`).length;
  const [sessions, connections, links, queuedBytes] = await Promise.all(
    ['sessions', 'connections', 'broker_links', 'queued_bytes'].map((name) => gateway.metric(`cometgw_${name}`)),
  );
  return { sessions, connections, descriptors, links, queuedBytes };
}

/** What the gateway holds once it has stopped changing, with no client left. */
async function atRest(gateway) {
  await scoped((scope) => roundTrip(scope, gateway));
  let [last, unchanged] = [undefined, 0];
  const isStill = async () => {
    const now = await holdings(gateway);
    unchanged = isDeepStrictEqual(now, last) ? unchanged + 1 : 0;
    last = now;
    return now.sessions === 0 && now.connections === 0 && unchanged >= 8;
  };
  await until(() => `the gateway to come to rest; it has ${JSON.stringify(last)}`, isStill, RECOVERY);
  return last;
}

function show(when, held, bytes) {
  const counts = Object.entries(held).map(([name, count]) => `${count} ${name}`);
  console.log(`${when}: ${counts.join(', ')}, ${(bytes / MB).toFixed(2)} MB`);
}

/** The first lap fills the histories and the allocator's pools, so it gives the baseline for memory. */
function checkMemory(gateway, [first, ...later]) {
  if (/lib[at]san/.test(fs.readFileSync(`/proc/${gateway.pid}/maps`, 'utf8')))
    console.log('Memory is not compared: a sanitizer keeps what is freed.');
  else assert.ok(later.at(-1) <= first * 1.25 + 4 * MB, `memory grew from ${first} to ${later.at(-1)} bytes`);
}

/** A soak in which none of these happened would prove nothing. */
async function checkCoverage(gateway) {
  for (const [name, labels] of [
    ...['disconnected', 'expired', 'queue_full', 'token_expired'].map((reason) => ['sessions_ended', { reason }]),
    ...['deliveries', 'received', 'handshakes', 'wrong_worker', 'reloads', 'broker_connects'].map((each) => [each]),
  ]) {
    const count = await gateway.metric(`cometgw_${name}_total`, labels);
    console.log(`${name}${labels ? ` (${labels.reason})` : ''}: ${count}`);
    assert.ok(count > 0, `${name} is 0`);
  }
}

async function soak(scope) {
  const broker = await startBroker(scope);
  const gateway = await startGateway(scope, settings(broker));
  const baseline = await atRest(gateway);
  show('baseline', baseline, memoryOf(gateway.pid));

  const laps = Math.max(2, Math.ceil(minutes / LONGEST_LAP_MINUTES));
  const memory = [];
  const start = performance.now();
  for (let lap = 1; lap <= laps; lap++) {
    await runLap(gateway, broker, Math.max(15_000, start + (lap * minutes * 60_000) / laps - performance.now()));
    const held = await atRest(gateway);
    memory.push(memoryOf(gateway.pid));
    show(`lap ${lap} of ${laps}`, held, memory.at(-1));
    await attempt('laps', () => assert.deepEqual(held, baseline));
  }
  await attempt('memory checks', () => checkMemory(gateway, memory));
  await checkCoverage(gateway);
}

await attempt('soaks', soak);
console.log(tally);
console.log(`${Object.values(tally).reduce((sum, count) => sum + count, 0)} passed, ${failures.length} failed`);
process.exit(failures.length > 0 ? 1 : 0);
