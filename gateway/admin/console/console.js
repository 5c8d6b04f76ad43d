// The console's page: signs in and out, asks for the status every second, and hands it to each part.

import { api, forgetToken, hasToken, messageOf, Unauthorized, useToken } from './api.js';
import { drawCharts } from './charts.js';
import { badge, byId, onSubmit, typedIn, update } from './elements.js';
import { showFeeds } from './feeds.js';
import { refreshFleet, sessionsOf } from './fleet.js';
import { findRevocations } from './revocations.js';
import { showRoutes } from './routes.js';
import { followSessions } from './sessions.js';
import { count, duration } from './units.js';
import { showWarnings } from './warnings.js';

/** @typedef {import('./api.js').Status} Status */

const REFRESH_MS = 1000;

/** @type {Status | undefined} */
let latest;
/** @type {import('./fleet.js').Fleet | undefined} */
let fleet;

/** @param {Status} status */
function showHeader(status) {
  const uptime = duration(status.now_ms - status.started_ms);
  const about = [status.instance, `version ${status.version}`, `up ${uptime}`, `workers ${status.workers}`];
  if (latest?.started_ms === status.started_ms)
    about.push(`CPU ${count((status.cpu_us - latest.cpu_us) / (status.now_ms - latest.now_ms) / 10)}%`);
  byId('about').textContent = about.filter(Boolean).join(' · ');
  update(byId('state'), [badge(status.state === 'ready' ? 'good' : 'warn', status.state)]);
}

/** @param {boolean} signedIn */
function showConsole(signedIn) {
  byId('console').hidden = !signedIn;
  byId('sign-in').hidden = signedIn;
  byId('sign-out').hidden = !signedIn || !hasToken();
}

function askForToken() {
  showConsole(false);
  update(byId('state'), []);
  byId('about').textContent = '';
  byId('sign-in-fault').textContent = hasToken() ? 'The gateway did not accept that token.' : '';
  byId('token').focus();
}

async function refresh() {
  try {
    /** @type {Status} */
    const status = await (await api('status')).json();
    showHeader(status);
    drawCharts(status, latest);
    showRoutes(status);
    showFeeds(status);
    showWarnings(status, fleet);
    followSessions(status.end_reasons, fleet ? sessionsOf(fleet) : 0);
    findRevocations();
    latest = status;
    showConsole(true);
    byId('console').classList.remove('stale');
    fleet = await refreshFleet();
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
  /** @type {HTMLFormElement} */ (byId('sign-in')).reset();
  byId('sign-in').hidden = true;
  refresh();
});
byId('sign-out').addEventListener('click', () => {
  forgetToken();
  location.reload(); // which also forgets all that the page has seen
});
onSubmit('explain', async () => {
  const answer = api('explain', { channel: typedIn('channel').trim() });
  byId('explanation').textContent = await answer.then((response) => response.text(), messageOf);
});
refresh();
