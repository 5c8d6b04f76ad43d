// Puts the generated sections into the manual, each between `<!-- bench:NAME -->` and `<!-- /bench -->`.

import fs from 'node:fs';
import path from 'node:path';

import { Results } from './results.mjs';
import { caption } from './runs.mjs';
import { charts, SECTIONS } from './sections.mjs';

export const PAGES = ['docs/performance.md', 'README.md'];
export const RESULTS = 'docs/performance/results.jsonl';

const MARKED = /(<!-- bench:(\w+) -->\n)[^]*?(<!-- \/bench -->)/g;

const joined = (paragraphs) => paragraphs.filter(Boolean).join('\n\n');

/** The paragraphs of a section, and a line on the runs that its figures are from. */
function captioned(name, { entries }) {
  const results = new Results(entries);
  const paragraphs = SECTIONS[name](results);
  return paragraphs.some(Boolean) ? [...paragraphs, caption([...results.found])] : [];
}

/** Every table that has a figure of these results, the targets last. */
export function asText(results) {
  const text = joined(Object.values(SECTIONS).flatMap((section) => section(results)));
  return joined(text.split('\n\n').filter((table) => !table.includes('not measured') || /\bmet\b|missed/.test(table)));
}

/** Writes the charts of a section, and returns the Markdown that shows them. */
function drawCharts(root, results, section) {
  return Object.entries(charts(results)[section] ?? {})
    .filter(([, { svg }]) => svg)
    .map(([name, { title, svg }]) => {
      fs.writeFileSync(path.join(root, 'docs/performance', `${name}.svg`), svg);
      return `![${title}](performance/${name}.svg)`;
    });
}

/** Saves the results under `root`, and rewrites the pages and charts there from them. */
export function publish(root, results) {
  results.save(path.join(root, RESULTS));
  const fill = (_, start, name, end) => {
    const content = joined([...drawCharts(root, results, name), ...captioned(name, results)]);
    return `${start}\n${content || 'Not measured yet.'}\n\n${end}`;
  };
  for (const file of PAGES.map((page) => path.join(root, page)).filter(fs.existsSync))
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(MARKED, fill));
}
