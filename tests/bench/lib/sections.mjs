// The generated parts of the manual. Each takes the results and gives its paragraphs, which may be empty.

import { barChart } from './charts.mjs';
import { figure, nameOf, table, times } from './format.mjs';
import { AGAINST_PLAIN, olderTargets, otherTargets } from './older-targets.mjs';
import * as read from './results.mjs';
import { runsOf } from './runs.mjs';
import { baseline, targets } from './targets.mjs';
import { PLAIN, REAL, SECURE } from './transports.mjs';

const { bytesPerClient, cpuUs, drainRate, highestRate, p50Ms, p99Ms } = read;

const PRODUCTS = ['cometgw', 'bun', 'centrifugo', 'nchan', 'cometd', 'faye'];
const SERVERS = ['cometgw', 'cometgw-no-uring', ...PRODUCTS.slice(1), 'floor'];
const DOCUMENT_SERVERS = ['cometgw', 'cometgw-compressed', 'bun-compressed', 'centrifugo-compressed'];
const CLIMBERS = ['cometgw', 'cometgw-2', 'cometd'];
const [KB, MB] = [1000, 1e6];

const count = (value) => value.toLocaleString('en-US');
const unique = (values) => [...new Set(values.filter(Boolean))];

/** The entries that exist among `names`, on each of `transports`. */
const entriesOf = (results, workload, names, transports = REAL) =>
  transports.flatMap((transport) => names.map((name) => results.find(workload, transport, name))).filter(Boolean);

const documentEntries = (results, names) => entriesOf(results, 'F', names, [undefined]);

const serverOf = (entry) =>
  nameOf(entry.name) + (read.isComplete(entry) ? '' : ' (fell behind)') + (entry.compiling ? ' (still compiling)' : '');

function rangeOf(measure, entry) {
  const values = read.byRound(measure, entry);
  return `${figure(Math.min(...values))}–${figure(Math.max(...values))}`;
}

function headline(results) {
  const cell = (transport, name) => {
    const [busy, quiet] = ['A', 'B'].map((workload) => results.find(workload, transport, name));
    return busy && quiet ? `${figure(cpuUs(busy))} µs, ${figure(bytesPerClient(quiet) / KB)} KB` : '';
  };
  const rows = PRODUCTS.map((name) => {
    const cells = REAL.map((transport) => cell(transport, name));
    return cells.some(Boolean) && [nameOf(name), ...cells];
  });
  return [table(['CPU a delivery, memory a client', ...REAL.map((transport) => `${nameOf(transport)}:`)], rows)];
}

function roomTables(results, transports) {
  const row = (entry) => [
    nameOf(entry.transport),
    serverOf(entry),
    figure(cpuUs(entry)),
    rangeOf(cpuUs, entry),
    figure(p50Ms(entry)),
    figure(p99Ms(entry)),
    ...(entry.workload === 'A'
      ? [times(read.deliveriesPerResponse(entry))]
      : [count(entry.clients), figure(bytesPerClient(entry) / KB)]),
  ];
  const lastHeadings = { A: ['Deliveries a response:'], B: ['Clients:', 'KB an idle client:'] };
  return Object.entries(lastHeadings).map(([workload, last]) => {
    const headings = [workload, 'Server', 'CPU µs:', 'Range:', 'p50 ms:', 'p99 ms:', ...last];
    return table(headings, entriesOf(results, workload, SERVERS, transports).map(row));
  });
}

const rooms = (results) => roomTables(results, REAL);
const bare = (results) => roomTables(results, ['long-polling-bare']);

function documents(results) {
  const rows = documentEntries(results, DOCUMENT_SERVERS).map((entry) => [
    serverOf(entry),
    figure(cpuUs(entry)),
    rangeOf(cpuUs, entry),
    ...[read.bytesIn, read.bytesOut, p99Ms].map((measure) => figure(measure(entry))),
    figure(bytesPerClient(entry) / KB),
    times(read.generatorCores(entry)),
  ]);
  const bytes = ['Bytes to a client:', 'Bytes back:'];
  return [table(['F', 'CPU µs:', 'Range:', ...bytes, 'p99 ms:', 'KB an idle client:', 'Generator cores:'], rows)];
}

/** One row for each storm. */
export function storm(results, names = ['cometgw']) {
  const rows = entriesOf(results, 'storm', names, SECURE).flatMap((entry) =>
    entry.windows.map(({ handshake, storm: { resumed, wallUs, cpuUs: [serverUs], loadCpuUs }, ...stayers }) => [
      names.length > 1 ? `${nameOf(entry.transport)}, ${entry.name}` : nameOf(entry.transport),
      handshake === 'full' ? 'full' : `${count(resumed)} of ${count(entry.movers)} resumed`,
      ...[wallUs / 1e6, serverUs / entry.movers, stayers.p50Ms, stayers.p99Ms].map(figure),
      times(loadCpuUs / wallUs),
    ]),
  );
  const costs = ['Seconds until all are back:', 'CPU µs a client:'];
  return [table(['Storm', 'TLS handshakes', ...costs, 'p50 ms:', 'p99 ms:', 'Generator cores:'], rows)];
}

