// Draws the signed-in account's positions and fills.

import { find, stamp } from '../../common/page.js';
import { clock, lastPrice, money } from './market.js';

/** @typedef {{ cash: number, shares: Record<string, number> }} Positions */
/** @typedef {{ time: number, error?: string, side: string, quantity: number, symbol: string, price: number }} Fill */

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
export function showFill({ time, error, side, quantity, symbol, price }) {
  const [label, tone] = error ? ['Refused', 'muted'] : side === 'buy' ? ['Bought', 'up'] : ['Sold', 'down'];
  const detail = error ?? `${quantity} ${symbol} at ${money(price)}`;
  const row = stamp('#ledger-row', { label, detail, figure: clock(time) });
  find('.label', row).classList.add(tone);
  find('#fills').prepend(row);
  find('#fills').children.item(MAX_FILLS)?.remove();
}
