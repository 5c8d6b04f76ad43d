// `--against identity`: workload A, and handshakes alone, on a gateway that sends events and has 10,000 revocations,
// and on one with neither. Both check tokens and are connected to the broker.

import assert from 'node:assert/strict';

import { openSubscriber, range, request } from '../../e2e/lib/index.mjs';
import { BUSY, TOY } from './chat.mjs';
import { startActiveMq, startCometgw, withTokens } from './servers.mjs';

const TOPIC = 'cometgw.events';
const REVOCATIONS = 10_000;
const REVOKED_AT_ONCE = 20;
const HANDSHAKE_RATE = 2000;

async function revokeOthers({ adminUrl }, count) {
  const headers = { 'Content-Type': 'application/json' };
  const revoke = async (number) => {
    const body = JSON.stringify({ user: `former-employee-${number}` });
    const { status, text } = await request(`${adminUrl}/api/revocations`, { body, headers });
    assert.ok(status < 300, `a revocation got ${status}: ${text}`);
  };
  for (let done = 0; done < count; done += REVOKED_AT_ONCE)
    await Promise.all(range(REVOKED_AT_ONCE, (index) => revoke(done + index)));
}

/** A back end that reads the events, through a gateway of its own. */
async function watchEvents(stage, brokers) {
  const routes = [{ channel: '/events', topic: TOPIC, subscribe: 'anyone' }];
  const { gateway } = await startCometgw(stage, { brokers, routes, limits: { queue_size: '256MB' } });
  return openSubscriber(stage, gateway, '/events', { transport: 'websocket' });
}

/** Keeps the windows in the form of a workload's, with a handshake for a delivery. */
async function measureHandshakes(stage, contenders, watcher) {
  const { toy, seconds } = stage.plan;
  const count = toy ? 20 : Math.round(HANDSHAKE_RATE * seconds);
  const started = () => watcher.data().filter(({ event }) => event === 'session.started').length;
  const turn = async ({ load, server, entry }) => {
    watcher.deliveries.length = 0;
    const window = await load.ask(`handshakes ${count} ${Math.round(seconds * 1000)}`);
    if (window.failedClients) throw new Error(`${entry.name}: ${load.complaints}`);
    // A gateway that dropped its events would seem cheap.
    if (server.gateway.settings.events) await watcher.waitFor(`${count} events`, () => started() >= count);
    entry.windows.push({ ...window, delivered: count });
    return `${(window.cpuUs[0] / count).toFixed(1)} µs a handshake`;
  };
  const shakers = contenders.map(({ load, server, entry: { name, version } }) => {
    return { load, server, entry: stage.addEntry({ workload: 'identity-handshake', name, version }) };
  });
  await stage.inTurns(shakers, turn);
}

export async function runIdentity(stage) {
  const { toy, seconds } = stage.plan;
  const broker = await startActiveMq(stage);
  const brokers = { main: broker.settings };
  const watcher = await watchEvents(stage, brokers);
  const { settings, crowd } = await withTokens();
  const { gentleRate: _, ...size } = toy ? TOY : BUSY;

  const contenders = [];
  for (const [name, events] of Object.entries({ 'identity on': { topic: TOPIC }, 'identity off': undefined })) {
    const server = await startCometgw(stage, { ...settings, brokers, events, admin: true, limits: { sessions: 0 } });
    if (events) await revokeOthers(server.gateway, toy ? REVOKED_AT_ONCE : REVOCATIONS);
    const contender = await stage.attach(name, server, { ...size, ...crowd });
    await contender.publish(2 * seconds);
    contenders.push(contender);
  }
  await stage.inTurns(contenders, (contender) => stage.measure(contender));
  if (stage.transport === 'long-polling') await measureHandshakes(stage, contenders, watcher);
  for (const contender of contenders) await stage.profile(contender);
}
