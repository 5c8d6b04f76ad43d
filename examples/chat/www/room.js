// The room on the screen, whichever client feeds it.

import { find, stamp } from '../../common/page.js';

const ROOMS = ['lobby', 'brokers', 'comets'];
const MAX_LINES = 500;

const room = ROOMS.find((name) => location.search === `?${name}`) ?? ROOMS[0];
export const channel = `/chat/${room}`;

find('#room').textContent = `#${room}`;
/** @type {HTMLAnchorElement} */ (find('#other')).search = room;
for (const name of ROOMS.filter((other) => other !== room)) {
  find('nav').append(Object.assign(document.createElement('a'), { href: `?${name}`, textContent: `#${name}` }));
}

/**
 * Any program may write to the topic, so plain text is shown too.
 * @param {any} data
 */
export function showLine(data) {
  const lines = find('#lines');
  lines.append(stamp('#line', { name: data?.name ?? 'broker', text: data?.text ?? data }));
  if (lines.children.length > MAX_LINES) lines.firstElementChild?.remove();
  lines.scrollTop = lines.scrollHeight;
}

/** @param {(line: object, failed: (reason: string) => void) => void} publish */
export function onSend(publish) {
  const name = /** @type {HTMLInputElement} */ (find('[name=name]'));
  const input = /** @type {HTMLInputElement} */ (find('[name=text]'));
  find('form').addEventListener('submit', (event) => {
    event.preventDefault();
    const text = input.value;
    input.value = '';
    publish({ name: name.value, text }, (reason) => showLine({ name: 'Not sent', text: `${text} (${reason})` }));
  });
}
