// Many callbacks of one durable topic, a tenth of them dead or slow. Run by itself, it has 1,000 and judges memory too:
//
//   COMETGW=build/cometgw node tests/e2e/websub/crowd.mjs

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { startBroker } from '../lib/broker.mjs';
import { range, until } from '../lib/index.mjs';
import { accept, confirm, serveCalls, startWebSub, Subscriber } from './support.mjs';

const LONG = { timeout: 300_000 };

const FAULTS = [
  () => {},
  (call, response) => response.destroy(),
  (call, response) => response.writeHead(500).end(),
  (call, response) => setTimeout(accept, 1500, call, response),
];

/** Each round publishes `messages`. The last one has a SIGKILL in it. Resolves to the resident MB after each of the others. */
export async function runCrowd(t, broker, { callbacks, rounds, messages }) {
  const faultOf = (index) => index % 10 === 0 && FAULTS[(index / 10) % FAULTS.length];
  const received = range(callbacks, () => []);
  let [verified, gaps] = [0, 0];
  const origin = await serveCalls(t, (call, response) => {
    const index = Number(call.path.slice(1));
    if (call.method === 'GET') return (verified++, confirm(call, response));
    if (faultOf(index)) return faultOf(index)(call, response);
    received[index].push(Number(call.text));
    gaps += 'cometgw-gap' in call.headers;
    accept(call, response);
  });
  const topic = randomUUID();
  const routes = [{ channel: '/news', topic, subscribe: 'anyone', persistence: 'durable' }];
  const gateway = await startWebSub(t, { callbacks: [origin], retry: '2s' }, { brokers: { main: broker.settings }, data_dir: 'data', routes });
  for (const index of range(callbacks)) {
    assert.equal((await new Subscriber().ask(gateway, '/news', { callback: `${origin}/${index}`, secret: `secret ${index}` })).status, 202);
  }
  await until('every verification', () => verified === callbacks, LONG);

  const live = received.filter((list, index) => !faultOf(index));
  const peer = await broker.openPeer(t);
  const sizes = [];
  for (const round of range(rounds)) {
    const [from, to] = [round * messages + 1, (round + 1) * messages];
    const began = performance.now();
    await peer.burst({ topic, from, to });
    const crashes = round === rounds - 1;
    if (crashes) {
      await until('some of the round', () => live.some((list) => list.at(-1) >= from), { interval: 1 });
      await gateway.restart({}, 'SIGKILL');
    }
    await until(`message ${to} everywhere`, () => live.every((list) => list.includes(to)), LONG);
    // On a busy machine this server may read a call that has timed out, after its retry.
    for (const list of live) assert.deepEqual([...new Set(list)], range(to, (n) => n + 1));
    const repeats = live.flat().length - live.length * to;
    t.diagnostic(`${crashes ? 'after the crash' : `after ${to} messages`}: ${repeats} repeats`);
    if (crashes) break;
    sizes.push((await gateway.metric('process_resident_memory_bytes')) / 2 ** 20);
    t.diagnostic(`${live.length * messages} deliveries in ${Math.round(performance.now() - began)} ms; ${sizes.at(-1).toFixed(1)} MB`);
  }
  assert.equal(gaps, 0);
  return sizes;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  test('1,000 callbacks, a tenth of them dead or slow', async (t) => {
    const sizes = await runCrowd(t, await startBroker(t), { callbacks: 1000, rounds: 21, messages: 50 });
    assert.ok(sizes.at(-1) < 1.1 * sizes[9], `memory went from ${sizes[9]} to ${sizes.at(-1)} MB`);
  });
}
