// What the scenarios of the broker suite share: the broker that BROKER names, and a way to declare a scenario.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';

import { startBroker } from '../lib/broker.mjs';
import { errorCode, assertOk, fileScope, prepareGateway, until } from '../lib/index.mjs';

const file = fileScope();

export const broker = await startBroker(file, process.env.BROKER ?? 'activemq');

/** Whatever any scenario has had dead-lettered, until the broker is first restarted. */
export const deadLetters = await (await broker.openPeer(file)).listen({ queue: broker.deadLetters });

export const OPEN = { subscribe: 'anyone', publish: 'anyone' };

class Stage {
  /** Starts the name of each topic and queue, which keeps scenarios apart. */
  id = `s${randomBytes(4).toString('hex')}`;

  constructor(scope, peer) {
    Object.assign(this, { scope, peer });
  }

  /** A gateway that is not started. `main` changes the broker's settings. Fixed queues and topics are declared. */
  prepare = async (routes, { main, ...settings } = {}, options = undefined) => {
    for (const { queue, topic } of routes) {
      if (queue && !/[{*]/.test(queue)) await this.peer.declare(queue);
      if (topic && !topic.includes('{')) await this.peer.declareTopic(topic);
    }
    const brokers = { main: { ...broker.settings, ...main } };
    return prepareGateway(this.scope, { admin: true, data_dir: 'data', brokers, routes, ...settings }, options);
  };

  /** The same, started and connected to the broker. */
  start = async (...configuration) => {
    const gateway = await (await this.prepare(...configuration)).start();
    await brokerIsUp(gateway);
    return gateway;
  };

  /** A durable route from `topic` to /news. RabbitMQ 3 needs a queue that the operator binds. */
  durableRoute = async (topic) => {
    const route = { channel: '/news', topic, persistence: 'durable', history: { messages: 1_000_000 }, ...OPEN };
    await this.peer.declareTopic(topic);
    if (broker.dialect !== 'rabbitmq3') return route;
    await this.peer.declare(`${topic}.kept`, { topic });
    return { ...route, source_queue: `${topic}.kept` };
  };
}

/** Waits until `text` has been rejected. Qpid Broker-J then leaves it in `queue`, for any other consumer. */
export async function wasRejected(peer, queue, text) {
  await (broker.dialect === 'generic' ? await peer.listen({ queue }) : deadLetters).receiveThrough(text);
}

export function brokerIsUp(gateway) {
  const what = () => `the gateway to connect; its log:\n${gateway.log.slice(-2000)}`;
  return until(what, async () => (await gateway.metric('cometgw_broker_up')) > 0, { timeout: 60_000, interval: 50 });
}

export function metricReaches(gateway, value, name, labels) {
  let seen;
  const reached = async () => (seen = await gateway.metric(name, labels)) === value;
  return until(() => `${name} to be ${value}, not ${seen}`, reached, { interval: 50 });
}

/** Repeats a subscribe or publish while it is refused with 503. */
export async function onceAvailable(attempt) {
  let reply;
  await until(
    () => `an end to ${reply.error}`,
    async () => errorCode((reply = await attempt())) !== 503,
  );
  return assertOk(reply);
}

/** `{name, run}`, in the order of their declaration. */
export const scenarios = { together: [], alone: [] };

const declare = (list) => (name, body) =>
  list.push({ name, run: async (t) => body(t, new Stage(t, await broker.openPeer(t))) });

/** `scenario(name, async (t, stage) => ...)` runs beside others, on the same broker. */
export const scenario = declare(scenarios.together);

/** One that RabbitMQ 4 runs twice: the second time, each queue that it declares is a quorum queue. */
export function queueScenario(name, body, add = scenario) {
  add(name, body);
  if (broker.dialect !== 'rabbitmq4') return;
  add(`${name} (quorum queue)`, (t, stage) => {
    stage.peer.queueType = 'quorum';
    return body(t, stage);
  });
}

queueScenario.alone = (name, body) => queueScenario(name, body, declare(scenarios.alone));

/** One whose first gateway has a wildcard route. The generic dialect has none, so there that route must fail closed. */
export function wildcardScenario(name, body) {
  if (broker.dialect !== 'generic') return scenario(name, body);
  return scenario(`without wildcards its route fails closed: ${name}`, async (t, stage) => {
    const { start } = stage;
    const gateway = await new Promise((resolve, reject) => {
      // The scenario goes no further than its call to `start`.
      stage.start = (...configuration) => new Promise(() => start(...configuration).then(resolve, reject));
      body(t, stage).catch(reject);
    });
    const [, route] = await gateway.waitForLog(/route (\/\S+): .*no wildcards.*links: exact/);
    assert.equal(await gateway.metric('cometgw_route_up', { route }), 0);
  });
}

/** One that stops the broker, and so runs by itself. */
export const disruptiveScenario = declare(scenarios.alone);
