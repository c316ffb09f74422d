// The beam search as a tree that grows from left to right, one column for each step.

import { byId, figure, figures, fill, fixed, html, svg, td, th, token, tr, withFaintSpaces } from "./dom.js";

/** Under those that survive a step, this many of the pruned are drawn. The table has them all. */
const PRUNED_DRAWN = 3;
const [ROW, BOX, GAP, LETTER] = [28, 22, 26, 7.2];

let columns = [];

/** Gives each continuation its parent, its place in the picture, and whether it leads to the `followed` ids. */
function laidOut(steps, followed) {
  const root = {
    token: "<s>",
    log_probability: 0,
    fate: "kept",
    isChosen: Boolean(followed),
    x: 1,
    y: 2,
    width: 40,
  };
  const laid = [[root]];
  for (const [step, candidates] of steps.entries()) {
    const before = laid.at(-1);
    const drawn = candidates.filter(({ fate }) => fate !== "pruned").length + PRUNED_DRAWN;
    const longest = Math.max(...candidates.slice(0, drawn).map((candidate) => [...candidate.token].length));
    const [x, width] = [before[0].x + before[0].width + GAP, longest * LETTER + 52];
    laid.push(
      candidates.map((candidate, rank) => {
        const parent = before[candidate.parent];
        const isChosen = parent.isChosen && candidate.id === followed[step];
        return { ...candidate, parent, isChosen, x, y: 2 + rank * ROW, width, isDrawn: rank < drawn };
      }),
    );
  }
  return laid;
}

function drawnNode({ token: label, log_probability: total, fate, isChosen, parent, x, y, width }) {
  const [from, middle] = [parent && [parent.x + parent.width, parent.y + BOX / 2], y + BOX / 2];
  return svg(
    "g",
    { class: `${fate} ${isChosen ? "chosen" : ""}` },
    parent &&
      svg("path", { d: `M${from}C${x - GAP / 2},${from[1]} ${x - GAP / 2},${middle} ${x},${middle}` }),
    svg("rect", { x, y, width, height: BOX, rx: 5 }),
    svg(
      "text",
      { x: x + 6, y: y + 15.5 },
      withFaintSpaces(label, () => svg("tspan", {}, "▁")),
    ),
    parent && svg("text", { x: x + width - 6, y: y + 15.5, class: "total" }, fixed(total)),
  );
}

function showStep() {
  const step = byId("step").valueAsNumber;
  fill(byId("step-name"), `Step ${step} of ${columns.length - 1}`);
  byId("tree")
    .querySelectorAll("svg > g")
    .forEach((column, index) => column.classList.toggle("later", index > step));
  const past = (node) => (node.parent ? [past(node.parent), token(node.token)] : []);
  const row = ({ parent, token: label, log_probability: total, fate }) =>
    html(
      "tr",
      { class: fate },
      td(past(parent)),
      td(token(label)),
      figure(fixed(parent.log_probability)),
      figure(fixed(total - parent.log_probability)),
      figure(fixed(total)),
      td(fate),
    );
  fill(
    byId("candidates"),
    tr(th("Hypothesis"), th("Next token"), figures("Its log P", "+ the token's", "= log P"), th("Fate")),
    columns[step].map(row),
  );
}

export function showSearch(steps, followed) {
  columns = laidOut(steps, followed);
  const drawn = columns.map((column) => column.filter((node) => node.isDrawn !== false));
  const [last] = columns.at(-1);
  const size = {
    width: last.x + last.width + 2,
    height: Math.max(...drawn.map((column) => column.length)) * ROW,
  };
  const tree = drawn.map((column) => svg("g", {}, column.toReversed().map(drawnNode)));
  fill(byId("tree"), svg("svg", { ...size, role: "img", "aria-label": "The search's tree" }, tree));
  byId("step").max = steps.length;
  byId("step").value = steps.length;
  showStep();
}

byId("step").addEventListener("input", (event) => {
  showStep();
  const [{ x, width }] = columns[event.target.valueAsNumber];
  byId("tree").scrollLeft = x + width + GAP - byId("tree").clientWidth;
});
