// A topic's producer runs far ahead of the gateway.

import assert from 'node:assert/strict';

import { NOTICES, openSession, openSubscriber, range, startRelay, until } from '../lib/index.mjs';
import { broker, OPEN, scenario } from './stage.mjs';

const LIMITS = { queue_size: '64MB' };
const LONG = { timeout: 120_000 };

/** A gateway behind a relay, and a subscriber of its one route. */
async function setUp(t, { id, start }, route) {
  const relay = await startRelay(t, broker);
  const routes = [{ channel: '/feed', topic: id, ...OPEN, ...route }];
  const gateway = await start(routes, { main: { url: relay.url }, limits: LIMITS });
  const reader = await openSubscriber(t, gateway, [NOTICES, '/feed'], { transport: 'websocket' });
  return { relay, gateway, reader };
}

const hasReached = (reader, last) => until(`message ${last}`, () => reader.deliveries.at(-1)?.data === last, LONG);

scenario('a burst behind a slow link arrives whole', async (t, stage) => {
  const { relay, reader } = await setUp(t, stage, { body: 'json' });
  const resume = relay.holdRequests();
  await stage.peer.burst({ topic: stage.id, from: 1, to: 4000, persistent: false });
  resume();
  await hasReached(reader, 4000);
  assert.deepEqual(reader.data(), range(4000, (n) => n + 1));
  assert.deepEqual(reader.notices, []);
});

if (broker.dialect === 'activemq') {
  // 64 MiB at 1 KiB a message, and the least that a window has.
  const FIRST_CREDIT = 65_600;

  scenario('what Classic may have discarded is a gap, and a flow that it keeps up with is none', async (t, stage) => {
    const { relay, gateway, reader } = await setUp(t, stage, { body: 'json', history: { messages: 100_000 } });
    const burst = (from, to) => stage.peer.burst({ topic: stage.id, from, to, persistent: false });
    for (let last = 10_000; last <= 70_000; last += 10_000) {
      await burst(last - 9999, last);
      await hasReached(reader, last);
    }
    assert.deepEqual([reader.deliveries.length, reader.notices], [70_000, []]);

    await gateway.restart();
    const late = await openSubscriber(t, gateway, [NOTICES, '/feed'], { transport: 'websocket' });
    const last = FIRST_CREDIT + 2000;
    const resume = relay.holdRequests();
    await burst(1, last);
    await hasReached(late, FIRST_CREDIT);
    assert.deepEqual(late.notices, [], 'a notice comes only once the broker discards no more');
    resume();
    await hasReached(late, last);
    await until('a gap at the old limit, and one where the new credit took hold', () => late.notices.length === 2);
    assert.deepEqual(new Set(late.notices.map(({ event }) => event)), new Set(['gap']));
    assert.equal(late.deliveries.length, FIRST_CREDIT + 1000);
    await burst(last + 1, last + 1);
    await hasReached(late, last + 1);

    const replay = async ({ ext }) =>
      (await (await openSession(t, gateway)).subscribe('/feed', { replay: { '/feed': ext.cursor } })).ext.recovered;
    assert.equal(await replay(late.deliveries[FIRST_CREDIT - 1]), false);
    assert.equal(await replay(late.deliveries.at(-1)), true);
  });
}
