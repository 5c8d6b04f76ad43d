// Pages move among gateways that come and go, while two producers publish.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { cutOff } from '../e2e/fleet/members.mjs';
import { range, until } from '../e2e/lib/index.mjs';
import { Fleet, makeMany, SLOW } from './fleet.mjs';
import { Page } from './page.mjs';

const PAGES_A_CHANNEL = 60;
const PAUSE_MS = 400;
/** A gateway vouches for a subscription that has had no message once it has been attached for this long. */
const MARGIN_MS = 10_500;
const PRESENCE_MS = 5000;

const latest = { messages: 10_000, on_subscribe: 'latest' };
const ROUTES = [
  { channel: '/news/{n}', topic: 'news.{n}', history: { messages: 10_000 } },
  { channel: '/price/{n}', topic: 'price.{n}', history: latest },
  { channel: '/ticker/{n}', topic: 'ticker.{n}', history: latest, max_rate: 1 },
  { channel: '/room/{n}', presence: true },
].map((route) => ({ subscribe: 'users', ...route }));

/** Counts up on each channel, in bursts of up to three. */
class Producer {
  /** The last number that the broker has taken, by channel. */
  sent = new Map();
  count = 0;

  constructor(peer, index, channels) {
    Object.assign(this, { peer, index, channels });
  }

  async send(channel) {
    const number = (this.sent.get(channel) ?? 0) + 1;
    const text = JSON.stringify({ producer: this.index, number });
    await this.peer.send({ topic: channel.slice(1).replace('/', '.'), text, persistent: false });
    this.sent.set(channel, number);
    this.count++;
  }

  /** Both go round the channels in the same order, so that their messages cross. */
  start() {
    let isRunning = true;
    const loop = async () => {
      for (let turn = 0; isRunning; turn++) {
        for (let burst = 0; burst <= turn % 3; burst++) await this.send(this.channels[(turn * 7) % this.channels.length]);
        await sleep(PAUSE_MS);
      }
    };
    const running = loop();
    return () => {
      isRunning = false;
      return running;
    };
  }
}

class Trial {
  pages = [];
  closed = [];
  #opened = 0;

  constructor(fleet, producers, channelCount) {
    Object.assign(this, { fleet, producers, channelCount });
  }

  /** Every fifth page is another tab of the user before it. */
  async open() {
    const index = this.#opened++;
    const user = index - Number(index % 5 === 4);
    const n = index % this.channelCount;
    const channels = { news: `/news/${n}`, price: `/price/${n}`, ticker: `/ticker/${n}` };
    const page = new Page(this.fleet, index, `user-${user}`, { ...channels, room: `/room/${user % (2 * this.channelCount)}` });
    this.pages.push(page);
    await page.ready;
    // Whatever is sent from here on is owed. One message may be on its way already.
    const [news] = page.readings;
    news.owedAfter = this.producers.map(({ sent }) => (sent.get(news.channel) ?? 0) + 1);
  }

  /** One page in a hundred makes way for another. */
  async churn() {
    const leaving = this.pages.splice(0, Math.ceil(this.pages.length / 100));
    this.closed.push(...leaving);
    await Promise.all(leaving.flatMap((page) => [page.close(), this.open()]));
  }

  allLive() {
    const away = () => this.pages.filter((page) => !page.isLiveOn(this.fleet.ready));
    const what = () => `${away().length} pages to be live, as one that is ${away()[0].helper.state}: ${away()[0].helper.reason}`;
    return until(what, () => away().length === 0, SLOW);
  }

  /** Resolves to the milliseconds until every page shows who is truly in its room. */
  async timePresence() {
    const began = performance.now();
    const truth = new Map();
    for (const { room, user } of this.pages) truth.set(room, (truth.get(room) ?? new Set()).add(user));
    const isRight = ({ room, online }) => online?.length === truth.get(room).size && online.every((user) => truth.get(room).has(user));
    await until('presence to agree', () => this.pages.every(isRight), SLOW);
    return Math.round(performance.now() - began);
  }

  /** With the producers stopped: each sends once more on every channel, and every page gets that. */
  async catchUp() {
    for (const producer of this.producers) for (const channel of producer.channels) await producer.send(channel);
    const hasLast = ({ channel, last }) => this.producers.some(({ sent }, producer) => last[producer] === sent.get(channel));
    const hasAll = ({ channel, last }) => this.producers.every(({ sent }, producer) => last[producer] === sent.get(channel));
    const behind = () => this.pages.filter(({ readings }) => !readings.every((each) => (each.lossless ? hasAll : hasLast)(each)));
    await until(() => `${behind().length} pages to get the last messages`, () => behind().length === 0, SLOW);
  }

