// The cometgw browser helper. It plugs into the stock CometD client, and adds subscriptions that outlive a session,
// publishes with a known outcome, a state to show, token renewal, and the eventsource transport.
// The gateway serves this file alone, so it imports nothing. Its interface is in cometgw.d.ts.

/** @import { CometD, Message } from 'cometd' */
/** @import { Delivery, Gateway, Notice, Options, Presence, PublishOptions, State, SubscribeOptions } from './cometgw.js' */

/** @typedef {Message & { ext?: any, failure?: { httpCode?: number, reason?: string } }} Reply */
/** @typedef {{ messages: Reply[], onFailure: Function }} Envelope What a transport is asked to send. */
/** @typedef {CometD & { send(message: object): void, receive(message: Message): void }} Client */
/** @typedef {{ code: number, text: string }} Cause */

const SERVICE = '/service/cometgw';
/** Subscribes to the notices. Repeating it changes nothing. */
const HARMLESS = { channel: '/meta/subscribe', subscription: SERVICE };
/** Stands for the reply to a message that will get none. */
const LOST = { channel: SERVICE, failure: {} };
const PRESENCE_EVENTS = ['members', 'joined', 'left', 'anonymous'];
const NO_TOKEN = 'the token callback failed';

const RETRY_MS = { first: 500, longest: 5_000 };
const PUBLISH_MS = { timeout: 15_000, firstPause: 200, longestPause: 2_000, margin: 250 };
const RENEW_MS = { soonest: 500, overdue: 10_000, latest: 3_600_000 };
const HEARTBEAT_MS = 10_000;
/** For a WebSocket or a stream to open. */
const OPEN_MS = 5_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const PUBLISHES_WAITING = 10_000;
/** How many deliveries of one route are remembered, to recognise their repeats. */
const REMEMBERED = { inMemory: 20_000, inStorage: 500 };
/** The ids that a gateway or a JMS provider makes. Other producers may give many messages one id. */
const UNIQUE_ID = /^(cometgw-|ID:)/;

/** @type {WeakMap<CometD, { gateway: Gateway, settings: Options }>} */
const attached = new WeakMap();

/**
 * @param {CometD} client
 * @param {Options} [options]
 * @returns {Gateway}
 */
export function attach(client, options = {}) {
  // React's StrictMode runs an initializer twice.
  const earlier = attached.get(client);
  if (earlier) {
    Object.assign(earlier.settings, options);
    return earlier.gateway;
  }
  if (!isDuration(options.heartbeat ?? HEARTBEAT_MS)) {
    throw new RangeError('cometgw: heartbeat must be a positive number of milliseconds');
  }
  const settings = { ...options };
  const gateway = assemble(/** @type {Client} */ (client), settings);
  attached.set(client, { gateway, settings });
  return gateway;
}

export class PublishError extends Error {
  name = 'PublishError';

  /**
   * @param {'refused' | 'unknown'} outcome
   * @param {number} code
   * @param {string} message
   */
  constructor(outcome, code, message) {
    super(message);
    this.outcome = outcome;
    this.code = code;
  }
}

/**
 * @param {Client} cometd
 * @param {Options} options
 * @returns {Gateway}
 */
function assemble(cometd, options) {
  /** @type {Set<{ listener: Parameters<Gateway['onState']>[0] }>} */
  const watchers = new Set();
  /** @type {[State, string]} */
  let told = ['connecting', ''];

  /** @returns {[State, string]} */
  const status = () => {
    if (session.hasBegun && cometd.isDisconnected()) return ['offline', heartbeat.problem || 'the client has disconnected'];
    if (heartbeat.problem) return ['offline', heartbeat.problem];
    return subscriptions.status();
  };
  const changed = oncePerTask(() => {
    publisher.resume();
    const now = status();
    if (now.join() === told.join()) return;
    told = now;
    for (const watcher of [...watchers]) if (watchers.has(watcher)) callApplication(watcher.listener, ...now);
  });

  const session = new Session(cometd, options);
  const subscriptions = new Subscriptions(cometd, session, options, changed);
  const heartbeat = new Heartbeat(cometd, session, options, changed, () => subscriptions.isJoining());
  const publisher = new Publisher(cometd, session, heartbeat);
  const jobs = new Jobs(session);
  const acks = new Acknowledgements(cometd, options);
  for (const [name, part] of Object.entries({ session, subscriptions, heartbeat, publisher, jobs, acks })) {
    if (!cometd.registerExtension(`cometgw-${name}`, part)) {
      throw new Error('cometgw: another copy of the helper is attached to this client');
    }
  }
  addEventSourceTransport(cometd, acks);
  addWebSocketFallback(cometd);
  session.start({
    begun: () => {
      void subscriptions.restore();
      changed();
    },
    ended: () => {
      subscriptions.suspend();
      jobs.forget();
      changed();
    },
    userChanged: () => publisher.stopAll("the token is now another user's"),
    tokenRefused: (error) => subscriptions.tell({ event: 'refused', channel: SERVICE, error }),
  });

  return {
    get state() {
      return status()[0];
    },
    get reason() {
      return status()[1];
    },
    onState(listener) {
      if (typeof listener !== 'function') throw new TypeError('cometgw: onState needs a function');
      const watcher = { listener };
      watchers.add(watcher);
      return () => void watchers.delete(watcher);
    },
    subscribe: (channel, handler, how) => subscriptions.add(channel, handler, how),
    publish: (channel, data, how) => publisher.send(channel, data, how, false),
    request: (channel, data, how) => publisher.send(channel, data, how, true),
    holds: (message) => jobs.holds(message),
    accept: (message) => jobs.settle('accept', message),
    release: (message) => jobs.settle('release', message),
    reject: (message) => jobs.settle('reject', message),
  };
}

/** Follows the client from one Bayeux session to the next, gives each its token, and pairs messages with replies. */
class Session {
  /** Whether the application has ever asked for a handshake. */
  hasBegun = false;
  #cometd;
  #options;
  #events = { begun() {}, ended() {}, userChanged() {}, tokenRefused(/** @type {string | undefined} */ _error) {} };
  /** @type {string | null} Null between sessions. */
  #clientId = null;
  /** @type {string | undefined} The `sub` of the last handshake, or empty if that had none. */
  #user;
  /** @type {Map<unknown, { resolve: (reply: Reply) => void, isRequest?: boolean }>} By message id. */
  #awaited = new Map();
  #timers = new Set();
  /** Changes when a session ends, so that work begun for it can tell. */
  #generation = 0;
  /** With CometD's reload extension, a session may still hold replies for an earlier page. */
  #idPrefix = `cgw${Math.random().toString(36).slice(2, 6)}-`;
  #lastId = 0;
  /** @type {string | undefined} A reply to any other connect is left over from an earlier session. */
  #connectId;
  /** @type {string | undefined} Undefined until the application has been asked. */
  #token;
  /** The page has said goodbye, and CometD has yet to learn that its session is over. */
  #hasLeft = false;
  /** @type {Promise<unknown> | undefined} Pending while the page is in the back-forward cache. */
  #pageReturns;

  /**
   * @param {Client} cometd
   * @param {Options} options
   */
  constructor(cometd, options) {
    this.#cometd = cometd;
    this.#options = options;
  }

