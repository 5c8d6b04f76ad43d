// Bodies that their producer compressed, wrote in another charset or serialized, and text on its way out.

import assert from 'node:assert/strict';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';

import { startBroker } from '../lib/broker.mjs';
import { openSession, openSubscriber, range } from '../lib/index.mjs';
import { dataSection, listenAmqp10, sendAmqp10 } from './amqp10.mjs';
import { broker, metricReaches, OPEN, scenario } from './stage.mjs';

const JAVA = 'application/x-java-serialized-object';
const HARD_TEXT = 'a 🚀, a \0, \u{10ffff} and é';

const route = (queue, more) => [{ channel: '/q', queue, ...OPEN, ...more }];
const labelled = (bytes, type, encoding) => ({
  body: dataSection(bytes),
  content_type: type,
  content_encoding: encoding,
});
const base64 = (bytes, contentType, more) => ({ base64: Buffer.from(bytes).toString('base64'), contentType, ...more });

/** Each case is a message and the data that a client must get for it. */
async function assertArrive(t, gateway, queue, cases) {
  const reader = await openSubscriber(t, gateway, '/q');
  const messages = cases.map(([message]) => message);
  await sendAmqp10(t, broker, queue, [...messages, labelled('the end', 'text/plain')]);
  const expected = cases.map(([, data]) => data).filter((data) => data !== undefined);
  assert.deepEqual((await reader.receiveThrough('the end')).slice(0, -1), expected);
}

scenario('a body is decoded by its content-encoding and its charset', async (t, { id, start }) => {
  const latin1 = Buffer.from('ZÃ¼rich', 'latin1'); // valid UTF-8 too, so only the label can tell
  const brotli = brotliCompressSync('{"a": 1}');
  await assertArrive(t, await start(route(id)), id, [
    [labelled(gzipSync('{"bid": 42}'), 'application/json', 'gzip'), { bid: 42 }],
    [labelled(deflateSync(HARD_TEXT), 'text/plain', 'deflate'), HARD_TEXT],
    [labelled(deflateSync('stored', { level: 0 }), 'text/plain', 'deflate'), 'stored'],
    [labelled(latin1, 'text/plain; charset=ISO-8859-1'), 'ZÃ¼rich'],
    [labelled(Buffer.from('["🚀"]', 'utf16le'), 'application/json;charset="UTF-16LE"'), ['🚀']],
    [labelled('{"from": "Spring"}', 'application/json', 'UTF-8'), { from: 'Spring' }],
    [labelled(gzipSync(latin1), 'text/plain', 'gzip, ISO-8859-1'), 'ZÃ¼rich'],
    [labelled(brotli, 'application/json', 'br'), base64(brotli, 'application/json', { contentEncoding: 'br' })],
    [labelled('abc', 'text/plain; charset=klingon'), base64('abc', 'text/plain; charset=klingon')],
  ]);
});

scenario('a body that does not inflate, or inflates too far, is rejected with the cause', async (t, { id, start }) => {
  const gateway = await start(route(id, { prefetch: 1 }), { limits: { message_size: '64KB' } });
  await assertArrive(t, gateway, id, [
    [labelled(gzipSync('cut short').subarray(0, -4), 'text/plain', 'gzip')],
    [labelled(gzipSync('x'.repeat(10_000_000)), 'text/plain', 'gzip')],
  ]);
  await gateway.waitForLog(/content-encoding is gzip, but its body does not inflate/);
  for (const reason of ['bad_body', 'too_large']) await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason });
});

scenario("body: base64 gives the producer's bytes, and their labels", async (t, { id, start }) => {
  const reader = await openSubscriber(t, await start(route(id, { body: 'base64' })), '/q');
  const bytes = gzipSync('[1]');
  await sendAmqp10(t, broker, id, [labelled(bytes, 'application/json', 'gzip')]);
  assert.deepEqual(await reader.receive(1), [base64(bytes, 'application/json', { contentEncoding: 'gzip' })]);
});

scenario('a binary content type decides, whatever the bytes', async (t, { id, start }) => {
  const bodies = ['\n\x04ACME', Buffer.from([0x08, 0x96, 0x01]), '{}'];
  const type = 'application/x-protobuf';
  const cases = bodies.map((bytes) => [labelled(bytes, type), base64(bytes, type)]);
  await assertArrive(t, await start(route(id)), id, cases);
});

for (const persistence of ['durable', 'none']) {
  scenario(`every character of a publish reaches every consumer (${persistence})`, async (t, { id, peer, start }) => {
    const [native, amqp] = [`${id}.native`, `${id}.amqp`];
    const routes = [native, amqp].map((queue) => ({ channel: `/${queue}`.replace('.', '/'), queue, persistence }));
    const writer = await openSession(t, await start(routes.map((each) => ({ ...each, publish: 'anyone' }))));
    const sent = [HARD_TEXT, { say: HARD_TEXT }, ''];
    for (const { channel } of routes) for (const data of sent) await writer.publish(channel, data);

    const texts = [HARD_TEXT, JSON.stringify(sent[1]), ''];
    assert.deepEqual(await (await peer.listen({ queue: native })).receive(3), texts);
    const consumer = await listenAmqp10(t, broker, amqp);
    assert.deepEqual(await consumer.receive(3), texts);
    const types = consumer.deliveries.map((message) => message.content_type);
    assert.deepEqual(types, ['text/plain', 'application/json', 'text/plain']);
  });
}

