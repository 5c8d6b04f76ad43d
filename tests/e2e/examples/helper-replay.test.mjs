// The browser helper in Chromium, with a broker: cursors, repeats, and jobs.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { launchBrowser } from '../lib/browser.mjs';
import { fileScope, openSubscriber, range, startGateway, startRelay, until } from '../lib/index.mjs';
import { makeSite, openHelperPage } from './helper.mjs';

const file = fileScope();
const site = makeSite(file);
const [browser, broker] = await Promise.all([launchBrowser(file), startBroker(file)]);
const peer = await broker.openPeer(file);

const start = (t, routes, settings) =>
  startGateway(t, { static: site, brokers: { main: broker.settings }, routes, drain: '100ms', ...settings });

/** The channel /NAME, with dots for slashes on the broker. */
const topicRoute = (name, more) => ({
  channel: `/${name}`,
  topic: name.replaceAll('/', '.'),
  subscribe: 'anyone',
  persistence: 'memory',
  history: { messages: 5000 },
  ...more,
});

const numbered = (count) => range(count, (index) => `m${index}`);
const send = (topic, ...texts) => Promise.all(texts.map((text) => peer.send({ topic, text })));

test('a page gets all 1,000 messages that were published while the gateway was stopped', async (t) => {
  const gateway = await start(t, [topicRoute('news', { persistence: 'durable' })], { data_dir: 'data' });
  const helper = await openHelperPage(t, browser, gateway);
  await helper.subscribe('/news');
  await gateway.stop();
  await send('news', ...numbered(1000));
  await gateway.start();
  assert.deepEqual(await helper.receiveThrough('m999'), numbered(1000));
  assert.deepEqual((await helper.seen()).notices.filter(({ event }) => event === 'gap'), []);
});

test('a latest value from before a restart does not set the cursor back', async (t) => {
  const route = topicRoute('quotes/**', { persistence: 'durable', history: { messages: 2, on_subscribe: 'latest' } });
  const gateway = await start(t, [route], { data_dir: 'data' });
  const witness = await openSubscriber(t, gateway, '/quotes/*');
  await send('quotes.quiet', 'old');
  await send('quotes.busy', ...numbered(5));
  await witness.receive(6);
  await gateway.restart();

  const helper = await openHelperPage(t, browser, gateway);
  await helper.subscribe('/quotes/quiet');
  await helper.receiveThrough('old');
  await gateway.restart();
  await send('quotes.quiet', 'new');
  assert.deepEqual(await helper.receiveThrough('new'), ['old', 'new']);
  assert.deepEqual((await helper.seen()).notices.filter(({ event }) => event === 'gap'), []);
});

for (const transport of ['websocket', 'eventsource']) {
  test(`a page moved between gateways in mid-stream misses nothing and sees nothing twice, on ${transport}`, async (t) => {
    const routes = [topicRoute(transport)];
    const [first, second] = await Promise.all([start(t, routes), start(t, routes)]);
    await openSubscriber(t, second, `/${transport}`);
    const balancer = await startRelay(t, first);
    const helper = await openHelperPage(t, browser, balancer, { transport, ack: transport === 'websocket' });
    await helper.subscribe(`/${transport}`);

    const sent = [];
    const flowUntil = (what, holds) =>
      until(what, async () => {
        const text = `m${sent.length}`;
        sent.push(text);
        await send(transport, text);
        return holds(await helper.seen());
      });
    await flowUntil('ten deliveries', ({ deliveries }) => deliveries.length >= 10);
    balancer.loseResponses();
    await flowUntil('a loss on the way', () => balancer.bytesLost > 200);
    balancer.target = second;
    balancer.cut();
    await flowUntil('the second gateway', ({ replies }) => replies.filter((reply) => reply.subscription === `/${transport}` && reply.successful).length > 1);
    await send(transport, 'last');
    assert.deepEqual(await helper.receiveThrough('last'), [...sent, 'last']);
  });
}

test('resume continues each route of a pattern after a page load, and without it a page starts afresh', async (t) => {
  const gateway = await start(t, [topicRoute('feed/busy'), topicRoute('feed/quiet'), topicRoute('fresh')]);
  const witness = await openSubscriber(t, gateway, ['/feed/*', '/fresh']);
  const helper = await openHelperPage(t, browser, gateway);
  const subscribe = () => Promise.all([helper.subscribe('/feed/*', { resume: true }), helper.subscribe('/fresh')]);
  await subscribe();
  await send('fresh', 'seen too');
  await send('feed.busy', 'seen');
  await helper.waitFor('two deliveries', ({ deliveries }) => deliveries.length === 2);

  await helper.reload();
  await Promise.all([send('feed.busy', 'busy'), send('feed.quiet', 'quiet'), send('fresh', 'missed')]);
  await witness.receive(5);
  await subscribe();
  await helper.waitFor('the replay', ({ deliveries }) => deliveries.length >= 2);
  await send('fresh', 'last');
  assert.deepEqual((await helper.receiveThrough('last')).sort(), ['busy', 'last', 'quiet']);
  assert.deepEqual((await helper.seen()).notices, []);
});

