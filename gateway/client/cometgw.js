// The cometgw browser helper. It plugs into the stock CometD client, and adds the eventsource
// transport, token renewal, notices, and subscriptions that outlive a session.
// The gateway serves this file alone, so it imports nothing. Its interface is in cometgw.d.ts.

/** @import { CometD, Message } from 'cometd' */
/** @import { Delivery, Gateway, Notice, Options, SubscribeOptions } from './cometgw.js' */

/** @typedef {Message & { ext?: any, failure?: object }} Reply */
/** @typedef {{ messages: Reply[], onFailure: Function }} Envelope What a transport is asked to send. */
/** @typedef {CometD & { send(message: object): void, receive(message: Message): void }} Client */

const SERVICE = '/service/cometgw';
const RETRY_MS = { first: 500, longest: 15_000 };
const RENEW_MS = { soonest: 500, overdue: 10_000, latest: 3_600_000 };
const STREAM_OPEN_MS = 5_000;
/** How many deliveries of one route are remembered, to recognise their repeats. */
const REMEMBERED = { inMemory: 20_000, inStorage: 500 };

/**
 * @param {CometD} cometd
 * @param {Options} [options]
 * @returns {Gateway}
 */
export function attach(cometd, options = {}) {
  const session = new Session(/** @type {Client} */ (cometd), options);
  addEventSourceTransport(/** @type {Client} */ (cometd));
  return {
    subscribe: (channel, handler, how) => session.subscribe(channel, handler, how),
    accept: (message) => session.settle('accept', message),
    release: (message) => session.settle('release', message),
    reject: (message) => session.settle('reject', message),
  };
}

/** Follows the client from one Bayeux session to the next, as a CometD extension. */
class Session {
  #cometd;
  #options;
  /** @type {string | null} Null between sessions. */
  #clientId = null;
  /** @type {Map<string, Channel>} */
  #channels = new Map();
  /** @type {Map<unknown, (reply: Reply) => void>} By message id. */
  #awaited = new Map();
  /** @type {WeakMap<Message, string | null>} The session that each job came by. */
  #jobs = new WeakMap();
  #timers = new Set();
  /** Changes when a session ends, so that work begun for it can tell. */
  #generation = 0;
  #lastId = 0;
  /** @type {string | undefined} A reply to any other connect is left over from an earlier session. */
  #connectId;
  /** @type {string | undefined} Undefined until the application has been asked. */
  #token;

