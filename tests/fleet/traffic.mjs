// What a fleet puts on its topic, while one client in a hundred is replaced each second.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { becomes, onlineAt } from '../e2e/fleet/members.mjs';
import { tokenOf } from '../e2e/identity/tokens.mjs';
import { openSession, range } from '../e2e/lib/index.mjs';
import { Fleet, makeMany, SLOW } from './fleet.mjs';

const CLIENTS_A_ROOM = 20;
const TARGET = 100;

export async function tryTraffic(t, broker, { gateways, clients, seconds }) {
  const fleet = new Fleet(t, broker, [{ channel: '/room/{n}', subscribe: 'users', presence: true }]);
  await Promise.all(range(gateways, (index) => fleet.add(`gateway-${index}`)));
  const total = gateways * clients;
  const rooms = total / CLIENTS_A_ROOM;
  async function open(index) {
    const [user, room] = [`user-${index}`, `/room/${Math.floor(index / 3) % rooms}`];
    const session = await openSession(t, fleet.ready[index % gateways], { token: await tokenOf(user), transport: 'websocket' });
    await session.subscribe(room, { presence: true });
    return Object.assign(session.listen(), { user, room });
  }
  const sessions = await makeMany(total, open);

  const read = async () => ({
    ms: performance.now(),
    sent: await fleet.sum('cometgw_cluster_sent_total'),
    bytes: fleet.ready[0].link.bytesFromServer,
  });
  const before = await read();
  const changes = [];
  const stepMs = 100_000 / total;
  for (let done = 0; done < (seconds * 1000) / stepMs; done++) {
    await sleep(before.ms + done * stepMs - performance.now());
    changes.push(sessions.shift().disconnect());
    changes.push(open(total + done).then((session) => sessions.push(session)));
  }
  await Promise.all(changes);
  const after = await read();

  const truth = (room) => [...sessions.filter((each) => each.room === room).map(({ user }) => user).sort(), 0];
  for (const session of sessions.slice(-gateways)) await becomes(() => onlineAt(session, session.room), truth(session.room), SLOW);
  const rate = (field) => (1000 * (after[field] - before[field])) / (after.ms - before.ms);
  const replaced = (1000 * changes.length) / 2 / (after.ms - before.ms);
  t.diagnostic(`${gateways} gateways of ${clients} clients, with ${replaced.toFixed(0)} replaced a second`);
  t.diagnostic(`${rate('sent').toFixed(1)} messages a second on the topic; each gateway reads ${(rate('bytes') / 1000).toFixed(1)} kB a second`);
  sessions.forEach((session) => session.vanish());
  assert.ok(rate('sent') < TARGET);
}
