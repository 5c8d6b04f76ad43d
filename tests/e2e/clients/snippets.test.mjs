// The samples of docs/clients.md that need no Bayeux client, run as they stand there.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import { fileScope, outputOf, ROOT, startChild, startGateway, tempDir, until } from '../lib/index.mjs';
import { post } from '../lib/rest.mjs';

const read = (name) => fs.readFileSync(path.join(ROOT, name), 'utf8');
const [section] = /^## Without a Bayeux client[^]*?^### /m.exec(read('docs/clients.md'));

const scope = fileScope();
const browser = await launchBrowser(scope);
const sample = (start) => new RegExp(`^\`\`\`${start}[^]*?^\`\`\``, 'm').exec(section)[0].replace(/^.*\n|```$/g, '');
const site = tempDir(scope, {
  'index.html': '<title>blank</title>',
  'htmx.js': read('node_modules/htmx.org/dist/htmx.js'),
  'sse.js': read('node_modules/htmx-ext-sse/sse.js'),
  'htmx.html': `<script src="htmx.js"></script><script src="sse.js"></script>${sample('html')}`,
});

const start = (t) => startGateway(t, { static: site, admin: true });
const aimedAt = (gateway, text) => text.replaceAll('http://127.0.0.1:8080/cometd', gateway.url);
const streamOpens = (gateway) => until('the stream', async () => (await gateway.metric('cometgw_sessions')) === 1);

for (const [name, text, event] of [
  ['curl', sample('sh'), '{"channel":"/news/today","data":{"title":"Hello"}}'],
  ["the README's curl", read('README.md'), '{"channel":"/prices/ACME","data":{"bid":12.5}}'],
]) {
  test(name, async (t) => {
    const gateway = await start(t);
    const [listen, publish] = aimedAt(gateway, text).match(/^curl .*/gm);
    const listener = startChild(t, 'sh', ['-c', `exec ${listen}`]);
    await streamOpens(gateway);
    assert.equal(await outputOf('sh', ['-c', publish]), '{"successful":true}\n');
    await until('the event', () => listener.stdout.includes(`data: ${event}\n\n`));
  });
}

test('EventSource and fetch', async (t) => {
  const gateway = await start(t);
  const page = await openPage(t, browser, gateway.origin);
  await page.addScriptTag({ content: `const show = (...shown) => (window.shown = shown);\n${sample('js\n// EventSource')}` });
  await streamOpens(gateway);
  await page.evaluate(`(async () => {${sample('js\n// fetch')}})()`);
  assert.deepEqual(await (await page.waitForFunction('window.shown')).jsonValue(), ['/news/today', { title: 'Hello' }]);
});

test('htmx', async (t) => {
  const gateway = await start(t);
  const page = await openPage(t, browser, `${gateway.origin}/htmx.html`);
  await streamOpens(gateway);
  await post(gateway, '/news/html', '<h1>\n  Hello\n</h1>');
  assert.equal(await page.locator('div > h1').innerText(), 'Hello');
});

test('Python', async (t) => {
  const script = startChild(t, 'python3', ['-c', aimedAt(await start(t), sample('python'))]);
  await until('the message', () => script.stdout === "{'title': 'Hello'}\n");
});
