// The form for one row. A field left blank is a gap.
import { element } from "./elements.js";

const MOST_IN_A_MENU = 30;
const INPUT_TYPES = { number: "number", date: "date", time: "datetime-local", category: "text" };

function control({ kind, categories, example }, id) {
  const options = categories.map((value) => element("option", { value }, value));
  if (kind === "text") return element("textarea", { id, rows: 2 });
  if (options.length && options.length <= MOST_IN_A_MENU) return element("select", { id }, element("option", {}), options);
  const placeholder = example === "" ? "" : `e.g. ${example}`;
  const input = element("input", { id, type: INPUT_TYPES[kind], placeholder, autocomplete: "off" });
  if (kind === "number") input.step = "any";
  if (!options.length) return input;
  input.setAttribute("list", `${id}-choices`);
  return [input, element("datalist", { id: `${id}-choices` }, options)];
}

// The controls go by position, since a column could be called "submit" or "elements" and hide those of the form.
export function controlsOf(fields) {
  return fields.map((field, place) => {
    const id = `field-${place}`;
    return element("div", { className: field.kind }, element("label", { htmlFor: id }, field.name), control(field, id));
  });
}

export function rowOf(fields) {
  const valueOf = (kind, { value }) => (value === "" ? null : kind === "number" ? Number(value) : value);
  return Object.fromEntries(fields.map(({ name, kind }, place) => [name, valueOf(kind, document.getElementById(`field-${place}`))]));
}
