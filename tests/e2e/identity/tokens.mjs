// Tokens and keys from `jose`, a library that shares nothing with the gateway's.

import { exportJWK, generateKeyPair, SignJWT } from 'jose';

import { newSession } from '../lib/index.mjs';
import { call } from '../lib/rest.mjs';

export const SECRET = 'a secret for tests, long enough for HS256';
export const SHARED = { jwt: { secret: SECRET } };
export const MEMBERS = { channel: '/members', subscribe: 'users', publish: 'users' };

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

/** `claims` are added to alice's, who has ten minutes. */
export function sign(claims, { alg, kid, privateKey }) {
  return new SignJWT({ sub: 'alice', exp: inSeconds(600), ...claims }).setProtectedHeader({ alg, kid }).sign(privateKey);
}

/** A token under SECRET. */
export const tokenOf = (sub, claims) => sign({ sub, ...claims }, { alg: 'HS256', privateKey: Buffer.from(SECRET) });

/** A key pair to `sign` with; `jwk` is its entry in a key set. */
export async function makeKey(alg, kid) {
  const pair = await generateKeyPair(alg);
  return { alg, kid, ...pair, jwk: { ...(await exportJWK(pair.publicKey)), alg, kid, use: 'sig' } };
}

/** The reply to a new session's handshake. */
export const handshake = async (scope, gateway, token) =>
  newSession(scope, gateway, { ext: { token: await token } }).handshake();

/** What makes a token a logout token. */
export const LOGOUT = { events: { 'http://schemas.openid.net/event/backchannel-logout': {} } };

/** The status of a back-channel logout. */
export const logOut = async (gateway, token) =>
  (await call(gateway, 'post', '/logout', { body: `logout_token=${await token}` })).status;
