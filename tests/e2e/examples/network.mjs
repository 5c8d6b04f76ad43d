// The network between a browser and an example's gateway, and its faults. Each returns the function that ends it.

import { once } from 'node:events';
import net from 'node:net';

import { defer, HOST, startRelay } from '../lib/index.mjs';

/** Resolves to `{url, hasLostBytes, drop, loseReplies}`. The example's page is at `url`. */
export async function startNetwork(scope, example) {
  const nowhere = net.createServer((socket) => socket.on('error', () => {}).resume());
  await once(nowhere.listen(0, HOST), 'listening');
  defer(scope, () => void nowhere.close());
  const relay = await startRelay(scope, example);

  function mend() {
    relay.target = example;
    relay.cut();
  }

  return {
    url: relay.url,
    hasLostBytes: () => relay.bytesLost > 0,

    /** Bytes vanish both ways, on new connections too, and neither end is told. */
    drop() {
      relay.target = nowhere.address();
      relay.holdRequests();
      relay.loseResponses();
      return mend;
    },

    /** Requests arrive, and what the gateway says on the present connections does not. */
    loseReplies() {
      relay.loseResponses();
      return mend;
    },
  };
}
