// Replays that have much to search and little to return.

import { setTimeout as sleep } from 'node:timers/promises';

import { figure, times } from '../../bench/lib/format.mjs';
import { startBroker } from '../../e2e/lib/broker.mjs';
import { assertOk, range, until } from '../../e2e/lib/index.mjs';
import { AUTH, channels, count, openClient, receipt, tokenOf } from '../clients.mjs';
import { costsInTurns, now } from '../measure.mjs';
import { OPEN } from '../trial.mjs';

/** The messages that a replay returns. They are spread evenly over the history. */
const QUIET = 10;

/** Adds `total` messages to the history of a local route. Each session stays within its publish rate. */
async function publishLocally(trial, gateway, name, total) {
  for (let sent = 0; sent < total; sent += 1000) {
    const writer = await openClient(trial, gateway);
    const batch = range(Math.min(1000, total - sent), (data) => ({ channel: `/history/${name}`, data }));
    (await writer.sendBatch(batch)).forEach(assertOk);
    await writer.disconnect();
    writer.vanish();
  }
}

/** The same through a broker, in bursts that it need not hold for long. */
async function sendThrough(peer, gateway, message, total) {
  const received = () => gateway.metric('cometgw_received_total');
  const before = await received();
  for (let sent = 0; sent < total;) {
    const from = sent + 1;
    sent = Math.min(total, sent + 10_000);
    await peer.burst({ ...message, from, to: sent, persistent: false });
    await until('the gateway to take a burst', async () => (await received()) >= before + sent, { interval: 5 });
  }
}

/**
 * A gateway with a full history of `messages`, of which QUIET are for alice's `channel`. With `recipient`, the rest
 * are on that channel too, for bob. Only a plain history in memory needs no broker.
 */
async function filled(trial, { broker, persistence, recipient }, messages) {
  const stem = `H${messages}`;
  const history = { messages, size: '1GB', on_subscribe: QUIET };
  const route = { channel: '/history/{name}', persistence, history, ...OPEN };
  const gateway = await trial.startGateway({
    auth: AUTH,
    routes: [
      { ...route, ...(broker && { topic: `${stem}.{name}` }), ...(recipient && { recipient, subscribe: 'users' }) },
    ],
    bystander: { persistence, ...(broker && { topic: `bystander${messages}` }) },
    ...(broker && { brokers: { main: broker.settings }, data_dir: 'data' }),
  });
  const peer = await broker?.openPeer(trial);
  const add = (name, to, total) =>
    peer
      ? sendThrough(peer, gateway, { topic: `${stem}.${name}`, properties: { to } }, total)
      : publishLocally(trial, gateway, name, total);
  for (let n = 0; n < QUIET; n++) {
    await add('quiet', 'alice', 1);
    await add(recipient ? 'quiet' : 'busy', 'bob', messages / QUIET - 1);
  }
  return gateway;
}

/** Replays the quiet channel twice: all that is retained, and the last few. */
async function replayTwice(client) {
  for (const ext of [{ replay: { '/history/quiet': -2 } }, undefined]) {
    const expected = client.received + QUIET;
    await Promise.all([
      client
        .send({ channel: '/meta/subscribe', subscription: '/history/quiet', ext }, { timeout: 60_000 })
        .then(assertOk),
      receipt(client, expected),
    ]);
    await client.unsubscribe('/history/quiet');
    if (client.received !== expected) throw new Error(`a replay had ${client.received - expected} messages too many`);
  }
  return 2;
}

/** What a replay costs in a history ten times as long. Then 50 clients replay from the long one at once. */
const replay = (persistence, recipient) => async (trial) => {
  const broker = persistence === 'durable' || recipient ? await startBroker(trial) : undefined;
  const [few, many] = trial.size([100_000, 1_000_000], [500, 5000]);
  const token = await tokenOf('alice');
  const contenders = [];
  for (const messages of [few, many]) {
    const gateway = await filled(trial, { broker, persistence, recipient }, messages);
    const client = await openClient(trial, gateway, { token });
    contenders.push({ gateway, pid: gateway.pid, work: () => replayTwice(client) });
  }
  const [small, large] = await costsInTurns(contenders, trial.size({ turns: 5, turnMs: 300 }, { turns: 1, turnMs: 0 }));
  const finding = `${figure(small)} µs in ${count(few)} rows and ${figure(large)} µs in ${count(many)}, a ratio of ${times(large / small)}`;
  trial.expectSpeed(finding, large <= 2 * small, 'at most 2');

  const { gateway } = contenders[1];
  const clients = await Promise.all(range(trial.size(50, 3), () => openClient(trial, gateway, { token })));
  await trial.watch(gateway);
  const began = now();
  await Promise.all(clients.map(replayTwice));
  trial.expect(`${clients.length} clients at once take ${count(now() - began)} ms`);
};

/** Three sessions subscribe to 1,000 quiet channels of a durable route and leave. A reload then changes that route. */
async function abandoned(trial) {
  const broker = await startBroker(trial);
  const route = {
    channel: '/prices/{symbol}',
    topic: 'PRICES.{symbol}',
    persistence: 'durable',
    history: { on_subscribe: 1 },
    ...OPEN,
  };
  const bystander = { topic: 'bystander', persistence: 'durable' };
  const gateway = await trial.startGateway({
    brokers: { main: broker.settings },
    data_dir: 'data',
    routes: [route],
    bystander,
  });
  await sendThrough(await broker.openPeer(trial), gateway, { topic: 'PRICES.BUSY' }, trial.size(10_000, 100));
  await trial.watch(gateway);
  for (let n = 0; n < 3; n++) {
    const client = await openClient(trial, gateway);
    await Promise.race([client.subscribe(channels('/prices/QUIET', trial.size(1000, 10))), sleep(300)]);
    client.vanish();
  }
  const began = now();
  await gateway.reload({ routes: [gateway.settings.routes[0], { ...route, topic: 'MOVED.{symbol}' }] });
  const reloads = await gateway.metric('cometgw_reloads_total');
  trial.expect(`the reload takes ${count(now() - began)} ms`, reloads === 1, 'that it is applied');
}

export const rows = {
  abandoned,
  'replay:memory:plain': replay('memory'),
  'replay:memory:recipient': replay('memory', 'to'),
  'replay:sqlite:plain': replay('durable'),
  'replay:sqlite:recipient': replay('durable', 'to'),
};
