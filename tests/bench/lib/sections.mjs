// The generated parts of the manual. Each takes the results and gives its paragraphs, which may be empty.

import { barChart } from './charts.mjs';
import { figure, nameOf, table, times } from './format.mjs';
import * as read from './results.mjs';
import { AGAINST_PLAIN, targets } from './targets.mjs';
import { ALL, PLAIN as TRANSPORTS } from './transports.mjs';

const { bytesPerClient, cpuUs, drainRate, highestRate, p50Ms, p99Ms } = read;

const SERVERS = ['cometgw', 'cometd', 'faye', 'nchan', 'floor'];
const CLIMBERS = ['cometgw', 'cometgw-2', 'cometd'];
const [KB, MB] = [1000, 1e6];

const count = (value) => value.toLocaleString('en-US');
const unique = (values) => [...new Set(values.filter(Boolean))];

/** What `make` gives for each entry that exists among `names`, on each transport. */
const eachEntry = (results, workload, names, make) =>
  ALL.flatMap((transport) => names.map((name) => results.find(workload, transport, name)))
    .filter(Boolean)
    .map(make);

function rangeOf(measure, entry) {
  const values = entry.windows.map((window) => measure({ windows: [window] }));
  return `${figure(Math.min(...values))}–${figure(Math.max(...values))}`;
}

function headline(results) {
  const rows = TRANSPORTS.map((transport) => {
    const cells = SERVERS.slice(0, -1).map((name) => {
      const [cpu, bytes] = [
        cpuUs(results.find('A', transport, name)),
        bytesPerClient(results.find('B', transport, name)),
      ];
      return Number.isFinite(cpu + bytes) && `${figure(cpu)} µs, ${figure(bytes / KB)} KB`;
    });
    return cells.every(Boolean) && [nameOf(transport), ...cells];
  });
  return [table(['CPU a delivery, memory a client', ...SERVERS.slice(0, -1).map((name) => `${nameOf(name)}:`)], rows)];
}

function rooms(results) {
  const row = (entry) => [
    nameOf(entry.transport),
    nameOf(entry.name) + (read.isComplete(entry) ? '' : ' (fell behind)'),
    figure(cpuUs(entry)),
    rangeOf(cpuUs, entry),
    figure(p50Ms(entry)),
    figure(p99Ms(entry)),
    entry.workload === 'A' ? times(read.deliveriesPerResponse(entry)) : figure(bytesPerClient(entry) / KB),
  ];
  return [
    ['A', 'Deliveries a response:'],
    ['B', 'KB an idle client:'],
  ].map(([workload, lastHeading]) => {
    const clients = results.entries.find((entry) => entry.workload === workload)?.clients ?? 0;
    const headings = [`${workload}: ${count(clients)} clients`, 'Server', 'CPU µs:', 'Range:', 'p50 ms:', 'p99 ms:'];
    return table([...headings, lastHeading], eachEntry(results, workload, [...SERVERS, 'cometgw-no-uring', 'bun', 'centrifugo'], row));
  });
}

function brokered(results) {
  const rows = results.entries
    .filter(({ workload }) => ['C', 'D'].includes(workload))
    .sort((a, b) => a.workload.localeCompare(b.workload))
    .map((entry) => {
      const direct = entry.name === 'stomp';
      return [
        entry.workload,
        `${count(entry.clients)} on ${direct ? 'the broker, STOMP over WebSocket' : `cometgw, ${nameOf(entry.name)}`}`,
        direct ? '' : figure(cpuUs(entry)),
        figure(read.wholeCpuUs(entry)),
        figure(read.wholeBytes(entry) / MB),
        figure(p50Ms(entry)),
        figure(p99Ms(entry)),
      ];
    });
  return [table(['', 'Clients', 'Gateway CPU µs:', 'Whole CPU µs:', 'Whole MB:', 'p50 ms:', 'p99 ms:'], rows)];
}

function limit(results) {
  const rows = eachEntry(results, 'E', CLIMBERS, (entry) => {
    const step = read.bestStep(entry);
    const cores = (time) => times(time / step?.wallUs);
    const costs = [cores(step?.cpuUs[0]), cores(step?.loadCpuUs)];
    return [nameOf(entry.transport), nameOf(entry.name), figure(highestRate(entry)), figure(step?.p99Ms), ...costs];
  });
  return [table(['Transport', 'Server', 'Deliveries a second:', 'p99 ms:', 'Server cores:', 'Generator cores:'], rows)];
}

