// The numbers of one reading by line and column, with the corrections made to them.
const SURE = 0.9; // as for the command line

function around(boxes) {
  const starts = [0, 1].map((axis) => Math.min(...boxes.map((box) => box[axis])));
  return [...starts, ...starts.map((start, axis) => Math.max(...boxes.map((box) => box[axis] + box[axis + 2])) - start)];
}

export class Sheet {
  dropped = new Set(); // of lines, from 0

  constructor({ numbers, rotation = 0 }) {
    const [lines, columns] = ["line", "column"].map((key) => Math.max(0, ...numbers.map((number) => number[key])));
    const blank = (line, column) => ({ line, column, text: "", checked: false, number: null });
    this.rows = Array.from({ length: lines }, (_, line) => Array.from({ length: columns }, (_, column) => blank(line, column)));
    for (const number of numbers) Object.assign(this.rows[number.line - 1][number.column - 1], { number, text: number.text });
    this.sideways = Math.round(rotation / 90) % 2 === 1;
  }

  get cells() {
    return this.rows.filter((_, line) => !this.dropped.has(line)).flat();
  }

  isDoubtful({ number, checked }) {
    return Boolean(number) && !checked && number.confidence < SURE;
  }

  get doubtful() {
    return this.cells.filter((cell) => this.isDoubtful(cell));
  }

  get edited() {
    return this.dropped.size > 0 || this.cells.some((cell) => cell.checked);
  }

  // Without the dropped rows, and without the last columns if only those rows had anything in them.
  get texts() {
    const rows = this.rows.filter((_, line) => !this.dropped.has(line));
    const width = Math.max(1, ...rows.map((row) => row.findLastIndex(({ text }) => text) + 1));
    return rows.map((row) => row.slice(0, width).map(({ text }) => text));
  }

  // The next cell to check after this one, or with a step of -1 the one before. It goes round at the ends.
  beside(cell, step) {
    const all = this.rows.flat();
    const start = cell ? all.indexOf(cell) : -1;
    const ring = [...all.slice(start + 1), ...all.slice(0, Math.max(start, 0))];
    const wanted = new Set(this.doubtful.length ? this.doubtful : this.cells.filter(({ number }) => number));
    return (step > 0 ? ring : ring.reverse()).find((other) => wanted.has(other)) ?? cell;
  }

  // Where a cell is in the photo. An empty one is where the nearest numbers of its line and its column cross.
  boxOf(cell) {
    if (cell.number) return cell.number.box;
    const nearest = (cells, key) =>
      cells.filter(({ number }) => number).sort((one, two) => Math.abs(one[key] - cell[key]) - Math.abs(two[key] - cell[key]))[0];
    const [inLine, inColumn] = [nearest(this.rows[cell.line], "column"), nearest(this.rows.map((row) => row[cell.column]), "line")];
    if (!inColumn) return around(this.rows[cell.line].flatMap(({ number }) => (number ? [number.box] : [])));
    const [across, down] = (this.sideways ? [inLine, inColumn] : [inColumn, inLine]).map(({ number }) => number.box);
    return [across[0], down[1], across[2], down[3]];
  }
}
