// The fixed limits on a request, from just under and just past. clients/limits.test.mjs has those with a key.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { dial, HANDSHAKE, messagesOf, post } from '../clients/wire.mjs';
import { assertOk, assertRefused, inBackground, openSession, range, serve, until, within } from '../lib/index.mjs';
import { startCapped } from './capped.mjs';

const MESSAGE_SIZE = 10_000;
const REQUEST_MAX = 2 * MESSAGE_SIZE + 65_536;
const SMALL = { limits: { message_size: MESSAGE_SIZE } };

const handshakeOf = (size) => JSON.stringify([HANDSHAKE]).padEnd(size);
const openSocket = (t, gateway) => openSession(t, gateway, { transport: 'websocket' });
const welcomes = ({ heard }) => heard.filter(({ channel, successful }) => channel === HANDSHAKE.channel && successful);

test('a request may be twice limits.message_size and 64 KB long', async (t) => {
  const gateway = await startCapped(t, SMALL);
  assertOk(messagesOf(await post(gateway, handshakeOf(REQUEST_MAX)))[0]);
  const refusal = await post(gateway, handshakeOf(REQUEST_MAX + 1));
  assert.equal(refusal.status, 413);
  assert.match(refusal.text, /limits\.message_size/);

  const client = await openSocket(t, gateway);
  client.socket.send(handshakeOf(REQUEST_MAX));
  await until('a second welcome', () => welcomes(client).length === 2);
  client.socket.send(handshakeOf(REQUEST_MAX + 1));
  assert.equal(await within('the close', client.closed), 1009);
});

test('a request may hold 10,000 messages', async (t) => {
  const gateway = await startCapped(t);
  const batchOf = (count) => range(count, () => ({ channel: '/a' }));
  assert.equal(messagesOf(await post(gateway, batchOf(10_000))).length, 10_000);
  const refusal = await post(gateway, batchOf(10_001));
  assert.equal(refusal.status, 413);
  assert.match(refusal.text, /10000 messages/);
});

test('a WebSocket message may have 16,384 fragments', async (t) => {
  const client = await openSocket(t, await startCapped(t));
  const sendIn = (fragments) => {
    for (let sent = 1; sent < fragments; sent++) client.socket.send(' ', { fin: false });
    client.socket.send(handshakeOf(0));
  };
  sendIn(16_384);
  await until('a second welcome', () => welcomes(client).length === 2);
  sendIn(16_385);
  assert.equal(await within('the close', client.closed), 1009);
});

test('an id may be 256 bytes of JSON', async (t) => {
  const gateway = await startCapped(t);
  const client = await openSession(t, gateway);
  const publish = async (size) => {
    const message = client.stamp({ channel: '/a', data: 1, id: 'i'.repeat(size - '""'.length) });
    return messagesOf(await post(gateway, [message]))[0];
  };
  assertOk(await publish(256));
  assert.match(assertRefused(await publish(257), 400).error, /id is too long/);
});

test('unfinished bodies may fill limits.total_queued and one request, and then give way', async (t) => {
  const gateway = await startCapped(t, { workers: 1, limits: { ...SMALL.limits, total_queued: REQUEST_MAX } });
  const body = handshakeOf(REQUEST_MAX);
  const upload = async () => {
    const connection = await dial(t, gateway);
    await connection.write(`POST /cometd HTTP/1.1\r\nHost: a\r\nContent-Length: ${body.length}\r\n\r\n${body.slice(0, -1)}`);
    return connection;
  };
  const first = await upload();
  assert.equal((await post(gateway, body)).status, 200);
  const others = [await upload(), await upload()];
  // The gateway refuses whichever body it reads last, which may be one of the unfinished ones.
  const statuses = [(await post(gateway, body)).status];
  for (const connection of [first, ...others]) {
    await connection.write(' ');
    statuses.push(...(await connection.waitForStatuses(1)));
  }
  assert.deepEqual([...new Set(statuses)].sort(), [200, 503]);
  assert.equal((await post(gateway, body)).status, 200);
});

test('limits.queue_size and 1 MB of requests may wait on a WebSocket', async (t) => {
  const held = [];
  const webhook = await serve(t, (request, response) => held.push(response));
  const gateway = await startCapped(t, {
    limits: { ...SMALL.limits, queue_size: MESSAGE_SIZE },
    auth: { webhook, webhook_timeout: '1m' },
    routes: [{ channel: '/slow', subscribe: 'webhook' }],
  });
  const client = await openSocket(t, gateway);
  const pileUp = async (count) => {
    const message = { channel: '/meta/unsubscribe', subscription: '/a', padding: 'x'.repeat(65_536) };
    const replies = [client.trySubscribe('/slow'), ...range(count, () => client.send(message))].map(inBackground);
    await until('the webhook to be asked', () => held.length === 1);
    return replies;
  };
  const replies = await pileUp(16);
  held.pop().end();
  (await Promise.all(replies)).forEach(assertOk);
  await pileUp(18);
  assert.equal(await within('the close', client.closed), 1008);
});
