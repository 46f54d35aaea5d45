// The agents' results against people.

import { element, fill, percent, signed, table } from "./dom.js";
import { ask } from "./server.js";

const CAVEAT =
  "Each board, each set of rules, each level and each set of weights is counted apart. The intervals are 95%. " +
  "Unfinished games are in no rate, and one person may play many games.";

// An estimate, with its interval beside it.
function estimate(found, format) {
  if (!found) return "–";
  return [format(found.mean), "low" in found && element("span", { className: "faint" }, ` (${format(found.low)} to ${format(found.high)})`)];
}

// Games that are won or lost, and games that are played for a reward, have a table each.
const KINDS = [
  {
    key: "win_rate",
    headings: ["Agent's win rate", "Agent won, drew, lost"],
    cells: (row) => [estimate(row.win_rate, percent), row.tally.join(", ")],
    note: "A resignation is a win for the agent.",
  },
  {
    key: "mean_return",
    headings: ["People's mean return", "Finished"],
    cells: (row) => [estimate(row.mean_return, signed), row.games],
    note: "A resigned game has no return, and is left out of the mean.",
  },
];

function tables(rows, menu) {
  const named = (name, detail) => [name, detail && element("div", { className: "faint" }, detail)];
  return KINDS.map(({ key, headings, cells, note }) => {
    const line = (row) => [
      named(`${menu[row.game].title}, ${row.board}`, row.variant),
      menu[row.game].sides.length > 1 && named(row.opponent, row.edition),
      ...cells(row),
      row.length?.toFixed(1) ?? "–",
      row.unfinished,
    ];
    const own = rows.filter((row) => key in row);
    const all = ["Game", "Agent", ...headings, "Mean moves", "Unfinished"];
    if (!own.length) return null;
    const made = table(all, own.map(line));
    // A phone shows each row as a card, with its cells labelled.
    for (const cell of made.querySelectorAll("td")) cell.dataset.label = all[cell.cellIndex];
    return [made, element("p", { className: "faint" }, note)];
  });
}

export async function showResults(page, menu) {
  const rows = await ask("results");
  const part = ([heading, assisted]) => {
    const own = rows.filter((row) => row.assisted === assisted);
    return [element("h2", {}, heading), own.length ? tables(own, menu) : element("p", { className: "faint" }, "None yet.")];
  };
  const parts = [["Unaided games", false], ["Games with undo or analysis", true]].map(part);
  page.className = "results";
  fill(page, element("h1", {}, "The agents against people"), element("p", {}, CAVEAT), parts);
}
