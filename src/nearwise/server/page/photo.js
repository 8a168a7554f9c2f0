// A photo as the server saw it: upright, zoomed to the writing, with a labelled box round each digit.
import { button, doubt, element, MANY_DIGITS } from "./elements.js";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
  made.append(...children);
  return made;
}

// Where a box lies once the photo is turned clockwise about its top left corner.
function turned([x, y, width, height], quarters) {
  return quarters ? turned([-y - height, x, height, width], quarters - 1) : [x, y, width, height];
}

function labelled({ label, confidence, box: [x, y, width, height] }, size) {
  const text = shape("text", { x: x + width / 2, y: y - size / 4, "font-size": size, "stroke-width": size / 5 }, label);
  return shape("g", { class: doubt(confidence) }, shape("rect", { x, y, width, height }), text);
}

// `parts` are the whole photo and perhaps its writing in more detail.
function upright(parts, quarters) {
  const images = parts.map(({ picture, box: [x, y, width, height] }) =>
    shape("image", { href: picture, x, y, width, height, preserveAspectRatio: "none" }),
  );
  return shape("g", { transform: `rotate(${90 * quarters})` }, ...images);
}

const quartersOf = (rotation = 0) => Math.round(rotation / 90) % 4;

// One number with a little of what is around it, where a lost point or digit would be.
export function ofCrop({ parts, rotation }, box) {
  const [x, y, width, height] = turned(box, quartersOf(rotation));
  const viewBox = [x - 2 * height, y - 0.7 * height, width + 4 * height, 2.4 * height].join(" ");
  const frame = shape("rect", { x: x - height / 5, y: y - height / 5, width: width + 0.4 * height, height: 1.4 * height });
  return shape("svg", { role: "img", "aria-label": "This cell in the photo", viewBox }, upright(parts, quartersOf(rotation)), frame);
}

export function ofPhoto({ file, parts, digits, numbers, rotation }) {
  const quarters = quartersOf(rotation);
  const unread = numbers?.filter(({ text }) => text === "?").map((number) => ({ ...number, label: "?" }));
  const marks = (numbers ? [...unread, ...digits] : []).map((mark) => ({ ...mark, box: turned(mark.box, quarters) }));
  const heights = marks.map(({ box }) => box[3]).sort((one, two) => one - two);
  const size = 0.55 * heights[heights.length >> 1];
  const highest = Math.min(...marks.map(({ box }) => box[1] - 1.2 * size));
  const view = shape("svg", { role: "img", "aria-label": file }, upright(parts, quarters), ...marks.map((mark) => labelled(mark, size)));

  let zoomed = false;
  const toggle = button("", zoom);
  function zoom() {
    zoomed = !zoomed;
    const [x, y, width, height] = turned(parts.at(zoomed ? -1 : 0).box, quarters);
    const top = Math.min(y, highest); // writing at the photo's edge has its labels beyond that
    view.setAttribute("viewBox", [x, top, width, y + height - top].join(" "));
    toggle.textContent = zoomed ? "Show the whole photo" : "Zoom to the writing";
  }
  zoom();

  const enlarge = button("Enlarge", () => (enlarge.textContent = frame.classList.toggle("large") ? "Shrink" : "Enlarge"));
  const buttons = element("div", { className: "buttons" }, parts.length > 1 && toggle, digits.length > MANY_DIGITS && enlarge);
  const frame = element("div", { className: "photo" }, element("div", { className: "scroll" }, view), buttons);
  return frame;
}
