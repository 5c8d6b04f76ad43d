// Talking to the gateway below the level of a session: single requests, and bare TCP.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';

import { defer, HOST, inBackground, request, until } from '../lib/index.mjs';

export const HANDSHAKE = { channel: '/meta/handshake', id: '1', version: '1.0' };

/** POSTs `body`, which is text, bytes, or messages to turn into JSON. */
export function post({ url, ca }, body, headers = {}) {
  const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
  return request(url, {
    body: isRaw ? body : JSON.stringify(body),
    headers: { 'Content-Type': 'application/json', ...headers },
    ca,
  });
}

/** The messages of a response, which must be a 200. */
export function messagesOf(response) {
  assert.equal(response.status, 200, response.text);
  return JSON.parse(response.text);
}

/** Sends messages the JSONP way. */
export function jsonp({ url, ca }, messages, { callback = 'answer', headers } = {}) {
  const query = new URLSearchParams({ ...(callback && { jsonp: callback }), message: JSON.stringify(messages) });
  return request(`${url}?${query}`, { headers, ca });
}

/** The messages that a JSONP response hands to `callback`. */
export function jsonpMessagesOf(response, callback = 'answer') {
  assert.equal(response.status, 200, response.text);
  const [, name, argument] = /^(?:\/\*\*\/)?([^(]+)\((.*)\);?\s*$/s.exec(response.text);
  assert.equal(name, callback);
  return JSON.parse(argument);
}

/** The text of a whole POST to the gateway. */
export function postText(gateway, messages, headers = {}) {
  const body = JSON.stringify(messages);
  const all = { Host: `${HOST}:${gateway.port}`, 'Content-Length': Buffer.byteLength(body), ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return `POST /cometd HTTP/1.1\r\n${lines.join('')}\r\n${body}`;
}

// The example of RFC 6455.
export const [KEY, ACCEPT] = ['dGhlIHNhbXBsZSBub25jZQ==', 's3pPLMBiTxaQ9kYGzzhZRbK+xOo='];
export const UPGRADE = {
  Connection: 'Upgrade',
  Upgrade: 'websocket',
  'Sec-WebSocket-Version': 13,
  'Sec-WebSocket-Key': KEY,
};

/** The text of a request for a WebSocket. */
export function upgradeText(headers) {
  const lines = Object.entries({ ...UPGRADE, ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  return `GET /cometd HTTP/1.1\r\nHost: a\r\n${lines.join('')}\r\n`;
}

export class Connection {
  /** All that has been read, a character a byte. */
  text = '';
  closed = false;

  constructor(socket) {
    this.socket = socket;
    socket.on('data', (bytes) => (this.text += bytes.toString('latin1')));
    socket.on('error', () => {}).on('close', () => (this.closed = true));
  }

  /** Resolves once the kernel has taken it, or the connection is gone. */
  write(data) {
    return new Promise((resolve) => this.socket.write(data, resolve));
  }

  /** The status of each response so far. */
  get statuses() {
    return [...this.text.matchAll(/HTTP\/1\.[01] (\d{3}) /g)].map(([, status]) => Number(status));
  }

  waitFor(what, probe) {
    const state = () => `${what}; has read ${JSON.stringify(this.text.slice(-400))}`;
    return until(state, () => probe() || (this.closed && assert.fail(`closed before ${state()}`)));
  }

  waitForText(pattern) {
    return this.waitFor(String(pattern), () => this.text.match(pattern));
  }

  async waitForStatuses(count) {
    await this.waitFor(`${count} responses`, () => this.statuses.length >= count);
    return this.statuses;
  }

  waitForClose() {
    return this.waitFor('a close', () => this.closed);
  }
}

/** A bare TCP connection to the gateway. */
export async function dial(scope, { port }) {
  const socket = net.connect({ port, host: HOST, noDelay: true });
  const connection = new Connection(socket);
  defer(scope, () => socket.destroy());
  await once(socket, 'connect');
  return connection;
}

/**
 * Has the gateway hold a connect, and resolves to `{reply}`, a promise. Of two connects the later ends the
 * earlier, so once either is answered the other is known to be held.
 */
export async function holdConnect(session) {
  const pair = [inBackground(session.connect()), inBackground(session.connect())];
  const ended = await Promise.race(pair.map((reply, index) => reply.then(() => index)));
  return { reply: pair[1 - ended] };
}