scenario("every character of a producer's text and properties reaches a client", async (t, { id, peer, start }) => {
  const gateway = await start(route(id, { headers: { to_client: ['note', 'plain', 'JMSCorrelationID'] } }));
  const fields = { queue: id, properties: { note: HARD_TEXT, plain: 'é' }, correlationId: '🚀' };
  const cases = [[{ text: HARD_TEXT, contentType: 'text/plain' }, HARD_TEXT]];
  if (broker.isJms) cases.push([{ list: [HARD_TEXT] }, [HARD_TEXT]]);
  // Artemis itself loses these characters from an OpenWire client's maps.
  if (broker.dialect === 'activemq') cases.push([{ map: { note: HARD_TEXT } }, { note: HARD_TEXT }]);
  for (const [message] of cases) await peer.send({ ...fields, ...message });
  const expected = cases.map(([, data]) => data);

  let note = HARD_TEXT;
  // RabbitMQ 4 takes an AMQP 0-9-1 header with a NUL for binary.
  if (broker.dialect === 'rabbitmq4') note = base64(HARD_TEXT, 'application/octet-stream');
  if (broker.dialect === 'artemis' && broker.jmsClient === 'openwire') {
    // Properties fare as maps do, as another AMQP consumer shows.
    await peer.declare(`${id}.direct`);
    await peer.send({ ...fields, queue: `${id}.direct`, text: '' });
    const direct = await listenAmqp10(t, broker, `${id}.direct`);
    await direct.receive(1);
    note = direct.deliveries[0].application_properties.note;
    assert.match(note, /^a \ufffd+, a \ufffd+, \ufffd+ and é$/);
  }

  const reader = await openSubscriber(t, gateway, '/q');
  assert.deepEqual(await reader.receive(expected.length), expected);
  // RabbitMQ 3 drops the headers of AMQP 0-9-1.
  const properties = broker.dialect === 'rabbitmq3' ? {} : { note, plain: 'é' };
  for (const { ext } of reader.deliveries) assert.deepEqual(ext.headers, { ...properties, JMSCorrelationID: '🚀' });
});

if (broker.isJms) {
  scenario('an ObjectMessage of plain data becomes JSON', async (t, { id, peer, start }) => {
    const reader = await openSubscriber(t, await start(route(id)), '/q');
    const order = {
      note: HARD_TEXT,
      legs: [{ size: -100, price: 12.5, firm: true }, { size: 2 ** 40 }, {}],
      tags: [['one'], []],
    };
    const styles = ['plain', 'linked', 'sorted', 'legacy', 'concurrent', 'immutable', 'wrapped', 'small'];
    const narrow = ['java.lang.Byte -1', 'java.lang.Short -300', 'java.lang.Float 0.1', null];
    const long = 'long '.repeat(20_000);
    const cases = [
      ...styles.map((style) => [{ object: order, style }, order]),
      [{ object: '{"a": 1}' }, '{"a": 1}'],
      [{ object: long }, long],
      [{ object: narrow }, [-1, -300, 0.1, null]],
    ];
    for (const [message] of cases) await peer.send({ queue: id, ...message });
    assert.deepEqual(
      await reader.receive(cases.length),
      cases.map(([, data]) => data),
    );
  });

  scenario('any other ObjectMessage stays base64', async (t, { id, peer, start }) => {
    const reader = await openSubscriber(t, await start(route(id)), '/q');
    await peer.send({ queue: id, object: { price: 'java.math.BigDecimal 12.50' } });
    const [data] = await reader.receive(1);
    assert.equal(data.contentType, JAVA);
    assert.match(atob(data.base64), /^\xac\xed.*java\.math\.BigDecimal/s);
  });
}

if (broker.jmsClient === 'openwire') {
  scenario("a JMS client's own compression is undone, for small and large bodies", async (t, { id, peer, start }) => {
    const reader = await openSubscriber(t, await start(route(id)), '/q');
    const big = range(60_000).join(' ');
    const cases = [
      [{ text: HARD_TEXT }, HARD_TEXT],
      [{ bytes: Buffer.from('[1]') }, [1]],
      [{ map: { a: 1 } }, { a: 1 }],
      [{ list: ['a', 1] }, ['a', 1]],
      [{ object: ['a', 1] }, ['a', 1]],
      [{ text: big }, big],
      [{ bytes: Buffer.from(big) }, big],
    ];
    for (const [message] of cases) await peer.send({ queue: id, compressed: true, ...message });
    assert.deepEqual(
      await reader.receive(cases.length),
      cases.map(([, data]) => data),
    );
  });
}

if (broker.dialect === 'activemq') {
  scenario("the native transformer keeps each producer's id, and makes none up", async (t, { id, start }) => {
    const stock = await startBroker(t, 'activemq', { env: { ACTIVEMQ_TRANSFORMER: 'native' } });
    const reader = await openSubscriber(t, await start(route(id), { main: stock.settings }), '/q');
    const jmsId = await (await stock.openPeer(t)).send({ queue: id, text: 'JMS' });
    await sendAmqp10(t, stock, id, [{ body: 'named', message_id: 'm1' }, { body: 'nameless' }]);
    await reader.publish('/q', HARD_TEXT);

    assert.deepEqual(await reader.receive(4), ['JMS', 'named', 'nameless', HARD_TEXT]);
    const ids = reader.deliveries.map(({ ext }) => ext?.id);
    assert.deepEqual(ids.slice(0, 3), [jmsId, 'm1', undefined]);
    assert.equal(typeof ids[3], 'string');
  });
}
