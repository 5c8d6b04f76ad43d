// Drives helper-page.js in Chromium.

import fs from 'node:fs';
import path from 'node:path';

import { chromium } from 'playwright-core';

import { openPage } from '../lib/browser.mjs';
import { defer, findProgram, inBackground, ROOT, tempDir, until, within } from '../lib/index.mjs';

/** A folder for the gateway's `static`, with the page and the stock client. */
export function makeSite(scope) {
  const site = tempDir(scope, { 'index.html': '<!doctype html><script type="module" src="page.js"></script>' });
  fs.copyFileSync(new URL('helper-page.js', import.meta.url), path.join(site, 'page.js'));
  fs.cpSync(path.join(ROOT, 'node_modules/cometd'), path.join(site, 'vendor'), { recursive: true });
  return site;
}

/** Chromium with its back-forward cache, which Playwright turns off. Go back with `history.back()`, not `goBack`. */
export async function launchCachingBrowser(scope) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome'),
    args: ['--disable-gpu', '--no-proxy-server'],
    ignoreDefaultArgs: ['--disable-back-forward-cache'],
  });
  defer(scope, () => browser.close());
  return browser;
}

class HelperPage {
  constructor(page, options) {
    Object.assign(this, { page, options });
  }

  start() {
    return this.page.evaluate((options) => window.start(options), this.options);
  }

  async reload() {
    await this.page.reload();
    await this.start();
  }

  /** Another tab of the same browser. */
  async openTab() {
    const tab = new HelperPage(await this.page.context().newPage(), this.options);
    await tab.page.goto(this.page.url());
    await tab.start();
    return tab;
  }

  /** Resolves to the subscription's `ready`. */
  subscribe(channel, options) {
    const ready = this.page.evaluate((args) => window.subscribe(...args), [channel, options]);
    return within(`an answer to the subscribe to ${channel}`, ready);
  }

  unsubscribe(channel) {
    return this.page.evaluate((name) => window.subscriptions[name].unsubscribe(), channel);
  }

  /** Resolves to `{outcome}`, which is accepted, refused or unknown, with the `data` or the `code` and `message`. */
  call(method, ...args) {
    const ended = this.page.evaluate(([name, all]) => window.outcomeOf(window.gateway[name](...all)), [method, args]);
    return inBackground(within(`the end of a ${method}`, ended));
  }

  publish(...args) {
    return this.call('publish', ...args);
  }

  /** Waits for the state, and resolves to its reason. */
  async reaches(state) {
    let now;
    const read = () => this.page.evaluate(() => [window.gateway.state, window.gateway.reason]);
    await until(() => `the state ${state}, not ${now}`, async () => (now = await read())[0] === state);
    return now[1];
  }

  /** What the page has recorded. */
  seen() {
    return this.page.evaluate(() => window.seen);
  }

  /** Resolves to the record, once `holds` is true of it. */
  async waitFor(what, holds) {
    let seen;
    const state = () => `${what}; the page has ${JSON.stringify({ ...seen, deliveries: seen.deliveries.slice(-3) })}`;
    await until(state, async () => holds((seen = await this.seen())), { interval: 50 });
    return seen;
  }

  /** Waits until the gateway has taken the subscription that many times. */
  subscribed(channel, times) {
    const taken = ({ replies }) => replies.filter((reply) => reply.subscription === channel && reply.successful);
    return this.waitFor(`subscription ${times} to ${channel}`, (seen) => taken(seen).length >= times);
  }

  /** Waits for a delivery whose data is `last`, and resolves to all the data. */
  async receiveThrough(last) {
    const { deliveries } = await this.waitFor(last, (seen) => seen.deliveries.some(({ data }) => data === last));
    return deliveries.map(({ data }) => data);
  }
}

/**
 * Opens the site of `target`, a gateway or a relay, and starts a handshake. The options are the helper's, and
 * `url`, `transport`, CometD's `configuration`, `stockAck` (before or after), and `prepare(page)`, which runs first.
 */
export async function openHelperPage(scope, browser, target, { token, prepare, ...options } = {}) {
  const page = await openPage(scope, browser, `${target.origin}/`);
  if (token) await page.exposeFunction('token', token);
  await prepare?.(page);
  const helper = new HelperPage(page, options);
  await helper.start();
  return helper;
}
