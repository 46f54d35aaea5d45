// Shows the screen that the address names: `#`, `#results`, `#game/ID` or, in a replay, `#game/ID/MOVES`.

import { element } from "./dom.js";
import { showGame } from "./game.js";
import { showLobby } from "./lobby.js";
import { warn } from "./notices.js";
import { showResults } from "./results.js";
import { askMenu } from "./server.js";
import { hideTip } from "./terms.js";

async function route() {
  // Each visit has a new element. What an earlier one still has to say goes to one that is gone.
  const page = element("main");
  document.querySelector("main").replaceWith(page);
  warn();
  hideTip();
  try {
    // It is asked for every time, since the server may have been started with another.
    const menu = await askMenu();
    const [name, id, at] = location.hash.slice(1).split("/");
    if (!page.isConnected) return;
    if (name === "game") await showGame(page, encodeURIComponent(id), /^\d+$/.test(at) ? Number(at) : null);
    else await (name === "results" ? showResults : showLobby)(page, menu);
  } catch (error) {
    if (page.isConnected) warn(error.message);
  }
}

addEventListener("hashchange", route);
route();
