// Workloads C and D: a feed publishes to ActiveMQ, and clients listen through the gateway or on the broker. F shares
// their broker.

import { runDocuments } from './documents.mjs';
import { startActiveMq, startCometgw, STREAMING_AMF } from './servers.mjs';
import { warm } from './warm.mjs';

export const SIZES = {
  C: { clients: 5000, rooms: 100, rate: 200 },
  D: { clients: 10_000, rooms: 100, rate: 500 },
};
export const TOY = { clients: 20, rooms: 5, rate: 100 };

const WAYS = {
  websocket: { transport: 'websocket' },
  eventsource: { transport: 'eventsource' },
  stream: { protocol: 'stream' },
  'gateway-stomp': { protocol: 'stomp', path: '/stomp' },
  'gateway-amf': STREAMING_AMF,
};

/** What switches a protocol on. */
const SETTINGS = { stomp: { stomp: { path: '/stomp' } }, amf: { blazeds: { path: '/messagebroker' } } };

/** Each contender has its own topics, and its own gateway. The feed is the same for all. */
export async function enterThroughGateway(stage, broker, way, crowd) {
  const prefix = `feed${stage.entries.length}`;
  const { protocol } = WAYS[way];
  const route = { channel: protocol === 'amf' ? '/{room}' : `/${prefix}/{room}`, topic: `${prefix}.{room}`, subscribe: 'anyone' };
  const server = await startCometgw(stage, { ...SETTINGS[protocol], brokers: { main: broker.settings }, routes: [route] });
  const contender = await stage.attach(way, server, { ...crowd, ...WAYS[way], prefix }, [server.pid, broker.pid]);
  await contender.publish(0.1);
  return contender;
}

/** The broker's code for feeding a gateway is compiled only after more messages than a workload sends. */
export async function warmFeed(stage, broker, crowd) {
  const contender = await enterThroughGateway(stage, broker, 'websocket', { ...crowd, clients: crowd.rooms });
  await warm(stage, broker.pid, () => contender.publish(2 * stage.plan.seconds, stage.plan.toy ? crowd.rate : 3000));
}

async function enterOnBroker(stage, broker, crowd) {
  const contender = await stage.attach('stomp', broker, { ...crowd, protocol: 'stomp', prefix: 'stomp' });
  await warm(stage, broker.pid, () => contender.publish(2 * stage.plan.seconds));
  return contender;
}

export async function runBrokered(stage) {
  const { toy, workloads } = stage.plan;
  const broker = await startActiveMq(stage);
  const crowdOf = (workload) => ({ ...(toy ? TOY : SIZES[workload]), feed: broker.port, publishers: 1 });
  if (workloads.includes('C') || workloads.includes('D')) await warmFeed(stage, broker, crowdOf('C'));

  const measure = async (workload, contenders) => {
    for (const { entry } of contenders) Object.assign(entry, { workload, broker: broker.version });
    await warm(stage, broker.pid, async () => {
      for (const contender of contenders) await contender.publish(stage.plan.seconds);
    });
    await stage.inTurns(contenders, (contender) => stage.measure(contender));
    for (const contender of contenders) await stage.profile(contender);
  };
  if (workloads.includes('F')) await runDocuments(stage, broker);
  if (workloads.includes('D'))
    await measure('D', [await enterThroughGateway(stage, broker, 'websocket', crowdOf('D'))]);
  if (!workloads.includes('C')) return;

  // The broker's own clients come last, so that its memory beside a gateway does not include them.
  const contenders = [];
  for (const way of ['websocket', 'eventsource', 'stream', 'gateway-stomp'])
    contenders.push(await enterThroughGateway(stage, broker, way, crowdOf('C')));
  await measure('C', [...contenders, await enterOnBroker(stage, broker, crowdOf('C'))]);
}
