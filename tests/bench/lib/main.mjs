// Runs the stages that the plan asks for, the most telling first, and saves each as it ends.

import path from 'node:path';

import { ROOT } from '../../e2e/lib/index.mjs';
import { comparison } from './against.mjs';
import { runAmf } from './amf.mjs';
import { runBrokered } from './brokered.mjs';
import { runBusyRooms, runQuietRooms } from './chat.mjs';
import { checkDocuments, checkLedger, checkReport, checkTargets } from './checks.mjs';
import { table } from './format.mjs';
import { runIdentity } from './identity.mjs';
import { runPersistence } from './persistence.mjs';
import { readPlan } from './plan.mjs';
import { BUILD } from './programs.mjs';
import { asText, publish, RESULTS } from './report.mjs';
import { Results } from './results.mjs';
import { describeRun } from './runs.mjs';
import { runScaling } from './scaling.mjs';
import { storm } from './sections.mjs';
import { Stage } from './stage.mjs';
import { runStorm } from './storm.mjs';
import { identityRows } from './targets.mjs';
import { ALL, PLAIN, SECURE } from './transports.mjs';

const plan = readPlan(process.argv.slice(2));
const thisRun = describeRun(plan.command);
const outcomes = [];

const STAGES = [
  { workloads: ['A', 'E'], transports: ALL, run: runBusyRooms },
  { workloads: ['B'], transports: ALL, run: runQuietRooms },
  { workloads: ['C', 'D', 'F'], run: runBrokered },
  { workloads: ['amf'], run: runAmf },
  { workloads: ['storm'], transports: SECURE, run: runStorm },
  { workloads: ['identity'], transports: PLAIN, run: runIdentity },
  { workloads: ['persistence'], run: runPersistence },
  { workloads: ['scaling'], transports: PLAIN, run: runScaling },
];

/** A stage that fails leaves no figures, and the run goes on with the next. */
async function perform(stage, work) {
  try {
    await work(stage);
  } catch (failure) {
    stage.fail(failure.message);
  }
  await stage.close();
  outcomes.push(stage.failures);
  if (stage.failures.length > 0) return [];
  return stage.entries.filter(({ windows }) => windows.length > 0).map((entry) => ({ ...entry, run: thisRun }));
}

function describePair(results) {
  const names = results.entries.slice(0, 2).map(({ name }) => name);
  const tables = [comparison(results.entries.filter(({ workload }) => workload !== 'storm')), ...storm(results, names)];
  if (plan.against === 'identity') tables.push(table(['Measure', 'Result (target: at most)'], identityRows(results)));
  return tables.filter(Boolean).join('\n\n');
}

const fresh = new Results();
const saved = Results.load(path.join(ROOT, RESULTS));

for (const { workloads, transports, run } of plan.reportOnly ? [] : STAGES) {
  if (!workloads.some((workload) => plan.workloads.includes(workload))) continue;
  for (const transport of transports?.filter((each) => plan.transports.includes(each)) ?? [undefined]) {
    const entries = await perform(new Stage(plan, workloads, transport), run);
    for (const results of [fresh, saved]) results.replace(entries);
    fresh.save(path.join(BUILD, 'last-run.jsonl'));
    if (plan.publishes) publish(ROOT, saved);
  }
}

if (plan.reportOnly) publish(ROOT, saved);
else if (plan.against) console.log(`\n${describePair(fresh)}\n`);
else if (!plan.toy) console.log(`\n${asText(fresh)}\n`);

if (plan.command === 'tests/bench/run toy') {
  await perform(new Stage(plan, ['ledger']), checkLedger);
  await perform(new Stage(plan, ['ledger of documents']), checkDocuments);
  await perform(new Stage(plan, ['targets']), checkTargets);
  await perform(new Stage(plan, ['report']), (stage) => checkReport(stage, fresh));
}

const failed = outcomes.filter((failures) => failures.length > 0);
for (const failure of failed.flat()) console.log(`FAILED ${failure}`);
if (!plan.reportOnly) console.log(`${outcomes.length - failed.length} passed, ${failed.length} failed`);
process.exitCode = failed.length > 0 ? 1 : 0;
