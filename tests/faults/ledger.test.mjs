// The fault test's verdict, on made-up books: it must excuse exactly what the promise excuses.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Ledger } from '../e2e/brokers/faults/ledger.mjs';

/** Each step of `story` is a number that arrives, `gap`, `unrecovered`, or `send`, which has five more accepted. */
function verdict(story, { lossless = false, wholeBurst } = {}) {
  const ledger = new Ledger({ lossless, ordered: true });
  const acts = {
    send: () => ledger.accept(ledger.take(5)),
    gap: () => ledger.hearGap('gap'),
    unrecovered: () => ledger.hearNotRecovered('unrecovered'),
  };
  for (const step of story.split(' ')) (acts[step] ?? (() => ledger.arrive(step, '/news')))();
  if (wholeBurst) ledger.expectWhole(wholeBurst);
  ledger.closed = true;
  return ledger.violations.join('; ');
}

test('a gap excuses only the hole that it stands in', () => {
  assert.equal(verdict('send 1 2 gap 5'), '');
  assert.equal(verdict('send 1 gap 2 5'), '2 missing with no warning at their place: 3-4');
  assert.equal(verdict('send 1 2 4 gap 5'), '1 missing with no warning at their place: 3');
  assert.equal(verdict('send 1 gap 3 4'), '1 missing with no warning at their place: 5');
});

test('a replay that did not recover excuses its own holes, and none before or after', () => {
  assert.equal(verdict('send 1 unrecovered 2 5'), '');
  assert.equal(verdict('send 1 3 unrecovered 4 5'), '1 missing with no warning at their place: 2');
  assert.equal(verdict('send 1 unrecovered 2 5 send 6 8 9 10'), '1 missing with no warning at their place: 7');
});

test('nothing excuses a loss on a lossless route or in a burst', () => {
  assert.equal(verdict('send 1 2 2 3 4 5', { lossless: true }), '');
  assert.match(verdict('send 1 2 gap 5', { lossless: true }), /^2 lost on a route that promises no loss: 3-4/);
  assert.match(verdict('send 1 2 gap 5', { wholeBurst: { from: 4, to: 5 } }), /^1 lost from a burst.*: 4$/);
});

test('a needless warning, a late message and a stray one are faults', () => {
  assert.match(verdict('send 1 2 gap 3 4 5', { lossless: true }), /^1 warnings on a route that promises no loss/);
  assert.match(verdict('send 1 3 2 4 5'), /^1 first delivered after a later one: 2$/);
  assert.match(verdict('send 1 2 unwanted 3 4 5'), /^1 not meant for this route/);
});
