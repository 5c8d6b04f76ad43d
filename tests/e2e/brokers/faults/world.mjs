// What the faults strike: a gateway with a relay on each side, and a flow of numbered messages on each kind of route.

import { defer, startRelay, until } from '../../lib/index.mjs';
import { STOMP } from '../../stomp/client.mjs';
import { broker } from '../stage.mjs';
import { Ledger } from './ledger.mjs';
import { setUpRoutes } from './routes.mjs';
import { Producer, Publisher, Reader, StompWorker, Worker } from './traffic.mjs';

/** It only turns a hang into a failure, and must outlast a broker's start on a busy machine. */
export const RECOVERY = { timeout: 120_000 };
/** How long what has been accepted may take to arrive, once newer messages flow. */
const STRAGGLERS = { timeout: 30_000, interval: 200 };

const SETTINGS = { ...STOMP, session: { timeout: '1s', expiry: '5s' }, limits: { queue_size: '64MB' } };

export class World {
  /** `{name, route, subscription, ledger, producer, clients}` for each route that clients read. */
  flows = [];
  /** Each route's Ledger, by name. */
  ledgers = { publish: new Ledger({ lossless: true, ordered: false }) };
  #loops = [];
  #orders;
  #publisher;

  constructor(scope) {
    this.scope = scope;
  }

  get topics() {
    return this.flows.filter(({ route }) => route.topic);
  }

  get queues() {
    return this.flows.filter(({ route }) => route.queue);
  }

  async start(stage) {
    const kinds = await setUpRoutes(stage);
    this.#orders = `${stage.id}.orders`;
    const routes = [...kinds.map(({ route }) => route), { channel: '/orders', queue: this.#orders, publish: 'anyone' }];
    this.toBroker = await startRelay(this.scope, broker);
    // A write past the size limit must fail, as on a full disk, and not end the process.
    const prefix = ['env', '--ignore-signal=XFSZ'];
    // A link that is stalled for a burst must not count as dead.
    const main = { url: this.toBroker.url, idle_timeout: '2m' };
    this.gateway = await stage.start(routes, { ...SETTINGS, main }, { prefix });
    this.toGateway = await startRelay(this.scope, this.gateway);

    this.flows = kinds.map((kind, index) => this.#makeFlow(kind, index));
    this.#publisher = new Publisher(this.scope, this.toGateway, '/orders', this.ledgers.publish);
    const clients = [this.#publisher, ...this.flows.flatMap((flow) => flow.clients)];
    this.#loops = [...clients, ...this.flows.map(({ producer }) => producer)];
    defer(this.scope, () => Promise.all(this.#loops.map((loop) => loop.stop())));

    for (const client of clients) client.start();
    const late = () => clients.filter(({ ready }) => !ready);
    const what = () => `subscribes: ${late().map((client) => `${client.channel} ${client.lastFailure?.message}`)}`;
    await until(what, () => late().length === 0, RECOVERY);
    for (const { producer } of this.flows) producer.start();
    await this.flowsAgain();
  }

  #makeFlow(kind, index) {
    const ledger = (this.ledgers[kind.name] = new Ledger({ lossless: kind.lossless, ordered: !kind.route.queue }));
    const open = (Kind, way) => new Kind(this.scope, this.toGateway, kind.subscription, ledger, way);
    const workers = () =>
      kind.byStomp
        ? [open(StompWorker, 'client'), open(StompWorker, 'client-individual')]
        : [open(Worker, 'long-polling'), open(Worker, 'websocket')];
    const clients = kind.route.queue ? workers() : [open(Reader, index % 3 ? 'websocket' : 'long-polling')];
    return { ...kind, ledger, clients, producer: new Producer(this.scope, kind, ledger) };
  }

  /** Waits until a message sent from now on has crossed on every route. */
  async flowsAgain() {
    const crossing = ({ name, ledger, clients, producer }) => {
      const mark = ledger.sent;
      return { name, loops: [...clients, producer], crossed: () => ledger.highest > mark };
    };
    const publishMark = this.ledgers.publish.sent;
    const publishes = { name: 'publish', loops: [this.#publisher], crossed: () => this.#publisher.taken > publishMark };
    const all = [...this.flows.map(crossing), publishes];
    const stuck = () => all.filter(({ crossed }) => !crossed());
    const describe = ({ name, loops }) => `${name} (last failures: ${loops.map((loop) => loop.lastFailure?.message)})`;
    await until(
      () => `traffic on ${stuck().map(describe).join('; ')}`,
      () => this.gateway.child.assertRunning() ?? stuck().length === 0,
      RECOVERY,
    );
  }

  /** Stops the senders, and gives what was accepted the time to arrive. The ledgers then say what did not. */
  async finish() {
    await Promise.all([this.#publisher, ...this.flows.map(({ producer }) => producer)].map((sender) => sender.stop()));
    const peer = await broker.openPeer(this.scope);
    await peer.send({ queue: this.#orders, text: 'last' });
    const orders = await (await peer.listen({ queue: this.#orders })).receiveThrough('last', RECOVERY);
    for (const text of orders.slice(0, -1)) this.ledgers.publish.arrive(text);

    for (const ledger of Object.values(this.ledgers)) ledger.closed = true;
    const complete = ({ ledger }) => (ledger.lossless ? ledger.missing : ledger.unannounced).length === 0;
    await until('the last messages', () => this.flows.every(complete), STRAGGLERS).catch(() => {});
  }
}
