// The pieces that every answer is made of. Labels, names and cells are other people's text, so they only ever
// become text nodes.
const DOUBTFUL = 0.8;
export const MANY_DIGITS = 16; // more than fit across a phone in large type

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// No answer is certain, however its probability rounds.
export const percent = (share) => `${(100 * Math.min(share, 0.999)).toFixed(1)}%`;
export const figure = (value) => value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
export const doubt = (confidence) => (confidence < DOUBTFUL ? "doubtful" : "");

// A child may be a list of children, or false for none.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

export const paragraph = (className, ...children) => element("p", { className }, ...children);
export const button = (text, onclick) => element("button", { type: "button", onclick }, text);

export function table(header, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const parts = [element("thead", {}, line("th", header)), element("tbody", {}, rows.map((row) => line("td", row)))];
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {}, parts));
}

export function messages({ warnings = [], notes = [] }) {
  return [...warnings.map((text) => paragraph("warning", text)), ...notes.map((text) => paragraph("note", text))];
}

// Download this under the name of the file that it came from, with another ending.
export function save(blob, name, ending) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name.replace(/\.[^.]*$/, "") + ending }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The clipboard's newer interface is missing over plain HTTP, which is how other machines reach the server.
export function copy(text, pressed) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  if (!document.execCommand("copy")) return document.removeEventListener("copy", fill);
  pressed.classList.add("done");
  setTimeout(() => pressed.classList.remove("done"), 1500);
}
