// A record of all that an example's page has shown, across its reloads.

import { openPage } from '../lib/browser.mjs';

/** Runs in the page, before its scripts. */
function observe() {
  const load = performance.timeOrigin;
  const record = (kind, details) => window.record({ kind, load, time: Date.now(), ...details });
  const textIn = (row, selector) => row.querySelector(selector)?.textContent;
  const recorders = {
    status: (node) => record('status', { live: node.textContent.startsWith('Live') }),
    answer: (node, { dataset }) => record('answer', { ref: dataset.ref, text: node.textContent }),
    fills: (row) => record('fill', { ref: row.dataset.ref, text: textIn(row, '.label') }),
    lines: (row) => (row.matches('.warning') ? record('gap') : record('line', { text: textIn(row, '.text') })),
  };
  new window.MutationObserver((changes) => {
    for (const { target, addedNodes, removedNodes } of changes) {
      for (const node of addedNodes) recorders[target.id]?.(node, target);
      if (target.matches?.('.fate'))
        record('fate', { text: textIn(target.parentNode, '.text'), fate: target.textContent });
      if (target.id === 'outbox')
        for (const row of removedNodes) record('fate', { text: textIn(row, '.text'), fate: 'Sent' });
    }
  }).observe(document, { childList: true, subtree: true });
}

/** Resolves to `{page, of}`. `of(kind)` lists the events of a kind, or all, each with its page `load` and its `time`. */
export async function openScreen(scope, browser, url) {
  const events = [];
  const page = await openPage(scope, browser, 'about:blank');
  await page.exposeFunction('record', (event) => void events.push(event));
  await page.addInitScript(observe);
  await page.goto(url);
  return { page, of: (kind) => events.filter((event) => !kind || event.kind === kind) };
}
