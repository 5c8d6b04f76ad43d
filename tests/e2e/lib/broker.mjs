// A real broker from tests/brokers, and the applications on its other side.
//
//   const broker = await startBroker(scope, 'activemq');
//   const gateway = await startGateway(t, { brokers: { main: broker.settings }, routes });
//   const peer = await broker.openPeer(t);
//   await peer.send({ topic: 'PRICES.ACME', text: '12.5' });
//
// A peer speaks the broker's own protocol: JMS, mostly over OpenWire, or AMQP 0-9-1. It does not outlive a restart of
// the broker. A `place` is `{topic}`, where a last `**` is a wildcard, or `{queue}`.
//
//   declare(queue, options)       makes a durable queue, on a broker that needs to be told. RabbitMQ takes the options
//                                 `type` (quorum or stream), `arguments`, and `topic`, to which it binds the queue
//   declareTopic(topic)           the same for a topic, which only Qpid and a locked-down Classic or Artemis need
//   burst({...place, from, to})   sends the numbers `from` to `to` as texts, in one go, and resolves once the broker
//                                 has them all. It also takes `properties` and `persistent`
//   send({...place, ...message})  resolves to the message's id, once the broker has it. The body is `text` or `bytes`;
//                                 for JMS also `map`, `list` or `object`. The rest is optional: `properties`, `type`,
//                                 `correlationId`, `ttl`, `priority`, `replyTo`, `persistent` (true by default), for 0-9-1
//                                 `contentType`, and for JMS `compressed` and an object's `style` (Serializables.java)
//   listen(place)                 resolves to an Inbox of `{data, topic, id, properties, type, correlationId,
//                                 persistent, priority, expires}`; `data` is the text, a map's object, or `{base64}`
//   answer(queue, {copy, times})  replies "answer N to TEXT", copying the request's `correlationId` or `messageId`

import fs from 'node:fs';
import path from 'node:path';

import { openAmqp091Peer } from './broker-amqp091.mjs';
import { openJmsPeer } from './broker-jms.mjs';
import { Operator } from './broker-locked.mjs';
import { Child, outputOf, startChild } from './child.mjs';
import { freePort, HOST } from './ports.mjs';
import { defer, ROOT, tempDir } from './scope.mjs';

const SETUP = { timeout: 900_000 };
const START = { timeout: 120_000 };

const script = (name) => path.join(ROOT, 'tests/brokers', name);

class Broker {
  /** The running process, or the last one. */
  child;
  /** The gateway's name for its kind. On RabbitMQ it is known once a peer has been opened. */
  dialect;
  /** Of a locked-down broker: see broker-locked.mjs. */
  operator;
  #scope;
  #env;
  #jmsPort;

  constructor(scope, name, { port, openWirePort, env }) {
    this.#scope = scope;
    this.#env = { BROKER_FORM: undefined, OPENWIRE_PORT: openWirePort, ...env };
    Object.assign(this, { name, port, openWirePort, dir: tempDir(scope), url: `amqp://${HOST}:${port}` });
    this.isJms = !name.startsWith('rabbitmq');
    this.dialect = this.isJms ? name.replace('qpid', 'generic') : undefined;
    /** The queue that rejected messages go to. */
    this.deadLetters = name === 'activemq' ? 'ActiveMQ.DLQ' : 'DLQ';
    /** An entry for the gateway's `brokers`. */
    this.settings = { url: this.url, user: 'guest', password: 'guest' };
  }

  /** Starts it, or starts it again with the same ports and state. */
  async start() {
    this.child = new Child(script(this.name), [this.port, this.dir], { env: { ...this.#env, ...this.operator?.env } });
    await this.child.waitForPort(this.port, START);
    return this;
  }

  /** By default it is a crash. SIGTERM is an orderly stop. */
  async stop(signal = 'SIGKILL') {
    await this.child?.stop(signal, START);
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  /** Which library a JMS peer uses: openwire, core or qpid. */
  get jmsClient() {
    return this.isJms ? fs.readFileSync(path.join(this.dir, 'jms.client'), 'utf8').trim() : undefined;
  }

  async openPeer(scope) {
    if (this.isJms) {
      const peer = await openJmsPeer(scope, await (this.#jmsPort ??= this.#startJmsProgram()), this);
      return this.operator?.equip(peer) ?? peer;
    }
    const peer = await openAmqp091Peer(scope, this.port);
    this.dialect = `rabbitmq${peer.majorVersion}`;
    return peer;
  }

  async #startJmsProgram() {
    const port = await freePort();
    const url = this.jmsClient === 'qpid' ? this.url : `tcp://${HOST}:${this.openWirePort}`;
    const child = startChild(this.#scope, script('jms-peer'), [port, url], { env: { JMS_CLIENT: this.jmsClient } });
    await child.waitForPort(port, SETUP);
    return port;
  }
}

/** `name` is a script in tests/brokers, and `env` holds its variables. broker-locked.mjs has the rest. */
export async function startBroker(scope, name = 'activemq', { env, recipe } = {}) {
  await outputOf(script(name), ['--setup'], SETUP);
  const broker = new Broker(scope, name, { port: await freePort(), openWirePort: await freePort(), env });
  const isLocked = recipe || { ...process.env, ...env }.BROKER_FORM === 'locked';
  if (isLocked) broker.operator = await Operator.lockDown(broker, recipe);
  defer(scope, () => broker.stop());
  return broker.start();
}
