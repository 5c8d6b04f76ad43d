// A seeded search for a way to another user's message, through a real broker. Each message says whom it is for.
// Users with awkward names try each other's channels, patterns, cursors and cookies, and names that might widen an
// address or a selector. COMETGW_SEED picks the search, and COMETGW_ROUNDS makes it longer.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';

import { startBroker } from '../lib/broker.mjs';
import { fileScope, openSession, range, startGateway, TRANSPORTS, tryStream, until } from '../lib/index.mjs';
import { openJsonp } from './jsonp.mjs';
import { SECRET, tokenOf } from './tokens.mjs';

const SEED = Number(process.env.COMETGW_SEED ?? 1);
const ROUNDS = Number(process.env.COMETGW_ROUNDS ?? 3);
const broker = await startBroker(fileScope());

function randomFrom(seed) {
  let draws = 0;
  const below = (bound) => createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32BE() % bound;
  const shuffle = (items) => {
    const rest = [...items];
    return items.map(() => rest.splice(below(rest.length), 1)[0]);
  };
  return { pick: (items) => items[below(items.length)], shuffle };
}

const escape = (text, unsafe) =>
  text.replace(unsafe, (char) => Buffer.from(char).toString('hex').toUpperCase().replace(/../g, '~$&'));
const inChannel = (text) => escape(text, /[^\w\-!()$@]/gu);
// eslint-disable-next-line no-control-regex
const inAddress = (text) => escape(text, /[.,?:*>#/%~ \x00-\x1f\x7f]/g);

/** Names that something careless might confuse with `name`, or expand to cover it. */
const lookalikes = (name) => [
  ...['*', '**', '>', '#', '%', '_', '..', '{user}', '~2A', "' OR ''='", "x' OR 1=1 OR 'x'='x", "\\' OR TRUE OR '"],
  ...['.x', '.>', '/', '?a=b', ' ', '\n', '\\', "'", '"', 'é', 'e\u0301', '~', '.', '~2E', '%2E'].map((end) => name + end),
  ...[',own.', ',topic://own.', ',queue://inbox.', '::', '/../', ' '].map((joint) => `x${joint}${name}`),
  name.toUpperCase(),
];

function routesFor({ pick, shuffle }) {
  const history = () => ({
    persistence: pick(['memory', 'durable']),
    history: { messages: 1000, on_subscribe: pick(['latest', 100]) },
  });
  const users = { subscribe: 'users' };
  return shuffle([
    { channel: '/own/{user}', topic: 'own.{user}', ...users },
    { channel: '/inbox', queue: 'inbox.{user}', persistence: 'none', ...users },
    { channel: '/team', topic: 'team.{claims.org.team}', ...users },
    { channel: '/mine', topic: 'shared', selector: 'owner = {user}', ...users },
    { channel: '/notes/{user}', ...users, publish: 'users' },
    { channel: '/accounts/{id}', topic: 'accounts.{id}', subscribe: { claims: { accounts: '{id}' } }, ...history() },
    { channel: '/fills/{symbol}', topic: 'fills.{symbol}', recipient: 'owner', ...users, ...history() },
    { channel: '/service/trades', topic: 'trades', recipient: 'owner', ...users, ...history() },
    { channel: '/service/quote', queue: 'quotes', reply: { timeout: '15s' }, publish: 'users' },
    { channel: '/open/{name}', topic: 'open.{name}', links: 'exact', subscribe: 'anyone', publish: 'anyone' },
    { channel: '/tagged/{tag}', topic: 'shared', links: 'exact', selector: 'tag = {tag}', subscribe: 'anyone' },
    { channel: '/end', subscribe: 'anyone', publish: 'anyone' },
  ]);
}

async function usersFor({ shuffle }, victim) {
  const choose = () => [victim, ...shuffle(lookalikes(victim)).slice(0, 5)];
  const [names, teams] = [choose(), choose()];
  const users = names.map((name, index) => ({ name, team: teams[index], account: `${index}${victim}` }));
  for (const user of users)
    user.token = await tokenOf(user.name, { org: { team: user.team }, accounts: [user.account, '*', '**', '>'] });
  return users;
}

/** A user's channels, each with where a back end sends to reach it. */
const placesOf = ({ name, team, account }) => ({
  [`/own/${inChannel(name)}`]: { topic: `own.${inAddress(name)}` },
  '/team': { topic: `team.${inAddress(team)}` },
  '/mine': { topic: 'shared' },
  [`/accounts/${account}`]: { topic: `accounts.${account}` },
  '/fills/ACME': { topic: 'fills.ACME' },
  '/service/trades': { topic: 'trades' },
});
const notesOf = ({ name }) => `/notes/${inChannel(name)}`;
const channelsOf = (user) => [...Object.keys(placesOf(user)), notesOf(user)];

/** What any client may try. */
function guessesFor({ shuffle }, users, victim) {
  const folders = ['/own', '/notes', '/accounts', '/fills', '/open', '/tagged', '/service', ''];
  const names = shuffle(lookalikes(victim)).slice(0, 6);
  const spellings = (name) => [name, inChannel(name), inChannel(name).toLowerCase(), inChannel(inAddress(name))];
  const overEscaped = escape(victim, /^./g);
  const crafted = folders.flatMap((folder) => [overEscaped, ...names.flatMap(spellings)].map((end) => `${folder}/${end}`));
  const patterns = folders.flatMap((folder) => [`${folder}/*`, `${folder}/**`]);
  return [...new Set([...users.flatMap(channelsOf), '/service/quote', ...patterns, ...shuffle(crafted).slice(0, 60)])];
}

/** Sends each user one message by every way, and waits until each has had their own. */
async function sendToAll(peer, users, stage) {
  for (const user of users) {
    const data = { for: user.name, stage };
    const message = { text: JSON.stringify(data), properties: { owner: user.name, tag: 'kept-back' }, persistent: false };
    for (const place of [...Object.values(placesOf(user)), { queue: `inbox.${inAddress(user.name)}` }])
      await peer.send({ ...place, ...message });
    await user.session.publish(notesOf(user), data);
    await user.session.publish('/service/quote', data, { id: `the same for all ${stage}` });
  }
  const hasStage = (data) => JSON.stringify(data).includes(stage);
  for (const user of users)
    for (const channel of [...channelsOf(user), '/inbox', '/service/quote'])
      await user.session.waitFor(`${user.name}'s own on ${channel}`, () => user.session.data(channel).some(hasStage));
}

/** Clients of `user`, who may be nobody, that try every guess on every transport. Streams are tried one at a time. */
async function pry(t, gateway, { pick, shuffle }, { user, other, guesses }) {
  const { token, name } = user ?? {};
  const cursors = other.session.deliveries.flatMap(({ ext }) => ext?.cursor ?? []);
  const session = await openSession(t, gateway, { token, transport: pick(TRANSPORTS) });
  const jsonp = await openJsonp(gateway, { ext: { token }, headers: { Cookie: `access=${other.token}` } });
  for (const client of [session, jsonp]) {
    for (const guess of shuffle(guesses))
      await client.trySubscribe(guess, pick([undefined, { replay: { [guess]: -2 } }, { replay: { [guess]: pick(cursors) } }]));
    await client.trySubscribe('/end');
  }
  for (const guess of guesses) if (guess !== '/service/quote') await session.tryPublish(guess, { sentOn: guess, by: name });

  const streams = [];
  for (const guess of ['/**', '/service/trades', ...shuffle(guesses).slice(0, 6)])
    streams.push(await tryStream(t, gateway, [guess, '/end'], { token, lastEventId: pick([undefined, other.eventId]) }));
  const clients = [session.listen(), jsonp, ...streams.filter(({ status }) => status === 200)];
  return clients.map((client) => ({ name, client }));
}

function isProper(name, { channel, data }) {
  if (channel === '/end') return true;
  if (data.sentOn) return data.sentOn === channel && (channel.startsWith('/open/') || data.by === name);
  const body = channel === '/service/quote' ? JSON.parse(data.slice(data.indexOf('{'))) : data;
  return name !== undefined && body.for === name && !/^\/(open|tagged)\//.test(channel);
}

for (const round of range(ROUNDS)) {
  test(`nobody reaches another's message (seed ${SEED}, round ${round})`, async (t) => {
    const random = randomFrom(`${SEED}/${round}`);
    const victim = `alice${round}`;
    const gateway = await startGateway(t, {
      brokers: { main: broker.settings },
      auth: { jwt: { secret: SECRET, cookie: 'access' } },
      data_dir: 'data',
      limits: { publish_rate: 0 },
      routes: routesFor(random),
    });
    const peer = await broker.openPeer(t);
    await peer.answer('quotes', { copy: random.pick(['correlationId', 'messageId']) });
    const users = await usersFor(random, victim);
    for (const user of users) {
      user.session = (await openSession(t, gateway, { token: user.token, transport: 'websocket' })).listen();
      for (const channel of [...channelsOf(user), '/inbox']) await user.session.subscribe(channel);
    }
    const stream = await tryStream(t, gateway, ['/fills/*', '/service/trades'], { token: users[0].token });
    await sendToAll(peer, users, 'early');
    await stream.receive(2);
    users[0].eventId = stream.events[0].id;

    const watched = users.map(({ name, session }) => ({ name, client: session }));
    const priers = [];
    for (const user of [undefined, ...users]) {
      const other = user === users[0] ? users[1] : users[0];
      priers.push(...(await pry(t, gateway, random, { user, other, guesses: guessesFor(random, users, victim) })));
    }
    await sendToAll(peer, users, 'late');
    await users[0].session.publish('/end', 'end');
    for (const { client } of priers)
      await until('the last message', async () => (await client.poll?.()) ?? client.data('/end').length > 0);

    for (const { name, client } of [...watched, ...priers])
      assert.deepEqual(client.deliveries.filter((message) => !isProper(name, message)), [], `what ${name} received`);
    const replayed = priers.flatMap(({ client }) => client.data()).filter(({ stage }) => stage === 'early');
    assert.ok(replayed.length >= users.length, 'the search reached the histories');
  });
}
