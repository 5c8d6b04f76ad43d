// The feeds that routes name, and how their subscriptions stand.

import { api, messageOf } from './api.js';
import { badge, byId, element, moment, onSubmit, showRows, typedIn } from './elements.js';
import { count } from './units.js';

/**
 * @typedef {{url: string, route: string, state: keyof typeof TONES, hub: string | null, error: string | null,
 *   error_ms: number, lease_ends_ms: number}} Feed
 */

const TONES = /** @type {const} */ ({ denied: 'fault', failing: 'fault', pending: 'warn', active: 'good' });
const SHOWN = 20;

let searches = 0;

/** @param {Feed} feed */
const row = ({ url, route, state, hub, error, error_ms: errorMs, lease_ends_ms: leaseEnds }) =>
  element(
    'tr',
    element('td', badge(TONES[state], state)),
    element('td', element('code', url)),
    element('td', element('code', route)),
    element('td', element('code', hub ?? '')),
    element('td', leaseEnds ? moment(leaseEnds) : '–'),
    element('td', ...(error ? [moment(errorMs), ': ', element('bdi.fault', error)] : [])),
  );

async function findFeeds() {
  const search = ++searches;
  try {
    const query = { search: typedIn('feed-search').trim(), limit: String(SHOWN) };
    /** @type {{matched: number, feeds: Feed[]}} */
    const { matched, feeds } = await (await api('feeds', query)).json();
    if (search !== searches) return;
    const cut = matched > SHOWN ? ` · ${SHOWN} shown, those with faults first` : '';
    byId('feeds-found').textContent = `${count(matched)} ${query.search ? 'found' : 'listed'}${cut}`;
    showRows('feeds', feeds.map(row));
  } catch (error) {
    byId('feeds-found').replaceChildren(element('span.fault', messageOf(error)));
  }
}

/** @param {import('./api.js').Status} status */
export function showFeeds({ feeds }) {
  byId('feeds-card').hidden = feeds === 0;
  if (feeds > 0) findFeeds();
}

onSubmit('find-feeds', findFeeds);
