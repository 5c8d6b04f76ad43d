// Through nginx, with its default buffering.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  fileScope,
  findProgram,
  freePort,
  HOST,
  makeCertificate,
  openEvents,
  openSession,
  openStream,
  openSubscriber,
  range,
  ROOT,
  startChild,
  startGateway,
  tempDir,
  TRANSPORTS,
} from '../lib/index.mjs';
import { openCometD, openFaye } from '../lib/stock.mjs';
import { HANDSHAKE, post } from './wire.mjs';

const [, DOCUMENTED] = /```nginx\n(.*?)```/s.exec(fs.readFileSync(path.join(ROOT, 'docs/clients.md'), 'utf8'));
const BARE = 'location / { proxy_pass http://127.0.0.1:8080; }';

/** `server` is the inside of a server block, in which port 8080 stands for the gateway. */
async function startNginx(scope, gateway, server, { certificate } = {}) {
  const port = await freePort();
  const tls = certificate && `ssl; ssl_certificate ${certificate.certFile}; ssl_certificate_key ${certificate.keyFile}`;
  const configuration = `
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {}
    http {
      access_log off;
      ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
      server { listen ${HOST}:${port} ${tls ?? ''}; ${server.replace(':8080', `:${gateway.port}`)} }
    }`;
  const dir = tempDir(scope, { 'nginx.conf': configuration });
  await startChild(scope, findProgram('nginx'), ['-p', dir, '-c', 'nginx.conf', '-e', 'stderr']).waitForPort(port);
  const origin = `${certificate ? 'https' : 'http'}://${HOST}:${port}`;
  return { origin, url: `${origin}/cometd`, ca: certificate?.cert };
}

const file = fileScope();
// Nothing but a delivery moves these connections within a test's patience.
const gateway = await startGateway(file, {
  session: { timeout: '50s', heartbeat: '50s' },
  trusted_proxies: [HOST],
});
const bare = await startNginx(file, gateway, BARE);
const documented = await startNginx(file, gateway, DOCUMENTED, { certificate: await makeCertificate(file) });

for (const [name, proxy] of Object.entries({ 'a bare proxy_pass': bare, 'the documented set-up': documented })) {
  test(`through ${name}, polls and streams deliver each message as it comes`, async (t) => {
    const streaming = await openSession(t, proxy);
    await streaming.subscribe('/prompt');
    const readers = [
      await openSubscriber(t, proxy, '/prompt'),
      await openStream(t, proxy, '/prompt'),
      await openEvents(t, `${proxy.url}/${streaming.clientId}`, proxy),
    ];
    await streaming.connectNow({ connectionType: 'eventsource' });
    for (const n of range(5)) {
      await streaming.publish('/prompt', n);
      for (const reader of readers) assert.deepEqual(await reader.receive(n + 1), range(n + 1));
    }
  });
}

test('the documented set-up passes WebSockets, large cookies and large messages', async (t) => {
  const headers = { Origin: documented.origin, Cookie: `sso=${'c'.repeat(15_000)}` };
  const data = 'x'.repeat(1024 * 1024 - '""'.length);
  for (const transport of TRANSPORTS) {
    const client = await openSubscriber(t, documented, '/large', { transport, headers });
    await client.publish('/large', data);
    assert.deepEqual(await client.receive(1), [data]);
  }
});

test("behind the documented set-up, the gateway's own origin is the proxy's, whatever a client claims", async () => {
  const { headers } = await post(documented, [HANDSHAKE], { Origin: documented.origin });
  assert.match(headers['set-cookie'][0], /; *Secure/);
  const claim = { Origin: 'https://other.example.com', 'X-Forwarded-Host': 'other.example.com' };
  assert.equal((await post(documented, [HANDSHAKE], claim)).status, 403);
});

test('when the proxy refuses upgrades, CometD and Faye fall back to long-polling', async (t) => {
  const clients = [await openCometD(t, bare), await openCometD(t, bare, { version: 3 }), await openFaye(t, bare)];
  for (const client of clients) await client.subscribe('/fallback');
  await clients[0].publish('/fallback', 'polled');
  for (const client of clients) {
    assert.deepEqual(await client.receive(1), ['polled']);
    assert.equal(client.transport, 'long-polling');
  }
});

test("heartbeats keep idle connections through the proxy's read time-out", async (t) => {
  const beating = await startGateway(t, { session: { timeout: '50s', heartbeat: '200ms' } });
  const proxy = await startNginx(t, beating, `proxy_read_timeout 1500ms; ${DOCUMENTED}`);
  const stream = await openStream(t, proxy, '/idle');
  const socket = await openSubscriber(t, proxy, '/idle', { transport: 'websocket' });
  await stream.waitFor('two seconds of heartbeats', () => stream.comments > 10);
  await socket.publish('/idle', 'still there');
  for (const reader of [stream, socket]) assert.deepEqual(await reader.receive(1), ['still there']);
});
