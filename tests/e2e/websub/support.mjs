// A gateway that knows its own URL, and servers that play subscribers, hubs and feeds for what no real one can be made to do.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';

import { freePort, HOST, prepareGateway, readAll, request, serve, until } from '../lib/index.mjs';

export const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };
export const signature = (method, secret, body) => `${method}=${createHmac(method, secret).update(body).digest('hex')}`;

/** Its `hub` is websub.url, which `websub` may give. */
export async function startWebSub(scope, websub, settings = {}, options = {}) {
  const listen = `${HOST}:${await freePort()}`;
  const url = websub.url ?? `${options.certificate ? 'https' : 'http'}://${listen}/websub`;
  const gateway = await prepareGateway(scope, { listen, admin: true, websub: { retry: '200ms', ...websub, url }, ...settings }, options);
  gateway.hub = url;
  return gateway.start();
}

/** Serves `handler(call, response)`, where a call is `{method, path, query, search, headers, bytes, text}`. Resolves to the origin. */
export const serveCalls = (scope, handler, options) =>
  serve(
    scope,
    async (incoming, response) => {
      const bytes = await readAll(incoming).catch(() => undefined);
      const { pathname: path, search, searchParams } = new URL(incoming.url, 'http://any');
      const { method, headers } = incoming;
      if (bytes) handler({ method, path, search, query: Object.fromEntries(searchParams), headers, bytes, text: `${bytes}` }, response);
    },
    options,
  );

export const confirm = ({ query }, response) => response.end(query['hub.challenge']);
export const accept = (call, response) => response.writeHead(204).end();

/** One callback. A test may replace `onVerification` and `onDelivery` at any time. */
export class Subscriber {
  verifications = [];
  denials = [];
  /** Every POST, and those that got 2xx. */
  attempts = [];
  deliveries = [];
  onVerification = confirm;
  onDelivery = accept;

  static async start(scope, target = '/hook') {
    const subscriber = new Subscriber();
    subscriber.origin = await serveCalls(scope, (call, response) => subscriber.take(call, response));
    subscriber.callback = subscriber.origin + target;
    return subscriber;
  }

  take(call, response) {
    if (call.method === 'POST') {
      this.attempts.push(call);
      this.onDelivery(call, response);
      if (response.writableEnded && response.statusCode < 300) this.deliveries.push(call);
    } else if (call.query['hub.mode'] === 'denied') {
      this.denials.push(call.query);
      response.end();
    } else {
      this.verifications.push(call);
      this.onVerification(call, response);
    }
  }

  /** Resolves to the hub's response. `fields` lose their `hub.`, but for `token` and those with a dot. */
  ask(gateway, channel, { token, ...fields } = {}) {
    const all = { mode: 'subscribe', topic: `${gateway.hub}/topics${channel}`, callback: this.callback, ...fields };
    const named = Object.entries(all).map(([name, value]) => [name.includes('.') ? name : `hub.${name}`, value]);
    const headers = { ...FORM, ...(token && { Authorization: `Bearer ${token}` }) };
    return request(`${gateway.origin}/websub`, { headers, body: `${new URLSearchParams(named.filter(([, value]) => value !== undefined))}` });
  }

  /** Resolves to the verification. From then on no message is missed. */
  async subscribe(gateway, channel, fields) {
    const before = this.verifications.length;
    const { status, text } = await this.ask(gateway, channel, fields);
    assert.equal(status, 202, text);
    return until('the verification', () => this.verifications[before]);
  }

  texts = () => this.deliveries.map(({ text }) => text);

  /** Waits for a delivery with this text, and resolves to the text of each so far. */
  async receiveThrough(last, options) {
    await until(() => `${last}; has ${this.texts().slice(-5)}`, () => this.texts().includes(last), options);
    return this.texts();
  }
}

/** Publishes by HTTP. A string is plain text. */
export async function publish(gateway, channel, data) {
  const isText = typeof data === 'string';
  const headers = { 'Content-Type': isText ? 'text/plain' : 'application/json' };
  const { status, text } = await gateway.request(`/cometd/publish?channel=${channel}`, { headers, body: isText ? data : JSON.stringify(data) });
  assert.equal(status, 200, text);
}

export const metricIs = (gateway, name, value, labels) =>
  until(`${name} to be ${value}`, async () => (await gateway.metric(name, labels)) === value);

/** Waits until the hub has so many subscriptions and requests. */
export const holds = (gateway, count) => metricIs(gateway, 'cometgw_websub_subscriptions', count);
