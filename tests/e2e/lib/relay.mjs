// A TCP relay to put in front of a server, for the faults of a network.

import { once } from 'node:events';
import net from 'node:net';

import { freePort, HOST } from './ports.mjs';
import { defer } from './scope.mjs';

class Relay {
  /** While true, new connections are closed at once. */
  refusing = false;
  /** How many connections it has passed on. */
  accepted = 0;
  /** How many bytes from the server `loseResponses` has thrown away. */
  bytesLost = 0;
  #links = new Set();

  /** Assign to `target` to send new connections elsewhere. */
  constructor(port, target) {
    Object.assign(this, { port, target, ca: target.ca });
    if (!target.url) return;
    const url = Object.assign(new URL(target.url), { port });
    Object.assign(this, { url: url.href, origin: url.origin });
  }

  /** How many bytes the server has sent on the present connections. */
  get bytesFromServer() {
    return [...this.#links].reduce((sum, { server }) => sum + server.bytesRead, 0);
  }

  join(client) {
    if (this.refusing) return client.destroy();
    const server = net.connect({ port: this.target.port, host: HOST, noDelay: true });
    const link = { client, server };
    this.accepted++;
    this.#links.add(link);
    client.pipe(server).pipe(client);
    client.on('error', () => {}).on('close', () => link.halfOpen || server.destroy());
    server.on('error', () => client.destroy());
    client.on('close', () => this.#links.delete(link));
  }

  /** From now on, whatever the server says on the present connections is lost. */
  loseResponses() {
    for (const { client, server } of this.#links) {
      server.unpipe(client);
      server.on('data', (bytes) => (this.bytesLost += bytes.length)).resume();
    }
  }

  /** What the server says on the present connections waits, until the returned function is called. */
  stall() {
    const links = [...this.#links];
    for (const { client, server } of links) server.unpipe(client);
    return () => links.forEach(({ client, server }) => server.pipe(client));
  }

  /** Drops the present connections, but the server hears of it only when the returned function is called. */
  cutUnnoticed() {
    const links = [...this.#links];
    for (const link of links) {
      link.halfOpen = true;
      link.client.unpipe(link.server);
    }
    this.loseResponses();
    this.cut();
    return () => links.forEach(({ server }) => server.destroy());
  }

  /** Keeps back what clients say on the present connections, until the function that it returns is called. */
  holdRequests() {
    const links = [...this.#links];
    for (const { client, server } of links) client.unpipe(server);
    return () => links.forEach(({ client, server }) => client.pipe(server));
  }

  /** Drops the present connections. */
  cut() {
    for (const { client } of this.#links) client.destroy();
  }
}

/** A relay to `target`: a gateway, or any `{port}`. In front of a gateway it has a `url` and an `origin` too. */
export async function startRelay(scope, target) {
  const relay = new Relay(await freePort(), target);
  const server = net.createServer({ noDelay: true }, (client) => relay.join(client));
  await once(server.listen(relay.port, HOST), 'listening');
  defer(scope, () => {
    server.close();
    relay.cut();
  });
  return relay;
}
