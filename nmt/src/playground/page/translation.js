// The source's tokens, and the n-best list with each term of its scores.

import { byId, figure, figures, fill, fixed, html, td, th, token, tr } from "./dom.js";

const TERM_NAMES = {
  direct: "log P(T|X)",
  reverse: "log P(X|T), by the reverse model",
  language_model: "log P(T), by the language model",
  length: "log of the length",
  expected_chrf: "expected chrF",
};

export function showSource({ source, notes }) {
  fill(
    byId("source"),
    source.map(({ id, token: label }) => html("li", {}, token(label), html("small", {}, `${id}`))),
  );
  fill(
    byId("notes"),
    notes.map((note) => html("li", {}, note)),
  );
}

/** `follow` is told what the decoder is to write: a `target` of ids, or a `translation` as text. */
export function showTranslations({ translations, lambda }, penalty, follow) {
  const choose = ({ ids }) => follow({ target: ids });
  const term = ({ weight, value, length, contribution }) => {
    const divisor = length > 1 &&
      penalty !== 0 && [` ÷ ${length}`, penalty !== 1 && html("sup", {}, fixed(penalty))];
    return figure(
      html("small", {}, weight !== 1 && `${fixed(weight)} × `, fixed(value), divisor, " = "),
      fixed(contribution, 3),
    );
  };
  const path = ({ via, first, second }) => {
    const logs = `log P(v|X) = ${fixed(first)}, log P(T|v) = ${fixed(second)}`;
    const cell = html("td", { colspan: terms.length + 2 }, "v = “", html("bdi", {}, via), `” with ${logs}`);
    return html("tr", { class: "path" }, cell);
  };
  const row = (translation, rank) => {
    const onchange = () => choose(translation);
    const radio = html("input", { type: "radio", name: "followed", checked: rank === 0, onchange });
    const text = html("label", {}, Boolean(translation.ids) && radio, html("bdi", {}, translation.text));
    const score = figure(html("b", {}, fixed(translation.score, 3)));
    return html("tbody", {}, tr(td(text), translation.terms?.map(term), score), translation.paths?.map(path));
  };
  const [{ terms = [], paths = [] }] = translations;
  const name = ({ name }) =>
    name === "direct" && paths.length
      ? ["log P(T|v)·P(v|X)", html("sup", {}, "λ"), ` over the v's, with λ = ${fixed(lambda)}`]
      : (TERM_NAMES[name] ?? name);
  fill(
    byId("translations"),
    tr(th("Best first"), figures(...terms.map(name), "Score")),
    translations.map(row),
  );

  byId("own").onsubmit = (event) => {
    event.preventDefault();
    for (const radio of byId("translations").querySelectorAll("input")) radio.checked = false;
    follow({ translation: event.target.elements.translation.value });
  };
  choose(translations[0]);
}
