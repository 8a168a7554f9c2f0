// The answers for a file of rows.
import { button, count, doubt, element, figure, messages, paragraph, percent, save, table } from "./elements.js";

// From the text that came with the answers, so that it matches the screen whatever has become of the file.
function download(csv, name) {
  // Without the byte order mark, Excel takes UTF-8 for the system's own encoding.
  const mark = /[^\0-\x7f]/.test(csv) ? "\ufeff" : "";
  save(new Blob([mark, csv], { type: "text/csv" }), name, "-labelled.csv");
}

const line = ([name, label, confidence, ...values]) => [
  String(name ?? ""),
  element("b", {}, String(label ?? "")),
  element("span", { className: doubt(confidence) }, percent(confidence)),
  ...values.map((value) => String(value ?? "")),
];

// The answer and any bounds come after the row's name.
const lineOfNumbers = (bounded) => (cells) =>
  cells.map((cell, place) =>
    place === 1 ? element("b", {}, figure(cell)) : bounded && (place === 2 || place === 3) ? figure(cell) : String(cell ?? ""),
  );

function score({ task, scored, wrong, mae }) {
  const known = count(scored, "known label");
  if (task === "regress") return `Off by ${figure(mae)} on average, on ${known}.`;
  return `${wrong.toLocaleString("en")} wrong of ${known} (${((100 * wrong) / scored).toFixed(1)}%).`;
}

export function ofPrediction(prediction, name) {
  const { task, rows, set_aside, scored, bounded, columns, first, csv } = prediction;
  const remarks = [
    set_aside && `${count(set_aside, "row")} set aside.`,
    scored && score(prediction),
    bounded && "Nine labels in ten lie between low and high.",
    rows > first.length && `The first ${first.length} are shown.`,
  ];
  return [
    paragraph(
      "verdict",
      element("strong", {}, `${count(rows - set_aside, "row")} labelled`),
      element("span", {}, remarks.filter(Boolean).join(" ")),
      button("Download as CSV", () => download(csv, name)),
    ),
    messages(prediction),
    table(columns, first.map(task === "regress" ? lineOfNumbers(bounded) : line)),
  ];
}
