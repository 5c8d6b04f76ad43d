// Which client is run on which transport. The tests loop over this, and docs/clients.md is checked against it.

export const COLUMNS = ['websocket', 'eventsource', 'long-polling', 'cross-origin-long-polling', 'callback-polling'];

const ANYWHERE = ['same-origin', 'cross-origin'];

/** For each transport, where the page may come from. */
export const IN_BROWSER = [
  {
    name: 'CometD 9, in Chromium',
    library: 'cometd',
    transports: { websocket: ANYWHERE, 'long-polling': ANYWHERE, 'callback-polling': ANYWHERE },
  },
  {
    name: 'CometD 9 with the helper, in Chromium',
    library: 'helper',
    transports: { websocket: ANYWHERE, eventsource: ANYWHERE, 'long-polling': ANYWHERE },
  },
  {
    name: 'CometD 3.1, in Chromium',
    library: 'cometd3',
    transports: { websocket: ANYWHERE, 'long-polling': ANYWHERE },
  },
  {
    name: 'Faye 1.5, in Chromium',
    library: 'faye',
    transports: {
      websocket: ANYWHERE,
      eventsource: ['same-origin'],
      'long-polling': ['same-origin'],
      'cross-origin-long-polling': ['cross-origin'],
      'callback-polling': ANYWHERE,
    },
  },
];

const transports = ['websocket', 'long-polling'];

export const UNDER_NODE = [
  { name: 'CometD 9, under Node', library: 'cometd', version: 9, transports },
  { name: 'CometD 3.1, under Node', library: 'cometd', version: 3, transports },
  { name: 'Faye 1.5, under Node', library: 'faye', transports },
];

export const JAVA = { name: 'CometD 9, Java', transports };
export const PYTHON = { name: 'aiocometd-ng 0.5, Python', transports };
