// The targets that were set for bare requests, against the Bayeux servers, Nchan and the floor.

import { P99_LIMIT_MS } from './chat.mjs';
import { figure, nameOf, table, times, verdict } from './format.mjs';
import { bytesPerClient, cpuUs, drainRate, highestRate, isComplete, p99Ms, wholeCpuUs } from './results.mjs';
import { PLAIN } from './transports.mjs';

const PEERS = ['cometd', 'faye', 'nchan', 'floor'];

/** The most that cometgw's figure may be, as a multiple of each of PEERS. */
const AGAINST_PEERS = [
  ['CPU', cpuUs, 'A', 'long-polling', [0.5, 0.25, 0.95, 1.75]],
  ['CPU', cpuUs, 'B', 'long-polling', [0.3, 0.2, 1.3, 2.25]],
  ['CPU', cpuUs, 'A', 'websocket', [0.4, 0.45, 0.65, 1.15]],
  ['CPU', cpuUs, 'B', 'websocket', [0.3, 0.33, 0.8, 1.15]],
  ['Memory', bytesPerClient, 'B', 'long-polling', [0.25, 0.7, 1]],
  ['Memory', bytesPerClient, 'B', 'websocket', [0.08, 0.15, 0.2]],
  ...PLAIN.flatMap((transport) => ['A', 'B'].map((load) => ['p99', p99Ms, load, transport, [0, 0, 0, 2]])),
];

/** The least share of the plain consumer's rate. */
export const AGAINST_PLAIN = [
  ['topic', 'none', 'plain-topic', 0.9],
  ['topic', 'memory', 'plain-topic', 0.9],
  ['topic', 'durable', 'plain-durable-topic', 0.5],
  ['queue', 'none', 'plain-queue', 0.9],
  ['queue', 'durable', 'plain-queue', 0.5],
];

/** A long-polling target holds twice: for bare requests, as it was set, and for a browser's. */
const withBare = ([what, measure, workload, transport, limits]) =>
  (transport === 'long-polling' ? ['long-polling-bare', transport] : [transport]).map((each) => {
    return [what, measure, workload, each, limits];
  });

export function olderTargets(results) {
  const rows = AGAINST_PEERS.flatMap(withBare).map(([what, measure, workload, transport, limits]) => {
    const of = (name) => measure(results.find(workload, transport, name));
    const cells = PEERS.map((peer, index) => {
      const ratio = of('cometgw') / of(peer);
      if (!limits[index] || Number.isNaN(ratio)) return '';
      return `${times(ratio)} (${limits[index]}) ${verdict(ratio <= limits[index])}`;
    });
    return cells.some(Boolean) && [`${what}, ${workload}, ${nameOf(transport)}`, ...cells];
  });
  return [table(['cometgw over the peer (target: at most)', ...PEERS.map(nameOf)], rows)];
}

const atMost = (what, ratio, limit) =>
  !Number.isNaN(ratio) && [what, times(ratio), `at most ${limit}`, verdict(ratio <= limit)];

const atLeast = (what, ratio, limit) =>
  !Number.isNaN(ratio) && [what, times(ratio), `at least ${limit}`, verdict(ratio >= limit)];

function inTime(entry) {
  if (!entry) return null;
  const result = `${figure(p99Ms(entry))} ms${isComplete(entry) ? '' : ', incomplete'}`;
  const met = isComplete(entry) && p99Ms(entry) < P99_LIMIT_MS;
  return [`p99, ${entry.workload}, ${nameOf(entry.name)}`, result, `under ${P99_LIMIT_MS} ms`, verdict(met)];
}

export function otherTargets(results) {
  const fed = (name, workload = 'C') => results.find(workload, undefined, name);
  const rate = (transport, name) => highestRate(results.find('E', transport, name));
  const drain = (name) => drainRate(results.find('persistence', undefined, name));
  const streams = ['eventsource', 'stream'];
  const rows = [
    ...[...streams.map((way) => fed(way)), fed('websocket', 'D')].map(inTime),
    ...streams.map((way) =>
      atMost(`CPU, C, ${nameOf(way)} over WebSocket`, cpuUs(fed(way)) / cpuUs(fed('websocket')), 1.5),
    ),
    atMost(
      'CPU, C, broker and gateway over broker alone',
      wholeCpuUs(fed('websocket')) / wholeCpuUs(fed('stomp')),
      0.5,
    ),
    ...PLAIN.map((way) =>
      atLeast(`Rate, E, ${nameOf(way)}, over CometD`, rate(way, 'cometgw') / rate(way, 'cometd'), 2),
    ),
    ...AGAINST_PLAIN.map(([kind, mode, plain, share]) =>
      atLeast(`Rate, ${kind} with \`${mode}\`, over plain proton`, drain(`${kind}-${mode}`) / drain(plain), share),
    ),
  ];
  return [table(['Measure', 'Result:', 'Target', ''], rows)];
}
