// Builds a `git clone` (so: what is committed) on Debian 12, installs it, packages it, and deletes the clone.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { fileScope, freePort, outputOf, ROOT, run, tempDir } from '../lib/index.mjs';
import { assertBridges, openContainer, WITH_CCACHE } from './containers.mjs';

const file = fileScope();
const builder = await openContainer(file, 'toolchain');
const clone = path.join(builder.root, 'src');
const WITH_PACKAGES = ['--volume', `${tempDir(file)}:/packages`];
await outputOf('git', ['clone', '--quiet', ROOT, clone]);
await builder.shell(
  'cd /src; cmake -S . -B build -G Ninja; cmake --build build --target install package; cp build/*.deb /packages',
  { options: [...WITH_CCACHE, ...WITH_PACKAGES] },
);
fs.rmSync(clone, { recursive: true });
const broker = await startBroker(file);

test('a build installed from a clone bridges a topic', async (t) => {
  const port = await freePort();
  const flags = ['--listen', `127.0.0.1:${port}`, '--topic', '/prices/**=PRICES.**'];
  const url = broker.url.replace('//', '//guest:guest@');
  const gateway = await builder.serve(t, ['/usr/local/bin/cometgw', '--broker', url, ...flags], port);
  await assertBridges(t, broker, gateway);
  assert.equal(await gateway.stop(), 0);
  assert.ok(!fs.existsSync(path.join(builder.root, 'etc/cometgw')));
});

test('the installed program is hardened', async () => {
  const program = path.join(builder.root, 'usr/local/bin/cometgw');
  const elf = await outputOf('readelf', ['--wide', '--dynamic', '--program-headers', '--dyn-syms', program]);
  const signs = {
    'position-independent': /\(FLAGS_1\).* PIE/,
    'read-only relocations': /GNU_RELRO/,
    'bound at the start': /BIND_NOW/,
    'a stack that cannot be run': /GNU_STACK.* RW +0x/,
    'the stack protector': /__stack_chk_fail/,
    'fortified calls': /__\w+printf_chk/,
  };
  for (const [name, sign] of Object.entries(signs)) assert.ok(sign.test(elf), name);
});

test('the manual page renders cleanly, and has every command and flag of --help', async () => {
  const page = path.join(builder.root, 'usr/local/share/man/man1/cometgw.1.gz');
  const { stdout, stderr } = await run('man', ['--warnings', '--local-file', page], { env: { MANWIDTH: 500 } });
  assert.equal(stderr, '');
  const words = (await builder.shell('cometgw --help')).match(/--[a-z-]+|COMETGW_[A-Z_]+|(?<=^ {2})[a-z]+/gm);
  assert.ok(words.includes('doctor'));
  for (const word of words) assert.ok(stdout.includes(word), word);
});

test("the .deb, in a bare Debian, bridges a topic as its service would, and keeps the operator's file", async (t) => {
  const debian = await openContainer(t, 'debian:12-slim');
  const inside = (name) => path.join(debian.root, name);
  const withPackage = { env: { DEBIAN_FRONTEND: 'noninteractive' }, options: WITH_PACKAGES };
  const install = 'apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io /packages/*.deb';
  await debian.shell(`apt-get update -o Acquire::Languages=none; ${install}`, withPackage);
  assert.equal(fs.statSync(inside('etc/cometgw/environment')).mode & 0o777, 0o600);

  const unitFile = inside('usr/lib/systemd/system/cometgw.service');
  const verdict = await run('systemd-analyze', [
    ...['verify', '--man=no', '--recursive-errors=no', `--root=${debian.root}`, unitFile],
  ]);
  assert.deepEqual([verdict.status, verdict.output], [0, '']);

  const setting = (key) => new RegExp(`^${key}=(.*)`, 'm').exec(fs.readFileSync(unitFile, 'utf8'))[1];
  const [variable, configFile] = setting('Environment').split('=');
  const [port, adminPort] = [await freePort(), await freePort()];
  await debian.shell(`sed -i 's/:8080/:${port}/; s/:9090/:${adminPort}/' ${configFile}`);
  await debian.shell(`install -d -o ${setting('User')} /var/lib/${setting('StateDirectory')}`);
  const gateway = await debian.serve(t, setting('ExecStart').split(' '), port, {
    env: { [variable]: configFile, BROKER_URL: broker.url },
    options: ['--user', setting('User')],
  });
  assert.notEqual(gateway.uid, 0);
  await assertBridges(t, broker, gateway);
  assert.equal(await gateway.stop(), 0);

  await debian.shell('dpkg --install /packages/*.deb; dpkg --remove cometgw', withPackage);
  assert.ok(!fs.existsSync(inside('usr/bin/cometgw')));
  assert.ok(fs.readFileSync(inside(configFile), 'utf8').includes(`:${port}`));
  await debian.shell('dpkg --purge cometgw');
  assert.ok(!fs.existsSync(inside('etc/cometgw')));
});
