// The helper as an npm package: packed, and installed in a copy of examples/react outside the checkout.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import YAML from 'yaml';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import { cometgw, fileScope, freePort, HOST, openSession, outputOf, ROOT, run } from '../lib/index.mjs';
import { startChild, startGateway, tempDir, until } from '../lib/index.mjs';

const SLOW = { timeout: 300_000 };

const file = fileScope();
const outside = tempDir(file);
const project = path.join(outside, 'examples/react');
const inProject = (name) => path.join(project, name);
const npm = (...args) => ['npm', args, { cwd: project, env: { npm_config_prefer_offline: 'true', npm_config_audit: 'false' }, ...SLOW }];

const isSource = (name) => !/^(node_modules|dist)$|\.tgz$/.test(path.basename(name));
for (const folder of ['examples/react', 'gateway/client']) {
  fs.cpSync(path.join(ROOT, folder), path.join(outside, folder), { recursive: true, filter: isSource });
}
const packages = await outputOf('bash', ['tests/e2e/react/setup.sh'], { cwd: ROOT, ...SLOW });
await outputOf('cp', ['-a', path.join(packages.trim(), 'node_modules'), project], SLOW);
await outputOf(...npm('run', 'helper'));
fs.rmSync(path.join(outside, 'gateway'), { recursive: true });

const { routes } = YAML.parse(fs.readFileSync(inProject('cometgw.yaml'), 'utf8'));
const browser = await launchBrowser(file);

const start = (t, settings) => startGateway(t, { routes, drain: '100ms', admin: true, ...settings });
const shows = (page, selector, text) => page.locator(selector).getByText(text, { exact: true }).waitFor({ timeout: 60_000 });

/** Vite's development server, where StrictMode runs each effect twice. Resolves to its origin. */
async function startVite(t, gateway, port, ...args) {
  const command = [inProject('node_modules/vite/bin/vite.js'), '--host', HOST, '--port', port, '--strictPort', ...args];
  await startChild(t, process.execPath, command, { cwd: project, env: { GATEWAY: gateway.origin } }).waitForPort(port, SLOW);
  return `http://${HOST}:${port}`;
}

test('the package holds the file that the gateway serves, and has its version', async (t) => {
  const installed = (name) => fs.readFileSync(inProject(`node_modules/cometgw/${name}`), 'utf8');
  const names = fs.readdirSync(inProject('node_modules/cometgw')).sort();
  assert.deepEqual(names, ['README.md', 'cometgw.d.ts', 'cometgw.js', 'package.json']);
  assert.equal(installed('cometgw.js'), (await (await start(t)).request('/cometd/cometgw.js')).text);
  const { version } = JSON.parse(installed('package.json'));
  assert.ok((await cometgw(['--version'])).stdout.split(/\s/).includes(version));
});

test('the example type-checks and builds, and the built page receives a message', async (t) => {
  await outputOf(...npm('run', 'build'));
  const gateway = await start(t, { static: inProject('dist') });
  const page = await openPage(t, browser, `${gateway.origin}/`);
  await shows(page, '#state', 'live');
  await (await openSession(t, gateway)).publish('/prices/ACME', 12.5);
  await shows(page, 'ul', 'ACME 12.5');
  await gateway.stop();
  await shows(page, '#state', 'offline');
});

test("the package's types catch a mistake", async () => {
  fs.writeFileSync(inProject('src/mistake.ts'), "import { gateway } from './gateway';\ngateway.state === 'alive';\n");
  const { output } = await run(...npm('exec', 'tsc'));
  fs.rmSync(inProject('src/mistake.ts'));
  assert.match(output, /mistake\.ts.*'State' and '"alive"' have no overlap/);
});

test('under StrictMode, a page publishes on one WebSocket, and a second component gets the latest value', async (t) => {
  const gateway = await start(t);
  const page = await openPage(t, browser, await startVite(t, gateway, await freePort()));
  await shows(page, '#state', 'live');
  await page.getByLabel('Price').fill('7');
  await page.getByRole('button', { name: 'Publish' }).click();
  await shows(page, 'output', 'Accepted');
  await shows(page, 'ul', 'ACME 7');
  await page.getByRole('button', { name: 'Add a list' }).click();
  await shows(page, 'ul:nth-of-type(2)', 'ACME 7');
  assert.equal(await gateway.metric('cometgw_sessions', { transport: 'websocket' }), 1);
});

test("behind the short form of Vite's proxy, a page falls back to HTTP, after a restart too", async (t) => {
  const port = await freePort();
  const gateway = await start(t, { origins: [`http://${HOST}:${port}`] });
  fs.writeFileSync(inProject('short.mjs'), "export default { server: { proxy: { '/cometd': process.env.GATEWAY } } };");
  const page = await openPage(t, browser, await startVite(t, gateway, port, '--config', 'short.mjs'));
  await shows(page, '#state', 'live');
  assert.equal(await gateway.metric('cometgw_sessions', { transport: 'websocket' }), 0);

  await gateway.restart();
  await until('a new session', () => gateway.metric('cometgw_sessions'));
  await (await openSession(t, gateway)).publish('/prices/ACME', 3);
  await shows(page, 'ul', 'ACME 3');
  await shows(page, '#state', 'live');
});
