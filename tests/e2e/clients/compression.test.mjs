// `compression: true`, on the wire. browser.test.mjs and stock.test.mjs run the stock clients with it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import zlib from 'node:zlib';

import {
  assertOk,
  assertRefused,
  fileScope,
  makeCertificate,
  newSession,
  openSession,
  range,
  startGateway,
  until,
  within,
} from '../lib/index.mjs';
import { dial, jsonp, jsonpMessagesOf, post, upgradeText } from './wire.mjs';

const file = fileScope();
const SETTINGS = { compression: true, workers: 3, limits: { message_size: '200KB' } };
const gateway = await startGateway(file, SETTINGS);
const transport = 'websocket';
const GZIP = { 'Accept-Encoding': 'gzip, deflate, br' };
const AGREED = 'permessage-deflate; server_no_context_takeover; client_no_context_takeover';

/** About 55 bytes a row. */
const table = (rows, name = 'Zürich') => range(rows, (id) => ({ id, city: name, state: 'open for business' }));
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

async function answerTo(t, target, offers) {
  const connection = await dial(t, target);
  await connection.write(upgradeText({ 'Sec-WebSocket-Extensions': offers.join('\r\nSec-WebSocket-Extensions: ') }));
  await connection.waitForText(/\r\n\r\n/);
  assert.deepEqual(connection.statuses, [101]);
  return /Extensions: (.*)\r/.exec(connection.text)?.[1];
}

test('an offer is taken only if it is valid, on whichever line it comes', async (t) => {
  assert.equal(await answerTo(t, gateway, ['permessage-deflate; client_max_window_bits']), AGREED);
  assert.equal(await answerTo(t, gateway, ['permessage-deflate; unknown']), undefined);
  const offers = ['other', 'permessage-deflate; server_max_window_bits=10'];
  assert.equal(await answerTo(t, gateway, offers), `${AGREED}; server_max_window_bits=10`);
});

test('it is off by default, and a reload turns it on', async (t) => {
  const other = await startGateway(t);
  assert.equal(await answerTo(t, other, ['permessage-deflate']), undefined);
  const poller = await openSession(t, other, { headers: GZIP });
  await poller.subscribe('/a');
  await poller.publish('/a', table(100));
  await poller.connectNow();
  assert.deepEqual(poller.data(), [table(100)]);
  await other.reload({ compression: true });
  await until('an offer to be taken', async () => (await answerTo(t, other, ['permessage-deflate'])) === AGREED);
});

const KINDS = [
  ['a WebSocket', {}, true],
  ['an acknowledging WebSocket', { ack: true }, true],
  ['a WebSocket that offers nothing', { deflate: false }, false],
  ['a WebSocket whose window is smaller than the messages', { deflate: { serverMaxWindowBits: 9 } }, false],
];

const SITES = {
  plain: gateway,
  TLS: await startGateway(file, SETTINGS, { certificate: await makeCertificate(file) }),
  "the library's upgrade": await startGateway(file, { ...SETTINGS, http_fast_path: false }),
};

for (const [site, target] of Object.entries(SITES)) {
  test(`${site}: each kind of WebSocket gets the same messages, alone or many to a frame`, async (t) => {
    const readers = [];
    for (const [, options] of KINDS) {
      readers.push((await openSession(t, target, { transport, ...options })).listen());
      await readers.at(-1).subscribe('/kinds');
    }
    const writer = await openSession(t, target, { transport });
    const sent = [table(30), table(2000), 'short', ...range(30, (n) => (n % 3 ? table(20 + n) : n))];
    for (const data of sent.slice(0, 3)) await writer.publish('/kinds', data);
    await writer.sendBatch(sent.slice(3).map((data) => ({ channel: '/kinds', data })));

    for (const [index, [kind, , isCompressed]] of KINDS.entries()) {
      assert.deepEqual(await readers[index].receive(sent.length), sent, kind);
      const share = readers[index].socket._socket.bytesRead / bytesOf(sent);
      assert.ok(isCompressed ? share < 0.2 : share > 1, `${kind} read ${share} of the bytes`);
    }
  });
}

