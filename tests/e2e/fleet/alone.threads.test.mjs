// Presence and the list of gateways on one that has no `cluster`, and what `check` says of that key.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { attach } from '../../../gateway/client/cometgw.js';
import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { fileScope, NOTICES, openEvents, openSubscriber, prepareGateway, range, startGateway, startRelay } from '../lib/index.mjs';
import { openCometD } from '../lib/stock.mjs';
import { ask, becomes, join, onlineAt } from './members.mjs';

const ROOMS = { channel: '/rooms/{room}', subscribe: 'anyone', publish: 'anyone', presence: true };
const STAFF = { channel: '/staff', subscribe: { claims: { staff: true } }, presence: true };
const PLAIN = { channel: '/plain', subscribe: 'anyone', publish: 'anyone' };
const settings = { admin: true, auth: SHARED, routes: [ROOMS, STAFF, PLAIN], drain: '100ms' };
const gateway = await startGateway(fileScope(), settings);

test('a user counts once whatever their tabs, and the anonymous are a number', async (t) => {
  const alice = await join(t, gateway, '/rooms/a', 'alice');
  await alice.online('alice', 0);
  const name = 'b"ö<b>';
  const tabs = await Promise.all(range(4, () => join(t, gateway, '/rooms/a', name)));
  const guest = await join(t, gateway, '/rooms/a');
  await join(t, gateway, '/rooms/b', 'carol');
  await Promise.all([alice, guest, ...tabs].map((client) => client.online('alice', name, 1)));

  await Promise.all([guest, ...tabs.slice(1)].map((client) => client.disconnect()));
  await alice.online('alice', name, 0);
  await tabs[0].unsubscribe('/rooms/a');
  await alice.online('alice', 0);
  assert.deepEqual(
    alice.notices.filter(({ event }) => event !== 'anonymous'),
    [
      { event: 'members', channel: '/rooms/a', users: ['alice'], anonymous: 0 },
      { event: 'joined', channel: '/rooms/a', user: name },
      { event: 'left', channel: '/rooms/a', user: name },
    ],
  );
});

test('only who may subscribe, and asks, sees the members', async (t) => {
  const boss = await join(t, gateway, '/staff', 'boss', { staff: true });
  const quiet = await openSubscriber(t, gateway, [NOTICES, '/staff'], { token: await tokenOf('quiet', { staff: true }) });
  const outsider = await join(t, gateway, '/plain', 'outsider');
  assert.equal((await outsider.trySubscribe('/staff', { presence: true })).successful, false);
  await outsider.subscribe('/**', { presence: true });
  await boss.online('boss', 'quiet', 0);

  await quiet.subscribe('/plain');
  await boss.publish('/plain', 'last');
  for (const client of [outsider, quiet]) {
    await client.receiveThrough('last');
    assert.deepEqual(client.notices, []);
  }
  await quiet.subscribe('/staff', { presence: true });
  await becomes(() => onlineAt(quiet, '/staff'), ['boss', 'quiet', 0]);
});

test('a stream can ask too', async (t) => {
  const stream = await openEvents(t, `${gateway.url}/stream?channel=/rooms/s&presence=true`);
  await join(t, gateway, '/rooms/s', 'alice');
  await becomes(() => onlineAt(stream, '/rooms/s'), ['alice', 1]);
});

test('the helper keeps the list across sessions, also for a listener that comes later', async (t) => {
  const relay = await startRelay(t, gateway);
  const token = await tokenOf('alice');
  let helper;
  await openCometD(t, relay, { transport: 'websocket', prepare: (client) => (helper = attach(client, { token: () => token })) });
  await helper.subscribe('/rooms/h', () => {}).ready;
  let shown;
  helper.subscribe('/rooms/h', () => {}, { onPresence: (presence) => (shown = presence) });
  await becomes(() => shown, { users: ['alice'], anonymous: 0, unlisted: 0 });
  await Promise.all([join(t, gateway, '/rooms/h', 'bob'), join(t, gateway, '/rooms/h')]);
  await becomes(() => shown, { users: ['alice', 'bob'], anonymous: 1, unlisted: 0 });

  const other = await startGateway(t, { ...settings, routes: [{ ...ROOMS, presence: false }] });
  const carol = await join(t, other, '/rooms/h', 'carol');
  await other.reload({ routes: [ROOMS] });
  await carol.online('carol', 0);
  Object.assign(relay, { target: other }).cut();
  await becomes(() => shown, { users: ['alice', 'carol'], anonymous: 0, unlisted: 0 });
});

test("a quiet subscription's cursor keeps up with its route", async (t) => {
  const routes = [{ channel: '/news/{kind}', subscribe: 'anyone', publish: 'anyone', history: { messages: 8 } }];
  const busy = await startGateway(t, { routes, drain: '100ms' });
  const stream = await openEvents(t, `${busy.url}/stream?channel=/news/quiet`);
  const plain = await openSubscriber(t, busy, [NOTICES, '/news/quiet']);
  const stored = new Map();
  const storage = { getItem: (key) => stored.get(key) ?? null, setItem: (key, value) => stored.set(key, value) };
  const notices = [];
  let helper;
  const prepare = (client) => (helper = attach(client, { storage, onNotice: (notice) => notices.push(notice) }));
  await openCometD(t, busy, { transport: 'websocket', prepare });
  await helper.subscribe('/news/quiet', () => {}, { resume: true }).ready;

  const witness = await openSubscriber(t, busy, '/news/loud');
  for (const number of range(4)) await witness.publish('/news/loud', number);
  await witness.receive(4);
  const cursors = () => [stream.lastEventId, JSON.parse([...stored.values()][0])[0].cursor];
  const sent = witness.deliveries.map(({ ext }) => ext.cursor);
  await becomes(() => cursors().every((cursor) => sent.includes(cursor)), true, { timeout: 90_000 });
  await witness.publish('/news/quiet', 'last');
  await Promise.all([plain.receive(1), stream.receive(1)]);
  assert.deepEqual([plain.notices, stream.notices, notices], [[], [], []]);
});

test('it lists itself as the whole fleet', async () => {
  const { json } = await ask(gateway, 'GET', '/api/fleet');
  assert.deepEqual([json.topic, json.connected, json.gateways.length], [null, false, 1]);
  assert.deepEqual([json.gateways[0].self, json.gateways[0].state], [true, 'ready']);
});

test('check refuses a topic that is not the gateways\' alone', async (t) => {
  const brokers = { main: { url: 'amqp://127.0.0.1:1' } };
  const route = { channel: '/spy', topic: 'fleet', subscribe: 'anyone' };
  for (const [more, cause] of [
    [{ cluster: { topic: 'fleet' } }, /there is no broker/],
    [{ brokers, cluster: { topic: 'fleet.*' } }, /no variable or wildcard/],
    [{ brokers, cluster: { topic: 'fleet', broker: 'mian' } }, /the nearest is "main"/],
    [{ brokers, cluster: { topic: 'fleet' }, events: { topic: 'fleet' } }, /also events\.topic/],
    [{ brokers, cluster: { topic: 'fleet' }, routes: [route] }, /\/spy names cluster\.topic/],
  ]) {
    const { status, output } = await (await prepareGateway(t, more)).run('check');
    assert.notEqual(status, 0);
    assert.match(output, cause);
  }
});
