// Reaching the broker, and what the log says when that fails.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { pipeline } from 'node:stream';
import tls from 'node:tls';

import {
  assertRefused,
  defer,
  freePort,
  HOST,
  makeCertificate,
  openSubscriber,
  prepareGateway,
  startRelay,
} from '../lib/index.mjs';
import { broker, brokerIsUp, onceAvailable, OPEN, scenario } from './stage.mjs';

const feed = (topic) => [{ channel: '/feed', topic, ...OPEN }];

/** TLS in front of the broker, by default for localhost. Resolves to its URL and its certificate's file. */
async function terminateTls(scope, certificate, options) {
  const { cert, key, certFile } = await makeCertificate(scope, certificate);
  const server = tls.createServer({ cert, key, ...options }, (secure) => {
    pipeline(secure, net.connect(broker.port, HOST), secure, () => {});
  });
  await once(server.listen(await freePort(), HOST), 'listening');
  defer(scope, () => server.close());
  return { url: `amqps://localhost:${server.address().port}`, ca: certFile };
}

/** Resolves to the line, once the gateway has logged its failure to connect and still runs. */
async function complaintOf(gateway, pattern) {
  await gateway.start();
  const [line] = await gateway.waitForLog(new RegExp(`^.*(${pattern.source}).*(?=\\n)`, 'im'));
  assert.equal(await gateway.metric('cometgw_broker_up'), 0);
  return line;
}

scenario('one command line serves a topic', async (t, { id, peer }) => {
  const listen = `${HOST}:${await freePort()}`;
  const url = broker.url.replace('//', '//guest:guest@');
  const last = broker.dialect === 'generic' ? 'ACME' : '**';
  await peer.declareTopic(`${id}.${last}`);
  const args = ['--broker', url, '--topic', `/prices/${last}=${id}.${last}`, '--listen', listen];
  const gateway = await (await prepareGateway(t, { listen }, { args })).start();
  const reader = await openSubscriber(t, gateway, []);
  await onceAvailable(() => reader.trySubscribe('/prices/*'));
  await peer.send({ topic: `${id}.ACME`, text: '12.5' });
  assert.deepEqual(await reader.receive(1), ['12.5']);
  assert.doesNotMatch(gateway.log, /guest:guest/);
  await reader.disconnect();
});

scenario('amqps carries messages both ways', async (t, { id, start }) => {
  const gateway = await start(feed(id), { main: await terminateTls(t) });
  const client = await openSubscriber(t, gateway, '/feed');
  await client.publish('/feed', 'secret');
  assert.deepEqual(await client.receive(1), ['secret']);
});

scenario('amqps shows a client certificate to a broker that demands one', async (t, { id, prepare, start }) => {
  const { cert, certFile, keyFile } = await makeCertificate(t);
  const main = await terminateTls(t, undefined, { requestCert: true, ca: cert });
  await complaintOf(await prepare(feed(id), { main }), /certificate/);
  const gateway = await start(feed(id), { main: { ...main, cert: certFile, key: keyFile } });
  const client = await openSubscriber(t, gateway, '/feed');
  await client.publish('/feed', 'mutual');
  assert.deepEqual(await client.receive(1), ['mutual']);
});

scenario('amqps refuses a certificate from an unknown authority', async (t, { id, prepare }) => {
  const { url } = await terminateTls(t);
  assert.match(await complaintOf(await prepare(feed(id), { main: { url } }), /certificate/), /\bca\b/);
});

scenario('amqps refuses a trusted certificate for another name, or for an address', async (t, { id, prepare }) => {
  const misnamed = await terminateTls(t, { names: ['DNS:other.example'] });
  await complaintOf(await prepare(feed(id), { main: misnamed }), /another name/);
  const { url, ca } = await terminateTls(t);
  await complaintOf(await prepare(feed(id), { main: { url: url.replace('localhost', HOST), ca } }), /never an IP/);
});

scenario('amqps to a plain port is named as the mistake', async (_, { id, prepare }) => {
  await complaintOf(await prepare(feed(id), { main: { url: `amqps://localhost:${broker.port}` } }), /TLS/);
});

scenario('a wrong password is named as the cause, and not shown', async (_, { id, prepare }) => {
  const gateway = await prepare(feed(id), { main: { password: 'not-the-right-one' } });
  await complaintOf(gateway, /password/);
  assert.doesNotMatch(gateway.log, /not-the-right-one/);
});

scenario('an unreachable broker is named with its address', async (_, { id, prepare }) => {
  const address = `${HOST}:${await freePort()}`;
  const line = await complaintOf(await prepare(feed(id), { main: { url: `amqp://${address}` } }), /refused/);
  assert.ok(line.includes(address), line);
});

scenario('a name that does not resolve is named, and the next URL is tried', async (_, { id, start }) => {
  // No name server is asked for a label this long.
  const gateway = await start(feed(id), { main: { url: [`amqp://${'x'.repeat(64)}.invalid`, broker.url] } });
  await gateway.waitForLog(/cannot resolve the name "x+\.invalid"/);
});

scenario(
  'a gateway that starts before its broker serves once the broker is there',
  async (t, { id, peer, prepare }) => {
    const relay = Object.assign(await startRelay(t, broker), { refusing: true });
    const gateway = await (await prepare(feed(id), { main: { url: relay.url } })).start();
    const reader = await openSubscriber(t, gateway, []);

    relay.refusing = false;
    await brokerIsUp(gateway);
    await reader.subscribe('/feed');
    await peer.send({ topic: id, text: 'at last' });
    assert.deepEqual(await reader.receive(1), ['at last']);
  },
);

if (broker.jmsClient === 'openwire') {
  scenario('the OpenWire port, given for AMQP, is named as the mistake', async (_, { id, prepare }) => {
    const gateway = await prepare(feed(id), { main: { url: `amqp://${HOST}:${broker.openWirePort}` } });
    const line = await complaintOf(gateway, /OpenWire/);
    assert.match(line, /5672/);
    if (broker.dialect === 'activemq') assert.match(line, /Debian's activemq package/);
  });
} else if (!broker.isJms) {
  scenario("the manual's permissions are enough, and a missing one costs only its route", async (t, stage) => {
    const { id, peer, start } = stage;
    await peer.channel.assertExchange(id, 'topic');
    const routes = [
      ...feed(id),
      { channel: '/jobs', queue: `allowed.${id}`, ...OPEN },
      { channel: '/service/quote', queue: `${id}.quotes`, reply: { timeout: '10s' }, publish: 'anyone' },
      { channel: '/unread', queue: id, ...OPEN },
      { channel: '/unwritten', topic: id, exchange: id, publish: 'anyone' },
    ];
    const gateway = await start(routes, { main: { user: 'narrow', password: 'narrow' } });
    await peer.answer(`${id}.quotes`);
    const client = await openSubscriber(t, gateway, ['/feed', '/jobs']);

    assertRefused(await client.tryPublish('/unwritten', 'x'), 403);
    assertRefused(await client.trySubscribe('/unread'), 403);
    for (const route of ['/unwritten', '/unread']) await gateway.waitForLog(new RegExp(`${route}.*permission`));

    for (const channel of ['/feed', '/jobs', '/service/quote']) await client.tryPublish(channel, channel);
    assert.deepEqual((await client.receive(3)).sort(), ['/feed', '/jobs', 'answer 1 to /service/quote']);
  });
}
