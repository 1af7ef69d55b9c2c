// Text only ever enters the page through append(), as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...present(children));
  return node;
}

/** @param {Child[]} children */
export const present = (children) => children.filter((child) => child !== false && child != null);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {...Child} children */
export const quiet = (...children) => element("p", "quiet", ...children);

/** @param {string} text */
export const notice = (text) => element("p", "notice", text);

/** @param {string} text */
export const nothing = (text) => element("p", "empty", text);

/** @param {string} title @param {...Child} explanation */
export const heading = (title, ...explanation) =>
  element("header", "", element("h2", "", title), quiet(...explanation));

/** A user's text, in its own direction. @param {string} text */
export function prose(text, className = "") {
  return Object.assign(element("p", `text ${className}`, text), { dir: "auto" });
}

/** @param {string} label @param {string} key @param {() => unknown} onclick */
export function button(label, key, onclick, className = "") {
  const hint = key && Object.assign(element("kbd", "", key), { ariaHidden: "true" });
  const node = Object.assign(element("button", className, label, hint), { type: "button" });
  // By the second half of a double click, another button may have taken this one's place.
  node.onclick = (event) => event.detail > 1 || onclick();
  if (key) node.dataset.key = node.ariaKeyShortcuts = key;
  return node;
}

/** @param {...Child} children */
export const buttons = (...children) => element("div", "buttons", ...children);

/** A control under its label. @param {string} label @param {HTMLElement} control */
export const labelled = (label, control, className = "") =>
  element("label", `field ${className}`, element("span", "", label), control);

/** A button whose key works wherever the focus is. @param {HTMLElement} node */
export function anywhere(node) {
  node.dataset.anywhere = "";
  return node;
}

/** A card that j and k stop at. @param {string} name @param {...Child} children */
export function stepCard(name, ...children) {
  const card = Object.assign(element("section", "card", ...children), { tabIndex: -1 });
  card.dataset.step = name;
  return card;
}

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} one */
export const counted = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

/** Of no use on a phone. @param {string} text */
export const keyHint = (text) => element("span", "keys", ` ${text}`);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
