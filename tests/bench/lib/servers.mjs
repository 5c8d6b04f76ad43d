// The servers under test. Each starts as `{port, pid, version}`, and is killed with its scope.

import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import { SignJWT } from 'jose';

import * as harness from '../../e2e/lib/index.mjs';
import { program } from './programs.mjs';

const { defer, freePort, HOST, outputOf, ROOT, startChild, tempDir } = harness;

const PEERS = path.join(ROOT, 'tests/bench/peers');
const START = { timeout: 120_000 };

/** Longer than a workload takes, so that no server pays for heartbeats. */
const HOLD_MS = 300_000;

/** The options from setup_java favour a quick start; these put back what a server would run with. */
const SERVER_JVM = ['-XX:TieredStopAtLevel=4', '-XX:-UseSerialGC', '-XX:+UseG1GC', '-Xmx2g'];

async function startAnnouncing(scope, command, args) {
  const child = startChild(scope, command, args, { cwd: tempDir(scope) });
  const [, version] = await child.waitForOutput(/^version: (.*)\n/m, START);
  return { pid: child.pid, version };
}

/** One worker, no rate limits and one open local route, unless `settings` says otherwise. */
export async function startCometgw(scope, { limits, ...settings } = {}, options = {}, binary = harness.BINARY) {
  // The harness puts its own binary after the prefix.
  const prefix = binary === harness.BINARY ? [] : ['sh', '-c', 'shift && exec "$0" "$@"', binary];
  const gateway = await harness.startGateway(
    scope,
    {
      workers: 1,
      session: { timeout: `${HOLD_MS / 1000}s`, heartbeat: `${HOLD_MS / 1000}s`, expiry: `${(2 * HOLD_MS) / 1000}s` },
      limits: { publish_rate: 0, handshake_rate: 0, ...limits },
      ...settings,
    },
    { prefix, ...options },
  );
  defer(scope, () => gateway.stop('SIGKILL')); // fails if it has crashed, and saves waiting for a drain
  const version = (await outputOf(binary, ['--version'])).trim().replace(/^cometgw /, '');
  return { port: gateway.port, pid: gateway.pid, version, gateway };
}

/** The `settings` of a gateway that wants a token, and the `crowd` option that sends one. */
export async function withTokens() {
  const secret = randomBytes(32).toString('hex');
  const claims = new SignJWT({ sub: 'alice' }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime('1d');
  return {
    settings: { auth: { jwt: { secret } }, routes: [{ channel: '/**', subscribe: 'users', publish: 'users' }] },
    crowd: { token: await claims.sign(Buffer.from(secret)) },
  };
}

async function startCometD(scope) {
  const port = await freePort();
  const args = [`@${process.env.COMETD_OPTIONS}`, ...SERVER_JVM, 'CometD', port, HOLD_MS];
  return { port, ...(await startAnnouncing(scope, 'java', args)) };
}

async function startFaye(scope) {
  const port = await freePort();
  return { port, ...(await startAnnouncing(scope, process.execPath, [path.join(PEERS, 'faye.mjs'), port, HOLD_MS])) };
}

async function startNchan(scope) {
  const port = await freePort();
  const settings = fs.readFileSync(path.join(PEERS, 'nchan.conf'), 'utf8').replace(':PORT', `:${port}`);
  const dir = tempDir(scope, { 'nginx.conf': settings });
  const child = startChild(scope, harness.findProgram('nginx'), ['-p', dir, '-c', 'nginx.conf', '-e', 'stderr']);
  await child.waitForPort(port);
  const packages = await outputOf('dpkg-query', ['-W', '-f', '${Version}\n', 'libnginx-mod-nchan', 'nginx']);
  const [nchan, nginx] = packages.match(/\d+\.\d+\.\d+/g);
  return { port, pid: child.pid, version: `${nchan}, nginx ${nginx}` };
}

async function startFloor(scope) {
  const port = await freePort();
  const child = startChild(scope, program('floor'), [port]);
  await child.waitForPort(port);
  return { port, pid: child.pid };
}

export const SERVERS = {
  cometgw: { start: startCometgw },
  cometd: { start: startCometD },
  faye: { start: startFaye },
  nchan: { start: startNchan, protocol: 'nchan' },
  floor: { start: startFloor },
};

/** `port` speaks STOMP over WebSocket. `settings` is an entry for the gateway's `brokers`. */
export async function startActiveMq(scope) {
  const [port, amqpPort] = [await freePort(), await freePort()];
  const args = [`@${process.env.ACTIVEMQ_OPTIONS}`, ...SERVER_JVM, 'Broker', amqpPort, port];
  const settings = { url: `amqp://${HOST}:${amqpPort}` };
  return { port, amqpPort, settings, ...(await startAnnouncing(scope, 'java', args)) };
}
