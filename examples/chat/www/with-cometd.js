import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { HEARTBEAT_MS, watchState } from '../../common/page.js';
import { channel, onSend, showGap, showLine } from './room.js';

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
const gateway = attach(cometd, { heartbeat: HEARTBEAT_MS });
watchState(gateway, cometd);
gateway.subscribe(channel, ({ data }) => showLine(data), { onGap: showGap });
cometd.handshake();

onSend((line) => gateway.publish(channel, line, { timeout: 60_000 }));
