// An identity provider's keys: rotation, outages, and how often the gateway asks for them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';

import { assertOk, assertRefused, defer, HOST, makeCertificate, range, serve, startGateway, until } from '../lib/index.mjs';
import { handshake, makeKey, sign } from './tokens.mjs';

const [first, second] = await Promise.all(['first', 'second'].map((kid) => makeKey('ES256', kid)));

/** Serves `provider.keys`, unless `provider.answer` is set to answer instead. */
async function startProvider(t, options) {
  const provider = { keys: [first], fetches: 0 };
  const respond = (request, response) => {
    provider.fetches++;
    if (provider.answer) provider.answer(response, request);
    else response.end(JSON.stringify({ keys: provider.keys.map(({ jwk }) => jwk) }));
  };
  provider.url = await serve(t, respond, options);
  return provider;
}

const settingsFor = ({ url }, more) => ({ auth: { jwt: { jwks_url: url, issuer: 'id', audience: 'app', ...more } } });
const admit = (t, gateway, key, claims) => handshake(t, gateway, sign({ iss: 'id', aud: 'app', ...claims }, key));

describe('a key set', { concurrency: true }, () => {
  test('rotates on the first token of a new key, and the withdrawn key stops', async (t) => {
    const provider = await startProvider(t);
    const gateway = await startGateway(t, settingsFor(provider));
    assertOk(await admit(t, gateway, first));
    provider.keys = [second];
    (await Promise.all(range(10, () => admit(t, gateway, second)))).forEach(assertOk);
    assert.equal(provider.fetches, 2);
    assertRefused(await admit(t, gateway, first), 401);
    await gateway.waitForLog(/its key is "first"; expected one of: "second"/);
  });

  test('is not fetched for each unknown key, yet is again in time', async (t) => {
    const provider = await startProvider(t);
    const gateway = await startGateway(t, settingsFor(provider));
    const began = performance.now();
    for (const kid of range(30, String)) assertRefused(await admit(t, gateway, { ...second, kid }), 401);
    provider.keys = [first, second];
    await until('the new key', async () => (await admit(t, gateway, second)).successful, { interval: 200 });
    assert.ok(provider.fetches <= 2 + (performance.now() - began) / 5000, `${provider.fetches} fetches`);
  });

  const OUTAGES = {
    'an error': [(response) => response.writeHead(500).end('{"keys": []}'), /answered 500/],
    'a page': [(response) => response.end('<html>'), /not a JSON object/],
    'a flood': [(response) => response.end(Buffer.alloc(2 ** 20 + 1, ' ')), /over 1048576 bytes/],
    'a redirect': [(response) => response.writeHead(302, { Location: '/moved' }).end(), /redirects/],
    silence: [() => {}, /timed out/],
  };
  for (const [outage, [answer, cause]] of Object.entries(OUTAGES)) {
    test(`outlasts ${outage}, and a reload in the midst of it`, async (t) => {
      const provider = await startProvider(t);
      const gateway = await startGateway(t, settingsFor(provider));
      assertOk(await admit(t, gateway, first));
      provider.answer = answer;
      const stranger = admit(t, gateway, second);
      assertOk(await admit(t, gateway, first));
      assertRefused(await stranger, 401);
      await gateway.waitForLog(cause);
      assert.equal(provider.fetches, 2);
      await gateway.reload();
      assertOk(await admit(t, gateway, first));
    });
  }

  test('that is down at the start gives 503, and then recovers', async (t) => {
    const provider = await startProvider(t);
    provider.answer = (response) => response.destroy();
    const gateway = await startGateway(t, settingsFor(provider));
    assertRefused(await admit(t, gateway, first), 503);
    provider.answer = undefined;
    await until('a token to pass', async () => (await admit(t, gateway, first)).successful, { interval: 100 });
  });

  test('over TLS is trusted only with its authority, and only until the URL changes', async (t) => {
    const certificate = await makeCertificate(t);
    const provider = await startProvider(t, { certificate });
    const gateway = await startGateway(t, settingsFor(provider));
    assertRefused(await admit(t, gateway, first), 503);
    await gateway.waitForLog(/jwks_url: .*certificate/);
    await gateway.reload(settingsFor(provider, { ca: certificate.certFile }));
    assertOk(await admit(t, gateway, first));

    const successor = Object.assign(await startProvider(t), { keys: [second] });
    await gateway.reload(settingsFor(successor));
    assertRefused(await admit(t, gateway, first), 401);
    assertOk(await admit(t, gateway, second));
  });

  test('over TLS follows its authority when that file is replaced', async (t) => {
    const [right, wrong] = await Promise.all(range(2, () => makeCertificate(t)));
    const provider = await startProvider(t, { certificate: right });
    const gateway = await startGateway(t, settingsFor(provider, { ca: 'ca.pem' }), { files: { 'ca.pem': wrong.cert } });
    const trust = ({ cert }) => {
      fs.writeFileSync(`${gateway.dir}/ca.pem`, `\uFEFF${cert.replaceAll('\n', '\r\n')}`);
      return gateway.reload();
    };
    assertRefused(await admit(t, gateway, first), 503);
    await trust(right);
    await until('a token to pass', async () => (await admit(t, gateway, first)).successful, { interval: 100 });
    const from = gateway.log.length;
    await trust(wrong);
    await gateway.waitForLog(/jwks_url: .*certificate/, { from });
  });

  test('may be 1 MB long', async (t) => {
    const provider = await startProvider(t);
    provider.answer = (response) => response.end(JSON.stringify({ keys: [first.jwk] }).padEnd(2 ** 20));
    assertOk(await admit(t, await startGateway(t, settingsFor(provider)), first));
  });

  test("goes through the environment's proxy only as a TLS tunnel", async (t) => {
    const asked = [];
    const proxy = net.createServer((socket) => {
      socket.on('error', () => {}).once('data', (head) => {
        asked.push(String(head).split(' ')[0]);
        socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      });
    });
    await once(proxy.listen(0, HOST), 'listening');
    defer(t, () => proxy.close());
    const url = `http://${HOST}:${proxy.address().port}`;
    const env = { http_proxy: url, https_proxy: url, all_proxy: url };
    const gateway = await startGateway(t, settingsFor(await startProvider(t)), { env });
    assertOk(await admit(t, gateway, first));
    assert.deepEqual(asked, []);

    const certificate = await makeCertificate(t);
    await gateway.reload(settingsFor(await startProvider(t, { certificate }), { ca: certificate.certFile }));
    assertRefused(await admit(t, gateway, first), 503);
    assert.equal(asked[0], 'CONNECT');
  });
});
