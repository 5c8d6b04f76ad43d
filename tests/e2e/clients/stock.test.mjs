// Unmodified clients outside the browser: CometD and Faye under Node, CometD for Java, aiocometd for Python.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  assertRefused,
  fileScope,
  openSession,
  openSubscriber,
  range,
  ROOT,
  setUp,
  startChild,
  startGateway,
  startRelay,
  TRANSPORTS,
  until,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { COLUMNS, IN_BROWSER, JAVA, PYTHON, UNDER_NODE } from './matrix.mjs';

const HERE = path.join(ROOT, 'tests/e2e/clients');
const VALUES = [{ text: 'Zürich 😀 "quoted"\n', list: [1, -2.5, true, null] }, 'text', 0, false, ...range(20)];

const gateway = await startGateway(fileScope(), {
  workers: 3,
  compression: true,
  session: { timeout: '1s' },
  routes: [{ channel: '/private/**' }, { channel: '/**', subscribe: 'anyone', publish: 'anyone' }],
});

for (const { name, library, version, transports } of UNDER_NODE) {
  for (const transport of transports) {
    test(`${name}, ${transport}: subscribes, publishes, receives and is refused`, async (t) => {
      const stock = await (library === 'faye' ? openFaye : openCometD)(t, gateway, { transport, version });
      await stock.subscribe('/stock/*');
      await assert.rejects(stock.subscribe('/private/a'), library === 'faye' ? { code: 403 } : /403/);
      await assert.rejects(stock.publish('/private/a', 1), library === 'faye' ? { code: 403 } : /403/);
      for (const value of VALUES) await stock.publish('/stock/a', value);
      assert.deepEqual(await stock.receive(VALUES.length), VALUES);
      assert.equal(stock.transport, transport);
    });
  }
}

test('long text that is not ASCII reaches each stock client whole', async (t) => {
  const text = 'é€😀'.repeat(40_000);
  const writer = await openSession(t, gateway);
  for (const { library, version, transports } of UNDER_NODE) {
    for (const transport of transports) {
      const stock = await (library === 'faye' ? openFaye : openCometD)(t, gateway, { transport, version });
      await stock.subscribe('/long');
      await writer.publish('/long', text);
      assert.ok((await stock.receive(1))[0] === text, `${library} ${version} on ${transport} garbled it`);
      await stock.disconnect();
    }
  }
});

const PROGRAMS = [
  [JAVA, async () => ['java', `@${await setUp('setup_java', `${HERE}/java`)}`, 'Echo']],
  [PYTHON, async () => [await setUp('setup_python', `${HERE}/python`), `${HERE}/python/echo.py`]],
];

for (const [{ name, transports }, commandLine] of PROGRAMS) {
  for (const transport of transports) {
    test(`${name}, ${transport}: subscribes, receives, publishes and disconnects`, async (t) => {
      const [command, ...args] = await commandLine();
      const relay = await startRelay(t, gateway);
      const echo = startChild(t, command, [...args, relay.url, transport]);
      await echo.waitForOutput(new RegExp(`^ready on ${transport}$`, 'm'), { timeout: 60_000 });

      const partner = await openSubscriber(t, gateway, '/pong', { transport: 'websocket' });
      for (const [index, value] of VALUES.entries()) {
        await partner.publish('/ping/a', value);
        await partner.receive(index + 1);
      }
      assert.deepEqual(partner.data(), VALUES);

      const large = 'Zürich, '.repeat(5000);
      const before = relay.bytesFromServer;
      await partner.publish('/ping/a', large);
      assert.equal((await partner.receive(VALUES.length + 1)).at(-1), large);
      if (name === JAVA.name && transport === 'long-polling')
        assert.ok(relay.bytesFromServer - before < large.length / 2, 'it came uncompressed');
      await partner.publish('/ping/a', 'stop');
      assert.equal(await echo.waitForExit(), 0, echo.output);
    });
  }
}

test('idle clients keep their session and their connection, and do not spin', async (t) => {
  const relay = await startRelay(t, gateway);
  const idleFor = async (transport, version) => {
    const stock = await openCometD(t, transport === 'websocket' ? relay : gateway, { transport, version });
    const start = performance.now();
    await stock.waitFor('two more connects', () => stock.meta.length >= 4);
    assert.ok(performance.now() - start > 1000, 'connects were not held');
    assert.deepEqual(
      stock.meta.slice(0, 4).map(({ channel, successful }) => successful && channel),
      ['/meta/handshake', ...range(3, () => '/meta/connect')],
    );
  };
  // Under Node, CometD's clients share their cookies, so a second one that polls would count as a tab.
  await Promise.all([idleFor('websocket', 9), idleFor('websocket', 3), idleFor('long-polling', 9)]);
  assert.equal(relay.accepted, 2);
});

for (const version of [9, 3]) {
  for (const transport of TRANSPORTS) {
    test(`CometD ${version} with acknowledgements misses nothing when its ${transport} is cut`, async (t) => {
      const relay = await startRelay(t, gateway);
      const stock = await openCometD(t, relay, { transport, version, ack: true });
      const { client } = stock;
      const clientId = client.getClientId();
      await stock.subscribe('/cut');
      const writer = await openSession(t, gateway);
      const publish = (first) => writer.sendBatch(range(10, (n) => ({ channel: '/cut', data: first + n })));

      await publish(0);
      await stock.receive(10);
      relay.loseResponses();
      await publish(10);
      await until('deliveries to be lost on the way', () => relay.bytesLost > 0);
      relay.cut();
      await publish(20);

      assert.deepEqual(await stock.receiveThrough(29), range(30));
      assert.deepEqual([client.getClientId(), stock.transport], [clientId, transport]);
    });
  }
}

test('CometD hears of a message that is too large, and keeps its session', async (t) => {
  const strict = await startGateway(t, { limits: { message_size: '4KB' } }); // CometD itself stops at 8 KB
  const stock = await openCometD(t, strict, { transport: 'websocket' });
  assertRefused(await stock.tryPublish('/large', 'x'.repeat(4096)), 413);
  await stock.publish('/large', 'small');
});

test('the table in docs/clients.md is the one that these tests run', () => {
  const cell = (transports, column) => {
    if (Array.isArray(transports)) return transports.includes(column) ? 'yes' : '';
    return transports[column]?.length === 1 ? transports[column][0] : transports[column] ? 'yes' : '';
  };
  const rows = [...IN_BROWSER, ...UNDER_NODE, JAVA, PYTHON].map(({ name, transports }) => [
    name,
    ...COLUMNS.map((column) => cell(transports, column)),
  ]);
  const header = ['Client', ...COLUMNS.map((column) => `\`${column}\``)];
  const table = [header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |\n`).join('');
  const page = fs.readFileSync(path.join(ROOT, 'docs/clients.md'), 'utf8');
  assert.ok(page.includes(`\n${table}\n`), `docs/clients.md should have:\n${table}`);
});
