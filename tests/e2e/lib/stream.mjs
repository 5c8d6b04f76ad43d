// Readers of Server-Sent Events: the plain stream, and a Bayeux session's `eventsource` transport.

import assert from 'node:assert/strict';

import { openRequest, readAll } from './http.mjs';
import { Inbox } from './inbox.mjs';
import { defer } from './scope.mjs';
import { within } from './wait.mjs';

class EventStream extends Inbox {
  /** The body so far, as it came. For a refusal, all of it. */
  text = '';
  /** Each event that had data: `{id, data}`, with the data parsed. */
  events = [];
  /** How many comment lines have come. Heartbeats are comments. */
  comments = 0;
  lastEventId;
  #unread = '';
  #dataLines = [];

  constructor(response) {
    super();
    Object.assign(this, { response, status: response.statusCode, headers: response.headers });
  }

  start() {
    this.response.setEncoding('utf8').on('data', (chunk) => {
      this.text += chunk;
      const lines = (this.#unread + chunk).split(/\r?\n/);
      this.#unread = lines.pop();
      lines.forEach((line) => this.#readLine(line));
    });
    this.response.on('error', () => {}); // a close follows
    this.response.on('close', () => (this.ended = this.response.complete ? 'finished' : 'cut'));
  }

  #readLine(line) {
    const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line);
    if (line === '') this.#dispatch();
    else if (field === '') this.comments++;
    else if (field === 'id') this.lastEventId = value;
    else if (field === 'data') this.#dataLines.push(value);
  }

  #dispatch() {
    if (this.#dataLines.length === 0) return;
    const data = JSON.parse(this.#dataLines.splice(0).join('\n'));
    this.events.push({ id: this.lastEventId, data });
    for (const message of [data].flat()) this.deliver(message);
  }

  close() {
    this.response.destroy();
  }
}

/** Reads the events at `url`. Options: `token`, `lastEventId`, `headers`, `ca`. A refusal is in `status` and `text`. */
export async function openEvents(scope, url, { token, lastEventId, headers, ca } = {}) {
  const allHeaders = {
    Accept: 'text/event-stream',
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(lastEventId && { 'Last-Event-ID': lastEventId }),
    ...headers,
  };
  const response = await within('the head of an event stream', openRequest(url, { headers: allHeaders, ca }));
  const stream = new EventStream(response);
  defer(scope, () => stream.close());
  if (stream.status === 200) stream.start();
  else stream.text = String(await within('the body of a refusal', readAll(response)));
  return stream;
}

/** Asks for the plain stream of one channel or several; the gateway may refuse, as it does curl, with a status. */
export function tryStream(scope, { url, ca }, channels, options) {
  const query = new URLSearchParams([channels].flat().map((channel) => ['channel', channel]));
  return openEvents(scope, `${url}/stream?${query}`, { ca, ...options, headers: { Accept: '*/*', ...options?.headers } });
}

/** The plain stream, which must open. */
export async function openStream(scope, target, channels, options) {
  const stream = await tryStream(scope, target, channels, options);
  assert.equal(stream.status, 200, `HTTP ${stream.status}: ${stream.text}`);
  return stream;
}
