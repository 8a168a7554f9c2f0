// The answer for one row, with its reasons.
import { count, doubt, element, figure, messages, paragraph, percent, table } from "./elements.js";

const MOST_OTHERS = 3;
const LEAST_OTHER = 0.005;

const blank = (value) => (value === "(gap)" ? "(blank)" : value);

function number({ answer, low, high }) {
  const interval = low !== null && element("span", {}, `90% likely to be from ${figure(low)} to ${figure(high)}`);
  return paragraph("verdict", element("strong", { className: "text" }, figure(answer)), interval);
}

function verdict({ answer, reason, probability, probabilities }) {
  const others = Object.entries(probabilities)
    .filter(([name, share]) => name !== answer && share >= LEAST_OTHER)
    .sort((one, two) => two[1] - one[1])
    .slice(0, MOST_OTHERS)
    .map(([name, share]) => `${name} ${percent(share)}`);
  return [
    paragraph(
      "verdict",
      element("strong", { className: "text" }, reason ? "No answer" : answer),
      element("span", { className: doubt(probability) }, `${reason ? `The best guess is ${answer}: ` : ""}${percent(probability)} likely`),
    ),
    reason && paragraph("warning", `This row is set aside: ${reason}.`),
    others.length > 0 && paragraph("soft", `Otherwise: ${others.join(", ")}`),
  ];
}

function causes({ why, why_for, answer }) {
  const largest = Math.max(...why.map(({ weight }) => Math.abs(weight)));
  const rows = why.map(({ column, value, weight, effect }) => {
    const bar = element("span", { className: weight > 0 ? "bar" : "bar against" });
    bar.style.setProperty("--length", Math.abs(weight) / largest);
    const share = `${Math.round(100 * Math.abs(weight))}% ${weight > 0 ? "for" : "against"}`;
    return [column, blank(value), [bar, effect === undefined ? share : `${effect > 0 ? "+" : ""}${figure(effect)}`]];
  });
  const ofClass = why_for === answer ? `Why “${answer}”` : `Why “${why_for}” is likelier than usual`;
  const [title, measure] = why_for === undefined ? ["What raises and lowers it", "Effect"] : [ofClass, "Weight"];
  return element("div", { className: "why" }, element("h2", {}, title), table(["Column", "Value", measure], rows));
}

// Each of `values` is a column's name, this row's value, then each neighbour's.
function nearest({ neighbours, values, answer }) {
  const marked = (className, text) => element("span", { className }, text);
  const rows = neighbours.map(({ row, id, label }, place) => [
    id ?? String(row),
    typeof label === "number" ? figure(label) : marked(label === answer ? "" : "other", label),
    ...values.map(([, own, ...theirs]) => marked(theirs[place] === own ? "" : "differs", blank(theirs[place]))),
  ]);
  const own = ["This row", "", ...values.map(([, value]) => blank(value))].map((text) => element("b", {}, text));
  const header = ["Row", "Label", ...values.map(([name]) => name)];
  const title = element("h2", {}, "Nearest training rows ", marked("soft", "shaded where they differ"));
  return element("div", { className: "nearest" }, title, table(header, [own, ...rows]));
}

export function ofExplanation(explanation, row) {
  const values = Object.values(row);
  const blanks = values.filter((value) => value === null).length;
  return [
    typeof explanation.answer === "number" ? number(explanation) : verdict(explanation),
    messages(explanation),
    blanks > 0 && paragraph("note", `Left blank, and so taken as unknown: ${blanks} of ${count(values.length, "field")}.`),
    explanation.why.length > 0 && causes(explanation),
    explanation.neighbours.length > 0 && nearest(explanation),
  ];
}
