// The first requests of a crowd do not hold up the clients that were there before it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { openSubscriber, range, startGateway, until } from '../lib/index.mjs';
import { dial, HANDSHAKE, postText, upgradeText } from './wire.mjs';

/** More than twice what a worker reads in a turn. */
const CROWD = 600;

/** A text frame, whose mask is zero. */
function frameOf(messages) {
  const payload = Buffer.from(JSON.stringify(messages));
  const length = payload.length < 126 ? [0x80 | payload.length] : [0xfe, payload.length >> 8, payload.length & 0xff];
  return Buffer.from([0x81, ...length, 0, 0, 0, 0, ...payload]);
}

/** A session on one bare connection, so that a test knows when the kernel has its request. */
async function join(scope, gateway, transport) {
  const connection = await dial(scope, gateway);
  const send = (message) => connection.write(transport === 'websocket' ? frameOf([message]) : postText(gateway, [message]));
  if (transport === 'websocket') {
    await connection.write(upgradeText());
    await connection.waitForStatuses(1);
  }
  await send(HANDSHAKE);
  const [, clientId] = await connection.waitForText(/"clientId":"(.+?)"/);
  return { connection, publish: (channel, data) => send({ id: data, clientId, channel, data }) };
}

for (const transport of ['long-polling', 'websocket']) {
  test(`${transport}: a client that stayed is read before most of a crowd that asked first`, async (t) => {
    const gateway = await startGateway(t, { workers: 1, limits: { request_timeout: '5m' }, session: { expiry: '5m' } });
    const listener = await openSubscriber(t, gateway, '/order', { transport: 'websocket' });
    const stayer = await join(t, gateway, transport);
    for (const data of ['second', 'third', 'fourth']) {
      await stayer.publish('/other', data);
      await stayer.connection.waitForText(`"id":"${data}"`);
    }
    const crowd = await Promise.all(range(CROWD, () => join(t, gateway, transport)));

    gateway.child.signal('SIGSTOP');
    await until('the gateway to stop', () => /^State:\s+T/m.test(readFileSync(`/proc/${gateway.child.pid}/status`, 'utf8')));
    for (const newcomer of crowd) await newcomer.publish('/order', 'newcomer');
    await stayer.publish('/order', 'stayer');
    gateway.child.signal('SIGCONT');
    const place = (await listener.receive(CROWD + 1)).indexOf('stayer');
    assert.ok(place < CROWD / 2, `it came after ${place} newcomers`);
  });
}
