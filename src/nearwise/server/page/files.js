// The files that were dropped, pasted or chosen. Each gets a card, and they are sent one after another.
import { element, paragraph } from "./elements.js";
import { ofPhoto } from "./photo.js";
import { ofPrediction } from "./prediction.js";
import { ofReading, textOf } from "./reading.js";
import { Outlet, Refusal, upload } from "./requests.js";

const TABLE = /\.(csv|tsv|xls[xmb]?|ods|parquet|pq|json|np[yz]|arff|svm|data?|gz|bz2|xz|zip)$|ubyte$/i;
const WIDE = 6; // a sheet of more columns needs most of the page's width

export class Files {
  #cards = [];

  // `settings` gives the query for a "picture" or a "table". `onBusy` is told whether any file is still to be read.
  constructor(place, server, settings, onBusy) {
    Object.assign(this, { place, server, settings, onBusy });
  }

  // A line for each line that was read, with its file's name first. A file with none has a line too.
  get text() {
    const lines = ({ file, readings }) => readings.map(textOf).join("\n").split("\n").map((line) => `${file.name}\t${line}`);
    return this.#cards.flatMap(lines).join("\n");
  }

  get edited() {
    return this.#cards.some(({ readings }) => readings.some(({ sheet, edited }) => sheet?.edited ?? edited));
  }

  // A file is taken for what the model mostly reads, and the server says what is wrong with it.
  isPicture({ name }) {
    return Boolean(this.server.reads) && !TABLE.test(name);
  }

  take(files) {
    for (const { outlet } of this.#cards) outlet.clear();
    this.#cards = files.map((file) => ({ file, outlet: new Outlet(element("div")) }));
    const shown = ({ file, outlet }) => element("article", { className: "card" }, element("h2", {}, file.name), outlet.place);
    this.place.replaceChildren(...this.#cards.map(shown));
    return this.send();
  }

  async send() {
    const cards = (this.#cards = [...this.#cards]); // a new list, so that any earlier sending stops
    this.onBusy(true);
    for (const card of cards) {
      card.readings = [];
      card.outlet.clear(card !== cards[0] && paragraph("soft", "Waiting…"));
    }
    for (const card of cards) {
      const picture = this.isPicture(card.file);
      await card.outlet.show(picture ? "Reading…" : "Labelling…", async (signal) => {
        const file = await (card.copy ??= this.#kept(card.file));
        if (file instanceof Refusal) throw file;
        return picture ? this.#read(card, file, signal) : this.#label(file, signal);
      });
      if (cards !== this.#cards) return;
    }
    this.onBusy(false);
  }

  // A copy, since a browser refuses to read a file again once it has changed on disk.
  async #kept(file) {
    const most = this.server.limits.bytes;
    if (file.size > most) return new Refusal(`${file.name} is larger than this server's limit of ${most / 2 ** 20} MB.`);
    try {
      return new File([await file.arrayBuffer()], file.name, { type: file.type });
    } catch {
      return new Refusal(`${file.name} could not be opened. If it is a folder, choose the files in it.`);
    }
  }

  async #label(file, signal) {
    return ofPrediction(await upload("predict", this.settings("table"), "file", file, signal), file.name);
  }

  async #read(card, file, signal) {
    const readings = [];
    do {
      const query = { ...this.settings("picture"), page: readings.length + 1 };
      readings.push(await upload("read", query, "image", file, signal));
    } while (readings.length < readings[0].pages);
    if (!signal.aborted) card.readings = readings;
    const open = this.#cards.length === 1 && readings.length === 1;
    return readings.map((reading, place) => [
      readings.length > 1 && element("h3", {}, `Page ${place + 1}`),
      element("div", { className: reading.numbers?.some(({ column }) => column > WIDE) ? "pair wide" : "pair" }, ofPhoto(reading), element("div", {}, ofReading(reading, { open }))),
    ]);
  }
}