test('a resume from beyond the history, or from damaged storage, is a gap', async (t) => {
  const gateway = await start(t, [topicRoute('short', { history: { messages: 2 } })]);
  const witness = await openSubscriber(t, gateway, '/short');
  const helper = await openHelperPage(t, browser, gateway);
  const resumeWithGap = async () => {
    await helper.subscribe('/short', { resume: true });
    assert.deepEqual((await helper.seen()).notices, [{ event: 'gap', channel: '/short' }]);
  };
  await helper.subscribe('/short', { resume: true });
  await helper.reload();
  await send('short', ...numbered(5));
  await witness.receive(5);
  await resumeWithGap();

  await helper.reload();
  await helper.page.evaluate(() => window.sessionStorage.setItem(window.sessionStorage.key(0), '[{"cur'));
  await resumeWithGap();
});

test('a page hears of an outage, whether it subscribes during one or before', async (t) => {
  const link = await startRelay(t, { port: broker.port });
  link.refusing = true;
  const brokers = { main: { ...broker.settings, url: `amqp://127.0.0.1:${link.port}` } };
  const gateway = await start(t, [topicRoute('late')], { brokers });
  const helper = await openHelperPage(t, browser, gateway, { heartbeat: 3000 });
  await helper.reaches('live');
  await helper.page.evaluate(() => void window.subscribe('/late', { onGap: () => window.seen.notices.push('onGap') }));
  assert.match(await helper.reaches('interrupted'), /broker/);
  link.refusing = false;
  await helper.reaches('live');
  await send('late', 'at last');
  await helper.receiveThrough('at last');

  link.cut();
  const { notices, states } = await helper.waitFor('the second outage to end', (seen) => seen.notices.length >= 5);
  assert.deepEqual(notices, [
    { event: 'interrupted', channel: '/late' },
    { event: 'resumed', channel: '/late' },
    { event: 'interrupted', channel: '/late' },
    'onGap',
    { event: 'resumed', channel: '/late', gap: true },
  ]);
  assert.deepEqual(states, ['live', 'connecting', 'interrupted', 'live', 'interrupted', 'live']);
});

test('a pattern is live only when each of its links is back, or a reload has replaced it', async (t) => {
  const links = [await startRelay(t, { port: broker.port }), await startRelay(t, { port: broker.port })];
  const [a, b] = links.map(({ port }) => ({ ...broker.settings, url: `amqp://127.0.0.1:${port}` }));
  const routesVia = (second) => [topicRoute('two/a', { broker: 'a' }), topicRoute('two/b', { broker: second })];
  const gateway = await start(t, routesVia('b'), { brokers: { a, b } });
  const helper = await openHelperPage(t, browser, gateway);
  const heard = (wanted, times) =>
    helper.waitFor(wanted, ({ notices }) => notices.filter(({ event }) => event === wanted).length >= times);
  await helper.subscribe('/two/*');
  for (const link of links) Object.assign(link, { refusing: true }).cut();
  await heard('interrupted', 2);
  links[0].refusing = false;
  assert.equal((await heard('resumed', 1)).states.at(-1), 'interrupted');

  await gateway.reload({ routes: routesVia('a') });
  await helper.reaches('live');
  await send('two.b', 'moved');
  await helper.receiveThrough('moved');
});

test('a job from an ended session cannot be accepted, and comes again', async (t) => {
  const gateway = await start(t, [{ channel: '/jobs', queue: 'jobs', subscribe: 'anyone', confirm: 'manual' }]);
  const helper = await openHelperPage(t, browser, gateway);
  const accept = (index) => helper.page.evaluate((at) => window.gateway.accept(window.seen.deliveries[at]), index);
  await helper.subscribe('/jobs');
  await peer.send({ queue: 'jobs', text: 'job' });
  await helper.receiveThrough('job');
  await gateway.restart();
  await helper.waitFor('the job again', ({ deliveries }) => deliveries.length === 2);
  const held = () => helper.page.evaluate(() => window.seen.deliveries.map((job) => window.gateway.holds(job)));
  assert.deepEqual(await held(), [false, true]);
  assert.deepEqual([await accept(0), await accept(1), await accept(1)], [false, true, false]);
  assert.deepEqual(await held(), [false, false]);
});
