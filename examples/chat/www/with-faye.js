import { showStatus } from '../../common/page.js';
import { channel, onSend, showLine } from './room.js';

const { Faye } = /** @type {any} */ (window);

const faye = new Faye.Client('/cometd');
faye.on('transport:up', () => showStatus('Live', true));
faye.on('transport:down', () => showStatus('Reconnecting'));
faye.subscribe(channel, showLine).then(null, (/** @type {Error} */ error) => showStatus(`Refused: ${error.message}`));

onSend((line, failed) => faye.publish(channel, line).then(null, (/** @type {Error} */ error) => failed(error.message)));
