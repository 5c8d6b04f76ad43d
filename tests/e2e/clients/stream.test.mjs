// /cometd/stream: Server-Sent Events for those who have no Bayeux client.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { fileScope, openSession, openStream, startChild, startGateway, tryStream, until } from '../lib/index.mjs';

const gateway = await startGateway(fileScope(), {
  admin: true,
  session: { timeout: '200ms', expiry: '1s', heartbeat: '200ms' },
  routes: [
    { channel: '/private/**', publish: 'anyone' },
    { channel: '/kept/*', subscribe: 'anyone', publish: 'anyone', persistence: 'memory', history: { messages: 10 } },
    { channel: '/open/**', subscribe: 'anyone', publish: 'anyone' },
  ],
});

const writerFor = async (t) => (await openSession(t, gateway)).listen();

test('a stream is a session, which ends with its connection', async (t) => {
  const stream = await openStream(t, gateway, '/open/a');
  assert.equal(await gateway.metric('cometgw_sessions'), 1);
  stream.close();
  await until('the session to end', async () => (await gateway.metric('cometgw_sessions')) === 0);
});

test('each event is one channel and its data, once, however the channels overlap', async (t) => {
  const stream = await openStream(t, gateway, ['/open/a', '/open/*', '/**']);
  const writer = await writerFor(t);
  await writer.publish('/private/a', 'not allowed');
  await writer.publish('/open/a', { text: 'two\nlines' });
  await writer.publish('/open/b/c', 'end');
  await stream.receiveThrough('end');
  assert.deepEqual(
    stream.events.map(({ data }) => data),
    [
      { channel: '/open/a', data: { text: 'two\nlines' } },
      { channel: '/open/b/c', data: 'end' },
    ],
  );
  assert.match(stream.headers['content-type'], /^text\/event-stream/);
  assert.match(stream.headers['cache-control'], /no-store|no-cache/);
});

test('curl -N shows events as they happen', async (t) => {
  const curl = startChild(t, 'curl', ['-sSN', '-D', '-', '--noproxy', '*', `${gateway.url}/stream?channel=/open/**`]);
  await curl.waitForOutput(/200 OK/);
  await (await writerFor(t)).publish('/open/curl', 42);
  await curl.waitForOutput(/^data: \{"channel": ?"\/open\/curl", ?"data": ?42\}$/m);
});

test('an idle stream gets heartbeats, and outlives session.expiry', async (t) => {
  const stream = await openStream(t, gateway, '/open/idle');
  await stream.waitFor('eight heartbeats', () => stream.comments >= 8);
  await (await writerFor(t)).publish('/open/idle', 'alive');
  assert.deepEqual(await stream.receive(1), ['alive']);
});

test('Last-Event-ID brings what was missed', async (t) => {
  const writer = await writerFor(t);
  const first = await openStream(t, gateway, '/kept/*');
  await writer.publish('/kept/a', 1);
  await first.receive(1);
  first.close();

  await writer.publish('/kept/b', 2);
  const second = await openStream(t, gateway, '/kept/*', { lastEventId: first.lastEventId });
  await writer.publish('/kept/a', 3);
  assert.deepEqual(await second.receiveThrough(3), [2, 3]);
});

test('a Last-Event-ID that is no cursor does not stop the stream', async (t) => {
  const stream = await openStream(t, gateway, '/kept/*', { lastEventId: 'from another server' });
  await (await writerFor(t)).publish('/kept/a', 'live');
  assert.equal((await stream.receiveThrough('live')).at(-1), 'live');
});

test('a refusal is an HTTP status, with the cause as plain text', async (t) => {
  const refusals = [
    [[], 400, /channel/],
    [['no-slash'], 400, /channel/],
    [['/open/**/x'], 400, /channel/],
    [['/private/a'], 403, /\w{4}/],
    [['/open/a', '/unrouted'], 403, /\w{4}/],
  ];
  for (const [channels, status, cause] of refusals) {
    const refusal = await tryStream(t, gateway, channels);
    assert.equal(refusal.status, status, String(channels));
    assert.match(refusal.headers['content-type'], /^text\/plain/);
    assert.match(refusal.text, cause);
  }
});
