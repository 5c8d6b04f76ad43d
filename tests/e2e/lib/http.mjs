// HTTP with every header in the test's hands, which `fetch` does not allow.

import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';

import { freePort, HOST } from './ports.mjs';
import { defer } from './scope.mjs';
import { within } from './wait.mjs';

/**
 * Sends a request, and resolves to the response as soon as its head is in. The options are those of
 * `https.request`, and `body`. Without an `agent` the request has a connection of its own.
 */
export function openRequest(url, { body, ...options } = {}) {
  const client = String(url).startsWith('https:') ? https : http;
  const method = body === undefined ? 'GET' : 'POST';
  return new Promise((resolve, reject) => {
    client
      .request(url, { method, agent: false, ...options }, resolve)
      .on('error', reject)
      .end(body);
  });
}

/** All that is left in a readable stream. */
export const readAll = async (stream) => Buffer.concat(await stream.toArray());

/** One whole exchange. Resolves to `{status, headers, bytes, text}`; `timeout: Infinity` lifts the deadline. */
export function request(url, { timeout, ...options } = {}) {
  const exchange = openRequest(url, options).then(async (response) => {
    const bytes = await readAll(response);
    return { status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() };
  });
  return timeout === Infinity ? exchange : within(`a response from ${url}`, exchange, { timeout });
}

/** Serves `handler(request, response)` until the scope ends, over TLS with a `certificate`. Resolves to the origin. */
export async function serve(scope, handler, { certificate } = {}) {
  const server = certificate ? https.createServer(certificate, handler) : http.createServer(handler);
  const port = await freePort();
  await once(server.listen(port, HOST), 'listening');
  defer(scope, () => {
    server.close();
    server.closeAllConnections();
  });
  return `${certificate ? 'https' : 'http'}://${HOST}:${port}`;
}
