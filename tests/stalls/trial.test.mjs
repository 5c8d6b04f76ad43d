// The verdict of a trial: each thing that a row must not do makes it miss.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { until } from '../e2e/lib/index.mjs';
import { hoard } from './rows/subscriptions.mjs';
import { Trial } from './trial.mjs';

/** The misses of a row that does `harm` to its gateway. */
async function missesOf(harm) {
  const { misses } = await new Trial().run(async (trial) => {
    const gateway = await trial.startGateway({ routes: [] });
    await trial.watch(gateway);
    await harm(gateway);
  });
  return misses.join('\n');
}

describe('a row misses', { concurrency: true }, () => {
  test('if its gateway pauses', async () => {
    const misses = await missesOf(async ({ child }) => {
      child.signal('SIGSTOP');
      await sleep(1500);
      child.signal('SIGCONT');
    });
    assert.match(misses, /the p99 of the bystander's messages is/);
    assert.match(misses, /the bystander missed \d+ of \d+ probes/);
  });

  test('if publishes are accepted and not delivered', async () => {
    const misses = await missesOf(async (gateway) => {
      await gateway.reload({ routes: [{ channel: '/bystander', publish: 'anyone' }] });
      await until('the reload', () => gateway.metric('cometgw_reloads_total'));
    });
    assert.match(misses, /the bystander missed \d+ of \d+ messages: it never arrived/);
  });

  test('if its gateway outgrows the cap', async () => {
    const trial = await new Trial({ capMegabytes: 128 }).run((each) => hoard(each, [200, '1GB']));
    assert.match(trial.misses.join('\n'), /ended with SIGABRT/);
    assert.ok(trial.peakMegabytes > 0 && trial.peakMegabytes < 128, `a peak of ${trial.peakMegabytes} MB`);
  });
});
