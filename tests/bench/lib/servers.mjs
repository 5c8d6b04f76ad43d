// The servers under test. Each starts as `{port, pid, version, crowd}`, where `crowd` holds the options that bench-load
// needs for it. It serves TLS if its stage has a certificate, and is killed with that stage.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import { SignJWT } from 'jose';

import * as blazeds from '../../e2e/amf/blazeds.mjs';
import * as harness from '../../e2e/lib/index.mjs';
import { program } from './programs.mjs';
import { ALL, PLAIN } from './transports.mjs';

const { defer, freePort, HOST, outputOf, ROOT, startChild, tempDir } = harness;

const PEERS = path.join(ROOT, 'tests/bench/peers');
const START = { timeout: 120_000 };

/** Longer than a workload takes, so that no server pays for heartbeats. */
const HOLD_MS = 900_000;

/** The options from setup_java favour a quick start; these put back what a server would run with. */
const SERVER_JVM = ['-XX:TieredStopAtLevel=4', '-XX:-UseSerialGC', '-XX:+UseG1GC', '-Xmx2g'];

const peerFiles = {};

/** Installs a peer if it is missing, and gives the file that starts it. */
function installed(...peer) {
  const options = { stdio: ['ignore', 'pipe', 'inherit'], encoding: 'utf8' };
  return (peerFiles[peer] ??= execFileSync(path.join(PEERS, 'setup'), peer, options).trim());
}

async function startAnnouncing(scope, command, args, env) {
  const child = startChild(scope, command, args, { cwd: tempDir(scope), env });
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
    { prefix, certificate: await scope.certificate(), ...options },
  );
  defer(scope, () => gateway.stop('SIGKILL')); // fails if it has crashed, and saves waiting for a drain
  const version = (await outputOf(binary, ['--version'])).trim().replace(/^cometgw /, '');
  return { port: gateway.port, pid: gateway.pid, version, gateway };
}

/** The gateway as it was at `commit`. It is not profiled. */
export async function startBaseline(scope, commit) {
  const { port, pid } = await startCometgw(scope, {}, {}, installed('cometgw', commit));
  return { port, pid, version: commit };
}

/** The `settings` of a gateway that wants a token, the `crowd` option that sends one, and its `secret`. */
export async function withTokens() {
  const secret = randomBytes(32).toString('hex');
  const claims = new SignJWT({ sub: 'alice' }).setProtectedHeader({ alg: 'HS256' }).setIssuedAt().setExpirationTime('1d');
  return {
    secret,
    settings: { auth: { jwt: { secret } }, routes: [{ channel: '/**', subscribe: 'users', publish: 'users' }] },
    crowd: { token: await claims.sign(Buffer.from(secret)) },
  };
}

async function startCometD(scope) {
  const port = await freePort();
  const args = [`@${installed('cometd')}`, ...SERVER_JVM, 'CometD', port, HOLD_MS];
  return { port, ...(await startAnnouncing(scope, 'java', args)) };
}

async function startFaye(scope) {
  const port = await freePort();
  return { port, ...(await startAnnouncing(scope, process.execPath, [path.join(PEERS, 'faye.mjs'), port, HOLD_MS])) };
}

async function startNchan(scope) {
  const port = await freePort();
  const certificate = await scope.certificate();
  const text = fs.readFileSync(path.join(PEERS, 'nchan.conf'), 'utf8').replace(':PORT', `:${port}`);
  const settings = certificate
    ? text.replace('CERTIFICATE', certificate.certFile).replace('KEY', certificate.keyFile)
    : text.replace(/ ssl(?=;)|^ *ssl_.*\n/gm, '');
  const dir = tempDir(scope, { 'nginx.conf': settings });
  const child = startChild(scope, installed('nchan'), ['-p', dir, '-c', 'nginx.conf', '-e', 'stderr']);
  await child.waitForPort(port);
  const packages = await outputOf('dpkg-query', ['-W', '-f', '${Version}\n', 'libnginx-mod-nchan', 'nginx']);
  const [nchan, nginx] = packages.match(/\d+\.\d+\.\d+/g);
  return { port, pid: child.pid, version: `${nchan}, nginx ${nginx}`, crowd: { protocol: 'nchan' } };
}

/** With a `secret` it wants tokens. */
export async function startBun(scope, { secret, compression, acks } = {}) {
  const port = await freePort();
  const { certFile, keyFile } = (await scope.certificate()) ?? {};
  const settings = JSON.stringify({ port, certFile, keyFile, secret, compression, acks });
  const env = { NODE_ENV: 'production', DO_NOT_TRACK: '1' };
  const args = [path.join(PEERS, 'bun/server.mjs'), settings];
  return { port, ...(await startAnnouncing(scope, installed('bun'), args, env)) };
}

