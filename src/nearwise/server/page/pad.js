// A canvas to draw on with a mouse, pen or finger. It can show a photo instead.
export class Pad {
  #strokes = [];
  #pointer = null;

  constructor(canvas, { onStart, onChange }) {
    this.canvas = canvas;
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
  }

  clear() {
    this.#strokes = [];
    this.#paint();
  }

  picture() {
    return new Promise((resolve) => this.canvas.toBlob(resolve));
  }

  // Centred and as large as fits, which is where an SVG of the photo's size puts its boxes.
  show(photo) {
    this.clear();
    const { width, height } = this.canvas;
    const scale = Math.min(width / photo.width, height / photo.height);
    const [across, down] = [photo.width * scale, photo.height * scale];
    this.canvas.getContext("2d").drawImage(photo, (width - across) / 2, (height - down) / 2, across, down);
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
    pen.lineWidth = this.canvas.width > this.canvas.height ? 14 : this.canvas.width / 16;
    pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    for (const points of this.#strokes) {
      pen.beginPath();
      pen.moveTo(points[0][0] - 0.1, points[0][1]); // so that a tap leaves a dot
      for (const point of points) pen.lineTo(...point);
      pen.stroke();
    }
  }
}
