// Links on demand by the thousand, beside a bystander whose messages go through the same broker.

import { startBroker } from '../../e2e/lib/broker.mjs';
import { startRelay, until } from '../../e2e/lib/index.mjs';
import { channels, count, isTaken, openClient } from '../clients.mjs';
import { now } from '../measure.mjs';
import { OPEN } from '../trial.mjs';

const RECONNECT_MS = 2000;
const LINKS = { timeout: 120_000, interval: 200 };

const exactRoute = (name) => ({ channel: `/${name}/{n}`, topic: `${name}.{n}`, links: 'exact', ...OPEN });

function startOn(trial, main, limits = {}) {
  const routes = [exactRoute('many'), exactRoute('other')];
  return trial.startGateway({ brokers: { main }, limits, routes, bystander: { topic: 'bystander' } });
}

const secondsSince = (began) => `${((now() - began) / 1000).toFixed(1)} s`;

/** Subscribes, again after each 503, and resolves to the number of tries. */
async function insist(client, subscription) {
  const message = { channel: '/meta/subscribe', subscription };
  let tries = 0;
  await until(
    'a subscribe to get no 503',
    async () => ++tries && isTaken(await client.send(message, LINKS), 503),
    LINKS,
  );
  return tries;
}

/** One session subscribes to 1,000 exact channels at once. Then it swaps them for new ones, again and again. */
const exact = (name) => async (trial) => {
  const gateway = await startOn(trial, (await startBroker(trial, name)).settings);
  const client = await openClient(trial, gateway);
  const batch = (round) => channels(`/many/${round}-`, trial.size(1000, 20));
  await trial.watch(gateway, { joins: '/other' });
  const began = now();
  const tries = await insist(client, batch(0));
  trial.expect(
    `${count(batch(0).length)} channels take ${secondsSince(began)} and ${tries} ${tries > 1 ? 'tries' : 'try'}`,
  );

  const end = now() + trial.size(8000, 0);
  let round = 0;
  do {
    await client.unsubscribe(batch(round));
    isTaken(await client.send({ channel: '/meta/subscribe', subscription: batch(++round) }, LINKS), 503);
  } while (now() < end);
  trial.expect(`then ${round} ${round > 1 ? 'swaps' : 'swap'} of them all`);
};

/** Five sessions ask for all of a route's `max_links`. The bystander's new sessions need links of the same route. */
async function linksPerSession(trial) {
  const [share, wanted] = trial.size([100, 1000], [10, 50]);
  const gateway = await startOn(trial, (await startBroker(trial)).settings, { links_per_session: share });
  await trial.watch(gateway, { joins: '/many' });
  let taken = 0;
  for (let session = 0; session < 5; session++) {
    const client = await openClient(trial, gateway);
    taken += wanted * isTaken(await client.trySubscribe(channels(`/many/${session}-`, wanted)), 429);
    for (let n = 0; n < wanted; n += 10)
      taken += 10 * isTaken(await client.trySubscribe(channels(`/many/${session}-${n}-`, 10)), 429);
  }
  trial.expect(
    `5 sessions get ${count(taken)} links, with \`links_per_session: ${share}\``,
    taken === 5 * share,
    5 * share,
  );
}

/**
 * The connection to the broker is cut under 5,000 links. The bystander's own links go with it, so the time counts from
 * the new connection to its first message that is accepted and delivered. From then on it is judged as in any row.
 */
const reconnect = (name) => async (trial) => {
  const broker = await startBroker(trial, name);
  const relay = await startRelay(trial, broker);
  const gateway = await startOn(trial, { ...broker.settings, url: relay.url });
  const links = () => gateway.metric('cometgw_broker_links');
  const [each, step] = trial.size([1000, 100], [10, 10]);
  for (let session = 0; session < 5; session++) {
    const client = await openClient(trial, gateway);
    for (let n = 0; n < each; n += step) await insist(client, channels(`/many/${session}-${n}-`, step));
  }
  await trial.watch(gateway);

  const [linked, connections, from, cut] = [await links(), relay.accepted, gateway.log.length, now()];
  relay.cut();
  await until('a new connection', () => relay.accepted > connections, { interval: 1 });
  const connected = now();
  trial.countFrom = connected + RECONNECT_MS;
  await until(`all ${linked} links to be back`, async () => (await links()) >= linked, LINKS);
  const allBack = secondsSince(connected);

  const { messages } = await trial.samples();
  const works = Math.min(...messages.filter(({ due, error }) => due > cut && !error).map(({ due, ms }) => due + ms));
  trial.countFrom = works;
  const finding = `a publish and a standing route work ${count(works - connected)} ms after the reconnect, and the bystander counts from then`;
  trial.expectSpeed(finding, works - connected <= RECONNECT_MS, `${count(RECONNECT_MS)} ms`);
  trial.expect(`all ${count(5 * each)} links are back after ${allBack}`, works < Infinity, 'that messages flow again');
  const blame = /^.*memory.*/m.exec(gateway.log.slice(from));
  if (blame) trial.misses.push(`the log blames the broker's memory: ${blame[0]}`);
};

const onEach = (stem, row, brokers) => Object.fromEntries(brokers.map((name) => [`${stem}:${name}`, row(name)]));

export const rows = {
  'share:links_per_session': linksPerSession,
  ...onEach('exact', exact, ['activemq', 'rabbitmq4']),
  ...onEach('reconnect', reconnect, ['activemq', 'artemis', 'rabbitmq', 'rabbitmq4']),
};
