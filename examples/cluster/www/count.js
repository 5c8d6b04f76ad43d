// Sends numbered messages on two routes, and counts what comes back. The helper does all the recovering.

import { AckExtension, CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { fill, find, watchConnection } from '../../common/page.js';

const TICK_MS = 100;
const stream = Math.random().toString(36).slice(2);
const routes = ['kept', 'live'].map((name) => ({ name, channel: `/${name}/${stream}`, seen: new Set(), gaps: 0 }));

const cometd = new CometD();
cometd.registerExtension('ack', new AckExtension());
cometd.configure({ url: `${location.origin}/cometd` });

const showNotice = watchConnection(cometd);
const gateway = attach(cometd, {
  onNotice(notice) {
    showNotice(notice);
    const route = routes.find(({ channel }) => channel === notice.channel);
    if (route && (notice.event === 'gap' || notice.gap)) fill(find(`#${route.name}`), { gaps: ++route.gaps });
  },
});

let sessions = 0;
cometd.addListener('/meta/handshake', ({ successful }) => {
  if (successful) find('#sessions').textContent = String(++sessions);
});

/** Sends a number until it is taken, then the next. @param {string} channel @param {number} number */
function sendFrom(channel, number) {
  cometd.publish(channel, number, ({ successful }) => {
    setTimeout(sendFrom, TICK_MS, channel, successful ? number + 1 : number);
  });
}

for (const { name, channel, seen } of routes) {
  let highest = 0;
  const subscription = gateway.subscribe(channel, ({ data }) => {
    highest = Math.max(highest, data);
    fill(find(`#${name}`), { received: seen.add(data).size, missing: highest - seen.size });
  });
  subscription.ready.then(() => sendFrom(channel, 1));
}
cometd.handshake();
