// Threads that really are stuck: in open() on a FIFO, or stopped by ptrace. Each test waits out a fixed
// time of the gateway's, so they run side by side.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { openSubscriber, outputOf, startChild, startGateway, until } from '../lib/index.mjs';
import { askAdmin, waitUntilReady } from './support.mjs';

const PATIENT = { timeout: 60_000, interval: 200 };

const FREEZE = `
import ctypes, os, signal, sys
SEIZE, INTERRUPT, ALL_THREADS = 0x4206, 0x4207, 0x40000000
ptrace, thread = ctypes.CDLL(None).ptrace, int(sys.argv[1])
if ptrace(SEIZE, thread, None, None) or ptrace(INTERRUPT, thread, None, None):
    print('refused', flush=True)
else:
    os.waitpid(thread, ALL_THREADS)
    print('frozen', flush=True)
    os.waitpid(thread, ALL_THREADS)
`;

const ofThread = ({ pid }, thread, file) => fs.readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8').trim();

/** Stops the first thread of that name until the child that it resolves to ends. Skips the test if it may not. */
async function freeze(t, gateway, name) {
  const threads = () => fs.readdirSync(`/proc/${gateway.pid}/task`);
  const thread = await until(name, () => threads().find((id) => ofThread(gateway, id, 'comm') === name));
  const tracer = startChild(t, 'python3', ['-c', FREEZE, thread]);
  const [outcome] = await tracer.waitForOutput(/frozen|refused/);
  return outcome === 'frozen' ? tracer : t.skip('this system does not allow ptrace');
}

/** Has the main thread reload from a FIFO. Resolves to its writing end; the reload goes on when that is closed. */
async function blockReload(gateway) {
  fs.rmSync(gateway.file);
  await outputOf('mkfifo', [gateway.file]);
  gateway.child.signal('SIGHUP');
  const flags = fs.constants.O_WRONLY | fs.constants.O_NONBLOCK;
  return until('the reload to open the FIFO', () => fs.promises.open(gateway.file, flags).catch(() => false));
}

async function waitForStuck(gateway, expected) {
  let answer;
  const stuck = () => [...answer.text.matchAll(/the (\S+) thread/g)].map(([, name]) => name).sort();
  const ask = async () => (answer = await askAdmin(gateway, '/healthz')) && stuck().length >= expected.length;
  await until(() => `/healthz to name ${expected}, not ${answer.text}`, ask, PATIENT);
  assert.deepEqual([answer.status, stuck()], [503, expected]);
}

describe('a stuck thread', { concurrency: true }, () => {
  test('fails both probes by its name, shows in its lag, and no longer once it moves', async (t) => {
    const gateway = await startGateway(t, { admin: true });
    await waitUntilReady(gateway);
    const fifo = await blockReload(gateway);
    await waitForStuck(gateway, ['main']);
    const readiness = await askAdmin(gateway, '/readyz');
    assert.equal(readiness.status, 503);
    assert.match(readiness.text, /the main thread has been stuck for 1\d s/);
    assert.equal(await gateway.metric('cometgw_ready'), 0);
    assert.ok((await gateway.metric('cometgw_loop_lag_seconds', { thread: 'main' })) >= 10);
    assert.ok((await gateway.metric('cometgw_loop_lag_seconds', { thread: 'worker-1' })) < 10);

    gateway.write({});
    const { status, stderr } = await gateway.run('health');
    assert.equal(status, 1);
    assert.match(stderr, /the main thread/);

    await fifo.close();
    await waitUntilReady(gateway);
    assert.equal((await askAdmin(gateway, '/healthz')).status, 200);
  });

  test('is found in any loop, even while it has no work', async (t) => {
    const gateway = await startGateway(t, { admin: true, data_dir: 'data' });
    await waitUntilReady(gateway);
    const tracers = [];
    for (const name of ['cgw-worker', 'cgw-amqp', 'cgw-auth', 'cgw-store']) tracers.push(await freeze(t, gateway, name));
    if (!tracers.every(Boolean)) return;
    await waitForStuck(gateway, ['auth', 'router', 'store', 'worker-0']);
    for (const tracer of tracers) await tracer.stop();
    await waitUntilReady(gateway);
  });

  test('in a reload does not keep one signal from draining and ending the process', async (t) => {
    const gateway = await startGateway(t);
    const session = await openSubscriber(t, gateway, '/a', { transport: 'websocket' });
    const fifo = await blockReload(gateway);
    t.after(() => fifo.close());
    gateway.child.signal('SIGTERM');
    await session.waitForEnd();
    assert.equal(session.ended.advice?.reconnect, 'handshake');
    await gateway.waitForExit(1);
    assert.match(gateway.log, /without a clean stop: the main thread has been stuck/);
  });

  async function signalTwice(gateway) {
    gateway.child.signal('SIGTERM');
    await gateway.waitForLog(/draining/);
    gateway.child.signal('SIGTERM');
  }

  test('in a reload does not outlast a second signal', async (t) => {
    const gateway = await startGateway(t, { drain: '10m' });
    const fifo = await blockReload(gateway);
    t.after(() => fifo.close());
    await signalTwice(gateway);
    await gateway.waitForExit(1);
  });

  // A worker holds up the drain. The others hold up the stop that follows it.
  for (const name of ['cgw-worker', 'cgw-amqp', 'cgw-store']) {
    test(`${name} does not outlast a second signal`, async (t) => {
      const gateway = await startGateway(t, { drain: '10m', data_dir: 'data' });
      if (!(await freeze(t, gateway, name))) return;
      await signalTwice(gateway);
      await gateway.waitForExit(1);
      assert.match(gateway.log, /without a clean stop/);
    });
  }

  test('that moves again after a second signal lets the stop be clean', async (t) => {
    const gateway = await startGateway(t, { drain: '10m' });
    const tracer = await freeze(t, gateway, 'cgw-worker');
    if (!tracer) return;
    await signalTwice(gateway);
    await tracer.stop();
    await gateway.waitForExit();
  });
});
