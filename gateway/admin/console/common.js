// What the console's parts share: the API, elements and units. Names from users only ever become text nodes.

/**
 * @typedef {{up: boolean, error: string | null, error_ms: number}} Health
 * @typedef {Health & {name: string, urls: string[], links: number, connects: number}} Broker
 * @typedef {Health & {channel: string, kind: string, address: string | null, broker: string | null,
 *   received: number, deliveries: number, publishes: number, publish_failures: number,
 *   dropped: Record<string, number>}} Route
 * @typedef {{version: string, instance: string | null, state: string, now_ms: number, started_ms: number,
 *   workers: number, cpu_us: number, resident_bytes: number, queued_bytes: number, reload_failures: number,
 *   sessions: Record<string, number>, wrong_gateway: number, latency_bounds_us: number[],
 *   latency_counts: number[], drop_reasons: Record<string, string>, end_reasons: Record<string, string>,
 *   brokers: Broker[], routes: Route[]}} Status
 */

const TOKEN_KEY = 'cometgw-admin-token';
const TIMEOUT_MS = 10000;

export class Unauthorized extends Error {}

/** Keeps the token for as long as this tab lives. @param {string} token */
export function useToken(token) {
  // A header is bytes, so the token goes as its UTF-8.
  sessionStorage.setItem(TOKEN_KEY, String.fromCharCode(...new TextEncoder().encode(token)));
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/**
 * Throws the gateway's own words if it refuses.
 * @param {string} name
 * @param {Record<string, string>} query
 */
export async function api(name, query = {}, method = 'GET') {
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, {
    method,
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(await response.text());
  return response;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const typedIn = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;

/** @param {string} id @param {() => void} action */
export function onSubmit(id, action) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}

/** @param {string} name as in "td" or "td.number" @param {(Node | string)[]} children */
export function element(name, ...children) {
  const [tagName, ...classes] = name.split('.');
  const made = document.createElement(tagName);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {'good' | 'warn' | 'fault' | 'quiet'} tone @param {string} text */
export const badge = (tone, text) => element(`span.badge.${tone}`, text);

/** @param {string} text */
export const tag = (text, title = '') => Object.assign(element('bdi.tag', text), { title });

/**
 * Replaces only the children that differ, so that text stays selected while the page refreshes.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (old.tagName === 'TR') update(old, [...child.children]);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild?.remove();
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString('en');

/** @param {number} value @param {[number, string][]} units sizes and names, smallest first */
function inUnits(value, units) {
  const [size, name] = units.filter(([least]) => value >= least).pop() ?? units[0];
  const scaled = value / size;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${name}`;
}

/** @param {number} value */
export const bytes = (value) =>
  inUnits(value, [
    [1, 'B'],
    [2 ** 10, 'KB'],
    [2 ** 20, 'MB'],
    [2 ** 30, 'GB'],
  ]);

/** @param {number} ms */
export const duration = (ms) =>
  inUnits(Math.max(ms, 0), [
    [0.001, 'µs'],
    [1, 'ms'],
    [1000, 's'],
    [60e3, 'min'],
    [3600e3, 'h'],
    [86400e3, 'd'],
  ]);

/** The time of day, after the date unless that is today's. @param {number} ms since 1970 */
export function moment(ms) {
  const date = new Date(ms);
  const isToday = date.toDateString() === new Date().toDateString();
  const time = date.toLocaleTimeString('en-GB');
  return element('time.quiet', isToday ? time : `${date.toLocaleDateString()} ${time}`);
}
