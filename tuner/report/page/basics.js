// Making elements, and spelling figures. Text only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value || value === 0) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// A child may be a list, or a falsy value that stands for nothing.
const present = (children) => children.flat(Infinity).filter(Boolean);

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const box = (kind, ...children) => html("div", { class: kind }, children);
const note = (...children) => html("p", { class: "note" }, children);
const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);
const modelTag = () => tag("model", "model");

const card = (id, title, subtitle, ...children) =>
  html(
    "section",
    { class: "card", id },
    box("", html("h2", {}, title), subtitle && note(subtitle)),
    children,
  );

const legend = (...entries) =>
  box(
    "legend",
    present(entries).map(({ text, kind, colour }) =>
      html("span", {}, html("i", { class: kind, style: colour && `background: ${colour}` }), text),
    ),
  );

// A labelled bar. `share` and each mark's are of the bar's whole length.
function meter({ name, share, figure, kind, marks = {}, title }) {
  const along = (part) => `${100 * Math.min(1, part)}%`;
  return html(
    "div",
    { class: kind, title },
    html("span", { class: "name" }, name),
    box(
      "track",
      html("i", {
        class: share > 1.001 ? "fill clipped" : "fill",
        style: `width: ${along(share)}`,
      }),
      Object.entries(marks).map(
        ([kind, at]) => at > 0 && html("i", { class: kind, style: `left: ${along(at)}` }),
      ),
    ),
    html("span", { class: "figure" }, figure),
  );
}

const count = (number) => Math.round(number).toLocaleString("en-US");
const rounded = (number) => (number >= 99.95 ? count(number) : number.toPrecision(3));
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const times = (ratio) => `${ratio < 10 ? ratio.toFixed(2) : rounded(ratio)}×`;
const percent = (share) => `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
const wholePercent = (share) => `${Math.round(100 * share)}%`;
const short = (number) =>
  Number(number.toPrecision(4)).toLocaleString("en-US", { maximumFractionDigits: 6 });

function withUnit(number, units, format = rounded) {
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(number) / 3)));
  return `${format(number / 1000 ** step)}\u00a0${units[step]}`;
}

const duration = (us, format) => withUnit(us, ["µs", "ms", "s"], format);
const joules = (uj, format) => withUnit(uj, ["µJ", "mJ", "J"], format);
const bytes = (number) => withUnit(number, ["B", "kB", "MB", "GB"]);

// A problem's value as `tune` reads it: 2^20, 100Mi.
function size(value) {
  if (typeof value !== "number" || value < 1024 || value % 1024 !== 0) return String(value);
  const power = Math.round(Math.log2(value));
  const unit = [4, 3, 2, 1].find((n) => value % 1024 ** n === 0);
  return 2 ** power === value ? `2^${power}` : `${value / 1024 ** unit}${"KMGT"[unit - 1]}i`;
}

const settings = (object, format = String) =>
  Object.entries(object)
    .map(([name, value]) => `${name}=${format(value)}`)
    .join(" ");
const problemLabel = (entry) => settings(entry.problem, size);
const speedUp = (entry) => entry.default_us && entry.time_us && entry.default_us / entry.time_us;
const shareOfLimit = (entry) => entry.hardware.limit_gbps && entry.gbps / entry.hardware.limit_gbps;

const marksOf = (entry) => [
  entry.origin !== "measured" && tag(entry.origin),
  entry.provisional && tag("provisional"),
  entry.sustained && tag("sustained"),
  entry.stale && tag("stale"),
  entry.bits_vary && tag("bits vary"),
  entry.run_marks.map((mark) => (["busy", "throttled"].includes(mark) ? tag(`${mark} GPU`) : tag(mark, "good"))),
  !entry.config && tag("no winner", "bad"),
];

// The groups, in the order of their first items.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

const distinct = (items, keyOf) => groupBy(items, keyOf).map((group) => group[0]);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

// The address of an entry: the page shows what its hash names.
const linkTo = (entry) =>
  `#${new URLSearchParams([
    ["ktune.space", entry.space],
    ["ktune.gpu", entry.gpuName],
    ...(entry.isOlder ? [["ktune.revision", entry.revision]] : []),
    ...Object.entries(entry.problem).map(([key, value]) => [key, size(value)]),
  ])}`;

const goTo = (entry) => () => {
  location.hash = linkTo(entry);
};
