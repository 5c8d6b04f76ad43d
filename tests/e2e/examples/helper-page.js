// The page of the helper's tests: a stock client with the helper attached, and a record of what it sees.

import { attach } from '/cometd/cometgw.js';
import { AckExtension, CometD } from '/vendor/cometd.js';

const seen = { deliveries: [], notices: [], replies: [], streamed: [], openStreams: 0 };

window.EventSource = class extends EventSource {
  constructor(...args) {
    super(...args);
    this.addEventListener('open', () => seen.openStreams++);
    this.addEventListener('message', ({ data }) => seen.streamed.push(...JSON.parse(data).map((each) => each.data)));
  }
};

function start({ url = `${location.origin}/cometd`, transport, ack }) {
  const cometd = new CometD();
  cometd.configure({ url, backoffIncrement: 100 });
  if (ack) cometd.registerExtension('ack', new AckExtension());
  const gateway = attach(cometd, { token: window.token, onNotice: (notice) => seen.notices.push(notice) });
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

Object.assign(window, { seen, start });
