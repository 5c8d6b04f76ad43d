// The `static` folder.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { fileScope, openSession, outputOf, startGateway } from '../lib/index.mjs';

const files = {
  'outside.txt': 'not for the web',
  'www-private/outside.txt': 'not for the web',
  'www/.env': 'not for the web',
  'www/index.html': '<h1>home</h1>',
  'www/app.js': 'export {};',
  'www/app.css': 'p {}',
  'www/empty.txt': '',
  'www/large.bin': randomBytes(3_000_000),
  'www/two words/Zürich.txt': 'grüezi',
  'www/docs/index.html': '<h1>docs</h1>',
};
const gateway = await startGateway(fileScope(), { static: 'www' }, { files });

test('files come whole, with their type', async () => {
  const expectations = [
    ['/', 'www/index.html', /^text\/html/],
    ['/docs/', 'www/docs/index.html', /^text\/html/],
    ['/app.js?v=2', 'www/app.js', /^text\/javascript/],
    ['/app.css', 'www/app.css', /^text\/css/],
    ['/empty.txt', 'www/empty.txt', /^text\/plain/],
    ['/large.bin', 'www/large.bin', /^application\/octet-stream/],
    ['/two%20words/Z%C3%BCrich.txt', 'www/two words/Zürich.txt', /^text\/plain/],
  ];
  for (const [target, name, type] of expectations) {
    const { status, headers, bytes } = await gateway.request(target);
    assert.equal(status, 200, target);
    assert.match(headers['content-type'], type);
    assert.ok(bytes.equals(Buffer.from(files[name])), target);
  }
});

test('a folder without its slash is redirected, relative to wherever a proxy has put it', async () => {
  for (const name of ['docs', 'two%20words']) {
    const { status, headers } = await gateway.request(`/${name}`);
    assert.deepEqual([status, headers.location], [301, `./${name}/`]);
  }
});

test('HEAD gives the length, and other methods are refused', async () => {
  const { status, headers } = await gateway.request('/large.bin', { method: 'HEAD' });
  assert.deepEqual([status, headers['content-length']], [200, '3000000']);
  assert.equal((await gateway.request('/app.js', { method: 'DELETE' })).status, 405);
});

test('nothing outside the folder, hidden, or other than a file is served', async () => {
  await outputOf('mkfifo', [path.join(gateway.dir, 'www/pipe')]);
  const targets = [
    ...['/missing', '/two%20words/', '/.env', '/pipe', '/app.js%00.css', `/${'a'.repeat(5000)}`],
    ...['/../outside.txt', '/%2e%2e/outside.txt', '/docs/..%2f..%2foutside.txt', '/../www-private/outside.txt'],
    `/${gateway.dir}/outside.txt`,
  ];
  for (const target of targets) {
    const { status } = await gateway.request(target);
    assert.ok([400, 403, 404].includes(status), `HTTP ${status} for ${target.slice(0, 80)}`);
  }
});

test('a changed file is served at once', async () => {
  for (const text of ['first', 'the second']) {
    fs.writeFileSync(path.join(gateway.dir, 'www/live.txt'), text);
    assert.equal((await gateway.request('/live.txt')).text, text);
  }
});

test('without `static` there are no files, only Bayeux and the browser helper', async (t) => {
  const bare = await startGateway(t, {}, { files });
  for (const target of ['/outside.txt', '/cometgw.yaml', '/www/index.html'])
    assert.equal((await bare.request(target)).status, 404);
  assert.match((await bare.request('/cometd/cometgw.js')).headers['content-type'], /^text\/javascript/);
  await openSession(t, bare);
});
