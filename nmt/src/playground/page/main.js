// The page's flow: a sentence gives translations, and the one that is followed gives everything else.

import { ask, newest, working } from "./api.js";
import { setUpAttention, showAttention } from "./attention.js";
import { byId, figure, figures, fill, html, td, th, tr } from "./dom.js";
import { setUpHeads, showOutcome, switchedOff } from "./heads.js";
import { showPredictions } from "./predictions.js";
import { showSearch } from "./search.js";
import { showSource, showTranslations } from "./translation.js";

const form = byId("question");
const fields = form.elements;
let model;
/** The sentence and settings that were last sent, and the whole model's answer to them. */
let [settings, whole] = [null, null];

async function translations({ off, ...asked }) {
  if (whole?.asked !== JSON.stringify(asked))
    whole = { asked: JSON.stringify(asked), answer: await ask("translate", asked) };
  return off.length ? ask("translate", { ...asked, off }) : whole.answer;
}

const translate = newest(translations, (answer, { text, off, length_penalty: penalty }) => {
  const follow = (target) => {
    byId("fault").hidden = true;
    if (!model.is_network) return;
    const pair = { text, off, ...target };
    showSearch(answer.steps, pair.target);
    showPredictions(pair);
    if (model.heads) showAttention(pair);
  };
  document.querySelector("main").hidden = false;
  showSource(answer);
  showTranslations(answer, penalty, follow);
  if (model.heads) showOutcome(text, whole.answer, answer);
});

function showModel({ name, kind, parameters, description, parts }) {
  const count = (number) => number.toLocaleString("en");
  const shapes = ({ tensors }) => tensors.map(([tensor, shape]) => `${tensor} ${shape.join("×")}`).join(", ");
  const size = parameters ? `, ${count(parameters)} parameters` : "";
  fill(document.querySelector("#model summary"), `${name}: ${kind}${size}`);
  fill(
    document.querySelector("#model div"),
    html(
      "ul",
      {},
      description.map((line) => html("li", {}, line)),
    ),
    parts.length > 0 &&
      html(
        "table",
        {},
        tr(th("Part"), figures("Parameters"), th("Tensors")),
        parts.map((part) =>
          tr(td(html("code", {}, part.name)), figure(count(part.parameters)), td(shapes(part))),
        ),
      ),
  );
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  settings = {
    text: fields.text.value,
    beam: fields.beam.valueAsNumber,
    length_penalty: fields.length_penalty.valueAsNumber,
  };
  translate({ ...settings, off: switchedOff() });
});

working(async () => {
  model = await ask("model");
  showModel(model.model);
  const has = { network: model.is_network, transformer: model.heads };
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !has[part.dataset.needs];
  if (model.heads) {
    setUpAttention(model.heads);
    setUpHeads(model, () => translate({ ...settings, off: switchedOff() }));
  } else {
    document.title = document.querySelector("h1").textContent = "Inside the translator";
  }
  Object.assign(fields.beam, { value: model.beam, max: model.max_beam });
  fields.length_penalty.value = model.length_penalty;
  fields.text.value = model.example;
  form.requestSubmit();
});
