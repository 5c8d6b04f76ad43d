// The helper is for CometD, so this page does that work itself, as a Faye extension. It acknowledges what it gets, and
// every failure has one cure: a new session, which subscribes from the last line's cursor.

import { HEARTBEAT_MS, showState } from '../../common/page.js';
import { channel, fetchToken, onSend, showGap, showLine, showOnline } from './room.js';

const { Faye } = /** @type {any} */ (window);

const NOTICES = '/service/cometgw';
const REJOIN_MS = 1000;
const BROKER_WAIT_MS = 5000;
const MAX_IDS = 1000;

const token = await fetchToken();
const online = { users: new Set(), anonymous: 0 };
/** @type {string | undefined} How far the page has read. */
let cursor;
/** The message ids of recent lines, since a restart of the gateway or the broker can repeat one. */
const ids = new Set();
/** @type {{ line: object, resolve: (value?: unknown) => void, reject: (error: object) => void }[]} */
const outbox = [];

/** One Faye client, and its extension. */
class Session {
  #faye = new Faye.Client('/cometd', { retry: 1, timeout: 5 });
  /** @type {'new' | 'open' | 'subscribed' | 'ended'} */
  #stage = 'new';
  #interrupted = false;
  #sending = false;
  #watchdog = 0;
  #batch = 0;

  constructor() {
    this.#faye.disable('eventsource'); // acknowledged deliveries do not use the stream
    this.#faye.disable('autodisconnect'); // which would be for good, though Back can revive the page
    this.#faye.addExtension(this);
    this.#faye.on('transport:down', () => this.end('offline', 'the gateway cannot be reached'));
    this.#faye.connect();
  }

  /**
   * @param {any} message
   * @param {(message: any) => void} pass
   */
  outgoing(message, pass) {
    // A browser may repeat a poll whose response was lost, and tell nobody. The gateway then sends that batch again.
    if (message.channel === '/meta/handshake') message.ext = { ack: true, token };
    if (message.channel === '/meta/connect') {
      message.ext = { ack: this.#batch };
      message.advice = { timeout: HEARTBEAT_MS };
      this.#watch();
    }
    if (message.subscription === channel) message.ext = { presence: true, replay: cursor && { [channel]: cursor } };
    // Under one key, a line that is sent again is still one line.
    if (message.channel === channel) message.ext = { key: message.data.id };
    pass(message);
  }

  /**
   * @param {any} message
   * @param {(message: any) => void} pass
   */
  incoming(message, pass) {
    if (message.channel === '/meta/connect') {
      this.#batch = message.ext?.ack ?? this.#batch;
      this.#stopWatching();
    }
    if (this.#stage !== 'ended') this.#take(message);
    pass(message);
  }

  /** @param {any} message */
  #take({ channel: from, subscription, successful, error = '', data, ext }) {
    const [code, , ...words] = error.split(':');
    const reason = words.join(':');
    if (from === channel && successful === undefined) {
      takeLine(data, ext);
    } else if (from === NOTICES && ['members', 'joined', 'left', 'anonymous'].includes(data.event)) {
      takePresence(data);
    } else if (from === NOTICES) {
      if (data.event === 'gap' || data.gap) showGap();
      if (data.event !== 'gap') this.#interrupted = data.event !== 'resumed';
      this.#update();
    } else if (from === channel && !['402', '429', '503'].includes(code)) {
      const sent = outbox.shift();
      if (successful) sent?.resolve();
      else sent?.reject({ outcome: code === '504' ? 'unknown' : 'refused', message: reason });
      this.#sending = false;
      this.sendNext();
    } else if (!successful) {
      this.end(from === '/meta/subscribe' || from === channel ? 'interrupted' : 'offline', reason);
    } else if (from === '/meta/handshake') {
      this.#stage = 'open';
      // Once Faye has seen the reply too.
      queueMicrotask(() => this.#faye.subscribe(NOTICES));
    } else if (subscription === NOTICES) {
      this.#faye.subscribe(channel);
    } else if (subscription === channel) {
      if (ext?.recovered === false) showGap();
      cursor ??= ext?.cursor;
      this.#stage = 'subscribed';
      if (this.#watchdog) this.#watch();
      this.#update();
    }
  }

  /** On a WebSocket, a connect waits behind a subscribe, and that may wait for the broker. */
  #watch() {
    this.#stopWatching();
    const patience = 1.5 * HEARTBEAT_MS + (this.#stage === 'subscribed' ? 0 : BROKER_WAIT_MS);
    this.#watchdog = window.setTimeout(() => this.end('offline', 'the gateway does not answer'), patience);
  }

  #stopWatching() {
    clearTimeout(this.#watchdog);
    this.#watchdog = 0;
  }

  #update() {
    if (this.#interrupted) showState('interrupted', 'the broker is away');
    else if (this.#stage === 'subscribed') showState('live');
    this.sendNext();
  }

  /** One line at a time, so that a retry cannot change their order. */
  sendNext() {
    if (this.#stage !== 'subscribed' || this.#interrupted || this.#sending || outbox.length === 0) return;
    this.#sending = true;
    this.#faye.publish(channel, outbox[0].line);
  }

  /**
   * @param {'interrupted' | 'offline'} state
   * @param {string} reason
   */
  end(state, reason) {
    if (this.#stage === 'ended') return;
    showState(state, reason);
    if (this.#stage === 'new') return; // Faye repeats the handshake
    this.#stage = 'ended';
    this.#faye.disconnect();
    setTimeout(() => (session = new Session()), REJOIN_MS * (0.5 + Math.random()));
  }
}

/**
 * @param {unknown} data
 * @param {{ cursor?: string, id?: string }} [ext]
 */
function takeLine(data, ext) {
  cursor = ext?.cursor ?? cursor;
  if (ids.has(ext?.id)) return;
  if (ext?.id) ids.add(ext.id);
  if (ids.size > MAX_IDS) ids.delete(ids.values().next().value);
  showLine(data);
}

/** @param {{ event: string, user?: string, users?: string[], anonymous?: number }} notice */
function takePresence({ event, user, users, anonymous = online.anonymous }) {
  if (event === 'members') online.users = new Set(users);
  if (event === 'joined') online.users.add(user);
  if (event === 'left') online.users.delete(user);
  online.anonymous = anonymous;
  showOnline({ users: [...online.users].sort(), anonymous });
}

let session = new Session();
addEventListener('pagehide', () => session.end('offline', 'the page was left'));

onSend(
  (line) =>
    new Promise((resolve, reject) => {
      outbox.push({ line, resolve, reject });
      session.sendNext();
    }),
);
