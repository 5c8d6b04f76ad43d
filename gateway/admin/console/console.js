// The console's page: signs in, asks for the status every second, and shows it.

import { drawCharts } from './charts.js';
import { api, badge, byId, count, duration, element, hasToken, messageOf } from './common.js';
import { moment, onSubmit, tag, typedIn, Unauthorized, update, useToken } from './common.js';
import { findRevocations, revokeUser } from './revocations.js';
import { findSessions } from './sessions.js';

/** @typedef {import('./common.js').Status} Status */

const REFRESH_MS = 1000;

/** @type {Status | undefined} */
let latest;

/** @param {import('./common.js').Health} health @param {HTMLElement[]} cells */
function healthRow({ up, error, error_ms: errorMs }, ...cells) {
  const lastError = error ? [moment(errorMs), ' ', element(up ? 'bdi.quiet' : 'bdi.fault', error)] : [];
  const state = up ? badge('good', 'up') : badge('fault', 'down');
  return element('tr', element('td', state), ...cells, element('td', ...lastError));
}

/** @param {import('./common.js').Broker} broker */
const brokerRow = (broker) =>
  healthRow(
    broker,
    element('td', element('bdi', broker.name)),
    element('td', element('code', broker.urls.join(', '))),
    element('td.number', count(broker.links)),
    element('td.number', count(broker.connects)),
  );

/** @param {import('./common.js').Route} route @param {Status} status */
function routeRow(route, { brokers, drop_reasons: reasons }) {
  const lost = Object.entries(route.dropped).map(([why, total]) => tag(`${count(total)} ${why}`, reasons[why]));
  if (route.publish_failures) lost.push(tag(`${count(route.publish_failures)} failed`, 'Publishes that failed.'));
  const broker = route.broker && brokers.length > 1 ? ` on ${route.broker}` : '';
  return healthRow(
    route,
    element('td', element('code', route.channel)),
    element('td', element('span.quiet', `${route.kind} `), element('code', route.address ?? ''), broker),
    ...[route.received, route.deliveries, route.publishes].map((total) => element('td.number', count(total))),
    element('td', ...lost),
  );
}

/** @param {Status} status */
function warnings({ wrong_gateway: strays, reload_failures: refused }) {
  return [
    strays && `Requests for another gateway's sessions: ${count(strays)}. A restart causes some; if the number keeps growing, check the load balancer's affinity.`,
    refused && `Reloads refused: ${count(refused)}. The log names the cause.`,
  ].flatMap((text) => (text ? [element('p', text)] : []));
}

/** @param {Status} status */
function show(status) {
  const uptime = duration(status.now_ms - status.started_ms);
  const cpu = latest && (status.cpu_us - latest.cpu_us) / (status.now_ms - latest.now_ms) / 10;
  const about = [status.instance, `version ${status.version}`, `up ${uptime}`, `workers ${status.workers}`];
  if (cpu !== undefined && cpu >= 0) about.push(`CPU ${count(cpu)}%`);
  byId('about').textContent = about.filter(Boolean).join(' · ');
  update(byId('state'), [badge(status.state === 'ready' ? 'good' : 'warn', status.state)]);
  update(byId('warnings'), warnings(status));
  drawCharts(status, latest);
  byId('brokers-card').hidden = status.brokers.length === 0;
  update(byId('brokers'), status.brokers.map(brokerRow));
  update(
    byId('routes'),
    status.routes.map((route) => routeRow(route, status)),
  );
}

/** @param {boolean} signedIn */
function showConsole(signedIn) {
  byId('console').hidden = !signedIn;
  byId('sign-in').hidden = signedIn;
}

function askForToken() {
  showConsole(false);
  update(byId('state'), []);
  byId('sign-in-fault').textContent = hasToken() ? 'The gateway did not accept that token.' : '';
  byId('token').focus();
}

async function refresh() {
  try {
    /** @type {Status} */
    const status = await (await api('status')).json();
    if (!latest) findSessions(status.end_reasons);
    findRevocations();
    show(status);
    latest = status;
    showConsole(true);
    byId('console').classList.remove('stale');
  } catch (error) {
    if (error instanceof Unauthorized) return askForToken();
    update(byId('state'), [badge('fault', 'no answer')]);
    byId('about').textContent = messageOf(error);
    byId('console').classList.add('stale');
  }
  setTimeout(refresh, REFRESH_MS);
}

onSubmit('sign-in', () => {
  useToken(typedIn('token').trim());
  byId('sign-in').hidden = true;
  refresh();
});
onSubmit('find', () => findSessions(latest?.end_reasons ?? {}));
byId('revoke-user').addEventListener('input', findRevocations);
onSubmit('revoke', async () => {
  if (await revokeUser(typedIn('revoke-user').trim(), typedIn('revoke-until'))) findSessions(latest?.end_reasons ?? {});
});
onSubmit('explain', async () => {
  const answer = api('explain', { channel: typedIn('channel').trim() });
  byId('explanation').textContent = await answer.then((response) => response.text(), messageOf);
});
refresh();
