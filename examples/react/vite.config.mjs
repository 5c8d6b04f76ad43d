const target = process.env.GATEWAY ?? 'http://127.0.0.1:8080';

export default {
  server: {
    // Not the short form, `'/cometd': target`: it leaves a WebSocket hanging, and hides the page's host.
    proxy: { '/cometd': { target, ws: true } },
  },
};
