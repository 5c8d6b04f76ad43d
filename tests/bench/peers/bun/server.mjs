// server.mjs SETTINGS: enough of Bayeux for bench-load, on Bun's own publish and subscribe. It keeps no queue, so it
// could not send anything again. SETTINGS is JSON: {port, certFile, keyFile, secret, compression, acks}.

/* global Bun */

import { createHmac } from 'node:crypto';

const { port, certFile, keyFile, secret, compression = false, acks } = JSON.parse(process.argv[2]);

let sessions = 0;
let batch = 0;

function hasValidToken(request) {
  const [header, claims, signature] = request.headers.get('authorization').slice('Bearer '.length).split('.');
  if (signature !== createHmac('sha256', secret).update(`${header}.${claims}`).digest('base64url')) return false;
  return JSON.parse(Buffer.from(claims, 'base64url')).exp > Date.now() / 1000;
}

/** For clients that acknowledge, the same frame also answers their connect, so that they send the next. */
function publish(channel, data) {
  const messages = [{ channel, data }];
  if (acks) messages.push({ channel: '/meta/connect', successful: true, ext: { ack: ++batch } });
  server.publish(channel, JSON.stringify(messages), compression);
}

/** Gives nothing for a connect that is held. */
function answer(socket, { id, channel, subscription, advice, data }) {
  const reply = { id, channel, successful: true };
  if (channel === '/meta/connect') return advice?.timeout === 0 ? reply : undefined;
  if (channel === '/meta/handshake') return { ...reply, clientId: String(++sessions), ext: acks && { ack: true } };
  if (channel === '/meta/subscribe') socket.subscribe(subscription);
  else publish(channel, data);
  return reply;
}

const server = Bun.serve({
  hostname: '127.0.0.1',
  port,
  development: false,
  tls: certFile && { cert: Bun.file(certFile), key: Bun.file(keyFile) },
  fetch(request) {
    if (secret && !hasValidToken(request)) return new Response(null, { status: 401 });
    if (!server.upgrade(request)) return new Response(null, { status: 400 });
  },
  websocket: {
    idleTimeout: 0,
    sendPings: false,
    perMessageDeflate: compression && { compress: 'shared', decompress: 'shared' },
    message(socket, text) {
      const replies = JSON.parse(text).flatMap((message) => answer(socket, message) ?? []);
      if (replies.length > 0) socket.send(JSON.stringify(replies));
    },
  },
});

console.log(`version: ${Bun.version}`);
