// Someone else's subscriber on the gateway's hub, and someone else's hub for the gateway's subscriber: Flask-WebSub.

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { fileScope, freePort, HOST, makeCertificate, openSubscriber, request, ROOT, setUp, startChild, tempDir, until } from '../lib/index.mjs';
import { holds, metricIs, publish, startWebSub } from './support.mjs';

const file = fileScope();
const folder = path.join(ROOT, 'tests/e2e/websub/python');
const [certificate, port] = [await makeCertificate(file), await freePort()];
const env = { REQUESTS_CA_BUNDLE: certificate.certFile, NO_PROXY: HOST, no_proxy: HOST };
const flask = startChild(file, await setUp('setup_python', folder), [path.join(folder, 'peer.py'), port], { cwd: tempDir(file), env });
await flask.waitForPort(port, { timeout: 120_000 });
const origin = `http://${HOST}:${port}`;

async function order(name, body, headers) {
  const { status, text } = await request(`${origin}/${name}`, { body, headers });
  assert.equal(status, 200, flask.output);
  return text;
}

// Over TLS it sets a secret, and passes on only what is signed with that.
test('its subscriber discovers the hub, subscribes, receives, renews and unsubscribes', async (t) => {
  const gateway = await startWebSub(t, { callbacks: [`${origin}/callbacks`] }, {}, { certificate });
  const callback = await order('subscribe', `${gateway.hub}/topics/news`);
  await publish(gateway, '/news', 'one');
  await flask.waitForOutput(/"body": "one"/);
  const from = flask.output.length;
  await order('renew', callback);
  await flask.waitForOutput(/"verified": "subscribe"/, { from });
  await holds(gateway, 1);
  await publish(gateway, '/news', 'two');
  await flask.waitForOutput(/"body": "two"/);
  await order('unsubscribe', callback);
  await flask.waitForOutput(/"verified": "unsubscribe"/);
  await holds(gateway, 0);
});

test("its hub verifies a feed route, and its publisher's notification reaches the route", async (t) => {
  const route = { channel: '/news', subscribe: 'anyone' };
  const gateway = await startWebSub(t, { hubs: [`${origin}/hub`] }, { routes: [{ ...route, feed: `${origin}/topic` }] });
  await metricIs(gateway, 'cometgw_feeds', 1, { state: 'active' });
  await until('the hub to keep it', async () => (await order('subscribers')) === '1');
  const page = await openSubscriber(t, gateway, '/news');
  await order('publish', '{"title": "é"}', { 'Content-Type': 'application/json' });
  assert.deepEqual(await page.receive(1), [{ title: 'é' }]);
  await gateway.reload({ routes: [route] });
  await until('the hub to drop it', async () => (await order('subscribers')) === '0');
});
