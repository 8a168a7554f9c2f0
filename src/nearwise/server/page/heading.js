// What the served model does, what it needs, and how often it is wrong.
import { count, messages, paragraph } from "./elements.js";

const LEAST_WEIGHT = 0.03;
const MOST_NAMED = 5;

function some(names, most, conjunction) {
  const shown = names.length > most + 1 ? [...names.slice(0, most), `${(names.length - most).toLocaleString("en")} more`] : names;
  return new Intl.ListFormat("en-GB", { type: conjunction }).format(shown);
}

export function titleOf({ reads, label, classes, image }) {
  if (reads === "digits") return "Read handwritten numbers";
  const what = image ? "Label a picture" : label ? `Predict “${label}”` : "Label a row";
  return classes.length ? `${what}: ${some(classes, 4, "disjunction")}` : what;
}

export function aboutOf({ reads, rows, image, columns, fields, expectation, importance, warnings }) {
  if (reads === "digits") return [];
  const names = fields.length ? fields.map((field) => field.name) : columns;
  const needs = image ? "" : ` It needs ${count(names.length, "column")}: ${some(names, 24, "conjunction")}.`;
  const weighty = importance.filter(({ weight }) => weight >= LEAST_WEIGHT).slice(0, MOST_NAMED);
  const drivers = weighty.map(({ column, weight }) => `${column} (${Math.round(100 * weight)}%)`);
  return [
    paragraph("", `The model learned from ${count(rows, image ? "picture" : "row")}.${needs}`),
    paragraph("", expectation ?? "How often it is wrong was not measured."),
    ...(drivers.length ? [paragraph("", `What drives it most: ${some(drivers, MOST_NAMED, "conjunction")}.`)] : []),
    ...messages({ warnings }),
  ];
}
