// The list of sessions, live and recently ended: its search, its order and its pages.

import { api, messageOf, silenceOf } from './api.js';
import { byId, element, onSubmit, showRows, typedIn } from './elements.js';
import { sessionRow } from './session.js';
import { count } from './units.js';

/**
 * @typedef {import('./session.js').Session} Session
 * @typedef {import('./api.js').Reach & {matched: number, skipped: number, next: string | null,
 *   silent_workers: number, sessions: Session[], ended_matched: number, ended: Session[]}} Report
 */

const PAGE = 50;
const ENDED_SHOWN = 10;
// A search looks at every session of the fleet, so a larger one is searched less often.
const PAUSE = { leastMs: 1500, sessionsPerMs: 20 };

const sorters = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[data-sort]')]);

let sought = {};
let sort = '-queued';
/** The `after` of each page past the first, up to the one that is shown. @type {string[]} */
let trail = [];
/** @type {string | null} */
let next = null;
/** @type {import('./api.js').Reasons} */
let endReasons = {};
let searches = 0;
let answeredMs = -Infinity;

/** @param {Report} report */
function summary({ matched, skipped, sessions, ended_matched: ended }) {
  const parts = [`${count(matched)} live`];
  if (sessions.length < matched) parts.push(`${count(skipped + 1)} to ${count(skipped + sessions.length)} shown`);
  if (ended) parts.push(`${count(ended)} ended lately${ended > ENDED_SHOWN ? `, the last ${ENDED_SHOWN} shown` : ''}`);
  return parts.join(' · ');
}

/** @param {Report} report */
function show(report) {
  const silence = [silenceOf(report), report.silent_workers && `Workers that did not answer: ${report.silent_workers}.`];
  const caveat = silence.filter(Boolean).join(' ');
  byId('unanswered').textContent = caveat && `${caveat} Their sessions are missing here.`;
  byId('found').textContent = summary(report);
  showRows(
    'sessions',
    [...report.sessions, ...report.ended.slice(0, ENDED_SHOWN)].map((session) => sessionRow(session, endReasons, find)),
  );
  next = report.next;
  byId('pages').hidden = !next && trail.length === 0;
  byId('previous').toggleAttribute('disabled', trail.length === 0);
  byId('next').toggleAttribute('disabled', !next);
}

async function find() {
  const search = ++searches;
  answeredMs = Infinity;
  try {
    /** @type {Report} */
    const report = await (await api('sessions', { ...sought, sort, limit: String(PAGE), after: trail.at(-1) ?? '' })).json();
    if (search !== searches) return;
    if (report.sessions.length === 0 && trail.length > 0) return turnTo(trail.slice(0, -1));
    show(report);
  } catch (error) {
    if (search !== searches) return;
    byId('found').replaceChildren(element('span.fault', messageOf(error)));
    showRows('sessions', []);
  }
  answeredMs = performance.now();
}

/** @param {string[]} pages the new trail */
function turnTo(pages) {
  trail = pages;
  next = null;
  find();
}

/** @param {string} order */
const fieldOf = (order) => order.replace('-', '');

/** @param {string} order */
function sortBy(order) {
  sort = order;
  for (const { dataset, parentElement: heading } of sorters) {
    const direction = sort.startsWith('-') ? 'descending' : 'ascending';
    heading?.setAttribute('aria-sort', fieldOf(dataset.sort ?? '') === fieldOf(sort) ? direction : 'none');
  }
}

/** Searches again if it is time to. @param {import('./api.js').Reasons} reasons @param {number} total of the fleet */
export function followSessions(reasons, total) {
  endReasons = reasons;
  if (!document.hidden && performance.now() - answeredMs >= Math.max(PAUSE.leastMs, total / PAUSE.sessionsPerMs)) find();
}

sortBy(sort);
for (const button of sorters) {
  const { sort: first = '' } = button.dataset;
  const reversed = first.startsWith('-') ? fieldOf(first) : `-${first}`;
  button.addEventListener('click', () => {
    sortBy(sort === first ? reversed : first);
    turnTo([]);
  });
}
byId('previous').addEventListener('click', () => turnTo(trail.slice(0, -1)));
byId('next').addEventListener('click', () => next && turnTo([...trail, next]));
onSubmit('find', () => {
  sought = { user: typedIn('user').trim(), channel: typedIn('subscribed').trim(), address: typedIn('address').trim() };
  byId('ending').replaceChildren();
  turnTo([]);
});
