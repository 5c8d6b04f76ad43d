// A `data_dir` that goes back in time, and `cometgw backup`.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { fileScope, openSession, openSubscriber, prepareGateway, range, startGateway, until } from '../lib/index.mjs';

const broker = await startBroker(fileScope());

const FEED = { channel: '/feed', persistence: 'durable', subscribe: 'anyone', publish: 'anyone' };

const settingsFor = (topic, more) => ({
  brokers: { main: broker.settings },
  data_dir: 'data',
  drain: '100ms',
  routes: [{ ...FEED, topic, history: { messages: 100_000 }, ...more }],
});
const inDir = (gateway, ...names) => path.join(gateway.dir, ...names);

/** Resolves to the cursors of `count` new messages. */
async function store(t, gateway, count) {
  const session = await openSubscriber(t, gateway, '/feed');
  for (const n of range(count)) await session.publish('/feed', n);
  await session.receive(count);
  return session.deliveries.map(({ ext }) => ext.cursor);
}

async function recovers(t, gateway, cursor) {
  const session = await openSession(t, gateway);
  return (await session.subscribe('/feed', { replay: { '/feed': cursor } })).ext.recovered;
}

async function restore(gateway, name) {
  await gateway.stop();
  fs.rmSync(inDir(gateway, 'data'), { recursive: true });
  fs.renameSync(inDir(gateway, name), inDir(gateway, 'data'));
  await gateway.start();
}

for (const state of ['stopped', 'running']) {
  test(`a plain copy of a ${state} gateway recovers no cursor from its lost future`, async (t) => {
    const gateway = await startGateway(t, settingsFor(state));
    const [past] = await store(t, gateway, 2);
    if (state === 'stopped') await gateway.stop();
    fs.cpSync(inDir(gateway, 'data'), inDir(gateway, 'copy'), { recursive: true });
    if (state === 'stopped') await gateway.start();
    const [lost] = await store(t, gateway, 2);
    assert.equal(await recovers(t, gateway, past), true);

    await restore(gateway, 'copy');
    const [since] = await store(t, gateway, 5);
    assert.equal(await recovers(t, gateway, lost), false);
    await gateway.restart({}, 'SIGKILL');
    assert.equal(await recovers(t, gateway, lost), false);
    assert.equal(await recovers(t, gateway, since), true);
  });
}

test('a backup of a busy gateway has its messages, its name, and a gap', async (t) => {
  const gateway = await startGateway(t, settingsFor('busy'));
  const writer = await openSubscriber(t, gateway, '/feed');
  const instance = fs.readFileSync(inDir(gateway, 'data', 'instance'), 'utf8');
  let sent = 0;
  let busy = true;
  const writing = (async () => {
    while (busy) await writer.publish('/feed', sent++);
  })();
  await until('some messages', () => writer.deliveries.length >= 20);
  const { status, output } = await gateway.run('backup', `${inDir(gateway, "it's a backup")}/`);
  busy = false;
  await writing;
  assert.equal(status, 0, output);
  assert.deepEqual(fs.readdirSync(inDir(gateway, "it's a backup")).sort(), ['history.db', 'instance']);
  assert.equal(fs.statSync(inDir(gateway, "it's a backup", 'history.db')).mode & 0o077, 0);
  const early = writer.deliveries[0].ext.cursor;
  assert.equal(await recovers(t, gateway, early), true);

  await restore(gateway, "it's a backup");
  await gateway.waitForLog(/restored from a backup/);
  assert.equal(fs.readFileSync(inDir(gateway, 'data', 'instance'), 'utf8'), instance);
  assert.equal(await recovers(t, gateway, early), false);
  const reader = await openSession(t, gateway);
  await reader.subscribe('/feed', { replay: { '/feed': -2 } });
  await reader.listen().publish('/feed', 'end');
  await reader.receiveThrough('end');
  const kept = reader.deliveries.map(({ data }) => data).filter((data) => data !== 'end');
  assert.ok(kept.length >= 20, `only ${kept.length} were kept`);
  assert.deepEqual(kept.slice(0, 20), range(20));
});

test('a backup of a stopped gateway takes the configured instance, and leaves data_dir as it was', async (t) => {
  const gateway = await startGateway(t, { ...settingsFor('named'), instance: 'gw-7' });
  const [cursor] = await store(t, gateway, 1);
  await gateway.stop();
  const before = fs.readdirSync(inDir(gateway, 'data'));
  assert.equal((await gateway.run('backup', inDir(gateway, 'backup'))).status, 0);
  assert.equal(fs.readFileSync(inDir(gateway, 'backup', 'instance'), 'utf8'), 'gw-7\n');
  assert.deepEqual(fs.readdirSync(inDir(gateway, 'data')), before);
  assert.equal(await recovers(t, await gateway.start(), cursor), true);
});

test('a backup that cannot be made names the cause, and leaves nothing behind', async (t) => {
  const gateway = await prepareGateway(t, settingsFor('refused'));
  const assertRefused = async (target, status, cause) => {
    const before = fs.readdirSync(gateway.dir);
    const result = await gateway.run('backup', target && inDir(gateway, target));
    assert.match(result.stderr, cause);
    assert.equal(result.status, status);
    assert.deepEqual(fs.readdirSync(gateway.dir), before);
  };
  await assertRefused('backup', 1, /cannot read data_dir .*No such file/);
  fs.mkdirSync(inDir(gateway, 'data'));
  await assertRefused('backup', 1, /cannot read .*history\.db: No such file/);
  await (await gateway.start()).stop();
  await assertRefused('', 2, /needs a TARGET/);
  await assertRefused('data', 1, /data exists, and was left as it is/);
  await assertRefused('cometgw.yaml', 1, /exists, and was left as it is/);
  await assertRefused('no/such/parent', 1, /parent folder must exist/);
  fs.writeFileSync(inDir(gateway, 'data', 'history.db'), 'not a database');
  await assertRefused('backup', 1, /is damaged/);
  gateway.write({ data_dir: undefined, routes: [{ channel: '/feed', subscribe: 'anyone' }] });
  await assertRefused('backup', 2, /has no data_dir/);
});

const fedFromQueue = (name, more) =>
  settingsFor(`VirtualTopic.${name}`, { source_queue: `Consumer.{instance}.VirtualTopic.${name}`, ...more });

test('a route that read its source_queue without being durable for a while has a gap', async (t) => {
  const gateway = await startGateway(t, fedFromQueue('lapse'));
  const [cursor] = await store(t, gateway, 1);
  await gateway.restart(fedFromQueue('lapse', { persistence: 'memory' }));
  await store(t, gateway, 1);
  await gateway.restart(fedFromQueue('lapse'));
  assert.equal(await recovers(t, gateway, cursor), false);
});

test('an instance name that leads to another source_queue is a gap', async (t) => {
  const gateway = await startGateway(t, { ...fedFromQueue('renamed'), instance: 'one' });
  const [cursor] = await store(t, gateway, 1);
  await gateway.restart();
  assert.equal(await recovers(t, gateway, cursor), true);
  await gateway.restart({ instance: 'other' });
  assert.equal(await recovers(t, gateway, cursor), false);
});
