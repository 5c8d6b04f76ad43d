// Lets a test run the stock clients in this page: `window.start(options)` gives the same small interface for each.

import * as cometd9 from './cometd/cometd.js';

const FAYE_PREFERENCE = ['websocket', 'eventsource', 'long-polling', 'cross-origin-long-polling', 'callback-polling'];

const outcome = (call) =>
  new Promise((resolve, reject) =>
    call((reply) => (reply.successful ? resolve(reply) : reject(new Error(JSON.stringify(reply))))),
  );

async function startCometD({ library, url, transport, extensions = [] }, state) {
  const module = library === 'cometd3' ? window.org.cometd : cometd9;
  const client = new module.CometD();
  if (library === 'helper') (await import('./cometgw.js')).attach(client);
  for (const type of client.getTransportTypes()) if (transport && type !== transport) client.unregisterTransport(type);
  for (const name of extensions) client.registerExtension(name, new module[`${name}Extension`]());
  client.configure({ url, logLevel: 'warn' });
  client.addListener('/meta/*', (reply) => {
    state.meta.push(reply);
    state.failed ||= !reply.successful;
    state.connected ||= reply.channel === '/meta/connect' && reply.successful;
  });
  client.handshake();

  const listener = (message) => state.received.push(message.data);
  return {
    client,
    transport: () => client.getTransport().type ?? client.getTransport().getType(),
    listen: (channel) => client.addListener(channel, listener),
    subscribe: (channel) => outcome((done) => client.subscribe(channel, listener, done)),
    publish: (channel, data) => outcome((done) => client.publish(channel, data, done)),
    stop: () => outcome((done) => client.disconnect(done)),
  };
}

function startFaye({ url, transport }, state) {
  const client = new window.Faye.Client(url);
  for (const type of FAYE_PREFERENCE.slice(0, FAYE_PREFERENCE.indexOf(transport))) client.disable(type);
  client.on('transport:down', () => (state.failed = true));
  client.connect(() => (state.connected = true));
  return {
    transport: () => client._dispatcher.connectionType, // Faye has no public way to tell
    subscribe: (channel) => client.subscribe(channel, (data) => state.received.push(data)),
    publish: (channel, data) => client.publish(channel, data),
    stop: () => client.disconnect(),
  };
}

window.start = async (options) => {
  const state = { received: [], meta: [], connected: false, failed: false };
  window.stock = Object.assign(state, await (options.library === 'faye' ? startFaye : startCometD)(options, state));
};
