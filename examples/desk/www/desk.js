// The trading desk's whole conversation with the gateway. Drawing is in market.js and account.js.

import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { find, HEARTBEAT_MS, ignoreRepeatedPresses, randomId, watchState } from '../../common/page.js';
import { describeFill, showFill, showPositions, valuePositions } from './account.js';
import { money, selectedSymbol, showTick } from './market.js';

/** Prices move, so an order or a quote that cannot be sent within this time is given up. */
const DEADLINE = { timeout: 8000 };

const account = setting('account');
const transport = setting('transport');
/** The `ref` of the order that the ticket speaks of, until its fill comes. */
let openOrder = '';

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
const gateway = attach(cometd, {
  token: account ? fetchToken : undefined,
  heartbeat: HEARTBEAT_MS,
  // Acknowledged deliveries travel with the polls, which would leave the event stream nothing to show.
  ack: transport !== 'eventsource',
});
watchState(gateway, cometd);
for (const type of cometd.getTransportTypes()) {
  if (type !== transport && transport !== 'websocket') cometd.unregisterTransport(type);
}

const EVERYTHING_RETAINED = /** @type {const} */ ({ replay: -2 });
gateway.subscribe('/prices/*', ({ data }) => showTick(data, valuePositions), EVERYTHING_RETAINED);
if (account) {
  // The next price or position makes up for a lost one. Nothing makes up for a fill.
  const onGap = () => (find('#missing').hidden = false);
  gateway.subscribe(`/fills/${account}`, ({ data }) => takeFill(data), { ...EVERYTHING_RETAINED, onGap });
  gateway.subscribe(`/positions/${account}`, ({ data }) => showPositions(data));
}
cometd.handshake();

ignoreRepeatedPresses();
find('#send').toggleAttribute('disabled', !account);
find('#sign-in').hidden = Boolean(account);
find('#sign-in').addEventListener('click', ({ target }) => {
  if (target instanceof HTMLButtonElement) change('account', target.value);
});
find('#ticket').addEventListener('submit', async (event) => {
  event.preventDefault();
  const form = new FormData(find('#ticket'));
  const order = { symbol: selectedSymbol(), side: form.get('side'), quantity: Number(form.get('quantity')) };
  find('#actions').toggleAttribute('disabled', true);
  await (event.submitter === find('#send') ? send(order) : quote(order));
  find('#actions').toggleAttribute('disabled', false);
});

/** @param {object} order */
async function send(order) {
  const ref = randomId();
  openOrder = find('#answer').dataset.ref = ref;
  // The fill can overtake the answer to the publish.
  const tell = (/** @type {string} */ text, className = '') => openOrder === ref && answer(text, className);
  tell('Sending your order…');
  try {
    await gateway.publish(`/orders/${account}`, { ...order, ref }, DEADLINE);
    tell('The broker has your order.');
  } catch (/** @type {any} */ error) {
    if (error.outcome === 'refused') tell(`Not sent: ${error.message}.`, 'down');
    else
      tell('No answer: it may still be filled. Wait for Live, and look at your fills before you send it again.', 'down');
  }
}

/** @param {import('./account.js').Fill} fill */
function takeFill(fill) {
  showFill(fill);
  if (fill.ref !== openOrder) return;
  openOrder = '';
  const { label, detail } = describeFill(fill);
  answer(fill.error ? `Not filled. ${fill.error}` : `${label} ${detail}.`, fill.error && 'down');
}

/** @param {object} order */
async function quote(order) {
  openOrder = '';
  answer('Asking for a quote…');
  try {
    const { error, side, quantity, symbol, price } = await gateway.request('/service/quote', order, DEADLINE);
    if (error) answer(error, 'down');
    else answer(`You could ${side} ${quantity} ${symbol} at ${money(price)}, for ${money(quantity * price)} in all.`);
  } catch (/** @type {any} */ error) {
    answer(`No quote: ${error.message}.`, 'down');
  }
}

/**
 * @param {string} text
 * @param {string} [className]
 */
function answer(text, className = '') {
  Object.assign(find('#answer'), { textContent: text, className });
}

/** A real page would ask its identity provider. */
async function fetchToken() {
  const response = await fetch('/tokens.json', { cache: 'no-store' });
  return (await response.json())[account];
}

/**
 * The value of a drop-down list. Each tab keeps its own, so two tabs can be two traders.
 * @param {string} name
 */
function setting(name) {
  const list = /** @type {HTMLSelectElement} */ (find(`#${name}`));
  list.value = sessionStorage.getItem(name) ?? list.value;
  list.addEventListener('change', () => change(name, list.value));
  return list.value;
}

/**
 * @param {string} name
 * @param {string} value
 */
function change(name, value) {
  sessionStorage.setItem(name, value);
  location.reload();
}
