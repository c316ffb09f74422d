// A switch for each head, what each is worth, and the translation without those that are off.

import { ask, working } from "./api.js";
import { byId, fill, fixed, headRows, html, range, td, th, tr } from "./dom.js";

const TITLES = {
  encoder: "Encoder self-attention",
  decoder: "Decoder self-attention",
  cross: "Cross-attention",
};
/** Measuring takes one pass for each head. Up to this many parameters times heads, it is done unasked. */
const CHEAP = 2e8;

let model;
/** The whole model's answer, and the pair that the heads are measured on. */
let measured = {};

const switches = (selector = "") => [...byId("switches").querySelectorAll(`input${selector}`)];
export const switchedOff = () => switches(":not(:checked)").map((input) => input.value);

function showWorth(input, fall) {
  fill(input.nextSibling, fall === null ? "on" : fixed(fall, Math.abs(fall) < 0.995 ? 2 : 1));
  input.nextSibling.style.setProperty("--shade", Math.max(fall, 0) / (Math.abs(fall) + 0.5));
}

async function measure() {
  const { pair } = measured;
  byId("measure").hidden = true;
  for (const [kind, { layers }] of Object.entries(model.heads)) {
    for (const layer of range(layers)) {
      const { falls } = await ask("heads", { ...pair, kind, layer });
      if (pair !== measured.pair) return;
      switches(`[value^="${kind}.${layer}."]`).forEach((input, index) => showWorth(input, falls[index]));
    }
  }
}

export function showOutcome(text, whole, answer) {
  const [before, after] = [whole, answer].map(({ translations }) => translations[0]);
  const [count, kept] = [switchedOff().length, before.text.split(" ")];
  const word = (word) => [kept.includes(word) ? word : html("mark", {}, word), " "];
  const row = (name, words, { score }) =>
    tr(th(name), td(html("bdi", {}, words)), th(`score ${fixed(score, 3)}`));
  fill(
    byId("outcome"),
    row("The whole model", before.text, before),
    count
      ? row(`With ${count} off`, after.text.split(" ").map(word), after)
      : tr(th("With none off"), th("Click a head, or a layer.")),
  );
  Object.assign(byId("all-on"), { hidden: !count, textContent: `${count} off: switch all on` });
  if (measured.whole === whole) return;

  measured = { whole, pair: { text, target: before.ids } };
  for (const input of switches()) showWorth(input, null);
  byId("measure").hidden = false;
  if (model.model.parameters * switches().length <= CHEAP) working(measure);
}

export function setUpHeads(described, changed) {
  model = described;
  const set = (inputs, isOn) => {
    for (const input of inputs) input.checked = isOn;
    changed();
  };
  const cell = (head) =>
    html(
      "label",
      {},
      html("input", { type: "checkbox", value: head, checked: true, "aria-label": head, onchange: changed }),
      html("span"),
    );
  const panel = ([kind, title]) => {
    const flip = (inputs) => set(inputs, !inputs.some((input) => input.checked));
    const layerName = (layer) =>
      html("button", { onclick: () => flip(switches(`[value^="${kind}.${layer}."]`)) }, `Layer ${layer}`);
    return html(
      "div",
      { class: "card scrolls" },
      html("h3", {}, title),
      html("table", { class: "heads" }, headRows(kind, model.heads[kind], cell, layerName)),
    );
  };
  fill(byId("switches"), Object.entries(TITLES).map(panel));
  byId("all-on").addEventListener("click", () => set(switches(), true));
  byId("measure").addEventListener("click", () => working(measure));
}
