// The desk and both chat pages, in Chromium, through seeded faults, while orders are sent and lines are typed.
//   FAULTS   how many; default: one of each kind      SEED   varies their order and length      BROKER   or rabbitmq

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Chance } from '../brokers/faults/chance.mjs';
import { launchBrowser } from '../lib/browser.mjs';
import { defer, inBackground, ROOT, until } from '../lib/index.mjs';
import { RESTART, saysLive, shown, startExample } from './example.mjs';
import { startNetwork } from './network.mjs';
import { openScreen } from './screen.mjs';

/** A page may say Live for 3 s into a silence: one and a half heartbeats. The rest is for a busy machine. */
const NOTICED_MS = 3000 + 2000;
const TICK_MS = 700;

const each = (items, action) => Promise.all(items.map(action));
const count = (items) => items.reduce((counts, item) => ({ ...counts, [item]: (counts[item] ?? 0) + 1 }), {});

/** Each strikes the desk and the chat at once. */
const FAULTS = {
  'gateway killed': { weight: 2, strike: (world) => world.restart('gateway', 'SIGKILL') },
  'gateway stopped': { weight: 1, strike: (world) => world.restart('gateway', 'SIGTERM') },
  'broker restarted': {
    weight: 2,
    strike: (world) => world.restart('broker', world.chance.inTurn('broker', ['SIGKILL', 'SIGTERM'])),
  },
  'silent drop': { weight: 2, strike: (world) => world.dropSilently() },
  'replies lost': { weight: 2, strike: (world) => world.loseReplies() },
  'pages reloaded': { weight: 1, strike: (world) => world.reload() },
};

class World {
  /** When each page could not receive: `{screen, fault, from, to}`. */
  outages = [];
  typed = [];
  fault = '';
  #turn = Promise.resolve();

  static async start(t, chance, broker) {
    const [desk, chat] = await each(['demo', 'chat/run'], async (command) => {
      const example = await startExample(t, command, broker);
      return { example, network: await startNetwork(t, example) };
    });
    const browser = await launchBrowser(t);
    const open = async (name, url) => ({ name, ...(await openScreen(t, browser, url)) });
    desk.screens = [await open('desk', desk.network.url)];
    chat.screens = [await open('cometd', chat.network.url), await open('faye', `${chat.network.url}faye.html`)];
    await desk.screens[0].page.getByRole('button', { name: 'alice' }).click();
    await shown(desk.screens[0].page, '#positions', 'Cash');
    const screens = [...desk.screens, ...chat.screens];
    return Object.assign(new World(), { chance, sites: [desk, chat], screens, desk: screens[0], chats: chat.screens });
  }

  /** The user does one thing at a time. */
  #inTurn(action) {
    const done = this.#turn.then(action);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Types a line on each chat page, and buys a share unless the ticket is busy. Resolves to the lines. */
  act() {
    return this.#inTurn(async () => {
      await this.desk.page.evaluate(() => {
        const form = document.querySelector('#ticket');
        form.quantity.value = 1;
        if (document.querySelector('#prices [aria-pressed=true]')) form.querySelector('#send').click();
      });
      return each(this.chats, async ({ name, page }) => {
        const text = `${name} ${this.typed.length}`;
        this.typed.push(text);
        await page.getByLabel('Message').fill(text);
        await page.keyboard.press('Enter');
        return text;
      });
    });
  }

  reload() {
    return this.#inTurn(() => each(this.screens, ({ page }) => page.reload()));
  }

  /** `begin(site)` starts an outage, and gives the function that ends it. It lasts until every page has noticed. */
  async #outage(begin, meanwhile) {
    const begun = await each(this.sites, async (site) => ({ site, end: await begin(site), from: Date.now() }));
    await this.act();
    const hasNoticed = ({ of }) => !of('status').at(-1).live;
    await until(`the pages to stop saying Live (${this.fault})`, () => this.screens.every(hasNoticed));
    await meanwhile();
    await each(begun, async ({ site, end, from }) => {
      const now = Date.now();
      const to = (await end()) ?? now;
      for (const screen of site.screens) this.outages.push({ screen, fault: this.fault, from, to });
    });
  }

  restart(part, signal) {
    const opensMeanwhile = part === 'broker' && this.chance.random() < 0.3;
    return this.#outage(
      ({ example }) => example.stop(part, signal),
      () => (opensMeanwhile ? this.reload() : this.#linger()),
    );
  }

  dropSilently() {
    return this.#outage(
      ({ network }) => network.drop(),
      () => this.#linger(),
    );
  }

  /** Some outages outlast an order's deadline. The first few are short, for the sake of the short form. */
  #linger() {
    const isLong = this.chance.random() < 0.25 && this.outages.length > 4 * this.screens.length;
    return isLong ? sleep(9000) : this.chance.pause();
  }

  /** Mostly too short for a page to notice the silence. */
  async loseReplies() {
    const ends = this.sites.map(({ network }) => network.loseReplies());
    await this.act();
    await sleep(200 + 1500 * this.chance.random());
    for (const end of ends) end();
  }

  /** Every page says Live, and shows that it is: by a line from each chat page, and a price that moves. */
  async recover() {
    await each(this.screens, ({ page }) => saysLive(page));
    for (const text of await this.act()) {
      const isShown = ({ of }) => of('line').some((line) => line.text === text);
      await until(`"${text}" on both pages (${this.fault})`, () => this.chats.every(isShown), RESTART);
    }
    const prices = async () => String(await this.desk.page.locator('#prices .price').allTextContents());
    const before = await prices();
    await until(`prices to move (${this.fault})`, async () => (await prices()) !== before, RESTART);
  }
}