  tally() {
    const readings = [...this.pages, ...this.closed].flatMap((page) => page.readings);
    const sum = (field) => readings.reduce((total, reading) => total + reading[field], 0);
    const untold = readings.filter(({ missed, gaps }) => missed && !gaps).length;
    return { missed: sum('missed'), repeated: sum('repeated'), wentBack: sum('wentBack'), gaps: sum('gaps'), untold };
  }

  /** Runs `disturb` while the producers publish. */
  async during(disturb) {
    const stops = this.producers.map((producer) => producer.start());
    try {
      await disturb();
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
    await this.catchUp();
    return this.tally();
  }
}

const CHANGES = {
  restart: async (fleet) => fleet.add(await fleet.removeOldest('SIGTERM')),
  kill: async (fleet) => fleet.add(await fleet.removeOldest('SIGKILL')),
  'scale-up': async (fleet, round) => {
    await fleet.add(`extra-${round}`);
    await fleet.removeOldest('SIGTERM');
  },
};

async function cutFor(ms, gateways) {
  const mends = await Promise.all(gateways.map(cutOff));
  await sleep(ms);
  mends.forEach((mend) => mend());
}

export async function tryMoves(t, broker, { pages, rounds }) {
  const fleet = new Fleet(t, broker, ROUTES);
  const channelCount = Math.ceil(pages / PAGES_A_CHANNEL);
  const channels = ['news', 'price', 'ticker'].flatMap((kind) => range(channelCount, (n) => `/${kind}/${n}`));
  const producers = await Promise.all(range(2, async (index) => new Producer(await broker.openPeer(t), index, channels)));
  await Promise.all(range(3, (index) => fleet.add(`gateway-${index}`)));
  await sleep(MARGIN_MS);
  const trial = new Trial(fleet, producers, channelCount);

  const presenceMs = [];
  const settle = async (what) => {
    await trial.allLive();
    await trial.churn();
    presenceMs.push(await trial.timePresence());
    console.log(`${what}: presence agreed after ${presenceMs.at(-1)} ms; ${JSON.stringify(trial.tally())}`);
  };
  let round = 0;
  const change = async (name) => {
    await CHANGES[name](fleet, ++round);
    await settle(`${round}, ${name}`);
  };
  const figures = {};
  try {
    await makeMany(pages, () => trial.open());
    figures.moves = await trial.during(async () => {
      while (round < rounds) await change(Object.keys(CHANGES)[round % 3]);
    });
    figures.oneCut = await trial.during(async () => {
      await cutFor(3000, [fleet.ready[0]]);
      await settle('one link cut');
      await cutOff(fleet.ready[0]);
      await sleep(3000);
      await change('kill');
    });
    figures.allCut = await trial.during(async () => {
      await cutFor(3000, fleet.ready);
      await settle('every link cut');
      await change('restart');
    });
    t.diagnostic(`${trial.pages.filter(({ transport }) => transport === 'websocket').length} pages end on a WebSocket, and the rest poll`);
  } finally {
    await makeMany(trial.pages.length, (index) => trial.pages[index].close());
  }

  const sessions = [...trial.pages, ...trial.closed].reduce((sum, page) => sum + page.sessions, 0);
  t.diagnostic(`${pages} pages, ${sessions} sessions, ${producers[0].count + producers[1].count} messages`);
  for (const [phase, tally] of Object.entries(figures)) t.diagnostic(`by the end of ${phase}: ${JSON.stringify(tally)}`);
  t.diagnostic(`presence agreed within ${Math.max(...presenceMs)} ms of each quiet spell`);
  assert.deepEqual(figures.moves, { missed: 0, repeated: 0, wentBack: 0, gaps: 0, untold: 0 });
  assert.equal(figures.allCut.wentBack, 0, 'pages that went back to an older value, with links cut');
  assert.ok(figures.allCut.missed > 0, 'with every link cut, some message is lost');
  assert.deepEqual([figures.oneCut.untold, figures.allCut.untold], [0, 0], 'pages that missed one, and heard no gap');
  assert.ok(Math.max(...presenceMs) <= PRESENCE_MS);
}
