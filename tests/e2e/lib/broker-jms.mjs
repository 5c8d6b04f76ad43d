// The peer of ActiveMQ Classic, Artemis and Qpid: remote control of tests/brokers/jms-peer. See broker.mjs.

import { once } from 'node:events';
import net from 'node:net';
import readline from 'node:readline';

import { request } from './http.mjs';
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
    await this.ask('burst', burst, { timeout: 300_000 });
  }

  async listen({ topic, queue }) {
    const inbox = new Inbox();
    await this.ask('listen', { topic: topic?.replace('**', this.wildcard), queue, listener: this.#inboxes.push(inbox) - 1 });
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

/** Qpid Broker-J makes nothing on first use, so its peer has each place made before that: see Qpid.java. */
class QpidPeer extends JmsPeer {
  #declared = new Map();
  #adminPort;

  constructor(socket, adminPort) {
    super(socket);
    this.#adminPort = adminPort;
  }

  async #declare(kind, name) {
    if (!this.#declared.has(name))
      this.#declared.set(name, request(`http://${HOST}:${this.#adminPort}/${kind}`, { method: 'PUT', body: name }));
    await this.#declared.get(name);
  }

  async ask(verb, fields, patience) {
    if (fields?.topic) await this.#declare('topic', fields.topic);
    if (fields?.queue) await this.#declare('queue', fields.queue);
    return super.ask(verb, fields, patience);
  }

  async declare(queue, { topic } = {}) {
    if (topic) await this.declareTopic(topic);
    await this.#declare(topic ? `queue?${topic}` : 'queue', queue);
  }

  declareTopic(topic) {
    return this.#declare('topic', topic);
  }
}

export async function openJmsPeer(scope, port, { jmsClient, openWirePort }) {
  const socket = net.connect({ port, host: HOST, noDelay: true });
  const peer = jmsClient === 'qpid' ? new QpidPeer(socket, openWirePort) : new JmsPeer(socket);
  peer.wildcard = jmsClient === 'core' ? '#' : '>';
  defer(scope, () => peer.close());
  await peer.ask('connect');
  return peer;
}
