// Workload F: documents of 1.5 KB to clients that have tokens and acknowledge, with and without compression.

import { startBun, startCentrifugo, startCometgw, withTokens } from './servers.mjs';

const SIZE = { clients: 5000, rooms: 100, rate: 200 };
const TOY = { clients: 20, rooms: 5, rate: 100 };

/** The broker goes on compiling after these, but its CPU is no part of a figure. */
const WARM_UP_TURNS = 4;

/** Neither reads from a broker, so the feed publishes to them over a WebSocket of its own. */
const PEERS = { bun: startBun, centrifugo: startCentrifugo };

async function enterGateway(stage, broker, name, { settings, crowd }) {
  const prefix = `documents${stage.entries.length}`;
  const route = { channel: `/${prefix}/{room}`, topic: `${prefix}.{room}`, subscribe: 'users' };
  const brokers = { main: broker.settings };
  const server = await startCometgw(stage, { ...settings, compression: crowd.deflate, brokers, routes: [route] });
  const contender = await stage.attach(name, server, { ...crowd, prefix, feed: broker.port }, [server.pid, broker.pid]);
  contender.entry.broker = broker.version;
  return contender;
}

export async function runDocuments(stage, broker) {
  const { toy, seconds, servers } = stage.plan;
  const { settings, secret, crowd: token } = await withTokens();
  const plain = { ...(toy ? TOY : SIZE), ...token, transport: 'websocket', documents: true, acks: true, publishers: 1 };
  const compressed = { ...plain, deflate: true };
  const contenders = [];
  if (servers.includes('cometgw')) {
    contenders.push(await enterGateway(stage, broker, 'cometgw-compressed', { settings, crowd: compressed }));
    contenders.push(await enterGateway(stage, broker, 'cometgw', { settings, crowd: plain }));
  }
  for (const [name, start] of Object.entries(PEERS).filter(([peer]) => servers.includes(peer))) {
    const server = await start(stage, { secret, compression: true, acks: true });
    contenders.push(await stage.attach(`${name}-compressed`, server, compressed));
  }
  for (const contender of contenders) {
    contender.entry.workload = 'F';
    await contender.publish(toy ? 0.01 : WARM_UP_TURNS * seconds);
  }
  await stage.inTurns(contenders, (contender) => stage.measure(contender));
  for (const contender of contenders) await stage.profile(contender);
}
