// The fault test: numbered messages flow on every kind of route while things break, and then each route's promise is
// checked. FAULTS says how many times (default: a short round), SEED in which order and at which moments, ONLY of
// which kinds, and EVIDENCE where the counts and logs go. tests/faults/run does long rounds.

import assert from 'node:assert/strict';
import path from 'node:path';

import { ROOT } from '../lib/index.mjs';
import { Chance } from './faults/chance.mjs';
import { Evidence } from './faults/evidence.mjs';
import { FAULTS } from './faults/kinds.mjs';
import { World } from './faults/world.mjs';
import { broker, disruptiveScenario } from './stage.mjs';

const ONLY = process.env.ONLY?.split(',');
const DECK = ONLY ? Object.fromEntries(ONLY.map((name) => [name, FAULTS[name] ?? assert.fail(`no fault is named ${name}`)])) : FAULTS;
const SHORT_ROUND = ONLY ?? Object.keys(FAULTS).filter((name) => !FAULTS[name].isSlow);

async function strike(world, evidence, chance, count) {
  const names = chance.deal(DECK, SHORT_ROUND, count);
  for (const [index, name] of names.entries()) {
    evidence.note(`fault ${index + 1}: ${name}`);
    evidence.count(name);
    const route = await FAULTS[name].strike(world, chance);
    if (route) evidence.note(`that was on the route ${route}`);
    // Now and then the next fault strikes in the midst of recovery.
    const next = FAULTS[names[index + 1]];
    const overlap = index >= SHORT_ROUND.length && next && !next.needsCalm && chance.random() < 0.3;
    await (overlap ? chance.pause() : world.flowsAgain());
  }
}

disruptiveScenario('faults lose nothing silently, and nothing at all on a route that promises so', async (t, stage) => {
  const { FAULTS: count = SHORT_ROUND.length, SEED: seed = 1, EVIDENCE } = process.env;
  const folder = EVIDENCE ?? path.join(ROOT, 'build-logs', `faults-${broker.name}`);
  const world = new World(t);
  const evidence = new Evidence(folder, world);
  const saveOnExit = () => evidence.save();
  process.on('exit', saveOnExit);
  try {
    await world.start(stage);
    await strike(world, evidence, new Chance(seed), Number(count));
    await world.finish();
    evidence.unfinished = undefined;
  } catch (failure) {
    evidence.unfinished = failure.stack;
  }
  process.off('exit', saveOnExit);

  const { routes, violations } = evidence.save();
  for (const [name, counts] of Object.entries(routes)) t.diagnostic(`${name}: ${JSON.stringify(counts)}`);
  assert.ok(violations.length === 0, `${violations.join('\n')}\nThe seed was ${seed}. The evidence is in ${folder}.`);
});
