// Order across threads: from the broker, through several workers, to clients of every kind.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import rhea from 'rhea';

import { startBroker } from '../lib/broker.mjs';
import {
  defer,
  HOST,
  openEvents,
  openSession,
  openStream,
  openSubscriber,
  range,
  startGateway,
  within,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { jsonp, jsonpMessagesOf } from './wire.mjs';

const COUNT = 10_000;
const CHANNEL = '/numbers/*';

async function subscribed(opening) {
  const client = await opening;
  await client.subscribe(CHANNEL);
  return client;
}

async function openEventSource(t, gateway) {
  const session = await subscribed(openSession(t, gateway));
  const stream = await openEvents(t, `${gateway.url}/${session.clientId}`);
  session.transport = 'eventsource';
  await session.connectNow();
  session.listen();
  return stream;
}

async function openJsonp(t, gateway) {
  const session = await subscribed(openSession(t, gateway));
  session.transport = 'callback-polling';
  session.exchange = async (messages) =>
    session.hear(JSON.stringify(jsonpMessagesOf(await jsonp(gateway, messages)))).slice(-1);
  return session.listen();
}

const KINDS = [
  (t, gateway) => openSubscriber(t, gateway, CHANNEL),
  (t, gateway) => openSubscriber(t, gateway, CHANNEL, { ack: true }),
  (t, gateway) => openSubscriber(t, gateway, CHANNEL, { transport: 'websocket' }),
  (t, gateway) => openSubscriber(t, gateway, CHANNEL, { transport: 'websocket', ack: true }),
  (t, gateway) => openStream(t, gateway, CHANNEL),
  openEventSource,
  openJsonp,
  (t, gateway) => subscribed(openCometD(t, gateway, { transport: 'websocket', ack: true })),
  (t, gateway) => subscribed(openFaye(t, gateway, { transport: 'websocket' })),
  (t, gateway) => subscribed(openFaye(t, gateway, { transport: 'long-polling' })),
];

/** Sends `{n}` for each n below COUNT, over one link, to a few topics in turn. */
async function produce(t, { port, settings }) {
  const connection = rhea
    .create_container()
    .connect({ host: HOST, port, username: settings.user, password: settings.password, reconnect: false });
  defer(t, () => connection.close());
  connection.on('disconnected', () => {});
  const sender = connection.open_sender({ target: {}, snd_settle_mode: 1 });
  for (const n of range(COUNT)) {
    if (!sender.sendable()) await within('credit from the broker', once(sender, 'sendable'));
    sender.send({ to: `topic://numbers.t${n % 3}`, body: JSON.stringify({ n }) });
  }
}

test(`20 clients on mixed transports and 4 workers each get ${COUNT} broker messages in order`, async (t) => {
  const broker = await startBroker(t, 'activemq');
  const gateway = await startGateway(t, {
    workers: 4,
    brokers: { main: broker.settings },
    routes: [{ channel: '/numbers/{topic}', topic: 'numbers.{topic}', subscribe: 'anyone' }],
  });
  const clients = [];
  for (const open of [...KINDS, ...KINDS]) clients.push(await open(t, gateway));

  await produce(t, broker);
  for (const [index, client] of clients.entries()) {
    const received = await client.receive(COUNT, { timeout: 120_000 });
    const stray = received.findIndex(({ n }, position) => n !== position);
    assert.equal(stray, -1, `client ${index} got ${JSON.stringify(received[stray])} in place ${stray}`);
    assert.equal(received.length, COUNT);
  }
});
