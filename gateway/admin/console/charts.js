// The live charts. Each point comes from two statuses in a row; the history lives in this page only.

import { byId, element, tag } from './elements.js';
import { bytes, count, duration, sum } from './units.js';

/**
 * @typedef {import('./api.js').Status} Status
 * @typedef {(now: Status, before: Status) => number} Measure NaN where there is nothing to measure
 * @typedef {{title: string, format: (value: number) => string, series: Record<string, Measure>,
 *   parts?: (now: Status) => Record<string, number>}} Chart `parts` are listed, not drawn
 * @typedef {{ms: number, values: number[]}} Point
 */

const SPAN_MS = [20e3, 300e3]; // a chart starts with the first and grows to the second

/** @param {'sent' | 'received' | 'publishes'} field @returns {Measure} */
const perSecond = (field) => (now, before) => {
  const total = (/** @type {Status} */ status) => sum(status.routes.map((route) => route[field]));
  return (Math.max(total(now) - total(before), 0) * 1000) / (now.now_ms - before.now_ms);
};

/** Interpolates within a bucket, as Prometheus does. @param {number} share @returns {Measure} */
const latencyMs = (share) => (now, before) => {
  const counts = now.latency_counts.map((total, i) => total - before.latency_counts[i]);
  let rank = share * sum(counts);
  for (const [i, inBucket] of counts.entries()) {
    if (inBucket > 0 && rank <= inBucket) {
      const low = now.latency_bounds_us[i - 1] ?? 0;
      const high = now.latency_bounds_us[i] ?? low;
      return (low + ((high - low) * rank) / inBucket) / 1000;
    }
    rank -= inBucket;
  }
  return NaN;
};

/** @type {Chart[]} */
const CHARTS = [
  {
    title: 'Sessions',
    format: count,
    series: { all: (now) => sum(Object.values(now.sessions)) },
    parts: (now) => now.sessions,
  },
  {
    title: 'Messages a second',
    format: count,
    series: { delivered: perSecond('sent'), received: perSecond('received'), published: perSecond('publishes') },
  },
  { title: 'Latency in the gateway', format: duration, series: { median: latencyMs(0.5), p99: latencyMs(0.99) } },
  {
    title: 'Memory',
    format: bytes,
    series: { resident: (now) => now.resident_bytes, queued: (now) => now.queued_bytes },
  },
];

/** @type {Point[][]} */
const histories = CHARTS.map(() => []);

/** @param {string} name @param {Record<string, string>} attributes */
function shape(name, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

/** @param {Point[]} points @param {number} spanMs @param {number} top */
function plot(points, spanMs, top) {
  const svg = shape('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' });
  const last = points[points.length - 1];
  last.values.forEach((_, i) => {
    const line = points
      .filter(({ values }) => Number.isFinite(values[i]))
      .map(({ ms, values }) => [100 - (100 * (last.ms - ms)) / spanMs, 100 - (100 * values[i]) / top]);
    if (!line.length) return;
    const area = [[line[0][0], 100], ...line, [line[line.length - 1][0], 100]];
    svg.append(
      shape('polygon', { class: `series-${i}`, points: area.join(' ') }),
      shape('polyline', { class: `series-${i}`, points: line.join(' ') }),
    );
  });
  return svg;
}

/** @param {Chart} chart @param {Point[]} points @param {Status} now */
function card({ title, format, series, parts }, points, now) {
  const last = points[points.length - 1];
  const spanMs = Math.max(last.ms - points[0].ms, SPAN_MS[0]);
  const room = 1.2 * Math.max(0, ...points.flatMap(({ values }) => values).filter(Number.isFinite)) || 1;
  const top = format === count ? Math.ceil(room) : room; // as its label has no fraction
  const readings = Object.keys(series).map((name, i) => {
    const value = Number.isFinite(last.values[i]) ? format(last.values[i]) : '–';
    return element(`div.series-${i}`, element('b', value), element('span.quiet', name));
  });
  const listed = Object.entries(parts?.(now) ?? {}).map(([name, value]) => tag(`${format(value)} ${name}`));
  return element(
    'section.card.chart',
    element('h2', title),
    element('div.readings', ...readings, listed.length ? element('div.parts', ...listed) : ''),
    element('div.scale.quiet', element('span', format(top)), element('span', `last ${duration(spanMs)}`)),
    plot(points, spanMs, top),
  );
}

/** Adds a point to each chart. @param {Status} now @param {Status | undefined} previous */
export function drawCharts(now, previous) {
  const before = previous?.started_ms === now.started_ms ? previous : now;
  const cards = CHARTS.map((chart, i) => {
    const values = Object.values(chart.series).map((measure) => measure(now, before));
    histories[i] = [...histories[i].filter(({ ms }) => now.now_ms - ms <= SPAN_MS[1]), { ms: now.now_ms, values }];
    return card(chart, histories[i], now);
  });
  byId('charts').replaceChildren(...cards);
}
