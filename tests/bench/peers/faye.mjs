// faye.mjs PORT HOLD_MS: an open Faye server at /cometd. It prints its versions once it listens.

import http from 'node:http';

import faye from 'faye';

const [port, holdMs] = process.argv.slice(2).map(Number);
const server = http.createServer({ keepAliveTimeout: holdMs });
new faye.NodeAdapter({ mount: '/cometd', timeout: holdMs / 1000 }).attach(server);
server.listen({ port, host: '127.0.0.1', backlog: 4096 }, () => {
  console.log(`version: ${faye.VERSION}, Node ${process.versions.node}`);
});
