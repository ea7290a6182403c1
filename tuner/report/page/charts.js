// Axes and plots, in SVG. An axis has a range, its ticks, and a way to format them.

function linearAxis(highest, format = short) {
  const rough = highest / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.7);
  const high = highest * 1.08;
  const ticks = Array.from({ length: Math.floor(high / step) + 1 }, (_, i) => i * step);
  return { share: (value) => value / high, ticks, format };
}

// Round values: even steps over a narrow range, else a few in each decade.
function logTicks(low, high) {
  if (high / low < 4) {
    const step = linearAxis(high - low).ticks[1];
    return Array.from({ length: 9 }, (_, i) => (Math.ceil(low / step) + i) * step);
  }
  const first = Math.floor(Math.log10(low));
  const decades = Array.from({ length: Math.log10(high) - first + 1 }, (_, i) => 10 ** (first + i));
  const digits = high / low > 300 ? [1] : high / low > 15 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  return decades.flatMap((decade) => digits.map((digit) => digit * decade));
}

function logAxis(values, format = short, ticks = null) {
  const margin = Math.max(1.002, (most(values) / least(values)) ** 0.04);
  const low = least(values) / margin;
  const high = most(values) * margin;
  return {
    share: (value) => Math.log(value / low) / Math.log(high / low),
    ticks: (ticks ?? logTicks(low, high)).filter((tick) => tick >= low && tick <= high),
    format,
  };
}

const timeAxis = (values) => logAxis(values, (us) => duration(us, short));
const wholeTicks = (axis) => ({ ...axis, ticks: axis.ticks.filter(Number.isInteger) });

const CHARACTER_WIDTH = 6.5;
const widthOf = (text) => CHARACTER_WIDTH * text.length;

// Leave out each tick whose label would touch the one before.
function spacedTicks(axis, place) {
  let end = -Infinity;
  return axis.ticks.filter((tick) => {
    const half = widthOf(axis.format(tick)) / 2 + 5;
    const fits = place(tick) - half >= end;
    if (fits) end = place(tick) + half;
    return fits;
  });
}

// The parts that a plot is drawn from, in the units of its axes.
function pens(area, X, Y) {
  const path = (points) =>
    `M${points.map(([x, y]) => `${X(x).toFixed(1)},${Y(y).toFixed(1)}`).join("L")}`;
  const label = (x, y, anchor, text) =>
    svg("text", { class: "label", x, y, "text-anchor": anchor }, text);
  return {
    line: (points, attributes, title) =>
      svg(
        "path",
        { class: "line", d: path(points), ...attributes },
        title && svg("title", {}, title),
      ),
    area: (points) =>
      svg("path", { class: "area", d: `${path(points)}V${area.bottom}H${X(points[0][0])}Z` }),
    dot: ([x, y], title, attributes) =>
      svg(
        "circle",
        { class: "dot", cx: X(x), cy: Y(y), r: 4, ...attributes },
        svg("title", {}, title),
      ),
    bar: (from, to, y, title) =>
      svg(
        "rect",
        {
          class: "bar",
          x: X(from),
          width: Math.max(2, X(to) - X(from) - 1),
          rx: 1.5,
          y: Math.min(Y(y), area.bottom - 2),
          height: Math.max(2, area.bottom - Y(y)),
        },
        svg("title", {}, title),
      ),
    // A coloured rectangle, with `text` in it if there is room.
    patch([left, right], [low, high], title, { colour, text, opacity }) {
      const [x, y, width, height] = [X(left), Y(high), X(right) - X(left), Y(low) - Y(high)];
      return svg(
        "g",
        { style: `color: ${colour}` },
        svg("rect", { class: "patch", x, y, width, height, "fill-opacity": opacity }),
        width > widthOf(text) + 4 && height > 14 && label(x + width / 2, y + 12, "middle", text),
        svg("title", {}, title),
      );
    },
    level: (y, text, attributes, drop = -6) =>
      svg(
        "g",
        attributes,
        svg("line", { class: "rule", x1: area.left, x2: area.right, y1: Y(y), y2: Y(y) }),
        text && label(area.left + 6, Y(y) + drop, "start", text),
      ),
    // `row` keeps the labels of close marks apart.
    mark(x, text, row, attributes) {
      const isAtRight = X(x) + widthOf(text) + 6 > area.right;
      const top = area.top - 8 + 15 * row;
      return svg(
        "g",
        attributes,
        svg("line", { class: "rule", x1: X(x), x2: X(x), y1: top, y2: area.bottom }),
        label(X(x) + (isAtRight ? -6 : 6), top + 9, isAtRight ? "end" : "start", text),
      );
    },
  };
}

function drawPlot(width, { title, x, y, xName, draw, height = 236 }) {
  const left = most(y.ticks.map((tick) => widthOf(y.format(tick))).concat(16)) + 10;
  const area = { left, right: width - 12, top: 10, bottom: height - 38 };
  const X = (value) => area.left + x.share(value) * (area.right - area.left);
  const Y = (value) => area.bottom - y.share(value) * (area.bottom - area.top);
  const across = (kind, at) =>
    svg("line", { class: kind, x1: left, x2: area.right, y1: at, y2: at });
  const below = (at, drop, text) =>
    svg("text", { x: at, y: area.bottom + drop, "text-anchor": "middle" }, text);
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": title },
    y.ticks.map((tick) => [
      across("grid", Y(tick)),
      svg("text", { x: left - 8, y: Y(tick) + 4, "text-anchor": "end" }, y.format(tick)),
    ]),
    across("axis", area.bottom),
    spacedTicks(x, X).map((tick) => below(X(tick), 17, x.format(tick))),
    below((left + area.right) / 2, 35, xName),
    draw(pens(area, X, Y)),
  );
}

// A plot is drawn for the width that it has, so that its text keeps its size.
function plot(description) {
  const holder = box("plot");
  holder.redraw = () => holder.replaceChildren(drawPlot(holder.clientWidth, description));
  return holder;
}

function redrawPlots() {
  for (const holder of document.querySelectorAll(".plot")) holder.redraw();
}

const scrollingTable = (kind, headings, rows, caption) =>
  box(
    "scroll",
    html(
      "table",
      { class: kind },
      caption && html("caption", {}, caption),
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, rows),
    ),
  );

// A table of coloured cells. `cellAt` gives { text, kind, colour, title }.
function heatTable(rows, columns, cellAt, { down, across } = {}) {
  const cell = ({ text, kind, colour, title }) =>
    html("td", { class: kind, style: colour && `background: ${colour}`, title }, text);
  return scrollingTable(
    "heat",
    [down, ...columns].map((name) => html("th", {}, name)),
    rows.map((name, row) =>
      html(
        "tr",
        {},
        html("th", {}, name),
        columns.map((_, column) => cell(cellAt(row, column))),
      ),
    ),
    across,
  );
}

const blend = (colour, share) =>
  `color-mix(in srgb, var(${colour}) ${Math.round(100 * Math.max(0, Math.min(1, share)))}%, var(--heat-far))`;
