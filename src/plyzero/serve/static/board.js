// Draws a scene: the board, the hand and the buttons, with what may be clicked and what just moved.

import { drawArrows } from "./arrows.js";
import { element, enable, fill, keyed } from "./dom.js";
import { narrow } from "./tabs.js";
import { drawTile, inWords } from "./tiles.js";

// A spot is never drawn smaller than this, in pixels. A board that is too large for that scrolls.
const SMALLEST_SPOT = 15;
// With more first clicks than this, as in Go, each is marked only when it is pointed at.
const MARKED_SPOTS = 30;
// With more buttons than this, only those on offer are shown.
const BUTTONS_IN_VIEW = 2;

export const svgAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

function svgSize(svg) {
  const tag = svg.match(/<svg\b[^>]*>/)[0];
  const value = (name) => tag.match(new RegExp(`\\s${name}=["']([^"']*)`))?.[1];
  const size = value("viewBox")?.trim().split(/[\s,]+/).slice(2) ?? [value("width"), value("height")];
  return size.map((length) => parseFloat(length) || 300);
}

export class Board {
  #spots = [];
  #marks = [];
  // Not every browser's click says what made it, so this comes from the press before.
  #byTouch = false;
  // The one image is kept, so that the old position stays up until the new one is ready.
  #image = element("img", { alt: "The board" });
  #cells = element("div");
  #arrows = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  #frame = element("div", {}, this.#image, this.#cells, this.#arrows);

  // `onClick` gets a spot's name, the event, and the tile if a finger touched it.
  // `onPoint` gets a name and a tile, or nothing.
  constructor(page, colours, onClick, onPoint) {
    Object.assign(this, { page, colours, onClick, onPoint });
    page.querySelector("#board").append(this.#frame);
    new ResizeObserver(() => this.#drawArrows()).observe(this.#frame);
  }

  draw({ board, hands, buttons }) {
    this.#spots = [];
    this.#image.hidden = !board.svg;
    this.#frame.className = board.svg ? "picture" : "grid";
    fill(this.#cells, board.svg ? this.#picture(board) : this.#grid(board));
    const strip = this.page.querySelector("#hands");
    strip.hidden = !hands.length;
    fill(strip, hands.map((section) => this.#hand(section)));
    const row = this.page.querySelector("#buttons");
    const button = ([name, label]) => this.#spot(element("button", { className: "action" }, label), name);
    fill(row, Object.entries(buttons).map(button));
    row.classList.toggle("many", row.children.length > BUTTONS_IN_VIEW);
  }

  // `chosen` holds the spots clicked so far, and `next` maps each that may follow to its note.
  // A button among the `firsts` stays live, since it begins another move. `held` awaits a second touch.
  offer(chosen, next, firsts, held) {
    this.#cells.classList.toggle("crowded", next.size > MARKED_SPOTS);
    for (const { name, tile, button } of this.#spots) {
      const offered = next.has(name);
      button.classList.toggle("chosen", chosen.includes(name) || (offered && name === held));
      button.classList.toggle("ready", offered && !chosen.length);
      button.classList.toggle("target", offered && chosen.length > 0);
      button.tabIndex = offered || (tile?.title && !chosen.length) ? 0 : -1;
      if (button.matches(".action")) enable(button, offered || firsts.has(name));
      this.#label(button, "note", next.get(name));
    }
  }

  // `last` are the marks of the moves just made, and `advised` those of an analysed one.
  mark(last, advised) {
    this.#marks = [...last.map((m) => ({ ...m, kind: "last" })), ...advised.map((m) => ({ ...m, kind: "advised" }))];
    for (const { name, button } of this.#spots) {
      const touches = (mark) => mark.spot === name || (mark.origin === name && !this.#frame.contains(button));
      button.classList.toggle("last", last.some((mark) => mark.spot === name));
      button.classList.toggle("advised", advised.some(touches));
      this.#label(button, "change", last.findLast((mark) => mark.spot === name && mark.text)?.text);
    }
    this.#drawArrows();
  }

  focusFirst(selector) {
    this.page.querySelector(`#stage ${selector}`)?.focus();
  }

  #label(button, className, text) {
    button.querySelector(`:scope > .${className}`)?.remove();
    if (text) button.append(element("span", { className }, text));
  }

  #drawArrows() {
    const onBoard = (name) => this.#spots.find((spot) => spot.name === name && this.#frame.contains(spot.button))?.button;
    const arrows = this.#marks.map((mark) => ({ ...mark, from: mark.origin && onBoard(mark.origin), to: onBoard(mark.spot) }));
    drawArrows(this.#arrows, arrows.filter(({ from, to }) => from && to && from !== to));
  }

  #spot(button, name, tile) {
    const copies = this.#spots.filter((spot) => spot.name === name).length;
    this.#spots.push({ name, tile, button: keyed(`${name} ${copies}`, button) });
    if (name !== null) button.dataset.spot = name;
    const point = () => this.onPoint(name, tile);
    button.onpointerenter = (event) => event.pointerType === "mouse" && point();
    // In a narrow window, what is said of a spot covers the caption.
    button.onpointerleave = (event) => event.pointerType === "mouse" && narrow.matches && this.onPoint();
    button.onfocus = () => button.matches(":focus-visible") && point();
    button.onpointerdown = (event) => (this.#byTouch = event.pointerType !== "mouse");
    button.onclick = (event) => {
      point();
      this.onClick(name, event, this.#byTouch && event.detail > 0 ? tile : undefined);
    };
    return button;
  }

  #tile(tile) {
    return this.#spot(drawTile(tile, this.colours), tile.spot, tile);
  }

  #grid({ tiles, columns }) {
    this.#frame.style.setProperty("--columns", columns);
    this.#frame.style.setProperty("--rows", Math.ceil(tiles.length / columns));
    return tiles.map((tile) => this.#tile(tile));
  }

  #picture({ svg, spots, tiles }) {
    const [width, height] = svgSize(svg);
    const smallest = Math.min(...Object.values(spots).map((box) => Math.min(box[2], box[3])));
    this.#image.src = svgAddress(svg);
    for (const [name, value] of Object.entries({ width, height, least: SMALLEST_SPOT / smallest })) {
      this.#frame.style.setProperty(`--${name}`, value);
    }
    const standing = new Map(tiles.map((tile) => [tile.spot, tile]));
    return Object.entries(spots).map(([name, box]) => {
      const tile = standing.get(name);
      const button = element("button", { className: "spot", ariaLabel: tile ? `${name}: ${inWords(tile)}` : name });
      const [left, top, across, down] = box.map((length, n) => `${(100 * length) / (n % 2 ? height : width)}%`);
      Object.assign(button.style, { left, top, width: across, height: down });
      return this.#spot(button, name, tile);
    });
  }

  #hand({ heading, tiles }) {
    const bare = tiles.every((tile) => !tile.text && !tile.corner && !tile.label);
    const cards = element("div", { className: bare ? "chips" : "held" }, tiles.map((tile) => this.#tile(tile)));
    const made = element("section", { ariaLabel: heading }, element("h3", {}, heading), cards);
    made.style.setProperty("--count", Math.max(tiles.length, 1));
    made.style.setProperty("--columns", Math.max(Math.ceil(tiles.length / 2), 1));
    return made;
  }
}
