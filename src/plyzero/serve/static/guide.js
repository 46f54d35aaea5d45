// A game's rules in short.

import { element, table } from "./dom.js";

export function drawTopics(topics, glossary) {
  return topics.map(({ heading, paragraphs, table: [heads, ...rows] }) => [
    element("h3", {}, heading),
    paragraphs.map((text) => element("p", {}, glossary.explain(text))),
    heads && table(heads, rows.map((row) => row.map((cell) => glossary.explain(cell)))),
  ]);
}

export function drawGuide({ goal, topics, terms }, hint, glossary) {
  const opening = [
    { heading: "The aim", paragraphs: [goal], table: [] },
    { heading: "How to move", paragraphs: [hint], table: [] },
  ];
  // Names, such as those of cards, are explained where they turn up.
  const words = Object.keys(terms).filter((term) => term === term.toLowerCase()).sort();
  const entry = (word) => element("p", {}, element("b", {}, word), " ", terms[word]);
  return [
    drawTopics([...opening, ...topics], glossary),
    words.length > 0 && element("details", {}, element("summary", {}, "All the terms"), words.map(entry)),
  ];
}
