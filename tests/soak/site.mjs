// The gateway that the soak visits: a route of every kind, and limits small enough to be reached.

import { randomBytes } from 'node:crypto';

import { SignJWT } from 'jose';

const SECRET = randomBytes(32).toString('hex');

const open = { subscribe: 'anyone', publish: 'anyone' };

/** Each `edition` changes a rule of one route and the link of another, but not the number of links. */
export const routes = (edition) => [
  { channel: '/local/**', ...open },
  { channel: '/prices/{n}', topic: 'prices.{n}', ...open, persistence: 'memory', history: { messages: 100 } },
  { channel: '/news/{n}', topic: 'news.{n}', ...open, persistence: 'durable', history: { messages: 100 } },
  { channel: '/paced/{n}', topic: 'paced.{n}', ...open, max_rate: 1 + (edition % 2) },
  { channel: '/moving/{n}', topic: `moving${edition % 2}.{n}`, ...open },
  { channel: '/exact/{n}', topic: 'exact.{n}', ...open, links: 'exact' },
  { channel: '/jobs/{n}', queue: 'jobs.{n}', ...open, ttl: '10s' },
  { channel: '/inbox', queue: 'inbox.{user}', subscribe: 'users', publish: 'users', ttl: '10s' },
  { channel: '/service/unanswered', queue: 'unanswered', publish: 'anyone', reply: { timeout: '1s' } },
];

/** Each is followed by a number below CHANNELS_EACH. */
export const TOPICS = ['/prices', '/news', '/paced', '/moving', '/exact'];
export const FAMILIES = [...TOPICS, '/jobs'];
export const CHANNELS_EACH = 3;

export const settings = (broker) => ({
  admin: true,
  data_dir: 'data',
  session: { timeout: '2s', expiry: '8s' },
  limits: { message_size: '100KB', queue_size: '500KB' },
  auth: { jwt: { secret: SECRET } },
  brokers: { main: broker.settings },
  routes: routes(0),
});

export function tokenFor(user, seconds) {
  const claims = new SignJWT({ sub: user }).setProtectedHeader({ alg: 'HS256' });
  return claims.setExpirationTime(`${seconds}s`).sign(Buffer.from(SECRET));
}
