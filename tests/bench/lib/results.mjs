// Saved results, one line of JSON for each contender, and the figures that are read from them.

import fs from 'node:fs';
import path from 'node:path';

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.ceil((sorted.length - 1) / 2)]) / 2;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Makes a figure of an entry from a figure of a window. Like every figure, it is NaN if nothing was measured. */
const typical = (ofWindow) => (entry) => median(entry?.windows.map(ofWindow) ?? []);

export const cpuUs = typical((window) => window.cpuUs[0] / window.delivered);
export const wholeCpuUs = typical((window) => sum(window.cpuUs) / window.delivered);
export const p50Ms = typical((window) => window.p50Ms);
export const p99Ms = typical((window) => window.p99Ms);
export const drainRate = typical((window) => (window.delivered / window.spanUs) * 1e6);
export const deliveriesPerResponse = typical((window) => window.delivered / window.responses);
export const bytesIn = typical((window) => window.bytesIn / window.delivered);
export const bytesOut = typical((window) => window.bytesOut / window.delivered);
export const wireBytes = (entry) => bytesIn(entry) + bytesOut(entry);
export const generatorCores = typical((window) => window.loadCpuUs / window.wallUs);

/** A figure for each round, in place of their median. */
export const byRound = (measure, entry) => entry.windows.map((window) => measure({ windows: [window] }));

/** A slow spell of the machine cancels out in these. */
export function ratiosByRound(measure, first, second) {
  const divisors = byRound(measure, second);
  return byRound(measure, first).map((value, round) => value / divisors[round]);
}

/** Worse beyond noise: its usual p99 is over a tenth above that of the other's worst round. */
export const hasWorseTail = (entry, other) => p99Ms(entry) > 1.1 * Math.max(...byRound(p99Ms, other));

export const bytesPerClient = (entry) => (entry?.idleBytes?.[0] - entry?.emptyBytes?.[0]) / entry?.clients;
export const wholeBytes = (entry) => (entry ? sum(entry.idleBytes) : NaN);

/** Whether the server took every publish in time, and every delivery arrived. */
export const isComplete = (entry) => entry.windows.every((window) => !window.unsent && !window.missing);

/** The fastest step of workload E that held. */
export const bestStep = (entry) => entry?.windows.filter(({ held }) => held).sort((a, b) => b.rate - a.rate)[0];

export function highestRate(entry) {
  const step = bestStep(entry);
  if (step) return step.delivered / step.seconds;
  return entry ? 0 : NaN;
}

export class Results {
  /** The entries that `find` has given. */
  found = new Set();

  constructor(entries = []) {
    this.entries = entries;
  }

  static load(file) {
    const lines = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
    return new Results(lines.map((line) => JSON.parse(line)));
  }

  save(file) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, this.entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  }

  /** A workload on a transport is replaced whole, so that no ratio mixes two runs. */
  replace(entries) {
    const isStale = (old) => entries.some((new_) => old.workload === new_.workload && old.transport === new_.transport);
    this.entries = [...this.entries.filter((old) => !isStale(old)), ...entries];
  }

  find(workload, transport, name) {
    const entry = this.entries.find((e) => e.workload === workload && e.transport === transport && e.name === name);
    if (entry) this.found.add(entry);
    return entry;
  }
}
