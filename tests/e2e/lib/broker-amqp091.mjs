// The peer of RabbitMQ: an AMQP 0-9-1 application on amqplib. See broker.mjs.

import { randomUUID } from 'node:crypto';

import amqplib from 'amqplib';

import { Inbox } from './inbox.mjs';
import { HOST } from './ports.mjs';
import { defer } from './scope.mjs';
import { within } from './wait.mjs';

const TOPICS = 'amq.topic';

const describe = ({ content, fields, properties }) => ({
  data: String(content),
  topic: fields.exchange === TOPICS ? fields.routingKey : undefined,
  id: properties.messageId,
  properties: properties.headers ?? {},
  type: properties.type,
  correlationId: properties.correlationId,
  contentType: properties.contentType,
  persistent: properties.deliveryMode === 2,
  priority: properties.priority,
  expires: properties.expiration !== undefined,
});

class Amqp091Peer {
  /** amqplib's channel, for what only RabbitMQ has. */
  channel;
  /** The type of the queues that `declare` makes, unless it is given one. */
  queueType;
  #arguments = new Map();

  constructor(channel, version) {
    this.channel = channel;
    this.majorVersion = Number.parseInt(version, 10);
    /** These take any AMQP 1.0 message that does not say for durable, and pass its reply-to on as it is. */
    this.isEarly4 = /^4\.[01]\./.test(version);
  }

  /** With `topic`, the queue is also bound to it, as an operator would for a `source_queue`. */
  async declare(queue, { type = this.queueType, arguments: more, topic } = {}) {
    // RabbitMQ refuses to declare a queue again with other arguments.
    const settings = { ...this.#arguments.get(queue), ...(type && { 'x-queue-type': type }), ...more };
    this.#arguments.set(queue, settings);
    await this.channel.assertQueue(queue, { durable: true, arguments: settings });
    if (topic) await this.#bind(queue, topic);
  }

  /** A topic is only a routing key. */
  async declareTopic() {}

  #bind(queue, topic) {
    return this.channel.bindQueue(queue, TOPICS, topic.replace('**', '#'));
  }

  send({ topic, queue, text, bytes, properties, ttl, persistent = true, ...rest }) {
    const options = { messageId: randomUUID(), headers: properties, expiration: ttl, persistent, ...rest };
    const confirmed = new Promise((resolve, reject) => {
      const settle = (failure) => (failure ? reject(failure) : resolve(options.messageId));
      this.channel.publish(topic ? TOPICS : '', topic ?? queue, bytes ?? Buffer.from(text), options, settle);
    });
    return within('RabbitMQ to confirm', confirmed);
  }

  async burst({ topic, queue, from, to, properties, persistent = true }) {
    for (let n = from; n <= to; n++) {
      const options = { messageId: randomUUID(), headers: properties, persistent };
      this.channel.publish(topic ? TOPICS : '', topic ?? queue, Buffer.from(String(n)), options);
    }
    await within('RabbitMQ to confirm a burst', this.channel.waitForConfirms(), { timeout: 300_000 });
  }

  async listen({ topic, queue }) {
    const inbox = new Inbox();
    if (topic) {
      ({ queue } = await this.channel.assertQueue('', { exclusive: true }));
      await this.#bind(queue, topic);
    }
    await this.#consume(queue, (message) => inbox.deliver(describe(message)));
    return inbox;
  }

  async answer(queue, { copy = 'correlationId', times = 1 } = {}) {
    await this.#consume(queue, ({ content, properties }) => {
      for (let n = 1; n <= times; n++) {
        const reply = Buffer.from(`answer ${n} to ${content}`);
        this.channel.sendToQueue(properties.replyTo, reply, { correlationId: properties[copy] });
      }
    });
  }

  #consume(queue, handle) {
    // A null says that the queue was deleted.
    return this.channel.consume(queue, (message) => message && handle(message), { noAck: true });
  }
}

export async function openAmqp091Peer(scope, port) {
  const model = await amqplib.connect(`amqp://guest:guest@${HOST}:${port}`, { noDelay: true });
  // Tests kill the broker. Whatever was under way then fails by itself.
  model.on('error', () => {});
  defer(scope, () => model.close().catch(() => {}));
  const channel = await model.createConfirmChannel();
  channel.on('error', () => {});
  return new Amqp091Peer(channel, model.connection.serverProperties.version);
}
