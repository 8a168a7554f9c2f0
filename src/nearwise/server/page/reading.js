// The answer for a drawing or a photo.
import { Checker } from "./checking.js";
import { button, copy, doubt, element, MANY_DIGITS, messages, paragraph, percent, save, table } from "./elements.js";
import { failure, fetched } from "./requests.js";
import { Sheet } from "./sheet.js";

// As corrected, with a tab for each blank cell too, so that a spreadsheet puts every number in its column.
export function textOf({ text, sheet }) {
  return sheet ? sheet.texts.map((cells) => cells.join("\t").trimEnd()).join("\n") : text;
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

function downloads({ file, sheet }, outcome) {
  const download = (kind) => async () => {
    const request = { method: "POST", body: JSON.stringify({ kind, rows: sheet.texts }) };
    try {
      const response = await fetched("sheet", request, { "Content-Type": "application/json" });
      save(await response.blob(), file, `.${kind}`);
      outcome.replaceChildren();
    } catch (refusal) {
      outcome.replaceChildren(failure(refusal));
    }
  };
  return [button("Download CSV", download("csv")), button("Download workbook", download("xlsx"))];
}

const copier = (reading) => button("Copy", ({ target }) => copy(textOf(reading), target));

// The reading is given its `sheet`, which holds the corrections.
function ofNumbers(reading) {
  const sheet = (reading.sheet = new Sheet(reading));
  const [state, outcome] = [element("span"), element("div")];
  const checker = new Checker(reading, sheet, update);
  const check = button("", () => checker.open(sheet.beside(null, 1) ?? sheet.rows[0][0]));
  const several = reading.numbers.length > 1;
  // The chance that a whole sheet is right is next to none, and says less than how much there is to check.
  function update() {
    state.textContent = several ? checker.summary : sheet.edited ? "Checked" : `${percent(reading.confidence)} confident`;
    state.className = sheet.doubtful.length ? "doubtful" : "";
    check.textContent = sheet.doubtful.length ? "Check" : "Correct";
  }
  update();
  const verdict = paragraph("verdict", state, check, copier(reading));
  if (!several) return [checker.grid, verdict, checker.panel];
  return [verdict, checker.panel, checker.grid, element("div", { className: "buttons" }, downloads(reading, outcome)), outcome];
}

function ofLabel(reading) {
  const oninput = ({ target }) => Object.assign(reading, { text: target.textContent.replace(/\s+/g, " "), edited: true });
  return [
    element("strong", { className: "text", contentEditable: "plaintext-only", title: "Click to correct", oninput }, reading.text),
    paragraph("verdict", element("span", { className: doubt(reading.confidence) }, `${percent(reading.confidence)} confident`), copier(reading)),
  ];
}

export function ofReading(reading, { open }) {
  const { text, digits, numbers, remark, rotation } = reading;
  if (!text) return [paragraph("verdict", `Nothing was read: ${remark}.`), messages(reading)];
  return [
    numbers ? ofNumbers(reading) : ofLabel(reading),
    rotation && paragraph("soft", `Turned ${rotation}° clockwise.`),
    messages(reading),
    digits.length > 0 && element("details", { open: open && digits.length <= MANY_DIGITS }, element("summary", {}, numbers ? "Each digit" : "Details"), eachDigit(digits)),
  ];
}
