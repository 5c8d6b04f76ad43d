// A worker. It holds one job at a time, and the job stays the broker's until the worker says it is done.

import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { find, HEARTBEAT_MS, ignoreRepeatedPresses, stamp, watchState } from '../../common/page.js';

/** @import { Delivery } from '../../../gateway/client/cometgw.js' */

const PAST_TENSE = /** @type {const} */ ({ accept: 'finished', release: 'gave back', reject: 'rejected' });
const MAX_STEPS = 100;

const worker = `Worker ${Math.random().toString(36).slice(2, 5).toUpperCase()}`;
find('#worker').textContent = worker;

/** @type {Map<Delivery, HTMLElement>} The row of each job on the screen. */
const rows = new Map();

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
const gateway = attach(cometd, { heartbeat: HEARTBEAT_MS });
watchState(gateway, cometd);
gateway.onState(clearJobs);
gateway.subscribe('/progress', ({ data }) => showStep(data), {
  onGap: () => showStep('Some steps may be missing here.'),
});
gateway.subscribe('/jobs', take);
cometd.handshake();

ignoreRepeatedPresses();
find('form').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (find('[name=title]'));
  const title = input.value;
  input.value = title.replace(/\d+$/, (number) => String(Number(number) + 1));
  gateway.publish('/jobs', { title }).catch(({ outcome, message }) => {
    showStep(`“${title}” ${outcome === 'refused' ? 'was not added' : 'may not have been added'}: ${message}`);
  });
});

/** @param {Delivery} job */
function take(job) {
  const title = job.data?.title ?? job.data;
  const report = (/** @type {string} */ verb) => {
    const step = `${worker} ${verb} “${title}”`;
    gateway.publish('/progress', step).catch(() => showStep(`${step}, but the others may not know`));
  };
  const row = stamp('#job', { title });
  row.addEventListener('click', async ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const outcome = /** @type {keyof typeof PAST_TENSE} */ (target.value);
    removeJob(job);
    report((await gateway[outcome](job)) ? PAST_TENSE[outcome] : 'lost hold of');
  });
  clearJobs();
  rows.set(job, row);
  find('#jobs').append(row);
  report('took');
}

/** A job goes back to the queue when its session ends, or the link to the broker drops. */
function clearJobs() {
  for (const job of rows.keys()) {
    if (gateway.holds(job)) continue;
    removeJob(job);
    void gateway.release(job); // until then it counts against `prefetch`
  }
}

/** @param {Delivery} job */
function removeJob(job) {
  rows.get(job)?.remove();
  rows.delete(job);
}

/** @param {unknown} step */
function showStep(step) {
  find('#progress').prepend(stamp('#step', { step }));
  find('#progress').children.item(MAX_STEPS)?.remove();
}
