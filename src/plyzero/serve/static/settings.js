// A choice from a list, with a line that says what it means.

import { element } from "./dom.js";

// It keeps `values[name]` up to date. `about` is text, or a function of the chosen value.
export function settingField({ name, label, choices, about }, values, onChange) {
  const list = element("select", { name }, choices.map(([value, text]) => new Option(text, value)));
  const meaning = element("span", { className: "faint" });
  const read = () => {
    values[name] = list.value;
    meaning.textContent = typeof about === "function" ? about(list.value) : (about ?? "");
  };
  if (choices.some(([value]) => value === values[name])) list.value = values[name];
  list.onchange = () => {
    read();
    onChange();
  };
  read();
  return element("label", { className: "field" }, element("span", {}, label), list, meaning);
}
