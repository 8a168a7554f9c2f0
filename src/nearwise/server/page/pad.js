// A canvas to draw on with a mouse, pen or finger.
export class Pad {
  #strokes = [];
  #pointer = null;

  constructor(canvas, { width, height, pen }, { onStart, onChange }) {
    Object.assign(this, { canvas: Object.assign(canvas, { width, height }), pen, onChange });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || this.#pointer !== null) return;
      canvas.setPointerCapture((this.#pointer = event.pointerId));
      this.#strokes.push([]);
      this.#extend(event);
      onStart();
    });
    canvas.addEventListener("pointermove", (event) => event.pointerId === this.#pointer && this.#extend(event));
    canvas.addEventListener("lostpointercapture", (event) => {
      if (event.pointerId !== this.#pointer) return;
      this.#pointer = null;
      onChange();
    });
    this.#paint();
  }

  get empty() {
    return !this.#strokes.length;
  }

  undo() {
    this.#strokes.pop();
    this.#paint();
    this.onChange();
  }

  clear() {
    this.#strokes = [];
    this.#paint();
    this.onChange();
  }

  picture() {
    return new Promise((resolve) => this.canvas.toBlob(resolve));
  }

  #extend(event) {
    const frame = this.canvas.getBoundingClientRect();
    const scale = this.canvas.width / frame.width;
    this.#strokes.at(-1).push([(event.clientX - frame.left) * scale, (event.clientY - frame.top) * scale]);
    this.#paint();
  }

  #paint() {
    const pen = this.canvas.getContext("2d");
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#111", lineCap: "round", lineJoin: "round" });
    pen.lineWidth = this.pen;
    pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    for (const points of this.#strokes) {
      pen.beginPath();
      pen.moveTo(points[0][0] - 0.1, points[0][1]); // so that a tap leaves a dot
      for (const point of points) pen.lineTo(...point);
      pen.stroke();
    }
  }
}
