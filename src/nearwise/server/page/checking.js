// A reading's numbers as a grid, and a panel in which any cell is compared with the photo and corrected.
import { button, count, doubt, element, MANY_DIGITS, percent } from "./elements.js";
import { ofCrop } from "./photo.js";

// A number's text has signs and points between its digits, which have no entry of their own.
function spelt({ text }, digits) {
  const own = [...digits];
  return [...text].map((symbol) => {
    const digit = /[\d?]/.test(symbol) && (own.shift() ?? { confidence: 0 });
    if (!digit || !doubt(digit.confidence)) return symbol;
    const title = digit.runner_up ? `${percent(digit.confidence)} sure; it could be ${digit.runner_up}` : "Not read";
    return element("mark", { title }, symbol);
  });
}

export class Checker {
  #current = null;
  #places = new Map();
  #crop = element("div", { className: "crop" });
  #caption = element("span");
  #input = element("input", { autocomplete: "off", spellcheck: false, enterKeyHint: "next" });
  #drop = button("", () => this.#toggleRow());

  // `onChange` is called after each correction.
  constructor(reading, sheet, onChange) {
    Object.assign(this, { reading, sheet, onChange });
    this.digits = Map.groupBy(reading.digits, ({ line, column }) => `${line - 1} ${column - 1}`);
    const place = (cell) => this.#places.set(cell, element("td", { onclick: () => this.open(cell) })).get(cell);
    const className = `text numbers ${reading.digits.length > MANY_DIGITS ? "many" : ""}`;
    const lines = sheet.rows.map((row) => element("tr", {}, row.map(place)));
    this.grid = element("div", { className: "scroll" }, element("table", { className }, lines));
    for (const cell of this.#places.keys()) this.#paint(cell);

    const several = this.#places.size > 1;
    const buttons = [
      element("button", { className: "primary" }, "Accept"),
      several && [button("Previous", () => this.#step(-1)), button("Skip", () => this.#step(1))],
      sheet.rows.length > 1 && this.#drop,
      button("Done", () => this.open(null)),
    ];
    const entry = element("label", {}, this.#caption, this.#input);
    this.panel = element("form", { className: "checker", hidden: true }, this.#crop, entry, element("div", { className: "buttons" }, buttons));
    this.panel.onsubmit = (event) => {
      event.preventDefault();
      this.#keep();
      if (sheet.doubtful.length) this.#step(1);
      else this.open(null);
    };
    this.panel.onkeydown = (event) => this.#key(event);
    this.#input.oninput = () => this.#keep();
  }

  // Show a cell in the panel, or with null close it.
  open(cell) {
    this.#places.get(this.#current)?.classList.remove("current");
    this.panel.hidden = !(this.#current = cell);
    if (!cell) return this.#crop.replaceChildren();
    const { line, column, number, text } = cell;
    const read = !number ? "nothing was found" : number.text === "?" ? "not read" : `read as ${number.text}, ${percent(number.confidence)} sure`;
    this.#caption.textContent = `Line ${line + 1}, column ${column + 1}: ${read}`;
    this.#crop.replaceChildren(ofCrop(this.reading, this.sheet.boxOf(cell)));
    this.#drop.textContent = this.sheet.dropped.has(line) ? "Restore row" : "Drop row";
    this.#input.value = text;
    this.#input.focus({ preventScroll: true });
    this.#input.select();
    const place = this.#places.get(cell);
    place.classList.add("current");
    this.grid.scrollTo(place.offsetLeft - this.grid.clientWidth / 2, place.offsetTop - this.grid.clientHeight / 2);
    this.panel.scrollIntoView({ block: "nearest" });
  }

  get summary() {
    const { cells, doubtful } = this.sheet;
    const numbers = count(cells.filter(({ text }) => text).length, "number");
    return `${numbers}, ${doubtful.length ? doubtful.length.toLocaleString("en") : "none"} doubtful`;
  }

  #step(step) {
    this.open(this.sheet.beside(this.#current, step));
  }

  // What is typed counts at once, so that no way of leaving the cell loses it. A tab would part it when copied.
  #keep() {
    Object.assign(this.#current, { text: this.#input.value.replace(/\s+/g, " ").trim(), checked: true });
    this.#paint(this.#current);
    this.onChange();
  }

  #toggleRow() {
    const { dropped, doubtful } = this.sheet;
    const cell = this.#current;
    const drops = this.#places.get(cell).parentElement.classList.toggle("dropped");
    dropped[drops ? "add" : "delete"](cell.line);
    this.onChange();
    this.open(drops && doubtful.some(({ line }) => line !== cell.line) ? this.sheet.beside(cell, 1) : cell);
  }

  // The arrows move through the grid: left and right from the ends of the text.
  #key(event) {
    if (event.key === "Escape") return this.open(null);
    const { selectionStart, selectionEnd, value } = this.#input;
    const moves = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: selectionEnd === 0 && [0, -1],
      ArrowRight: selectionStart === value.length && [0, 1],
    };
    const move = event.target === this.#input && moves[event.key];
    const next = move && this.sheet.rows[this.#current.line + move[0]]?.[this.#current.column + move[1]];
    if (!next) return;
    event.preventDefault();
    this.open(next);
  }

  #paint(cell) {
    const { line, column, number, text, checked } = cell;
    const className = `number ${checked ? "checked" : this.sheet.isDoubtful(cell) ? "doubtful" : ""}`;
    const shown = checked
      ? element("span", { className }, text)
      : number && element("span", { className, title: `${percent(number.confidence)} sure` }, spelt(number, this.digits.get(`${line} ${column}`) ?? []));
    this.#places.get(cell).replaceChildren(shown ?? "");
  }
}
