// The helper's publish and request in Chromium, with a broker: outcomes, retries and deadlines.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { startBroker } from '../lib/broker.mjs';
import { launchBrowser } from '../lib/browser.mjs';
import { fileScope, openSubscriber, range, startGateway, startRelay, until } from '../lib/index.mjs';
import { makeSite, openHelperPage } from './helper.mjs';

const ACCEPTED = { outcome: 'accepted' };
/** For a call that must not run out of time. */
const PATIENT = { timeout: 60_000 };

const file = fileScope();
const site = makeSite(file);
const [browser, broker] = await Promise.all([launchBrowser(file), startBroker(file)]);
const peer = await broker.openPeer(file);

let topics = 0;

/** A page behind a relay, a gateway whose `/out` is a topic of its own, and a consumer of that topic. */
async function stage(t, { route, routes = [], settings, ...options } = {}) {
  const topic = `out${++topics}`;
  const out = { channel: '/out', topic, subscribe: 'anyone', publish: 'anyone', ...route };
  const brokers = { main: broker.settings };
  const gateway = await startGateway(t, { static: site, brokers, routes: [out, ...routes], drain: '100ms', ...settings });
  const consumer = await peer.listen({ topic });
  const relay = await startRelay(t, gateway);
  const helper = await openHelperPage(t, browser, relay, options);
  /** All that the broker has got, up to a last publish. */
  const published = async () => {
    assert.deepEqual(await helper.publish('/out', 'last', PATIENT), ACCEPTED);
    return (await consumer.receiveThrough('last')).slice(0, -1);
  };
  return { gateway, relay, helper, consumer, published, out };
}

const ending = ({ outcome, code }) => [outcome, code];

test('a publish is accepted with its headers, or refused with the cause', async (t) => {
  const { helper, consumer, published } = await stage(t, { route: { headers: { to_broker: ['desk'] } } });
  assert.deepEqual(await helper.publish('/out', 'one', { headers: { desk: 'fx' } }), ACCEPTED);
  assert.deepEqual(await helper.publish('/nowhere', 1), { outcome: 'refused', code: 403, message: 'no route takes this channel' });
  const faulty = await helper.page.evaluate(() => {
    const circle = [];
    circle.push(circle);
    const calls = [['/out'], ['/out', circle], ['/meta/disconnect', 1], [7, 1], ['/out', 1, { timeout: NaN }], ['/out/*', 1]];
    return Promise.all([...calls, ['/out', 'x'.repeat(9000)]].map((args) => window.outcomeOf(window.gateway.publish(...args))));
  });
  assert.deepEqual(faulty.map(ending), [...range(6, () => ['refused', 400]), ['refused', 413]]);
  assert.deepEqual(await published(), ['one']);
  assert.equal(consumer.deliveries[0].properties.desk, 'fx');
});

test('publishes that meet 429 are repeated, and keep their order', async (t) => {
  const { helper, published } = await stage(t, { settings: { limits: { publish_rate: 10 } } });
  const lines = range(30, (index) => `line ${index}`);
  const sendAll = ([all, options]) => Promise.all(all.map((line) => window.gateway.publish('/out', line, options)));
  await helper.page.evaluate(sendAll, [lines, PATIENT]);
  assert.deepEqual(await published(), lines);
});

for (const transport of ['websocket', 'long-polling']) {
  test(`a publish whose reply is lost is accepted, and reaches the broker once, on ${transport}`, async (t) => {
    const { helper, relay, consumer, published } = await stage(t, { transport });
    await helper.reaches('live');
    await helper.publish('/out', 'first');
    relay.loseResponses();
    const order = helper.publish('/out', 'order', PATIENT);
    await consumer.receive(2);
    relay.cut();
    assert.deepEqual(await order, ACCEPTED);
    assert.deepEqual(await published(), ['first', 'order']);
  });

  test(`a refusal after an attempt that may have arrived is an unknown outcome, on ${transport}`, async (t) => {
    const { helper, relay, consumer, out } = await stage(t, { transport });
    const strict = await startGateway(t, { brokers: { main: broker.settings }, routes: [{ ...out, publish: undefined }] });
    await helper.reaches('live');
    await helper.publish('/out', 'first');
    relay.loseResponses();
    const order = helper.publish('/out', 'order', PATIENT);
    await consumer.receive(2);
    relay.target = strict;
    relay.cut();
    assert.deepEqual(ending(await order), ['unknown', 403]);
  });
}

test('a publish that gets no answer ends as unknown', async (t) => {
  const { helper, relay } = await stage(t);
  await helper.reaches('live');
  relay.loseResponses();
  assert.deepEqual(ending(await helper.publish('/out', 'order', { timeout: 300 })), ['unknown', 504]);
});

test('while the token callback hangs a publish ends, and is not sent later', async (t) => {
  let answer;
  const hanging = new Promise((resolve) => (answer = resolve));
  const { helper, published } = await stage(t, { token: () => hanging });
  assert.deepEqual(ending(await helper.publish('/out', 'late', { timeout: 200 })), ['refused', 503]);
  answer(null);
  assert.deepEqual(await published(), []);
});

