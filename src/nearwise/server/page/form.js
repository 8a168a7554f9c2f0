// The form for one row. A field left blank is a gap.
import { element } from "./elements.js";

const MOST_IN_A_MENU = 30;
// A browser's own field for numbers drops the comma of 7,25, and takes 1e for a blank.
const INPUT_TYPES = { number: "text", date: "date", time: "datetime-local", "zoned time": "datetime-local", category: "text" };
const PLAIN_NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i;

function control({ kind, categories, example }, id) {
  const options = categories.map((value) => element("option", { value }, value));
  if (kind === "text") return element("textarea", { id, rows: 2 });
  if (options.length && options.length <= MOST_IN_A_MENU) return element("select", { id }, element("option", {}), options);
  const placeholder = example === "" ? "" : `e.g. ${example}`;
  const input = element("input", { id, type: INPUT_TYPES[kind], placeholder, autocomplete: "off" });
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

// A number that is not plainly written goes as text, which the server reads as in a file or refuses by name.
function valueOf(kind, { value }) {
  if (value === "") return null;
  if (kind === "zoned time") return new Date(value).toISOString();
  return kind === "number" && PLAIN_NUMBER.test(value.trim()) ? Number(value) : value;
}

export function rowOf(fields) {
  return Object.fromEntries(fields.map(({ name, kind }, place) => [name, valueOf(kind, document.getElementById(`field-${place}`))]));
}
