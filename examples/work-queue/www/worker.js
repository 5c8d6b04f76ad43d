// A worker. It holds one job at a time, and the job stays the broker's until the worker says it is done.

import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { find, reasonOf, stamp, watchConnection } from '../../common/page.js';

const PAST_TENSE = /** @type {const} */ ({ accept: 'finished', release: 'gave back', reject: 'rejected' });
const MAX_STEPS = 100;

const url = `${location.origin}/cometd`;
const worker = `Worker ${Math.random().toString(36).slice(2, 5).toUpperCase()}`;
find('#worker').textContent = worker;

const cometd = new CometD();
cometd.configure({ url });
const gateway = attach(cometd, { onNotice: watchConnection(cometd) });
gateway.subscribe('/progress', ({ data }) => showStep(data));
gateway.subscribe('/jobs', take);
// A new session holds nothing: what the old one held has gone back to the queue.
cometd.addListener('/meta/handshake', () => find('#jobs').replaceChildren());
cometd.handshake();

// Unannounced, a closed tab would keep its job until the session expires. A beacon outlives the page.
addEventListener('pagehide', () => {
  navigator.sendBeacon(url, JSON.stringify([{ channel: '/meta/disconnect', clientId: cometd.getClientId() }]));
});

find('form').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (find('[name=title]'));
  const title = input.value;
  input.value = title.replace(/\d+$/, (number) => String(Number(number) + 1));
  cometd.publish('/jobs', { title }, ({ successful, error }) => {
    if (!successful) showStep(`“${title}” was not added: ${reasonOf(error)}`);
  });
});

/** @param {import('../../../gateway/client/cometgw.js').Delivery} job */
function take(job) {
  const title = job.data?.title ?? job.data;
  const report = (/** @type {string} */ verb) => cometd.publish('/progress', `${worker} ${verb} “${title}”`);
  const row = stamp('#job', { title });
  row.addEventListener('click', async ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const outcome = /** @type {keyof typeof PAST_TENSE} */ (target.value);
    row.remove();
    report((await gateway[outcome](job)) ? PAST_TENSE[outcome] : 'no longer held');
  });
  find('#jobs').append(row);
  report('took');
}

/** @param {unknown} step */
function showStep(step) {
  find('#progress').prepend(stamp('#step', { step }));
  find('#progress').children.item(MAX_STEPS)?.remove();
}
