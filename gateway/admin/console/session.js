// One session's row, with the buttons that end it or revoke its user.

import { api, messageOf } from './api.js';
import { badge, byId, element, moment, tag } from './elements.js';
import { revokeUser } from './revocations.js';
import { bytes, count } from './units.js';

/**
 * @typedef {{handle: string, instance: string, user: string | null, address: string, transport: string,
 *   began_ms: number, acks: boolean, queued: number, queued_bytes: number, subscription_count: number,
 *   subscriptions: string[], ended_ms?: number, reason?: string}} Session
 */

const SUBSCRIPTIONS_SHOWN = 8;

/** The handles of the sessions whose further subscriptions are open, so that a refresh leaves them so. */
const unfolded = new Set();

/** @param {Session} session */
function subscriptionsOf({ handle, subscriptions, subscription_count: total }) {
  const tags = subscriptions.map((name) => tag(name));
  const shown = tags.splice(0, SUBSCRIPTIONS_SHOWN);
  if (shown.length === total) return shown;
  const unlisted = total - subscriptions.length;
  const rest = element('details', element('summary.quiet', `${count(total - shown.length)} more`), ...tags);
  if (unlisted) rest.append(element('span.quiet', `and ${count(unlisted)} not listed`));
  rest.dataset.of = handle;
  rest.toggleAttribute('open', unfolded.has(handle));
  rest.addEventListener('toggle', () => (rest.hasAttribute('open') ? unfolded.add(handle) : unfolded.delete(handle)));
  return [...shown, rest];
}

/** @param {Session} session */
async function end({ handle, user }) {
  if (!confirm(`End this session of ${user ?? 'an anonymous user'}? The client may start a new one.`)) return;
  const failure = await api('sessions', { handle }, 'DELETE').then(() => '', messageOf);
  byId('ending').replaceChildren(element('bdi.fault', failure));
  if (failure) byId('ending').scrollIntoView({ block: 'nearest' });
}

/** @param {string} user */
async function revoke(user) {
  await revokeUser(user);
  byId('revoked').scrollIntoView({ block: 'nearest' });
}

/** @param {Session} session @param {() => void} onChange */
function buttonsOf(session, onChange) {
  const { user, handle } = session;
  const button = (/** @type {string} */ label, /** @type {() => Promise<void>} */ action) => {
    const made = element('button', label);
    made.dataset.of = handle; // so that a refresh does not take another session's button for it
    made.addEventListener('click', () => action().then(onChange));
    return made;
  };
  return [button('End', () => end(session)), ' ', user === null ? '' : button('Revoke', () => revoke(user))];
}

/** @param {Session} session @param {import('./api.js').Reasons} endReasons @param {() => void} onChange */
export function sessionRow(session, endReasons, onChange) {
  const { user, ended_ms: endedMs, reason = '' } = session;
  return element(
    'tr',
    element('td', endedMs ? badge('quiet', 'ended') : badge('good', 'live')),
    element('td', user === null ? element('i.quiet', 'anonymous') : element('bdi', user)),
    element('td.of-fleet', element('bdi', session.instance)),
    element('td', element('code', session.address)),
    element('td.unbroken', session.transport, element('span.quiet', session.acks ? ' + ack' : '')),
    element('td', moment(session.began_ms)),
    element('td.number', count(session.queued), element('span.quiet', ` · ${bytes(session.queued_bytes)}`)),
    element('td', ...subscriptionsOf(session)),
    element('td', ...(endedMs ? [moment(endedMs), ` ${endReasons[reason] ?? reason}`] : buttonsOf(session, onChange))),
  );
}
