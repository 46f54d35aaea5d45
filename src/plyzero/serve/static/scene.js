// Draws a position, and marks what may be clicked next.

import { element } from "./common.js";

// `chosen` holds the spots clicked so far, and `next` maps each that may follow to its note.
export function drawScene(scene, chosen, next, onClick) {
  function spot(name, className, ...children) {
    const button = element("button", { type: "button", className }, ...children);
    if (name) button.dataset.spot = name;
    button.classList.toggle("chosen", chosen.includes(name));
    button.classList.toggle(chosen.length ? "target" : "ready", next.has(name));
    if (next.get(name)) button.append(element("span", { className: "note" }, next.get(name)));
    button.onclick = () => onClick(name);
    return button;
  }

  function picture({ svg, spots }) {
    const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    const [width, height] = svg.match(/viewBox="0 0 (\S+) (\S+)"/).slice(1).map(Number);
    const buttons = Object.entries(spots).map(([name, box]) => {
      const button = spot(name, "spot");
      const [left, top, width, height] = box.map((share) => `${share}%`);
      Object.assign(button.style, { left, top, width, height });
      return Object.assign(button, { ariaLabel: name, tabIndex: next.has(name) ? 0 : -1 });
    });
    const frame = element("div", { className: "picture" }, element("img", { src, alt: "The board" }), buttons);
    // As tall as the window allows, but never too small to tap: a large map scrolls.
    const fitted = `max(min(100%, ${(78 * width) / height}vh), ${0.6 * width}px)`;
    Object.assign(frame.style, { aspectRatio: `${width} / ${height}`, width: fitted });
    return element("div", { className: "scrolls", id: "board" }, frame);
  }

  function section({ heading, tiles, columns }) {
    const grid = element("div", { className: columns ? `tiles board of-${columns}` : "tiles" });
    if (columns) grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
    for (const tile of tiles) {
      const parts = ["corner", "title", "label", "text"].filter((part) => tile[part]);
      const spans = parts.map((part) => element("span", { className: part }, tile[part]));
      grid.append(spot(tile.spot, `tile ${tile.style}`, spans));
    }
    return [heading && element("h3", {}, heading), tiles.length > 0 && grid];
  }

  return [scene.picture && picture(scene.picture), ...scene.sections.flatMap(section)].filter(Boolean);
}
