import { boxesOf, count, element, ofPrediction, ofReading } from "./answers.js";
import { Pad } from "./pad.js";

const $ = (id) => document.getElementById(id);
const HINTS = {
  digits: "Write some digits here, or drop or paste a photo.",
  pictures: "Draw here, or drop or paste a picture.",
  rows: "Drop a CSV file here to label its rows.",
};

const server = await (await fetch("health")).json();
const mode = server.reads ?? "rows";
const narrow = matchMedia("(max-width: 34rem)").matches;
let request = new AbortController();
let photo = null;

document.body.className = mode;
$("about").textContent =
  mode === "digits"
    ? "Reads handwritten digits by their nearest examples."
    : `A ${server.model} model of ${server.classes.length} classes, learned from ${count(server.rows, server.image ? "picture" : "row")}.`;
$("hint").textContent = HINTS[mode];
$("input").hidden = false;
if (mode === "pictures") Object.assign($("pad"), { width: 480, height: 480 });
else if (narrow) Object.assign($("pad"), { width: 640, height: 400 });

const pad = new Pad($("pad"), {
  onStart() {
    photo = null;
    $("hint").hidden = true;
    $("boxes").replaceChildren();
    request.abort();
  },
  onChange: read,
});

function show({ text = "", remark = "", error = "", details = [], boxes = [] }) {
  Object.entries({ text, remark, error }).forEach(([id, words]) => ($(id).textContent = words));
  $("details").replaceChildren(...details);
  $("boxes").replaceChildren(...boxes);
  $("output").ariaBusy = "false";
}

// Only the latest request may show its answer: each one abandons the one before.
async function post(address, field, file, use, headers = {}) {
  request.abort();
  const { signal } = (request = new AbortController());
  if (file.size > server.limits.bytes) {
    return show({ error: `${file.name} is larger than this server's limit of ${server.limits.bytes / 2 ** 20} MB.` });
  }
  const body = new FormData();
  body.append(field, file);
  $("output").ariaBusy = "true";
  try {
    const response = await fetch(address, { method: "POST", body, headers, signal });
    if (response.ok) await use(response);
    else show({ error: (await response.json().catch(() => ({}))).detail ?? response.statusText });
  } catch {
    if (!signal.aborted) show({ error: "The server did not answer. Is it still running?" });
  }
}

async function read() {
  if (!photo && pad.empty) return clear();
  const { file, width, height } = photo ?? { file: await pad.picture(), width: $("pad").width, height: $("pad").height };
  const query = new URLSearchParams({ neighbours: server.neighbours ? (narrow ? 4 : 8) : 0 });
  if (mode === "digits" && $("length").value) query.set("length", $("length").value);
  if (mode === "digits" && !photo) query.set("rotate", 0);
  await post(`read?${query}`, "image", file, async (response) => {
    const reading = await response.json();
    $("boxes").setAttribute("viewBox", `0 0 ${width ?? 1} ${height ?? 1}`);
    show({ ...ofReading(reading), boxes: mode === "digits" && width ? boxesOf(reading.digits) : [] });
  });
}

async function take(file) {
  if (!file) return;
  clear();
  if (mode === "rows" || !(file.type.startsWith("image/") || /\.(p[bgp]m|jfif)$/i.test(file.name))) return label(file);
  // A browser cannot show every format that the server can read.
  const bitmap = await createImageBitmap(file).catch(() => null);
  photo = { file, width: bitmap?.width, height: bitmap?.height };
  if (bitmap) pad.show(bitmap);
  $("hint").hidden = Boolean(bitmap);
  await read();
}

function label(file) {
  async function save(response) {
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: "predictions.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    $("output").ariaBusy = "false";
  }
  const download = () => post("predict", "file", file, save, { Accept: "text/csv" });
  return post("predict", "file", file, async (response) => show(ofPrediction(await response.json(), download)));
}

function clear() {
  request.abort();
  photo = null;
  pad.clear();
  $("hint").hidden = false;
  show({});
}

$("clear").onclick = clear;
$("undo").onclick = () => {
  photo = null;
  pad.undo();
  read();
};
$("length").oninput = read;
$("choose").onclick = () => $("file").click();
if (mode === "rows") $("sheet").onclick = $("choose").onclick;
$("file").onchange = ({ target }) => {
  take(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
document.onpaste = (event) => take(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") take(event.dataTransfer.files[0]);
};