test('a batch that was lost comes again, compressed as before', async (t) => {
  const first = await openSession(t, gateway, { transport, ack: true });
  await first.subscribe('/again');
  const { batch } = first;
  await first.publish('/again', table(500));
  await first.connectNow();
  const second = Object.assign(newSession(t, gateway, { transport, takeOver: first }), { batch });
  assertOk(await second.connectNow());
  assert.deepEqual(second.data(), [table(500)]);
  assert.ok(second.socket._socket.bytesRead < bytesOf(table(500)) / 5);
});

test('what a client sends compressed meets the same limits once it is inflated', async (t) => {
  const client = await openSession(t, gateway, { transport });
  const raw = client.socket._socket;
  const large = { channel: '/large', data: 'x'.repeat(190_000) };
  const replies = await Promise.all(range(20, () => client.send(large)));
  replies.forEach(assertOk);
  assertRefused(await client.tryPublish('/large', 'x'.repeat(210_000)), 413);
  client.socket.send(JSON.stringify([{ ...large, data: 'x'.repeat(10_000_000) }]));
  assert.equal(await within('the close', client.closed), 1009);
  assert.ok(raw.bytesWritten < 50_000);
});

test('frames that were kept for a later turn are served, though nothing more comes', async (t) => {
  const client = await openSession(t, gateway, { transport });
  const frames = range(12, (n) => {
    const text = JSON.stringify([client.stamp({ channel: '/kept', id: `kept${n}`, data: 'x'.repeat(150_000) })]);
    const payload = zlib.deflateRawSync(text, { finishFlush: zlib.constants.Z_SYNC_FLUSH }).subarray(0, -4);
    return Buffer.concat([Buffer.of(0xc1, 0xfe, payload.length >> 8, payload.length & 0xff, 0, 0, 0, 0), payload]);
  });
  client.socket._socket.write(Buffer.concat(frames));
  const replies = () => client.heard.filter(({ channel }) => channel === '/kept');
  await client.waitFor('every reply', () => replies().length === frames.length);
  assert.deepEqual(
    replies().map(({ id, successful }) => successful && id),
    range(frames.length, (n) => `kept${n}`),
  );
});

test('a large poll response is gzipped if the request accepts that, and so is JSONP', async (t) => {
  const poller = await openSession(t, gateway);
  await poller.subscribe('/polled');
  const poll = async (sent, send) => {
    await poller.sendBatch(sent.map((data) => ({ channel: '/polled', data })));
    const response = await send([poller.stamp({ channel: '/meta/connect', advice: { timeout: 0 } })]);
    const isGzipped = response.headers['content-encoding'] === 'gzip';
    const text = isGzipped ? String(zlib.gunzipSync(response.bytes)) : response.text;
    const messages = text.startsWith('[') ? JSON.parse(text) : jsonpMessagesOf({ ...response, text });
    assert.deepEqual(
      messages.slice(0, -1).map(({ data }) => data),
      sent,
    );
    assert.ok(!isGzipped || response.bytes.length < bytesOf(sent) / 4);
    return isGzipped;
  };
  const large = [table(30), 1, table(2000), table(10)];
  assert.equal(await poll(large, (connect) => post(gateway, connect, GZIP)), true);
  assert.equal(await poll(large, (connect) => jsonp(gateway, connect, { headers: GZIP })), true);
  assert.equal(await poll([table(10)], (connect) => post(gateway, connect, GZIP)), false);
  assert.equal(await poll(large, (connect) => post(gateway, connect)), false);
  assert.equal(await poll(large, (connect) => post(gateway, connect, { 'Accept-Encoding': 'gzip;q=0' })), false);
});

test('a reply is never compressed, even beside a message that guesses at its text', async (t) => {
  const poller = await openSession(t, gateway);
  await poller.subscribe('/guess');
  const secret = 'secret-'.repeat(20);
  await poller.publish('/guess', table(100, secret));
  const { headers, bytes } = await post(gateway, [poller.stamp({ channel: '/meta/connect', id: secret })], GZIP);
  assert.equal(headers['content-encoding'], 'gzip');
  assert.ok(bytes.includes(`"id":"${secret}"`));
});
