import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { HEARTBEAT_MS, watchState } from '../../common/page.js';
import { channel, fetchToken, onSend, showGap, showLine, showOnline } from './room.js';

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
const gateway = attach(cometd, { heartbeat: HEARTBEAT_MS, token: fetchToken });
watchState(gateway, cometd);
gateway.subscribe(channel, ({ data }) => showLine(data), { onGap: showGap, onPresence: showOnline });
cometd.handshake();

onSend((line) => gateway.publish(channel, line, { timeout: 60_000 }));
