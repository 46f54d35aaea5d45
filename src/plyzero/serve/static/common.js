// Building the page and asking the server. Text always goes in as text, never as markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export function table(headings, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, rows.map((row) => line("td", row)));
  const whole = element("table", {}, element("thead", {}, line("th", headings)), body);
  return element("div", { className: "scrolls" }, whole);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function warn(message) {
  const alert = document.getElementById("alert");
  alert.hidden = !message;
  alert.textContent = message ? message[0].toUpperCase() + message.slice(1) : "";
}

// An error has a `status` only if the server answered.
export async function ask(path, body, method = body ? "POST" : "GET") {
  const sent = { method, headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { ...sent, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. No move that it took is lost.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export function outcome(game) {
  if (game.resigned) return "You resigned";
  return { 1: "You won", 0.5: "A draw", 0: "You lost" }[game.score] ?? "In progress";
}
