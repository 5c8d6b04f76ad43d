// A STOMP client that shows the wire. It is an Inbox of `{data, bytes, headers, isBinary}`, one for each MESSAGE.

import assert from 'node:assert/strict';
import { once } from 'node:events';

import WebSocket from 'ws';

import { defer, Inbox, NOTICES, within } from '../lib/index.mjs';

export const STOMP = { stomp: { path: '/stomp' } };

const ESCAPES = { '\\': '\\\\', ':': '\\c', '\n': '\\n', '\r': '\\r' };
const UNESCAPES = Object.fromEntries(Object.entries(ESCAPES).map(([plain, escape]) => [escape, plain]));

/** The bytes of a frame. Only 1.0 and a CONNECT have no escapes. */
export function frameOf(command, headers = {}, body = '', escapes = command !== 'CONNECT') {
  const written = (text) => (escapes ? String(text).replace(/[\\:\n\r]/g, (plain) => ESCAPES[plain]) : text);
  const lines = Object.entries(headers)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${written(name)}:${written(value)}\n`);
  return Buffer.concat([Buffer.from(`${command}\n${lines.join('')}\n`), Buffer.from(body), Buffer.of(0)]);
}

/** The gateway sends one whole frame in each WebSocket message. */
function parse(message, escapes) {
  const divide = message.indexOf('\n\n');
  const [command, ...lines] = String(message.subarray(0, divide)).split('\n');
  const read = (text) => (escapes ? text.replace(/\\./g, (escape) => UNESCAPES[escape]) : text);
  const pairs = lines.map((line) => /^([^:]*):([^]*)$/.exec(line).slice(1).map(read));
  const headers = Object.fromEntries(pairs.reverse());
  const bytes = message.subarray(divide + 2, -1);
  assert.equal(message.at(-1), 0);
  assert.equal(bytes.length, Number(headers['content-length'] ?? 0));
  return { command, headers, bytes, data: String(bytes) };
}

export class StompClient extends Inbox {
  /** The CONNECTED frame and the ERROR frame, once they have come. */
  connected;
  error;
  beats = 0;
  #receipts = new Map();
  #count = 0;

  constructor(socket) {
    super();
    this.socket = socket;
    socket.on('message', (message, isBinary) => this.#take(message, isBinary));
    socket.on('error', () => {}).on('close', (code) => (this.ended = { code, error: this.error?.headers.message }));
  }

  get #escapes() {
    return this.connected && this.connected.headers.version !== '1.0';
  }

  #take(message, isBinary) {
    if (message.length === 1) return void this.beats++;
    const frame = { ...parse(message, this.#escapes), isBinary };
    if (frame.command === 'CONNECTED') this.connected = frame;
    else if (frame.command === 'ERROR') this.error = frame;
    else if (frame.command === 'RECEIPT') this.#receipts.set(frame.headers['receipt-id'], frame.headers);
    else if (frame.headers.destination === NOTICES) this.deliver({ channel: NOTICES, data: JSON.parse(frame.data) });
    else this.deliver({ ...frame, channel: frame.headers.subscription });
  }

  write(command, headers, body) {
    this.socket.send(frameOf(command, headers, body, Boolean(this.#escapes)));
  }

  async connect(headers) {
    this.write('CONNECT', { 'accept-version': '1.2', ...headers });
    await this.waitFor('CONNECTED', () => this.connected);
    return this;
  }

  /** Sends a frame, and resolves to the headers of its RECEIPT. */
  confirm(command, headers, body) {
    const receipt = `receipt-${++this.#count}`;
    this.write(command, { ...headers, receipt }, body);
    return this.waitFor(`the receipt of a ${command}`, () => this.#receipts.get(receipt), { interval: 2 });
  }

  /** The id is the destination unless one is given. It stands for the channel in `data` and `receive`. */
  subscribe(destination, headers) {
    return this.confirm('SUBSCRIBE', { id: destination, destination, ...headers });
  }

  send(destination, body, headers) {
    return this.confirm('SEND', { destination, 'content-length': Buffer.byteLength(body), ...headers }, body);
  }

  /** Waits for the connection to close, and fails unless an ERROR like this came first. */
  async assertError(code, message) {
    await this.waitForEnd();
    assert.match(this.error?.headers.message ?? 'no ERROR', message);
    assert.equal(this.error.headers.code, String(code));
  }
}

export const stompUrl = ({ origin }) => `${origin.replace('http', 'ws')}/stomp`;

/** A client that has sent nothing yet. `protocols` are offered, and the other options are those of `ws`. */
export async function openSocket(scope, gateway, { protocols = ['v12.stomp'], ...options } = {}) {
  const client = new StompClient(new WebSocket(stompUrl(gateway), protocols, { ca: gateway.ca, ...options }));
  defer(scope, () => client.socket.terminate());
  await within('the WebSocket', once(client.socket, 'open'));
  return client;
}

/** A client that is connected, with these headers on its CONNECT. */
export const openStomp = async (scope, gateway, headers, options) =>
  (await openSocket(scope, gateway, options)).connect(headers);
