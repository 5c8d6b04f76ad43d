// The benchmark's own programs, and what /proc and perf say about any process.

import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';

import { defer, outputOf, ROOT, startChild } from '../../e2e/lib/index.mjs';

export const BUILD = path.join(ROOT, 'build-release/tests/bench');

export const program = (name) => path.join(BUILD, `bench-${name}`);

/** Starts one of our programs that answers in lines of JSON. Gives `{pid, next(), ask(command)}`. */
export function converse(scope, name, args) {
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', '--', program(name), ...args.map(String)]);
  const closed = new Promise((resolve) => child.on('close', resolve));
  const lines = readline.createInterface(child.stdout)[Symbol.asyncIterator]();
  const talk = { pid: child.pid, complaints: '', next, ask };
  child.stderr.on('data', (text) => (talk.complaints += text));
  child.stdin.on('error', () => {}); // the next answer reports the end
  defer(scope, () => child.kill('SIGKILL') && closed);

  async function next() {
    const { value, done } = await lines.next();
    if (!done) return JSON.parse(value);
    throw new Error(`bench-${name} ended with ${await closed}: ${talk.complaints.trim()}`);
  }

  function ask(command) {
    child.stdin.write(`${command}\n`);
    return next();
  }

  return talk;
}

/** The bytes that a process has in memory, without its code and without the kernel's side of its sockets. */
export function memoryOf(pid) {
  const rollup = fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8');
  const sizes = [...rollup.matchAll(/^Pss_(?:Anon|Shmem): +(\d+) kB/gm)];
  return sizes.reduce((sum, [, kilobytes]) => sum + kilobytes * 1024, 0);
}

export const threadsOf = (pid) => fs.readdirSync(`/proc/${pid}/task`).length;

/** Under this share of the samples, a library is left out of `shares`. */
const LEAST_PERCENT = 2;

/**
 * Samples a process while `work` runs, and keeps the samples in `file`. Resolves to where its time went: `text` has the
 * functions, and `shares` a `[name, percent]` for the kernel, the program and each library.
 */
export async function profile(scope, pid, file, work) {
  const perf = startChild(scope, 'perf', ['record', '-N', '-e', 'cpu-clock', '-F', 4999, '-p', pid, '-o', file]);
  await work();
  await perf.stop('SIGINT');
  const top = async (order, count) => {
    const report = await outputOf('perf', ['report', '-i', file, '--stdio', '--quiet', '--sort', order]);
    return report.split('\n').filter(Boolean).slice(0, count).join('\n').replace(/ +$/gm, '');
  };
  const parts = await top('dso', 8);
  const shares = [...parts.matchAll(/([\d.]+)% +\[?([\w-]+)/g)]
    .map(([, percent, name]) => [name, Math.round(percent)])
    .filter(([, percent]) => percent >= LEAST_PERCENT);
  return { shares, text: `${parts}\n\n${await top('dso,sym', 40)}\n\nThe samples are in ${file}` };
}
