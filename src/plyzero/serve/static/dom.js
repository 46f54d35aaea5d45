// Building the page. Text always goes in as text, never as markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

// Replaces what an element holds. Focus stays with whatever has the same `data-key`.
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...present(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
export function enable(control, enabled) {
  control.ariaDisabled = String(!enabled);
}

export const enabled = (control) => control.ariaDisabled !== "true";

export function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, rows.map((row) => line("td", row)));
  const whole = element("table", {}, element("thead", {}, line("th", headings)), body);
  return element("div", { className: "scrolls" }, whole);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function signed(value) {
  const size = Math.abs(value).toFixed(Math.abs(value) < 100 ? 2 : 0);
  return (value <= -0.005 ? "−" : "+") + size;
}

// Choices that this browser remembers. One that forbids storage just forgets them.
export function remembered(name, value) {
  try {
    if (value) localStorage.setItem(name, JSON.stringify(value));
    return JSON.parse(localStorage.getItem(name)) ?? {};
  } catch {
    return value ?? {};
  }
}
