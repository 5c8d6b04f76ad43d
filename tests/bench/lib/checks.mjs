// Checks of the benchmark itself, for the toy run.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { HOST, request, ROOT, tempDir } from '../../e2e/lib/index.mjs';
import { PAGES, publish } from './report.mjs';
import { SERVERS } from './servers.mjs';
import { faultsOf } from './stage.mjs';

/** The generator expects messages 0 and 1, and gets one fault of each kind instead. */
export async function checkLedger(stage) {
  const floor = await SERVERS.floor.start(stage);
  const { load } = await stage.attach('floor', floor, { transport: 'websocket', clients: 1, rooms: 1, payload: 16 });
  await load.ask('expect 2 0');
  for (const chat of ['@@0'.padEnd(16, 'x'), '@@0'.padEnd(16, 'x'), '@@7'.padEnd(16, 'x'), '@@1xx']) {
    const body = JSON.stringify([{ channel: '/chat/0', data: { chat } }]);
    await request(`http://${HOST}:${floor.port}/cometd`, { body });
  }
  assert.equal(faultsOf(await load.next()), '1 missing, 1 duplicates, 1 misrouted, 1 damaged');
}

/** Fills a copy of the page, to show that a complete run leaves no section or figure out. */
export function checkReport(stage, results) {
  const [page] = PAGES;
  const root = tempDir(stage, { [page]: fs.readFileSync(path.join(ROOT, page)) });
  publish(root, results);
  const lines = fs.readFileSync(path.join(root, page), 'utf8').split('\n');
  assert.deepEqual(
    lines.filter((line) => /Not measured|NaN|undefined/.test(line)),
    [],
  );
}
