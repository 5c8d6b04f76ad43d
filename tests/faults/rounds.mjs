// The body of tests/faults/run: a round of the fault test for each broker and form, a few at a time.

import fs from 'node:fs';
import path from 'node:path';

import { Child } from '../e2e/lib/child.mjs';
import { ROOT } from '../e2e/lib/scope.mjs';
import { summarize } from './summary.mjs';

const BROKERS = ['rabbitmq4', 'activemq', 'artemis', 'rabbitmq'];
const FORMS = ['shipped', 'locked'];

function chooseRounds(count, choices) {
  const rounds = choices.flatMap((choice) => {
    const [broker, form] = choice.split(':');
    if (!BROKERS.includes(broker) || (form && !FORMS.includes(form))) {
      console.error(`"${choice}" is none of ${BROKERS.join(', ')}, each with an optional :${FORMS.join(' or :')}`);
      process.exit(2);
    }
    return (form ? [form] : FORMS).map((each) => ({ broker, form: each, name: `${broker}:${each}` }));
  });
  const share = (index) => Math.floor((count + rounds.length - 1 - index) / rounds.length);
  return rounds.map((round, index) => ({ ...round, count: share(index) })).filter((round) => round.count > 0);
}

/** Gives `round` its `report` and `seconds`. */
async function play(round, folder) {
  const { broker, form, count } = round;
  const evidence = path.join(folder, `${broker}-${form}`);
  fs.mkdirSync(evidence, { recursive: true });
  const SEED = `${process.env.SEED ?? 1}-${broker}-${form}`;
  const env = { BROKER: broker, BROKER_FORM: form, FAULTS: count, SEED, EVIDENCE: evidence };
  const began = performance.now();
  round.child = new Child(process.execPath, ['--test-reporter=spec', path.join(ROOT, 'tests/faults/round.mjs')], { env });
  const status = await round.child.ended;
  round.seconds = Math.round((performance.now() - began) / 1000);

  fs.writeFileSync(path.join(evidence, 'round.log'), round.child.output);
  const file = path.join(evidence, 'report.json');
  round.report = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : { faults: {}, routes: {}, violations: [] };
  const { violations } = round.report;
  if (status !== 0 && violations.length === 0) violations.push(`the round ended with ${status}; see its round.log`);
  console.log(`${violations.length > 0 ? 'FAIL' : 'ok  '} ${round.name}, ${round.seconds} s`);
}

const [count, ...choices] = process.argv.slice(2);
const rounds = chooseRounds(Number(count), choices.length > 0 ? choices : BROKERS);
const waiting = [...rounds];
const folder = path.join(ROOT, 'build-logs', `faults-${new Date().toISOString().slice(0, 19).replaceAll(':', '')}`);
console.log(`The counts, logs and traces go to ${folder}`);

// When interrupted, the rounds under way save what they have, and the summary is still printed.
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.removeAllListeners(signal).on(signal, () => {
    waiting.length = 0;
    for (const { child } of rounds) if (child && child.status === undefined) child.signal('SIGTERM');
  });
}

async function playOn() {
  while (waiting.length > 0) await play(waiting.shift(), folder);
}
await Promise.all(Array.from({ length: Number(process.env.JOBS ?? 4) }, playOn));

const summary = summarize(rounds.filter(({ report }) => report));
fs.writeFileSync(path.join(folder, 'summary.md'), summary);
console.log(`\n${summary}`);
process.exitCode = rounds.every(({ report }) => report?.violations.length === 0) ? 0 : 1;
