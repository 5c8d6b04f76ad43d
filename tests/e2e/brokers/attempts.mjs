// What a queue route may take from the broker, how it counts attempts, and when a settlement counts as done.

import assert from 'node:assert/strict';

import {
  assertRefused,
  NOTICES,
  openSession,
  openSubscriber,
  range,
  serve,
  startRelay,
  until,
} from '../lib/index.mjs';
import { broker, deadLetters, metricReaches, OPEN, queueScenario, scenario, wasRejected } from './stage.mjs';

const jobs = (queue, more) => ({ channel: '/jobs', queue, ...OPEN, ...more });
const MANUAL = { confirm: 'manual' };

const trySettle = (worker, verb, index = -1) =>
  worker.tryPublish(NOTICES, { [verb]: worker.deliveries.at(index).ext.delivery });

/** Releases the first `count` deliveries, whichever worker gets them. Resolves to their `ext.attempt`. */
async function release(workers, count) {
  const released = [];
  const unreleased = (worker) => worker.deliveries.length > 0 && !released.includes(worker.deliveries.at(-1));
  while (released.length < count) {
    const worker = await until(`delivery ${released.length + 1}`, () => workers.find(unreleased));
    released.push(worker.deliveries.at(-1));
    assert.equal((await trySettle(worker, 'release')).successful, true);
  }
  return released.map(({ ext }) => ext.attempt);
}

for (const sessions of [1, 2]) {
  queueScenario(`${sessions} sessions release a job until max_attempts rejects it`, async (t, { id, peer, start }) => {
    const gateway = await start([jobs(id, { ...MANUAL, max_attempts: 4 })]);
    const workers = await Promise.all(range(sessions, () => openSubscriber(t, gateway, '/jobs', { ack: true })));
    await peer.send({ queue: id, text: `${id} fails` });
    assert.deepEqual(await release(workers, 4), [1, 2, 3, 4]);
    await wasRejected(peer, id, `${id} fails`);
    await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason: 'max_attempts' });
    assert.ok(workers.every((worker) => worker.deliveries.length > 0));
  });
}

queueScenario('attempts are counted across page loads, if the page was handed the job', async (t, { id, peer, start }) => {
  const gateway = await start([jobs(id, { ...MANUAL, prefetch: 1, max_attempts: 3 })]);
  await peer.send({ queue: id, text: `${id} crashes its page` });
  for (const attempt of [1, 2, 3]) {
    const glance = await openSession(t, gateway);
    await glance.subscribe('/jobs');
    await glance.disconnect();
    const page = await openSubscriber(t, gateway, '/jobs', { ack: true });
    await page.receive(1);
    assert.equal(page.deliveries[0].ext.attempt, attempt);
    await page.disconnect();
  }
  await wasRejected(peer, id, `${id} crashes its page`);
});

// Classic has no limit for AMQP consumers, nor has a classic queue of RabbitMQ.
const deliveryLimit = { artemis: 10, rabbitmq4: 21 }[broker.dialect];
if (deliveryLimit) {
  scenario("without max_attempts, releases count towards the broker's own limit", async (t, { id, peer, start }) => {
    peer.queueType = 'quorum';
    const worker = await openSubscriber(t, await start([jobs(id, MANUAL)]), '/jobs', { ack: true });
    await peer.send({ queue: id, text: `${id} fails` });
    assert.equal((await release([worker], deliveryLimit)).at(-1), deliveryLimit);
    await deadLetters.receiveThrough(`${id} fails`);
  });
}

if (broker.dialect === 'rabbitmq4') {
  for (const connects of [false, true]) {
    const how = connects ? 'connect once' : 'never connect';
    scenario(`pages that ${how} do not use up a quorum queue's delivery limit`, async (t, { id, peer, start }) => {
      peer.queueType = 'quorum';
      const gateway = await start([jobs(id)]);
      await peer.burst({ queue: id, from: 1, to: 10 });
      for (let load = 0; load < 25; load++) {
        const page = await openSession(t, gateway, { ack: true });
        await page.subscribe('/jobs');
        if (connects) {
          await page.connectNow();
          const taken = async () => (await gateway.metric('cometgw_deliveries_total')) >= 10 * (load + 1);
          await until(`the jobs to wait for page ${load}`, taken);
        }
        await page.disconnect();
        assert.deepEqual(page.deliveries, []);
      }
      const worker = await openSubscriber(t, gateway, '/jobs', { ack: true });
      assert.equal(new Set(await worker.receive(10)).size, 10);
      assert.deepEqual(new Set(worker.deliveries.map(({ ext }) => ext.attempt)), new Set([1]));
    });
  }
}

scenario('a subscribe that ends refused takes nothing from a queue', async (t, { id, peer, start }) => {
  const held = [];
  const webhook = await serve(t, (request, response) => held.push(response));
  const routes = [jobs(id, { persistence: 'none' }), { channel: '/guarded', subscribe: 'webhook' }];
  const gateway = await start([...routes, { ...jobs(`${id}.other`), channel: '/other' }], { auth: { webhook } });
  await peer.send({ queue: id, text: 'kept' });
  const client = await openSubscriber(t, gateway, []);
  const reply = client.trySubscribe(['/jobs', '/guarded']);
  const response = await until('the webhook to be asked', () => held[0]);
  // Links attach in order, so the first has had its chance once a later one has delivered.
  await peer.send({ queue: `${id}.other`, text: 'later' });
  await (await openSubscriber(t, gateway, '/other')).receive(1);
  response.writeHead(403).end();
  assertRefused(await reply, 403);
  await gateway.stop();
  await peer.send({ queue: id, text: 'the end' });
  assert.deepEqual(await (await peer.listen({ queue: id })).receiveThrough('the end'), ['kept', 'the end']);
});

queueScenario('an accept succeeds only once the broker has it', async (t, { id, peer, start }) => {
  const relay = await startRelay(t, broker);
  const gateway = await start([jobs(id, MANUAL)], { main: { url: relay.url } });
  const worker = await openSubscriber(t, gateway, [NOTICES, '/jobs'], { ack: true });
  for (const text of ['accepted', 'unknown', 'went back']) await peer.send({ queue: id, text });
  await worker.receive(3);
  assert.equal((await trySettle(worker, 'accept', 0)).successful, true);

  relay.loseResponses();
  const unknown = trySettle(worker, 'accept', 1);
  await until("the broker's answer to be lost", () => relay.bytesLost > 0);
  relay.refusing = true;
  relay.cut();
  assertRefused(await unknown, 504);
  await worker.notice('interrupted');
  assertRefused(await trySettle(worker, 'accept', 2), 404);

  relay.refusing = false;
  assert.deepEqual((await worker.receive(4)).slice(3), ['went back']);
  assert.equal(worker.deliveries[3].ext.attempt, 2);
});
