// Pipes and sockets that nobody reads, and more sockets than there are descriptors.

import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { defer, HOST, inBackground, newSession, outputOf, range, tempDir, until } from '../../e2e/lib/index.mjs';
import { count, openClient } from '../clients.mjs';
import { socketMegabytes } from '../measure.mjs';
import { OPEN } from '../trial.mjs';

const routes = [{ channel: '/rooms/*', ...OPEN }];

function fillPipe(trial, file) {
  const pipe = fs.openSync(file, fs.constants.O_RDWR | fs.constants.O_NONBLOCK);
  defer(trial, () => fs.closeSync(pipe));
  try {
    for (;;) fs.writeSync(pipe, '\n');
  } catch (failure) {
    if (failure.code !== 'EAGAIN') throw failure;
  }
}

/** Nobody reads stderr, while reloads and requests for unknown sessions have every thread log. */
async function log(trial) {
  const file = path.join(tempDir(trial), 'stderr');
  await outputOf('mkfifo', [file]);
  const gateway = await trial.startGateway({ routes, log: { level: 'debug' } }, [
    'sh',
    '-c',
    'exec "$@" 2<>"$0"',
    file,
  ]);
  const { clientId } = await openClient(trial, gateway);
  await trial.watch(gateway, { joins: '/rooms' });
  fillPipe(trial, file);
  const rounds = trial.size(30, 3);
  for (let round = 0; round < rounds; round++) {
    gateway.child.signal('SIGHUP');
    inBackground(newSession(trial, gateway).connect({ clientId: [...clientId].reverse().join('') }));
    await sleep(100);
  }
  const reloads = () => gateway.metric('cometgw_reloads_total');
  const before = await reloads();
  gateway.child.signal('SIGHUP');
  await until('one more reload', async () => (await reloads()) > before);
  trial.expect(`${await reloads()} reloads with stderr full`);
}

const UPGRADE = [
  'GET /cometd HTTP/1.1',
  `Host: ${HOST}`,
  'Connection: Upgrade',
  'Upgrade: websocket',
  'Sec-WebSocket-Version: 13',
  'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==',
  '\r\n',
].join('\r\n');

/** A connection whose `outcome` becomes the status of its response, or "closed" without one. */
function dial(trial, { port }) {
  const socket = net.connect(port, HOST).on('error', () => {});
  socket.on('data', (bytes) => (socket.outcome ??= bytes.toString('latin1', 9, 12)));
  socket.on('close', () => (socket.outcome ??= 'closed'));
  defer(trial, () => socket.destroy());
  return socket;
}

/** Resolves once `measure()` has stood still for half a second. */
async function settled(measure) {
  let before;
  await until('the count to settle', async () => before === (before = await measure()), { interval: 500 });
}

/** More WebSockets than descriptors connect, and then all upgrade at once. Those that do not fit must wait. */
async function descriptors(trial) {
  const [limit, crowd] = trial.size([4096, 4200], [256, 300]);
  const gateway = await trial.startGateway({ routes }, [`--nofile=${limit}`]);
  await trial.watch(gateway);
  const sockets = range(crowd, () => dial(trial, gateway));
  const open = () => sockets.filter(({ outcome }) => outcome === '101');
  const waiting = () => sockets.filter(({ outcome }) => !outcome).length;
  await settled(() => fs.readdirSync(`/proc/${gateway.pid}/fd`).length);
  for (const socket of sockets) socket.write(UPGRADE);
  await settled(waiting);

  const [opened, least] = [open().length, 0.95 * limit - 100];
  const refused = crowd - opened - waiting();
  trial.expect(`${count(opened)} of ${count(crowd)} open`, opened >= least, `${count(least)} or more`);
  trial.expect(`${count(refused)} refused`, refused === 0, 'none');
  await sleep(trial.size(2000, 0)); // /healthz must answer with no descriptor left
  for (const socket of open()) socket.destroy();
  await until('those that waited to be answered', () => waiting() === 0);
}

/** Readers stop reading a busy channel, until the gateway ends their sessions. */
async function readers(trial) {
  const crowd = trial.size(200, 5);
  const gateway = await trial.startGateway({ routes });
  const writer = await openClient(trial, gateway);
  for (let n = 0; n < crowd; n++) {
    const reader = await openClient(trial, gateway);
    await reader.subscribe('/rooms/busy');
    reader.socket.pause();
  }
  await trial.watch(gateway);
  let peak = 0;
  const publish = async () => {
    for (let n = 0; n < 8; n++) await writer.publish('/rooms/busy', 'x'.repeat(16_000));
    peak = Math.max(peak, socketMegabytes(gateway.port));
    return (await gateway.metric('cometgw_sessions_ended_total')) >= crowd;
  };
  await until("the readers' sessions to end", publish, { timeout: 60_000 });
  await sleep(trial.size(2000, 200));
  const [held, most] = [socketMegabytes(gateway.port), crowd / 2];
  const finding = `the sockets of ${crowd} ended sessions hold ${count(held)} MB in the kernel, and ${count(peak)} MB at the peak`;
  trial.expect(finding, held <= most, `at most ${most} MB once they have ended`);
}

export const rows = { log, descriptors, readers };
