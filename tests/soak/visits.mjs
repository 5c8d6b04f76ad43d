// What clients do in the soak. A visit gets its own scope, so whatever it leaves open is dropped without a
// goodbye. It throws if the gateway does something that no broker outage or reload excuses.

import assert from 'node:assert/strict';
import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import * as harness from '../e2e/lib/index.mjs';
import { CHANNELS_EACH, FAMILIES, tokenFor, TOPICS } from './site.mjs';

const { assertOk, errorCode, NOTICES, openEvents, openSession, openStream, openSubscriber, TRANSPORTS } = harness;

export const pick = (values) => values[randomInt(values.length)];
export const anyChannel = (families = FAMILIES) => `${pick(families)}/${randomInt(CHANNELS_EACH)}`;

const sometimes = () => randomInt(2) === 0;
const linger = () => sleep(randomInt(500, 6000));
const ownChannel = () => `/local/${randomUUID()}`;

/** Anything that needs the broker may find it away. */
export function assertOkOrOutage(reply) {
  if (![503, 504].includes(errorCode(reply))) assertOk(reply);
}

/** The session publishes to itself, and `inbox` must get that. */
async function echo(session, inbox, channel) {
  await session.publish(channel, 'echo');
  await inbox.receiveThrough('echo', { channel });
}

async function browse(session, inbox) {
  const own = ownChannel();
  const channels = [anyChannel(), anyChannel(), '/inbox'];
  await session.subscribe([own, NOTICES]);
  for (const channel of channels) assertOkOrOutage(await session.trySubscribe(channel));
  assertOkOrOutage(await session.trySubscribe('/news/*', sometimes() ? { replay: { '/news/*': -2 } } : undefined));
  assertOkOrOutage(await session.tryPublish(pick([...channels, '/service/unanswered']), { from: 'a visitor' }));
  await linger();
  await echo(session, inbox, own);
  if (sometimes()) await session.unsubscribe(channels[0]);
  if (sometimes()) await session.disconnect();
}

const anyUser = (seconds = 600) => tokenFor(pick(['alice', 'bob', 'carol', 'dave']), seconds);

const overTransport = (transport) => async (scope, gateway) => {
  const session = await openSession(scope, gateway, { transport, ack: sometimes(), token: await anyUser() });
  await browse(session.listen(), session);
};

async function eventsource(scope, gateway) {
  const session = await openSession(scope, gateway, { token: await anyUser() });
  const events = await openEvents(scope, `${gateway.url}/${session.clientId}`);
  assert.equal(events.status, 200);
  session.transport = 'eventsource';
  await browse(session.listen(), events);
}

async function jsonp(scope, gateway) {
  const session = harness.newSession(scope, gateway, { ext: { token: await anyUser() } });
  session.transport = 'callback-polling';
  session.exchange = async (messages) => {
    const query = new URLSearchParams({ jsonp: 'take', message: JSON.stringify(messages) });
    const { text } = await harness.request(`${gateway.url}?${query}`, { signal: session.signal, timeout: Infinity });
    const heard = session.hear(/take\((.*)\)/s.exec(text)[1]);
    return messages.map(({ id }) => heard.find((reply) => reply.id === id));
  };
  assertOk(await session.handshake());
  await browse(session.listen(), session);
}

async function plainStream(scope, gateway) {
  const own = ownChannel();
  const stream = await harness.tryStream(scope, gateway, [own, anyChannel(TOPICS)]);
  if (stream.status === 503) return;
  assert.equal(stream.status, 200, stream.text);
  await linger();
  await echo(await openSession(scope, gateway), stream, own);
}

async function expiringToken(scope, gateway) {
  const token = await tokenFor('erin', 4);
  const session = await openSubscriber(scope, gateway, ownChannel(), { transport: pick(TRANSPORTS), token });
  harness.assertRefused(await session.waitForEnd(), 401);
}

const STALLS = [
  async (scope, gateway, channel) => (await openSession(scope, gateway)).subscribe(channel),
  async (scope, gateway, channel) => (await openStream(scope, gateway, channel)).response.pause(),
  async (scope, gateway, channel) => {
    (await openSubscriber(scope, gateway, channel, { transport: 'websocket' })).socket.pause();
  },
];

/** Sends a reader that has stopped more than its queue and the kernel's buffers hold. */
export async function stalledReader(scope, gateway) {
  const channel = ownChannel();
  await pick(STALLS)(scope, gateway, channel);
  const writer = await openSession(scope, gateway, { transport: 'websocket' });
  writer.listen();
  for (let sent = 0; sent < 100; sent++) await writer.publish(channel, 'x'.repeat(80_000));
  await linger();
}

export const VISITS = {
  'long-polling': overTransport('long-polling'),
  websocket: overTransport('websocket'),
  eventsource,
  jsonp,
  'plain stream': plainStream,
  'expiring token': expiringToken,
};
