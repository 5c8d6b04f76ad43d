// What the tests of a fleet share: its gateways, their admin API, and clients that watch who is online.

import assert from 'node:assert/strict';

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { NOTICES, openSubscriber, request, startRelay, until } from '../lib/index.mjs';

/** Long enough that a gateway which stands still is neither given up on, nor gives up itself. */
export const PATIENT = { timeout: '25s', warm_up: '2m' };

export async function ask(gateway, method, target, body) {
  const { status, text } = await request(gateway.adminUrl + target, { method, body: body && JSON.stringify(body) });
  return { status, text, json: text.startsWith('{') ? JSON.parse(text) : undefined };
}

export const isReady = async (gateway) => (await ask(gateway, 'GET', '/readyz')).status === 200;

/** Waits until `probe` gives `expected`, and fails with the difference otherwise. */
export async function becomes(probe, expected, options) {
  let actual;
  const isSame = async () => JSON.stringify((actual = await probe())) === JSON.stringify(expected);
  await until(() => `${JSON.stringify(expected)}, not ${JSON.stringify(actual)}`, isSame, { interval: 50, ...options });
}

/** The state of each gateway that `gateway` lists, by name. */
export async function statesAt(gateway) {
  const { json } = await ask(gateway, 'GET', '/api/fleet');
  return json.gateways.map(({ instance, state }) => `${instance.split('-').at(-1)} ${state}`).sort();
}

/** A ready gateway of the stage's fleet, with a `link` to `broker`. */
export async function startMember(stage, broker, name, routes, { cluster = PATIENT, main, ...settings } = {}) {
  const link = await startRelay(stage.scope, broker);
  const gateway = await stage.start(routes, {
    instance: `${stage.id}-${name}`,
    cluster: { topic: `${stage.id}.fleet`, ...cluster },
    auth: SHARED,
    drain: '100ms',
    main: { url: link.url, ...main },
    ...settings,
  });
  await until(`gateway ${name} to be ready`, () => isReady(gateway), { timeout: 150_000, interval: 50 });
  return Object.assign(gateway, { link });
}

/** Cuts a gateway off from its broker, until the function that this resolves to is called. */
export async function cutOff(gateway) {
  Object.assign(gateway.link, { refusing: true }).cut();
  await becomes(() => gateway.metric('cometgw_broker_up'), 0);
  return () => (gateway.link.refusing = false);
}

/** What a client's notices say of `channel`: its users, and then how many are anonymous. */
export function onlineAt(client, channel) {
  let users;
  let anonymous;
  for (const notice of client.notices.filter((each) => each.channel === channel)) {
    if (notice.event === 'members') users = new Set(notice.users);
    if (notice.event === 'joined') assert.ok(!users.has(notice.user) && users.add(notice.user), 'joined twice');
    if (notice.event === 'left') assert.ok(users.delete(notice.user), 'left without having joined');
    anonymous = notice.anonymous ?? anonymous;
  }
  return users && [...[...users].sort(), anonymous];
}

/** `user` may be undefined. `online(...expected)` waits until the notices say so. */
export async function join(scope, gateway, channel, user, claims) {
  const token = user && (await tokenOf(user, claims));
  const client = await openSubscriber(scope, gateway, NOTICES, { token, transport: 'websocket' });
  client.reply = await client.subscribe(channel, { presence: true });
  client.online = (...expected) => becomes(() => onlineAt(client, channel), expected, { timeout: 60_000 });
  return client;
}
