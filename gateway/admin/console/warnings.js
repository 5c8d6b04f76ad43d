// The warnings at the top of the page. Each is shown for as long as it is true.

import { byId, element, moment, update } from './elements.js';
import { differing } from './fleet.js';
import { count } from './units.js';

/** @typedef {import('./api.js').Status} Status @typedef {import('./fleet.js').Fleet} Fleet */

const RECENT_MS = 60e3;

/** @type {{ms: number, total: number}[]} */
let strays = [];

/** @param {Status} status */
function ofAffinity({ now_ms: now, started_ms: started, wrong_gateway: total }) {
  strays = [...strays.filter(({ ms }) => ms >= Math.max(now - RECENT_MS, started)), { ms: now, total }];
  const recent = total - strays[0].total;
  const advice = "A restart causes some; if they keep coming, check the load balancer's affinity.";
  return recent > 0 && [`Requests for another gateway's sessions in the last minute: ${count(recent)}. ${advice}`];
}

/** @param {Status} status */
const ofReload = ({ refused_reload: refused }) =>
  refused && ['The reload at ', moment(refused.error_ms), ' was refused, and the old settings stay: ', element('bdi', refused.error)];

/** @param {Fleet} fleet */
function ofFleet(fleet) {
  const about = (/** @type {string} */ what, /** @type {string[]} */ names) =>
    names.length > 0 && [`${what} than this gateway: `, element('bdi', names.join(', '))];
  return [
    fleet.topic !== null && !fleet.connected && ['This gateway does not hear cluster.topic, so what it shows of the others is old.'],
    about('Another version', differing(fleet, 'version')),
    about('Other settings', differing(fleet, 'digest')),
  ];
}

/** @param {Status} status @param {Fleet | undefined} fleet */
export function showWarnings(status, fleet) {
  const all = [ofReload(status), ofAffinity(status), ...(fleet ? ofFleet(fleet) : [])];
  update(
    byId('warnings'),
    all.flatMap((parts) => (parts ? [element('p', ...parts)] : [])),
  );
}
