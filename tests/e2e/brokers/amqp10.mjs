// An AMQP 1.0 application on the broker, for the fields and sections that JMS and AMQP 0-9-1 do not show.

import { once } from 'node:events';

import rhea from 'rhea';

import { Inbox } from '../lib/inbox.mjs';
import { defer, HOST, within } from '../lib/index.mjs';

export const dataSection = (bytes) => rhea.message.data_section(Buffer.from(bytes));

/** Opens the link to `queue` that `open` makes, on a connection of its own. */
function attach(scope, { port, dialect }, queue, open) {
  const options = { host: HOST, port, username: 'guest', password: 'guest', reconnect: false };
  const connection = rhea.create_container().connect(options);
  defer(scope, () => connection.on('disconnected', () => {}).close());
  const prefix = { activemq: 'queue://', rabbitmq3: '/amq/queue/', rabbitmq4: '/queues/' }[dialect] ?? '';
  return open(connection, { address: prefix + queue, capabilities: ['queue'] });
}

/** Sends rhea's messages in order, and resolves once the broker has them. */
export async function sendAmqp10(scope, broker, queue, messages) {
  const sender = attach(scope, broker, queue, (connection, target) => connection.open_sender({ target }));
  await within('credit', once(sender, 'sendable'));
  for (const message of messages) {
    sender.send(message);
    await within('the outcome', once(sender, 'accepted'));
  }
}

/** An Inbox of rhea's messages, each with its body as `data`: a string, or a data section's bytes as UTF-8. */
export async function listenAmqp10(scope, broker, queue) {
  const inbox = new Inbox();
  const receiver = attach(scope, broker, queue, (connection, source) => connection.open_receiver({ source }));
  receiver.on('message', ({ message }) => {
    inbox.deliver({ ...message, data: String(message.body?.content ?? message.body) });
  });
  await within('the link', once(receiver, 'receiver_open'));
  return inbox;
}
