// Elements are built from text nodes only, so that names and messages stay text.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is missing`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/**
 * Leaves the same text alone, so that a screen reader does not say it again.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  const target = find(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Leaves the same items alone, so that they keep the focus, and a click that has begun.
 * @param {string} id
 * @param {HTMLElement[]} items
 */
export function showList(id, items) {
  const list = find(id, HTMLElement);
  if (list.textContent === items.map((item) => item.textContent).join("")) return;
  list.replaceChildren(...items.map((item) => element("li", {}, item)));
}
