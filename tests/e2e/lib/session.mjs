// A raw Bayeux session, over long-polling or WebSocket, that sends exactly what the test says.
// `target` is a gateway, or any `{url, ca}`, such as a proxy in front of one.

import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { once, setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

import WebSocket from 'ws';

import { request } from './http.mjs';
import { Inbox } from './inbox.mjs';
import { defer } from './scope.mjs';
import { inBackground, within } from './wait.mjs';

/** The number that starts a refusal's `error`. */
export const errorCode = (reply) => Number.parseInt(reply.error, 10);

/** Returns `reply` if it is a success, and fails otherwise. */
export function assertOk(reply) {
  assert.equal(reply.successful, true, `refused: ${JSON.stringify(reply)}`);
  return reply;
}

/** Returns `reply` if it is a refusal with `code`, and fails otherwise. */
export function assertRefused(reply, code) {
  assert.deepEqual([reply.successful, errorCode(reply)], [false, code], `not a ${code}: ${inspect(reply)}`);
  return reply;
}

const answers = (reply, message) =>
  reply.successful !== undefined && reply.id === message.id && reply.channel === message.channel;

class Session extends Inbox {
  clientId;
  /** The batch that the next connect acknowledges. Put an older one back to act out a lost response. */
  batch = 0;
  /** Every message from the gateway, replies included, oldest first. */
  heard = [];
  /** The last response body or frame, as it came. */
  lastText;
  #lastId = 0;
  #abort = new AbortController();

  /**
   * Options, which a test may also change later as fields:
   *   ack      use the acknowledgement extension
   *   token    sent as `Authorization: Bearer`
   *   headers  more request headers
   *   ext      more for the handshake's `ext`, such as `{token}`
   *   deflate  of a WebSocket: false, or the terms of its offer of permessage-deflate
   */
  constructor({ url, ca }, { ack = false, token, headers, ext } = {}) {
    super();
    Object.assign(this, { url, ca, ack, token, headers, ext, signal: this.#abort.signal });
    setMaxListeners(0, this.signal);
  }

  get requestHeaders() {
    return { ...(this.token && { Authorization: `Bearer ${this.token}` }), ...this.headers };
  }

  /** Files the messages of one body or frame, and returns them. */
  hear(text) {
    this.lastText = text;
    const messages = JSON.parse(text);
    for (const message of messages) {
      this.heard.push(message);
      if (message.data !== undefined) this.deliver(message);
    }
    return messages;
  }

  /** `message`, with the clientId and a new id unless it has its own. */
  stamp(message) {
    return { id: String(++this.#lastId), clientId: this.clientId, ...message };
  }

  /** Sends messages together, and resolves to their replies, whether good or bad, in the same order. */
  sendBatch(messages, { timeout } = {}) {
    const replies = this.exchange(messages.map((message) => this.stamp(message)));
    return timeout === Infinity ? replies : within(`a reply on ${messages[0].channel}`, replies, { timeout });
  }

  async send(message, options) {
    return (await this.sendBatch([message], options))[0];
  }

  /** Resolves to the reply, good or bad. */
  async handshake(fields) {
    const reply = await this.send({
      channel: '/meta/handshake',
      clientId: undefined,
      version: '1.0',
      supportedConnectionTypes: [this.transport],
      ext: { ...(this.ack && { ack: true }), ...this.ext },
      ...fields,
    });
    Object.assign(this, { clientId: reply.clientId, batch: 0, ended: undefined });
    return reply;
  }

  /** One connect, which the gateway may hold. Resolves to the reply, good or bad. */
  async connect({ ext, ...fields } = {}, options = undefined) {
    const message = { channel: '/meta/connect', connectionType: this.transport, ...fields };
    if (this.ack || ext) message.ext = { ...(this.ack && { ack: this.batch }), ...ext };
    const reply = await this.send(message, options);
    this.batch = reply.ext?.ack ?? this.batch;
    return reply;
  }

  /** A connect that is answered at once, with whatever is queued. */
  connectNow(fields) {
    return this.connect({ advice: { timeout: 0 }, ...fields });
  }

  /** Keeps connecting in the background. `ended` becomes the reply that stopped it, or `{error}`. */
  listen() {
    const loop = async () => {
      for (;;) {
        const reply = await this.connect({}, { timeout: Infinity });
        if (!reply.successful || reply.advice?.reconnect === 'none') return reply;
        if (reply.advice?.interval > 0) await sleep(reply.advice.interval, null, { signal: this.signal });
      }
    };
    loop().then(
      (reply) => (this.ended = reply),
      (failure) => (this.ended = { error: failure.message }),
    );
    return this;
  }

  trySubscribe(subscription, ext) {
    return this.send({ channel: '/meta/subscribe', subscription, ext });
  }

  tryPublish(channel, data, fields) {
    return this.send({ channel, data, ...fields });
  }

  async subscribe(subscription, ext) {
    return assertOk(await this.trySubscribe(subscription, ext));
  }

  async publish(channel, data, fields) {
    return assertOk(await this.tryPublish(channel, data, fields));
  }

  async unsubscribe(subscription) {
    return assertOk(await this.send({ channel: '/meta/unsubscribe', subscription }));
  }

  async disconnect() {
    return assertOk(await this.send({ channel: '/meta/disconnect' }));
  }

  /** Drops its connections without a word to the gateway. */
  vanish() {
    this.#abort.abort();
  }
}

class PollingSession extends Session {
  transport = 'long-polling';
  /** The last HTTP response. */
  response;
  #agent = new (this.url.startsWith('https:') ? https : http).Agent({ keepAlive: true });

  async exchange(messages) {
    const response = await request(this.url, {
      body: JSON.stringify(messages),
      headers: { 'Content-Type': 'application/json', ...this.requestHeaders },
      agent: this.#agent,
      ca: this.ca,
      signal: this.signal,
      timeout: Infinity,
    });
    this.response = response;
    assert.equal(response.status, 200, `HTTP ${response.status}: ${response.text}`);
    const heard = this.hear(response.text);
    return messages.map(
      (message) =>
        heard.find((reply) => answers(reply, message)) ??
        assert.fail(`no reply on ${message.channel} in ${response.text.slice(0, 400)}`),
    );
  }

  vanish() {
    super.vanish();
    this.#agent.destroy();
  }
}

class SocketSession extends Session {
  transport = 'websocket';
  #waiting = new Set();

  constructor(target, options) {
    super(target, options);
    const settings = { headers: this.requestHeaders, ca: this.ca, perMessageDeflate: options?.deflate ?? true };
    this.socket = new WebSocket(this.url.replace(/^http/, 'ws'), settings);
    this.opened = inBackground(once(this.socket, 'open'));
    /** Resolves to the close code. */
    this.closed = new Promise((resolve) => this.socket.on('close', resolve));
    this.socket.on('error', () => {}); // a close follows
    this.socket.on('message', (frame) => this.hear(String(frame)).forEach((message) => this.#settle(message)));
    this.socket.on('close', (code) => {
      for (const { reject } of this.#waiting) reject(new Error(`the WebSocket closed with ${code}`));
    });
  }

  #settle(reply) {
    if (reply.successful === undefined) return;
    for (const waiter of this.#waiting) {
      if (!answers(reply, waiter.message)) continue;
      this.#waiting.delete(waiter);
      return waiter.resolve(reply);
    }
  }

  async exchange(messages) {
    await this.opened;
    assert.equal(this.socket.readyState, WebSocket.OPEN, 'the WebSocket is closed');
    const replyTo = (message) => new Promise((resolve, reject) => this.#waiting.add({ message, resolve, reject }));
    this.socket.send(JSON.stringify(messages));
    return Promise.all(messages.map(replyTo));
  }

  vanish() {
    super.vanish();
    this.socket.terminate();
  }
}

const KINDS = { 'long-polling': PollingSession, websocket: SocketSession };

/** The values of the `transport` option. */
export const TRANSPORTS = Object.keys(KINDS);

/** A session that has sent nothing yet. `takeOver` is another session, whose clientId and batch it goes on with. */
export function newSession(scope, target, { transport = 'long-polling', takeOver, ...options } = {}) {
  const session = new KINDS[transport](target, options);
  if (takeOver) Object.assign(session, { clientId: takeOver.clientId, batch: takeOver.batch, ack: takeOver.ack });
  defer(scope, () => session.vanish());
  return session;
}

/** A session past its handshake and first connect. It connects again only when told to. */
export async function openSession(scope, target, options) {
  const session = newSession(scope, target, options);
  assertOk(await session.handshake());
  assertOk(await session.connectNow());
  return session;
}

/** A session that is subscribed to one channel or several, and keeps connecting. */
export async function openSubscriber(scope, target, channels, options) {
  const session = await openSession(scope, target, options);
  for (const channel of [channels].flat()) await session.subscribe(channel);
  return session.listen();
}