  /**
   * @param {Client} cometd
   * @param {Options} options
   */
  constructor(cometd, options) {
    this.#cometd = cometd;
    this.#options = options;
    if (!cometd.registerExtension('cometgw', this)) {
      throw new Error('cometgw: this client is already attached; keep what the first attach() returned');
    }
    cometd.addListener(SERVICE, ({ data }) => this.#tell(data));
    cometd.addListener('/meta/subscribe', (reply) => this.#answered(reply));
    cometd.addListener('/meta/publish', (reply) => this.#answered(reply));
    cometd.addListener('/meta/disconnect', () => this.#end());
    const clientId = cometd.getClientId();
    if (clientId) this.#begin(clientId);
  }

  /** @param {Reply} message */
  outgoing(message) {
    if (message.channel === '/meta/connect') this.#connectId = message.id;
    if (message.channel === '/meta/handshake') {
      this.#end();
      if (this.#options.token) this.#holdForToken(message);
    }
    return message;
  }

  /** @param {Reply} message */
  incoming(message) {
    const { channel, id, successful, clientId, advice, ext } = message;
    if (channel === '/meta/handshake' && successful && clientId) this.#begin(clientId);
    if (channel === '/meta/connect' && id === this.#connectId && (advice?.reconnect ?? 'retry') !== 'retry') this.#end();
    if (ext?.delivery) this.#jobs.set(message, this.#clientId);
    return message;
  }

  /** @type {Gateway['subscribe']} */
  subscribe(name, handler, { resume, replay } = {}) {
    if (typeof handler !== 'function') throw new TypeError(`cometgw: the handler for ${name} must be a function`);
    const channel = this.#channels.get(name) ?? new Channel(this.#cometd, name, replay);
    if (resume) channel.keepIn(this.#options.storage);
    const entry = { handler };
    channel.handlers.add(entry);
    if (!this.#channels.has(name)) {
      this.#channels.set(name, channel);
      void this.#join(channel);
    }
    return {
      ready: channel.ready,
      unsubscribe: () => {
        if (!channel.handlers.delete(entry) || channel.handlers.size > 0) return;
        this.#channels.delete(name);
        channel.close();
      },
    };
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
    // A job went back when its session ended, and its number may mean another job by now.
    if (this.#jobs.has(message) && this.#jobs.get(message) !== this.#clientId) return false;
    const reply = await this.#insist(() => ({ channel: SERVICE, data: { [outcome]: delivery } }));
    return reply?.successful === true;
  }

  /** @param {string} clientId */
  #begin(clientId) {
    this.#clientId = clientId;
    void this.#keepTokenFresh();
    for (const channel of this.#channels.values()) void this.#join(channel);
  }

  #end() {
    this.#generation++;
    this.#clientId = null;
    this.#connectId = undefined;
    for (const timer of this.#timers) timer.cancel();
    for (const id of this.#awaited.keys()) this.#answered({ id: String(id), channel: SERVICE });
  }

  /** @param {Channel} channel */
  async #join(channel) {
    const restoring = channel.joinedBefore;
    const wanted = () => this.#channels.get(channel.name) === channel;
    let told = false;
    const tellGap = () => {
      if (!told) this.#tell({ event: 'gap', channel: channel.name });
      told = true;
    };
    channel.onUnrecoverable = restoring ? tellGap : undefined;
    const reply = await this.#insist(() => (wanted() ? channel.request() : null));
    if (!reply || !wanted()) return;
    channel.answered(reply);
    if (!reply.successful) this.#tell({ event: 'refused', channel: channel.name, error: reply.error });
    else if (reply.ext?.recovered === false || (restoring && !reply.ext?.recovered)) tellGap();
  }

  /**
   * Sends a message until it gets a lasting answer. Null if the session or the need ends first.
   * @param {() => object | null} compose
   * @returns {Promise<Reply | null>}
   */
  async #insist(compose) {
    const generation = this.#generation;
    for (let pause = RETRY_MS.first; this.#isLive(generation); pause = Math.min(2 * pause, RETRY_MS.longest)) {
      const message = compose();
      if (!message) break;
      const reply = await this.#send(message);
      if (!this.#isLive(generation)) break;
      if (!isPassingFailure(reply)) return reply;
      await this.#sleep(Math.max(reply.advice?.interval ?? 0, pause * (0.5 + Math.random())));
    }
    return null;
  }

  /** @param {number} generation */
  #isLive(generation) {
    return generation === this.#generation && this.#clientId !== null && !this.#cometd.isDisconnected();
  }

  /**
   * Goes below `cometd.subscribe`, which sends nothing for a channel that has a listener.
   * @param {object} message
   * @returns {Promise<Reply>}
   */
  #send(message) {
    const id = `cgw${++this.#lastId}`;
    return new Promise((resolve) => {
      this.#awaited.set(id, resolve);
      this.#cometd.send({ ...message, id });
    });
  }

  /** @param {Reply} reply */
  #answered(reply) {
    this.#awaited.get(reply.id)?.(reply);
    this.#awaited.delete(reply.id);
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

  /** @param {Notice} notice */
  #tell(notice) {
    if (this.#options.onNotice) callApplication(this.#options.onNotice, notice);
    else if (notice.error) console.warn(`cometgw: ${notice.channel} was refused: ${notice.error}`);
  }

  async #askForToken() {
    return (await this.#options.token?.()) ?? '';
  }

  /**
   * An extension cannot wait, so the handshake is caught on its way into the transport.
   * @param {Reply} handshake
   */
  #holdForToken(handshake) {
    const generation = this.#generation;
    const current = () => generation === this.#generation && !this.#cometd.isDisconnected();
    const transport = /** @type {any} */ (this.#cometd.getTransport());
    const { send } = transport;
    transport.send = async (/** @type {Envelope} */ envelope) => {
      transport.send = send;
      try {
        const token = await this.#askForToken();
        if (!current()) return;
        this.#token = token;
        if (token) handshake.ext = { ...handshake.ext, token };
        transport.send(envelope, false);
      } catch (exception) {
        if (current()) envelope.onFailure(null, envelope.messages, { reason: 'The token callback failed', exception });
      }
    };
  }

  /** Subscribes to the notices, and repeats that harmless request to carry each new token. */
  async #keepTokenFresh() {
    const generation = this.#generation;
    const request = { channel: '/meta/subscribe', subscription: SERVICE };
    await this.#insist(() => request);
    while (this.#options.token && this.#isLive(generation)) {
      await this.#sleep(this.#token === undefined ? 0 : timeToRenew(this.#token));
      this.#token ??= '';
      if (!this.#isLive(generation)) return;
      const token = await this.#askForToken().catch((error) => console.warn('cometgw: the token callback failed', error));
      if (!token || token === this.#token || !this.#isLive(generation)) continue;
      this.#token = token;
      const reply = await this.#insist(() => ({ ...request, ext: { token } }));
      if (reply && !reply.successful) this.#tell({ event: 'refused', channel: SERVICE, error: reply.error });
    }
  }
}

/** One subscription: who listens to it, and how far they have read. */
class Channel {
  /** @type {Set<{ handler: (message: Delivery) => unknown }>} */
  handlers = new Set();
  joinedBefore = false;
  /** @type {(() => void) | undefined} Called before a delivery with no cursor that overtakes the subscribe reply. */
  onUnrecoverable;
  #cometd;
  #listener;
  #start;
  /** @type {Map<string, Position>} By route, as a pattern can span several. */
  #positions = new Map();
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
    /** @type {Promise<boolean>} */
    this.ready = new Promise((resolve) => (this.#resolveReady = resolve));
    this.#cometd = cometd;
    this.#start = start;
    // A listener, unlike a stock subscription, survives a handshake and a lost subscribe reply.
    this.#listener = cometd.addListener(name, (message) => this.#deliver(/** @type {Delivery} */ (message)));
  }

  request() {
    const positions = [...this.#positions.values()];
    for (const position of positions) position.expectReplay();
    const from = positions.map(({ cursor }) => cursor).join(',') || this.#start;
    return { channel: '/meta/subscribe', subscription: this.name, ...(from && { ext: { replay: { [this.name]: from } } }) };
  }

  /** @param {Reply} reply */
  answered(reply) {
    this.onUnrecoverable = undefined;
    this.#resolveReady(reply.successful === true);
    if (!reply.successful) return;
    this.joinedBefore = true;
    for (const cursor of reply.ext?.cursor?.split(',') ?? []) this.#positionOf(cursor).advance(cursor);
    this.#save?.();
  }

  close() {
    this.#resolveReady(false);
    if (this.#cometd.isDisconnected()) this.#cometd.removeListener(this.#listener);
    else this.#cometd.unsubscribe(this.#listener);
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
    for (const { cursor, ids } of JSON.parse(saved)) this.#positionOf(cursor).restore(cursor, ids);
  }

  /** @param {Delivery} message */
  #deliver(message) {
    const { channel, ext } = message;
    // CometD matches patterns against its own traffic too.
    if (channel !== this.name && /^\/(meta|service)\//.test(channel)) return;
    if (ext?.cursor) {
      // One send to several topics carries one id.
      const isNew = this.#positionOf(ext.cursor).admit(ext.cursor, ext.id && `${channel} ${ext.id}`);
      this.#save?.();
      if (!isNew) return;
    } else {
      this.onUnrecoverable?.();
    }
    for (const { handler } of this.handlers) callApplication(handler, message);
  }

  /** @param {string} cursor */
  #positionOf(cursor) {
    const [route] = cursor.split('.');
    const position = this.#positions.get(route) ?? new Position();
    this.#positions.set(route, position);
    return position;
  }
}

/** How far a subscription has read one route. A cursor is ROUTE.EPOCH.SEQUENCE.TIME, in hex. */
class Position {
  cursor = '';
  /** @type {Map<string, string | undefined>} The id at each recent cursor, oldest first. */
  #seen = new Map();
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

  expectReplay() {
    this.#repeats = new Set(this.#seen.values());
  }

  /**
   * False for a repeat. An id counts only against a replay, and once, as producers may reuse ids.
   * @param {string} cursor
   * @param {string | undefined} id
   */
  admit(cursor, id) {
    this.advance(cursor);
    if (this.#seen.has(cursor)) return false;
    this.#seen.set(cursor, id);
    if (this.#seen.size >= 1.5 * REMEMBERED.inMemory) this.#seen = new Map([...this.#seen].slice(-REMEMBERED.inMemory));
    return !(id && this.#repeats.delete(id));
  }

  toJSON() {
    return { cursor: this.cursor, ids: [...this.#seen.values()].slice(-REMEMBERED.inStorage).filter(Boolean) };
  }

  /**
   * @param {string} cursor
   * @param {string[]} ids
   */
  restore(cursor, ids) {
    this.cursor = cursor;
    this.#seen = new Map(ids.map((id) => [id, id]));
  }
}

/**
 * Registers `eventsource`, second to WebSocket. It is the stock long-polling transport plus a stream
 * for deliveries. While there is no stream, the gateway sends them with the connect replies.
 * @param {Client} cometd
 */
function addEventSourceTransport(cometd) {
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
        this.#streams = this.#clientId ? this.#open() : Promise.resolve(false);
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
      if (connect.ext?.ack !== undefined || cometd.getAdvice()['multiple-clients']) this.#close();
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
        const timer = setTimeout(fail, STREAM_OPEN_MS);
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
 * A lost request, a session that is about to be replaced, too many requests, or a link that is down.
 * @param {Reply} reply
 */
function isPassingFailure(reply) {
  return !reply.successful && (reply.failure !== undefined || /^(402|429|503):/.test(reply.error ?? ''));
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
 * @returns {{ exp?: number, iat?: number }}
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
 * @template T
 * @param {(argument: T) => unknown} callback
 * @param {T} argument
 */
function callApplication(callback, argument) {
  try {
    callback(argument);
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
