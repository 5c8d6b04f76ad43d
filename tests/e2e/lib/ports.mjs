// Loopback ports that no two test processes take at once.

import { randomInt } from 'node:crypto';
import dgram from 'node:dgram';
import { once } from 'node:events';
import net from 'node:net';

export const HOST = '127.0.0.1';

// Below the kernel's ephemeral range, so that no outgoing connection takes a port while its server restarts.
const FIRST_PORT = 10_000;
const END_PORT = 20_000;

const ifListening = (server) =>
  once(server, 'listening').then(
    () => server,
    () => void server.close(),
  );

/** A port that stays this process's until it exits. The claim is the UDP port of that number. */
export async function freePort() {
  for (let tries = 0; tries < 1000; tries++) {
    const port = randomInt(FIRST_PORT, END_PORT);
    const claim = await ifListening(dgram.createSocket('udp4').unref().bind(port, HOST));
    const trial = claim && (await ifListening(net.createServer().listen(port, HOST)));
    if (!trial) continue;
    await once(trial.close(), 'close');
    return port;
  }
  throw new Error(`found no free port from ${FIRST_PORT} to ${END_PORT - 1}`);
}

/** Whether something accepts connections on `port` now. */
export async function isListening(port) {
  const socket = net.connect(port, HOST);
  const accepted = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return accepted;
}
