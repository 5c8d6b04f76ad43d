// A malformed request costs only itself. Unreadable bodies get HTTP 400; anything that is a message gets a
// Bayeux refusal, because Faye repeats for ever what HTTP refuses.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  cometgw,
  fileScope,
  openSession,
  openSubscriber,
  request,
  startGateway,
  TRANSPORTS,
} from '../lib/index.mjs';
import { dial, HANDSHAKE, jsonp, jsonpMessagesOf, messagesOf, post } from './wire.mjs';

const file = fileScope();
const gateway = await startGateway(file);
const bystander = await openSubscriber(file, gateway, '/**');

const BAD_CHANNELS = [
  '',
  '/',
  'a',
  '//',
  '/a//b',
  '/**/a',
  '/*/a',
  '/a:b',
  '/ü',
  '/a\0b',
  '/a\nb',
  '/a"b',
  7,
  null,
  {},
];

/** Faye can read an error only in this form. */
function assertWellRefused(reply, what) {
  assert.equal(reply.successful, false, JSON.stringify(what));
  assert.match(reply.error, /^4\d\d:[\w ,/*.!~()$@-]*:[\w /*.!~()$@-]+$/, JSON.stringify(what));
}

test('a body that cannot be read gets 400 and a cause', async () => {
  const bodies = [
    ...['', ' ', '[', '[{"channel":"/a"}', '[{"channel":"/a"}]]', '[{"channel":/a}]', '[{"a":1,}]', '[{"a":01}]'],
    ...['null', '"text"', 'other=1', 'message=', 'message=%zz', 'message=[%00]', '[{"a":"\\x"}]', '[{"a":"\n"}]'],
    Buffer.from('[{"channel":"/a","data":"\xff"}]', 'latin1'),
    Buffer.from('[{"channel":"/a","data":"\xed\xa0\xbd"}]', 'latin1'),
  ];
  for (const body of bodies) {
    const { status, headers, text } = await post(gateway, body);
    assert.equal(status, 400, JSON.stringify(String(body)));
    assert.match(headers['content-type'], /^text\/plain/);
    assert.match(text, /JSON|message|UTF-8/);
  }
});

test('an empty batch gets an empty one, in each form', async () => {
  for (const body of ['[]', ' [\n] ', 'message=%5B%5D']) assert.deepEqual(messagesOf(await post(gateway, body)), []);
  assert.deepEqual(jsonpMessagesOf(await jsonp(gateway, [])), []);
});

test('JSON that holds no message is refused one way or the other', async () => {
  for (const body of ['{}', '[{}]', '[1]', '[null]', '[[]]', '["a"]', '[{"channel":7}]']) {
    const response = await post(gateway, body);
    if (response.status !== 400) assertWellRefused(messagesOf(response)[0], body);
  }
});

test('a publish to a malformed channel or a pattern is refused, with its id', async () => {
  for (const channel of [...BAD_CHANNELS, '/a/*', '/**', '/meta/unknown', '/meta']) {
    const [reply] = messagesOf(await post(gateway, [bystander.stamp({ channel, data: 'bad', id: 'mine' })]));
    assertWellRefused(reply, channel);
    assert.equal(reply.id, 'mine');
  }
});

for (const transport of TRANSPORTS) {
  test(`${transport}: a message with a missing or ill-typed field is refused`, async (t) => {
    const client = await openSession(t, gateway, { transport });
    const subscriptions = [...BAD_CHANNELS, undefined, [7], ['/a', 'b'], [['/a']], '/meta/connect', '/meta/**'];
    const messages = [
      { channel: '/no-data' },
      ...[7, '', {}].map((clientId) => ({ channel: '/a', data: 'bad', clientId })),
      ...subscriptions.map((subscription) => ({ channel: '/meta/subscribe', subscription })),
      { channel: '/meta/unsubscribe' },
    ];
    for (const message of messages) assertWellRefused(await client.send(message), message);
    assertOk(await client.connectNow());
  });

  test(`${transport}: ill-typed advice and extensions are passed over`, async (t) => {
    const client = await openSession(t, gateway, { transport, ack: true });
    for (const odd of [null, 'text', -1, 1e300, [], {}, true]) {
      const ext = { ack: odd, timesync: { tc: odd, l: odd, o: odd } };
      assertOk(await client.send({ channel: '/meta/connect', advice: { timeout: 0, interval: odd }, ext }));
      assertOk(await client.send({ channel: '/meta/subscribe', subscription: '/a', advice: odd, ext: odd }));
    }
  });
}

test('other methods, and a GET that asks for nothing, are refused', async () => {
  for (const method of ['PUT', 'DELETE', 'PATCH']) assert.equal((await request(gateway.url, { method })).status, 405);
  assert.equal((await request(gateway.url)).status, 400);
});

test('what is not HTTP loses its connection', async (t) => {
  const texts = [
    '\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\r\n\r\n',
    'GET /cometd HTTP/9.9\r\n\r\n',
    'POST /cometd HTTP/1.1\r\nHost: a\r\nContent-Length: -1\r\n\r\n',
    'POST /cometd HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n',
  ];
  for (const text of texts) {
    const connection = await dial(t, gateway);
    await connection.write(Buffer.from(text, 'latin1'));
    await connection.waitForClose();
    assert.ok(!connection.statuses.includes(200), connection.text);
  }
});

test('a port in use is named, and the exit status is 1', async () => {
  const { status, stderr } = await cometgw(['-c', gateway.file]);
  assert.equal(status, 1);
  assert.match(stderr, new RegExp(`${gateway.port}.*in use`));
});

test('none of that reached a subscriber or harmed the gateway', async () => {
  assertOk(messagesOf(await post(gateway, [HANDSHAKE]))[0]);
  await bystander.publish('/a', 'end');
  assert.deepEqual(await bystander.receiveThrough('end'), ['end']);
});
