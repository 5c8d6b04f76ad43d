// Headless Chromium, driven by Playwright.

import { chromium } from 'playwright-core';

import { findProgram } from './child.mjs';
import { defer } from './scope.mjs';
import { PATIENCE_MS } from './wait.mjs';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
];

/** Starts the Chromium that CHROMIUM names, or the one on PATH. It is slow to start: keep one for a whole file. */
export async function launchBrowser(scope) {
  const executablePath = process.env.CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  defer(scope, () => browser.close());
  return browser;
}

/**
 * Opens `url` in a profile of its own, which accepts self-signed certificates. The options are those of
 * `browser.newContext`; `page.context().newPage()` is a second tab. An uncaught exception in any of the
 * profile's pages fails the test.
 */
export async function openPage(scope, browser, url, options) {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, ...options });
  const uncaught = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on('weberror', (event) => uncaught.push(event.error()));
  defer(scope, async () => {
    await context.close();
    if (uncaught.length > 0) throw new Error(`uncaught in the page: ${uncaught[0].stack}`);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}
