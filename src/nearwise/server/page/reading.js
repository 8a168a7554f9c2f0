// The answer for a drawing or a photo.
import { button, copy, count, doubt, element, MANY_DIGITS, messages, paragraph, percent, table } from "./elements.js";

// A number's text has signs and points between its digits, which have no entry of their own.
function spelt({ text, confidence, line, column }, digits) {
  const own = digits.filter((digit) => digit.line === line && digit.column === column);
  const symbols = [...text].map((symbol) => {
    const digit = /[\d?]/.test(symbol) && (own.shift() ?? { confidence: 0 });
    if (!digit || !doubt(digit.confidence)) return symbol;
    const title = digit.runner_up ? `${percent(digit.confidence)} sure; it could be ${digit.runner_up}` : "Not read";
    return element("mark", { title }, symbol);
  });
  return element("span", { className: `number ${doubt(confidence)}`, title: `${percent(confidence)} sure` }, symbols);
}

// What `show` makes of each number, by line and column, with "" where there is none.
function arranged(numbers, show) {
  const lines = [];
  for (const number of numbers) (lines[number.line - 1] ??= [])[number.column - 1] = show(number);
  return Array.from(lines, (cells = []) => Array.from(cells, (cell = "") => cell));
}

function grid({ numbers, digits }) {
  const lines = arranged(numbers, (number) => spelt(number, digits));
  const line = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)));
  const className = `text numbers ${digits.length > MANY_DIGITS ? "many" : ""}`;
  return element("div", { className: "scroll" }, element("table", { className }, lines.map(line)));
}

// With a tab for each blank cell too, so that a spreadsheet puts every number in its column.
export function textOf({ text, numbers }) {
  if (!numbers) return text;
  return arranged(numbers, (number) => number.text).map((cells) => cells.join("\t")).join("\n");
}

function eachDigit(digits) {
  const figure = (own, { label, picture }) =>
    element(
      "figure",
      { className: label === own ? "" : "other" },
      element("img", { src: picture, alt: `A training picture of ${label}` }),
      element("figcaption", {}, label),
    );
  const rows = digits.map(({ label, confidence, runner_up, picture, neighbours }) => [
    element("b", {}, label),
    element("span", { className: doubt(confidence) }, percent(confidence)),
    runner_up,
    ...(neighbours ? [element("img", { src: picture, alt: "What the model saw" }), neighbours.map((near) => figure(label, near))] : []),
  ]);
  return table(["Read", "Sure", "Next", ...(digits[0].neighbours ? ["Seen", "Nearest examples"] : [])], rows);
}

// The chance that a whole sheet is right is next to none, and says less than how much there is to check.
function sureness({ confidence, numbers = [] }) {
  const doubtful = numbers.filter((number) => doubt(number.confidence)).length;
  if (numbers.length < 2) return `${percent(confidence)} confident`;
  return `${count(numbers.length, "number")}, ${doubtful ? `${doubtful} doubtful` : `${percent(confidence)} confident of all`}`;
}

export function ofReading(reading, { open }) {
  const { text, confidence, digits, numbers, remark, rotation } = reading;
  if (!text) return [paragraph("verdict", `Nothing was read: ${remark}.`), messages(reading)];
  const marked = numbers && digits.some((digit) => doubt(digit.confidence));
  const remarks = [rotation && `Turned ${rotation}° clockwise.`, marked && "Check the marked digits."];
  return [
    numbers ? grid(reading) : element("strong", { className: "text" }, text),
    paragraph(
      "verdict",
      element("span", { className: doubt(confidence) }, sureness(reading)),
      button("Copy", ({ target }) => copy(textOf(reading), target)),
    ),
    remarks.filter(Boolean).map((remark) => paragraph("soft", remark)),
    messages(reading),
    digits.length > 0 && element("details", { open: open && digits.length <= MANY_DIGITS }, element("summary", {}, numbers ? "Each digit" : "Details"), eachDigit(digits)),
  ];
}
