// Flags, variables and exit statuses.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import {
  assertRefused,
  cometgw,
  freePort,
  HOST,
  openSession,
  openSubscriber,
  prepareGateway,
  run,
  BINARY,
  startGateway,
  tempDir,
} from '../lib/index.mjs';

// Only `check` and `explain` are given this broker, and they connect to nothing.
const BROKER = 'amqp://mq.example.com';

async function assertExit(status, pattern, args, options) {
  const result = await cometgw(args, options);
  assert.equal(result.status, status, `cometgw ${args.join(' ')}: ${result.output}`);
  assert.match(status === 2 ? result.stderr : result.output, pattern);
  return result;
}

test('--help and --version need no configuration', async () => {
  const env = { COMETGW_CONFIG: 'absent.yaml' };
  await assertExit(0, /Usage:[^]*explain CHANNEL[^]*--topic/, ['--help'], { env });
  await assertExit(0, /^cometgw \d+\.\d+\.\d+\n$/, ['--version'], { env });
});

test('bad usage exits 2, with one line that names the cause', async () => {
  const cases = [
    [/the nearest is --listen/, 'check', '--listn', '1'],
    [/unknown flag -x/, 'check', '-x'],
    [/-c needs a value/, 'check', '-c'],
    [/--workers is given twice/, 'check', '--workers', '1', '--workers', '2'],
    [/the nearest is "check"/, 'chekc'],
    [/put -c before a file/, 'check', 'cometgw.yaml'],
    [/explain needs a CHANNEL/, 'explain'],
    [/--user belongs to `cometgw token`/, 'check', '--user', 'alice'],
    [/token needs --user/, 'token'],
    [/--ttl takes a duration/, 'token', '--user', 'alice', '--ttl', '60'],
    [/--instance takes a name/, 'forget', '/a', '--instance', 'a|b'],
    [/absent\.yaml: No such file/, 'check', '-c', 'absent.yaml'],
    [/^--topic: write \*\* instead of >/, 'check', '--broker', BROKER, '--topic', '/a/**=a.>'],
  ];
  for (const [pattern, ...args] of cases) {
    const { stderr } = await assertExit(2, pattern, args);
    assert.equal(stderr.split('\n').length, 2, stderr);
  }
});

test('no message repeats a password from the command line', async () => {
  const cases = [
    [/OpenWire/, 'check', '--broker', 'tcp://user:hunter2@mq.example.com:61616'],
    [/unknown flag --password/, 'check', '--password=hunter2'],
    [/put --broker before/, 'amqp://user:hunter2@mq.example.com'],
  ];
  for (const [pattern, ...args] of cases) assert.doesNotMatch((await assertExit(2, pattern, args)).output, /hunter2/);
});

test('a variable holds several values, and its flag wins over it', async () => {
  const env = {
    COMETGW_BROKER: `amqp://user:hunter2@one.example.com,amqps://two.example.com`,
    COMETGW_TOPIC: '/a=A, /b/**=B.**\n/c/{x}=C.{x}',
    COMETGW_ORIGIN: 'https://a.example.com https://b.example.com',
    COMETGW_WORKERS: '',
  };
  await assertExit(0, /3 routes, 1 broker/, ['check'], { env });
  const urls = /at amqp:\/\/one.example.com:5672 or amqps:\/\/two.example.com:5671\ntopic +C\.d\n/;
  await assertExit(0, urls, ['explain', '/c/d'], { env });
  await assertExit(1, /no route takes/, ['explain', '/c/d', '--topic', '/only=ONLY'], { env });
  await assertExit(2, /^COMETGW_WORKERS: "many"/, ['check'], { env: { COMETGW_WORKERS: 'many' } });
});

test('paths start at the file, wherever the command is run', async (t) => {
  const dir = tempDir(t, { 'etc/a.yaml': 'admin: {listen: 1, token_file: token}\n', 'etc/token': 'x' });
  await assertExit(0, /^warning: etc\/a.yaml:1:1: there are no routes/m, ['check', '-c', 'etc/a.yaml'], { cwd: dir });
  await assertExit(0, /is valid/, ['check'], { env: { COMETGW_CONFIG: path.join(dir, 'etc/a.yaml') } });
});

test('output that cannot be written is a failure', async () => {
  const { status, stderr } = await run('sh', ['-c', 'exec "$0" schema >&-', BINARY]);
  assert.equal(status, 1);
  assert.match(stderr, /cannot write/);
});

test('a broker without a topic is not served', async () => {
  const [broker, listen] = [`amqp://${HOST}:${await freePort()}`, `${HOST}:${await freePort()}`];
  await assertExit(2, /--topic/, ['--broker', broker, '--listen', listen]);
});

test('without a file or a broker every channel is open, and the log says so', async (t) => {
  const listen = `${HOST}:${await freePort()}`;
  const gateway = await startGateway(t, { listen }, { args: ['--listen', listen] });
  await gateway.waitForLog(/open, in-process Bayeux server/);
  const session = await openSubscriber(t, gateway, '/any/**');
  await session.publish('/any/a~b', 1);
  assert.deepEqual(await session.receive(1), [1]);
  await session.disconnect();
});

test('a variable wins over the file, after a reload too', async (t) => {
  const listen = `${HOST}:${await freePort()}`;
  const gateway = await prepareGateway(t, { listen }, { env: { COMETGW_LISTEN: listen } });
  gateway.write({ listen: `${HOST}:${await freePort()}` });
  await gateway.start();
  await gateway.waitForLog(/COMETGW_LISTEN takes the place/);
  await gateway.reload({ routes: [{ channel: '/new', subscribe: 'anyone' }] });
  const session = await openSession(t, gateway);
  await session.subscribe('/new');
  assertRefused(await session.trySubscribe('/old'), 403);
  await session.disconnect();
});

test('a port in use exits 1, and health passes over a mistake in the file', async (t) => {
  const gateway = await startGateway(t, { admin: true });
  await assertExit(1, /in use/, ['-c', gateway.file]);
  gateway.write({ wrokers: 2 });
  assert.equal((await gateway.run('check')).status, 2);
  assert.equal((await gateway.run('health')).status, 0);
});

test('an address that this machine does not have is named', async () => {
  await assertExit(1, /192\.0\.2\.1:8080.*no such address/, ['--listen', '192.0.2.1:8080']);
});
