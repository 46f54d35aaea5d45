// Choosing a new game, or going back to one.

import { ask, element, outcome, table, warn } from "./common.js";

export async function showLobby(page, menu) {
  const own = await ask("games");
  const rows = own.map((game) => [
    element("a", { href: `#game/${game.id}` }, `${menu[game.game].title}, ${game.board}`),
    game.opponent,
    outcome(game),
    new Date(game.began).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
  ]);
  page.append(element("h1", {}, "Play an agent"), form(menu, own[0]?.name ?? ""));
  if (rows.length) {
    page.append(element("h2", {}, "Your games"), table(["Game", "Against", "State", "Begun"], rows));
  }
}

function form(menu, lastName) {
  const select = (name) => element("select", { name });
  const [game, board, opponent, side] = "game board opponent side".split(" ").map(select);
  const name = element("input", { name: "name", maxLength: 40, value: lastName });
  const start = element("button", { className: "primary" }, "Start");
  const field = (label, control) => element("label", {}, element("span", {}, label), control);
  const settings = element("div", { className: "settings" });

  const fill = (list, pairs) => list.replaceChildren(...pairs.map(([value, text]) => new Option(text ?? value, value)));
  const chosen = () => Object.fromEntries([...settings.querySelectorAll("select")].map((s) => [s.name, s.value]));
  board.onchange = () => {
    const before = chosen();
    const fields = menu[game.value].boards[board.selectedIndex].settings.map(({ name, label, choices }) => {
      const list = select(name);
      fill(list, choices);
      if (choices.some(([value]) => value === before[name])) list.value = before[name];
      return field(label, list);
    });
    settings.replaceChildren(...fields);
  };
  game.onchange = () => {
    const entry = menu[game.value];
    fill(board, entry.boards.map(({ name }) => [name]));
    fill(opponent, entry.opponents.map((name) => [name]));
    fill(side, [...entry.sides.entries()]);
    board.onchange();
  };
  fill(game, Object.values(menu).map((entry) => [entry.game, entry.title]));
  game.onchange();

  async function onsubmit(event) {
    event.preventDefault();
    const id = [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");
    const choice = { game: game.value, board: board.value, opponent: opponent.value, side: +side.value };
    const more = { name: name.value, settings: chosen() };
    Object.assign(start, { disabled: true, textContent: "Setting up…" });
    try {
      await ask(`games/${id}`, { ...choice, ...more }, "PUT");
      location.hash = `game/${id}`;
    } catch (error) {
      warn(error.message);
      Object.assign(start, { disabled: false, textContent: "Start" });
    }
  }

  const first = [field("Game", game), field("Board", board), field("Opponent", opponent), field("Your side", side)];
  return element("form", { onsubmit }, first, settings, field("Your name, if you like", name), start);
}
