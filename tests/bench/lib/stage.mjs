// A stage is one workload on one transport. Its contenders are all attached first and then measured in
// turns, so that a slow spell of the machine falls on all of them alike.

import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { makeCertificate } from '../../e2e/lib/index.mjs';
import { BUILD, converse, memoryOf, profile, threadsOf } from './programs.mjs';
import { TRANSPORTS } from './transports.mjs';

/** For a server to take the last polls of its new clients, or to catch up on its timers after a pause. */
const SETTLE_MS = 150;

const FAULTS = ['missing', 'duplicates', 'misrouted', 'damaged', 'failedClients'];

/** What went wrong in a window, in words; empty if every message that was sent arrived once and whole. */
export function faultsOf(window, kinds = FAULTS) {
  return kinds
    .filter((kind) => window[kind])
    .map((kind) => `${window[kind]} ${kind}`)
    .join(', ');
}

const flags = (options) =>
  Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (typeof value === 'boolean') return value ? [flag] : [];
    return [value ?? []].flat().flatMap((each) => [flag, each]);
  });

/** A server with its clients. `entry` is what is saved of it. */
class Contender {
  constructor(stage, server, load, entry) {
    Object.assign(this, { stage, server, load, entry });
  }

  /** Publishes `rate` messages a second, and resolves to what the load generator saw. */
  publish(seconds, rate = this.entry.rate, patienceMs = this.stage.plan.patienceMs) {
    const count = Math.ceil(rate * seconds);
    return this.load.ask(`window ${count} ${Math.round(seconds * 1000)} ${patienceMs}`);
  }

  /** A server that fell behind is a figure, but a lost message is a failure. */
  check(window) {
    const faults = faultsOf(window, this.stage.plan.toy ? [...FAULTS, 'unsent'] : FAULTS);
    if (faults) this.stage.fail(`${this.entry.name}: ${faults}. ${this.load.complaints}`);
  }

  /** Checks `window`, and keeps it among the results. */
  record(window) {
    this.check(window);
    this.entry.windows.push(window);
    return window;
  }

  pause() {
    process.kill(this.server.pid, 'SIGSTOP');
  }

  resume() {
    process.kill(this.server.pid, 'SIGCONT');
  }

  /** Runs `work` on a paused server. The timers and collectors of those not in turn then disturb nobody. */
  async awake(work) {
    this.resume();
    await sleep(this.stage.plan.toy ? 0 : SETTLE_MS);
    return work().finally(() => this.pause());
  }
}

/** Also a scope for the harness: what is started on it ends with `close`. */
export class Stage {
  entries = [];
  failures = [];
  #endings = [];
  #certificate;

  /** Entries belong to the first of `workloads` unless they say otherwise. */
  constructor(plan, workloads, transport) {
    const wanted = workloads.filter((workload) => plan.workloads.includes(workload));
    const title = [wanted.join('+') || workloads[0], transport].filter(Boolean).join(' ');
    Object.assign(this, { plan, workload: workloads[0], transport, title });
  }

  after(ending) {
    this.#endings.push(ending);
  }

  async close() {
    for (const ending of this.#endings) await ending().catch((failure) => this.fail(failure.message));
  }

  /** Resolves to the one that all its servers have, or to undefined if its transport has no TLS. */
  async certificate() {
    if (TRANSPORTS[this.transport]?.tls) return (this.#certificate ??= await makeCertificate(this));
  }

  say(text) {
    const seconds = Math.round(process.uptime());
    console.log(`[${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}] ${this.title}: ${text}`);
  }

  fail(text) {
    this.failures.push(`${this.title}: ${text.trim()}`);
    this.say(`FAILED: ${text.trim()}`);
  }

  addEntry(fields) {
    const entry = { workload: this.workload, transport: this.transport, ...fields, windows: [] };
    this.entries.push(entry);
    return entry;
  }

  /**
   * Attaches clients to `server`. Beside `rate` and `publishers`, `crowd` holds options of bench-load. CPU time and
   * memory are kept for each of `pids`.
   */
  async attach(name, server, { rate, publishers = 0, ...crowd }, pids = [server.pid]) {
    const [emptyBytes, emptyThreads] = [pids.map(memoryOf), threadsOf(server.pid)];
    const options = { port: server.port, ...TRANSPORTS[this.transport], ...server.crowd, ...crowd, pid: pids };
    const load = converse(this, 'load', flags(options));
    const { wallUs } = await load.next();
    await sleep(this.plan.toy ? 0 : SETTLE_MS);
    const { clients, rooms, payload } = crowd;
    const sizes = { clients, rooms, payload, rate, emptyThreads, emptyBytes, idleBytes: pids.map(memoryOf) };
    await load.ask(`publishers ${publishers}`);
    this.say(`${name} has ${clients} clients after ${(wallUs / 1e6).toFixed(1)} s`);
    return new Contender(this, server, load, this.addEntry({ name, version: server.version, ...sizes }));
  }

  /** Calls `turn` for each contender in each round. Every round starts with another one. */
  async inTurns(contenders, turn, rounds = this.plan.rounds) {
    for (let round = 0; round < rounds; round++) {
      const first = round % contenders.length;
      for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)])
        this.say(`round ${round + 1}, ${contender.entry.name}: ${await turn(contender)}`);
    }
  }

  /** One measured window. Resolves to a line on it. */
  async measure(contender, seconds = this.plan.seconds) {
    const { cpuUs, delivered, unsent, p99Ms } = contender.record(await contender.publish(seconds));
    const costs = cpuUs.map((time) => (time / delivered).toFixed(1)).join(' + ');
    return `${costs} µs a delivery, p99 ${p99Ms} ms${unsent ? `, ${unsent} publishes not taken in time` : ''}`;
  }

  /** With `--profile`, finds where a gateway's time goes during `work`, whose other figures are not kept. */
  async profile(contender, work = () => contender.publish(this.plan.seconds)) {
    if (!this.plan.profile || !contender.server.gateway) return;
    const file = path.join(BUILD, `${this.title} ${contender.entry.name}.perf`.replace(/[^\w.]+/g, '-'));
    const { shares, text } = await profile(this, contender.server.pid, file, work);
    contender.entry.profile = shares;
    this.say(`profile of ${contender.entry.name}\n${text}`);
  }
}
