// The kinds of route that the fault test runs side by side. Each is made from a name for its topic or queue, and has:
//
//   route        its keys in the gateway's file; `channel` and the rules have defaults
//   lossless     whether it promises that nothing is lost
//   envelope(n)  where the producer sends message n, and with what properties
//   unwanted     an envelope whose messages the route must not deliver

import { broker } from '../stage.mjs';

const is = (...dialects) => dialects.includes(broker.dialect);

const DURABLE = { persistence: 'durable', history: { messages: 100_000 } };

const topicRoute = (topic, keys) => ({
  route: { topic, ...keys },
  lossless: keys.persistence === 'durable',
  envelope: () => ({ topic }),
});

/** A topic route that reads a queue into which the broker copies the topic. */
async function copiedRoute(peer, topic, queue, keys, type) {
  // Without this, a connection that is dead but not yet closed takes a share of the queue, and the order is lost.
  const oneConsumer = type === 'stream' ? {} : { 'x-single-active-consumer': true };
  await peer.declare(queue, { topic, type, arguments: oneConsumer });
  return topicRoute(topic, { source_queue: queue, ...keys });
}

/** The same where the operator binds the queue, which may then have any name. */
const boundRoute = (peer, topic, type, keys) => copiedRoute(peer, topic, `${topic.replace('.**', '')}.copy`, keys, type);

async function queueRoute(peer, queue, type) {
  await peer.declare(queue, { type });
  return { route: { queue, require_ack: true, prefetch: 10 }, lossless: true, envelope: () => ({ queue }) };
}

/** Each gives nothing on a broker that has no such route. */
const KINDS = {
  none: (topic) => topicRoute(topic, { persistence: 'none' }),

  async 'on-demand'(topic, peer) {
    await peer.declareTopic(`${topic}.a`);
    const route = { channel: '/on-demand/{name}', topic: `${topic}.{name}`, links: 'exact' };
    return { route, subscription: '/on-demand/a', lossless: false, envelope: () => ({ topic: `${topic}.a` }) };
  },

  memory: (topic) => topicRoute(topic, { persistence: 'memory' }),

  durable: (topic) => !is('rabbitmq3') && topicRoute(topic, DURABLE),

  selector: (topic) =>
    broker.isJms && {
      ...topicRoute(topic, { ...DURABLE, selector: "desk = 'fx'" }),
      envelope: () => ({ topic, properties: { desk: 'fx' } }),
      unwanted: { topic, properties: { desk: 'rates' } },
    },

  async wildcard(topic, peer) {
    if (is('generic')) return undefined;
    const [pattern, keys] = [`${topic}.**`, { ...DURABLE, channel: '/wildcard/**' }];
    const kind = is('rabbitmq3') ? await boundRoute(peer, pattern, undefined, keys) : topicRoute(pattern, keys);
    const topics = [`${topic}.a`, `${topic}.b.c`];
    for (const each of topics) await peer.declareTopic(each);
    return { ...kind, envelope: (n) => ({ topic: topics[n % 2] }) };
  },

  'source-queue'(topic, peer) {
    if (is('activemq')) return copiedRoute(peer, `VirtualTopic.${topic}`, `Consumer.gw.VirtualTopic.${topic}`, DURABLE);
    if (is('artemis')) return copiedRoute(peer, `${topic}.single`, `${topic}.single::${topic}.copy`, DURABLE);
    return boundRoute(peer, topic, undefined, DURABLE);
  },

  'source-quorum': (topic, peer) => is('rabbitmq4') && boundRoute(peer, topic, 'quorum', DURABLE),
  stream: (topic, peer) => is('rabbitmq4') && boundRoute(peer, topic, 'stream', DURABLE),
  'stream-memory': (topic, peer) => is('rabbitmq4') && boundRoute(peer, topic, 'stream', { persistence: 'memory' }),

  queue: (queue, peer) => queueRoute(peer, queue),
  stomp: async (queue, peer) => ({ ...(await queueRoute(peer, queue)), byStomp: true }),
  quorum: (queue, peer) => is('rabbitmq4') && queueRoute(peer, queue, 'quorum'),
};

/** The kinds that this broker has, each with its `name` and the `subscription` that reads it. */
export async function setUpRoutes({ id, peer }) {
  const kinds = [];
  for (const [name, make] of Object.entries(KINDS)) {
    const kind = await make(`${id}.${name.replace('-', '')}`, peer);
    if (!kind) continue;
    const route = { channel: `/${name}`, subscribe: 'anyone', ...kind.route };
    kinds.push({ name, subscription: route.channel, ...kind, route });
  }
  return kinds;
}
