// A game's terms, which explain themselves when they are pointed at, touched or focused.

import { element, fill } from "./dom.js";

const tip = document.getElementById("tip");
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");

export class Glossary {
  constructor(terms) {
    this.terms = new Map(Object.entries(terms));
    const longestFirst = [...this.terms.keys()].filter(Boolean).sort((a, b) => b.length - a.length);
    const anyTerm = longestFirst.map(escaped).join("|") || "(?!)";
    this.pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${anyTerm})s?(?![\\p{L}\\p{N}])`, "giu");
  }

  // The first use of each term in a text. A term with a capital is a name, and must match exactly.
  #uses(text) {
    const uses = new Map();
    for (const match of text.matchAll(this.pattern)) {
      const term = [match[1], match[1].toLowerCase()].find((spelling) => this.terms.has(spelling));
      if (term && !uses.has(term)) uses.set(term, match);
    }
    return uses;
  }

  // The text, with its terms marked. Only `reachable` ones are stops for the Tab key.
  explain(text, reachable = false) {
    const parts = [];
    let end = 0;
    for (const [term, match] of this.#uses(text)) {
      parts.push(text.slice(end, match.index), this.#marked(term, match[0], reachable));
      end = match.index + match[0].length;
    }
    return [...parts, text.slice(end)];
  }

  // What each term of a text means, as a list. The text itself explains those of its `subject`.
  definitions(text, subject) {
    const explained = this.#uses(subject);
    const terms = [...this.#uses(text).keys()].filter((term) => !explained.has(term));
    const entry = (term) => element("p", {}, element("b", {}, term), " ", this.terms.get(term));
    return terms.length > 0 && element("div", { className: "definitions" }, terms.map(entry));
  }

  #marked(term, words, reachable) {
    const marked = element("span", { className: "term", tabIndex: reachable ? 0 : -1 }, words);
    const meaning = this.terms.get(term);
    const show = () =>
      showTip(marked, element("p", {}, element("b", {}, term), " ", meaning), this.definitions(meaning, term));
    explainOnPointing(marked, show);
    return marked;
  }
}

function explainOnPointing(target, show) {
  target.setAttribute("aria-describedby", "tip");
  // A finger leaves as soon as it lifts, so its tip stays until the next touch.
  target.onpointerleave = (event) => event.pointerType === "mouse" && hideTip();
  Object.assign(target, { onpointerenter: show, onfocus: show, onclick: show, onblur: hideTip });
}

// Shows the tip above an element, or below it if there is no room.
function showTip(anchor, ...content) {
  fill(tip, content);
  tip.hidden = false;
  const [box, gap] = [anchor.getBoundingClientRect(), 8];
  const left = Math.min(box.left + box.width / 2 - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - gap);
  const above = box.top - tip.offsetHeight - gap;
  const top = above > 0 ? above : Math.min(box.bottom + gap, innerHeight - tip.offsetHeight - gap);
  Object.assign(tip.style, { left: `${Math.max(left, gap)}px`, top: `${top}px` });
}

export function hideTip() {
  tip.hidden = true;
}

addEventListener("pointerdown", hideTip);
addEventListener("wheel", hideTip, { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
