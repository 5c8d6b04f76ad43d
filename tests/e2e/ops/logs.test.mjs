import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { openSubscriber, outputOf, prepareGateway, startGateway, until } from '../lib/index.mjs';
import { askAdmin, waitForMetric } from './support.mjs';

const admin = { token: 'the token of these tests' };
const linesOf = (gateway) => gateway.log.trimEnd().split('\n');
const tryWrongToken = (gateway) => askAdmin(gateway, '/api/status', { headers: { Authorization: 'Bearer wrong' } });
const FORGERY = { routes: [{ channel: '/a', 'x"\nforged line\u001b[2J': true }] };

test('each line of a JSON log is an object with a time, a level and a message', async (t) => {
  const gateway = await startGateway(t, { admin, log: { format: 'json' } });
  await tryWrongToken(gateway);
  await gateway.reload(FORGERY);
  await gateway.stop();
  const records = linesOf(gateway).map((line) => JSON.parse(line));
  for (const { time, message } of records) {
    assert.ok(Math.abs(Date.parse(time) - Date.now()) < 600_000, time);
    assert.equal(typeof message, 'string');
  }
  assert.deepEqual(new Set(records.map(({ level }) => level)), new Set(['info', 'warn', 'error']));
  assert.equal(gateway.child.stdout, '');
});

test('text from outside cannot start a line of the text log, or steer a terminal', async (t) => {
  const gateway = await startGateway(t);
  assert.match(await gateway.reload(FORGERY), /forged line/);
  for (const line of linesOf(gateway)) assert.match(line, /^\d{4}-\S+Z (info|warn|error) \P{Cc}+$/u);
});

test('the level holds back what is below it, and a reload changes it', async (t) => {
  const gateway = await startGateway(t, { admin, log: { level: 'error' } });
  await tryWrongToken(gateway);
  await gateway.reload({ log: { level: 'info' } });
  assert.equal(linesOf(gateway).length, 1, gateway.log);
  await tryWrongToken(gateway);
  await gateway.waitForLog(/warn .*wrong token/);
});

test('repeats are limited, crowd out nothing else, and are all accounted for', async (t) => {
  const gateway = await startGateway(t, { admin, log: { format: 'json' } });
  const repeats = () => linesOf(gateway).filter((line) => line.includes('wrong token'));
  let tries = 100;
  for (let i = 0; i < tries; i++) await tryWrongToken(gateway);
  await gateway.reload();
  assert.ok(repeats().length < tries / 2, `${repeats().length} lines`);

  const accounted = () => repeats().reduce((sum, line) => sum + 1 + (JSON.parse(line).left_out ?? 0), 0);
  async function tryAgain() {
    if (accounted() === tries) return true;
    tries++;
    await tryWrongToken(gateway);
  }
  await until('a line that counts those left out', tryAgain, { interval: 500 });
});

const { O_NONBLOCK, O_RDWR } = fs.constants;

/** Calls `action` until the non-blocking descriptor that it uses would block. */
function untilItBlocks(action) {
  assert.throws(() => {
    for (;;) action();
  }, /EAGAIN/);
}

/** A gateway whose stderr is a FIFO, and an end of that FIFO, which can be closed and opened again. */
async function startWithFifo(t, settings) {
  const gateway = await prepareGateway(t, settings, { prefix: ['sh', '-c', 'exec "$@" 2>log', 'sh'] });
  const file = path.join(gateway.dir, 'log');
  await outputOf('mkfifo', [file]);
  let fd;
  const bytes = Buffer.alloc(65536);
  const fifo = {
    text: '',
    open: () => (fd = fs.openSync(file, O_RDWR | O_NONBLOCK)),
    close: () => fs.closeSync(fd),
    fill: () => [4096, 1].forEach((size) => untilItBlocks(() => fs.writeSync(fd, '\n'.repeat(size)))),
    read: () => untilItBlocks(() => (fifo.text += bytes.toString('utf8', 0, fs.readSync(fd, bytes)))),
    waitFor: (pattern) => until(String(pattern), () => fifo.read() ?? fifo.text.match(pattern)),
  };
  fifo.open();
  t.after(fifo.close);
  await gateway.start();
  await fifo.waitFor(/serves Bayeux/);
  return { gateway, fifo };
}

test('a log that nobody reads stops nothing, loses nothing that fits, and does not hold up the exit', async (t) => {
  const { gateway, fifo } = await startWithFifo(t, { admin });
  fifo.fill();
  await tryWrongToken(gateway);
  for (let n = 0; n < 4; n++) {
    const headers = { Origin: 'https://other.example', Connection: 'close' };
    assert.equal((await gateway.request('/cometd', { body: '[]', headers })).status, 403);
  }
  gateway.child.signal('SIGHUP');
  await waitForMetric(gateway, 'cometgw_reloads_total', {}, 1);
  const session = await openSubscriber(t, gateway, '/a');
  await session.publish('/a', 1);
  await session.receive(1);
  assert.equal((await askAdmin(gateway, '/healthz')).status, 200);
  assert.doesNotMatch(fs.readFileSync(`/proc/${gateway.pid}/fdinfo/2`, 'utf8'), /^flags:.*[4-7]\d{3}$/m, 'O_NONBLOCK');

  await fifo.waitFor(/wrong token.*\n(.*other\.example.*\n){4}.*reloaded/);
  fifo.fill();
  await gateway.stop();
});

test('lines that stderr does not take are counted, and announced once it takes them again', async (t) => {
  const { gateway, fifo } = await startWithFifo(t, { admin, log: { format: 'json' } });
  fifo.close();
  for (let n = 0; n < 3; n++) await tryWrongToken(gateway);
  await waitForMetric(gateway, 'cometgw_log_dropped_total', {}, 3);
  fifo.open();
  await tryWrongToken(gateway);
  const [line] = await fifo.waitFor(/^.*dropped.*$/m);
  assert.match(JSON.parse(line).message, /^3 lines/);
  await fifo.waitFor(/wrong token/);
});
