// Acknowledgements, timesync, binary and several tabs, at the level of the wire.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  fileScope,
  inBackground,
  newSession,
  openSession,
  openSubscriber,
  startGateway,
  TRANSPORTS,
} from '../lib/index.mjs';
import { holdConnect } from './wire.mjs';

const gateway = await startGateway(fileScope(), { workers: 3, session: { timeout: '60s' } });

for (const transport of TRANSPORTS) {
  test(`${transport}: acknowledgements are agreed only when asked for`, async (t) => {
    assert.equal((await newSession(t, gateway, { transport, ack: true }).handshake()).ext.ack, true);
    const plain = await openSession(t, gateway, { transport });
    assert.ok(plain.heard.every((reply) => reply.ext?.ack === undefined));
  });

  test(`${transport}: each connect reply closes a batch, numbered from 1`, async (t) => {
    const client = newSession(t, gateway, { transport, ack: true });
    await client.handshake();
    client.batch = -1; // as Dojo starts
    for (const expected of [1, 2, 3]) assert.equal((await client.connectNow()).ext.ack, expected);
  });

  test(`${transport}: a batch is sent again until it is acknowledged, and never after`, async (t) => {
    const client = await openSession(t, gateway, { transport, ack: true });
    await client.subscribe('/acks');
    const beforeLoss = client.batch;
    await client.publish('/acks', 'lost twice');
    for (let attempt = 0; attempt < 3; attempt++) {
      client.batch = beforeLoss;
      await client.connect();
    }
    await client.publish('/acks', 'next');
    await client.connect();
    assert.deepEqual(client.data(), ['lost twice', 'lost twice', 'lost twice', 'next']);
  });

  test(`${transport}: with acknowledgements, the reply follows what it vouches for`, async (t) => {
    const client = await openSession(t, gateway, { transport, ack: true });
    await client.subscribe('/acks');
    const held = await holdConnect(client);
    await (await openSession(t, gateway)).publish('/acks', 'vouched for');
    const reply = await held.reply;
    assert.deepEqual(client.heard.slice(-2), [{ channel: '/acks', data: 'vouched for' }, reply]);
  });

  test(`${transport}: an unacknowledged batch follows its session to the other transport`, async (t) => {
    const first = await openSession(t, gateway, { transport, ack: true });
    await first.subscribe('/moving');
    const beforeLoss = first.batch;
    await first.publish('/moving', 'lost');
    await first.connect();
    first.batch = beforeLoss;
    first.vanish();

    const other = TRANSPORTS.find((name) => name !== transport);
    const second = newSession(t, gateway, { transport: other, takeOver: first });
    await second.publish('/moving', 'new');
    assert.deepEqual(await second.listen().receiveThrough('new'), ['lost', 'new']);
  });

  test(`${transport}: timesync tells the time of arrival, and counts the hold`, async (t) => {
    const client = await openSession(t, gateway, { transport });
    const sent = Date.now();
    const timesync = { tc: sent - 5000, l: 0, o: 0 };
    const { tc, ts, p, a } = (await client.connect({ ext: { timesync }, advice: { timeout: 200 } })).ext.timesync;
    const slack = 20; // two clocks, each rounded
    assert.equal(tc, timesync.tc);
    assert.ok(ts >= sent - slack && p >= 200 - slack && ts + p <= Date.now() + slack, `${sent} ${ts} ${p}`);
    assert.equal(a, tc - ts);
  });

  test(`${transport}: of a publish's ext, only binary is passed on`, async (t) => {
    const client = await openSubscriber(t, gateway, '/binary', { transport });
    const data = { data: 'HelloWorld', last: true };
    await client.publish('/binary', data, { ext: { binary: {}, password: 'private' } });
    await client.receive(1);
    assert.deepEqual(client.deliveries, [{ channel: '/binary', data, ext: { binary: {} } }]);
  });
}

/** The `Set-Cookie` that a handshake gets, if any. */
async function cookieFor(t, headers) {
  const client = newSession(t, gateway, { headers });
  assertOk(await client.handshake());
  return client.response.headers['set-cookie']?.[0];
}

const newBrowser = async (t) => ({ Cookie: (await cookieFor(t)).split(';')[0] });

test('a browser is given one cookie, which scripts cannot read', async (t) => {
  assert.match(await cookieFor(t), /^BAYEUX_BROWSER=\w{16,};.*\bHttpOnly\b/);
  assert.notDeepEqual(await newBrowser(t), await newBrowser(t));
  assert.equal(await cookieFor(t, await newBrowser(t)), undefined);
});

test("another server's BAYEUX_BROWSER does no harm", async (t) => {
  for (const value of ['', 'x', '1v2k3j4h5g6f7', '~'.repeat(20), 'z'.repeat(20), 'a'.repeat(500)]) {
    const client = await openSubscriber(t, gateway, '/moved', { headers: { Cookie: `BAYEUX_BROWSER=${value}` } });
    await client.publish('/moved', value);
    assert.deepEqual(await client.receive(1), [value]);
    client.vanish();
  }
});

test('a second tab polls while the first holds, and holds once the first has left', async (t) => {
  const headers = await newBrowser(t);
  const [first, second] = [await openSession(t, gateway, { headers }), await openSession(t, gateway, { headers })];
  await second.subscribe('/tabs');
  await holdConnect(first);

  const { advice } = assertOk(await second.connect());
  assert.deepEqual([advice['multiple-clients'], advice.reconnect, advice.interval > 0], [true, 'retry', true]);
  await second.publish('/tabs', 'while polling');
  await second.listen().receive(1);
  second.vanish();

  await first.disconnect();
  const alone = newSession(t, gateway, { headers, takeOver: second });
  const reply = inBackground(alone.connect());
  await alone.publish('/tabs', 'while holding');
  assert.deepEqual([(await reply).advice['multiple-clients'], (await reply).advice.interval], [undefined, 0]);
});

test('a WebSocket, another browser and a client without cookies are no second tab', async (t) => {
  const headers = await newBrowser(t);
  await holdConnect(await openSession(t, gateway, { headers }));
  for (const options of [{ headers, transport: 'websocket' }, { headers: await newBrowser(t) }, {}]) {
    const client = await openSession(t, gateway, options);
    const { advice } = await client.connect({ advice: { timeout: 20 } });
    assert.deepEqual([advice['multiple-clients'], advice.interval], [undefined, 0]);
  }
});
