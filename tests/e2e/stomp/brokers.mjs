// script.mjs on each broker's own STOMP over WebSocket, and through the gateway. It takes too long for tests/run:
//
//   COMETGW=build/cometgw node tests/e2e/stomp/brokers.mjs

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { freePort, HOST, startGateway } from '../lib/index.mjs';
import { STOMP, stompUrl } from './client.mjs';
import { expectedOn, OWN_PORT } from './expected.mjs';
import { routesFor, runScript } from './script.mjs';

for (const name of ['activemq', 'rabbitmq4', 'artemis']) {
  test(name, async (t) => {
    const port = OWN_PORT[name] && (await freePort());
    const broker = await startBroker(t, name, { env: { STOMP_PORT: port } });
    const common = { peer: await broker.openPeer(t), anyLevels: broker.isJms ? '>' : '#' };

    await t.test('through the gateway', async (inner) => {
      const gateway = await startGateway(inner, {
        ...STOMP,
        brokers: { main: broker.settings },
        routes: routesFor('via'),
      });
      assert.deepEqual(await runScript(inner, { ...common, id: 'via', url: stompUrl(gateway) }), expectedOn(broker));
    });
    if (!port) return;
    await t.test('on its own port', async (inner) => {
      const { without = [], differs } = OWN_PORT[name];
      const expected = { ...expectedOn(broker), ...differs };
      for (const step of without) delete expected[step];
      await broker.child.waitForPort(port);
      const own = { url: `ws://${HOST}:${port}/ws`, connectHeaders: { login: 'guest', passcode: 'guest', host: '/' } };
      assert.deepEqual(await runScript(inner, { ...common, id: 'own', ...own, without }), expected);
    });
  });
}