const STEPS = [
  ['Clients, 1,000 to 10,000', 'usual', 'clients'],
  ['Channels, 100 to 1,000', 'usual', 'channels'],
  ['Wildcard subscriptions, 1,000 to 10,000', 'patterns', 'more-patterns'],
  ['Routes, 100 to 1,000', 'routes', 'more-routes'],
  ['Payload, 6.4 KB to 64 KB', 'payload', 'more-payload'],
  ['A token on every request', 'usual', 'tokens'],
  ['Acknowledgements', 'usual', 'acks'],
  ['TLS', 'usual', 'tls'],
  ['A second worker', 'usual', 'two-workers'],
  ['Two workers, and a new connection after the handshake', 'two-workers', 'wrong-worker'],
];

function scaling(results) {
  const row = (label, from, to, measure) => {
    const pairs = TRANSPORTS.map((way) => [from, to].map((name) => measure(results.find('scaling', way, name))));
    const cells = pairs.flatMap(([a, b]) => [`${figure(a)} → ${figure(b)}`, times(b / a)]);
    return pairs.flat().some(Number.isFinite) && [label, ...cells];
  };
  const headings = TRANSPORTS.flatMap((transport) => [`${nameOf(transport)}:`, 'Ratio:']);
  const storm = [
    row('CPU µs a client', 'usual', 'clients', (entry) => entry?.storm?.cpuUs[0] / entry?.clients),
    row('ms until all are back', 'usual', 'clients', (entry) => entry?.storm?.wallUs / 1000),
  ];
  return [
    table(
      ['CPU µs a delivery', ...headings],
      STEPS.map((step) => row(...step, cpuUs)),
    ),
    table(['1,000, then 10,000 clients reconnect at once', ...headings], storm),
  ];
}

function persistence(results) {
  const cells = (entry) => [figure(drainRate(entry)), rangeOf(drainRate, entry)];
  const rows = AGAINST_PLAIN.map(([kind, mode, plain]) => {
    const pair = [`${kind}-${mode}`, plain].map((name) => results.find('persistence', undefined, name));
    return pair.every(Boolean) && [kind, `\`${mode}\``, ...pair.flatMap(cells)];
  });
  return [table(['Route', '`persistence`', 'cometgw, messages a second:', 'Range:', 'Plain proton:', 'Range:'], rows)];
}

/** From workload B, whose cold caches and small fan-out make a delivery dearest. */
function sizing(results) {
  const [clients, busyShare] = [10_000, 0.7];
  const rows = eachEntry(results, 'B', ['cometgw'], (entry) => [
    nameOf(entry.transport),
    `${figure(cpuUs(entry))} µs`,
    figure((busyShare * 1e6) / cpuUs(entry)),
    `${figure(entry.emptyBytes[0] / MB)} MB + ${figure(bytesPerClient(entry) / KB)} KB a client`,
    `${times((clients * cpuUs(entry)) / 1e6)} cores, ${figure((entry.emptyBytes[0] + clients * bytesPerClient(entry)) / MB)} MB`,
  ]);
  const headings = ['Transport', 'CPU a delivery:', `Deliveries a second on a core that is ${busyShare * 100}% busy:`];
  return [table([...headings, 'Memory:', `${count(clients)} clients, a message a second each:`], rows)];
}

function machine({ entries }) {
  const row = (label, values) => unique(values).length > 0 && [label, unique(values).join('; ')];
  const versions = (name) => entries.filter((entry) => entry.name === name).map(({ version }) => version);
  const rows = [
    row(
      'Machine',
      entries.map(({ run }) => run.machine),
    ),
    row(
      'Runs',
      entries.map(({ run }) => `${run.date}, \`${run.command}\``),
    ),
    ...SERVERS.map((name) => row(nameOf(name), versions(name))),
    row(
      'ActiveMQ Classic',
      entries.map(({ broker }) => broker),
    ),
  ];
  return [table(['', 'Measured on'], rows)];
}

export const SECTIONS = { headline, targets, rooms, brokered, limit, scaling, persistence, sizing, machine };

function chart(results, title, workloads, names, measure) {
  const groups = workloads.flatMap((workload) =>
    TRANSPORTS.map((transport) => ({
      title: `${workload}, ${nameOf(transport)}`,
      bars: names.map((name) => ({ label: nameOf(name), value: measure(results.find(workload, transport, name)) })),
    })),
  );
  return { title, svg: barChart(title, groups) };
}

/** By the section that shows them, and by file name. */
export const charts = (results) => ({
  rooms: {
    cpu: chart(results, 'CPU a delivery, in µs (less is better)', ['A', 'B'], SERVERS, cpuUs),
    memory: chart(
      results,
      'Memory an idle client, in KB (less is better)',
      ['B'],
      SERVERS,
      (e) => bytesPerClient(e) / KB,
    ),
  },
  limit: { rate: chart(results, 'Deliveries a second within 100 ms (more is better)', ['E'], CLIMBERS, highestRate) },
});
