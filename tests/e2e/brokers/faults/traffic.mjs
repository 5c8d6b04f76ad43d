// Producers and clients that carry on through any fault, as a careful application would, and keep a Ledger.

import { setTimeout as sleep } from 'node:timers/promises';

import { errorCode, newSession, NOTICES } from '../../lib/index.mjs';
import { openStomp } from '../../stomp/client.mjs';
import { broker } from '../stage.mjs';

const PACE_MS = 50;
const RETRY_MS = 100;

/** Calls its `step` over and over, and its `recover` after each failure. */
class Loop {
  lastFailure;
  #running = false;
  #done;

  start() {
    this.#running = true;
    this.#done = this.#run();
    return this;
  }

  async #run() {
    while (this.#running) {
      try {
        await this.step();
      } catch (failure) {
        this.lastFailure = failure;
        this.recover();
        await sleep(RETRY_MS);
      }
    }
  }

  /** Resolves once the step under way has ended. */
  stop() {
    this.#running = false;
    return this.#done;
  }
}

/** A native application that sends one message at a time. `kind` is an entry of routes.mjs. */
export class Producer extends Loop {
  #peer;
  #nextBurst;

  constructor(scope, kind, ledger) {
    super();
    Object.assign(this, { scope, kind, ledger });
  }

  /** Sends `count` messages in one go. Resolves to their numbers, or to nothing if the broker did not take them. */
  burst(count) {
    return new Promise((resolve) => (this.#nextBurst = { count, resolve }));
  }

  async step() {
    const burst = this.#nextBurst;
    this.#nextBurst = undefined;
    let accepted;
    try {
      accepted = await this.#send(burst?.count ?? 1);
    } finally {
      burst?.resolve(accepted);
    }
    await sleep(PACE_MS);
  }

  async #send(count) {
    const peer = (this.#peer ??= await broker.openPeer(this.scope));
    const numbers = this.ledger.take(count);
    const envelope = { persistent: this.kind.lossless, ...this.kind.envelope(numbers.from) };
    if (count > 1) await peer.burst({ ...envelope, ...numbers });
    else await peer.send({ ...envelope, text: String(numbers.from) });
    this.ledger.accept(numbers);
    if (this.kind.unwanted && numbers.to % 4 === 0) await peer.send({ ...this.kind.unwanted, text: 'unwanted' });
    return numbers;
  }

  recover() {
    this.#peer = undefined;
  }
}

/** A Bayeux client that acknowledges. It makes new connections after a lost one, and shakes hands after a 402. */
class Client extends Loop {
  session;
  /** Past the handshake and `begin`. */
  ready = false;

  constructor(scope, target, channel, ledger, transport = 'long-polling') {
    super();
    Object.assign(this, { scope, target, channel, ledger, transport });
  }

  start() {
    this.recover();
    return super.start();
  }

  recover() {
    this.session?.vanish();
    this.session = newSession(this.scope, this.target, { transport: this.transport, ack: true, takeOver: this.session });
    this.session.deliver = (message) => this.deliver(message);
  }

  async step() {
    const reply = await (this.ready ? this.work() : this.session.handshake());
    this.session.heard.length = 0;
    if (errorCode(reply) === 402 || reply.advice?.reconnect === 'handshake') this.ready = false;
    else if (reply.successful && !this.ready) this.ready = await this.begin();
    if (!reply.successful) throw new Error(reply.error);
  }

  async begin() {
    return true;
  }

  /** Leaves as a page does, with its last response unacknowledged. `start` loads the page again. */
  async leave() {
    await this.stop();
    this.ready = false;
    // If this does not get through, the session expires.
    await this.session.disconnect().catch(() => {});
  }
}

/** It resends a publish with the same id until it has an answer, as Faye does. */
export class Publisher extends Client {
  /** The last number that the broker took. */
  taken = 0;
  #unanswered;

  async work() {
    const { from: n } = (this.#unanswered ??= this.ledger.take());
    const reply = await this.session.tryPublish(this.channel, n, { id: `publish ${n}` });
    if (reply.successful) this.ledger.accept({ from: n, to: (this.taken = n) });
    this.#unanswered = undefined;
    await sleep(PACE_MS);
    return reply.successful ? this.session.connectNow() : reply;
  }
}

/** One of the clients that share a queue. */
export class Worker extends Client {
  async begin() {
    await this.session.subscribe(this.channel);
    return true;
  }

  work() {
    return this.session.connect();
  }

  deliver({ data, channel }) {
    this.ledger.arrive(data, channel);
  }
}

/** The same by STOMP. It refuses some jobs once, and a job counts only as it acknowledges it. */
export class StompWorker extends Loop {
  ready = false;
  #client;
  #count = 0;

  constructor(scope, target, channel, ledger, ack) {
    super();
    Object.assign(this, { scope, target, channel, ledger, ack });
  }

  async step() {
    if (!this.ready) {
      this.#client = await openStomp(this.scope, this.target);
      await this.#client.subscribe(this.channel, { ack: this.ack });
      this.ready = true;
    }
    const jobs = this.#client.deliveries.splice(0);
    if (this.#client.ended) throw new Error(this.#client.ended.error);
    // With ack:client, one frame settles all up to its job.
    for (const batch of this.ack === 'client' ? [jobs] : jobs.map((job) => [job])) if (batch.length > 0) this.#settle(batch);
    await sleep(PACE_MS);
  }

  #settle(batch) {
    const refuses = ++this.#count % 7 === 0 && batch.every(({ headers }) => !headers.redelivered);
    if (!refuses) for (const { data } of batch) this.ledger.arrive(data, this.channel);
    this.#client.write(refuses ? 'NACK' : 'ACK', { id: batch.at(-1).headers.ack });
  }

  recover() {
    this.ready = false;
    this.#client?.socket.terminate();
  }

  async leave() {
    await this.stop();
    this.recover();
  }
}

/** The reader of a topic. After a new handshake it goes on from its cursor, if the route gives one. */
export class Reader extends Client {
  #cursor;
  #hasSubscribed = false;
  /** What came ahead of the subscribe's reply, and counts only if that comes too. */
  #early;

  async begin() {
    this.#early = [];
    await this.session.subscribe(NOTICES);
    const { ext } = await this.session.subscribe(this.channel, this.#cursor && { replay: { [this.channel]: this.#cursor } });
    if (this.#hasSubscribed) {
      this.ledger.interruptions++;
      if (ext?.recovered) this.ledger.note(`a new session, recovered from ${this.#cursor}`);
      else if (this.#cursor) this.ledger.hearNotRecovered(`a new session, not recovered from ${this.#cursor}`);
      else this.ledger.hearGap('a new session, on a route with no history');
    }
    this.#hasSubscribed = true;
    this.#cursor ??= ext?.cursor;
    const early = this.#early;
    this.#early = undefined;
    for (const message of early) this.deliver(message);
    return true;
  }

  work() {
    return this.session.connect();
  }

  deliver(message) {
    if (this.#early) return void this.#early.push(message);
    const { channel, data, ext } = message;
    if (channel === NOTICES) return this.#hearNotice(data);
    this.ledger.arrive(data, channel);
    this.#cursor = ext?.cursor;
  }

  #hearNotice(notice) {
    if (notice.event === 'interrupted') this.ledger.interruptions++;
    if (notice.gap || notice.event === 'gap') this.ledger.hearGap(JSON.stringify(notice));
    else this.ledger.note(JSON.stringify(notice));
  }
}
