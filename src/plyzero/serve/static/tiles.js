// Cards and cells: in small, and in full.

import { element } from "./dom.js";

const ruler = document.createElement("canvas").getContext("2d");

// The width of a title's longest word, in ems. The style sheet shrinks the type until that fits.
function longestWord(title) {
  ruler.font = `600 100px ${getComputedStyle(document.body).fontFamily}`;
  return Math.max(1, ...title.split(/\s+|(?<=-)/).map((word) => ruler.measureText(word).width / 97));
}

export function drawTile(tile, colours) {
  const part = (name) => tile[name] && element("span", { className: name }, tile[name]);
  const badges = tile.badges.map((badge) => element("span", { className: "badge" }, badge));
  const state = element("span", { className: "state" }, part("corner"), badges);
  const face = element("span", { className: "face" }, part("title"), state, part("label"), part("text"));
  const made = element("button", { type: "button", className: "tile" }, face);
  made.classList.toggle("faded", tile.faded);
  made.classList.toggle("blank", !tile.title);
  made.classList.toggle("owned", tile.owner !== null);
  made.style.setProperty("--word", longestWord(tile.title));
  if (tile.owner !== null) made.style.setProperty("--side", colours[tile.owner % colours.length]);
  if (tile.fill) made.style.setProperty("--fill", tile.fill);
  made.ariaLabel = inWords(tile) || tile.spot || "Empty";
  return made;
}

export const inWords = (tile) =>
  [tile.title, tile.corner, tile.label, ...tile.badges, tile.text].filter(Boolean).join(". ");

// All that a tile says, followed by the meaning of each term in it.
export function describeTile(tile, glossary) {
  const name = [tile.title, tile.corner].filter(Boolean).join(" · ");
  const state = [tile.label, ...tile.badges].filter(Boolean).join(" · ");
  return [
    element("p", {}, name && element("b", {}, name), " ", element("span", { className: "faint" }, glossary.explain(state))),
    tile.text && element("p", {}, glossary.explain(tile.text)),
    glossary.definitions(`${tile.text} ${state}`, tile.title),
  ];
}

// Cards that lie together, as a list with their whole text.
export function listSection({ heading, tiles }, glossary) {
  const entry = (tile) =>
    element(
      "li", {},
      element("b", {}, tile.title), " ",
      tile.corner && element("span", { className: "points" }, tile.corner), " ",
      element("span", { className: "faint" }, glossary.explain([tile.label, ...tile.badges].filter(Boolean).join(" · "))),
      tile.text && element("div", {}, glossary.explain(tile.text)),
    );
  const list = tiles.length ? element("ul", { className: "cards" }, tiles.map(entry)) : element("p", { className: "faint" }, "None.");
  return [element("h3", {}, heading), list];
}
