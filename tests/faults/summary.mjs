// The reports of the fault test's rounds, as Markdown tables.

const COLUMNS = {
  accepted: 'Accepted',
  missing: 'Missing',
  unannounced: 'Missing unannounced',
  duplicates: 'Duplicates',
  gaps: 'Gaps told',
};

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const row = (cells) => `| ${cells.map((cell) => cell.toLocaleString('en-US')).join(' | ')} |\n`;
const table = (head, rows) => `${row(head)}|${'---|'.repeat(head.length)}\n${rows.map(row).join('')}`;
const totals = (counts) => Object.keys(COLUMNS).map((column) => sum(counts.map((each) => each[column])));
const faultsIn = (report) => sum(Object.values(report.faults));

/** `[name, values]` for each name that one of `objects` has. */
function gather(objects) {
  const names = new Set(objects.flatMap(Object.keys));
  return [...names].map((name) => [name, objects.flatMap((object) => object[name] ?? [])]);
}

/** `rounds` are `{name, report}`. */
export function summarize(rounds) {
  const reports = rounds.map(({ report }) => report);
  const byRound = rounds.map(({ name, report }) => [name, faultsIn(report), ...totals(Object.values(report.routes))]);
  const all = ['all', sum(reports.map(faultsIn)), ...totals(reports.flatMap(({ routes }) => Object.values(routes)))];
  const byRoute = gather(reports.map(({ routes }) => routes)).map(([name, counts]) => [name, ...totals(counts)]);
  const byFault = gather(reports.map(({ faults }) => faults)).map(([name, counts]) => [name, sum(counts)]);
  const violations = rounds.flatMap(({ name, report }) => report.violations.map((text) => `- ${name}, ${text}\n`));
  return [
    table(['Broker', 'Faults', ...Object.values(COLUMNS)], [...byRound, all]),
    table(['Route', ...Object.values(COLUMNS)], byRoute),
    table(['Fault', 'Times'], byFault),
    violations.length > 0 ? `Failures:\n\n${violations.join('')}` : 'Every route kept its promise.\n',
  ].join('\n');
}