  /** @param {{ begun(): void, ended(): void, userChanged(): void, tokenRefused(error: string | undefined): void }} events */
  start(events) {
    const cometd = this.#cometd;
    this.#events = events;
    for (const kind of ['subscribe', 'unsubscribe', 'publish']) {
      cometd.addListener(`/meta/${kind}`, (reply) => {
        const isAnswerDue = reply.successful && this.#awaited.get(reply.id)?.isRequest;
        if (!isAnswerDue) this.#resolve(reply.id, reply);
      });
    }
    cometd.addListener('/meta/connect', ({ successful }) => {
      // An answer may have been lost with the connection.
      if (!successful) for (const [id, { isRequest }] of this.#awaited) if (isRequest) this.#resolve(id, LOST);
    });
    // The application's own callback comes first, and may have begun the next handshake.
    cometd.addListener('/meta/disconnect', () => cometd.isDisconnected() && this.#end());
    this.hasBegun = !cometd.isDisconnected();
    const clientId = cometd.getClientId();
    if (clientId) this.#begin(clientId);
  }

  get isOpen() {
    return this.#clientId !== null && !this.#cometd.isDisconnected();
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/connect') this.#connectId = message.id;
    if (message.channel === '/meta/handshake') {
      this.hasBegun = true;
      this.#hasLeft = false;
      this.#end();
      if (this.#options.token || this.#pageReturns) this.#holdBack(message);
    }
    return message;
  }

  /** @param {Reply} message */
  incoming(message) {
    const { channel, id, successful, clientId, advice, data } = message;
    if (this.#hasLeft && data !== undefined) return null;
    if (this.#hasLeft && channel === '/meta/connect') {
      const startOver = /** @type {const} */ ({ reconnect: 'handshake', interval: 0 });
      return { channel, id, successful: false, error: '402::the page was left', advice: startOver };
    }
    if (channel === '/meta/handshake' && successful && clientId) this.#begin(clientId);
    if (channel === '/meta/connect' && id === this.#connectId && (advice?.reconnect ?? 'retry') !== 'retry') this.#end();
    if (data === undefined || !String(id).startsWith(this.#idPrefix)) return message;
    this.#resolve(id, { ...message, successful: true });
    return null;
  }

  /**
   * Resolves to the reply, which for a request is the service's answer, or to LOST. It goes below `cometd.subscribe`,
   * which sends nothing for a channel that has a listener.
   *
   * CometD keeps a message back in a batch, behind another request, or until a socket opens, and cannot withdraw it.
   * But each transport turns it into JSON only as it writes it. At that moment `mayWrite` is asked, and a message that
   * is no longer wanted turns into a harmless one.
   * @param {object} message
   * @param {{ isRequest?: boolean, signal?: AbortSignal, mayWrite?: () => boolean }} [how]
   * @returns {Promise<Reply>}
   */
  async send(message, { isRequest, signal, mayWrite = () => true } = {}) {
    const id = `${this.#idPrefix}${++this.#lastId}`;
    const withdraw = () => this.#resolve(id, LOST);
    const isWanted = () => this.#awaited.has(id) && mayWrite();
    signal?.addEventListener('abort', withdraw);
    const reply = await new Promise((resolve) => {
      this.#awaited.set(id, { resolve, isRequest });
      this.#cometd.send({
        ...message,
        id,
        /** @this {Reply} */
        toJSON() {
          if (isWanted()) return { ...this, toJSON: undefined };
          withdraw();
          return { ...HARMLESS, id, clientId: this.clientId };
        },
      });
    });
    signal?.removeEventListener('abort', withdraw);
    return reply;
  }

  /**
   * Sends a message until it gets a lasting answer. Null if the session or the need ends first.
   * @param {() => object | null} compose
   * @param {(failure: Reply) => unknown} [beforeRetry]
   * @returns {Promise<Reply | null>}
   */
  async insist(compose, beforeRetry) {
    const generation = this.#generation;
    for (let pause = RETRY_MS.first; this.#isLive(generation); pause = Math.min(2 * pause, RETRY_MS.longest)) {
      const message = compose();
      if (!message) break;
      const reply = await this.send(message);
      if (!this.#isLive(generation)) break;
      if (!isPassingFailure(reply)) return reply;
      await beforeRetry?.(reply);
      if (this.#isLive(generation)) await this.#sleep(Math.max(reply.advice?.interval ?? 0, jitter(pause)));
    }
    return null;
  }

  /**
   * @param {unknown} id
   * @param {Reply} reply
   */
  #resolve(id, reply) {
    this.#awaited.get(id)?.resolve(reply);
    this.#awaited.delete(id);
  }

  /** @param {string} clientId */
  #begin(clientId) {
    if (this.#cometd.isDisconnected()) return;
    this.#clientId = clientId;
    globalThis.addEventListener?.('pagehide', this.#leave);
    this.#events.begun();
    void this.#keepTokenFresh();
  }

  #end() {
    this.#generation++;
    this.#clientId = null;
    this.#connectId = undefined;
    globalThis.removeEventListener?.('pagehide', this.#leave);
    for (const timer of this.#timers) timer.cancel();
    for (const id of this.#awaited.keys()) this.#resolve(id, LOST);
    this.#events.ended();
  }

  /**
   * Unannounced, a page that is gone would keep its jobs until its session expires. A beacon outlives the page.
   * @param {PageTransitionEvent} event
   */
  #leave = ({ persisted }) => {
    const cometd = this.#cometd;
    // The reload extension hands the session on to the next page.
    if (cometd.reload || !this.isOpen) return;
    const goodbye = { channel: '/meta/disconnect', clientId: this.#clientId };
    navigator.sendBeacon(String(cometd.getURL()), JSON.stringify([goodbye]));
    this.#hasLeft = true;
    this.#pageReturns = new Promise((resolve) => addEventListener('pageshow', resolve, { once: true }));
    void this.#pageReturns.then(() => (this.#pageReturns = undefined));
    this.#end();
    // An open socket keeps a page out of the cache.
    if (persisted && usesWebSocket(cometd)) cometd.getTransport()?.abort();
  };

  /** @param {number} generation */
  #isLive(generation) {
    return generation === this.#generation && this.isOpen;
  }

  /**
   * Ends early with the session. CometD's timers keep their pace in a hidden tab.
   * @param {number} ms
   * @returns {Promise<void>}
   */
  #sleep(ms) {
    return new Promise((resolve) => {
      const handle = this.#cometd.setTimeout(() => timer.cancel(), ms);
      const timer = {
        cancel: () => {
          this.#cometd.clearTimeout(handle);
          this.#timers.delete(timer);
          resolve();
        },
      };
      this.#timers.add(timer);
    });
  }

  async #askForToken() {
    return (await this.#options.token?.()) ?? '';
  }

  /**
   * Until the page is shown and has a token. An extension cannot wait, so the handshake is caught on its way into
   * the transport.
   * @param {Reply} handshake
   */
  #holdBack(handshake) {
    const generation = this.#generation;
    const current = () => generation === this.#generation && !this.#cometd.isDisconnected();
    const transport = /** @type {any} */ (this.#cometd.getTransport());
    const { send } = transport;
    transport.send = async (/** @type {Envelope} */ envelope) => {
      transport.send = send;
      try {
        await this.#pageReturns;
        const token = await this.#askForToken();
        if (!current()) return;
        const user = (token && readClaims(token).sub) ?? '';
        if (user !== (this.#user ?? user)) this.#events.userChanged();
        this.#user = user;
        this.#token = token;
        if (token) handshake.ext = { ...handshake.ext, token };
        transport.send(envelope, false);
      } catch (exception) {
        if (current()) envelope.onFailure(null, envelope.messages, { reason: NO_TOKEN, exception });
      }
    };
  }

  async #keepTokenFresh() {
    const generation = this.#generation;
    while (this.#options.token && this.#isLive(generation)) {
      await this.#sleep(this.#token === undefined ? 0 : timeToRenew(this.#token));
      this.#token ??= '';
      if (!this.#isLive(generation)) return;
      const token = await this.#askForToken().catch((error) => console.warn(`cometgw: ${NO_TOKEN}`, error));
      if (!token || token === this.#token || !this.#isLive(generation)) continue;
      this.#token = token;
      const reply = await this.insist(() => ({ ...HARMLESS, ext: { token } }));
      if (reply && !reply.successful) this.#events.tokenRefused(reply.error);
    }
  }
}

/** The client's side of the ack extension. It says what the stock one says, so a page may register that too. */
class Acknowledgements {
  agreed = false;
  #batch = 0;
  /** @type {string | undefined} */
  #connectId;
  #isWanted;

  /**
   * @param {Client & { ackEnabled?: boolean }} cometd
   * @param {Options} options
   */
  constructor(cometd, options) {
    this.#isWanted = () => options.ack !== false && cometd.ackEnabled !== false;
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/handshake' && this.#isWanted()) message.ext = { ...message.ext, ack: true };
    if (message.channel === '/meta/connect' && this.agreed) message.ext = { ...message.ext, ack: this.#batch };
    if (message.channel === '/meta/connect') this.#connectId = message.id;
    return message;
  }

  /** @param {Reply} message */
  incoming(message) {
    const { channel, id, successful, ext } = message;
    if (channel === '/meta/handshake') [this.agreed, this.#batch] = [ext?.ack === true, 0];
    if (id === this.#connectId && successful && typeof ext?.ack === 'number') this.#batch = ext.ack;
    return message;
  }
}

/** Knows whether the gateway answers. Each connect asks for a short hold, so that silence soon means something. */
class Heartbeat {
  #cometd;
  #session;
  #options;
  #changed;
  #isJoining;
  #failure = '';
  /** Set by the browser's `offline` event. Only a round trip that begins after it clears it. */
  #isOffline = false;
  #offlineEvents = 0;
  #offlineEventsAtSend = 0;
  /** @type {unknown} Runs while a connect is unanswered. */
  #timer;

  /**
   * @param {Client} cometd
   * @param {Session} session
   * @param {Options} options
   * @param {() => void} changed
   * @param {() => boolean} isJoining
   */
  constructor(cometd, session, options, changed, isJoining) {
    this.#cometd = cometd;
    this.#session = session;
    this.#options = options;
    this.#changed = changed;
    this.#isJoining = isJoining;
    for (const kind of ['handshake', 'connect', 'disconnect']) {
      cometd.addListener(`/meta/${kind}`, (reply) => this.#answered(reply));
    }
  }

  /** Why the gateway is out of reach, or nothing. */
  get problem() {
    return this.#isOffline ? 'the browser is offline' : this.#failure;
  }

  get #interval() {
    return this.#options.heartbeat ?? HEARTBEAT_MS;
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/connect') {
      message.advice = { timeout: Math.ceil(this.#interval), ...message.advice };
      this.#watch();
    }
    if (message.channel === '/meta/connect' || message.channel === '/meta/handshake') {
      this.#offlineEventsAtSend = this.#offlineEvents;
      this.#listenToBrowser('addEventListener');
    }
    if (message.channel === '/meta/disconnect') this.#changed();
    return message;
  }

  /** @param {Reply} message */
  incoming(message) {
    // CometD gives a connection up when the advised hold, and its own `maxNetworkDelay`, have passed.
    if (message.advice?.timeout) message.advice.timeout = Math.min(message.advice.timeout, this.#interval);
    if (message.channel === '/meta/subscribe' && this.#timer && usesWebSocket(this.#cometd)) this.#watch();
    return message;
  }

  #watch() {
    this.#stopWatching();
    const hold = Math.min(this.#cometd.getAdvice().timeout ?? Infinity, this.#interval);
    this.#timer = this.#cometd.setTimeout(() => {
      // On a WebSocket, a connect waits behind a subscribe that waits for the broker. The page is not live meanwhile.
      if (usesWebSocket(this.#cometd) && this.#isJoining()) return this.#watch();
      this.#failure = 'the gateway does not answer';
      this.#changed();
    }, hold + this.#interval / 2);
  }

  #stopWatching() {
    if (this.#timer) this.#cometd.clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** @param {Reply} reply */
  #answered({ channel, successful, error, failure, advice }) {
    const cometd = /** @type {Client & { resetBackoffPeriod(): void, increaseBackoffPeriod(): void }} */ (this.#cometd);
    this.#stopWatching();
    const isNextSessionDue = channel === '/meta/connect' && advice?.reconnect === 'handshake';
    if (successful || isNextSessionDue || channel === '/meta/disconnect') this.#failure = '';
    else if (failure?.reason === NO_TOKEN) this.#failure = NO_TOKEN;
    else if (failure?.httpCode === 403) this.#failure = "HTTP 403: is this page's origin listed in `origins`?";
    else this.#failure = causeOf(error).text;
    if (!failure && this.#offlineEventsAtSend === this.#offlineEvents) this.#isOffline = false;
    // Attempts cost nothing with no network, and a long pause would outlast its return.
    if (!successful && this.#isOffline && globalThis.navigator?.onLine === false) {
      cometd.resetBackoffPeriod();
      cometd.increaseBackoffPeriod();
    }
    // CometD decides whether to go on after it has told its listeners.
    queueMicrotask(() => cometd.isDisconnected() && this.#listenToBrowser('removeEventListener'));
    this.#changed();
  }

  /** @param {'addEventListener' | 'removeEventListener'} how */
  #listenToBrowser(how) {
    globalThis[how]?.('offline', this.#wentOffline);
    globalThis[how]?.('online', this.#cameOnline);
  }

  #wentOffline = () => {
    this.#isOffline = true;
    this.#offlineEvents++;
    this.#changed();
  };

  #cameOnline = async () => {
    const events = this.#offlineEvents;
    if (!(await this.#session.insist(() => HARMLESS)) || events !== this.#offlineEvents) return;
    this.#isOffline = false;
    this.#changed();
  };
}

/** Sends publishes and requests, each under one key, until their outcome is known or their time is up. */
class Publisher {
  #cometd;
  #session;
  #heartbeat;
  /** @type {Map<unknown, Set<Publish>>} Only the first of a queue is sent, so a retry cannot change their order. */
  #queues = new Map();
  #waiting = 0;

  /**
   * @param {Client} cometd
   * @param {Session} session
   * @param {Heartbeat} heartbeat
   */
  constructor(cometd, session, heartbeat) {
    this.#cometd = cometd;
    this.#session = session;
    this.#heartbeat = heartbeat;
  }

  /**
   * @param {string} channel
   * @param {unknown} data
   * @param {PublishOptions | undefined} options
   * @param {boolean} isRequest
   * @returns {Promise<any>}
   */
  async send(channel, data, { timeout = PUBLISH_MS.timeout, headers, key = randomKey() } = {}, isRequest) {
    if (!isDuration(timeout)) throw new PublishError('refused', 400, 'timeout must be a positive number of milliseconds');
    if (this.#waiting >= PUBLISHES_WAITING) throw new PublishError('refused', 429, 'too many publishes are waiting');
    const message = this.#compose(channel, data, { key, headers });
    const publish = new Publish(message, isRequest, timeout, () => this.#heartbeat.problem || 'there is no session yet');
    const name = isRequest ? publish : channel;
    const queue = this.#queues.get(name) ?? new Set();
    this.#queues.set(name, queue.add(publish));
    this.#waiting++;
    this.#sendFirst(queue);
    try {
      return await publish.outcome;
    } finally {
      this.#waiting--;
      queue.delete(publish);
      if (queue.size === 0) this.#queues.delete(name);
      this.#sendFirst(queue);
    }
  }

  /** The gateway may have come within reach. */
  resume() {
    for (const queue of this.#queues.values()) this.#sendFirst(queue);
  }

  /**
   * The next session may be another user's.
   * @param {Reply} message
   */
  outgoing(message) {
    if (message.channel === '/meta/disconnect') this.stopAll('the client has disconnected');
    return message;
  }

  /** @param {string} why */
  stopAll(why) {
    for (const queue of this.#queues.values()) for (const publish of queue) publish.stop(why);
  }

  /**
   * A copy, as every attempt must carry the same data.
   * @param {string} channel
   * @param {unknown} data
   * @param {object} ext
   */
  #compose(channel, data, ext) {
    if (typeof channel !== 'string' || !/^\/(?!meta(\/|$))./.test(channel)) {
      throw new PublishError('refused', 400, `cannot publish to ${String(channel)}`);
    }
    let json;
    try {
      json = JSON.stringify({ channel, data, ext });
    } catch (error) {
      throw new PublishError('refused', 400, `the data cannot be written as JSON: ${error}`);
    }
    const message = JSON.parse(json);
    if (message.data === undefined) throw new PublishError('refused', 400, 'a publish needs data');
    // CometD would report this as a broken connection. The id and the clientId are yet to be added.
    const { maxSendBayeuxMessageSize = Infinity } = this.#cometd.getConfiguration();
    if (json.length + 100 > maxSendBayeuxMessageSize) {
      throw new PublishError('refused', 413, `over CometD's maxSendBayeuxMessageSize of ${maxSendBayeuxMessageSize}`);
    }
    return message;
  }

  /** @param {Set<Publish>} queue */
  #sendFirst(queue) {
    const [first] = queue;
    if (!first?.isReady || !this.#session.isOpen || this.#heartbeat.problem) return;
    void first.attempt(this.#session, usesWebSocket(this.#cometd), () => this.#sendFirst(queue));
  }
}

/** One publish or request, and what is known of it. */
class Publish {
  #message;
  #isRequest;
  #deadline;
  #whyUnsent;
  /** @type {'ready' | 'sending' | 'pausing' | 'over'} */
  #phase = 'ready';
  /** True from the moment that an attempt is written, unless that very attempt is refused. */
  #mayHaveArrived = false;
  #isLastAttempt = false;
  /** @type {Cause | undefined} */
  #refusal;
  #pause = PUBLISH_MS.firstPause;
  #withdrawal = new AbortController();
  /** @type {Record<string, ReturnType<typeof setTimeout>>} */
  #timers = {};
  /** @type {(data: unknown) => void} */
  #resolve = () => {};
  /** @type {(error: PublishError) => void} */
  #reject = () => {};

  /**
   * @param {object} message
   * @param {boolean} isRequest
   * @param {number} timeout
   * @param {() => string} whyUnsent
   */
  constructor(message, isRequest, timeout, whyUnsent) {
    this.#message = message;
    this.#isRequest = isRequest;
    this.#whyUnsent = whyUnsent;
    // A timer is late in a page that was busy, frozen or asleep, so the clock is read too.
    this.#deadline = Date.now() + timeout;
    this.#timers.deadline = setTimeout(() => this.#expire(), timeout);
    this.outcome = new Promise((resolve, reject) => ([this.#resolve, this.#reject] = [resolve, reject]));
  }

  get isReady() {
    return this.#phase === 'ready';
  }

  /**
   * @param {Session} session
   * @param {boolean} onWebSocket
   * @param {() => void} retry Called when it is ready for another attempt.
   */
  async attempt(session, onWebSocket, retry) {
    const startedAt = Date.now();
    if (startedAt >= this.#deadline) return this.#expire();
    const wasInDoubt = this.#mayHaveArrived;
    const { signal } = this.#withdrawal;
    const mayWrite = () => Date.now() < this.#deadline && (this.#mayHaveArrived = true);
    this.#phase = 'sending';
    const reply = await session.send(this.#message, { isRequest: this.#isRequest, signal, mayWrite });
    if (signal.aborted) return;
    if (reply.successful) {
      this.#end();
      return this.#resolve(reply.data);
    }

    const error = reply.failure?.httpCode === 413 ? '413::the request is too large' : reply.error;
    const cause = causeOf(error);
    // The gateway would answer a repeat with the same 504.
    if (cause.code === 504) return this.#fail(cause, cause.text);
    // A browser repeats a POST by itself if a kept connection breaks. The first may have found the session alive.
    if (error && (onWebSocket || !endsSession(reply))) this.#mayHaveArrived = wasInDoubt;
    if (error) this.#refusal = cause;
    if (this.#isLastAttempt || (error && !isPassingFailure({ channel: SERVICE, error }))) return this.#fail(cause);

    // An attempt that the deadline cuts short would turn a sure refusal into an unknown outcome.
    const pause = jitter(this.#pause);
    const needed = pause + (Date.now() - startedAt) + PUBLISH_MS.margin;
    if (error && !this.#mayHaveArrived && Date.now() + needed > this.#deadline) return this.#fail(cause);
    this.#pause = Math.min(2 * this.#pause, PUBLISH_MS.longestPause);
    this.#phase = 'pausing';
    this.#timers.pause = setTimeout(() => {
      this.#phase = 'ready';
      retry();
    }, pause);
  }

  /**
   * Lets an attempt that is under way finish, and makes no other.
   * @param {string} text
   */
  stop(text) {
    this.#isLastAttempt = true;
    if (this.#phase !== 'sending') this.#fail({ code: 503, text });
  }

  #expire() {
    if (this.#mayHaveArrived) this.#fail({ code: 504, text: '' }, 'no answer came in time');
    else this.#fail(this.#refusal ?? { code: 503, text: this.#whyUnsent() });
  }

  /**
   * @param {Cause} cause
   * @param {string} [ifUnknown]
   */
  #fail({ code, text }, ifUnknown = `${text}, but an attempt may have reached the broker`) {
    this.#end();
    if (this.#mayHaveArrived) this.#reject(new PublishError('unknown', code, ifUnknown));
    else this.#reject(new PublishError('refused', code, text));
  }

  #end() {
    this.#phase = 'over';
    this.#withdrawal.abort();
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
  }
}

/** Settles the messages of routes with `confirm: manual`, and knows which of them the session still holds. */
class Jobs {
  #session;
  /** @type {WeakSet<Message>} */
  #known = new WeakSet();
  /** @type {WeakSet<Message>} This session's. Even one that has gone back counts against `prefetch` until it is settled. */
  #unsettled = new WeakSet();
  /** @type {Map<string, WeakSet<Message>>} By channel. */
  #held = new Map();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** @param {Reply} message */
  incoming(message) {
    const { channel, data, ext } = message;
    if (ext?.delivery) {
      this.#known.add(message);
      this.#unsettled.add(message);
      this.#held.set(channel, (this.#held.get(channel) ?? new WeakSet()).add(message));
    }
    if (channel === SERVICE && ['interrupted', 'revoked'].includes(data?.event)) this.#held.delete(data.channel);
    return message;
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/unsubscribe') this.#held.delete(String(message.subscription));
    return message;
  }

  forget() {
    this.#held.clear();
    this.#unsettled = new WeakSet();
  }

  /** @param {Message} message */
  holds(message) {
    return this.#held.get(message.channel)?.has(message) ?? false;
  }

  /**
   * @param {'accept' | 'release' | 'reject'} outcome
   * @param {Delivery} message
   */
  async settle(outcome, message) {
    const delivery = message.ext?.delivery;
    if (!delivery) {
      throw new TypeError(`cometgw: nothing to ${outcome} on ${message.channel}; its route needs "confirm: manual"`);
    }
    // The number of an earlier session's job may mean another job by now.
    if (this.#known.has(message) && !this.#unsettled.delete(message)) return false;
    this.#held.get(message.channel)?.delete(message);
    const reply = await this.#session.insist(() => ({ channel: SERVICE, data: { [outcome]: delivery } }));
    return reply?.successful === true;
  }
}

/** Keeps the application's subscriptions in place across sessions, and knows whether all of them can receive. */
class Subscriptions {
  #cometd;
  #session;
  #options;
  #changed;
  /** @type {Map<string, Channel>} */
  #channels = new Map();
  /** @type {Map<string, number>} How many links of a subscription are down, as a pattern can span several. */
  #linksDown = new Map();
  /** @type {[State, string]} That of the subscription to the notices, without which an outage would pass unheard. */
  #notices = ['connecting', ''];

  /**
   * @param {Client} cometd
   * @param {Session} session
   * @param {Options} options
   * @param {() => void} changed
   */
  constructor(cometd, session, options, changed) {
    this.#cometd = cometd;
    this.#session = session;
    this.#options = options;
    this.#changed = changed;
    cometd.addListener(SERVICE, ({ data }) => this.#hear(data));
  }

  /** @returns {[State, string]} */
  status() {
    if (this.#linksDown.size > 0) return ['interrupted', 'the link to the broker is down'];
    const channels = [...this.#channels.values()];
    const stopped = channels.find(({ problem }) => problem);
    if (stopped) return ['interrupted', stopped.problem];
    return this.isJoining() ? ['connecting', ''] : this.#notices;
  }

  isJoining() {
    return [...this.#channels.values()].some(({ isJoining }) => isJoining);
  }

  /** @type {Gateway['subscribe']} */
  add(name, handler, { resume, replay, onGap, onPresence } = {}) {
    if (typeof handler !== 'function') throw new TypeError(`cometgw: the handler for ${name} must be a function`);
    const existing = this.#channels.get(name);
    if (existing && existing.start !== replay) this.#dropIfUnused(existing);
    const channel = this.#channels.get(name) ?? new Channel(this.#cometd, name, replay);
    if (resume) channel.keepIn(this.#options.storage);
    const listener = channel.listen({ handler, onGap, onPresence }, replay !== -1);
    this.#askForMembers(channel);
    if (!this.#channels.has(name)) {
      this.#channels.set(name, channel);
      void this.#join(channel);
      this.#changed();
    }
    /** @type {(taken: boolean) => void} */
    let settle;
    const ready = new Promise((resolve) => void channel.ready.then((settle = resolve)));
    const unsubscribe = () => {
      if (!channel.listeners.delete(listener)) return;
      queueMicrotask(() => settle(false));
      // React's StrictMode subscribes, leaves and subscribes again in one go. The gateway need not hear of that.
      if (channel.isUntouched) queueMicrotask(() => this.#dropIfUnused(channel));
      else this.#dropIfUnused(channel);
    };
    return { ready, unsubscribe };
  }

  async restore() {
    const asked = this.#session.insist(() => HARMLESS);
    for (const channel of this.#channels.values()) void this.#join(channel);
    const reply = await asked;
    if (reply) this.#notices = reply.successful ? ['live', ''] : ['interrupted', causeOf(reply.error).text];
    this.#changed();
  }

  suspend() {
    this.#notices = ['connecting', ''];
    this.#linksDown.clear();
    for (const channel of this.#channels.values()) channel.suspend();
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/unsubscribe' && this.#linksDown.delete(String(message.subscription))) this.#changed();
    // The next session may be another user's.
    if (message.channel === '/meta/disconnect') for (const channel of this.#channels.values()) channel.forgetLatest();
    return message;
  }

  /** @param {Notice} notice */
  tell(notice) {
    const channel = this.#channels.get(notice.channel);
    if (channel && notice.event !== 'gap') channel.wasInterrupted = notice.event === 'interrupted';
    if (notice.event === 'gap' || notice.gap) channel?.tellGap();
    if (this.#options.onNotice) callApplication(this.#options.onNotice, notice);
    else if (notice.error) console.warn(`cometgw: ${notice.channel} was refused: ${notice.error}`);
    this.#changed();
  }

  /** @param {Omit<Notice, 'event'> & { event: any, cursor?: string }} notice From the gateway, which also has some for the helper alone. */
  #hear(notice) {
    const { event, channel: name, partial } = notice;
    if (PRESENCE_EVENTS.includes(event)) return this.#channels.get(name)?.members.hear(notice);
    if (event === 'position') return this.#channels.get(name)?.advance(String(notice.cursor));
    const down = this.#linksDown.get(name) ?? 0;
    if (event === 'interrupted') this.#linksDown.set(name, down + 1);
    else if (event === 'resumed' && down > 1) this.#linksDown.set(name, down - 1);
    else if (event === 'resumed' || (event === 'revoked' && !partial)) this.#linksDown.delete(name);
    else if (down > 0) void this.#checkLinks(name);
    if (event === 'revoked' && !partial) this.#channels.get(name)?.stop(`${name} may no longer be read`);
    this.tell(notice);
  }

  /**
   * A reload may have replaced the link that was down, and no `resumed` follows then. A repeated subscribe changes
   * nothing, and succeeds once every link is up.
   * @param {string} name
   */
  async #checkLinks(name) {
    const request = { channel: '/meta/subscribe', subscription: name };
    const reply = await this.#session.insist(() => (this.#linksDown.has(name) ? request : null));
    if (reply?.successful && this.#linksDown.delete(name)) this.tell({ event: 'resumed', channel: name });
  }

  /**
   * For a listener that has come after the channel's subscribe. Repeating that changes nothing else.
   * @param {Channel} channel
   */
  #askForMembers(channel) {
    if (channel.isJoining || channel.problem || channel.members.isAskedFor || !channel.wantsMembers) return;
    channel.members.isAskedFor = true;
    const request = { channel: '/meta/subscribe', subscription: channel.name, ext: { presence: true } };
    void this.#session.insist(() => (this.#channels.get(channel.name) === channel && !channel.problem ? request : null));
  }

  /** @param {Channel} channel */
  #dropIfUnused(channel) {
    if (channel.listeners.size > 0 || this.#channels.get(channel.name) !== channel) return;
    this.#channels.delete(channel.name);
    channel.close();
    this.#changed();
  }

  /** @param {Channel} channel */
  async #join(channel) {
    const { name, joinedBefore: restoring } = channel;
    const wanted = () => this.#channels.get(name) === channel;
    let told = false;
    const tellGap = () => {
      if (!told) this.tell({ event: 'gap', channel: name });
      told = true;
    };
    const beforeRetry = async (/** @type {Reply} */ { error }) => {
      if (!wanted()) return;
      if (error?.startsWith('503:')) {
        channel.problem = causeOf(error).text;
        if (!channel.wasInterrupted) this.tell({ event: 'interrupted', channel: name });
        this.#changed();
      } else if (!error && channel.asksForReplay) {
        // If only the reply was lost, the gateway would take the retry for a repeat, and not say what it recovered.
        await this.#session.insist(() => (wanted() ? { channel: '/meta/unsubscribe', subscription: name } : null));
      }
    };
    channel.onUnrecoverable = restoring ? tellGap : undefined;
    const reply = await this.#session.insist(() => (wanted() ? channel.request() : null), beforeRetry);
    if (!reply || !wanted()) return;
    channel.answered(reply);
    this.#changed();
    if (!reply.successful) return this.tell({ event: 'refused', channel: name, error: reply.error });
    this.#askForMembers(channel);
    if (channel.wasInterrupted && !this.#linksDown.has(name)) this.tell({ event: 'resumed', channel: name });
    if (reply.ext?.recovered === false || (restoring && !reply.ext?.recovered)) tellGap();
  }
}

/** Who subscribes to one channel, by the gateway's notices. */
class Members {
  /** In the present session. */
  isAskedFor = false;
  /** @type {Set<string> | undefined} */
  #users;
  #anonymous = 0;
  #unlisted = 0;

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = oncePerTask(changed);
  }

  /** @returns {Presence | undefined} */
  get presence() {
    return this.#users && { users: [...this.#users].sort(), anonymous: this.#anonymous, unlisted: this.#unlisted };
  }

  /** @param {{ event: string, user?: string, users?: string[], anonymous?: number, unlisted?: number }} notice */
  hear({ event, user = '', users, anonymous = this.#anonymous, unlisted = 0 }) {
    if (event === 'members') [this.#users, this.#unlisted] = [new Set(users), unlisted];
    if (event === 'joined') this.#users?.add(user);
    if (event === 'left' && !this.#users?.delete(user)) this.#unlisted--;
    this.#anonymous = anonymous;
    this.changed();
  }

  forget() {
    this.#users = undefined;
  }
}

/** @typedef {Pick<SubscribeOptions, 'onGap' | 'onPresence'> & { handler: (message: Delivery) => unknown }} Callbacks */
/** @typedef {Callbacks & { due: Delivery[] }} Listener */

/** One subscription: who listens to it, and how far they have read. */
class Channel {
  /** @type {Set<Listener>} */
  listeners = new Set();
  members = new Members(() => [...this.listeners].forEach((listener) => this.#showMembers(listener)));
  joinedBefore = false;
  /** The present session has not answered its subscribe. */
  isJoining = true;
  /** Neither a reply nor a delivery has come yet. */
  isUntouched = true;
  /** The application has heard `interrupted`, and no `resumed` since. */
  wasInterrupted = false;
  /** Why it cannot receive in the present session, or nothing. */
  problem = '';
  /** @type {(() => void) | undefined} Called before a delivery with no cursor that overtakes the subscribe reply. */
  onUnrecoverable;
  #isStopped = false;
  #cometd;
  #handle;
  /** @type {Map<string, Position>} By route, as a pattern can span several. */
  #positions = new Map();
  /** @type {Recent<boolean>} The fingerprints of messages whose ids are unique. */
  #shown = new Recent();
  /** @type {Recent<Delivery>} By channel. The gateway sends its `latest` values only to a subscription that is new. */
  #latest = new Recent();
  /** @type {Recent<{ id: string, isDisplaced: boolean }>} By channel: the last message before the present replay. */
  #before = new Recent();
  /** @type {Recent<string>} By channel: the fingerprint of the last message that was shown. */
  #last = new Recent();
  /** @type {Set<Delivery>} Repeats of messages in `#before` that the replay has displaced. */
  #displaced = new Set();
  /** The present session's replay may go back further than the page has come. */
  #isInexact = false;
  /** @type {string[] | undefined} The routes that have `on_subscribe: latest`, once the gateway has said. */
  #latestRoutes;
  /** @type {(taken: boolean) => void} */
  #resolveReady = () => {};
  /** @type {(() => void) | undefined} */
  #save;

  /**
   * @param {Client} cometd
   * @param {string} name
   * @param {SubscribeOptions['replay']} start
   */
  constructor(cometd, name, start) {
    this.name = name;
    this.start = start;
    /** @type {Promise<boolean>} */
    this.ready = new Promise((resolve) => (this.#resolveReady = resolve));
    this.#cometd = cometd;
    // A listener, unlike a stock subscription, survives a handshake and a lost subscribe reply.
    this.#handle = cometd.addListener(name, (message) => this.#deliver(/** @type {Delivery} */ (message)));
  }

  get asksForReplay() {
    return this.#positions.size > 0 || (this.start !== undefined && this.start !== -1);
  }

  get wantsMembers() {
    return [...this.listeners].some(({ onPresence }) => onPresence);
  }

  /** @param {Listener} listener */
  #showMembers(listener) {
    const presence = listener.onPresence && this.listeners.has(listener) && this.members.presence;
    if (listener.onPresence && presence) callApplication(listener.onPresence, presence);
  }

  /**
   * @param {Callbacks} callbacks
   * @param {boolean} wantsLatest
   */
  listen(callbacks, wantsLatest) {
    const due = wantsLatest ? [...this.#latest.values()].filter((message) => this.#isLatestValue(message)) : [];
    const listener = { ...callbacks, due };
    this.listeners.add(listener);
    queueMicrotask(() => this.#catchUp(listener));
    queueMicrotask(() => this.#showMembers(listener));
    return listener;
  }

  request() {
    const positions = [...this.#positions.values()];
    for (const position of positions) position.expectReplay();
    this.#before = new Recent([...this.#last].map(([name, id]) => [name, { id, isDisplaced: false }]));
    this.#displaced.clear();
    this.#isInexact = false;
    const from = positions.flatMap(({ cursor, opening }) => (opening ? [cursor, opening] : [cursor])).join(',') || this.start;
    const presence = (this.members.isAskedFor = this.wantsMembers);
    const ext = { positions: true, ...(from && { replay: { [this.name]: from } }), ...(presence && { presence }) };
    return { channel: '/meta/subscribe', subscription: this.name, ext };
  }

  /** @param {Reply} reply */
  answered(reply) {
    this.onUnrecoverable = undefined;
    this.isJoining = this.isUntouched = false;
    this.#resolveReady(reply.successful === true);
    if (!reply.successful) return this.stop(causeOf(reply.error).text);
    if (!this.#isStopped) this.problem = '';
    this.joinedBefore = true;
    this.#latestRoutes = reply.ext?.latest?.split(',') ?? [];
    for (const cursor of reply.ext?.cursor?.split(',') ?? []) this.#positionOf(cursor).start(cursor, this.start);
    this.#save?.();
    this.#isInexact = reply.ext?.recovered === false;
    if (this.#isInexact) for (const message of this.#displaced) this.#show(message);
    this.#displaced.clear();
  }

  suspend() {
    this.isJoining = true;
    this.#isStopped = false;
    this.problem = '';
    this.members.forget();
  }

  /**
   * Until the next session. A `revoked` can overtake the subscribe's reply.
   * @param {string} problem
   */
  stop(problem) {
    this.#isStopped = true;
    this.problem = problem;
    this.members.forget();
    this.forgetLatest();
  }

  /** @param {string} cursor How far a route has come, with nothing for this subscription. */
  advance(cursor) {
    this.#positionOf(cursor).advance(cursor);
    this.#save?.();
  }

  forgetLatest() {
    this.#latest.clear();
  }

  tellGap() {
    for (const position of this.#positions.values()) position.reopen();
    for (const [name, message] of [...this.#latest]) this.#latest.set(name, { ...message, ext: { ...message.ext, stale: true } });
    for (const { onGap } of [...this.listeners]) if (onGap) callApplication(onGap);
  }

  close() {
    if (this.#cometd.isDisconnected()) this.#cometd.removeListener(this.#handle);
    else this.#cometd.unsubscribe(this.#handle);
  }

  /**
   * Takes up what an earlier page left in `storage`, and keeps it current from now on.
   * @param {Options['storage']} storage
   */
  keepIn(storage) {
    if (this.#save) return;
    const key = `cometgw:${this.#cometd.getName()}:${this.name}`;
    /** @param {(storage: NonNullable<Options['storage']>) => void} use */
    const withStorage = (use) => {
      try {
        use(storage ?? sessionStorage);
      } catch (error) {
        console.warn(`cometgw: ${this.name} cannot resume across page loads`, error);
      }
    };
    withStorage((from) => this.#load(from.getItem(key)));
    this.#save = oncePerTask(() => withStorage((to) => to.setItem(key, JSON.stringify([...this.#positions.values()]))));
  }

  /** @param {string | null} saved */
  #load(saved) {
    if (saved === null || this.joinedBefore) return;
    this.joinedBefore = true;
    for (const { cursor, opening, ids } of JSON.parse(saved)) {
      this.#positionOf(cursor).restore(cursor, opening, ids);
      for (const id of ids) this.#shown.set(id, true);
    }
  }

  /** @param {Delivery} message */
  #deliver(message) {
    // CometD matches patterns against its own traffic too.
    if (message.channel !== this.name && /^\/(meta|service)\//.test(message.channel)) return;
    this.isUntouched = false;
    if (!message.ext?.cursor) this.onUnrecoverable?.();
    const id = fingerprintOf(message);
    if (!this.#admit(message, id)) return this.#repeated(message, id);
    const before = this.#before.get(message.channel);
    if (before) before.isDisplaced = true;
    for (const other of this.#displaced) if (other.channel === message.channel) this.#displaced.delete(other);
    this.#show(message, id);
  }

  /**
   * A gateway that cannot place a cursor replays from earlier. If that has shown the page an older message, the one that
   * it had is shown again. The subscribe's reply, which says so, may come before the replay or after it.
   * @param {Delivery} message
   * @param {string | undefined} id
   */
  #repeated(message, id) {
    const before = this.#before.get(message.channel);
    if (id && id === this.#last.get(message.channel) && this.#latest.has(message.channel)) this.#latest.set(message.channel, message);
    if (!before?.isDisplaced || before.id !== id) return;
    this.#before.delete(message.channel);
    if (this.#isInexact) this.#show(message, id);
    else if (this.isJoining) this.#displaced.add(message);
  }

  /**
   * @param {Delivery} message
   * @param {string} [id]
   */
  #show(message, id = fingerprintOf(message)) {
    if (id && message.ext?.cursor) this.#last.set(message.channel, id);
    else this.#last.delete(message.channel);
    if (this.#isLatestValue(message)) this.#latest.set(message.channel, message);
    for (const listener of [...this.listeners]) {
      listener.due.push(message);
      this.#catchUp(listener);
    }
  }

  /** @param {Delivery} message */
  #isLatestValue({ ext }) {
    return ext?.cursor !== undefined && (this.#latestRoutes?.includes(ext.cursor.split('.')[0]) ?? true);
  }

  /** @param {Listener} listener */
  #catchUp(listener) {
    for (const message of listener.due.splice(0)) {
      if (this.listeners.has(listener)) callApplication(listener.handler, message);
    }
  }

  /**
   * False for a repeat. A queue's message is never one: it comes again because it was not confirmed.
   * @param {Delivery} message
   * @param {string | undefined} fingerprint
   */
  #admit({ ext = {} }, fingerprint) {
    if (ext.attempt || ext.delivery) return true;
    const isNew = !ext.cursor || this.#positionOf(ext.cursor).admit(ext.cursor, fingerprint);
    if (ext.cursor) this.#save?.();
    if (!fingerprint || !UNIQUE_ID.test(String(ext.id))) return isNew;
    const wasShown = this.#shown.has(fingerprint);
    this.#shown.set(fingerprint, true);
    return isNew && !wasShown;
  }

  /** @param {string} cursor */
  #positionOf(cursor) {
    const [route] = cursor.split('.');
    const position = this.#positions.get(route) ?? new Position();
    this.#positions.set(route, position);
    return position;
  }
}

/**
 * One send to several topics carries one id, and a key that is used again much later gives the same id too.
 * @param {Delivery} message
 */
function fingerprintOf({ channel, data, ext }) {
  return ext?.id && `${channel} ${ext.id} ${hash(JSON.stringify(data))}`;
}

/**
 * A map that keeps at least its newest REMEMBERED.inMemory entries, oldest first.
 * @template T
 * @extends {Map<string, T>}
 */
class Recent extends Map {
  /**
   * @param {string} key
   * @param {T} value
   */
  set(key, value) {
    this.delete(key);
    if (this.size >= 1.5 * REMEMBERED.inMemory) {
      for (const old of [...this.keys()].slice(0, -REMEMBERED.inMemory)) this.delete(old);
    }
    return super.set(key, value);
  }
}

/** How far a subscription has read one route. A cursor starts ROUTE.EPOCH.SEQUENCE.TIME, in hex. */
class Position {
  cursor = '';
  /** Where the subscription began, or went on after a gap. Another gateway replays nothing from before that. */
  opening = '';
  #isReopening = false;
  /** The cursor that the present session was asked to replay from. */
  #asked = '';
  /** @type {Recent<string | undefined>} The id at each recent cursor. */
  #seen = new Recent();
  /** @type {Set<string | undefined>} Ids that the replay under way may bring again. */
  #repeats = new Set();

  /**
   * Never goes back within one history: `latest` values and a late subscribe reply are older. A durable history keeps
   * all but the last eight digits of its epoch across restarts. After a restore, its sequences start lower again.
   * @param {string} cursor
   */
  advance(cursor) {
    const [next, held] = [cursor, this.cursor].map((text) => {
      const [, epoch = '', sequence, time] = text.split('.');
      return { epoch, history: epoch.slice(0, -8), sequence: parseInt(sequence, 16), time: parseInt(time, 16) };
    });
    const isRestored = next.epoch !== held.epoch && next.time > held.time;
    const isOlder = next.history === held.history && next.sequence < held.sequence && !isRestored;
    if (!isOlder) this.cursor = cursor;
  }

  /**
   * Takes the cursor of a subscribe's reply. The one that was asked for comes back, perhaps behind its replay.
   * @param {string} cursor
   * @param {SubscribeOptions['replay']} wanted
   */
  start(cursor, wanted) {
    if (!this.#asked && typeof wanted !== 'string') this.opening = cursor;
    if (!this.cursor || (cursor !== this.#asked && cursor !== wanted)) this.advance(cursor);
  }

  reopen() {
    this.#isReopening = true;
  }

  expectReplay() {
    this.#asked = this.cursor;
    this.#repeats = new Set(this.#seen.values());
  }

  /**
   * False for a repeat. An id counts only against a replay, and once, as producers may reuse ids.
   * @param {string} cursor
   * @param {string | undefined} id
   */
  admit(cursor, id) {
    this.advance(cursor);
    if (this.#isReopening) [this.opening, this.#isReopening] = [this.cursor, false];
    if (this.#seen.has(cursor)) return false;
    this.#seen.set(cursor, id);
    return !(id && this.#repeats.delete(id));
  }

  toJSON() {
    const ids = [...this.#seen.values()].slice(-REMEMBERED.inStorage).filter(Boolean);
    return { cursor: this.cursor, opening: this.opening, ids };
  }

  /**
   * @param {string} cursor
   * @param {string | undefined} opening
   * @param {string[]} ids
   */
  restore(cursor, opening, ids) {
    this.cursor = cursor;
    this.opening = opening ?? '';
    for (const id of ids) this.#seen.set(id, id);
  }
}

/**
 * Registers `eventsource`, second to WebSocket. It is the stock long-polling transport plus a stream
 * for deliveries. While there is no stream, the gateway sends them with the connect replies.
 * @param {Client} cometd
 * @param {Acknowledgements} acks What must be acknowledged comes with the polls, and needs no stream.
 */
function addEventSourceTransport(cometd, acks) {
  // From a fresh client, as the application may have unregistered long-polling from its own.
  const LongPolling = new /** @type {any} */ (cometd).constructor().findTransport('long-polling').constructor;

  class EventSourceTransport extends LongPolling {
    /** @type {EventSource | null} */
    #stream = null;
    /** @type {string | null} */
    #clientId = null;
    /** @type {Promise<boolean>} Whether a stream got through at the start of this session. */
    #streams = Promise.resolve(false);

    /** @param {unknown[]} conditions */
    accept(...conditions) {
      return typeof EventSource === 'function' && super.accept(...conditions);
    }

    /**
     * @param {Envelope} envelope
     * @param {boolean} isConnect
     */
    send(envelope, isConnect) {
      if (cometd.getClientId() !== this.#clientId) {
        this.#close();
        this.#clientId = cometd.getClientId();
        this.#streams = this.#clientId && !acks.agreed ? this.#open() : Promise.resolve(false);
      }
      if (isConnect) {
        super.send(envelope, true);
        void this.#streams.then((streams) => streams && this.#review(envelope.messages[0]));
      } else {
        // Subscribes wait, so that nothing is written into a stream that a proxy holds back.
        void this.#streams.then(() => super.send(envelope, false));
        if (envelope.messages[0].channel === '/meta/disconnect') void this.#streams.then(() => this.#close());
      }
    }

    /** @param {boolean} initial */
    reset(initial) {
      super.reset(initial);
      this.#close();
    }

    /**
     * Reopens a broken stream, and gives up one that only uses up the browser's few connections.
     * @param {Reply} connect
     */
    #review(connect) {
      if (connect.clientId !== cometd.getClientId() || cometd.isDisconnected()) return;
      if (cometd.getAdvice()['multiple-clients']) this.#close();
      else if (!this.#stream) void this.#open();
    }

    /** @returns {Promise<boolean>} */
    #open() {
      const url = String(cometd.getURL()).replace(/\/?(\?.*)?$/, (_, query = '') => `/${this.#clientId}${query}`);
      const stream = new EventSource(url, { withCredentials: true });
      this.#stream = stream;
      stream.onmessage = ({ data }) => {
        for (const message of JSON.parse(data)) cometd.receive(message);
      };
      return new Promise((resolve) => {
        const fail = () => {
          if (this.#stream === stream) this.#close();
          resolve(false);
        };
        const timer = setTimeout(fail, OPEN_MS);
        stream.onerror = fail;
        stream.onopen = () => {
          clearTimeout(timer);
          resolve(true);
        };
      });
    }

    #close() {
      this.#stream?.close();
      this.#stream = null;
    }
  }

  const place = cometd.getTransportTypes().indexOf('websocket') + 1;
  cometd.registerTransport('eventsource', /** @type {any} */ (new EventSourceTransport()), place);
}

/**
 * A proxy may leave an upgrade unanswered. CometD would wait for ever, and it changes transport only in a handshake.
 * @param {any} cometd
 */
function addWebSocketFallback(cometd) {
  const webSocket = cometd.findTransport('websocket');
  if (!webSocket) return;
  Object.defineProperty(webSocket, 'configuration', {
    get() {
      const configuration = cometd.getConfiguration();
      return { ...configuration, connectTimeout: configuration.connectTimeout || OPEN_MS };
    },
  });

  // After each handshake over HTTP, CometD moves the new session to a WebSocket again.
  let hasWorked = usesWebSocket(cometd);
  cometd.registerExtension('cometgw-fallback', {
    incoming(/** @type {Reply} */ message) {
      hasWorked = usesWebSocket(cometd) || (hasWorked && message.channel !== '/meta/handshake');
      return message;
    },
  });
  const { onTransportFailure } = cometd;
  cometd.onTransportFailure = (/** @type {Reply} */ message, /** @type {any} */ plan, /** @type {Function} */ proceed) => {
    if (message.channel === '/meta/connect' && message.failure && usesWebSocket(cometd) && !hasWorked) {
      const others = cometd.getTransportTypes().filter((/** @type {string} */ type) => type !== 'websocket');
      plan.transport = cometd.getTransportRegistry().negotiateTransport(others, '1.0', false, cometd.getURL());
    }
    onTransportFailure.call(cometd, message, plan, proceed);
  };
}

/** @param {CometD} cometd */
function usesWebSocket(cometd) {
  return cometd.getTransport()?.type === 'websocket';
}

/** @param {Reply} reply */
function endsSession({ error = '' }) {
  return /^(402:|401:.*:the token expired)/.test(error);
}

/**
 * A lost request, a session that is about to be replaced, too many requests, or a link that is down.
 * @param {Reply} reply
 */
function isPassingFailure(reply) {
  return !reply.successful && (reply.failure !== undefined || endsSession(reply) || /^(429|503):/.test(reply.error ?? ''));
}

/**
 * @param {string} [error] A Bayeux error reads `code:arguments:text`. A failure of the transport has none.
 * @returns {Cause}
 */
function causeOf(error = '503::the gateway cannot be reached') {
  const [, code = 500, text = error] = /^(\d{3}):[^:]*:(.+)/s.exec(error) ?? [];
  return { code: Number(code), text };
}

/** @param {unknown} ms */
function isDuration(ms) {
  return typeof ms === 'number' && ms > 0 && ms <= LONGEST_TIMER_MS;
}

/** @param {number} ms */
function jitter(ms) {
  return ms * (0.5 + Math.random());
}

/** `crypto.randomUUID` would need HTTPS. */
function randomKey() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/**
 * FNV-1a.
 * @param {string} text
 */
function hash(text) {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return (value >>> 0).toString(36);
}

/**
 * Half of the token's remaining life, so that a failed or cached answer leaves time to ask again.
 * @param {string} token
 */
function timeToRenew(token) {
  const { exp = Infinity, iat = -Infinity } = readClaims(token);
  // The device's clock may be wrong. The token's whole life is a bound that does not depend on it.
  const life = (exp - iat) * 1000;
  const left = exp * 1000 - Date.now();
  const wait = left > 0 ? Math.min(left, life) / 2 : Math.min(life / 2, RENEW_MS.overdue);
  return Math.min(Math.max(wait, RENEW_MS.soonest), RENEW_MS.latest);
}

/**
 * @param {string} token
 * @returns {{ exp?: number, iat?: number, sub?: string }}
 */
function readClaims(token) {
  try {
    return JSON.parse(atob(token.split('.')[1].replaceAll('-', '+').replaceAll('_', '/')));
  } catch {
    return {}; // Judging a token is the gateway's job.
  }
}

/**
 * One callback's exception must not keep a message from the next.
 * @template {unknown[]} T
 * @param {(...values: T) => unknown} callback
 * @param {T} values
 */
function callApplication(callback, ...values) {
  try {
    callback(...values);
  } catch (error) {
    console.error(error);
  }
}

/**
 * Turns the calls made while one response is handled into a single call after it.
 * @param {() => void} action
 */
function oncePerTask(action) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    queueMicrotask(() => {
      due = false;
      action();
    });
  };
}
