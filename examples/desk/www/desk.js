// The trading desk's whole conversation with the gateway. Drawing is in market.js and account.js.

import { AckExtension, CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { find, reasonOf, watchConnection } from '../../common/page.js';
import { showFill, showPositions, valuePositions } from './account.js';
import { money, selectedSymbol, showTick } from './market.js';

const account = setting('account');
const transport = setting('transport');

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
// Acknowledged deliveries travel with the polls, which would leave the event stream nothing to show.
if (transport !== 'eventsource') cometd.registerExtension('ack', new AckExtension());
const gateway = attach(cometd, { token: account ? fetchToken : undefined, onNotice: watchConnection(cometd) });
for (const type of cometd.getTransportTypes()) {
  if (type !== transport && transport !== 'websocket') cometd.unregisterTransport(type);
}

const EVERYTHING_RETAINED = /** @type {const} */ ({ replay: -2 });
gateway.subscribe('/prices/*', ({ data }) => showTick(data, valuePositions), EVERYTHING_RETAINED);
if (account) {
  gateway.subscribe(`/fills/${account}`, ({ data }) => showFill(data), EVERYTHING_RETAINED);
  gateway.subscribe(`/positions/${account}`, ({ data }) => showPositions(data));
}
cometd.handshake();

find('#send').toggleAttribute('disabled', !account);
find('#sign-in').hidden = Boolean(account);
find('#sign-in').addEventListener('click', ({ target }) => {
  if (target instanceof HTMLButtonElement) change('account', target.value);
});
find('#ticket').addEventListener('submit', (event) => {
  event.preventDefault();
  const form = new FormData(find('#ticket'));
  const order = { symbol: selectedSymbol(), side: form.get('side'), quantity: Number(form.get('quantity')) };
  if (event.submitter === find('#send')) send(order);
  else quote(order);
});

/** @param {object} order */
function send(order) {
  cometd.publish(`/orders/${account}`, order, ({ successful, error }) => {
    if (successful) answer('The broker has your order.');
    // Only a refusal is certain: after a time-out or a lost reply, the order may have got through.
    else if (error && !error.startsWith('504')) answer(`Not sent: ${reasonOf(error)}.`, 'down');
    else answer('No answer. Look at your fills before you send it again.', 'down');
  });
}

/** @param {object} order */
function quote(order) {
  cometd.remoteCall('quote', order, ({ data, error }) => {
    if (!data) return answer(`No quote: ${reasonOf(error)}.`, 'down');
    if (data.error) return answer(data.error, 'down');
    const { side, quantity, symbol, price } = data;
    answer(`You could ${side} ${quantity} ${symbol} at ${money(price)}, for ${money(quantity * price)} in all.`);
  });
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
