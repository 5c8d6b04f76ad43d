// Which pages may use the gateway: `origins`, its own origin, and what `trusted_proxies` may say about that.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  assertOk,
  fileScope,
  makeCertificate,
  newSession,
  openEvents,
  openSession,
  openSubscriber,
  request,
  startGateway,
  tryStream,
} from '../lib/index.mjs';
import { HANDSHAKE, jsonp, messagesOf, post } from './wire.mjs';

const LISTED = 'https://app.example.com';
const FORWARDED = { 'X-Forwarded-Host': 'push.example.com', 'X-Forwarded-Proto': 'https' };

const file = fileScope();
const gateway = await startGateway(file, { origins: [LISTED], trusted_proxies: ['10.0.0.0/8'] });
const proxied = await startGateway(file, { trusted_proxies: ['127.0.0.0/8'] });

/** The HTTP status that a page from `origin` gets on each way in. */
async function statusesFor(t, target, origin, extra = {}) {
  const headers = { Origin: origin, ...extra };
  const socket = newSession(t, target, { transport: 'websocket', headers });
  const { clientId } = await openSession(t, target);
  return {
    post: (await post(target, [HANDSHAKE], headers)).status,
    jsonp: (await jsonp(target, [HANDSHAKE], { headers: { Referer: `${origin}/page?a=b`, ...extra } })).status,
    stream: (await tryStream(t, target, '/a', { headers })).status,
    events: (await openEvents(t, `${target.url}/${clientId}`, { headers, ca: target.ca })).status,
    websocket: await socket.opened.then(
      () => 200,
      (failure) => Number(/\d{3}/.exec(failure.message)),
    ),
  };
}

const everywhere = (status) => ({ post: status, jsonp: status, stream: status, events: status, websocket: status });

test("a listed origin and the gateway's own are let in on every transport", async (t) => {
  for (const origin of [LISTED, gateway.origin])
    assert.deepEqual(await statusesFor(t, gateway, origin), everywhere(200), origin);
});

test('any other origin gets 403 on every transport, however near it is', async (t) => {
  const others = [
    'https://other.example.com',
    'http://app.example.com',
    `${LISTED}:8443`,
    `${LISTED}.example.org`,
    `${LISTED}@example.org`,
    LISTED.slice(0, -1),
    gateway.origin.slice(0, -1),
    'null',
  ];
  for (const origin of others) assert.deepEqual(await statusesFor(t, gateway, origin), everywhere(403), origin);
});

test('a refused request has no effect, and its answer cannot be read', async (t) => {
  const reader = await openSubscriber(t, gateway, '/guarded');
  const publish = [reader.stamp({ channel: '/guarded', data: 'from elsewhere' })];
  const { headers } = await post(gateway, publish, { Origin: 'https://other.example.com' });
  assert.equal(headers['access-control-allow-origin'], undefined);
  await reader.publish('/guarded', 'end');
  assert.deepEqual(await reader.receiveThrough('end'), ['end']);
});

test('CORS names the exact origin and allows credentials, on refusals too', async (t) => {
  const responses = [
    await post(gateway, [HANDSHAKE], { Origin: LISTED }),
    await post(gateway, '[', { Origin: LISTED }),
    await tryStream(t, gateway, '/a', { headers: { Origin: LISTED } }),
    await tryStream(t, gateway, 'no-slash', { headers: { Origin: LISTED } }),
  ];
  for (const { headers } of responses) {
    assert.equal(headers['access-control-allow-origin'], LISTED);
    assert.equal(headers['access-control-allow-credentials'], 'true');
    assert.match(headers.vary, /Origin/);
  }
});

test('a preflight allows the headers that clients send', async () => {
  const wanted = ['content-type', 'pragma', 'authorization', 'x-requested-with', 'last-event-id'];
  const preflight = (Origin) =>
    request(`${gateway.url}/connect`, {
      method: 'OPTIONS',
      headers: { Origin, 'Access-Control-Request-Method': 'POST', 'Access-Control-Request-Headers': String(wanted) },
    });
  const { status, headers } = await preflight(LISTED);
  assert.ok([200, 204].includes(status));
  assert.equal(headers['access-control-allow-origin'], LISTED);
  assert.ok(Number(headers['access-control-max-age']) > 0);
  const allowed = headers['access-control-allow-headers'].toLowerCase().split(/, */);
  for (const name of wanted) assert.ok(allowed.includes(name), name);
  assert.equal((await preflight('https://other.example.com')).headers['access-control-allow-origin'], undefined);
});

test('"*" lets any page in', async (t) => {
  const open = await startGateway(t, { origins: ['*'] });
  assert.deepEqual(await statusesFor(t, open, 'https://other.example.com'), everywhere(200));
});

test("a trusted proxy says what the gateway's own origin is", async (t) => {
  assert.deepEqual(await statusesFor(t, proxied, 'https://push.example.com', FORWARDED), everywhere(200));
  for (const origin of ['http://push.example.com', proxied.origin])
    assert.deepEqual(await statusesFor(t, proxied, origin, FORWARDED), everywhere(403), origin);
});

test('a default port that a proxy spells out makes no other origin', async (t) => {
  const headers = { ...FORWARDED, 'X-Forwarded-Host': 'push.example.com:443' };
  assert.deepEqual(await statusesFor(t, proxied, 'https://push.example.com', headers), everywhere(200));
});

test("a client's address is the last one that no trusted proxy has", async (t) => {
  const target = await startGateway(t, { admin: true, trusted_proxies: ['127.0.0.1', '172.16.0.0/12', 'fd00::/9'] });
  const addresses = {
    '192.0.2.1, 172.31.0.1': '192.0.2.1',
    '192.0.2.2, 172.32.0.1': '172.32.0.1',
    '2001:db8::1, fd7f::1': '2001:db8::1',
    '2001:db8::2, fd80::1': 'fd80::1',
  };
  for (const hops of Object.keys(addresses)) await openSession(t, target, { headers: { 'X-Forwarded-For': hops } });
  const { sessions } = JSON.parse((await request(`${target.adminUrl}/api/sessions`)).text);
  assert.deepEqual(sessions.map(({ address }) => address).sort(), Object.values(addresses).sort());
});

test('anyone else who says so is ignored', async (t) => {
  assert.deepEqual(await statusesFor(t, gateway, 'https://push.example.com', FORWARDED), everywhere(403));
  assert.deepEqual(await statusesFor(t, gateway, gateway.origin, FORWARDED), everywhere(200));
});

test('the cookie is Secure over TLS, ours or that of a trusted proxy', async (t) => {
  const isSecure = async (target, headers) => {
    const response = await post(target, [HANDSHAKE], headers);
    assertOk(messagesOf(response)[0]);
    return /; *Secure\b/i.test(response.headers['set-cookie'][0]);
  };
  assert.equal(await isSecure(await startGateway(t, {}, { certificate: await makeCertificate(t) })), true);
  assert.equal(await isSecure(proxied, FORWARDED), true);
  assert.equal(await isSecure(proxied, { 'X-Forwarded-Proto': 'http' }), false);
  assert.equal(await isSecure(proxied), false);
  assert.equal(await isSecure(gateway, FORWARDED), false);
});
