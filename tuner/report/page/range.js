// A range table: which config serves where, and the curves that cross.

const configColour = (index) =>
  `hsl(${(165 + 137.5 * index) % 360} 62% ${[42, 54, 34][index % 3]}%)`;
const configLetter = (index) => (index < 26 ? String.fromCharCode(65 + index) : `#${index + 1}`);
const axesOf = (table) => Object.keys(table.problem).filter((key) => table.problem[key].range);
const span = ([from, to]) => (from === to ? size(from) : `${size(from)}..${size(to)}`);
const rangeLabel = (table) =>
  settings(table.problem, (value) => (value.range ? span(value.range) : size(value)));

const configIndex = (table, config) =>
  table.timed_configs.findIndex((other) => JSON.stringify(other) === JSON.stringify(config));

const regionTitle = (table, region) =>
  `${settings(region.sizes, span)}\n` +
  `${configLetter(configIndex(table, region.config))}: ${settings(region.config)}`;

// Where regions have the same sizes, the later ones answer only if the first is illegal.
const firstChoices = (table) => distinct(table.regions, (region) => JSON.stringify(region.sizes));

function sizeAxis(table, key) {
  const [from, to] = table.problem[key].range;
  const low = Math.max(from, 0.5);
  const step = Math.ceil(Math.log2(to / low) / 10);
  const ticks = Array.from({ length: 64 }, (_, i) => 2 ** (i * step));
  return {
    share: (value) => Math.log(Math.max(value, low) / low) / Math.log((to + 1) / low),
    ticks: ticks.filter((tick) => tick >= low && tick <= to),
    format: size,
  };
}

// A curve is broken where its config was not timed, and where it leaves the plot.
function curvesOf(points, highest) {
  const curves = [[]];
  for (const point of points) {
    if (point[1] > 0) curves.at(-1).push([point[0], Math.min(point[1], highest)]);
    if (!(point[1] > 0)) curves.push([]);
    else if (point[1] > highest) curves.push([[point[0], highest]]);
  }
  return curves.filter((curve) => curve.length > 1 && curve.some(([, y]) => y < highest));
}

function curvesPlot(table, key) {
  const highest = 1.3;
  const timed = table.timed_sizes ?? [];
  const band = (pen, region) => {
    const index = configIndex(table, region.config);
    const [from, to] = region.sizes[key];
    return pen.patch([from, to + 1], [1, highest], regionTitle(table, region), {
      colour: configColour(index),
      text: configLetter(index),
      opacity: 0.14,
    });
  };
  const curves = (pen, config, index) =>
    curvesOf(
      timed.map((at) => [at.sizes[key], at.times_us[index] / at.best_us]),
      highest,
    ).map((curve) =>
      pen.line(
        curve,
        { style: `color: ${configColour(index)}` },
        `${configLetter(index)}: ${settings(config)}`,
      ),
    );
  return plot({
    title: `The configs' times over ${key}`,
    xName: key,
    x: sizeAxis(table, key),
    y: {
      share: (ratio) => (ratio - 1) / (highest - 1),
      ticks: timed.length > 0 ? [1, 1.1, 1.2, 1.3] : [],
      format: (ratio) => `+${wholePercent(ratio - 1)}`,
    },
    draw: (pen) => [
      firstChoices(table).map((region) => band(pen, region)),
      table.timed_configs.map((config, index) => curves(pen, config, index)),
    ],
  });
}

// Two axes are drawn, and each of the others gets a control that chooses the slice.
function mapPlot(table, [down, across, ...others]) {
  const choices = (key) => [...new Set([table.problem[key].range[0], ...sizeAxis(table, key).ticks])];
  const slice = Object.fromEntries(others.map((key) => [key, choices(key)[choices(key).length >> 1]]));
  const isInSlice = ({ sizes }) =>
    others.every((key) => sizes[key][0] <= slice[key] && slice[key] <= sizes[key][1]);
  const extent = ([from, to]) => [from, to + 1];
  const patch = (pen, region) => {
    const index = configIndex(table, region.config);
    return pen.patch(
      extent(region.sizes[across]),
      extent(region.sizes[down]),
      regionTitle(table, region),
      { colour: configColour(index), text: configLetter(index), opacity: 0.45 },
    );
  };
  const map = plot({
    title: `The config at each ${down} and ${across}`,
    height: 400,
    xName: `${across} across, ${down} upwards`,
    x: sizeAxis(table, across),
    y: sizeAxis(table, down),
    draw: (pen) =>
      firstChoices(table)
        .filter(isInSlice)
        .map((region) => patch(pen, region)),
  });
  const control = (key) => {
    const change = (event) => {
      slice[key] = choices(key)[event.target.selectedIndex];
      map.redraw();
    };
    const option = (value) =>
      html("option", { selected: value === slice[key] && "selected" }, size(value));
    return html("label", {}, `${key} `, html("select", { change }, choices(key).map(option)));
  };
  return [others.length > 0 && box("legend", others.map(control)), map];
}

function configList(table) {
  const axes = axesOf(table);
  const row = (config, index) => {
    const own = table.regions.filter((region) => configIndex(table, region.config) === index);
    const where =
      own.length === 0
        ? "fallback"
        : axes.length === 1 && own.length < 4
          ? own.map((region) => span(region.sizes[axes[0]])).join(", ")
          : plural(own.length, "region");
    const cells = [legend({ text: configLetter(index), colour: configColour(index) }), where];
    return html(
      "tr",
      {},
      [...cells, html("code", {}, settings(config))].map((cell) =>
        html("td", { class: "text" }, cell),
      ),
    );
  };
  return scrollingTable(
    "list",
    ["", "serves", "config"].map((name) => html("th", { class: "text" }, name)),
    table.timed_configs.map(row),
  );
}

function rangeCard(table) {
  const axes = axesOf(table);
  if (table.regions.length === 0) return null;
  const { loss } = table;
  const subtitle = present([
    axes.length === 1 && "Each band shows the config that serves those sizes.",
    axes.length === 1 &&
      table.timed_sizes?.length > 0 &&
      "The curves show how much slower than the fastest each config is.",
    axes.length > 1 && "Each rectangle shows the first choice for those sizes.",
    loss &&
      `At ${plural(loss.held_out_sizes, "held-out size")} the table lost ` +
        `${percent(loss.mean)} on average, and ${percent(loss.worst)} at worst.`,
  ]).join(" ");
  const title = table.fills_gaps ? "Between the winners in" : "The range table of";
  return card(
    null,
    [`${title} ${rangeLabel(table)}`, marksOf({ ...table, config: true })],
    subtitle,
    axes.length === 1 ? curvesPlot(table, axes[0]) : axes.length > 1 && mapPlot(table, axes),
    configList(table),
  );
}

// The tables that differ from a problem only in the sizes that they range over.
const tablesAround = (entry, tables) =>
  tables.filter(
    (table) =>
      table.space === entry.space &&
      table.gpu === entry.gpu &&
      Object.entries(table.problem).every(
        ([key, value]) => value.range || value === entry.problem[key],
      ),
  );
