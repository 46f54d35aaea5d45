// What the game's screen says in words: the heading, the scores, the moves, the ending and analysis.

import { element, keyed, signed, table } from "./dom.js";

const VERDICTS = { blunder: "a blunder", mistake: "a mistake", inaccuracy: "an inaccuracy" };
const STEP_BACK = "To find a mistake, step back with the arrows and press Analyse.";

export class Teller {
  constructor({ sides, colours, hint, guide, can_be_analysed: analysable }, glossary) {
    Object.assign(this, { sides, colours, hint, guide, analysable, glossary });
  }

  status({ game, at, wanted, sending, offline }) {
    const alert = game.at === at && game.scene.alert;
    const heading = (words) => [alert && element("strong", {}, `${alert}!`), alert && " ", words];
    if (wanted !== null) return heading(`Replay: ${at} of ${game.moves.length}`);
    if (game.outcome) return game.outcome;
    if (offline) return "No connection";
    if (sending) return "Sending…";
    if (game.trouble) return "The game is paused";
    const thinking = this.sides.length > 2 ? "The agents are thinking…" : "The agent is thinking…";
    return heading(game.waiting ? thinking : "Your move");
  }

  standings({ scene, seat }) {
    return this.sides.map((side, player) => {
      const { score, detail } = scene.standings[player] ?? {};
      // Where there is no room for the side, the style sheet leaves only the name.
      const who = this.#name(player, seat);
      const words = who === side || this.sides.length === 1 ? [who] : [who, `(${side})`];
      const name = element("span", { className: "who" }, words.map((word) => element("span", {}, word)));
      const made = element(
        "div", { className: "standing" },
        element("p", {}, name, score && element("b", {}, this.glossary.explain(score))),
        element("p", { className: "faint" }, detail && this.glossary.explain(detail)),
      );
      return this.#coloured(made, player);
    });
  }

  // What has just happened, with the person's own move before it. At first, what to do.
  caption({ moves, at, recent, seat, outcome }) {
    const start = at - recent;
    const ownBefore = moves[start - 1]?.player === seat && moves[start].player !== seat;
    const turns = [];
    for (const { story, player } of moves.slice(start - ownBefore, at)) {
      if (turns.at(-1)?.player !== player) turns.push({ player, stories: [] });
      turns.at(-1).stories.push(story);
    }
    const told = turns.map(({ player, stories }, n) => {
      const className = ownBefore && n === 0 ? "told" : "told recent";
      return this.#coloured(element("p", { className }, this.glossary.explain(stories.join(" "), true)), player);
    });
    const fresh = !outcome && !moves.some(({ player }) => player === seat);
    return [fresh && element("p", {}, this.glossary.explain(`${this.hint} ${this.guide.goal}`, true)), told];
  }

  moves({ moves, at }, go) {
    if (!moves.length) return element("p", { className: "faint" }, "Nobody has moved yet.");
    const entry = ({ number, notation, story, story_adds: adds, player }, n) => {
      const button = keyed(n, element("button", { onclick: () => go(n + 1), tabIndex: n + 1 === Math.max(at, 1) ? 0 : -1 }, notation));
      const counted = element("span", { className: "number" }, number !== moves[n - 1]?.number && `${number}.`);
      const told = adds && element("p", {}, this.glossary.explain(story));
      const row = element("li", { ariaCurrent: String(n + 1 === at) }, counted, button, told);
      return this.#coloured(row, player);
    };
    return element("ol", {}, moves.map(entry));
  }

  ending({ ending, seat, moves }) {
    const sum = (text, player) => {
      const name = element("b", { className: "who" }, `${this.#name(player, seat)}:`);
      return this.#coloured(element("p", {}, name, " ", this.glossary.explain(text)), player);
    };
    return [
      element("p", { className: "reason" }, this.glossary.explain(ending.reason, true)),
      ending.sums.map(sum),
      this.analysable && moves.length > 0 && element("p", { className: "faint" }, STEP_BACK),
    ];
  }

  // The verdict and the moves in one line, which a phone has room for beside the board.
  verdict(analysis, shown, show) {
    if (!analysis.moves) return element("p", {}, "Analysing… The first time may take a minute.");
    const moves = analysis.moves.map((move, n) => this.#candidate(move, n, shown, show));
    const played = analysis.moves.find((move) => move.played);
    const asPlayed = played ? ` at best, ${signed(played.value)} as played${this.#fault(analysis)}` : "";
    return element("p", { className: "verdict" }, `${this.sides[analysis.mover]} ${signed(analysis.value)}${asPlayed}. Best first: `, moves);
  }

  analysis(analysis, shown, show) {
    if (!analysis.moves) return element("p", { className: "faint" }, "Analysing…");
    const { agent, value, mover, moves } = analysis;
    const played = moves.find((move) => move.played);
    const row = (move, n) => [this.#candidate(move, n, shown, show), signed(move.value)];
    return [
      element("p", {},
        `${agent} expects ${signed(value)} for ${this.sides[mover]} after the best move.`,
        played && ` The move played is worth ${signed(played.value)}${this.#fault(analysis)}.`),
      table(["Move", "Value"], moves.map(row)),
      element("p", { className: "faint" },
        "A value is the reward that the mover can expect: where a game is simply won or lost, from −1 to +1. " +
        "Choose a move to see it on the board."),
    ];
  }

  // What stands in the place of an analysis until one is asked for.
  analysisHint({ ending }) {
    const offer = ending ? `The game is over. ${STEP_BACK}` : "Analyse asks an agent for the best moves here, and draws one on the board.";
    return element("p", { className: "faint" }, this.analysable ? offer : "No agent can analyse this game.");
  }

  #fault({ verdict }) {
    return verdict ? `: ${VERDICTS[verdict]}` : "";
  }

  #candidate({ notation, played }, n, shown, show) {
    const properties = { className: "candidate", ariaPressed: String(n === shown), onclick: () => show(n) };
    return keyed(`candidate ${n}`, element("button", properties, notation, played && element("span", { className: "played" }, "played")));
  }

  // Several agents are told apart by their sides.
  #name(player, seat) {
    return player === seat ? "You" : this.sides.length === 2 ? "Agent" : this.sides[player];
  }

  #coloured(made, player) {
    made.style.setProperty("--side", this.colours[player % this.colours.length]);
    return made;
  }
}
