// Draws the signed-in account's positions and fills.

import { find, stamp } from '../../common/page.js';
import { clock, lastPrice, money } from './market.js';

/** @typedef {{ cash: number, shares: Record<string, number> }} Positions */
/** @typedef {{ side: string, quantity: number, symbol: string, price: number }} Deal */
/** @typedef {Deal & { id: string, ref?: string, time: number, error?: string }} Fill `id` is the order's message id. */

const MAX_FILLS = 100;

/** @type {Positions | undefined} */
let positions;

/** @param {Positions} latest */
export function showPositions(latest) {
  positions = latest;
  valuePositions();
}

/** Draws the positions at the newest prices. */
export function valuePositions() {
  if (!positions) return;
  const lines = Object.entries(positions.shares)
    .sort()
    .map(([label, count]) => ({ label, detail: `${count} shares`, worth: count * lastPrice(label) }));
  lines.push({ label: 'Cash', detail: '', worth: positions.cash });
  lines.push({ label: 'Total', detail: '', worth: lines.reduce((sum, { worth }) => sum + worth, 0) });
  const rows = lines.map(({ worth, ...texts }) => stamp('#ledger-row', { ...texts, figure: money(worth) }));
  find('#positions').replaceChildren(...rows);
}

/** @param {Fill} fill */
export function describeFill({ error, side, quantity, symbol, price }) {
  if (error) return { label: 'Refused', detail: error, tone: 'muted' };
  const [label, tone] = side === 'buy' ? ['Bought', 'up'] : ['Sold', 'down'];
  return { label, detail: `${quantity} ${symbol} at ${money(price)}`, tone };
}

/**
 * An order that reaches the back end twice is filled once, but reported twice.
 * @param {Fill} fill
 */
export function showFill(fill) {
  if (document.getElementById(`fill-${fill.id}`)) return;
  const { tone, ...texts } = describeFill(fill);
  const row = stamp('#ledger-row', { ...texts, figure: clock(fill.time) });
  row.id = `fill-${fill.id}`;
  row.dataset.ref = fill.ref ?? '';
  find('.label', row).classList.add(tone);
  find('#fills').prepend(row);
  find('#fills').children.item(MAX_FILLS)?.remove();
}
