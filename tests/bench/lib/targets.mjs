// What cometgw aims for on real traffic, and whether the results reach it.

import { P99_LIMIT_MS } from './chat.mjs';
import { figure, nameOf, table, times, verdict } from './format.mjs';
import * as read from './results.mjs';
import { REAL } from './transports.mjs';

const { bytesPerClient, cpuUs, isComplete, p99Ms, wireBytes } = read;

const UNKNOWN = 'not measured';

/** The most that a figure of `ours` may be, as a multiple of the peer's; or `kilobytes` outright. */
const ROOMS = [
  { title: 'WebSocket', transport: 'websocket', peer: 'bun', A: 0.75, B: 0.7, memory: 1 },
  { title: 'WebSocket without io_uring', transport: 'websocket', ours: 'cometgw-no-uring', peer: 'bun', A: 0.95, B: 0.85 },
  { title: 'WebSocket with TLS', transport: 'websocket-tls', peer: 'bun', A: 0.9, B: 0.95, kilobytes: 13 },
  { title: 'Long-polling', transport: 'long-polling', peer: 'nchan', A: 0.7, B: 1, memory: 0.7 },
  { title: 'Long-polling with TLS', transport: 'long-polling-tls', peer: 'nchan', A: 0.6, B: 1, memory: 1 },
];

/** A gateway that fell behind has done less work, so it misses whatever its figure. */
function judge(entry, value, limit, unit = '') {
  if (Number.isNaN(value)) return `${UNKNOWN} (${limit}${unit})`;
  const shown = `${unit ? figure(value) : times(value)}${unit} (${limit}${unit})`;
  return isComplete(entry) ? `${shown} ${verdict(value <= limit)}` : `${shown} ${verdict(false)}: fell behind`;
}

/** Over the lowest of `others`, all of which must have been measured. */
const over = (measure, ours, others, limit) => judge(ours, measure(ours) / Math.min(...others.map(measure)), limit);

function roomsRow(results, { title, transport, ours = 'cometgw', peer, memory, kilobytes, ...limits }) {
  const find = (workload, name) => results.find(workload, transport, name);
  const cell = (measure, workload, limit) => over(measure, find(workload, ours), [find(workload, peer)], limit);
  const outright = kilobytes && judge(find('B', ours), bytesPerClient(find('B', ours)) / 1000, kilobytes, ' KB');
  const size = memory ? cell(bytesPerClient, 'B', memory) : outright;
  return [`${title}, over ${nameOf(peer)}`, cell(cpuUs, 'A', limits.A), cell(cpuUs, 'B', limits.B), size ?? ''];
}

function documentRows(results) {
  const find = (name) => results.find('F', undefined, name);
  const [ours, plain] = [find('cometgw-compressed'), find('cometgw')];
  const peers = [find('bun-compressed'), find('centrifugo-compressed')];
  return [
    ['F compressed: CPU, over the better of Bun and Centrifugo', over(cpuUs, ours, peers, 0.5)],
    ['F compressed: memory, over the better of Bun and Centrifugo', over(bytesPerClient, ours, peers, 1)],
    ['F compressed: bytes both ways, over uncompressed', over(wireBytes, ours, [plain], 0.5)],
    ['F compressed: CPU, over uncompressed', over(cpuUs, ours, [plain], 1.15)],
  ];
}

function stompRows(results) {
  const [ours, bayeux, broker] = ['gateway-stomp', 'websocket', 'stomp'].map((name) => results.find('C', undefined, name));
  return [
    ['C by STOMP: CPU, over Bayeux on a WebSocket', over(cpuUs, ours, [bayeux], 1.1)],
    ['C by STOMP: CPU of broker and gateway, over the broker alone', over(read.wholeCpuUs, ours, [broker], 0.4)],
    ['C by STOMP: memory of an idle client', judge(ours, bytesPerClient(ours) / 1000, 2, ' KB')],
  ];
}

function amfRows(results) {
  const [ours, plain] = ['gateway-amf', 'stream'].map((name) => results.find('amf', undefined, name));
  return [
    ['C by streaming AMF: CPU, over the plain stream', over(cpuUs, ours, [plain], 1.5)],
    ['C by streaming AMF: threads, over those without clients', judge(ours, ours?.threads / ours?.emptyThreads, 1)],
  ];
}

/** By the worst storm, of full and of resumed handshakes. */
function stormRow(results, transport) {
  const entry = results.find('storm', transport, 'cometgw');
  const worstMs = entry ? Math.max(...read.byRound(p99Ms, entry)) : NaN;
  return [`Storm, ${nameOf(transport)}: p99 of those who stay`, judge(entry, worstMs, P99_LIMIT_MS, ' ms')];
}

export function identityRows(results) {
  const row = (title, workload, transport, limit) => {
    const [on, off] = ['identity on', 'identity off'].map((name) => results.find(workload, transport, name));
    const ratio = on ? read.median(read.ratiosByRound(cpuUs, on, off)) : NaN;
    return [`Events and 10,000 revocations, over neither: CPU, ${title}`, judge(on, ratio, limit)];
  };
  return [
    row('A, long-polling', 'identity', 'long-polling', 1.05),
    row('A, WebSocket', 'identity', 'websocket', 1.05),
    row('a handshake', 'identity-handshake', 'long-polling', 1.2),
  ];
}

export function targets(results) {
  const rooms = ROOMS.map((row) => roomsRow(results, row));
  const storms = ['websocket-tls', 'long-polling-tls'].map((transport) => stormRow(results, transport));
  return [
    table(['cometgw (target: at most)', 'CPU, A', 'CPU, B', 'Memory, B'], rooms),
    table(['Measure', 'Result (target: at most)'], [...documentRows(results), ...stompRows(results), ...amfRows(results), ...storms, ...identityRows(results)]),
  ];
}

/** The target is that no p99 is worse than an earlier commit's. */
export function baseline(results) {
  const row = (workload, transport) => {
    const [ours, theirs] = ['cometgw', 'baseline'].map((name) => results.find(workload, transport, name));
    if (!ours || !theirs) return null;
    const rounds = read.byRound(p99Ms, theirs);
    const earlier = `${figure(p99Ms(theirs))} (${figure(Math.min(...rounds))}–${figure(Math.max(...rounds))})`;
    const ratios = [cpuUs, bytesPerClient].map((measure) => times(measure(ours) / measure(theirs)));
    const cells = [figure(p99Ms(ours)), earlier, verdict(!read.hasWorseTail(ours, theirs)), ...ratios];
    return [`${workload}, ${nameOf(transport)}`, theirs.version, ...cells];
  };
  const rows = ['A', 'B'].flatMap((workload) => REAL.map((transport) => row(workload, transport)));
  const headings = ['', 'Baseline', 'p99 ms:', 'Its p99 ms (range):', 'No worse', 'CPU over it:', 'Memory over it:'];
  return [table(headings, rows)];
}