test("a publish that runs out of time in CometD's batch is not sent later", async (t) => {
  const { helper, published } = await stage(t);
  await helper.reaches('live');
  await helper.page.evaluate(() => window.cometd.startBatch());
  assert.deepEqual(ending(await helper.publish('/out', 'late', { timeout: 200 })), ['refused', 503]);
  await helper.page.evaluate(() => window.cometd.endBatch());
  assert.deepEqual(await published(), []);
});

test('a publish that runs out of time behind another request is not sent later', async (t) => {
  const { helper, published } = await stage(t, { transport: 'long-polling' });
  await helper.reaches('live');
  let held;
  await helper.page.route('**/cometd/', (request) => (held = request), { times: 1 });
  await helper.page.evaluate(() => window.cometd.publish('/out', 'slow'));
  assert.deepEqual(ending(await helper.publish('/out', 'late', { timeout: 200 })), ['refused', 503]);
  await (await until('the slow request', () => held)).continue();
  assert.deepEqual(await published(), ['slow']);
});

test('a page that was busy past the deadline does not send, although no timer has fired', async (t) => {
  const { helper, published } = await stage(t);
  await helper.reaches('live');
  const outcome = await helper.page.evaluate(() => {
    window.cometd.startBatch();
    const call = window.gateway.publish('/out', 'late', { timeout: 20 });
    for (const end = Date.now() + 40; Date.now() < end; );
    window.cometd.endBatch();
    return window.outcomeOf(call);
  });
  assert.deepEqual(ending(outcome), ['refused', 503]);
  assert.deepEqual(await published(), []);
});

test('a publish that waits does not outlive a disconnect, and the next user gets a session', async (t) => {
  const { helper, published } = await stage(t, { token: () => null });
  await helper.reaches('live');
  const [, waiting] = await helper.page.evaluate(() => {
    const calls = ['sent', 'waiting'].map((text) => window.outcomeOf(window.gateway.publish('/out', text)));
    window.cometd.disconnect(() => window.cometd.handshake());
    return Promise.all(calls);
  });
  assert.deepEqual(ending(waiting), ['refused', 503]);
  assert.deepEqual(await published(), ['sent']);
});

test("a publish that waits is not sent in another user's session", async (t) => {
  let token = tokenOf('alice');
  const { gateway, helper, published } = await stage(t, { token: () => token, settings: { auth: SHARED } });
  await helper.reaches('live');
  await gateway.stop();
  await helper.reaches('offline');
  await helper.page.evaluate((options) => {
    window.waiting = window.outcomeOf(window.gateway.publish('/out', 'from alice', options));
  }, PATIENT);
  token = tokenOf('bob');
  await gateway.start();
  assert.deepEqual(ending(await helper.page.evaluate(() => window.waiting)), ['refused', 503]);
  assert.deepEqual(await published(), []);
});

test('with the broker away, a publish is refused rather than left in doubt', async (t) => {
  const link = await startRelay(t, { port: broker.port });
  link.refusing = true;
  const brokers = { main: { ...broker.settings, url: `amqp://127.0.0.1:${link.port}` } };
  const { helper } = await stage(t, { settings: { brokers } });
  await helper.reaches('live');
  assert.deepEqual(ending(await helper.publish('/out', 'order', { timeout: 9000 })), ['refused', 503]);
});

const service = (name, timeout) => ({ channel: `/service/${name}`, queue: name, reply: { timeout }, publish: 'anyone' });

test('a request resolves to its reply, and one that nobody answers has an unknown outcome', async (t) => {
  const { helper } = await stage(t, { routes: [service('quote', '20s'), service('mute', '200ms')] });
  await peer.answer('quote');
  assert.deepEqual(await helper.call('request', '/service/quote', 'ACME'), { ...ACCEPTED, data: 'answer 1 to ACME' });
  assert.deepEqual(ending(await helper.call('request', '/service/mute', 'ACME')), ['unknown', 504]);
  assert.deepEqual(ending(await helper.call('request', '/service/none', 'ACME')), ['refused', 403]);
});

test('under one key, a request whose reply is lost gets that reply', async (t) => {
  const { helper, relay } = await stage(t, { routes: [service('lost', '20s')], ack: false });
  await peer.answer('lost');
  await helper.reaches('live');
  relay.loseResponses();
  const call = helper.call('request', '/service/lost', 'ACME', PATIENT);
  await until('the reply to be lost', () => relay.bytesLost > 100);
  relay.cut();
  assert.deepEqual(await call, { ...ACCEPTED, data: 'answer 1 to ACME' });
});

test('under one key, two calls are one publish, and a repeat through another gateway is shown once', async (t) => {
  const { gateway, helper, published } = await stage(t);
  const key = '0b9c6f0e-3d55-4f0a-9d57-6a3c1e1f7b42';
  const witness = await openSubscriber(t, gateway, '/out');
  const { brokers, routes } = gateway.settings;
  const other = await openHelperPage(t, browser, await startGateway(t, { static: site, brokers, routes }));
  await helper.subscribe('/out');
  for (const page of [helper, helper, other]) assert.deepEqual(await page.publish('/out', 'order', { key }), ACCEPTED);
  await witness.receive(2);
  assert.deepEqual(ending(await helper.publish('/out', 'another', { key })), ['refused', 422]);
  assert.deepEqual(await published(), ['order', 'order']);
  assert.deepEqual(await helper.receiveThrough('last'), ['order', 'last']);
});
