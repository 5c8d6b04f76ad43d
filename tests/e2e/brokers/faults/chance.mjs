// The fault test's random choices, which repeat themselves for the same seed.

import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { range } from '../../lib/index.mjs';

export class Chance {
  #calls = 0;
  #turns = new Map();

  constructor(seed) {
    this.seed = seed;
  }

  random = () => createHash('sha256').update(`${this.seed} ${this.#calls++}`).digest().readUInt32BE() / 2 ** 32;

  /** Lets a fault last for a moment. */
  pause = () => sleep(50 + 250 * this.random());

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  /** Each call with the same `key` gives the next of `items`, so that none is left out. */
  inTurn(key, items) {
    const turn = this.#turns.get(key) ?? 0;
    this.#turns.set(key, turn + 1);
    return items[turn % items.length];
  }

  /** `count` names of `faults`: first each of `opening`, and then from shuffled decks that hold each `weight` times. */
  deal(faults, opening, count) {
    const dealt = [...opening];
    const deck = Object.entries(faults).flatMap(([name, { weight }]) => range(weight, () => name));
    while (dealt.length < count) {
      const shuffled = deck.map((name) => ({ name, place: this.random() })).sort((a, b) => a.place - b.place);
      dealt.push(...shuffled.map(({ name }) => name));
    }
    return dealt.slice(0, count);
  }
}
