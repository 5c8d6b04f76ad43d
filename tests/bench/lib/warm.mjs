// Warm-up. On two busy cores a JVM compiles for a minute or more, and until then it costs up to three times as much.

import fs from 'node:fs';

/** The share of a core under which a compiler counts as finished. */
const QUIET = 0.03;

/** A JVM's compiler threads last as long as it does, so the sum only grows. */
function compilerMs(pid) {
  const read = (thread, name) => fs.readFileSync(`/proc/${pid}/task/${thread}/${name}`, 'utf8');
  const nanoseconds = fs.readdirSync(`/proc/${pid}/task`).map((thread) => {
    try {
      return /^C\d Compiler/.test(read(thread, 'comm')) ? Number.parseInt(read(thread, 'schedstat'), 10) : 0;
    } catch {
      return 0; // another thread, which has ended
    }
  });
  return nanoseconds.reduce((sum, each) => sum + each) / 1e6;
}

/**
 * Repeats `work` until process `pid` compiles no more, or for the plan's `warmUp` seconds. Once, if it is no JVM.
 * Resolves to whether it has finished.
 */
export async function warm(stage, pid, work) {
  const deadline = performance.now() + 1000 * stage.plan.warmUp;
  for (;;) {
    const [began, before] = [performance.now(), compilerMs(pid)];
    await work();
    const share = (compilerMs(pid) - before) / (performance.now() - began);
    if (share < QUIET || stage.plan.toy) return true;
    if (performance.now() < deadline) continue;
    stage.say(`still compiling on ${share.toFixed(2)} cores after the warm-up`);
    return false;
  }
}
