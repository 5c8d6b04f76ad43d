// What each kind of body becomes, on its way to a client and on its way to the broker.

import assert from 'node:assert/strict';

import { openSession, openStream, openSubscriber, range } from '../lib/index.mjs';
import { broker, metricReaches, OPEN, scenario } from './stage.mjs';

const NOT_UTF8 = Buffer.from([0xff, 0x00, 0xfe]);

const ANY_BROKER = [
  [{ text: '{"a": [1, null]}' }, { a: [1, null] }],
  [{ text: ' [1, 2]\n' }, [1, 2]],
  [{ text: '12.5' }, '12.5'],
  [{ text: '{"cut off' }, '{"cut off'],
  [{ text: 'line\n"two"\t\\ \u2028 </script> 👋' }, 'line\n"two"\t\\ \u2028 </script> 👋'],
  [{ text: '' }, ''],
  [{ bytes: Buffer.from('{"from": "bytes"}') }, { from: 'bytes' }],
  [{ bytes: Buffer.from('Zürich') }, 'Zürich'],
];

const JMS_ONLY = [
  [
    { map: { symbol: 'ACME', size: 100, price: 12.5, firm: true } },
    { symbol: 'ACME', size: 100, price: 12.5, firm: true },
  ],
  [{ list: ['ACME', 100, false] }, ['ACME', 100, false]],
];

const TYPED_ONLY = [
  [{ text: '12.5', contentType: 'application/json' }, 12.5],
  [{ text: '"quoted"', contentType: 'application/json; charset=utf-8' }, 'quoted'],
  [{ text: '{"a": 1}', contentType: 'text/plain' }, '{"a": 1}'],
  [
    { bytes: NOT_UTF8, contentType: 'image/png' },
    { base64: NOT_UTF8.toString('base64'), contentType: 'image/png' },
  ],
];

scenario('native bodies become data', async (t, { id, peer, start }) => {
  const gateway = await start([{ channel: '/in', topic: id, ...OPEN }]);
  const reader = await openSubscriber(t, gateway, '/in');
  const cases = [...ANY_BROKER, ...(broker.isJms ? JMS_ONLY : TYPED_ONLY)];
  for (const [message] of cases) await peer.send({ topic: id, ...message });
  assert.deepEqual(
    await reader.receive(cases.length),
    cases.map(([, data]) => data),
  );

  await peer.send({ topic: id, bytes: NOT_UTF8 });
  assert.equal((await reader.receive(cases.length + 1)).at(-1).base64, NOT_UTF8.toString('base64'));
});

scenario('text that a broker has stored keeps every character', async (t, { id, start }) => {
  const client = await openSubscriber(t, await start([{ channel: '/kept', queue: id, ...OPEN }]), []);
  const sent = ['👋 \0 \u{10ffff} é', { say: '👋' }];
  for (const data of sent) await client.publish('/kept', data);
  await client.subscribe('/kept');
  assert.deepEqual(await client.receive(2), sent);
});

scenario('numbers keep their digits', async (t, { id, peer, start }) => {
  const stream = await openStream(t, await start([{ channel: '/in', topic: id, ...OPEN }]), '/in');
  await peer.send({ topic: id, text: '[12345678901234567890123,0.10,1E400]' });
  await stream.receive(1);
  assert.match(stream.text, /\[12345678901234567890123,0\.10,1E400\]/);
});

scenario('body overrides the guess', async (t, { id, peer, start }) => {
  const modes = ['json', 'text', 'base64'];
  const gateway = await start(modes.map((body) => ({ channel: `/${body}`, topic: id, body, ...OPEN })));
  const reader = await openSubscriber(
    t,
    gateway,
    modes.map((body) => `/${body}`),
  );
  for (const text of ['12.5', '[1]']) await peer.send({ topic: id, text });
  await reader.receive(6);
  assert.deepEqual(reader.data('/json'), [12.5, [1]]);
  assert.deepEqual(reader.data('/text'), ['12.5', '[1]']);
  assert.deepEqual(
    reader.data('/base64').map(({ base64 }) => atob(base64)),
    ['12.5', '[1]'],
  );
});

scenario(
  'a message of many frames crosses whole, and one too large costs only itself',
  async (t, { id, peer, start }) => {
    const gateway = await start([{ channel: '/big', topic: id, ...OPEN }], { limits: { message_size: '500KB' } });
    const reader = await openSubscriber(t, gateway, '/big');
    const big = range(60_000).join(' ');

    for (const text of [big + big, big]) await peer.send({ topic: id, text });
    assert.ok((await reader.receive(1))[0] === big);
    await metricReaches(gateway, 1, 'cometgw_dropped_total', { reason: 'too_large' });

    const consumer = await peer.listen({ topic: id });
    await reader.publish('/big', big);
    assert.ok((await consumer.receive(1))[0] === big);
  },
);

if (broker.isJms) {
  scenario('body: map sends a MapMessage', async (t, { id, peer, start }) => {
    const writer = await openSession(t, await start([{ channel: '/out', topic: id, body: 'map', ...OPEN }]));
    const consumer = await peer.listen({ topic: id });
    const order = { symbol: 'ACME', size: 100, price: 12.5, firm: true };
    await writer.publish('/out', order);
    assert.deepEqual(await consumer.receive(1), [order]);
  });
} else {
  scenario('a publish is typed as text or JSON', async (t, { id, peer, start }) => {
    const writer = await openSession(t, await start([{ channel: '/out', topic: id, ...OPEN }]));
    const consumer = await peer.listen({ topic: id });
    for (const data of ['12', 12]) await writer.publish('/out', data);
    assert.deepEqual(await consumer.receive(2), ['12', '12']);
    const types = consumer.deliveries.map(({ contentType }) => contentType.split(';')[0]);
    assert.deepEqual(types, ['text/plain', 'application/json']);
  });
}
