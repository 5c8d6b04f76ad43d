// One row's run: its gateway under the memory cap, the bystander beside it, and the verdict.

import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { defer, HOST, PATIENCE_MS, prepareGateway, ROOT, startChild, until, within } from '../e2e/lib/index.mjs';
import { MB, peakMegabytes } from './measure.mjs';

export const OPEN = { subscribe: 'anyone', publish: 'anyone' };

const CAP_MB = 512;
const P99_MS = 250;
/** As long as Kubernetes waits for a probe. */
const PROBE_MS = 1000;
const SIGTERM = { timeout: 10_000 };
const ROW = { timeout: 300_000 };

function percentile(samples, share) {
  const times = samples.flatMap(({ ms }) => ms ?? []).sort((a, b) => a - b);
  return times[Math.ceil(share * times.length) - 1] ?? 0;
}

/** Also a scope for the harness: what is started on it ends with `run`. */
export class Trial {
  /** What the row saw, in words, and what fell short. */
  findings = [];
  misses = [];
  peakMegabytes = 0;
  /** `{p99Ms, longestMs, missed}`, if there was one. */
  bystander;
  /** What the bystander did before this time is not judged. */
  countFrom = 0;
  #endings = [];
  #watched;

  constructor({ toy = false, capMegabytes = CAP_MB } = {}) {
    Object.assign(this, { toy, capMegabytes });
  }

  after(ending) {
    this.#endings.push(ending);
  }

  size(full, toy) {
    return this.toy ? toy : full;
  }

  /** Notes a finding. Unless it `holds`, the row has missed its `target`. */
  expect(finding, holds = true, target = undefined) {
    this.findings.push(finding);
    if (!holds) this.misses.push(`${finding}; the target is ${target}`);
  }

  /** The same for a speed, which a toy run does not judge. */
  expectSpeed(finding, holds, target) {
    this.expect(finding, this.toy || holds, target);
  }

  /**
   * A gateway under the cap, with every route up. `routes` come after the bystander's, which is local unless
   * `bystander` has more keys for it. `prefix` is as for `prepareGateway`.
   */
  async startGateway({ routes, bystander, ...settings }, prefix = []) {
    const all = [{ channel: '/bystander', ...OPEN, ...bystander }, ...routes];
    const capped = { prefix: ['prlimit', `--data=${this.capMegabytes * MB}`, '--core=0', ...prefix] };
    const gateway = await prepareGateway(
      this,
      { admin: true, trusted_proxies: HOST, routes: all, ...settings },
      capped,
    );
    await gateway.start();
    const sampler = setInterval(() => this.#notePeak(gateway), 100);
    defer(this, () => {
      clearInterval(sampler);
      gateway.child.killGroup();
      return gateway.waitForExit().catch(() => {}); // how it ended has been judged
    });
    await until('every route to be up', async () => (await gateway.metric('cometgw_route_up')) === all.length);
    return gateway;
  }

  #notePeak({ pid }) {
    this.peakMegabytes = Math.max(this.peakMegabytes, peakMegabytes(pid));
  }

  /** Starts the bystander, which stays until the row ends. `joins` is as in bystander.mjs. */
  async watch(gateway, { joins } = {}) {
    const probeMs = this.size(PROBE_MS, PATIENCE_MS);
    const plan = { url: gateway.url, adminUrl: gateway.adminUrl, channel: '/bystander', joins, probeMs };
    const child = startChild(this, process.execPath, [
      path.join(ROOT, 'tests/stalls/bystander.mjs'),
      JSON.stringify(plan),
    ]);
    await child.waitForOutput(/^ready$/m);
    this.#watched = { gateway, child };
  }

  /** Gives the bystander time to feel work that the row has left behind, stops it, and resolves to its samples. */
  samples() {
    const { child } = this.#watched;
    const collect = async () => {
      await sleep(this.size(2000, 200));
      child.signal('SIGUSR2');
      return JSON.parse((await child.waitForOutput(/^\{.*\n/m))[0]);
    };
    return (this.#watched.samples ??= collect());
  }

  async #judgeBystander() {
    const counted = Object.entries(await this.samples()).map(([kind, all]) => [
      kind,
      all.filter(({ due }) => due >= this.countFrom),
    ]);
    this.bystander = { p99Ms: 0, longestMs: 0, missed: 0 };
    for (const [kind, samples] of counted) {
      const failed = samples.filter(({ error }) => error);
      this.bystander.missed += failed.length;
      if (failed.length > 0)
        this.misses.push(`the bystander missed ${failed.length} of ${samples.length} ${kind}: ${failed[0].error}`);
      if (kind === 'probes') continue;
      const p99Ms = percentile(samples, 0.99);
      this.bystander.p99Ms = Math.max(this.bystander.p99Ms, p99Ms);
      this.bystander.longestMs = Math.max(this.bystander.longestMs, percentile(samples, 1));
      if (p99Ms >= P99_MS && !this.toy)
        this.misses.push(`the p99 of the bystander's ${kind} is ${Math.round(p99Ms)} ms`);
    }
  }

  /** The row's clients are still there. */
  async #judgeExit() {
    const { gateway } = this.#watched;
    this.#notePeak(gateway);
    gateway.child.signal('SIGTERM');
    await within('SIGTERM to end the gateway', gateway.child.ended, SIGTERM);
    await gateway.waitForExit();
  }

  /** Runs `row(trial)`, and resolves to this trial. A row that throws has missed, and the rest is still judged. */
  async run(row) {
    const attempt = (promise) => promise.catch((failure) => this.misses.push(failure.message.slice(0, 800)));
    await attempt(within('the row to end', row(this), ROW));
    if (this.#watched) {
      await attempt(this.#judgeBystander());
      await attempt(this.#judgeExit());
    }
    for (const ending of this.#endings) await attempt(ending());
    return this;
  }
}
