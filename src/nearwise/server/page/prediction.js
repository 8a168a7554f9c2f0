// The answers for a file of rows.
import { button, count, doubt, element, messages, paragraph, percent, save, table } from "./elements.js";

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

export function ofPrediction(prediction, name) {
  const { rows, set_aside, wrong, scored, columns, first, csv } = prediction;
  const remarks = [
    set_aside && `${count(set_aside, "row")} set aside.`,
    scored && `${wrong.toLocaleString("en")} wrong of ${count(scored, "known label")} (${((100 * wrong) / scored).toFixed(1)}%).`,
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
    table(columns, first.map(line)),
  ];
}
