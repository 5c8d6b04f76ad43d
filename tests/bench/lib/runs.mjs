// Which run a figure is from. The saved results hold several, and figures of two are not to be compared.

import fs from 'node:fs';
import os from 'node:os';

import { nameOf } from './format.mjs';

/** What is saved with each entry of this process. */
export function describeRun(command) {
  const system = /^PRETTY_NAME="(.*)"/m.exec(fs.readFileSync('/etc/os-release', 'utf8'))[1];
  const hardware = `${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  const machine = `${hardware}, ${system}, Linux ${os.release().split('-')[0]}`;
  return { date: `${new Date().toISOString().slice(0, 19).replace('T', ' ')} UTC`, command, machine };
}

const keyOf = ({ run }) => `${run.date} ${run.command}`;
const unique = (values) => [...new Set(values)];

/** A workload's transports are named only if another run has some of it too. */
function scopeOf(own, all) {
  const describe = (workload) => {
    const part = own.filter((entry) => entry.workload === workload);
    const isWhole = part.length === all.filter((entry) => entry.workload === workload).length;
    return isWhole ? workload : `${workload} (${unique(part.map(({ transport }) => nameOf(transport))).join('; ')})`;
  };
  return unique(own.map(({ workload }) => workload)).sort().map(describe).join(', ');
}

/** `[{when, command, scope}]`, the newest first. */
export function runsOf(entries) {
  const keys = unique(entries.map(keyOf)).sort().reverse();
  return keys.map((key) => {
    const own = entries.filter((entry) => keyOf(entry) === key);
    const { date, command, bare } = own[0].run;
    return { when: bare ? `${date}, with bare requests` : date, command, scope: scopeOf(own, entries) };
  });
}

/** The line under a table that was made from `entries`. */
export function caption(entries) {
  const runs = runsOf(entries);
  if (runs.length < 2) return runs.length === 1 ? `*From one run, on ${runs[0].when}.*` : '';
  const each = runs.map(({ when, scope }) => `On ${when}: ${scope}.`).join(' ');
  return `*From ${runs.length} runs; compare figures only within one. ${each}*`;
}
