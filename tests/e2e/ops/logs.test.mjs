import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startGateway, until } from '../lib/index.mjs';
import { askAdmin } from './support.mjs';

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
