// Draws the price list, and a chart of the selected symbol. Money is in cents.

import { fill, find, stamp } from '../../common/page.js';

/** @typedef {{ symbol: string, name: string, open: number, price: number, time: number }} Tick */
/** @typedef {{ row: HTMLElement, ticks: Tick[] }} Listing */

const TICKS = { chart: 240, sparkline: 60 };
const CENTS = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const PERCENT = new Intl.NumberFormat('en', { style: 'percent', minimumFractionDigits: 2, signDisplay: 'always' });

/** @type {Map<string, Listing>} */
const listings = new Map();
let selected = '';
let frame = 0;

export const money = (/** @type {number} */ cents) => CENTS.format(cents / 100);
export const clock = (/** @type {number} */ time) => new Date(time).toLocaleTimeString('en-GB');
export const selectedSymbol = () => selected;
export const lastPrice = (/** @type {string} */ symbol) => listings.get(symbol)?.ticks.at(-1)?.price ?? 0;

/**
 * However many ticks arrive, the page is drawn once a frame.
 * @param {Tick} tick
 * @param {() => void} afterDrawing
 */
export function showTick(tick, afterDrawing) {
  const { ticks } = listings.get(tick.symbol) ?? addListing(tick);
  if (ticks.push(tick) > TICKS.chart) ticks.shift();
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    draw();
    afterDrawing();
  });
}

/** @param {Tick} tick */
function addListing({ symbol, name }) {
  const listing = { row: stamp('#price-row', { symbol, name }), ticks: /** @type {Tick[]} */ ([]) };
  listing.row.addEventListener('click', () => {
    selected = symbol;
    draw();
  });
  listings.set(symbol, listing);
  const symbols = [...listings.keys()].sort();
  find('#prices').insertBefore(listing.row, find('#prices').children.item(symbols.indexOf(symbol)));
  return listing;
}

function draw() {
  selected ||= [...listings.keys()].sort()[0];
  for (const [symbol, { row, ticks }] of listings) {
    drawPrices(row, ticks.slice(-TICKS.sparkline));
    find('button', row).setAttribute('aria-pressed', String(symbol === selected));
    if (symbol === selected) drawFocus(ticks);
  }
}

/** @param {Tick[]} ticks */
function drawFocus(ticks) {
  const { symbol, name, time } = ticks[ticks.length - 1];
  const { low, high } = drawPrices(find('#focus'), ticks);
  const scale = { low: money(low), middle: money((low + high) / 2), high: money(high) };
  fill(find('#focus'), { symbol, name, ...scale, from: clock(ticks[0].time), to: clock(time) });
  fill(find('#ticket'), { symbol });
}

/**
 * Fills in the price, its change since the open, and the curve. Returns the curve's range.
 * @param {HTMLElement} root
 * @param {Tick[]} ticks
 */
function drawPrices(root, ticks) {
  const { price, open } = ticks[ticks.length - 1];
  const trend = price < open ? 'down' : 'up';
  fill(root, { price: money(price), change: PERCENT.format(price / open - 1) });
  find('.change', root).className = `change ${trend}`;

  const prices = ticks.map((tick) => tick.price);
  const margin = open / 2000;
  const low = Math.min(...prices) - margin;
  const high = Math.max(...prices) + margin;
  const step = 100 / Math.max(prices.length - 1, 1);
  const points = prices.map((value, index) => `${index * step},${(100 * (high - value)) / (high - low)}`).join(' ');
  find('svg', root).setAttribute('class', trend);
  find('polyline', root).setAttribute('points', points);
  find('polygon', root).setAttribute('points', `0,100 ${points} 100,100`);
  return { low, high };
}