/** Returns the longest time, by fault, for which a page went on saying Live. */
function checkStatus({ outages }) {
  const longest = {};
  for (const { screen, fault, from, to } of outages) {
    const statuses = screen.of('status');
    const during = statuses.filter(({ time }) => time > from && time < to);
    const saidLive = statuses.findLast(({ time }) => time <= from).live;
    const noticed = saidLive ? during.find(({ live }) => !live).time : from;
    assert.ok(noticed - from <= NOTICED_MS, `${screen.name} said Live for ${noticed - from} ms (${fault})`);
    const relapse = during.find(({ live, time }) => live && time > noticed);
    assert.ok(!relapse, `${screen.name} said Live again ${relapse?.time - from} ms into ${to - from} ms (${fault})`);
    longest[fault] = Math.max(longest[fault] ?? 0, noticed - from);
  }
  return longest;
}

function assertOnceInEachLoad(screen, kind, field) {
  const repeated = Object.entries(count(screen.of(kind).map((event) => `${event.load} ${event[field]}`)));
  assert.deepEqual(
    repeated.filter(([, times]) => times > 1),
    [],
    `${screen.name} showed a ${kind} twice`,
  );
}

const CLAIMS = {
  accepted: /^(The broker has|Bought)/,
  refused: /^Not sent/,
  unknown: /^No answer/,
  'cut off by a reload': /^Sending/,
};

/** The queue is in order, so once a last order is filled, all that the broker had are. */
async function checkOrders({ desk }) {
  await desk.page.getByRole('button', { name: 'Send order' }).click(RESTART);
  await shown(desk.page, '#answer', 'Bought');
  const last = await desk.page.locator('#answer').getAttribute('data-ref');
  await until('the record of the last fill', () => desk.of('fill').some(({ ref }) => ref === last));

  const filled = new Set(desk.of('fill').map(({ ref }) => ref));
  const outcomes = [];
  for (const ref of new Set(desk.of('answer').map(({ ref }) => ref))) {
    const said = desk
      .of('answer')
      .filter((answer) => answer.ref === ref)
      .map(({ text }) => text);
    const claim = ['refused', 'unknown', 'accepted', 'cut off by a reload'].find((name) =>
      said.some((text) => CLAIMS[name].test(text)),
    );
    if (said.some((text) => CLAIMS.accepted.test(text)))
      assert.ok(filled.has(ref), `an accepted order was not filled: ${said}`);
    if (claim === 'refused') assert.ok(!filled.has(ref), `a refused order was filled: ${said}`);
    outcomes.push(`${claim}, ${filled.has(ref) ? 'filled' : 'not filled'}`);
  }
  assertOnceInEachLoad(desk, 'fill', 'ref');
  assert.deepEqual([...new Set(desk.of('fill').map(({ text }) => text))], ['Bought']);

  // Each order buys one share, so the account counts the fills, whatever the page made of them.
  const shares = async () =>
    (await desk.page.locator('#positions .detail').allTextContents()).reduce(
      (sum, text) => sum + (parseInt(text) || 0),
      0,
    );
  await until(`${filled.size} shares`, async () => (await shares()) >= filled.size);
  assert.equal(await shares(), filled.size);
  return count(outcomes);
}

