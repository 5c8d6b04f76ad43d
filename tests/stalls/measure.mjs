// What the kernel says about time, a process and its sockets.

import fs from 'node:fs';

import { median } from '../bench/lib/results.mjs';

export const MB = 2 ** 20;

/** Milliseconds on a clock that all processes share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** The most that a process has had resident, or 0 once it has ended. */
export function peakMegabytes(pid) {
  try {
    return /^VmHWM:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
  } catch {
    return 0;
  }
}

function cpuUs(pid) {
  const ofThread = (thread) => Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread) / 1000, 0);
}

/**
 * The CPU microseconds that each `{pid, work}` spends on one unit; `work()` resolves to how many units it did. They
 * take turns, so that a slow spell of the machine falls on all alike. The first turn only warms up.
 */
export async function costsInTurns(contenders, { turns, turnMs }) {
  const costs = contenders.map(() => []);
  for (let turn = 0; turn <= turns; turn++) {
    for (const [index, { pid, work }] of contenders.entries()) {
      const [end, before] = [now() + turnMs, cpuUs(pid)];
      let units = 0;
      do units += await work();
      while (now() < end);
      if (turn > 0) costs[index].push((cpuUs(pid) - before) / units);
    }
  }
  return costs.map(median);
}

/** What waits in the kernel at both ends of the connections to `port`, closed ones included. */
export function socketMegabytes(port) {
  const hex = (pair) => pair.split(':').map((half) => Number.parseInt(half, 16));
  let bytes = 0;
  for (const line of fs.readFileSync('/proc/net/tcp', 'utf8').trim().split('\n').slice(1)) {
    const [, [, local], [, remote], , [toSend, toRead]] = line.trim().split(/\s+/, 5).map(hex);
    if (local === port || remote === port) bytes += toSend + toRead;
  }
  return bytes / MB;
}
