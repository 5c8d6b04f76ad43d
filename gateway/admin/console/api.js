// The admin API as the console calls it, and the token that it sends.

/**
 * @typedef {{cause: string, began_ms: number, ended_ms: number | null}} Outage
 * @typedef {{up: boolean, error: string | null, error_ms: number, outage: Outage | null}} Health
 * @typedef {Health & {name: string, urls: string[], links: number, connects: number}} Broker
 * @typedef {Health & {channel: string, kind: string, address: string | null, broker: string | null,
 *   received: number, sent: number, publishes: number, publish_failures: number,
 *   dropped: Record<string, number>, lost: Record<string, number>}} Route
 * @typedef {Record<string, string>} Reasons what each label means
 * @typedef {{version: string, instance: string | null, state: string, now_ms: number, started_ms: number,
 *   workers: number, cpu_us: number, resident_bytes: number, queued_bytes: number,
 *   refused_reload: {error: string, error_ms: number} | null, sessions: Record<string, number>,
 *   wrong_gateway: number, latency_bounds_us: number[], latency_counts: number[], drop_reasons: Reasons,
 *   loss_reasons: Reasons, end_reasons: Reasons, feeds: number, brokers: Broker[], routes: Route[]}} Status
 * @typedef {{silent_gateways?: string[], connected?: boolean}} Reach how much of a fleet a request reached
 */

const TOKEN_KEY = 'cometgw-admin-token';
const TIMEOUT_MS = 10000;

export class Unauthorized extends Error {}

/** Keeps the token for as long as this tab lives. @param {string} token */
export function useToken(token) {
  // A header is bytes, so the token goes as its UTF-8.
  sessionStorage.setItem(TOKEN_KEY, String.fromCharCode(...new TextEncoder().encode(token)));
}

export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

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

/** Who did not answer, or '' if all did. @param {Reach} reach */
export function silenceOf({ silent_gateways: silent = [], connected = true }) {
  const names = silent.length ? `No answer from ${silent.join(', ')}.` : '';
  return connected ? names : `The other gateways are out of reach. ${names}`.trim();
}
