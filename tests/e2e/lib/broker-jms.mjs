// The peer of ActiveMQ Classic and Artemis: remote control of tests/brokers/jms-peer. See broker.mjs.

import { once } from 'node:events';
import net from 'node:net';
import readline from 'node:readline';

import { Inbox } from './inbox.mjs';
import { HOST } from './ports.mjs';
import { defer } from './scope.mjs';
import { within } from './wait.mjs';

class JmsPeer {
  #socket;
  #unanswered = [];
  #inboxes = [];

  constructor(socket) {
    this.#socket = socket;
    readline.createInterface({ input: socket }).on('line', (line) => this.#hear(JSON.parse(line)));
  }

  #hear({ listener, message, done, failed }) {
    if (message) this.#inboxes[listener].deliver(message);
    else if (failed) this.#unanswered.shift().reject(new Error(failed));
    else this.#unanswered.shift().resolve(done);
  }

  ask(verb, fields, patience) {
    this.#socket.write(`${JSON.stringify({ verb, ...fields })}\n`);
    const answer = new Promise((resolve, reject) => this.#unanswered.push({ resolve, reject }));
    return within(`JMS to ${verb}`, answer, patience);
  }

  /** These brokers make a queue on first use. */
  async declare() {}

  async declareTopic() {}

  send({ bytes, ...message }) {
    return this.ask('send', { ...message, bytes: bytes?.toString('base64') });
  }

  async burst(burst) {
    await this.ask('burst', burst, { timeout: 90_000 });
  }

  async listen({ topic, queue }) {
    const inbox = new Inbox();
    await this.ask('listen', { topic: topic?.replace('**', '>'), queue, listener: this.#inboxes.push(inbox) - 1 });
    return inbox;
  }

  async answer(queue, { copy = 'correlationId', times = 1 } = {}) {
    await this.ask('answer', { queue, copy, times });
  }

  /** The program closes its side last, so by then the broker has let go of our consumers. */
  async close() {
    if (!this.#socket.closed) await within('JMS to close', once(this.#socket.end(), 'close'));
  }
}

export async function openJmsPeer(scope, port) {
  const peer = new JmsPeer(net.connect({ port, host: HOST, noDelay: true }));
  defer(scope, () => peer.close());
  await peer.ask('connect');
  return peer;
}
