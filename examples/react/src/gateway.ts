// One client for the whole page, made outside React, and the hooks that read from it.

import { CometD } from 'cometd';
import { attach } from 'cometgw';
import { useEffect, useState, useSyncExternalStore } from 'react';

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
export const gateway = attach(cometd);
cometd.handshake();

export function useGatewayState() {
  return useSyncExternalStore(gateway.onState, () => gateway.state);
}

/** The newest data of each channel that matches. */
export function useLatest<Data>(pattern: string) {
  const [values, setValues] = useState<Record<string, Data>>({});
  useEffect(() => {
    const subscription = gateway.subscribe<Data>(pattern, ({ channel, data }) => {
      setValues((before) => ({ ...before, [channel]: data }));
    });
    return () => {
      subscription.unsubscribe();
      setValues({});
    };
  }, [pattern]);
  return values;
}
