// The bystander: a process of its own that uses the gateway at a steady rate, whatever the gateway does. It prints
// "ready", and after SIGUSR2 a line of JSON: for each kind of work, every `{due, ms}` or `{due, error}`.
//
// Its one argument is JSON:
//   url, adminUrl   the gateway's
//   channel         where it publishes numbered messages, and reads them
//   joins           if given, new sessions subscribe to new channels below this one
//   probeMs         how long /healthz may take

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { openSession, openSubscriber, range, request, until } from '../e2e/lib/index.mjs';
import { now } from './measure.mjs';

/** Several, so that each worker is likely to have one. */
const READERS = 6;
/** Messages that are not timed: a broker's first ones are slow. */
const WARM_UP = 200;
const STRAGGLERS_MS = 5000;

const { url, adminUrl, channel, joins, probeMs } = JSON.parse(process.argv[2]);
const forever = { after() {} };
const options = { transport: 'websocket', headers: { 'X-Forwarded-For': '192.0.2.1' } };

const writer = (await openSession(forever, { url }, options)).listen();
const readers = await Promise.all(range(READERS, () => openSubscriber(forever, { url }, channel, options)));
for (let n = 0; n < WARM_UP; n++) await writer.publish(channel, 'warm-up');
await Promise.all(readers.map((reader) => reader.receive(WARM_UP)));
for (let n = 1; joins && n <= 5; n++) await join(-n);

/** For each reader, what to call when a number arrives. One that comes after a higher number never counts. */
const awaited = readers.map((reader) => {
  const arrivals = new Map();
  let last = -1;
  reader.deliver = ({ data }) => data.n > last && arrivals.get((last = data.n))();
  return arrivals;
});

function exchange(n) {
  const arrivals = awaited.map((each) => new Promise((resolve) => each.set(n, resolve)));
  return Promise.all([writer.publish(channel, { n }), ...arrivals]);
}

async function join(n) {
  const session = await openSession(forever, { url }, options);
  await session.subscribe(`${joins}/new${n}`);
  await session.disconnect();
  session.vanish();
}

async function probe() {
  assert.equal((await request(`${adminUrl}/healthz`, { timeout: probeMs })).status, 200, '/healthz failed');
}

let running = true;
process.on('SIGUSR2', () => (running = false));

/** Starts `work` on a fixed schedule, and times it from when it was due, so that a stall cannot hide. */
async function repeat(perSecond, work) {
  const [began, samples] = [now(), []];
  let open = 0;
  for (let n = 0; running; n++) {
    const due = began + (n * 1000) / perSecond;
    if (due > now()) await sleep(due - now());
    samples[n] = { due, error: 'it never arrived' };
    open++;
    work(n)
      .then(() => (samples[n] = { due, ms: Math.max(0, now() - due) }))
      .catch((failure) => (samples[n].error = failure.message.split('\n')[0]))
      .finally(() => open--);
  }
  await until('the stragglers', () => open === 0, { timeout: STRAGGLERS_MS }).catch(() => {});
  return samples;
}

console.log('ready');
const [messages, sessions, probes] = await Promise.all([
  repeat(100, exchange),
  joins ? repeat(5, join) : [],
  repeat(5, probe),
]);
console.log(JSON.stringify({ messages, sessions, probes }));
