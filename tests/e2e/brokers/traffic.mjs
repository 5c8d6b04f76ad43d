// Producers and consumers that carry on through any fault, as a careful application would, and keep the books.

import { setTimeout as sleep } from 'node:timers/promises';

import { errorCode, newSession, NOTICES } from '../lib/index.mjs';
import { broker } from './stage.mjs';

const PACE_MS = 5;
const RETRY_MS = 50;

/** The numbers that one flow's sender was told were taken, and those that arrived. */
export class Ledger {
  accepted = [];
  /** In the order of their first arrival. */
  arrived = new Set();
  duplicates = 0;
  #last = 0;

  next() {
    return { n: ++this.#last };
  }

  arrive({ n }) {
    if (this.arrived.has(n)) this.duplicates++;
    this.arrived.add(n);
  }

  get missing() {
    return this.accepted.filter((n) => !this.arrived.has(n));
  }

  toString() {
    return `${this.accepted.length} accepted, ${this.missing.length} missing, ${this.duplicates} duplicates`;
  }
}

/** Calls `step` over and over, and `recover` after each failure. */
class Loop {
  #stopping = false;

  constructor(step, recover) {
    this.done = (async () => {
      while (!this.#stopping) {
        await step().catch((failure) => {
          this.lastFailure = failure;
          recover();
          return sleep(RETRY_MS);
        });
      }
    })();
  }

  /** Resolves once the step under way has ended. */
  stop() {
    this.#stopping = true;
    return this.done;
  }
}

/** A native application that sends persistent messages to `place`, one at a time. */
export function produce(scope, place, ledger) {
  let peer;
  const send = async () => {
    peer ??= await broker.openPeer(scope);
    const data = ledger.next();
    await peer.send({ ...place, text: JSON.stringify(data) });
    ledger.accepted.push(data.n);
    await sleep(PACE_MS);
  };
  return new Loop(send, () => (peer = undefined));
}

/** Runs `step(session)` in a loop, with new connections after a lost one, and a new handshake after a 402. */
function client(scope, target, { transport, deliver, subscribe, step }) {
  let session;
  let ready = false;
  const reconnect = () => {
    session?.vanish();
    session = newSession(scope, target, { transport, ack: true, takeOver: session });
    if (deliver) session.deliver = deliver;
  };
  const proceed = async () => {
    const reply = await (ready ? step(session) : session.handshake());
    if (errorCode(reply) === 402 || reply.advice?.reconnect === 'handshake') ready = false;
    if (!reply.successful) throw new Error(reply.error);
    if (ready) return;
    await subscribe?.(session);
    ready = true;
  };
  reconnect();
  return new Loop(proceed, reconnect);
}

/** A client that publishes on `channel`. It resends with the same id until it has an answer, as Faye does. */
export function publish(scope, target, channel, ledger) {
  let data;
  const step = async (session) => {
    data ??= ledger.next();
    const reply = await session.tryPublish(channel, data, { id: `publish ${data.n}` });
    if (reply.successful) ledger.accepted.push(data.n);
    data = undefined;
    await sleep(PACE_MS);
    return reply.successful ? session.connectNow() : reply;
  };
  return client(scope, target, { transport: 'long-polling', step });
}

/** A client that reads `channel`, and after a new handshake goes on from its cursor. `warnings` collects gaps. */
export function consume(scope, target, channel, ledger, { transport, warnings }) {
  let cursor;
  const deliver = (message) => {
    if (message.channel === NOTICES) {
      if (message.data.gap || message.data.event === 'gap') warnings.push(message.data);
      return;
    }
    ledger.arrive(message.data);
    cursor = message.ext?.cursor;
  };
  const subscribe = async (session) => {
    const from = cursor;
    await session.subscribe(NOTICES);
    const { ext } = await session.subscribe(channel, from && { replay: { [channel]: from } });
    if (from && !ext.recovered) warnings.push({ channel, notRecovered: from });
    cursor ??= ext?.cursor;
    loop.subscribed = true;
  };
  const loop = client(scope, target, { transport, deliver, subscribe, step: (session) => session.connect() });
  return loop;
}
