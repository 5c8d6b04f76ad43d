// The list of revocations, and the ways to make and lift one.

import { api, byId, count, element, messageOf, moment, typedIn } from './common.js';

/**
 * @typedef {{user?: string, sid?: string, jti?: string, sub?: string, issuer?: string, by: string, time: string,
 *   until: string | null, expires: string | null}} Revocation
 */

const KINDS = /** @type {const} */ (['user', 'sid', 'jti', 'sub']);
const SHOWN = 50;

let searches = 0;
let shownText = '';

/** @param {string | null} time @param {string} otherwise */
const timeCell = (time, otherwise) => element('td', time ? moment(Date.parse(time)) : element('i.quiet', otherwise));

/**
 * Says the outcome in the card, and resolves to whether it worked.
 * @param {'POST' | 'DELETE'} method
 * @param {Record<string, string>} query
 * @param {string} success
 */
async function change(method, query, success) {
  const failure = await api('revocations', query, method).then(() => '', messageOf);
  byId('revoked').replaceChildren(failure ? element('bdi.fault', failure) : element('bdi', success));
  await findRevocations();
  return !failure;
}

/** @param {Revocation} revocation */
function row(revocation) {
  const kind = KINDS.find((name) => name in revocation) ?? 'user';
  const { [kind]: value = '', issuer } = revocation;
  const lift = element('button', 'Lift');
  lift.addEventListener('click', () => {
    if (!confirm(`Lift the revocation of ${kind} ${value}? Its tokens work again, unless they have expired.`)) return;
    change('DELETE', { [kind]: value, ...(issuer && { issuer }) }, `The revocation of ${value} was lifted.`);
  });
  return element(
    'tr',
    element('td', kind),
    element('td', element('bdi', value), issuer ? element('bdi.quiet', ` of ${issuer}`) : ''),
    element('td', revocation.by),
    timeCell(revocation.time, ''),
    timeCell(revocation.until, 'no ban'),
    timeCell(revocation.expires, 'never'),
    element('td', lift),
  );
}

/** Shows the latest revocations whose name holds the text in the box. */
export async function findRevocations() {
  const search = ++searches;
  try {
    const query = { search: typedIn('revoke-user').trim(), limit: String(SHOWN) };
    const text = await (await api('revocations', query)).text();
    if (search !== searches || text === shownText) return;
    shownText = text;
    /** @type {{matched: number, revocations: Revocation[]}} */
    const { matched, revocations } = JSON.parse(text);
    const cut = matched > SHOWN ? ` · the latest ${SHOWN} shown; type a name to find others` : '';
    byId('listed').textContent = `${count(matched)} ${query.search ? 'found' : 'listed'}${cut}`;
    byId('revocations').replaceChildren(...revocations.map(row));
  } catch (error) {
    shownText = '';
    byId('listed').replaceChildren(element('span.fault', messageOf(error)));
  }
}

/** Asks first, and resolves to whether the user was revoked. @param {string} user @param {string} until a local time */
export async function revokeUser(user, until = '') {
  const after = until ? `They cannot sign in until ${new Date(until).toLocaleString()}.` : 'They may sign in again.';
  if (!confirm(`Revoke ${user}? All their sessions end, and the tokens that they hold are refused. ${after}`)) return false;
  return change('POST', { user, ...(until && { until: new Date(until).toISOString() }) }, `${user} was revoked.`);
}
