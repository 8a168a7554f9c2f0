// Answers as elements. Labels and cells are other people's text, so they only ever become text nodes.
const DOUBTFUL = 0.8;
const ROWS_SHOWN = 100;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.floor(share * 1000) / 10}%`;
const doubt = (confidence) => (confidence < DOUBTFUL ? "doubtful" : "");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function table(header, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  const parts = [element("thead", {}, line("th", header)), element("tbody", {}, ...rows.map((row) => line("td", row)))];
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {}, ...parts));
}

export function ofReading({ text, confidence, digits, remark, rotation }) {
  if (!text) return { remark: `Nothing was read: ${remark}.` };
  const shown = digits[0].neighbours;
  const figure = (own) => ({ label, picture }) =>
    element(
      "figure",
      { className: label === own ? "" : "other" },
      element("img", { src: picture, alt: `A training picture of ${label}` }),
      element("figcaption", {}, label),
    );
  const rows = digits.map((digit) => [
    element("b", {}, digit.label),
    element("span", { className: doubt(digit.confidence) }, percent(digit.confidence)),
    digit.runner_up ?? "",
    ...(digit.neighbours
      ? [element("img", { src: digit.picture, alt: "What the model saw" }), digit.neighbours.map(figure(digit.label))]
      : []),
  ]);
  return {
    text,
    remark: `${percent(confidence)} confident${rotation ? `, turned ${rotation}° clockwise` : ""}`,
    details: [table(["Read", "Sure", "Next", ...(shown ? ["Seen", "Nearest examples"] : [])], rows)],
  };
}

export function boxesOf(digits) {
  return digits.map(({ box: [x, y, width, height], confidence }) => {
    const box = document.createElementNS("http://www.w3.org/2000/svg", "rect");
    for (const pair of Object.entries({ x, y, width, height, class: doubt(confidence) })) box.setAttribute(...pair);
    return box;
  });
}

export function ofPrediction({ rows, set_aside, accuracy, wrong, scored, predictions, columns, warnings }, download) {
  const remarks = [
    set_aside && `${count(set_aside, "row")} set aside.`,
    scored && `${percent(accuracy)} right: ${wrong.toLocaleString("en")} wrong of ${count(scored, "known label")}.`,
    rows > ROWS_SHOWN && `The first ${ROWS_SHOWN} are shown.`,
  ];
  return {
    text: `${count(rows - set_aside, "row")} labelled`,
    remark: remarks.filter(Boolean).join(" "),
    details: [
      ...warnings.map((warning) => element("p", { className: "warning" }, warning)),
      element("button", { type: "button", onclick: download }, "Download as CSV"),
      table(columns, predictions.slice(0, ROWS_SHOWN).map((row) => columns.map((name) => String(row[name] ?? "")))),
    ],
  };
}
