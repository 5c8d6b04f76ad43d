// Images and containers by buildah in a chroot, which needs no engine and no registry, but needs root.
// A container shares this machine's network.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';

import { defer, outputOf, run, startChild } from '../lib/index.mjs';
import { openCometD } from '../lib/stock.mjs';
import { inRepository, LONG } from '../ops/support.mjs';

if (process.getuid() !== 0) {
  const again = ['env', `PATH=${process.env.PATH}`, process.execPath, ...process.execArgv, process.argv[1]];
  process.exit(spawnSync('sudo', again, { stdio: 'inherit' }).status ?? 1);
}

const images = (await outputOf(inRepository('tests/e2e/packages/make-bases'), [], LONG)).trim();
const STORAGE = ['--root', `${images}/store`, '--runroot', `${images}/run`];

/** Options that give a build on the image `toolchain` its compiler cache. */
export const WITH_CCACHE = ['--volume', `${images}/ccache:/ccache`];

export const buildah = async (...args) => (await outputOf('buildah', [...STORAGE, ...args], LONG)).trim();

/** A thread may end between the listing and the read, as one that looks up a name does. */
function childrenOf(pid, thread) {
  try {
    return fs.readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8');
  } catch (failure) {
    if (['ENOENT', 'ESRCH'].includes(failure.code)) return '';
    throw failure;
  }
}

function lastDescendant(pid) {
  const threads = fs.readdirSync(`/proc/${pid}/task`);
  const child = threads.map((id) => childrenOf(pid, id)).find(Boolean);
  return child ? lastDescendant(Number.parseInt(child, 10)) : pid;
}

class Container {
  /** `root` is its file system, as this machine sees it. */
  constructor(name, root) {
    Object.assign(this, { name, root });
  }

  #runArgs(command, { env = {}, options = [] } = {}) {
    const variables = Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
    return ['run', '--isolation', 'chroot', ...variables, ...options, this.name, '--', ...command];
  }

  /** Resolves to `{status, output}`. `how` may have `env`, and `options` for `buildah run`. */
  run(command, how) {
    return run('buildah', [...STORAGE, ...this.#runArgs(command, how)], LONG);
  }

  /** Runs a line of shell that must succeed. */
  shell(line, how) {
    return buildah(...this.#runArgs(['sh', '-ec', line], how));
  }

  /** Starts a gateway. A signal to buildah would not reach it, so `stop` signals the program itself. */
  async serve(scope, command, port, how) {
    const child = startChild(scope, 'buildah', [...STORAGE, ...this.#runArgs(command, how)]);
    await child.waitForPort(port, { timeout: 60_000 });
    const pid = lastDescendant(child.pid);
    const stop = () => {
      if (child.status === undefined) process.kill(pid, 'SIGTERM');
      return child.waitForExit();
    };
    defer(scope, stop);
    const uid = Number(/^Uid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
    return { url: `http://127.0.0.1:${port}/cometd`, uid, stop };
  }
}

export async function openContainer(scope, image) {
  const name = await buildah('from', '--pull-never', '--name', randomUUID(), image);
  defer(scope, () => buildah('rm', name));
  return new Container(name, await buildah('mount', name));
}

/** A JMS message on the topic PRICES.ACME must reach stock CometD on /prices/ACME. */
export async function assertBridges(scope, broker, gateway) {
  const client = await openCometD(scope, gateway);
  await client.subscribe('/prices/ACME');
  await (await broker.openPeer(scope)).send({ topic: 'PRICES.ACME', text: '{"bid": 12.5}' });
  assert.deepEqual(await client.receive(1), [{ bid: 12.5 }]);
  await client.disconnect();
}
