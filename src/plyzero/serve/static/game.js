// The screen of one game. Its frame is built once, and only what is inside the parts changes.

import { Board } from "./board.js";
import { element, enable, enabled, fill, remembered } from "./dom.js";
import { drawGuide } from "./guide.js";
import { confirmed } from "./notices.js";
import { Picker } from "./picker.js";
import { ask } from "./server.js";
import { Session } from "./session.js";
import { settingField } from "./settings.js";
import { Tabs } from "./tabs.js";
import { Teller } from "./telling.js";
import { Glossary, hideTip } from "./terms.js";
import { describeTile, listSection } from "./tiles.js";

const KEYS = { ArrowLeft: "back", ArrowRight: "forward", Home: "first", End: "latest" };
// With more ways than this to complete a move, only the one that is pointed at is described.
const DESCRIBED_WAYS = 5;

export async function showGame(page, id, at) {
  const about = await ask(`games/${id}/about`);
  page.className = "game";
  page.append(document.getElementById("game").content.cloneNode(true));
  await new GameScreen(page, id, about).session.go(at);
}

class GameScreen {
  picker = new Picker();
  pointed = {};
  // Which of the analysed moves is drawn.
  advised = 0;

  constructor(page, id, about) {
    Object.assign(this, { page, id, about });
    this.glossary = new Glossary(about.guide.terms);
    this.teller = new Teller(about, this.glossary);
    this.tabs = new Tabs(page, () => this.scrollToMove());
    this.board = new Board(page, about.colours, this.click.bind(this), this.point.bind(this));
    const display = remembered(`display ${about.title}`);
    this.session = new Session(`games/${id}`, display, () => page.isConnected, (fresh) => this.draw(fresh));
    fill(this.part("rules"), drawGuide(about.guide, about.hint, this.glossary));
    fill(this.part("displays"), about.displays.map((setting) => settingField(setting, display, () => this.redisplay())));
    page.classList.toggle("plain", !this.glossary.terms.size);
    this.listen();
  }

  part(id) {
    return this.page.querySelector(`#${id}`);
  }

