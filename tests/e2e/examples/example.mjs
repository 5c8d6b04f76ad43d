// Runs an example as a user would: by its one command.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { BINARY, defer, freePort, ROOT, startChild, tempDir } from '../lib/index.mjs';

/** A first run fetches Java libraries. */
const START = { timeout: 600_000 };

const childrenOf = (pid) => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);

/**
 * Resolves to `{url, output, interrupt}` once the example has printed its URL. `interrupt` is Ctrl-C, and checks
 * that nothing is left; the end of the scope does it otherwise.
 */
export async function startExample(scope, command, ...args) {
  const temporary = tempDir(scope);
  const env = { COMETGW: BINARY, PORT: await freePort(), TMPDIR: temporary };
  const child = startChild(scope, path.join(ROOT, 'examples', command), args, { env, cwd: temporary });
  await child.waitForOutput(/Ctrl-C stops/, START);

  async function interrupt() {
    const started = childrenOf(child.pid);
    assert.ok(started.length >= 2, 'a broker and a gateway are running');
    process.kill(-child.pid, 'SIGINT');
    assert.equal(await child.waitForExit({ timeout: 60_000 }), 0, child.output);
    assert.deepEqual(
      started.filter((pid) => fs.existsSync(`/proc/${pid}`)),
      [],
    );
    assert.deepEqual(fs.readdirSync(temporary), []);
    assert.doesNotMatch(child.output, /Sanitizer|runtime error:/);
  }

  let interrupted;
  const interruptOnce = () => (interrupted ??= interrupt());
  defer(scope, interruptOnce);
  return { url: child.stdout.match(/http:\S+/)[0], output: child.stdout, interrupt: interruptOnce };
}

/** Waits until an element that matches `selector` shows `text`. */
export const shown = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