function profiles(results) {
  const ours = ['cometgw', 'cometgw-no-uring', 'cometgw-compressed', 'identity on'];
  const rows = ['A', 'B', 'F', 'storm', 'identity']
    .flatMap((workload) => entriesOf(results, workload, ours, [...REAL, undefined]))
    .filter(({ profile }) => profile)
    .map(({ workload, transport, name, profile }) => [
      [workload, nameOf(transport)].filter(Boolean).join(', '),
      nameOf(name),
      profile.map(([part, percent]) => `${part} ${percent}%`).join(', '),
    ]);
  return [table(['Workload', 'Server', 'Where its time goes'], rows)];
}

function brokered(results) {
  const rows = ['C', 'D']
    .flatMap((workload) => entriesOf(results, workload, ['websocket', 'eventsource', 'stream', 'gateway-stomp', 'stomp'], [undefined]))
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

function amf(results) {
  const rows = entriesOf(results, 'amf', ['stream', 'gateway-amf', 'blazeds', 'blazeds-beyond'], [undefined]).map((entry) => [
    entry.name.startsWith('blazeds')
      ? serverOf({ ...entry, name: 'blazeds' }) + (entry.held ? '' : ' (not held)')
      : `cometgw, ${serverOf(entry)}`,
    count(entry.clients),
    `${count(entry.emptyThreads)} → ${count(entry.threads)}`,
    figure(cpuUs(entry)),
    rangeOf(cpuUs, entry),
    ...[read.wholeCpuUs(entry), bytesPerClient(entry) / KB, p50Ms(entry), p99Ms(entry)].map(figure),
  ]);
  const costs = ['CPU µs:', 'Range:', 'Whole CPU µs:', 'KB a client:', 'p50 ms:', 'p99 ms:'];
  return [table(['Server', 'Clients:', 'Threads, without and with them:', ...costs], rows)];
}

function limit(results) {
  const rows = entriesOf(results, 'E', CLIMBERS).map((entry) => {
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
    const pairs = PLAIN.map((way) => [from, to].map((name) => measure(results.find('scaling', way, name))));
    const cells = pairs.flatMap(([a, b]) => [`${figure(a)} → ${figure(b)}`, times(b / a)]);
    return pairs.flat().some(Number.isFinite) && [label, ...cells];
  };
  const headings = PLAIN.flatMap((transport) => [`${nameOf(transport)}:`, 'Ratio:']);
  const reconnection = [
    row('CPU µs a client', 'usual', 'clients', (entry) => entry?.storm?.cpuUs[0] / entry?.clients),
    row('ms until all are back', 'usual', 'clients', (entry) => entry?.storm?.wallUs / 1000),
  ];
  return [
    table(
      ['CPU µs a delivery', ...headings],
      STEPS.map((step) => row(...step, cpuUs)),
    ),
    table(['1,000, then 10,000 clients reconnect at once', ...headings], reconnection),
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

/** From workload B, whose cold caches and small fan-out make a delivery dearest, and from F. */
function sizing(results) {
  const [clients, busyShare] = [10_000, 0.7];
  const entries = [...entriesOf(results, 'B', ['cometgw']), ...documentEntries(results, DOCUMENT_SERVERS.slice(0, 2))];
  const rows = entries.map((entry) => [
    nameOf(entry.transport) ?? nameOf(entry.name).replace('cometgw', 'WebSocket, 1.5 KB, acknowledged'),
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
    ...runsOf(entries).map(({ when, command, scope }) => [when, `\`${command}\`: ${scope}`]),
    ...[...PRODUCTS, 'blazeds'].map((name) => row(nameOf(name), versions(name))),
    row(
      'ActiveMQ Classic',
      entries.map(({ broker }) => broker),
    ),
  ];
  return [table(['', 'Measured on'], rows)];
}

/** In the order in which a run prints them. */
export const SECTIONS = {
  machine,
  headline,
  rooms,
  bare,
  documents,
  storm,
  brokered,
  amf,
  limit,
  scaling,
  persistence,
  sizing,
  profiles,
  olderTargets,
  otherTargets,
  baseline,
  targets,
};

function chart(results, title, workloads, names, measure) {
  const groups = workloads.flatMap((workload) =>
    REAL.map((transport) => ({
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
