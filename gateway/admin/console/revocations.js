// The list of revocations, and the ways to make and lift one.

import { api, messageOf, silenceOf } from './api.js';
import { byId, element, moment, onSubmit, showRows, typedIn } from './elements.js';
import { count } from './units.js';

/**
 * @typedef {{user?: string, sid?: string, jti?: string, sub?: string, sub_without_sid?: string, issuer?: string,
 *   by: string, time: string, until: string | null, expires: string | null}} Revocation
 */

const KINDS = /** @type {const} */ (['user', 'sid', 'jti', 'sub', 'sub_without_sid']);
const SHOWN = 50;

let searches = 0;
let shownText = '';

/** @param {string | null} time @param {string} otherwise */
const timeCell = (time, otherwise) => element('td', time ? moment(Date.parse(time)) : element('i.quiet', otherwise));

/**
 * Says the outcome in the card.
 * @param {'POST' | 'DELETE'} method
 * @param {Record<string, string>} query
 * @param {string} success
 */
async function change(method, query, success) {
  try {
    const silence = silenceOf(await (await api('revocations', query, method)).json());
    const caveat = silence && element('bdi.warn', ` ${silence} It holds there once they are back.`);
    byId('revoked').replaceChildren(element('bdi', success), caveat);
  } catch (error) {
    byId('revoked').replaceChildren(element('bdi.fault', messageOf(error)));
  }
  await findRevocations();
}

/** @param {Revocation} revocation */
function row(revocation) {
  const kind = KINDS.find((name) => name in revocation) ?? 'user';
  const { [kind]: value = '', issuer } = revocation;
  const lift = element('button', 'Lift');
  lift.dataset.of = JSON.stringify([kind, value, issuer]); // so that another row's button is not taken for it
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
    showRows('revocations', revocations.map(row));
  } catch (error) {
    shownText = '';
    byId('listed').replaceChildren(element('span.fault', messageOf(error)));
  }
}

/** Asks first. @param {string} user @param {string} until a local time */
export async function revokeUser(user, until = '') {
  const after = until ? `They cannot sign in until ${new Date(until).toLocaleString()}.` : 'They may sign in again.';
  if (!confirm(`Revoke ${user}? All their sessions end, and the tokens that they hold are refused. ${after}`)) return;
  await change('POST', { user, ...(until && { until: new Date(until).toISOString() }) }, `${user} was revoked.`);
}

byId('revoke-user').addEventListener('input', findRevocations);
onSubmit('revoke', () => revokeUser(typedIn('revoke-user').trim(), typedIn('revoke-until')));
