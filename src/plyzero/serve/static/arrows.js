// Arrows between spots, on an SVG that lies over the board.

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Each arrow has the elements that it goes `from` and `to`, a `kind`, and whether it `strikes`.
export function drawArrows(layer, arrows) {
  const frame = layer.getBoundingClientRect();
  const place = (spot) => {
    const box = spot.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2 - frame.x, box.y + box.height / 2 - frame.y];
    return { x, y, size: Math.min(box.width, box.height) };
  };
  layer.replaceChildren(...arrows.map((arrow) => drawArrow(place(arrow.from), place(arrow.to), arrow)));
}

// It starts and stops short of the centres, so as to hide neither piece.
function drawArrow(from, to, { kind, strikes }) {
  const width = Math.min(Math.max(to.size / 14, 2.5), 4.5);
  const [start, tip] = [0.26 * from.size, Math.hypot(to.x - from.x, to.y - from.y) - 0.3 * to.size];
  const neck = Math.max(tip - 2.6 * width, start);
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const arrow = shape("g", { class: `arrow ${kind}`, transform: `translate(${from.x} ${from.y}) rotate(${degrees})` });
  const dashes = strikes ? `${width} ${0.7 * width}` : "none";
  arrow.append(
    shape("path", { d: `M${start} 0H${neck}`, "stroke-width": width, "stroke-dasharray": dashes }),
    shape("path", { d: `M${neck} ${-1.6 * width}L${tip} 0L${neck} ${1.6 * width}z`, "stroke-width": 0 }),
  );
  return arrow;
}
