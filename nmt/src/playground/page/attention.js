// Every head as a thumbnail, one head in full, and a cursor on one of its cells.

import { ask, newest } from "./api.js";
import { showCell } from "./cell.js";
import { byId, fill, headRows, html, picture, svg } from "./dom.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

let sizes;
let pair;
/** For each kind, the head that is shown in full. Until the user chooses, that is the one with the most contrast. */
const chosen = {};
/** The map on the page, with the question that it answers, and the row of it whose arithmetic is known. */
let [map, row] = [null, null];
let cursor = null;

const kind = () => byId("kinds").querySelector(":checked").value;

const thumbnails = newest(
  (question) => ask("attention", question),
  (answer, { kind }) => {
    const shown = chosen[kind] ?? answer.clearest;
    const cell = (head, layer, index) =>
      html(
        "label",
        { class: pair.off.includes(head) && "off" },
        html("input", {
          type: "radio",
          name: "head",
          value: head,
          checked: head === shown,
          "aria-label": `Layer ${layer}, head ${index}`,
        }),
        picture(answer.thumbnails[layer][index]),
      );
    fill(byId("thumbnails"), headRows(kind, sizes[kind], cell));
    fullMap({ ...pair, head: shown });
  },
);

const fullMap = newest(
  (question) => ask("map", question),
  (answer, question) => {
    [map, row] = [{ ...answer, question }, null];
    fill(byId("map"), picture(map.svg));
    const cells = byId("map").querySelector(".cells");
    cells.after(
      svg("rect", { id: "row-cursor", width: map.keys.length, height: 1 }),
      svg("rect", { id: "cursor", width: 1, height: 1 }),
    );
    URL.revokeObjectURL(byId("download").href);
    byId("download").href = URL.createObjectURL(new Blob([map.svg], { type: "image/svg+xml" }));
    byId("download").download = `${question.head}.svg`;
    // With no cell chosen, start at a row's strongest.
    const query = Math.min(1, map.queries.length - 1);
    moveTo(cursor ?? [query, map.weights[query].indexOf(Math.max(...map.weights[query]))]);
  },
);

const arithmetic = newest(
  (question) => ask("row", question),
  (answer, question) => {
    if (question.head !== map.question.head || question.query !== map.at[0]) return;
    row = { ...answer, position: question.query };
    moveTo(map.at);
  },
);

function moveTo([query, key]) {
  const within = (index, names) => Math.max(0, Math.min(index, names.length - 1));
  [query, key] = map.at = [within(query, map.queries), within(key, map.keys)];
  for (const id of ["cursor", "row-cursor"]) byId(id).setAttribute("y", query);
  byId("cursor").setAttribute("x", key);
  if (row?.position === query) showCell(map, row, key);
  else arithmetic({ ...map.question, query });
}

function showKind() {
  for (const hint of byId("kinds").querySelectorAll("span")) hint.hidden = hint.dataset.kind !== kind();
  cursor = null;
  thumbnails({ ...pair, kind: kind() });
}

export function showAttention(followed) {
  pair = followed;
  showKind();
}

export function setUpAttention(heads) {
  sizes = heads;
  byId("kinds").addEventListener("change", showKind);
  byId("thumbnails").addEventListener("change", ({ target }) =>
    fullMap({ ...pair, head: (chosen[kind()] = target.value) }),
  );
  byId("map").addEventListener("click", ({ clientX, clientY }) => {
    const toCells = byId("map").querySelector(".cells").getScreenCTM().inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toCells);
    // A click on a token's name moves only along the other axis.
    moveTo([y < 0 ? map.at[0] : Math.floor(y), x < 0 ? map.at[1] : Math.floor(x)]);
    cursor = map.at;
  });
  byId("map").addEventListener("keydown", (event) => {
    if (!MOVES[event.key] || event.altKey) return;
    event.preventDefault();
    moveTo(map.at.map((index, axis) => index + MOVES[event.key][axis]));
    cursor = map.at;
    byId("cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}
