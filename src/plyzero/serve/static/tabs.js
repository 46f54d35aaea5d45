// The panels beside the board. On a phone they are sheets that rise over it, and start closed.

import { element, fill } from "./dom.js";

export const narrow = matchMedia("(max-width: 820px)");

export class Tabs {
  // Until the person picks a panel, the game does.
  #picked = null;
  #suggested = null;

  constructor(page, onShow) {
    this.onShow = onShow;
    this.holder = page.querySelector("#panels");
    this.tabs = [...this.holder.children].map((panel) => {
      const tab = element("button", { onclick: () => this.#pick(panel.id) }, panel.ariaLabel);
      tab.setAttribute("aria-controls", panel.id);
      return { panel, tab };
    });
    fill(page.querySelector("#tabs"), this.tabs.map(({ tab }) => tab));
    page.querySelector("#stage").addEventListener("pointerdown", () => this.close());
    narrow.onchange = () => {
      this.#draw();
      onShow();
    };
  }

  offer(id, offered) {
    this.tabs.find(({ panel }) => panel.id === id).tab.hidden = !offered;
  }

  suggest(id) {
    this.#suggested = id;
    this.#draw();
  }

  // Lets the game choose again.
  release() {
    this.#picked = null;
  }

  close() {
    if (narrow.matches && this.#picked) this.#pick(this.#picked);
  }

  #pick(id) {
    this.#picked = narrow.matches && id === this.#picked ? null : id;
    this.#draw();
    this.onShow();
  }

  #draw() {
    const shown = this.#picked ?? (narrow.matches ? null : this.#suggested);
    this.holder.hidden = !shown;
    for (const { panel, tab } of this.tabs) {
      panel.hidden = panel.id !== shown;
      tab.ariaExpanded = String(!panel.hidden);
    }
  }
}
