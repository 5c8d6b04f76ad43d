// Finds, makes and renews elements. Text from users and from other gateways only ever becomes text nodes.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const typedIn = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;

/** @param {string} id @param {() => void} action */
export function onSubmit(id, action) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}

/** @param {string} name as in "td" or "td.number" @param {(Node | string)[]} children */
export function element(name, ...children) {
  const [tagName, ...classes] = name.split('.');
  const made = document.createElement(tagName);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {'good' | 'warn' | 'fault' | 'quiet'} tone @param {string} text */
export const badge = (tone, text) => element(`span.badge.${tone}`, text);

/** @param {string} text */
export const tag = (text, title = '') => Object.assign(element('bdi.tag', text), { title });

/**
 * Replaces only the children that differ, so that text stays selected while the page refreshes.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (old.tagName === 'TR') update(old, [...child.children]);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild?.remove();
}

/**
 * Gives each cell the heading of its column, which a narrow screen shows beside it.
 * @param {string} id of a tbody
 * @param {HTMLElement[]} rows
 */
export function showRows(id, rows) {
  const headings = byId(id).closest('table')?.querySelectorAll('th') ?? [];
  for (const row of rows) row.querySelectorAll('td').forEach((cell, i) => (cell.dataset.label = headings[i].textContent ?? ''));
  update(byId(id), rows);
}

/** The time of day, after the date unless that is today's. @param {number} ms since 1970 */
export function moment(ms) {
  const date = new Date(ms);
  const isToday = date.toDateString() === new Date().toDateString();
  const time = date.toLocaleTimeString('en-GB');
  return element('time.quiet', isToday ? time : `${date.toLocaleDateString()} ${time}`);
}
