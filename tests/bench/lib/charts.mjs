// Bar charts as SVG, on white so that they read the same in a dark page.

import { figure } from './format.mjs';

const [WIDTH, LABELS, LONGEST_BAR, ROW, GAP, TOP] = [720, 150, 490, 20, 12, 40];

const text = (x, y, content, attributes = '') => `<text x="${x}" y="${y}"${attributes}>${content}</text>`;

function drawBar({ label, value }, y, scale) {
  const length = Math.max(1, Math.round(value * scale));
  const colour = label.startsWith('cometgw') ? '#0b6bcb' : '#aab2bd';
  return [
    text(LABELS - 8, y + 13, label, ' text-anchor="end"'),
    `<rect x="${LABELS}" y="${y + 2}" width="${length}" height="${ROW - 5}" fill="${colour}"/>`,
    text(LABELS + length + 6, y + 13, figure(value)),
  ];
}

/** `groups` is `[{title, bars: [{label, value}]}]`, each drawn to its own scale. Undefined if there is no value. */
export function barChart(title, groups) {
  const shapes = [];
  let y = TOP;
  for (const group of groups) {
    const bars = group.bars.filter(({ value }) => Number.isFinite(value));
    if (bars.length === 0) continue;
    const scale = LONGEST_BAR / Math.max(1, ...bars.map(({ value }) => value));
    shapes.push(text(12, y + 13, group.title, ' font-weight="bold"'));
    for (const bar of bars) shapes.push(...drawBar(bar, (y += ROW), scale));
    y += ROW + GAP;
  }
  if (shapes.length === 0) return undefined;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}"`,
    '  font-family="sans-serif" font-size="12" fill="#1c2430">',
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${y}" fill="#fff"/>`,
    text(12, 24, title, ' font-size="15" font-weight="bold"'),
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
