// The likeliest tokens at each position: the model's own, and those of each of its decoder's layers.

import { ask, newest } from "./api.js";
import { byId, fill, fixed, html, percent, td, th, token, tr } from "./dom.js";

const guess = ({ token: label, probability }, shade, attributes = {}) =>
  html("td", { ...attributes, "--shade": shade }, token(label), html("small", {}, percent(probability)));

const heading = (name, cells) => html("tr", { class: "heading" }, th(name), cells);

function showAlternatives({ ids, written, layers }) {
  const own = layers.at(-1);
  const ranked = own.map(({ likeliest, runners_up: others }) => [likeliest, ...others]);
  const cell = (other, position) =>
    guess(other, other.probability, { class: other.id === ids[position] && "written" });
  const total = own.reduce((sum, position) => sum + position.log_of_written, 0);
  fill(
    byId("alternatives"),
    html("caption", {}, `The logarithms of the first row add up to log P = ${fixed(total)}.`),
    heading(
      "Written",
      own.map(({ of_written: probability }, position) => guess({ token: written[position], probability }, 0)),
    ),
    ranked[0].map((_, rank) =>
      tr(
        th(`${rank + 1}`),
        ranked.map((guesses, position) => cell(guesses[rank], position)),
      ),
    ),
  );
}

function showLayers({ written, layers }) {
  const tokens = (labels) => labels.map((label) => td(token(label)));
  const cell = ({ likeliest, of_written: share }, position) =>
    guess(likeliest, share, { title: `${written[position]}: ${percent(share)}` });
  const row = (predictions, index) =>
    tr(th(index ? `Layer ${index - 1}` : "Embedding"), predictions.map(cell));
  fill(
    byId("predictions"),
    heading("It reads", tokens(["<s>", ...written.slice(0, -1)])),
    layers.map(row),
    heading("It writes", tokens(written)),
  );
}

export const showPredictions = newest(
  (pair) => ask("predictions", pair),
  (answer) => {
    showAlternatives(answer);
    showLayers(answer);
  },
);
