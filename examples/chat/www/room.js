// The room on the screen, whichever client feeds it.

import { fill, find, ignoreRepeatedPresses, randomId, stamp } from '../../common/page.js';

/** @typedef {{ id: string, name: string, text: string }} Line */

const ROOMS = ['lobby', 'brokers', 'comets'];
const MAX_LINES = 500;

const room = ROOMS.find((name) => location.search === `?${name}`) ?? ROOMS[0];
export const channel = `/chat/${room}`;

find('#room').textContent = `#${room}`;
/** @type {HTMLAnchorElement} */ (find('#other')).search = room;
for (const name of ROOMS.filter((other) => other !== room)) {
  find('nav').append(Object.assign(document.createElement('a'), { href: `?${name}${location.hash}`, textContent: `#${name}` }));
}

/** Who the address names, as in `#alice`; or empty for a guest. */
const user = location.hash.slice(1);
addEventListener('hashchange', () => location.reload());
if (user) Object.assign(find('[name=name]'), { value: user, readOnly: true });

/** @returns {Promise<string | undefined>} */
export async function fetchToken() {
  return user ? (await (await fetch('tokens.json')).json())[user] : undefined;
}

/** @param {{ users: string[], anonymous: number }} presence */
export function showOnline({ users, anonymous }) {
  const guests = anonymous ? [`${anonymous} ${anonymous === 1 ? 'guest' : 'guests'}`] : [];
  find('#online').textContent = `Online: ${[...users, ...guests].join(', ')}`;
}

/**
 * Any program may write to the topic, so plain text is shown too.
 * @param {any} data
 */
export function showLine(data) {
  // A line that has arrived was sent, whatever became of the answer to its publish.
  if (typeof data?.id === 'string') document.getElementById(`unsent-${data.id}`)?.remove();
  append(stamp('#line', { name: data?.name ?? 'broker', text: data?.text ?? data }));
}

export function showGap() {
  append(stamp('#gap', {}));
}

/** @param {HTMLElement} row */
function append(row) {
  const lines = find('#lines');
  lines.append(row);
  if (lines.children.length > MAX_LINES) lines.firstElementChild?.remove();
  lines.scrollTop = lines.scrollHeight;
}

/**
 * A line waits below the room until the broker has it.
 * @param {(line: Line) => Promise<unknown>} publish Rejects with `{outcome, message}`, as the helper's does.
 */
export function onSend(publish) {
  const name = /** @type {HTMLInputElement} */ (find('[name=name]'));
  const input = /** @type {HTMLInputElement} */ (find('[name=text]'));
  ignoreRepeatedPresses();
  find('form').addEventListener('submit', async (event) => {
    event.preventDefault();
    const line = { id: randomId(), name: name.value, text: input.value };
    input.value = '';
    const row = stamp('#unsent', { fate: 'Sending', text: line.text });
    row.id = `unsent-${line.id}`;
    find('#outbox').append(row);
    try {
      await publish(line);
      row.remove();
    } catch (/** @type {any} */ error) {
      fill(row, { fate: `${error.outcome === 'refused' ? 'Not sent' : 'Not confirmed'} (${error.message})` });
      row.className = 'down';
    }
  });
}