function checkLines({ chats, typed }) {
  const [room, ...others] = chats.map(({ of }) => [...new Set(of('line').map(({ text }) => text))]);
  for (const other of others) assert.deepEqual(other, room, 'the pages show different rooms');
  for (const screen of chats) {
    const own = (texts) => texts.filter((text) => text.startsWith(screen.name));
    assert.deepEqual(
      own(room),
      own(typed).filter((text) => room.includes(text)),
      'lines are not in the order of their typing',
    );
    assertOnceInEachLoad(screen, 'line', 'text');
    for (const load of new Set(screen.of('line').map(({ load }) => load))) {
      let lines = screen
        .of('line')
        .filter((line) => line.load === load)
        .map(({ text }) => text);
      // The last 50 messages may start between a line and its repeat.
      if (lines[0] !== room[0]) lines = lines.slice(10);
      const start = room.indexOf(lines[0]);
      assert.deepEqual(lines, room.slice(start, start + lines.length), `${screen.name} left out or reordered lines`);
    }
  }
  const fates = chats.flatMap(({ of }) => of('fate'));
  const outcomes = typed.map((text) => {
    const said = fates.filter((fate) => fate.text === text).map(({ fate }) => fate.split(' (')[0]);
    if (said.includes('Sent')) assert.ok(room.includes(text), `"${text}" was sent and not shown`);
    if (said.includes('Not sent')) assert.ok(!room.includes(text), `"${text}" was shown, and called not sent`);
    return `${said[0]?.toLowerCase() ?? 'cut off by a reload'}, ${room.includes(text) ? 'shown' : 'not shown'}`;
  });
  return count(outcomes);
}

/** For whoever looks into a failure: the faults, and all that each page showed, in the order of time. */
function keepTimeline(faults, { screens }) {
  const events = screens.flatMap(({ name, of }) => of().map((event) => ({ page: name, ...event })));
  const lines = [...faults, ...events].sort((a, b) => a.time - b.time).map((event) => `${JSON.stringify(event)}\n`);
  fs.mkdirSync(`${ROOT}build-logs`, { recursive: true });
  fs.writeFileSync(`${ROOT}build-logs/examples-faults-${BROKER}.jsonl`, lines.join(''));
}

const { SEED = '1', BROKER = 'activemq' } = process.env;
const kinds = Object.keys(FAULTS);
const total = Number(process.env.FAULTS ?? kinds.length);

test(`the desk and the chat tell the truth through ${total} faults on ${BROKER}, seed ${SEED}`, async (t) => {
  const chance = new Chance(SEED);
  const faults = chance.deal(FAULTS, kinds, total);
  const world = await World.start(t, chance, BROKER);
  const timeline = [];
  defer(t, () => keepTimeline(timeline, world));
  await world.recover();

  let acting = true;
  defer(t, () => (acting = false));
  const keepActing = async () => {
    for (; acting; await sleep(TICK_MS)) await world.act();
  };
  const user = inBackground(keepActing());
  for (const [index, name] of faults.entries()) {
    world.fault = name;
    timeline.push({ time: Date.now(), fault: name });
    if (process.env.FAULTS) console.log(`${index + 1}: ${name}`);
    await FAULTS[name].strike(world);
    await world.recover();
  }
  acting = false;
  await user;
  await world.recover();

  t.diagnostic(`faults: ${JSON.stringify(count(faults))}`);
  t.diagnostic(`orders: ${JSON.stringify(await checkOrders(world))}`);
  t.diagnostic(`lines: ${JSON.stringify(checkLines(world))}`);
  t.diagnostic(`longest ms of a false Live: ${JSON.stringify(checkStatus(world))}`);
  t.diagnostic(`gap warnings in the chat: ${world.chats.flatMap(({ of }) => of('gap')).length}`);
});
