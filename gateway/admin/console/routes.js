// The tables of brokers and routes: their state, their counts and their faults.

import { badge, byId, element, moment, showRows, tag } from './elements.js';
import { count } from './units.js';

/** @typedef {import('./api.js').Status} Status */

/** The present outage or the last, and then the last error unless it says the same. @param {import('./api.js').Health} health */
function faults({ up, error, error_ms: errorMs, outage }) {
  const text = (/** @type {string} */ words) => element(up ? 'bdi.quiet' : 'bdi.fault', words);
  const lines = [];
  if (outage) {
    const { began_ms: began, ended_ms: ended, cause } = outage;
    const when = ended ? ['Was down from ', moment(began), ' to ', moment(ended)] : ['Down since ', moment(began)];
    lines.push(element('div.outage', ...when, ': ', text(cause)));
  }
  if (error && error !== outage?.cause) lines.push(element('div', 'Last error ', moment(errorMs), ': ', text(error)));
  return lines;
}

/** @param {import('./api.js').Health} health @param {HTMLElement[]} cells */
function healthRow(health, ...cells) {
  const state = health.up ? badge('good', 'up') : badge('fault', 'down');
  return element('tr', element('td', state), ...cells, element('td', ...faults(health)));
}

/** @param {import('./api.js').Broker} broker */
const brokerRow = (broker) =>
  healthRow(
    broker,
    element('td', element('bdi', broker.name)),
    element('td', element('code', broker.urls.join(', '))),
    element('td.number', count(broker.links)),
    element('td.number', count(broker.connects)),
  );

/** @param {import('./api.js').Route} route @param {Status} status */
function routeRow(route, status) {
  const counts = { ...route.dropped, ...route.lost, ...(route.publish_failures && { failed: route.publish_failures }) };
  /** @type {import('./api.js').Reasons} */
  const reasons = { ...status.drop_reasons, ...status.loss_reasons, failed: 'Publishes that failed.' };
  const broker = route.broker && status.brokers.length > 1 ? ` on ${route.broker}` : '';
  const isBrokers = status.brokers.some(({ error }) => error === route.error); // and so is shown above
  return healthRow(
    isBrokers ? { ...route, error: null } : route,
    element('td', element('code', route.channel)),
    element('td', element('span.quiet', `${route.kind} `), element('code', route.address ?? ''), broker),
    ...[route.received, route.sent, route.publishes].map((total) => element('td.number', count(total))),
    element('td', ...Object.entries(counts).map(([why, total]) => tag(`${count(total)} ${why}`, reasons[why]))),
  );
}

/** @param {Status} status */
export function showRoutes(status) {
  byId('brokers-card').hidden = status.brokers.length === 0;
  showRows('brokers', status.brokers.map(brokerRow));
  showRows(
    'routes',
    status.routes.map((route) => routeRow(route, status)),
  );
}
