// The stock CometD and Faye clients under Node, unmodified, behind promises. The client itself is `.client`.

import * as cometd9 from 'cometd';
import { adapt } from 'cometd-nodejs-client';
import cometd3 from 'cometd3';
import AckExtension3 from 'cometd3/AckExtension.js';
import faye from 'faye';

import { Inbox } from './inbox.mjs';
import { defer } from './scope.mjs';
import { assertOk } from './session.mjs';
import { within } from './wait.mjs';

// CometD looks for its browser in `window`. Faye, loaded above, has already seen that there is none.
adapt();
// Faye would send even loopback traffic to a developer's proxy.
for (const name of Object.keys(process.env)) if (/^(https?|wss?)_proxy$/i.test(name)) delete process.env[name];

const COMETD = { 9: cometd9, 3: { ...cometd3, AckExtension: AckExtension3 } };

const replyTo = (what, call) => within(`CometD's ${what}`, new Promise(call));

class StockCometD extends Inbox {
  /** Every reply on a meta channel, oldest first. */
  meta = [];

  constructor(client) {
    super();
    this.client = client;
    client.addListener('/meta/*', (reply) => this.meta.push(reply));
  }

  get transport() {
    const transport = this.client.getTransport();
    return transport.type ?? transport.getType(); // the second is CometD 3
  }

  /** Resolves to the reply, good or bad. `props` go into the message, as in `{ext: {replay}}`. */
  trySubscribe(channel, props = {}) {
    const listener = (message) => this.deliver(message);
    return replyTo('subscribe', (done) => this.client.subscribe(channel, listener, props, done));
  }

  tryPublish(channel, data, props = {}) {
    return replyTo('publish', (done) => this.client.publish(channel, data, props, done));
  }

  async subscribe(channel, props) {
    return assertOk(await this.trySubscribe(channel, props));
  }

  async publish(channel, data, props) {
    return assertOk(await this.tryPublish(channel, data, props));
  }

  /** Calls `/service/TARGET`, and resolves to the answer. */
  remoteCall(target, data) {
    return replyTo('remote call', (done) => this.client.remoteCall(target, data, done));
  }

  async disconnect() {
    if (!this.client.isDisconnected()) await replyTo('disconnect', (done) => this.client.disconnect(done));
  }
}

/**
 * A connected CometD client. Options:
 *   transport  the only one that it may use; by default it chooses
 *   version    9 or 3
 *   ack        register the acknowledgement extension
 *   token      sent as `ext.token`
 *   prepare    called with the client and its module before the handshake
 */
export async function openCometD(scope, { url }, { transport, version = 9, ack, token, prepare } = {}) {
  const client = new COMETD[version].CometD();
  for (const type of client.getTransportTypes())
    if (transport ? type !== transport : type === 'callback-polling') client.unregisterTransport(type);
  if (ack) client.registerExtension('ack', new COMETD[version].AckExtension());
  client.configure({ url, logLevel: 'warn', backoffIncrement: 100, maxBackoff: 1000 });
  prepare?.(client, COMETD[version]);

  const stock = new StockCometD(client);
  defer(scope, () => stock.disconnect());
  client.handshake(token ? { ext: { token } } : {});
  await stock.waitFor("CometD's first connect", () => {
    if (client.isDisconnected()) assertOk(stock.meta.at(-1));
    return stock.meta.some((reply) => reply.channel === '/meta/connect' && reply.successful);
  });
  return stock;
}

class StockFaye extends Inbox {
  constructor(client) {
    super();
    this.client = client;
  }

  /** Faye has no public way to tell. */
  get transport() {
    return this.client._dispatcher.connectionType;
  }

  /** Rejects with Faye's error, which has a `code`, if it is refused. */
  async subscribe(channel) {
    const subscription = this.client.subscribe(channel);
    subscription.withChannel((name, data) => this.deliver({ channel: name, data }));
    await within("Faye's subscribe", Promise.resolve(subscription));
  }

  async publish(channel, data) {
    await within("Faye's publish", Promise.resolve(this.client.publish(channel, data)));
  }

  /** Faye repeats a message for ever while the gateway is away, which would keep this process alive. */
  async disconnect() {
    const dispatcher = this.client._dispatcher;
    const farewell = Promise.resolve(this.client.disconnect());
    await within("Faye's disconnect", farewell, { timeout: 1000 }).catch(() => {});
    dispatcher.sendMessage = () => {};
    dispatcher.close();
    for (const envelope of Object.values(dispatcher._envelopes)) clearTimeout(envelope.timer);
  }
}

/** A connected Faye client. Options: `transport` (by default it chooses), and `token`, sent as a header. */
export async function openFaye(scope, { url, ca }, { transport, token } = {}) {
  const client = new faye.Client(url, { retry: 0.2, tls: { ca } });
  if (transport === 'long-polling') client.disable('websocket');
  if (token) client.setHeader('Authorization', `Bearer ${token}`);

  const stock = new StockFaye(client);
  defer(scope, () => stock.disconnect());
  await within("Faye's handshake", new Promise((resolve) => client.connect(resolve)));
  if (transport) await stock.waitFor(`Faye to choose ${transport}`, () => stock.transport === transport);
  return stock;
}
