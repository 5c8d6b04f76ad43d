// examples/work-queue, in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, openPage } from '../lib/browser.mjs';
import { shown, startExample } from './example.mjs';

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

async function add(page, title) {
  await page.getByLabel('Job').fill(title);
  await press(page, 'Add');
}

test('closing a tab in mid-job hands the job to another', async (t) => {
  const example = await startExample(t, 'work-queue/run');
  const browser = await launchBrowser(t);
  const first = await openPage(t, browser, example.url);
  await add(first, 'Sweep');
  await shown(first, '#jobs', 'Sweep');

  const second = await openPage(t, browser, example.url);
  await add(second, 'Dust');
  await shown(second, '#jobs', 'Dust');
  await press(second, 'Done');
  await shown(first, '#progress', 'finished “Dust”');
  assert.equal(await second.locator('#jobs li').count(), 0);

  // The session's expiry is far beyond this test's patience, so only the page's goodbye can pass it.
  await first.close({ runBeforeUnload: true });
  await shown(second, '#jobs', 'Sweep');

  await press(second, 'Give back');
  await shown(second, '#progress', 'gave back “Sweep”');
  await shown(second, '#jobs', 'Sweep');
  await press(second, 'Reject');
  await add(second, 'Polish');
  await shown(second, '#jobs', 'Polish');
  assert.deepEqual(await second.locator('#jobs .title').allTextContents(), ['Polish']);
});