/** With a `secret` it wants tokens. It gets one thread, as the gateway gets one worker. */
export async function startCentrifugo(scope, { secret, compression } = {}) {
  const port = await freePort();
  const certificate = await scope.certificate();
  const tls = certificate && { enabled: true, cert_pem: certificate.certFile, key_pem: certificate.keyFile };
  const hold = `${HOLD_MS / 1000}s`;
  const allowed = ['subscribe', 'publish'].flatMap((verb) =>
    ['client', 'anonymous'].map((who) => [`allow_${verb}_for_${who}`, true]),
  );
  const settings = {
    http_server: { address: HOST, port, tls },
    log: { level: 'error' },
    usage_stats: { disabled: true },
    client: {
      ...(secret ? { token: { hmac_secret_key: secret } } : { allow_anonymous_connect_without_token: true }),
      allowed_origins: [`${tls ? 'https' : 'http'}://${HOST}:${port}`],
      ping_interval: hold,
      presence_update_interval: hold,
    },
    channel: { without_namespace: Object.fromEntries(allowed) },
    websocket: { compression, read_buffer_size: 512, use_write_buffer_pool: true },
  };
  const cwd = tempDir(scope, { 'config.json': JSON.stringify(settings) });
  const child = startChild(scope, installed('centrifugo'), [], { cwd, env: { GOMAXPROCS: '1' } });
  await child.waitForPort(port);
  const about = await outputOf(installed('centrifugo'), ['version']);
  const version = about.match(/\d+\.\d+\.\d+/g).join(', Go ');
  return { port, pid: child.pid, version, crowd: { protocol: 'centrifugo', path: '/connection/websocket' } };
}

async function startFloor(scope) {
  const port = await freePort();
  const child = startChild(scope, program('floor'), [port]);
  await child.waitForPort(port);
  return { port, pid: child.pid };
}

const WEBSOCKETS = ['websocket', 'websocket-tls'];
const WITHOUT_TLS = [...PLAIN, 'long-polling-bare'];

/** `jit`: it compiles as it runs, and needs a longer warm-up. `heavy`: the toy run leaves it out unless it is named. */
export const SERVERS = {
  cometgw: { start: startCometgw, transports: ALL },
  'cometgw-no-uring': { start: (scope) => startCometgw(scope, { io_uring: false }), transports: ['websocket'] },
  bun: { start: startBun, transports: WEBSOCKETS, jit: true, heavy: true },
  centrifugo: { start: startCentrifugo, transports: WEBSOCKETS, heavy: true },
  nchan: { start: startNchan, transports: ALL },
  cometd: { start: startCometD, transports: WITHOUT_TLS, jit: true },
  faye: { start: startFaye, transports: WITHOUT_TLS, jit: true },
  floor: { start: startFloor, transports: WITHOUT_TLS },
  blazeds: { transports: [], heavy: true }, // only in the workload amf
};

/** `port` speaks STOMP over WebSocket. `settings` is an entry for the gateway's `brokers`. */
export async function startActiveMq(scope) {
  const [port, amqpPort, jmsPort] = [await freePort(), await freePort(), await freePort()];
  const args = [`@${installed('activemq')}`, ...SERVER_JVM, 'Broker', amqpPort, port, jmsPort];
  const settings = { url: `amqp://${HOST}:${amqpPort}` };
  return { port, amqpPort, settings, jmsUrl: `tcp://${HOST}:${jmsPort}`, ...(await startAnnouncing(scope, 'java', args)) };
}

/** The options of bench-load for Flex's streaming channel. */
export const STREAMING_AMF = { protocol: 'amf', path: '/messagebroker/streamingamf' };

/** Its JMS adapter reads each room from a topic of `broker`, on a connection for each client. */
export async function startBlazeDs(scope, { jmsUrl }, { clients, rooms }) {
  const destinations = Object.fromEntries(harness.range(rooms, (room) => [room, { topic: `blazeds.${room}` }]));
  const settings = { destinations, jmsUrl, streams: clients, holdMs: HOLD_MS, jvm: [...SERVER_JVM, '-Xmx4g'] };
  return { ...(await blazeds.startBlazeDs(scope, settings)), crowd: { ...STREAMING_AMF, prefix: 'blazeds' } };
}
