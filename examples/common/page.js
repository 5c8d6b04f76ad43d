// What the examples' pages share.

/**
 * The first element that matches, which must exist.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, root = document) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return /** @type {T} */ (element);
}

/**
 * Writes each text into the element of its class, and returns `root`.
 * @param {HTMLElement} root
 * @param {Record<string, unknown>} texts
 */
export function fill(root, texts) {
  for (const [name, text] of Object.entries(texts)) find(`.${name}`, root).textContent = String(text);
  return root;
}

/**
 * A filled copy of a `<template>`.
 * @param {string} selector
 * @param {Record<string, unknown>} texts
 */
export function stamp(selector, texts) {
  const template = /** @type {HTMLTemplateElement} */ (find(selector));
  return fill(find('*', document.importNode(template.content, true)), texts);
}

/** How often a page asks for a sign of life. It stops calling a silent connection Live after 1.5 times this. */
export const HEARTBEAT_MS = 2000;

const STATE_WORDS = { connecting: 'Connecting', live: 'Live', interrupted: 'Interrupted', offline: 'Reconnecting' };

/**
 * @param {keyof typeof STATE_WORDS} state
 * @param {string} [detail]
 */
export function showState(state, detail = '') {
  const separator = state === 'live' ? ' over ' : ': ';
  find('#status').textContent = STATE_WORDS[state] + (detail && separator + detail);
  find('#status').dataset.live = String(state === 'live');
}

/**
 * Keeps the helper's state on the screen.
 * @param {import('../../gateway/client/cometgw.js').Gateway} gateway
 * @param {import('cometd').CometD} cometd
 */
export function watchState(gateway, cometd) {
  gateway.onState((state, reason) => showState(state, state === 'live' ? cometd.getTransport()?.type : reason));
}

/** 32 random hex digits. `crypto.randomUUID` would need HTTPS, away from localhost. */
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');

/** Makes a double click, or a key that is held down, press a button once. Its first press may be answered by then. */
export function ignoreRepeatedPresses() {
  addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && event.preventDefault());
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', onClick, { capture: true });
}
