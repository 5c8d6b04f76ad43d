// From 4.3, RabbitMQ takes back a message that stays unsettled for too long: it says `released` without settling, and
// sends that consumer no more until the message is settled. A scripted peer plays it, as no installable release does.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import rhea from 'rhea';

import { assertRefused, defer, freePort, HOST, NOTICES, openSubscriber, startGateway, until } from '../lib/index.mjs';

test('a message that the broker takes back is settled at once, and cannot be accepted', async (t) => {
  const container = rhea.create_container();
  const senders = [];
  container.on('sender_open', ({ sender }) => {
    sender.set_source(sender.source);
    senders.push(sender);
  });
  container.on('disconnected', () => {});
  const port = await freePort();
  const server = container.listen({ host: HOST, port });
  await once(server, 'listening');
  defer(t, () => server.close());

  const gateway = await startGateway(t, {
    brokers: { main: { url: `amqp://${HOST}:${port}` } },
    routes: [{ channel: '/jobs', queue: 'jobs', subscribe: 'anyone', confirm: 'manual', prefetch: 2 }],
  });
  const worker = await openSubscriber(t, gateway, '/jobs', { ack: true });
  const [sender] = senders;
  await until('credit', () => sender.sendable());
  const delivery = sender.send({ message_id: 'a', body: 'slow' });
  await worker.receive(1);

  delivery.update(false, rhea.message.released().described());
  await until('the gateway to settle it', () => delivery.remote_settled);
  await gateway.waitForLog(/took back a message.*consumer time-out/);
  assertRefused(await worker.tryPublish(NOTICES, { accept: worker.deliveries[0].ext.delivery }), 404);

  sender.send({ message_id: 'a', body: 'slow' });
  await worker.receive(2);
  assert.equal(worker.deliveries[1].ext.attempt, 2);
  await worker.publish(NOTICES, { accept: worker.deliveries[1].ext.delivery });
});
