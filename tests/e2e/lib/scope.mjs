// Who ends what. Whatever the harness starts belongs to a scope: a test's `t`, or `fileScope()`.

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';

/** The root of the repository. */
export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

const cleanups = new WeakMap();

async function unwind(stack) {
  const failures = [];
  while (stack.length > 0) {
    try {
      await stack.pop()();
    } catch (failure) {
      failures.push(failure);
    }
  }
  if (failures.length > 0) throw failures[0];
}

function stackOf(scope) {
  if (!cleanups.has(scope)) {
    const stack = [];
    cleanups.set(scope, stack);
    scope.after(() => unwind(stack));
  }
  return cleanups.get(scope);
}

/** Runs `cleanup` when the scope ends, newest first. One that throws fails the test, and the rest still run. */
export function defer(scope, cleanup) {
  stackOf(scope).push(cleanup);
}

/** A scope that lasts until a file's last test ends. Call it, and await what it holds, above the first test. */
export function fileScope() {
  const scope = { after };
  stackOf(scope);
  return scope;
}

/** A new folder that goes with the scope. `files` maps relative names to contents. */
export function tempDir(scope, files = {}) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'cometgw-test-'));
  defer(scope, () => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(dir, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  }
  return dir;
}
