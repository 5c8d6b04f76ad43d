// Checks of the benchmark itself, for the toy run.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { HOST, openSession, openSubscriber, request, ROOT, tempDir } from '../../e2e/lib/index.mjs';
import { PAGES, publish } from './report.mjs';
import { Results } from './results.mjs';
import { caption } from './runs.mjs';
import { SERVERS } from './servers.mjs';
import { faultsOf } from './stage.mjs';
import { targets } from './targets.mjs';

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

/** The generator expects two documents. One comes as another generator sent it, and one with its last word changed. */
export async function checkDocuments(stage) {
  const server = await SERVERS.cometgw.start(stage);
  const crowd = { transport: 'websocket', clients: 1, rooms: 1, documents: true };
  const source = await stage.attach('source', server, { ...crowd, prefix: 'source', publishers: 1 });
  const copier = await openSubscriber(stage, server.gateway, '/source/0');
  source.check(await source.publish(0.02, 100));
  const [first, second] = await copier.receive(2);
  assert.equal(JSON.stringify(first).length, 1500);

  const { load } = await stage.attach('copy', server, crowd);
  await load.ask('expect 2 0');
  const publisher = await openSession(stage, server.gateway);
  for (const data of [{ ...second, text: second.text.replace(/.$/, '#') }, first, second])
    await publisher.publish('/chat/0', data);
  assert.equal(faultsOf(await load.next()), '1 damaged');
}

/** A target is met only by a figure within it, from a gateway that kept up; and two runs are told apart. */
export function checkTargets() {
  const entry = (workload, name, cpuUs, unsent) => {
    const run = { date: `day ${workload}`, command: 'run' };
    return { workload, transport: 'websocket', name, run, windows: [{ cpuUs: [cpuUs], delivered: 1, unsent }] };
  };
  const ours = [entry('A', 'cometgw', 75), entry('B', 'cometgw', 71), entry('A', 'cometgw-no-uring', 10, 1)];
  const results = new Results([...ours, entry('A', 'bun', 100), entry('B', 'bun', 100)]);
  const [, , usual, withoutUring] = targets(results)[0].split('\n');
  assert.equal(usual, '| WebSocket, over Bun | 0.75 (0.75) met | 0.71 (0.7) **missed** | not measured (1) |');
  assert.match(withoutUring, /0\.10 \(0\.95\) \*\*missed\*\*: fell behind \| not measured/);
  assert.match(caption([...results.found]), /From 2 runs.*On day B: B\. On day A: A\./);
}

/** Fills a copy of the page, to show that a complete run leaves no section or figure out. */
export function checkReport(stage, { entries }) {
  // The toy run has neither `--baseline` nor `--profile`, so the gateway's own entries stand in.
  const ours = entries.filter(({ name }) => name === 'cometgw');
  const profiled = entries.map((entry) => ({ ...entry, profile: [['kernel', 100]] }));
  const results = new Results([...profiled, ...ours.map((entry) => ({ ...entry, name: 'baseline' }))]);
  const [page] = PAGES;
  const root = tempDir(stage, { [page]: fs.readFileSync(path.join(ROOT, page)) });
  publish(root, results);
  const lines = fs.readFileSync(path.join(root, page), 'utf8').split('\n');
  assert.deepEqual(
    lines.filter((line) => /Not measured|NaN|undefined/.test(line)),
    [],
  );
}
