// Choosing a new game, or going back to one.

import { svgAddress } from "./board.js";
import { element, fill, keyed, remembered, table } from "./dom.js";
import { drawTopics } from "./guide.js";
import { warn } from "./notices.js";
import { ask, askMenu } from "./server.js";
import { settingField } from "./settings.js";
import { Glossary } from "./terms.js";
import { listSection } from "./tiles.js";

export async function showLobby(page, menu) {
  const own = await ask("games");
  const lobby = new Lobby(menu, own[0]?.name ?? "");
  page.className = "lobby";
  fill(page, element("h1", {}, "Play an agent"), lobby.games, lobby.form, lobby.preview, ownGames(own, menu));
  // The server may have been started again meanwhile, with other games and agents.
  document.onvisibilitychange = () => page.isConnected && !document.hidden && lobby.renew();
}

function ownGames(own, menu) {
  const row = (game) => [
    element("a", { href: `#game/${game.id}` }, `${menu[game.game].title}, ${game.board}`),
    menu[game.game].sides.length > 1 && game.opponent,
    game.outcome || "In progress",
    new Date(game.began).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ];
  const rows = [...own.filter((game) => !game.outcome), ...own.filter((game) => game.outcome)].map(row);
  return rows.length > 0 && element("section", { id: "own" }, element("h2", {}, "Your games"), table(["Game", "Against", "State", "Begun"], rows));
}

class Lobby {
  games = element("div", { id: "games", role: "group", ariaLabel: "Game" });
  fields = element("div", { className: "fields" });
  start = element("button", { className: "primary" }, "Start");
  preview = element("section", { id: "preview" });
  #previews = 0;

  constructor(menu, lastName) {
    this.menu = menu;
    this.game = remembered("lobby").game;
    this.name = element("input", { name: "name", maxLength: 40, value: lastName, placeholder: "Optional" });
    const named = element("label", { className: "field" }, element("span", {}, "Your name"), this.name);
    this.form = element("form", { onsubmit: (event) => this.submit(event) }, this.fields, named, this.start);
    this.choose(this.game);
  }

  choose(game) {
    this.game = game in this.menu ? game : Object.keys(this.menu)[0];
    ({ main: this.main = {}, settings: this.settings = {} } = remembered(`lobby ${this.game}`));
    const card = ({ game, title, summary }) => {
      const properties = { type: "button", value: game, ariaPressed: String(game === this.game), onclick: () => this.choose(game) };
      return keyed(game, element("button", properties, element("b", {}, title), element("span", {}, summary)));
    };
    fill(this.games, Object.values(this.menu).map(card));
    this.draw();
  }

  draw() {
    const { boards, opponents, sides, loaded } = this.menu[this.game];
    const field = (setting, values) => {
      const made = settingField(setting, values, () => this.draw());
      keyed(setting.name, made.querySelector("select"));
      made.hidden = setting.choices.length < 2 || (setting.name === "opponent" && sides.length < 2);
      return made;
    };
    const names = (entries) => entries.map(({ name }) => [name, name]);
    const about = (chosen) => opponents.find(({ name }) => name === chosen).about;
    const main = [
      { name: "board", label: "Board", choices: names(boards) },
      { name: "opponent", label: "Opponent", choices: names(opponents), about },
      { name: "side", label: "Your side", choices: sides.map((side, seat) => [String(seat), side]) },
    ].map((setting) => field(setting, this.main));
    this.offered = boards.find(({ name }) => name === this.main.board).settings;
    const files = loaded.map((line) => element("p", { className: "loaded" }, line));
    fill(this.fields, files, main, this.offered.map((setting) => field(setting, this.settings)));
    remembered("lobby", { game: this.game });
    remembered(`lobby ${this.game}`, { main: this.main, settings: this.settings });
    this.drawPreview();
  }

  get choice() {
    const settings = Object.fromEntries(this.offered.map(({ name }) => [name, this.settings[name]]));
    return { ...this.main, game: this.game, side: Number(this.main.side), settings };
  }

  async drawPreview() {
    const number = ++this.#previews;
    this.preview.ariaBusy = "true";
    const shown = await ask("preview", this.choice).catch((error) => number === this.#previews && this.fail(error));
    if (!shown || number !== this.#previews) return;
    const glossary = new Glossary(shown.guide.terms);
    const rules = drawTopics(shown.guide.topics, glossary);
    this.preview.ariaBusy = "false";
    fill(
      this.preview,
      element("p", { className: "goal" }, glossary.explain(shown.guide.goal)),
      rules.length > 0 && element("details", {}, element("summary", {}, "The rules in short"), rules),
      shown.svg && element("img", { src: svgAddress(shown.svg), alt: "The board" }),
      shown.notes.map((note) => element("p", {}, glossary.explain(note))),
      shown.sections.map((section) => listSection(section, glossary)),
    );
  }

  async submit(event) {
    event.preventDefault();
    const id = [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");
    Object.assign(this.start, { disabled: true, textContent: "Setting up…" });
    try {
      await ask(`games/${id}`, { ...this.choice, name: this.name.value }, "PUT");
      if (this.form.isConnected) location.hash = `game/${id}`;
    } catch (error) {
      Object.assign(this.start, { disabled: false, textContent: "Start" });
      this.fail(error);
    }
  }

  async fail(error) {
    const renewed = error.status === 422 && (await this.renew());
    if (this.form.isConnected) warn(renewed ? "The server's menu has changed. Here is the new one" : error.message);
  }

  // Says whether the menu has changed.
  async renew() {
    const menu = await askMenu().catch(() => this.menu);
    if (JSON.stringify(menu) === JSON.stringify(this.menu)) return false;
    this.menu = menu;
    this.choose(this.game);
    return true;
  }
}
