// The search for sessions, live and recently ended, and the buttons that end one or revoke its user.

import { api, badge, byId, bytes, count, element, messageOf, moment, tag, typedIn } from './common.js';
import { revokeUser } from './revocations.js';

/**
 * @typedef {{handle: string, user: string | null, address: string, transport: string, began_ms: number,
 *   acks: boolean, queued: number, queued_bytes: number, subscriptions: string[], ended_ms?: number,
 *   reason?: string}} Session
 * @typedef {{matched: number, silent_workers: number, sessions: Session[], ended: Session[]}} Report
 * @typedef {Record<string, string>} Reasons why sessions end, by label
 */

const SHOWN = { sessions: 50, subscriptions: 20 };

let searches = 0;

/** @param {Session} session @param {Reasons} reasons */
function endButton({ handle, user }, reasons) {
  const button = element('button', 'End');
  button.addEventListener('click', async () => {
    if (!confirm(`End this session of ${user ?? 'an anonymous user'}? The client may start a new one.`)) return;
    try {
      await api('sessions', { handle }, 'DELETE');
      await findSessions(reasons);
    } catch (error) {
      button.replaceWith(element('span.fault', messageOf(error)));
    }
  });
  return button;
}

/** @param {Session} session @param {Reasons} reasons */
function revokeButton({ user }, reasons) {
  if (user === null) return '';
  const button = element('button', 'Revoke');
  button.addEventListener('click', async () => {
    if (await revokeUser(user)) await findSessions(reasons);
    byId('revoked').scrollIntoView({ block: 'nearest' });
  });
  return button;
}

/** @param {Session} session @param {Reasons} reasons */
function row(session, reasons) {
  const { user, subscriptions, ended_ms: endedMs, reason = '' } = session;
  const hidden = subscriptions.length - SHOWN.subscriptions;
  return element(
    'tr',
    element('td', endedMs ? badge('quiet', 'ended') : badge('good', 'live')),
    element('td', user === null ? element('i.quiet', 'anonymous') : element('bdi', user)),
    element('td', element('code', session.address)),
    element('td', session.transport, element('span.quiet', session.acks ? ' + ack' : '')),
    element('td', moment(session.began_ms)),
    element('td.number', count(session.queued), element('span.quiet', ` · ${bytes(session.queued_bytes)}`)),
    element(
      'td',
      ...subscriptions.slice(0, SHOWN.subscriptions).map((name) => tag(name)),
      hidden > 0 ? element('details', element('summary.quiet', `${hidden} more`), ...subscriptions.slice(-hidden).map((name) => tag(name))) : '',
    ),
    endedMs
      ? element('td', moment(endedMs), ` ${reasons[reason] ?? reason}`)
      : element('td', endButton(session, reasons), ' ', revokeButton(session, reasons)),
  );
}

/** @param {Report} report @param {number} shown */
function summary({ matched, silent_workers: silent }, shown) {
  const parts = [`${count(matched)} live`];
  if (shown < matched) parts.push(`${shown} shown; type more of the name`);
  if (silent) parts.push(`${silent} of the workers did not answer`);
  return parts.join(' · ');
}

/** Shows what the text in the search box finds. @param {Reasons} reasons */
export async function findSessions(reasons) {
  const search = ++searches;
  try {
    /** @type {Report} */
    const report = await (await api('sessions', { user: typedIn('user').trim() })).json();
    if (search !== searches) return;
    const live = report.sessions.sort((a, b) => b.queued - a.queued || b.began_ms - a.began_ms);
    const ended = report.ended.sort((a, b) => Number(b.ended_ms) - Number(a.ended_ms));
    const shown = [live, ended].flatMap((list) => list.slice(0, SHOWN.sessions));
    byId('found').textContent = summary(report, Math.min(live.length, SHOWN.sessions));
    byId('sessions').replaceChildren(...shown.map((session) => row(session, reasons)));
  } catch (error) {
    byId('found').replaceChildren(element('span.fault', messageOf(error)));
  }
}
