// What the rows' own clients have in common.

import { once } from 'node:events';

import { SignJWT } from 'jose';

import { errorCode, openSession, range, within } from '../e2e/lib/index.mjs';

const SECRET = 'a secret of the stall benchmark, and of nothing else';

export const AUTH = { jwt: { secret: SECRET } };

/** A token for a gateway with `auth: AUTH`. */
export const tokenOf = (user) =>
  new SignJWT({ sub: user }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime('1h').sign(Buffer.from(SECRET));

export const count = (number) => Math.round(number).toLocaleString('en-US');

export const channels = (stem, howMany) => range(howMany, (n) => `${stem}${n}`);

/** A session on a WebSocket that keeps connecting. It keeps no messages, and counts its deliveries in `received`. */
export async function openClient(trial, gateway, options) {
  const client = await openSession(trial, gateway, { transport: 'websocket', ...options });
  client.received = 0;
  client.deliver = () => client.received++;
  client.socket.on('message', () => (client.heard.length = 0));
  return client.listen();
}

/** Resolves as soon as a client has `total` deliveries. */
export function receipt(client, total) {
  const wait = async () => {
    while (client.received < total) await once(client.socket, 'message');
  };
  return within(`${total} deliveries`, wait(), { timeout: 60_000 });
}

/** Whether a reply is a success. Throws unless it is that, or a refusal with `code`. */
export function isTaken(reply, code) {
  if (!reply.successful && errorCode(reply) !== code) throw new Error(`refused with ${reply.error}`);
  return reply.successful;
}