  listen() {
    const { session } = this;
    const actions = {
      first: () => session.go(0),
      back: () => session.go(session.at - 1),
      forward: () => session.go(session.at + 1),
      latest: () => session.go(null),
      undo: () => session.act("undo"),
      analyse: () => this.analyse(),
      resign: async () => (await confirmed("Resign this game?", "Resign")) && session.act("resign"),
    };
    for (const [id, action] of Object.entries(actions)) {
      enable(this.part(id), false);
      this.part(id).onclick = () => enabled(this.part(id)) && action();
    }
    this.part("inspector").onclick = ({ target }) => target.matches(".term") || this.point();
    // On a phone it lies over the caption, and must leave the buttons beside that free.
    const caption = this.part("caption");
    new ResizeObserver(() => this.page.style.setProperty("--caption", `${caption.offsetWidth}px`)).observe(caption);
    document.onkeydown = (event) => this.page.isConnected && this.press(event);
    document.onvisibilitychange = () => this.page.isConnected && !document.hidden && session.refresh();
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target.closest("select, input, dialog")) return;
    if (event.key in KEYS) {
      event.preventDefault();
      this.part(KEYS[event.key]).click();
    } else if (event.key === "Escape") {
      this.picker.reset();
      this.tabs.close();
      this.drawChoice();
    }
  }

  async click(spot, event, touched) {
    if (!this.session.live) return;
    const way = this.picker.click(spot, event, touched);
    this.drawChoice();
    if (!way) {
      if (event.detail === 0) this.board.focusFirst(".target");
    } else if (!way.warning || (await confirmed(way.warning, "Make the move"))) {
      this.point();
      this.session.act("move", { move: way.text });
    }
  }

  point(spot, tile) {
    this.pointed = { spot, tile };
    this.drawInspector();
  }

  analyse() {
    this.advised = 0;
    this.tabs.release();
    this.point();
    this.session.analyse();
  }

  redisplay() {
    remembered(`display ${this.about.title}`, this.session.display);
    this.session.refresh();
  }

  draw(fresh) {
    const { session, teller } = this;
    const { game } = session;
    if (fresh) this.drawPosition();
    if (fresh || !session.live) this.picker.reset(session.live ? game.legal : []);
    else this.picker.ways = game.legal;
    fill(this.part("status"), teller.status(session));
    history.replaceState(null, "", `#game/${this.id}${session.wanted === null ? "" : `/${session.wanted}`}`);
    this.drawChoice();
    this.drawAnalysis();
    this.drawControls();
  }

  drawPosition() {
    const { session, teller, glossary } = this;
    const { game } = session;
    hideTip();
    this.pointed = {};
    this.board.draw(game.scene);
    fill(this.part("progress"), glossary.explain(game.scene.progress, true));
    fill(this.part("standings"), teller.standings(game));
    fill(this.part("moves"), teller.moves(game, (at) => session.go(at)));
    fill(this.part("piles"), game.scene.piles.map((pile) => listSection(pile, glossary)));
    this.tabs.offer("piles", game.scene.piles.length > 0);
    this.drawEnding();
  }

  drawEnding() {
    const [{ game }, card] = [this.session, this.part("ending")];
    card.hidden = !game.ending;
    if (!game.ending) return;
    this.tabs.close();
    const again = element("a", { className: "button primary", href: "#" }, "New game");
    const close = element("button", { className: "close", onclick: () => (card.hidden = true) }, "See the board");
    fill(card, this.teller.ending(game), element("p", { className: "row" }, again, close));
  }

  drawChoice() {
    const { picker } = this;
    this.board.offer(picker.chosen, picker.next(), new Set(picker.ways.map((way) => way.clicks[0])), picker.held);
    this.drawInspector();
  }

  // What the next click would do, and then whatever is pointed at.
  drawInspector() {
    const [{ spot, tile }, last] = [this.pointed, this.picker.completions()];
    const all = this.picker.chosen.length ? [...new Set([...last.values()].map((way) => way.about))].filter(Boolean) : [];
    const abouts = last.get(spot)?.about ? [last.get(spot).about] : all.length <= DESCRIBED_WAYS ? all : [];
    const again = this.picker.held === null ? [] : ["Tap it again to make the move."];
    const said = [...again, ...abouts].map((text) => element("p", { className: "offer" }, this.glossary.explain(text)));
    fill(this.part("inspector"), said, (tile?.text || tile?.label) && describeTile(tile, this.glossary));
  }

  drawAnalysis() {
    const { session, teller } = this;
    const { game } = session;
    const analysis = session.analysis?.at === game.at ? session.analysis : null;
    const show = (n) => {
      this.advised = n;
      this.drawAnalysis();
    };
    const caption = this.part("caption");
    fill(caption, analysis ? teller.verdict(analysis, this.advised, show) : teller.caption(game));
    caption.scrollTop = caption.querySelector(".told:not(.recent) + .recent")?.offsetTop ?? 0;
    fill(this.part("analysis"), analysis ? teller.analysis(analysis, this.advised, show) : teller.analysisHint(game));
    const advice = analysis?.moves?.[this.advised]?.marks ?? [];
    this.board.mark(advice.length ? [] : [...game.marks, ...game.scene.marks], advice);
    const begun = game.outcome || game.moves.some(({ player }) => player === game.seat);
    this.tabs.suggest(analysis ? "analysis" : begun ? "moves" : "rules");
    this.scrollToMove();
  }

  drawControls() {
    const { game, at, live, sending, analysis } = this.session;
    const allowed = {
      first: at > 0,
      back: at > 0,
      forward: at < game.moves.length,
      latest: at < game.moves.length,
      undo: live && game.may_undo,
      analyse: game.may_analyse && game.at === at && !sending && analysis?.at !== at,
      resign: !game.outcome && !sending,
      download: game.may_download,
    };
    for (const [id, may] of Object.entries(allowed)) enable(this.part(id), may);
    if (game.may_download) this.part("download").href = `api/games/${this.id}/record`;
    const { title, sides } = this.about;
    const against = sides.length > 1 ? ` (${sides[game.seat]}) against ${game.opponent}` : "";
    fill(this.part("players"), `${title}, ${game.board}: ${game.name || "you"}${against}`);
    const aided = game.assisted ? "This game counts as aided." : !game.outcome && "Undo or analysis makes a game count as aided.";
    fill(this.part("small-print"), aided, !game.may_download && " It can be downloaded once it is over.");
  }

  scrollToMove() {
    const [list, shown] = [this.part("moves"), this.page.querySelector('#moves [aria-current="true"]')];
    list.scrollTop = shown ? shown.offsetTop - list.clientHeight / 2 : 0;
  }
}
