// Figures and names as the manual prints them.

const NAMES = {
  'long-polling': 'long-polling',
  websocket: 'WebSocket',
  'long-polling-tls': 'long-polling, TLS',
  'websocket-tls': 'WebSocket, TLS',
  'long-polling-bare': 'long-polling, bare',
  eventsource: '`eventsource`',
  stream: 'plain stream',
  'gateway-stomp': 'STOMP',
  'gateway-amf': 'streaming AMF',
  cometgw: 'cometgw',
  'cometgw-2': 'cometgw, two workers',
  'cometgw-no-uring': 'cometgw, no io_uring',
  'cometgw-compressed': 'cometgw, compressed',
  'bun-compressed': 'Bun, compressed',
  'centrifugo-compressed': 'Centrifugo, compressed',
  blazeds: 'BlazeDS',
  bun: 'Bun',
  centrifugo: 'Centrifugo',
  cometd: 'CometD',
  faye: 'Faye',
  nchan: 'Nchan',
  floor: 'floor',
};

export const nameOf = (key) => NAMES[key] ?? key;

/** Three significant digits: the machine's noise is larger than the next one. */
export const figure = (value) =>
  Number.isFinite(value) ? value.toLocaleString('en-US', { maximumSignificantDigits: 3 }) : '–';

export const times = (ratio) => (Number.isFinite(ratio) ? ratio.toFixed(2) : '–');

/** The word for whether a target was met. */
export const verdict = (met) => (met ? 'met' : '**missed**');

/** A heading that ends in a colon starts a column of numbers. Rows that are falsy are left out. */
export function table(headings, rows) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  const filled = rows.filter(Boolean);
  if (filled.length === 0) return '';
  const rule = `|${headings.map((heading) => (heading.endsWith(':') ? '--:' : '---')).join('|')}|`;
  return [line(headings.map((heading) => heading.replace(/:$/, ''))), rule, ...filled.map(line)].join('\n');
}
