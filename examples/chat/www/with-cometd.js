import { CometD } from 'cometd';
import { attach } from '/cometd/cometgw.js';

import { reasonOf, watchConnection } from '../../common/page.js';
import { channel, onSend, showLine } from './room.js';

const cometd = new CometD();
cometd.configure({ url: `${location.origin}/cometd` });
attach(cometd, { onNotice: watchConnection(cometd) }).subscribe(channel, ({ data }) => showLine(data));
cometd.handshake();

onSend((line, failed) => cometd.publish(channel, line, (reply) => reply.successful || failed(reasonOf(reply.error))));
