// The page of the helper's tests: a stock client with the helper attached, and a record of what it sees.

import { attach } from '/cometd/cometgw.js';
import { AckExtension, CometD } from '/vendor/cometd.js';

const seen = { deliveries: [], notices: [], replies: [], streamed: [], openStreams: 0, states: [] };

window.EventSource = class extends EventSource {
  constructor(...args) {
    super(...args);
    this.addEventListener('open', () => seen.openStreams++);
    this.addEventListener('message', ({ data }) => seen.streamed.push(...JSON.parse(data).map((each) => each.data)));
  }
};

function start({ url = `${location.origin}/cometd`, transport, stockAck, configuration, ...options }) {
  const cometd = new CometD();
  cometd.configure({ url, backoffIncrement: 100, ...configuration });
  if (stockAck === 'before') cometd.registerExtension('ack', new AckExtension());
  const gateway = attach(cometd, { token: window.token, onNotice: (notice) => seen.notices.push(notice), ...options });
  if (stockAck === 'after') cometd.registerExtension('ack', new AckExtension());
  gateway.onState((state) => seen.states.push(state));
  for (const type of cometd.getTransportTypes()) {
    if (transport && type !== transport) cometd.unregisterTransport(type);
  }
  for (const channel of ['/meta/handshake', '/meta/subscribe']) {
    cometd.addListener(channel, ({ successful, error, subscription }) => {
      seen.replies.push({ channel, successful, error, subscription });
    });
  }
  cometd.handshake();

  const subscriptions = {};
  const subscribe = (channel, options) => {
    subscriptions[channel] = gateway.subscribe(channel, (message) => seen.deliveries.push(message), options);
    return subscriptions[channel].ready;
  };
  Object.assign(window, { cometd, gateway, subscriptions, subscribe });
}

/** How a publish or a request ended, in a form that can leave the page. */
const outcomeOf = (call) =>
  call.then(
    (data) => ({ outcome: 'accepted', ...(data !== undefined && { data }) }),
    ({ outcome, code, message }) => ({ outcome, code, message }),
  );

Object.assign(window, { attach, seen, start, outcomeOf });
