// Equation 1 for one cell: from its query and key to its weight, and on to the head's output.

import { byId, figure, figures, fill, fixed, html, percent, td, th, token, tr } from "./dom.js";

/** Beside the chosen key, the softmax's table has this many of the heaviest. */
const KEYS_LISTED = 5;

/** A vector as a strip of colours: blue above 0 and orange below, deepest at its largest number. */
function strip(name, numbers) {
  const largest = Math.max(...numbers.map(Math.abs), 1e-9);
  const cell = (number) =>
    html("i", {
      class: number < 0 && "negative",
      "--shade": Math.abs(number) / largest,
      title: fixed(number),
    });
  const label = `${name}: ${numbers.map((number) => fixed(number)).join(", ")}`;
  return html(
    "div",
    { class: "strip" },
    html("span", {}, name),
    html("div", { role: "img", "aria-label": label }, numbers.map(cell)),
  );
}

function scoring({ query, scale, keys }, { product, bias, score }) {
  const [isHidden, hasBiases] = [bias === null, keys.some((key) => key.bias)];
  const added = isHidden ? " − ∞" : hasBiases && ` ${bias < 0 ? "−" : "+"} ${fixed(Math.abs(bias))}`;
  const sum = (scale !== 1 || added) && [fixed(product), scale !== 1 && ` ÷ √${query.length}`, added, " = "];
  return [
    [sum, html("b", {}, isHidden ? "−∞" : fixed(score)), "."],
    scale === 1 && " This model does not scale.",
    isHidden
      ? " The −∞ is from the mask: this key is in the future."
      : hasBiases && " It adds a learned bias for the distance.",
  ];
}

function softmax(names, keys, chosen) {
  const heaviest = [...keys.keys()].sort((a, b) => keys[b].weight - keys[a].weight).slice(0, KEYS_LISTED);
  const isListed = (index) => index === chosen || heaviest.includes(index);
  const bar = (weight) => td(html("div", { class: "bar", "--share": weight }));
  const row = ({ score, weight }, index) =>
    isListed(index) &&
    html(
      "tr",
      { class: index === chosen && "current" },
      td(token(names[index])),
      figure(score === null ? "−∞" : fixed(score)),
      figure(percent(weight)),
      bar(weight),
    );
  const rest = keys.filter((_, index) => !isListed(index));
  const restWeight = rest.reduce((sum, { weight }) => sum + weight, 0);
  return html(
    "table",
    {},
    tr(th("Key"), figures("Score", "Weight"), th()),
    keys.map(row),
    rest.length > 0 && tr(th(`${rest.length} more`), td(), figure(percent(restWeight)), bar(restWeight)),
  );
}

const heading = html("h3", { "aria-live": "polite" });
const steps = html("ol");
fill(byId("cell"), heading, steps);

export function showCell(map, row, chosen) {
  const key = row.keys[chosen];
  const step = (title, text, ...parts) => html("li", {}, html("b", {}, title), " ", text, parts);
  fill(
    heading,
    token(map.queries[row.position]),
    " takes ",
    html("span", { id: "weight" }, percent(key.weight)),
    " from ",
    token(map.keys[chosen]),
  );
  fill(
    steps,
    step(
      "Compare.",
      ["The products of query and key add up to ", html("b", {}, fixed(key.product)), "."],
      strip("q", row.query),
      strip("k", key.key),
      strip(
        "q×k",
        row.query.map((number, at) => number * key.key[at]),
      ),
    ),
    step("Score.", scoring(row, key)),
    step(
      "Softmax.",
      ["e", html("sup", {}, "score"), ", as a share of the row's sum."],
      softmax(map.keys, row.keys, chosen),
    ),
    step("Mix.", "The head adds up weight × value.", strip("v", key.value), strip("Σ", row.output)),
  );
}
