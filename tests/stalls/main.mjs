// The body of tests/stalls/run: a trial for each chosen row, one after another, and then the table.

import { figure, table, verdict } from '../bench/lib/format.mjs';
import * as histories from './rows/histories.mjs';
import * as links from './rows/links.mjs';
import * as shares from './rows/shares.mjs';
import * as sockets from './rows/sockets.mjs';
import * as subscriptions from './rows/subscriptions.mjs';
import { Trial } from './trial.mjs';

const ROWS = Object.assign({}, ...[sockets, subscriptions, shares, histories, links].map(({ rows }) => rows));

function rowsOf(word) {
  const names = Object.keys(ROWS).filter((name) => `${name}:`.startsWith(`${word}:`));
  if (names.length > 0) return names;
  console.error(`no row is named "${word}"; see tests/stalls/run --list`);
  process.exit(2);
}

const words = process.argv.slice(2).filter((word) => word !== 'toy');
const toy = process.argv.includes('toy');
if (words[0] === '--list') {
  console.log(Object.keys(ROWS).join('\n'));
  process.exit(0);
}

const lines = [];
let failed = 0;
for (const name of new Set(words.length > 0 ? words.flatMap(rowsOf) : Object.keys(ROWS))) {
  const began = performance.now();
  const { bystander, peakMegabytes, findings, misses } = await new Trial({ toy }).run(ROWS[name]);
  const figures = [bystander?.p99Ms, bystander?.longestMs, bystander?.missed, peakMegabytes].map(figure);
  lines.push([`\`${name}\``, findings.join('; '), ...figures, verdict(misses.length === 0)]);
  console.log(`${misses.length > 0 ? 'FAIL' : 'ok  '} ${name}, ${Math.round((performance.now() - began) / 1000)} s`);
  for (const miss of misses) console.log(miss.replace(/^/gm, '    '));
  if (misses.length > 0) failed++;
}

console.log(`\n${table(['Row', 'Result', 'Bystander p99 ms:', 'Longest ms:', 'Missed:', 'Peak MB:', ''], lines)}\n`);
console.log(`${lines.length - failed} passed, ${failed} failed`);
process.exit(failed > 0 ? 1 : 0);
