// Waiting for things to happen. A test never sleeps and hopes: it waits for a condition, with a deadline.

import { setTimeout as sleep } from 'node:timers/promises';

/** The default deadline. It only turns a hang into a failure, so it is generous. */
export const PATIENCE_MS = 20_000;

const timedOut = (what, timeout) => new Error(`waited ${timeout} ms for ${typeof what === 'function' ? what() : what}`);

/**
 * Calls `probe` until it gives something truthy, and resolves to that. An exception ends the wait at once.
 * `what` completes "waited for ..."; as a function it can describe the last state.
 */
export async function until(what, probe, { timeout = PATIENCE_MS, interval = 20 } = {}) {
  const deadline = performance.now() + timeout;
  for (;;) {
    const late = performance.now() > deadline;
    const result = await probe();
    if (result) return result;
    if (late) throw timedOut(what, timeout);
    await sleep(interval);
  }
}

/** The outcome of `promise`, or a failure if it has none by the deadline. */
export function within(what, promise, { timeout = PATIENCE_MS } = {}) {
  const failure = timedOut(what, timeout); // made here, so that its stack shows the caller
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, timeout, failure);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Returns `promise`, which may now be awaited later or never: its failure is no unhandled rejection. */
export function inBackground(promise) {
  promise.catch(() => {});
  return promise;
}

/** `[0, 1, ..., count - 1]`, or what `make` gives for each of those. */
export const range = (count, make = (index) => index) => Array.from({ length: count }, (_, index) => make(index));
