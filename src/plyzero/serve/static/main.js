// Shows the page that the address names.

import { ask, element, warn } from "./common.js";
import { showGame } from "./game.js";
import { showLobby } from "./lobby.js";
import { showResults } from "./results.js";

let menu;

async function route() {
  // Each visit has a new element. What an earlier one still has to say goes to one that is gone.
  const page = element("main");
  document.querySelector("main").replaceWith(page);
  warn();
  try {
    menu ??= Object.fromEntries((await ask("menu")).map((entry) => [entry.game, entry]));
    const [name, id] = location.hash.slice(1).split("/");
    if (name === "game") await showGame(page, menu, encodeURIComponent(id));
    else await (name === "results" ? showResults : showLobby)(page, menu);
  } catch (error) {
    warn(error.message);
  }
}

addEventListener("hashchange", route);
route();
