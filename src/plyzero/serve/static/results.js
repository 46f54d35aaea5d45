// The agents' results against people.

import { ask, element, percent, table } from "./common.js";

const HEADINGS = ["Game", "Agent", "Win rate (95%)", "Won, drawn, lost", "Mean moves", "Unfinished"];

export async function showResults(page, menu) {
  const rows = await ask("results");
  const cells = (row) => [
    `${menu[row.game].title}, ${row.board}${row.variant && ` (${row.variant})`}`,
    row.edition ? `${row.opponent} (${row.edition})` : row.opponent,
    `${percent(row.win_rate)} (${percent(row.win_rate_low)} to ${percent(row.win_rate_high)})`,
    `${row.wins}, ${row.draws}, ${row.losses}`,
    row.mean_length.toFixed(1),
    row.unfinished,
  ];
  page.append(element("h1", {}, "The agents against people"));
  for (const [heading, assisted] of [["Unaided games", false], ["Games with undo or analysis", true]]) {
    const own = rows.filter((row) => row.assisted === assisted).map(cells);
    const content = own.length ? table(HEADINGS, own) : element("p", {}, "None has finished yet.");
    page.append(element("h2", {}, heading), content);
  }
  const caveat = "The figures are the agent's, and count both sides' moves. A resignation is a win. " +
    "Games that people leave unfinished do not count, and one person may play many.";
  page.append(element("p", { className: "faint" }, caveat));
}
