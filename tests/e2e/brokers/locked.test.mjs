// A broker that is locked down as its page says: `BROKER=artemis node tests/e2e/brokers/locked.test.mjs`.
// The tests share the broker and change its permissions, so they run in turn.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { SignJWT } from 'jose';
import YAML from 'yaml';

import { Recipe } from '../lib/broker-locked.mjs';
import { startBroker } from '../lib/broker.mjs';
import {
  assertRefused,
  defer,
  fileScope,
  freePort,
  HOST,
  openSubscriber,
  prepareGateway,
  ROOT,
  until,
} from '../lib/index.mjs';

const NAME = process.env.BROKER ?? 'activemq';
const SECRET = 'a secret that is long enough for HS256';
const ADVISORIES = 'ActiveMQ.Advisory.>';
const OPEN = { subscribe: 'anyone', publish: 'anyone' };

const readme = fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8');

/** The routes that each page's recipe is for. */
const ROUTES = [
  ...YAML.parse(/## One file\s+```yaml\n(.*?)```/s.exec(readme)[1]).routes,
  {
    channel: '/news',
    topic: 'news',
    persistence: 'durable',
    subscribe: 'anyone',
    ...(NAME === 'rabbitmq' && { source_queue: 'news' }),
  },
  { channel: '/jobs', queue: 'jobs', subscribe: 'anyone' },
];

const ports = { router: await freePort(), member: await freePort(), scram: await freePort() };

/**
 * Beside the page's recipe: a connection router that sends everyone to another acceptor, an acceptor for SCRAM alone,
 * and the stock setting under which a temporary address takes `createAddress`.
 */
const ARTEMIS_EXTRAS = `
  <address-settings>
    <address-setting match="temp.#"><auto-create-addresses>true</auto-create-addresses></address-setting>
  </address-settings>
  <acceptors>
    <acceptor name="router">tcp://${HOST}:${ports.router}?protocols=AMQP;router=front</acceptor>
    <acceptor name="member">tcp://${HOST}:${ports.member}?protocols=AMQP,CORE</acceptor>
    <acceptor name="scram">tcp://${HOST}:${ports.scram}?protocols=AMQP;saslMechanisms=SCRAM-SHA-256</acceptor>
  </acceptors>
  <connectors><connector name="member">tcp://${HOST}:${ports.member}</connector></connectors>
  <connection-routers>
    <connection-router name="front">
      <policy name="FIRST_ELEMENT"/>
      <pool>
        <username>guest</username><password>guest</password><check-period>500</check-period>
        <static-connectors><connector-ref>member</connector-ref></static-connectors>
      </pool>
    </connection-router>
  </connection-routers>`;

const recipe = Recipe.of(NAME);
const file = fileScope();
const broker = await startBroker(file, NAME, { recipe: NAME === 'artemis' ? recipe.plus(ARTEMIS_EXTRAS) : recipe });

if (!broker.isJms) {
  const peer = await broker.openPeer(file);
  for (const queue of ['orders', 'quotes', 'jobs']) await peer.declare(queue);
  if (NAME === 'rabbitmq') await peer.declare('news', { topic: 'news' });
}

function prepare(scope, routes = ROUTES, main = {}) {
  const brokers = { main: { ...broker.settings, ...main } };
  return prepareGateway(scope, { admin: true, data_dir: 'data', auth: { jwt: { secret: SECRET } }, brokers, routes });
}

async function start(...configuration) {
  const gateway = await (await prepare(...configuration)).start();
  await gateway.waitForLog(/connected to/);
  return gateway;
}

async function openTrader(scope, gateway) {
  const claims = new SignJWT({ roles: ['trader'] }).setProtectedHeader({ alg: 'HS256' });
  const token = await claims.setSubject('ann').setExpirationTime('1h').sign(Buffer.from(SECRET));
  return openSubscriber(scope, gateway, [], { token });
}

/** Until the scope ends. */
async function permit(scope, changed) {
  defer(scope, () => broker.operator.permit(recipe));
  await broker.operator.permit(changed);
}

const succeeds = (what, attempt) => until(what, async () => (await attempt()).successful, { interval: 100 });

if (NAME === 'activemq') {
  test('an older Classic needs admin on advisory topics, and the advice says so', async (t) => {
    const lacking = recipe.without({ resource: ADVISORIES, permission: 'admin' });
    const older = await startBroker(t, NAME, { recipe: lacking, env: { ACTIVEMQ_VERSION: '5.18.6' } });
    const gateway = await prepare(t, ROUTES, older.settings);
    const advice = /not authorized.*; give [^;]*"admin" on the topics ActiveMQ\.Advisory\.> [^;]*$/m;
    assert.match((await gateway.run('doctor')).output, advice);
    await (await gateway.start()).waitForLog(advice);
    assert.doesNotMatch(gateway.log, /password/);

    // The broker keeps the client id of the connection that it refused.
    assert.match(gateway.log, /and restart the broker/);
    await older.operator.permit(recipe);
    await older.restart('SIGTERM');
    await gateway.waitForLog(/connected to/);
    const { status, output } = await gateway.run('doctor');
    assert.equal(status, 0, output);

    // Now the topic for connections exists, but not the one for the consumers of a new destination.
    await older.operator.permit(lacking);
    const later = await prepare(t, [{ channel: '/all/**', topic: 'PRICES.**', subscribe: 'anyone' }], older.settings);
    assert.match((await later.run('doctor')).output, advice);
  });
}

/** What doctor says of a grant that it cannot try without harm, or of which the broker tells nothing. */
function disclaimerOf({ resource, permission }) {
  if (permission === 'deleteNonDurableQueue') return /^note .*only its own log .*"deleteNonDurableQueue"/m;
  if (NAME !== 'rabbitmq' || ['news', 'jobs'].includes(resource)) return undefined;
  return resource.includes('default') ? /^note .*checks "write" .* only once/m : /^warning .*link was not tried/m;
}

for (const grant of recipe.grants.filter((each) => !disclaimerOf(each) && each.resource !== ADVISORIES)) {
  test(`doctor names ${grant.permission} on ${grant.resource} when it is taken away`, async (t) => {
    await permit(t, recipe.without(grant));
    const { output } = await (await prepare(t)).run('doctor');
    const complaints = output.match(/^(FAULT|warning) (?!.*link was not tried).*/gm);
    assert.ok(complaints, output);
    const [stem] = grant.resource.replace('\\', '').split(/\.?[*#>]|(?<=^temp)\./);
    for (const line of complaints) assert.ok(line.includes(`"${grant.permission}"`) && line.includes(stem), line);
  });
}

test('doctor passes the recipe, and says which permissions it could not try', async (t) => {
  const { status, output } = await (await prepare(t)).run('doctor');
  assert.equal(status, 0, output);
  assert.doesNotMatch(output, /^warning (?!.*link was not tried)/m);
  for (const disclaimer of recipe.grants.map(disclaimerOf).filter(Boolean)) assert.match(output, disclaimer);
});

test("the README's file works, with a durable route and a queue", async (t) => {
  const gateway = await start(t);
  const trader = await openTrader(t, gateway);
  for (const channel of ['/prices/ACME', '/service/fills', '/news', '/jobs']) await trader.subscribe(channel);
  const peer = await broker.openPeer(t);
  const hears = async (channel, data) => assert.deepEqual(await trader.receive(1, { channel }), [data]);

  await peer.declareTopic('PRICES.ACME');
  await peer.send({ topic: 'PRICES.ACME', text: '12.5' });
  await hears('/prices/ACME', '12.5');
  await peer.send({ topic: 'news', text: 'headline' });
  await hears('/news', 'headline');
  await peer.send({ queue: 'jobs', text: 'job' });
  await hears('/jobs', 'job');
  // RabbitMQ 3 passes no header from AMQP 0-9-1, so `recipient` has nothing to read.
  if (NAME !== 'rabbitmq') {
    await peer.send({ topic: 'fills', text: 'filled', properties: { account: 'ann' } });
    await hears('/service/fills', 'filled');
  }

  await trader.publish('/orders', 'buy');
  assert.deepEqual(await (await peer.listen({ queue: 'orders' })).receive(1), ['buy']);
  await peer.answer('quotes');
  await trader.publish('/service/quote', 'ACME');
  await hears('/service/quote', 'answer 1 to ACME');
  assert.doesNotMatch(gateway.log, /\b(error|warn)/i);
});

/** What a client does, and the grant that it needs. */
const NEEDS = {
  activemq: [
    ['subscribe', '/prices/ACME', 'PRICES.>', 'read'],
    ['subscribe', '/news', 'news', 'read'],
    ['subscribe', '/jobs', 'jobs', 'read'],
    ['publish', '/orders', 'orders', 'write'],
    ['publish', '/service/quote', 'temp-queue', 'admin'],
  ],
  artemis: [
    ['subscribe', '/prices/ACME', 'PRICES.#', 'createNonDurableQueue'],
    ['subscribe', '/news', 'news', 'createDurableQueue'],
    ['subscribe', '/jobs', 'jobs', 'consume'],
    ['publish', '/orders', 'orders', 'send'],
    ['publish', '/service/quote', 'temp.#', 'createAddress'],
  ],
  rabbitmq4: [
    ['subscribe', '/prices/ACME', 'amq\\.topic', 'read'],
    ['subscribe', '/news', 'cometgw-.*', 'configure'],
    ['subscribe', '/jobs', 'jobs', 'read'],
    ['publish', '/orders', 'amq\\.default', 'write'],
    ['publish', '/service/quote', recipe.text.includes('dyn') ? 'amq\\.dyn-.*' : 'cometgw-.*', 'read'],
  ],
  // Without read on an exchange, RabbitMQ 3 drops the connection and gives no reason.
  rabbitmq: [
    ['subscribe', '/jobs', 'jobs', 'read'],
    ['publish', '/orders', 'amq\\.default', 'write'],
    ['publish', '/service/quote', 'cometgw-.*', 'configure'],
  ],
}[NAME];

const attempt = (client, verb, channel) =>
  verb === 'subscribe' ? client.trySubscribe(channel) : client.tryPublish(channel, 'x');

for (const [verb, channel, resource, permission] of NEEDS) {
  test(`a ${verb} to ${channel} is a 403 for as long as ${permission} is missing`, async (t) => {
    await permit(t, recipe.without({ resource, permission }));
    const gateway = await start(t);
    const trader = await openTrader(t, gateway);
    assertRefused(await attempt(trader, verb, channel), 403);
    await gateway.waitForLog(new RegExp(`route .*"${permission}"`));
    await broker.operator.permit(recipe);
    await succeeds(`the ${verb} to succeed`, () => attempt(trader, verb, channel));
  });
}

// Classic would create it, and so refuses for want of `admin`.
const MISSING = NAME === 'activemq' ? 403 : 404;

test(`a queue that does not exist is a ${MISSING} until it does`, async (t) => {
  await permit(t, recipe.widened());
  const gateway = await start(t, [{ channel: '/late', queue: 'late', ...OPEN }]);
  const client = await openSubscriber(t, gateway, []);
  for (const verb of ['subscribe', 'publish']) assertRefused(await attempt(client, verb, '/late'), MISSING);
  await (await broker.openPeer(t)).declare('late');
  for (const verb of ['subscribe', 'publish']) await succeeds(`the ${verb}`, () => attempt(client, verb, '/late'));
  assert.deepEqual(await client.receive(1), ['x']);
});

test(`a topic or an exchange that does not exist is a ${MISSING} until it does`, async (t) => {
  await permit(t, recipe.widened());
  const route = { channel: '/late', topic: 'later', ...OPEN, ...(!broker.isJms && { exchange: 'later' }) };
  const client = await openSubscriber(t, await start(t, [route]), []);
  for (const verb of ['subscribe', 'publish']) assertRefused(await attempt(client, verb, '/late'), MISSING);
  const peer = await broker.openPeer(t);
  await (broker.isJms ? peer.declareTopic('later') : peer.channel.assertExchange('later', 'topic'));
  for (const verb of ['subscribe', 'publish']) await succeeds(`the ${verb}`, () => attempt(client, verb, '/late'));
  assert.deepEqual(await client.receive(1), ['x']);
});

if (NAME === 'artemis') {
  const at = (port) => ({ url: `amqp://${HOST}:${port}` });

  test('forget does not claim to have deleted a subscription that the broker kept', async (t) => {
    const gateway = await start(t);
    await openSubscriber(t, gateway, '/news');
    await gateway.stop();
    await permit(t, recipe.without({ resource: 'news', permission: 'deleteDurableQueue' }));
    const { status, output } = await gateway.run('forget', '/news');
    assert.match(output, /kept the durable subscription.*"deleteDurableQueue"/);
    assert.equal(status, 1);
    await broker.operator.permit(recipe);
    assert.match((await gateway.run('forget', '/news')).output, /^deleted the durable subscription/);
  });

  test("a connection router's redirect is followed", async (t) => {
    const gateway = await start(t, ROUTES, at(ports.router));
    assert.match(gateway.log, new RegExp(`:${ports.member} \\(redirected\\): connected`));
    await (await openTrader(t, gateway)).publish('/orders', 'redirected');
    const { status, output } = await gateway.run('doctor');
    assert.match(output, new RegExp(`^ok .*connected .*:${ports.member}`, 'm'));
    assert.equal(status, 0, output);
  });

  test('a broker that takes only SCRAM is told to allow PLAIN', async (t) => {
    const { status, output } = await (await prepare(t, ROUTES, at(ports.scram))).run('doctor');
    assert.match(output, /^FAULT .*SCRAM.*allow PLAIN/m);
    assert.doesNotMatch(output, /set "user"/);
    assert.equal(status, 1);
  });
}
