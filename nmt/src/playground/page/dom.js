// Making elements. Strings only ever become text nodes, so no sentence can become markup.

export const byId = (id) => document.getElementById(id);
export const range = (count) => [...Array(count).keys()];

/** An attribute that is false is left out. `onclick` and the like are listeners, and `--names` are for the CSS. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. Lists are flattened, and what is false or missing is skipped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A picture that the server drew. */
export const picture = (text) => new DOMParser().parseFromString(text, "image/svg+xml").documentElement;

export const th = (...children) => html("th", {}, children);
export const td = (...children) => html("td", {}, children);
export const tr = (...cells) => html("tr", {}, cells);
export const figure = (...children) => html("td", { class: "figure" }, children);
export const figures = (...names) => names.map((name) => html("th", { class: "figure" }, name));

/** A token's label, with its spaces made faint. */
export const token = (label) =>
  html(
    "bdi",
    { class: "token" },
    withFaintSpaces(label, () => html("span", {}, "▁")),
  );
export const withFaintSpaces = (label, space) =>
  label.split(/(▁)/).map((part) => (part === "▁" ? space() : part));

export const fixed = (number, places = 2) =>
  number
    .toFixed(places)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");

export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share < 0.0995 || (share > 0.99 && share < 0.9995) ? 1 : 0)}%`;
}

/** The rows of a table with a cell for each head of a kind. */
export function headRows(kind, { layers, heads }, cell, layerName = (layer) => `Layer ${layer}`) {
  const row = (layer) =>
    tr(
      th(layerName(layer)),
      range(heads).map((index) => td(cell(`${kind}.${layer}.${index}`, layer, index))),
    );
  return [
    tr(
      th("Head"),
      range(heads).map((index) => th(`${index}`)),
    ),
    range(layers).map(row),
  ];
}
