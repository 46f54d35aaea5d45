// One game's dealings with the server: moving, waiting for the agents, looking back, and analysis.

import { sentence, warn } from "./notices.js";
import { ask } from "./server.js";

const RETRY_SECONDS = 2;
const NOT_DONE = { move: "your move was not made", undo: "nothing was taken back", resign: "you have not resigned" };
const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

export class Session {
  // The server's latest view of the game.
  game = null;
  // The number of moves after which the person wants to look, or null for the latest position.
  // It changes at once, while `game.at` follows when the server has answered.
  wanted = null;
  sending = false;
  offline = false;
  // The analysis of the position after `at` moves. It has no `moves` until it arrives.
  analysis = null;
  // Each request for a position takes a number, and only the latest one's answer is shown.
  #latest = 0;

  // `onChange` is told whether `game` is new. Everything stops once `alive` returns false.
  constructor(path, display, alive, onChange) {
    Object.assign(this, { path, display, alive, onChange });
  }

  get at() {
    return this.wanted ?? this.game.moves.length;
  }

  // Whether what is on show is the present position, so that the person may act on it.
  get live() {
    return this.wanted === null && this.game.at === this.game.moves.length && !this.sending;
  }

  go(at) {
    const end = this.game?.moves.length ?? Infinity;
    this.wanted = at === null || at >= end ? null : Math.max(at, 0);
    if (this.game) this.onChange(false);
    return this.refresh();
  }

  // Shows the wanted position, and keeps asking until the server answers. Returns the view.
  async refresh() {
    const current = this.#takeNumber();
    while (current()) {
      try {
        const game = await this.#ask("", { at: this.wanted });
        if (current()) this.#follow(game, current);
        return game;
      } catch (error) {
        if (!current()) break;
        if (error.status === 404 && this.wanted !== null) return this.go(null);
        if (error.status) return void warn(error.message);
        this.#lose();
        await pause(RETRY_SECONDS);
      }
    }
  }

  // Makes a move, takes one back, or resigns.
  async act(name, more = {}) {
    if (this.sending) return;
    const [current, { revision }] = [this.#takeNumber(), this.game];
    [this.sending, this.wanted] = [true, null];
    warn();
    this.onChange(false);
    try {
      const game = await this.#ask(`/${name}`, {}, { revision, ...more });
      this.sending = false;
      if (current()) this.#follow(game, current);
      else this.refresh();
    } catch (error) {
      this.sending = false;
      if (!this.alive()) return;
      this.offline = !error.status;
      this.onChange(false);
      warn(`${error.message}, so ${NOT_DONE[name]}`);
      // Another tab may have moved, or only the answer may have been lost. The server knows.
      const game = await this.refresh();
      if (game?.revision === revision && !error.status) warn(`The server is back, but ${NOT_DONE[name]}. Try again`);
    }
  }

  async analyse() {
    const { revision, at } = this.game;
    const asked = (this.analysis = { revision, at });
    warn();
    this.onChange(false);
    try {
      const found = await this.#ask("/analysis", {}, { revision, at });
      if (asked !== this.analysis || !this.alive()) return;
      this.analysis = { ...asked, ...found };
      this.game.assisted = found.assisted;
      if (this.at === at) this.onChange(false);
      else this.go(at);
    } catch (error) {
      if (asked !== this.analysis || !this.alive()) return;
      this.analysis = null;
      warn(`${error.message}, so there is no analysis`);
      this.onChange(false);
      if (error.status === 409) this.refresh();
    }
  }

  #ask(route, numbers, body) {
    const query = new URLSearchParams(Object.entries(numbers).filter(([, value]) => value !== null));
    for (const [name, value] of Object.entries(this.display)) query.append("show", `${name}:${value}`);
    return ask(`${this.path}${route}?${query}`, body);
  }

  #takeNumber() {
    const number = ++this.#latest;
    return () => number === this.#latest && this.alive();
  }

  #lose() {
    if (!this.offline) warn("The server does not answer. It has kept every move, and this page keeps trying");
    this.offline = true;
    if (this.game) this.onChange(false);
  }

  // Shows a view, and then each of the agents' moves as it comes.
  async #follow(game, current) {
    this.#show(game);
    try {
      while (game.waiting && !game.trouble) {
        const next = await this.#ask("", { at: this.wanted, after: game.moves.length });
        if (!current()) return;
        const summary = (view) => [view.revision, view.moves.length, view.waiting, view.trouble].join();
        if (summary(next) !== summary(game)) this.#show(next);
        game = next;
      }
    } catch (error) {
      if (!current()) return;
      if (!error.status) this.#lose();
      await pause(RETRY_SECONDS);
      if (current()) this.refresh();
    }
  }

  #show(game) {
    if (this.offline) warn();
    if (game.trouble) warn(`${sentence(game.trouble)} Reload to try again`);
    if (this.analysis?.revision !== game.revision) this.analysis = null;
    if (this.wanted >= game.moves.length) this.wanted = null;
    [this.game, this.offline] = [game, false];
    this.onChange(true);
  }
}
