// The books of one route in the fault test: what the broker accepted, what a client got and was told, and the verdict.

/** `[1, 2, 3, 7]` as `[[1, 3], [7, 7]]`. */
function runsOf(numbers) {
  const runs = [];
  for (const n of numbers) {
    if (runs.at(-1)?.[1] === n - 1) runs.at(-1)[1] = n;
    else runs.push([n, n]);
  }
  return runs;
}

function brief(numbers) {
  const runs = runsOf(numbers).map(([from, to]) => (from === to ? from : `${from}-${to}`));
  return runs.slice(0, 8).join(', ') + (runs.length > 8 ? ', ...' : '');
}

/** One sender numbers the messages from 1, and sends them in that order. */
export class Ledger {
  /** The last number that was given out. */
  sent = 0;
  /** The numbers that the sender was told were taken, in rising order. */
  accepted = new Set();
  /** The highest number that has arrived. */
  highest = 0;
  /** How often the client heard that the route's link was down, or lost its session. */
  interruptions = 0;
  /** Until the books are closed, a message past the highest to arrive may still be on its way. */
  closed = false;
  #arrived = new Set();
  #duplicates = 0;
  #highestOn = new Map();
  #late = [];
  #strays = [];
  #warnings = [];
  #wholeBursts = [];
  #trace = [];

  /** A `lossless` route may neither lose a message nor warn of a gap. An `ordered` one keeps each channel's order. */
  constructor({ lossless, ordered }) {
    Object.assign(this, { lossless, ordered });
  }

  /** Gives out the next `count` numbers. */
  take(count = 1) {
    return { from: this.sent + 1, to: (this.sent += count) };
  }

  accept({ from, to }) {
    for (let n = from; n <= to; n++) this.accepted.add(n);
  }

  /** No warning excuses the loss of one of these. */
  expectWhole(burst) {
    this.#wholeBursts.push(burst);
  }

  arrive(data, channel) {
    const n = Number(data);
    if (!(n >= 1 && n <= this.sent)) return void this.#strays.push(data);
    const last = this.#trace.at(-1);
    if (last?.to === n - 1) last.to = n;
    else this.#trace.push({ at: new Date(), from: n, to: n });

    if (this.#arrived.has(n)) return void this.#duplicates++;
    this.#arrived.add(n);
    if (n < this.#highestOn.get(channel)) this.#late.push(n);
    else this.#highestOn.set(channel, n);
    this.highest = Math.max(this.highest, n);
  }

  /** A notice of a gap. It announces only the messages between the delivery before it and the one after it. */
  hearGap(what) {
    this.#warn(what, 0);
  }

  /** A subscribe that did not recover. It also announces the holes in its replay, up to what has been sent by now. */
  hearNotRecovered(what) {
    this.#warn(what, this.sent);
  }

  #warn(what, through) {
    this.#warnings.push({ what, after: this.highest, through });
    this.note(what);
  }

  /** Adds a line to the trace. */
  note(what) {
    this.#trace.push({ at: new Date(), what });
  }

  get #lastDue() {
    return this.closed ? this.sent : this.highest;
  }

  get missing() {
    return [...this.accepted].filter((n) => n <= this.#lastDue && !this.#arrived.has(n));
  }

  /** The missing messages that no warning announced at their place. */
  get unannounced() {
    const places = new Set(this.#warnings.map(({ after }) => after));
    const inReplay = (n) => this.#warnings.some(({ after, through }) => after < n && n <= through);
    const late = new Set(this.#late);
    const silent = [];
    for (let n = 1, before = 0; n <= this.#lastDue; n++) {
      if (this.#arrived.has(n)) before = late.has(n) ? before : n;
      else if (this.accepted.has(n) && !places.has(before) && !inReplay(n)) silent.push(n);
    }
    return silent;
  }

  get counts() {
    return {
      accepted: this.accepted.size,
      missing: this.missing.length,
      unannounced: this.unannounced.length,
      duplicates: this.#duplicates,
      gaps: this.#warnings.length,
    };
  }

  /** Each way in which the route broke its promise, as a sentence. */
  get violations() {
    const inBurst = (n) => this.#wholeBursts.some(({ from, to }) => from <= n && n <= to);
    const numbered = {
      'missing with no warning at their place': this.unannounced,
      'lost on a route that promises no loss': this.lossless ? this.missing : [],
      'lost from a burst that must arrive whole': this.lossless ? [] : this.missing.filter(inBurst),
      'first delivered after a later one': this.ordered ? this.#late.filter((n) => this.accepted.has(n)) : [],
    };
    const found = Object.entries(numbered)
      .filter(([, numbers]) => numbers.length > 0)
      .map(([what, numbers]) => `${numbers.length} ${what}: ${brief(numbers)}`);
    if (this.lossless && this.#warnings.length > 0) {
      const [{ what, after }] = this.#warnings;
      found.push(`${this.#warnings.length} warnings on a route that promises no loss, first after ${after}: ${what}`);
    }
    if (this.#strays.length > 0) found.push(`${this.#strays.length} not meant for this route, first ${this.#strays[0]}`);
    return found;
  }

  /** What the clients got and heard, in order, a line for each run of numbers. */
  get trace() {
    return this.#trace.map(({ at, from, to, what }) => `${at.toISOString()} ${what ?? `${from}-${to}`}\n`).join('');
  }
}
