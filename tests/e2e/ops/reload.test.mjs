import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { assertOk, assertRefused, fileScope, makeCertificate, newSession, NOTICES } from '../lib/index.mjs';
import { openSession, openSubscriber, prepareGateway, range, request, startGateway } from '../lib/index.mjs';
import { SECRET, tokenFor, waitForMetric, waitUntilReady } from './support.mjs';

const broker = await startBroker(fileScope());
const brokers = { main: broker.settings };
const FEED = { channel: '/feed', topic: 'feed', subscribe: 'anyone' };
const NEWS = { channel: '/news', topic: 'news', subscribe: 'anyone' };
const CHAT = { channel: '/chat', subscribe: 'anyone', publish: 'anyone' };

/** Lays files out as Kubernetes does: each is a link through `..data`, which is swapped in one step. */
function project(dir, files) {
  const version = fs.mkdtempSync(path.join(dir, '..version'));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(version, name), text);
  fs.symlinkSync(path.basename(version), path.join(dir, '..next'));
  fs.renameSync(path.join(dir, '..next'), path.join(dir, '..data'));
  for (const name of Object.keys(files)) {
    if (fs.lstatSync(path.join(dir, name), { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    fs.rmSync(path.join(dir, name), { force: true });
    fs.symlinkSync(`..data/${name}`, path.join(dir, name));
  }
}

/** A gateway on projected files, whose `change(settings, files)` resolves to the log's line on the reload. */
async function startMounted(t, trigger, settings, files = {}) {
  const gateway = await prepareGateway(t, { admin: true, watch: trigger === 'watch', ...settings });
  const mount = () => project(gateway.dir, { ...files, 'cometgw.yaml': JSON.stringify(gateway.settings, null, 2) });
  gateway.change = async (changes, changedFiles) => {
    const from = gateway.log.length;
    Object.assign(gateway.settings, changes);
    Object.assign(files, changedFiles);
    mount();
    if (trigger === 'SIGHUP') gateway.child.signal('SIGHUP');
    return (await gateway.waitForLog(/^.*reload.*(?=\n)/im, { from }))[0];
  };
  mount();
  await waitUntilReady(await gateway.start());
  return gateway;
}

for (const trigger of ['SIGHUP', 'watch']) {
  describe(`a reload by ${trigger}`, () => {
    test('adds and removes routes, while the untouched ones lose nothing', async (t) => {
      const jobs = { channel: '/jobs', queue: `jobs.${trigger}`, subscribe: 'anyone' };
      const gateway = await startMounted(t, trigger, { brokers, routes: [FEED, jobs, CHAT] });
      const steady = await openSubscriber(t, gateway, ['/feed', '/jobs', NOTICES], { ack: true });
      const chatter = await openSubscriber(t, gateway, ['/chat', NOTICES]);
      const peer = await broker.openPeer(t);
      let [sent, reloaded] = [0, false];
      async function sendUntilReloaded() {
        for (; !reloaded; sent++)
          for (const place of [{ topic: 'feed' }, { queue: jobs.queue }]) await peer.send({ ...place, text: `${sent}` });
      }
      const sending = sendUntilReloaded();
      await steady.receive(10);
      await gateway.change({ routes: [NEWS, jobs, FEED] });

      assert.equal((await chatter.notice('revoked')).channel, '/chat');
      assertRefused(await chatter.tryPublish('/chat', 'hello'), 403);
      await chatter.subscribe('/news');
      await peer.send({ topic: 'news', text: 'extra' });
      assert.deepEqual(await chatter.receive(1), ['extra']);

      reloaded = true;
      await sending;
      for (const channel of ['/feed', '/jobs'])
        assert.deepEqual(await steady.receive(sent, { channel }), range(sent, String));
      assert.deepEqual(steady.notices, []);
      assert.equal(await gateway.metric('cometgw_broker_connects_total'), 1);
      await waitForMetric(gateway, 'cometgw_route_up', { route: '/news' }, 1);
      await waitForMetric(gateway, 'cometgw_route_up', { route: '/chat' }, 0);
    });

    test('takes up a new signing key and a new certificate, and keeps the sessions', async (t) => {
      const [old, renewed] = await Promise.all([makeCertificate(t), makeCertificate(t)]);
      const newSecret = `another ${SECRET}`;
      const gateway = await startMounted(
        t,
        trigger,
        { tls: { cert: 'cert', key: 'key' }, auth: { jwt: { secret_file: 'secret' } }, routes: [CHAT] },
        { cert: old.cert, key: old.key, secret: SECRET },
      );
      const via = ({ cert }) => ({ url: gateway.url, ca: cert });
      const early = await openSubscriber(t, via(old), '/chat', { transport: 'websocket' });
      await openSession(t, via(old), { token: await tokenFor('alice') });

      await gateway.change({}, { cert: renewed.cert, key: renewed.key, secret: newSecret });
      const late = await openSession(t, via(renewed), { token: await tokenFor('alice', newSecret) });
      await assert.rejects(request(gateway.url, { ca: old.cert }), /self.signed/);
      assertRefused(await newSession(t, via(renewed), { token: await tokenFor('alice') }).handshake(), 401);
      await late.publish('/chat', 'still here');
      assert.deepEqual(await early.receive(1), ['still here']);
    });

    test('refuses a bad file whole, and then takes a good one', async (t) => {
      const gateway = await startMounted(t, trigger, { routes: [CHAT] });
      const session = await openSession(t, gateway);
      const added = { channel: '/added', subscribe: 'anyone' };
      const line = await gateway.change({ routes: [added, { ...CHAT, subscrbe: 'nobody' }] });
      assert.match(line, /cometgw\.yaml:\d+:\d+: .*subscrbe/);
      assertRefused(await session.trySubscribe('/added'), 403);
      await session.subscribe('/chat');

      await gateway.change({ routes: [added] });
      await session.subscribe('/added');
      await waitForMetric(gateway, 'cometgw_reload_failures_total', {}, 1);
      await waitForMetric(gateway, 'cometgw_reloads_total', {}, 1);
    });
  });
}

test('a tighter rule revokes those who lose access, and only those', async (t) => {
  const gateway = await startGateway(t, { brokers, auth: { jwt: { secret: SECRET } }, routes: [FEED, NEWS] });
  const guest = await openSubscriber(t, gateway, ['/feed', '/news', NOTICES]);
  const browser = await openSubscriber(t, gateway, ['/*', NOTICES]);
  const user = await openSubscriber(t, gateway, ['/feed', NOTICES], { token: await tokenFor('alice') });
  await gateway.reload({ routes: [{ ...FEED, subscribe: 'users' }, NEWS] });
  assert.equal((await guest.notice('revoked')).channel, '/feed');

  const peer = await broker.openPeer(t);
  await peer.send({ topic: 'feed', text: 'for users' });
  assert.deepEqual(await user.receive(1), ['for users']);
  await peer.send({ topic: 'news', text: 'for all' });
  for (const session of [guest, browser]) assert.deepEqual(await session.receiveThrough('for all'), ['for all']);
  assert.deepEqual(user.notices, []);
});

test('a changed address moves the subscribers to the new topic', async (t) => {
  const gateway = await startGateway(t, { brokers, routes: [FEED] });
  const session = await openSubscriber(t, gateway, '/feed');
  await gateway.reload({ routes: [{ ...FEED, topic: 'moved' }] });
  await openSubscriber(t, gateway, '/feed'); // succeeds once the new link is up
  const peer = await broker.openPeer(t);
  for (const topic of ['feed', 'moved']) await peer.send({ topic, text: topic });
  assert.deepEqual(await session.receiveThrough('moved'), ['moved']);
});

test('a key that needs a restart is named, and nothing of that file applies', async (t) => {
  const gateway = await startGateway(t, { routes: [CHAT] });
  const session = await openSession(t, gateway);
  const line = await gateway.reload({ workers: 3, routes: [{ channel: '/added', subscribe: 'anyone' }] });
  assert.match(line, /workers.*restart|restart.*workers/);
  assertRefused(await session.trySubscribe('/added'), 403);
  assertOk(await session.trySubscribe('/chat'));
});

test('a file that is gone, or a key that does not fit its certificate, changes nothing', async (t) => {
  const [certificate, other] = await Promise.all([makeCertificate(t), makeCertificate(t)]);
  const gateway = await startGateway(t, { admin: true }, { certificate });
  assert.match(await gateway.reload({ tls: { cert: other.certFile, key: certificate.keyFile } }), /key/);
  fs.rmSync(gateway.file);
  gateway.child.signal('SIGHUP');
  await waitForMetric(gateway, 'cometgw_reload_failures_total', {}, 2);
  await openSession(t, gateway);
});
