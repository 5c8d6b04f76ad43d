// Stock clients that are particular about how a gateway stops. Each meets the draining gateway again, then no
// gateway, and then the next one.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import vm from 'node:vm';

import WebSocket from 'ws';

import {
  defer,
  fileScope,
  openSession,
  outputOf,
  range,
  ROOT,
  setUp,
  startChild,
  startGateway,
  startRelay,
  tempDir,
  TRANSPORTS,
  until,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';

const HERE = path.join(ROOT, 'tests/e2e/clients');

async function readCometD2() {
  const options = fs.readFileSync(await setUp('setup_java', `${HERE}/java`), 'utf8');
  const libraries = /[^:"]*\/libraries-[^/]*/.exec(options)[0];
  const dir = tempDir(fileScope());
  await outputOf('python3', ['-m', 'zipfile', '-e', `${libraries}/cometd-javascript-common-2.9.1.war`, dir]);
  return fs.readFileSync(`${dir}/org/cometd.js`, 'utf8');
}

const [cometd2, python] = await Promise.all([readCometD2(), setUp('setup_python', `${HERE}/python`)]);

/** Each subscribes to /back as its manual says, and resolves to a function that tells whether it has heard `data`. */
const CLIENTS = {
  async 'CometD 2.9 with only websocket'(t, { url }) {
    const page = vm.createContext({ WebSocket, setTimeout, clearTimeout, location: new URL(url) });
    page.window = page;
    vm.runInContext(cometd2, page);
    const { cometd } = page.org;
    Object.assign(cometd.JSON, { toJSON: JSON.stringify, fromJSON: JSON.parse });
    const client = new cometd.Cometd();
    const heard = [];
    client.registerTransport('websocket', new cometd.WebSocketTransport());
    client.addListener('/meta/handshake', ({ successful }) => {
      if (successful) client.subscribe('/back', ({ data }) => heard.push(data));
    });
    client.init({ url, backoffIncrement: 100 });
    defer(t, () => client.disconnect());
    return (data) => heard.includes(data);
  },
  async 'CometD 9 with only websocket'(t, relay) {
    const stock = await openCometD(t, relay, { transport: 'websocket' });
    await stock.subscribe('/back');
    stock.client.addListener('/meta/handshake', ({ successful }) => successful && stock.trySubscribe('/back'));
    return (data) => stock.data().includes(data);
  },
  async 'Faye on websocket'(t, relay) {
    const stock = await openFaye(t, relay, { transport: 'websocket' });
    await stock.subscribe('/back');
    return (data) => stock.data().includes(data);
  },
};
for (const transport of TRANSPORTS) {
  CLIENTS[`aiocometd on ${transport}`] = async (t, { url }) => {
    const child = startChild(t, python, [`${HERE}/python/listen.py`, url, transport]);
    await child.waitForOutput(/^ready$/m, { timeout: 60_000 });
    return (data) => child.output.includes(`heard ${data}`);
  };
}

describe('after a drain', { concurrency: true }, () => {
  for (const [name, open] of Object.entries(CLIENTS)) {
    test(`${name} comes back with its subscription, and does not spin`, async (t) => {
      const gateway = await startGateway(t, { workers: 1, drain: '3s' });
      const relay = await startRelay(t, gateway);
      const hasHeard = await open(t, relay);
      const waitToHear = async (data) => {
        const writer = await openSession(t, gateway);
        await until(`it to hear "${data}"`, async () => (await writer.publish('/back', data)) && hasHeard(data));
      };
      await waitToHear('before');
      await Promise.all(range(4, () => openSession(t, gateway))); // these leave later, which draws the drain out

      await gateway.stop();
      const tries = relay.accepted;
      assert.ok(tries < 40, `${tries} connections`);
      await until('it to find no gateway', () => relay.accepted > tries);
      await gateway.start();
      await waitToHear('after');
    });
  }
});
