// The gateways of a trial.

import { isReady } from '../e2e/fleet/members.mjs';
import { SHARED } from '../e2e/identity/tokens.mjs';
import { range, startGateway, startRelay, until } from '../e2e/lib/index.mjs';

export const SLOW = { timeout: 180_000, interval: 100 };

export class Fleet {
  /** Those to which a balancer would send a new client. */
  ready = [];
  #turn = 0;

  constructor(scope, broker, routes) {
    Object.assign(this, { scope, broker, routes });
  }

  /** A gateway with a `link` to the broker, once it is ready. */
  async add(instance) {
    const link = await startRelay(this.scope, this.broker);
    const gateway = await startGateway(this.scope, {
      instance,
      admin: true,
      auth: SHARED,
      drain: '3s',
      cluster: { topic: 'trial.fleet' },
      brokers: { main: { ...this.broker.settings, url: link.url } },
      routes: this.routes,
    });
    await until(`${instance} to be ready`, () => isReady(gateway), SLOW);
    this.ready.push(Object.assign(gateway, { link, instance }));
    return gateway;
  }

  /** Stops the oldest, and resolves to its name. */
  async removeOldest(signal) {
    const gateway = this.ready.shift();
    await gateway.stop(signal);
    return gateway.instance;
  }

  pick() {
    return this.ready[this.#turn++ % this.ready.length];
  }

  async sum(metric) {
    return (await Promise.all(this.ready.map((gateway) => gateway.metric(metric)))).reduce((a, b) => a + b);
  }
}

/** Resolves to what `make` gives for each index, with only some under way at a time. */
export async function makeMany(count, make) {
  const made = [];
  for (let from = 0; from < count; from += 100) {
    made.push(...(await Promise.all(range(Math.min(100, count - from), (index) => make(from + index)))));
  }
  return made;
}
