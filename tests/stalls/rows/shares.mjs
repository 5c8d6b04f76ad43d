// One user, address or session asks for all that it can, against the limit on its share.

import { range } from '../../e2e/lib/index.mjs';
import { AUTH, channels, count, isTaken, openClient, tokenOf } from '../clients.mjs';
import { now } from '../measure.mjs';
import { OPEN } from '../trial.mjs';

const BATCH = 100;

const tally = (replies) => replies.filter((reply) => isTaken(reply, 429)).length;

/** Each of these asks for BATCH things, and resolves to how many it got. */
const ASKS = {
  async handshakes(client) {
    return tally(await Promise.all(range(BATCH, () => client.handshake())));
  },
  async publishes(client) {
    return tally(await client.sendBatch(range(BATCH, (data) => ({ channel: '/rooms/busy', data }))));
  },
  async subscriptions(client) {
    const names = channels('/rooms/', BATCH);
    if (!isTaken(await client.trySubscribe(names), 429)) return 0;
    await client.unsubscribe(names);
    return BATCH;
  },
};

/** One user's `sockets` ask without a pause: 100,000 times, and for five seconds at least. */
const flood =
  (key, limit, what, sockets = 1) =>
  async (trial) => {
    const gateway = await trial.startGateway({
      auth: AUTH,
      limits: { [key]: limit },
      routes: [{ channel: '/rooms/*', ...OPEN }],
    });
    await trial.watch(gateway, { joins: '/rooms' });
    const [began, token] = [now(), await tokenOf('mallory')];
    const [leastAsked, leastMs] = trial.size([100_000, 5000], [5000, 0]);
    let [asked, taken] = [0, 0];
    async function askOn() {
      const client = await openClient(trial, gateway, { token });
      for (; asked < leastAsked || now() < began + leastMs; asked += BATCH) {
        const got = await ASKS[what](client);
        taken += got;
      }
    }
    await Promise.all(range(sockets, askOn));

    // A rate allows a burst of one second's worth.
    const seconds = (now() - began) / 1000;
    const most = key.includes('rate') ? limit * (seconds + 1) : limit;
    const finding = `${count(taken)} of ${count(asked)} ${what} succeed in ${seconds.toFixed(1)} s, with \`${key}: ${limit}\``;
    trial.expect(finding, taken > 0 && taken <= most, `1 to ${count(most)}`);
  };

export const rows = {
  'share:sessions_per_user': flood('sessions_per_user', 100, 'handshakes'),
  'share:sessions_per_address': flood('sessions_per_address', 100, 'handshakes'),
  'share:handshake_rate_per_address': flood('handshake_rate_per_address', 100, 'handshakes'),
  'share:publish_rate_per_user': flood('publish_rate_per_user', 500, 'publishes', 10),
  'share:subscribe_rate': flood('subscribe_rate', 500, 'subscriptions'),
};
