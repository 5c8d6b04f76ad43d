// The table of a fleet's gateways, and where they differ from this one.

import { api, messageOf } from './api.js';
import { badge, byId, element, moment, showRows } from './elements.js';
import { count, duration, sum } from './units.js';

/**
 * @typedef {{instance: string, self: boolean, version: string, digest: string, state: string, sessions: number,
 *   started_ms: number, silent_ms: number}} Gateway
 * @typedef {{topic: string | null, connected: boolean, gateways: Gateway[]}} Fleet this gateway is first
 */

/** @param {Gateway} gateway */
const isKnown = ({ state }) => state !== 'gone' && state !== 'incompatible';

/** How many sessions the gateways have that are still heard. @param {Fleet} fleet */
export const sessionsOf = ({ gateways }) => sum(gateways.filter(isKnown).map(({ sessions }) => sessions));

/** Names the gateways whose `field` is not this one's. @param {Fleet} fleet @param {'version' | 'digest'} field */
export const differing = ({ gateways }, field) =>
  gateways.filter((each) => each.state !== 'gone' && each[field] !== gateways[0][field]).map(({ instance }) => instance);

/** @param {Gateway} gateway @param {Fleet} fleet */
function row(gateway, { gateways: [own] }) {
  const { state, self } = gateway;
  const compared = (/** @type {'version' | 'digest'} */ field) =>
    element('td', element('code', gateway[field]), ' ', gateway[field] === own[field] ? '' : badge('warn', 'differs'));
  return element(
    'tr',
    element('td', badge(state === 'ready' ? 'good' : isKnown(gateway) ? 'warn' : 'fault', state)),
    element('td', element('bdi', gateway.instance), self ? element('span.quiet', ' (this one)') : ''),
    compared('version'),
    compared('digest'),
    element('td.number', isKnown(gateway) ? count(gateway.sessions) : '–'),
    element('td', gateway.started_ms ? moment(gateway.started_ms) : '–'),
    element('td.quiet', ...(self ? [] : [`${duration(gateway.silent_ms)} ago`])),
  );
}

/** Resolves to the fleet, unless the gateway did not list it. @returns {Promise<Fleet | undefined>} */
export async function refreshFleet() {
  try {
    /** @type {Fleet} */
    const fleet = await (await api('fleet')).json();
    const heard = fleet.gateways.filter(({ state }) => state !== 'gone').length;
    byId('fleet-card').hidden = fleet.topic === null;
    byId('fleet-summary').textContent = `gateways ${count(heard)} · sessions ${count(sessionsOf(fleet))}`;
    showRows(
      'fleet',
      fleet.gateways.map((gateway) => row(gateway, fleet)),
    );
    return fleet;
  } catch (error) {
    byId('fleet-summary').replaceChildren(element('span.fault', messageOf(error)));
    showRows('fleet', []);
  }
}
