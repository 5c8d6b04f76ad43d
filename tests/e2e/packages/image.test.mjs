// Builds docker/Dockerfile, and runs the image as its own user.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { defer, fileScope, freePort, openSession, outputOf, ROOT, tempDir } from '../lib/index.mjs';
import { inRepository } from '../ops/support.mjs';
import { assertBridges, buildah, openContainer, WITH_CCACHE } from './containers.mjs';

const file = fileScope();
const image = `cometgw-${process.pid}`;
await buildah(
  ...['bud', '--isolation', 'chroot', '--format', 'docker', '--pull-never'],
  // The first stage is cached: make-bases has built it from this Dockerfile.
  ...['--build-context', 'toolchain=container-image://localhost/toolchain'],
  ...[...WITH_CCACHE, '--tag', image, '--file', inRepository('docker/Dockerfile'), ROOT],
);
defer(file, () => buildah('rmi', image));
const { config } = JSON.parse(await buildah('inspect', '--type', 'image', image)).Docker;
const healthCheck = config.Healthcheck.Test.slice(1);
const broker = await startBroker(file);

test('it is under 30 MB, listens on all addresses, and its user can write to the volume only', async (t) => {
  const { root } = await openContainer(t, image);
  const megabytes = Number.parseInt(await outputOf('du', ['--summarize', '--bytes', root]), 10) / 1e6;
  t.diagnostic(`${megabytes.toFixed(1)} MB`);
  assert.ok(megabytes < 30);
  for (const variable of ['COMETGW_LISTEN=0.0.0.0:8080', 'COMETGW_ADMIN=0.0.0.0:9090'])
    assert.ok(config.Env.includes(variable), variable);

  const [uid] = config.User.split(':');
  const writable = await outputOf('find', [root, '!', '-type', 'l', '(', '-uid', uid, '-o', '-perm', '/022', ')']);
  assert.deepEqual([writable.trim().slice(root.length)], Object.keys(config.Volumes));
});

test('configured by variables alone, it bridges a topic, is healthy, and exits 0 on SIGTERM', async (t) => {
  const container = await openContainer(t, image);
  const port = await freePort();
  const env = {
    COMETGW_LISTEN: `127.0.0.1:${port}`,
    COMETGW_ADMIN: `127.0.0.1:${await freePort()}`,
    COMETGW_BROKER: `amqp://localhost:${broker.port}`, // a name, so that the resolver is tried too
    COMETGW_BROKER_USER: 'guest',
    COMETGW_BROKER_PASSWORD: 'guest',
    COMETGW_TOPIC: '/prices/**=PRICES.**',
  };
  const gateway = await container.serve(t, config.Entrypoint, port, { env });
  assert.equal(gateway.uid, 10001);
  await assertBridges(t, broker, gateway);
  assert.equal((await container.run(healthCheck, { env })).status, 0);
  assert.equal(await gateway.stop(), 0);
  assert.equal((await container.run(healthCheck, { env })).status, 1);
});

/** buildah 1.28 lays a declared volume over a folder that is mounted at the same place. */
async function openWithoutVolume(t) {
  const container = await openContainer(t, image);
  await buildah('config', '--volume', '/var/lib/cometgw-', container.name);
  return container;
}

test('configured by a mounted file, it keeps a durable history in its volume', async (t) => {
  const container = await openWithoutVolume(t);
  const port = await freePort();
  const settings = {
    listen: `127.0.0.1:${port}`,
    data_dir: '/var/lib/cometgw',
    brokers: { main: broker.settings },
    routes: [{ channel: '/prices/{symbol}', topic: 'PRICES.{symbol}', subscribe: 'anyone', persistence: 'durable' }],
  };
  const [mounted, data] = [tempDir(t, { 'cometgw.yaml': JSON.stringify(settings) }), tempDir(t)];
  fs.chmodSync(mounted, 0o755);
  fs.chownSync(data, 10001, 10001);
  const how = {
    env: {
      COMETGW_CONFIG: '/etc/cometgw/cometgw.yaml',
      COMETGW_LISTEN: '', // so that the file decides
      COMETGW_ADMIN: `127.0.0.1:${await freePort()}`,
    },
    options: ['--volume', `${mounted}:/etc/cometgw:ro`, '--volume', `${data}:/var/lib/cometgw`],
  };
  const gateway = await container.serve(t, config.Entrypoint, port, how);
  await assertBridges(t, broker, gateway);
  assert.equal((await container.run(healthCheck, how)).status, 0);
  assert.equal(await gateway.stop(), 0);

  const replacement = await openWithoutVolume(t);
  const session = await openSession(t, await replacement.serve(t, config.Entrypoint, port, how));
  await session.subscribe('/prices/*', { replay: { '/prices/*': -2 } });
  assert.deepEqual(await session.listen().receive(1), [{ bid: 12.5 }]);
  await session.disconnect();
});
