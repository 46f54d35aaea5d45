// One game: moving, waiting for the agent, looking back, and analysis.

import { ask, element, outcome, percent, table, warn } from "./common.js";
import { drawScene } from "./scene.js";

const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));
const signed = (value) => (value <= -0.005 ? "−" : "+") + Math.abs(value).toFixed(2);

export async function showGame(page, menu, id) {
  const path = `games/${id}`;
  let game, analysis, looked, busy = false, chosen = [];
  // Each request that shows a position takes a number, and only the latest one's answer is shown.
  let latest = 0;

  async function load(suffix = "", body = undefined) {
    const number = ++latest;
    const current = () => number === latest && page.isConnected;
    if (body) {
      busy = true;
      draw();
    }
    try {
      let answer = await ask(path + suffix, body);
      while (current()) {
        [game, analysis, busy, chosen] = [answer, null, false, []];
        warn(game.trouble && `${game.trouble} Reload to try again.`);
        draw();
        if (game.trouble || game.turn !== 1 - game.seat || game.at < game.moves.length) return;
        do answer = await ask(`${path}?after=${game.moves.length}`);
        while (current() && answer.moves.length === game.moves.length && answer.turn === game.turn && !answer.trouble);
      }
    } catch (error) {
      if (!current()) return;
      if (error.status && !body) return warn(error.message);
      // Another tab may have moved, or the server may be restarting. Its game is the true one.
      if (!error.status) warn(error.message);
      await pause(error.status ? 0 : 2);
      if (current()) await load();
      if (error.status) warn(error.message);
    }
  }

  const act = (name, more = {}) => load(`/${name}`, { revision: game.revision, ...more });
  const following = (clicks) => game.legal.filter((way) => clicks.every((c, n) => way.clicks[n] === c));

  // A click goes on with the move that was begun, or begins another, or drops it.
  function click(spot) {
    if (busy) return;
    looked = spot;
    const again = chosen.length === 1 && chosen[0] === spot;
    chosen = [[...chosen, spot], again ? [] : [spot], []].find((clicks) => following(clicks).length) ?? [];
    const whole = following(chosen).find((way) => way.clicks.length === chosen.length);
    if (whole) act("move", { move: whole.text });
    else draw();
  }

  async function analyse() {
    const [number, at] = [latest, game.at];
    analysis = "waiting";
    draw();
    const answer = await ask(`${path}/analysis`, { at }).catch((error) => warn(error.message));
    if (number !== latest || at !== game.at) return;
    analysis = answer;
    game.assisted ||= game.score === null && Boolean(answer);
    draw();
  }

  function status() {
    if (game.at < game.moves.length) return `Replay: after ${game.at} of ${game.moves.length} moves`;
    if (game.score !== null) return outcome(game);
    if (busy) return "Sending…";
    return game.turn === game.seat ? "Your move" : "The agent is thinking…";
  }

  function opinion(sides) {
    if (analysis === "waiting") return element("p", {}, "Analysing…");
    const rows = analysis.moves.map((row) => [row.move, percent(row.share), row.visits.join(", then "), signed(row.value)]);
    const value = `${analysis.agent} values this at ${signed(analysis.value)} for ${sides[analysis.mover]}, from −1 to +1.`;
    return element("div", { id: "analysis" }, element("p", {}, value), table(["Move", "Share", "Visits", "Value"], rows));
  }

  function panel({ title, sides, hint }) {
    const button = (text, enabled, onclick, ariaLabel = text) =>
      element("button", { disabled: busy || !enabled, onclick, ariaLabel }, text);
    const go = (at) => () => load(at < game.moves.length ? `?at=${at}` : "");
    const [end, open] = [game.moves.length, game.score === null];
    const moves = game.moves.map(({ text, player }, n) => {
      const className = `${player === game.seat ? "own" : "enemy"} ${n + 1 === game.at ? "shown" : ""}`;
      return element("button", { className, onclick: go(n + 1) }, text);
    });
    const aided = game.assisted ? "This game counts as aided." : open && "Undo or analysis makes a game count as aided.";
    return element(
      "aside", {},
      element("p", { id: "players" }, `${title}, ${game.board}: ${game.name || "you"} (${sides[game.seat]}) against ${game.opponent}`),
      element("div", { className: "buttons" },
        button("Undo", game.may_undo, () => act("undo")),
        button("Analyse", game.may_analyse && !analysis, analyse),
        button("Resign", open, () => confirm("Resign this game?") && act("resign")),
        element("a", { href: `api/${path}/record`, download: "" }, "Download")),
      analysis && opinion(sides),
      element("div", { className: "buttons" },
        button("|<", game.at > 0, go(0), "First position"),
        button("<", game.at > 0, go(game.at - 1), "Back"),
        button(">", game.at < end, go(game.at + 1), "Forward"),
        button(">|", game.at < end, go(end), "Latest position")),
      element("div", { id: "moves" }, moves),
      game.scene.notes.map((note) => element("p", {}, note)),
      element("p", { className: "faint" }, open && `${hint} `, aided),
    );
  }

  function draw() {
    const next = new Map();
    for (const { clicks, note } of busy ? [] : following(chosen)) {
      next.set(clicks[chosen.length], clicks.length === chosen.length + 1 ? note : "");
    }
    // On a narrow screen the board's cards show no text, so that of the last one tapped is here.
    const tile = game.scene.sections.flatMap((s) => (s.columns ? s.tiles : [])).find((t) => t.spot === looked);
    const detail = tile?.text && element("p", { id: "detail" }, `${tile.title}: ${tile.text}`);
    const scene = drawScene(game.scene, chosen, next, click);
    const heading = element("h1", { id: "status", role: "status" }, status());
    const [focused, scrolled] = [document.activeElement?.dataset?.spot, page.querySelector("#board")?.scrollLeft];
    page.className = "game";
    page.replaceChildren(element("section", {}, heading, scene, detail), panel(menu[game.game]));
    page.querySelector("#board")?.scrollTo(scrolled ?? 0, 0);
    [...page.querySelectorAll("[data-spot]")].find((b) => b.dataset.spot === focused)?.focus({ preventScroll: true });
    const [list, shown] = [page.querySelector("#moves"), page.querySelector("#moves .shown")];
    list.scrollTop = shown ? shown.offsetTop - list.clientHeight / 2 : 0;
  }

  await load();
}
