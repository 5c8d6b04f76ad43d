// `data_dir` when things go wrong: another process, another version, damage, and a full disk.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import {
  cometgw,
  fileScope,
  NOTICES,
  openSession,
  openSubscriber,
  outputOf,
  prepareGateway,
  range,
  startGateway,
  until,
} from '../lib/index.mjs';

const broker = await startBroker(fileScope());

const settingsFor = (topic) => ({
  brokers: { main: broker.settings },
  data_dir: 'data',
  routes: [{ channel: '/feed', topic, persistence: 'durable', history: { messages: 10_000 }, subscribe: 'anyone' }],
});
const dataDirOf = (gateway) => path.join(fs.realpathSync(gateway.dir), 'data');
const contentsOf = (dir) => fs.readdirSync(dir).map((name) => [name, fs.readFileSync(path.join(dir, name))]);

async function assertRefusedUntouched(gateway, dir, cause) {
  const before = contentsOf(dir);
  const { status, stderr } = await cometgw(['-c', gateway.file]);
  assert.equal(status, 1, stderr);
  assert.match(stderr, cause);
  assert.ok(stderr.includes(dir), stderr);
  assert.deepEqual(contentsOf(dir), before);
}

async function storeOne(t, topic) {
  const gateway = await startGateway(t, settingsFor(topic));
  const reader = await openSubscriber(t, gateway, '/feed');
  const peer = await broker.openPeer(t);
  await peer.send({ topic, text: 'kept' });
  await reader.receive(1);
  return { gateway, peer, dir: dataDirOf(gateway), cursor: reader.deliveries[0].ext.cursor };
}

function overwrite(file, offset, bytes) {
  const descriptor = fs.openSync(file, 'r+');
  fs.writeSync(descriptor, Buffer.from(bytes), 0, bytes.length, offset);
  fs.closeSync(descriptor);
}

test('a second gateway is refused the folder, until the first is killed', async (t) => {
  const { gateway, dir } = await storeOne(t, 'locked');
  const second = await prepareGateway(t, { ...settingsFor('locked'), data_dir: dir });
  await assertRefusedUntouched(second, dir, /locked by another cometgw/);

  await gateway.stop('SIGKILL');
  const reader = await openSession(t, await second.start());
  await reader.subscribe('/feed', { replay: { '/feed': -2 } });
  assert.equal((await reader.listen().receive(1))[0], 'kept');
});

test('a store from a newer release is refused and left alone', async (t) => {
  const { gateway, dir } = await storeOne(t, 'newer');
  await gateway.stop();
  overwrite(path.join(dir, 'history.db'), 60, [0, 0, 0, 99]); // where SQLite keeps user_version
  await assertRefusedUntouched(gateway, dir, /format 99, from a newer cometgw.*upgrade/);
});

test('a damaged store is refused and left alone, and its fix keeps what the broker holds', async (t) => {
  const { gateway, peer, dir, cursor } = await storeOne(t, 'damaged');
  await gateway.stop();
  const file = path.join(dir, 'history.db');
  // Every page but the first, as any one of them may be unused.
  for (let at = 4096; at < fs.statSync(file).size; at += 4096) overwrite(file, at, 'not a page');
  await assertRefusedUntouched(gateway, dir, /damaged.*move history\.db/);

  await peer.send({ topic: 'damaged', text: 'sent meanwhile' });
  fs.rmSync(file);
  const reader = await openSession(t, await gateway.start());
  const reply = await reader.subscribe('/feed', { replay: { '/feed': cursor } });
  assert.equal(reply.ext.recovered, false);
  await reader.listen().receiveThrough('sent meanwhile');
});

test('on a full disk the route stops, says so, and resumes by itself with nothing lost', async (t) => {
  const gateway = await startGateway(t, { ...settingsFor('full'), admin: true });
  const limitFiles = (bytes) => outputOf('prlimit', ['--pid', gateway.pid, `--fsize=${bytes}:`]);
  const isUp = async () => (await gateway.metric('cometgw_route_up')) === 1;
  const reader = await openSubscriber(t, gateway, [NOTICES, '/feed'], { ack: true });
  const peer = await broker.openPeer(t);
  const padding = 'x'.repeat(4000);

  await limitFiles(128 * 1024);
  for (const n of range(200)) await peer.send({ topic: 'full', text: JSON.stringify({ n, padding }) });
  await gateway.waitForLog(/history\.db.*full/);
  await reader.notice('interrupted');
  await until('the route to be down', async () => !(await isUp()));
  assert.ok(reader.deliveries.length < 100, `${reader.deliveries.length} were delivered, more than fit the disk`);

  await limitFiles('unlimited');
  assert.deepEqual((await reader.receive(200)).map(({ n }) => n), range(200));
  await until('the route to be up', isUp);
  assert.deepEqual(reader.notices.filter(({ event, gap }) => event === 'gap' || gap), []);
});
