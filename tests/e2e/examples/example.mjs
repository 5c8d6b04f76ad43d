// Runs an example as a user would: by its one command.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { BINARY, defer, freePort, isListening, ROOT, startChild, tempDir, until } from '../lib/index.mjs';

/** A first run fetches Java libraries. */
const START = { timeout: 600_000 };
/** A broker starts slowly on a busy machine. */
export const RESTART = { timeout: 120_000 };

const childrenOf = (pid) => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);

/** Empty once the process is gone. */
function readProc(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

const commandOf = (pid) => readProc(pid, 'cmdline').split('\0');
const hasEnded = (pid) => /^$|State:\tZ[^]*Threads:\t1\n/.test(readProc(pid, 'status'));

/**
 * Resolves once the example has printed its URL, to `{url, port, output, file}`, where `file` is the gateway's, and to:
 *   interrupt()         Ctrl-C. It checks that nothing is left; the end of the scope does it otherwise
 *   stop(part, signal)  ends the `broker` or the `gateway`, and resolves to a function that lets the script start it
 *                       again. That function resolves to the last time at which the part's port was closed
 *   pauseBackEnd()      freezes the desk's back end, until the function that it returns is called
 */
export async function startExample(scope, command, ...args) {
  const temporary = tempDir(scope);
  const env = { COMETGW: BINARY, PORT: await freePort(), TMPDIR: temporary };
  const child = startChild(scope, path.join(ROOT, 'examples', command), args, { env, cwd: temporary });
  await child.waitForOutput(/Ctrl-C stops/, START);

  const ports = { gateway: env.PORT, broker: Number(child.output.match(/amqp:\S+:(\d+)/)[1]) };

  async function stop(part, signal = 'SIGKILL') {
    const announcement = `to restart the ${part}: kill (\\d+)\n`;
    const [, pid] = [...child.output.matchAll(new RegExp(announcement, 'g'))].at(-1);
    const from = child.output.length;
    child.signal('SIGSTOP');
    process.kill(Number(pid), signal);
    await until(`the ${part} to end`, () => hasEnded(pid), RESTART);
    return async () => {
      let closedAt = Date.now();
      child.signal('SIGCONT');
      const isOpen = async () => {
        const now = Date.now();
        if (await isListening(ports[part])) return true;
        closedAt = now;
        return child.assertRunning();
      };
      await until(`the ${part} to listen again`, isOpen, { ...RESTART, interval: 100 });
      await child.waitForOutput(new RegExp(announcement), { from });
      return closedAt;
    };
  }

  function pauseBackEnd() {
    const pid = Number(childrenOf(child.pid).find((pid) => commandOf(pid).includes('Desk')));
    const resume = () => fs.existsSync(`/proc/${pid}`) && process.kill(pid, 'SIGCONT');
    process.kill(pid, 'SIGSTOP');
    defer(scope, resume);
    return resume;
  }

  async function interrupt() {
    child.signal('SIGCONT');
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
  const folder = fs.readdirSync(temporary).find((name) => name.startsWith('cometgw-example'));
  const file = path.join(temporary, folder, 'cometgw.yaml');
  const [url] = child.stdout.match(/http:\S+/);
  return { url, port: env.PORT, output: child.stdout, file, interrupt: interruptOnce, stop, pauseBackEnd };
}

/** Waits until an element that matches `selector` shows `text`. */
export const shown = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

export const saysLive = (page) => page.locator('#status', { hasText: /^Live/ }).waitFor(RESTART);
export const saysNotLive = (page) => page.locator('#status', { hasNotText: /^Live/ }).waitFor();

/** Fails if the page scrolls sideways on the narrowest of phones. */
export async function assertFitsPhone(page) {
  await page.setViewportSize({ width: 320, height: 640 });
  const overflowing = await page.evaluate(() =>
    [...document.querySelectorAll('html, section, ol, ul')]
      .filter((box) => box.scrollWidth > box.clientWidth)
      .map((box) => `${box.id || box.localName} is ${box.scrollWidth} px wide`),
  );
  assert.deepEqual(overflowing, []);
}

/** As a hand does it: the second click comes after the page has had its answer to the first. */
export async function doubleClick(button, betweenClicks) {
  const { mouse } = button.page();
  await button.click();
  await betweenClicks();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}
