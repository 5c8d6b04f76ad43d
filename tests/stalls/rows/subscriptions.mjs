// Subscriptions that are many, or that overlap.

import { times } from '../../bench/lib/format.mjs';
import { assertOk, newSession, range } from '../../e2e/lib/index.mjs';
import { channels, count, isTaken, openClient, receipt } from '../clients.mjs';
import { costsInTurns } from '../measure.mjs';
import { OPEN } from '../trial.mjs';

/** One connection makes session after session, each with 1,000 long names. Together they would not fit the cap. */
export async function hoard(trial, [sessions, limit] = trial.size([600, '256MB'], [12, '8MB'])) {
  const gateway = await trial.startGateway({
    limits: { total_subscribed: limit },
    routes: [{ channel: '/rooms/*', ...OPEN }],
  });
  await trial.watch(gateway);
  const client = newSession(trial, gateway);
  let taken = 0;
  for (let n = 0; n < sessions; n++) {
    assertOk(await client.handshake());
    taken += isTaken(await client.trySubscribe(channels(`/rooms/${'x'.repeat(990)}${n}-`, 1000)), 429);
    client.heard.length = 0;
  }
  const finding = `${taken} of ${sessions} sessions get their 1,000 long names, with \`total_subscribed: ${limit}\``;
  trial.expect(finding, taken > 0 && taken < sessions, 'some, and 429 for the rest');
}

/** A gateway whose sessions each subscribe in that `order`. Its `work` gives all of them a few messages. */
async function subscribedInOrder(trial, order) {
  const gateway = await trial.startGateway({ routes: [{ channel: '/rooms/*', history: { messages: 10 }, ...OPEN }] });
  const clients = [];
  while (clients.length < trial.size(1000, 3)) {
    clients.push(await openClient(trial, gateway));
    for (const subscription of order) await clients.at(-1).subscribe(subscription);
  }
  let sent = 0;
  async function work() {
    const batch = range(20, () => ({ channel: '/rooms/other', data: ++sent }));
    const writer = await openClient(trial, gateway); // a new one stays within its publish rate
    (await writer.sendBatch(batch)).forEach(assertOk);
    await Promise.all([writer.disconnect(), ...clients.map((client) => receipt(client, sent))]);
    return batch.length * clients.length;
  }
  return { gateway, pid: gateway.pid, work };
}

/** Sessions subscribe to 999 channels and then a pattern. They get messages, and the same file is reloaded. */
async function pattern(trial) {
  const many = channels('/rooms/', 999);
  const [first, last] = [
    await subscribedInOrder(trial, ['/rooms/*', many]),
    await subscribedInOrder(trial, [many, '/rooms/*']),
  ];
  const [ifFirst, ifLast] = await costsInTurns(
    [first, last],
    trial.size({ turns: 5, turnMs: 300 }, { turns: 1, turnMs: 0 }),
  );
  const finding = `a delivery costs ${times(ifLast / ifFirst)} times as much as with the pattern first`;
  trial.expectSpeed(finding, ifLast <= 2 * ifFirst, 'at most 2');

  await trial.watch(last.gateway);
  let deliveries = 0;
  for (let round = 0; round < trial.size(3, 1); round++) {
    await last.gateway.reload();
    for (let n = 0; n < 10; n++) deliveries += await last.work();
  }
  trial.expect(`${count(deliveries)} deliveries between reloads`);
}

export const rows = { subscriptions: hoard, pattern };
