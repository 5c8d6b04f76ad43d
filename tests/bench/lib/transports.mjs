// The ways in which clients reach a server. Each is a set of options of bench-load.

export const TRANSPORTS = {
  'long-polling': { transport: 'long-polling' },
  websocket: { transport: 'websocket' },
  'long-polling-tls': { transport: 'long-polling', tls: true },
  'websocket-tls': { transport: 'websocket', tls: true },
  'long-polling-bare': { transport: 'long-polling', bare: true },
};

export const ALL = Object.keys(TRANSPORTS);
export const PLAIN = ['long-polling', 'websocket'];
export const SECURE = ['long-polling-tls', 'websocket-tls'];

/** Those on which a request has a browser's head. */
export const REAL = [...PLAIN, ...SECURE];
