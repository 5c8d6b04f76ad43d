// Sends numbered messages on two routes, and counts what comes back. The helper does all the recovering.

import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { fill, find, HEARTBEAT_MS, watchState } from '../../common/page.js';

const TICK_MS = 100;
const stream = Math.random().toString(36).slice(2);

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });

const gateway = attach(cometd, { heartbeat: HEARTBEAT_MS });
watchState(gateway, cometd);

let sessions = 0;
cometd.addListener('/meta/handshake', ({ successful }) => {
  if (successful) find('#sessions').textContent = String(++sessions);
});

/** Sends a number until it is taken, then the next. @param {string} channel @param {number} number */
function sendFrom(channel, number) {
  const later = (/** @type {number} */ next) => () => setTimeout(sendFrom, TICK_MS, channel, next);
  gateway.publish(channel, number).then(later(number + 1), later(number));
}

for (const name of ['kept', 'live']) {
  const channel = `/${name}/${stream}`;
  const seen = new Set();
  let [highest, gaps] = [0, 0];
  const count = (/** @type {number} */ number) => {
    highest = Math.max(highest, number);
    fill(find(`#${name}`), { received: seen.add(number).size, missing: highest - seen.size });
  };
  const onGap = () => fill(find(`#${name}`), { gaps: ++gaps });
  const subscription = gateway.subscribe(channel, ({ data }) => count(data), { onGap });
  subscription.ready.then(() => sendFrom(channel, 1));
}
cometd.handshake();
