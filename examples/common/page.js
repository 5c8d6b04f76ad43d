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

/**
 * @param {string} text
 * @param {boolean} [live]
 */
export function showStatus(text, live = false) {
  find('#status').textContent = text;
  find('#status').dataset.live = String(live);
}

/**
 * Shows the state of the way to the gateway, and from there to the broker. Returns the helper's `onNotice`.
 * @param {import('cometd').CometD} cometd
 */
export function watchConnection(cometd) {
  const interrupted = new Set();
  let connected = false;
  let refusal = '';
  const show = () => {
    if (refusal) showStatus(`Refused: ${refusal}`);
    else if (!connected) showStatus('Reconnecting');
    else if (interrupted.size > 0) showStatus('Waiting for the broker');
    else showStatus(`Live over ${cometd.getTransport()?.type}`, true);
  };
  cometd.addListener('/meta/handshake', ({ successful, error }) => {
    // A gateway that is stopping, or busy, is only a reason to try again.
    refusal = error && !/^(429|503):/.test(error) ? reasonOf(error) : '';
    connected = false;
    interrupted.clear();
    if (!successful) show();
  });
  cometd.addListener('/meta/connect', ({ successful }) => {
    connected = successful === true;
    show();
  });
  return (/** @type {import('../../gateway/client/cometgw.js').Notice} */ { event, channel, error }) => {
    if (event === 'interrupted') interrupted.add(channel);
    if (event === 'resumed') interrupted.delete(channel);
    if (event === 'refused') refusal = reasonOf(error);
    show();
  };
}

/**
 * The words of a Bayeux error, which reads `code:arguments:words`.
 * @param {string} [error]
 */
export function reasonOf(error = '::the gateway cannot be reached') {
  return error.split(':').slice(2).join(':');
}
