// Lays the page out for the served model, and joins its controls to the requests.
import { copy } from "./elements.js";
import { ofExplanation } from "./explanation.js";
import { Files } from "./files.js";
import { controlsOf, rowOf } from "./form.js";
import { aboutOf, titleOf } from "./heading.js";
import { Pad } from "./pad.js";
import { ofReading } from "./reading.js";
import { ask, failure, Outlet, upload } from "./requests.js";

const $ = (id) => document.getElementById(id);
const HINTS = {
  digits: "or drop or paste photos here",
  pictures: "or drop or paste pictures here",
  rows: "or drop them here: CSV, Excel or Parquet",
};
const NEIGHBOURS = 5;
const TYPING_PAUSE = 400; // milliseconds

function whenSettingsChange(act) {
  let timer;
  $("controls").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(act, TYPING_PAUSE);
  });
}

function setUpPad(server, answer, settings) {
  const size = server.reads === "digits" ? { width: 800, height: 400, pen: 14 } : { width: 480, height: 480, pen: 30 };
  const pad = new Pad($("pad"), size, { onStart: () => ($("invitation").hidden = true), onChange: read });

  function read() {
    $("invitation").hidden = !pad.empty;
    if (pad.empty) return answer.clear();
    const query = { ...settings("picture"), ...(server.reads === "digits" && { rotate: 0 }) };
    answer.show("Reading…", async (signal) =>
      ofReading(await upload("read", query, "image", await pad.picture(), signal), { open: true }),
    );
  }

  $("invitation").textContent = server.reads === "digits" ? "Write some digits here" : "Draw here";
  $("undo").onclick = () => pad.undo();
  $("clear").onclick = () => pad.clear();
  whenSettingsChange(read);
  $("drawing").hidden = false;
}

function setUpForm({ fields }, answer) {
  function explain() {
    const row = rowOf(fields);
    const request = { method: "POST", body: JSON.stringify({ rows: [row] }) };
    return answer.show("Labelling…", async (signal) => ofExplanation(await ask("explain", { ...request, signal }), row));
  }

  $("fields").append(...controlsOf(fields));
  $("row").onsubmit = async (event) => {
    event.preventDefault();
    // From the first answer on it follows the form, so that it is never the answer to other values.
    $("row").oninput = () => ($("row").checkValidity() ? explain() : answer.clear());
    if (await explain()) answer.place.firstElementChild.scrollIntoView({ block: "nearest" });
  };
  $("row").onreset = () => {
    $("row").oninput = null;
    answer.clear();
  };
  $("row").hidden = false;
}

function setUpFiles(server, settings) {
  const files = new Files($("files"), server, settings, (busy) => ($("copy-all").disabled = busy));
  const mayReplace = () => !files.edited || confirm("Discard your corrections?");

  function take(chosen) {
    if (!mayReplace()) return;
    const pictures = chosen.filter((file) => files.isPicture(file)).length;
    files.take(chosen);
    $("toggle").hidden = Boolean(server.reads) && pictures === chosen.length;
    $("close").hidden = !chosen.length;
    $("copy-all").hidden = pictures < 2;
    $("single").hidden = chosen.length > 0;
  }

  function offer(list) {
    if (!list.length) return;
    take([...list]);
    $("tools").scrollIntoView();
  }

  take([]);
  $("choose").onclick = () => $("file").click();
  $("file").onchange = ({ target }) => {
    offer(target.files);
    target.value = ""; // so that the same file can be chosen again
  };
  $("close").onclick = () => take([]);
  $("copy-all").onclick = ({ target }) => copy(files.text, target);
  whenSettingsChange(() => mayReplace() && files.send());
  window.onbeforeunload = (event) => (files.edited ? event.preventDefault() : undefined);
  // Cells copied from a spreadsheet come with a picture of themselves, and are meant for the field.
  document.onpaste = ({ target, clipboardData }) => {
    if (!target.matches?.("input, textarea")) offer(clipboardData.files);
  };
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") offer(event.dataTransfer.files);
  };
}

function setUp(server) {
  function settings(kind) {
    const { length, ...ofTables } = Object.fromEntries([...new FormData($("controls"))].filter(([, value]) => value));
    return kind === "table" ? ofTables : { neighbours: server.neighbours ? NEIGHBOURS : 0, ...(length && { length }) };
  }

  const mode = server.reads ?? "rows";
  const answer = new Outlet($("answer"));
  document.body.className = mode;
  document.title = `${($("title").textContent = titleOf(server))} - nearwise`;
  $("about").append(...aboutOf(server));
  $("hint").textContent = HINTS[mode];
  $("toggle").onclick = () => ($("toggle").ariaExpanded = String(!$("settings").toggleAttribute("hidden")));
  $("controls").onsubmit = (event) => event.preventDefault();
  if (server.reads) setUpPad(server, answer, settings);
  if (server.fields.length) setUpForm(server, answer);
  setUpFiles(server, settings);
  document.querySelector("main").hidden = false;
}

ask("health").then(setUp, (refusal) => $("about").append(failure(refusal)));
