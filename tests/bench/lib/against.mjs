// `--against`: two gateways that differ in one thing, the binary or the limits on shares, and the table of any pair.

import { figure, nameOf, table, times } from './format.mjs';
import { bytesPerClient, cpuUs, hasWorseTail, median, p99Ms, ratiosByRound } from './results.mjs';
import { startCometgw, withTokens } from './servers.mjs';

/** Every limit is on, and none refuses: all clients are one user at one address. */
const SHARES = {
  total_subscribed: '1GB',
  sessions_per_user: 100_000,
  sessions_per_address: 100_000,
  handshake_rate_per_address: 100_000,
  publish_rate_per_user: 100_000,
  subscribe_rate: 100_000,
  links_per_session: 100_000,
};

/** Both have tokens, because a limit for each user does no work without one. */
async function withAndWithoutLimits() {
  const { settings, crowd } = await withTokens();
  const server = (limits) => ({ start: (scope) => startCometgw(scope, { ...settings, limits }), crowd });
  return { 'limits on': server(SHARES), 'limits off': server({ total_subscribed: 0 }) };
}

function twoBinaries(other) {
  const start = (scope) => startCometgw(scope, {}, {}, other);
  return { 'this binary': { start: startCometgw }, 'the other': { start } };
}

/** The two servers, in the form of `SERVERS`. */
export const pairOf = (against) => (against === 'limits' ? withAndWithoutLimits() : twoBinaries(against));

/** The ratio is the median of the rounds' ratios, so that a slow spell of the machine cancels out. */
export function comparison(entries) {
  const rows = [];
  for (let index = 0; index < entries.length; index += 2) {
    const pair = entries.slice(index, index + 2);
    const ratios = ratiosByRound(cpuUs, ...pair);
    const both = (measure) => pair.map((entry) => figure(measure(entry))).join(' / ');
    const range = `${times(Math.min(...ratios))}–${times(Math.max(...ratios))}`;
    const kilobytes = both((entry) => bytesPerClient(entry) / 1000);
    const title = `${pair[0].workload}, ${nameOf(pair[0].transport)}`;
    const tail = both(p99Ms) + (hasWorseTail(...pair) ? ', **worse**' : '');
    rows.push([title, both(cpuUs), times(median(ratios)), range, tail, kilobytes]);
  }
  const names = entries.slice(0, 2).map(({ name }) => name);
  return table([names.join(' / '), 'CPU µs:', 'Ratio:', 'Range:', 'p99 ms:', 'KB an idle client:'], rows);
}
