// Child processes that always end: with their scope, with this process, and with all that they started.

import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { isListening } from './ports.mjs';
import { defer, ROOT } from './scope.mjs';
import { until, within } from './wait.mjs';

const running = new Set();

process.on('exit', () => running.forEach((child) => child.killGroup()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => process.exit(128 + os.constants.signals[signal]));

export class Child {
  stdout = '';
  stderr = '';
  /** Both streams, as they came. */
  output = '';
  /** Undefined while it runs; then the exit code, or the name of the signal that ended it. */
  status;

  /** `env` adds to ours, and an undefined value removes a variable. `input` is written to stdin. */
  constructor(command, args = [], { env, cwd, input } = {}) {
    this.name = path.basename(command);
    // setpriv becomes the command, and has the kernel end it even if we are killed outright.
    const child = spawn('setpriv', ['--pdeathsig', 'KILL', '--', command, ...args.map(String)], {
      env: { ...process.env, ...env },
      cwd,
      detached: true,
    });
    this.pid = child.pid;
    running.add(this);
    child.stdin.on('error', () => {}).end(input);
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        this[stream] += text;
        this.output += text;
      });
    }
    child.on('error', (error) => (this.output += error.message));
    child.on('exit', () => this.killGroup());
    this.ended = new Promise((resolve) => {
      child.on('close', (code, signal) => resolve((this.status = code ?? signal)));
    });
  }

  /** Throws, with its last words, if it has ended. */
  assertRunning() {
    if (this.status !== undefined)
      throw new Error(`${this.name} ended with ${this.status}:\n${this.output.slice(-4000)}`);
  }

  signal(name) {
    this.assertRunning();
    process.kill(this.pid, name);
  }

  /** Resolves to the match, once the output from offset `from` on has one. */
  waitForOutput(pattern, { from = 0, timeout } = {}) {
    const what = () => `${this.name} to print ${pattern}; it printed:\n${this.output.slice(from).slice(-4000)}`;
    return until(what, () => this.output.slice(from).match(pattern) ?? this.assertRunning(), { timeout });
  }

  async waitForPort(port, { timeout } = {}) {
    const what = () => `${this.name} to listen on ${port}; it printed:\n${this.output.slice(-4000)}`;
    await until(what, () => this.assertRunning() ?? isListening(port), { timeout });
  }

  /** Resolves to the status. Past the deadline it is killed, and the wait fails. */
  async waitForExit({ timeout } = {}) {
    try {
      return await within(`${this.name} to exit`, this.ended, { timeout });
    } catch (failure) {
      this.killGroup();
      throw new Error(`${failure.message}; it printed:\n${this.output.slice(-4000)}`, { cause: failure });
    }
  }

  /** Signals it, if it still runs, and resolves to the status. */
  stop(signal = 'SIGTERM', { timeout } = {}) {
    if (running.has(this)) this.signal(signal);
    return this.waitForExit({ timeout });
  }

  /** Ends it and whatever it started, at once. */
  killGroup() {
    if (!running.delete(this) || !this.pid) return;
    try {
      process.kill(-this.pid, 'SIGKILL');
    } catch {
      // Nobody is left in the group.
    }
  }
}

/** Starts a command, which is killed at the end of the scope if it still runs. */
export function startChild(scope, command, args, options) {
  const child = new Child(command, args, options);
  defer(scope, () => {
    child.killGroup();
    return child.waitForExit();
  });
  return child;
}

/** Runs a command to its end, and resolves to `{status, stdout, stderr, output}`. */
export async function run(command, args, { timeout, ...options } = {}) {
  const child = new Child(command, args, options);
  await child.waitForExit({ timeout });
  return child;
}

/** Runs a command that must succeed, and resolves to its stdout. */
export async function outputOf(command, args, options) {
  const { status, stdout, output } = await run(command, args, options);
  if (status !== 0) throw new Error(`${command} ended with ${status}:\n${output.slice(-4000)}`);
  return stdout;
}

/** Calls a function of tools/setup.sh, which installs what is missing, and resolves to the line that it prints. */
export async function setUp(name, ...args) {
  const script = ['-c', '. "$0" && "$@"', path.join(ROOT, 'tools/setup.sh'), name, ...args];
  return (await outputOf('bash', script, { timeout: 600_000 })).trim();
}

/** The full path of the first of `names` that is on PATH, or in the sbin that a user's PATH lacks. */
export function findProgram(...names) {
  const dirs = [...process.env.PATH.split(path.delimiter), '/usr/sbin'];
  const found = names.flatMap((name) => dirs.map((dir) => path.join(dir, name))).find(fs.existsSync);
  if (!found) throw new Error(`${names.join(' or ')} is not on PATH; tests/run installs it`);
  return found;
}
