// The cards that set a problem among others: other sizes, other GPUs, and all winners.

const gpuColour = (entry) => `var(--gpu-${entry.gpuIndex % 8})`;
const problemKey = (entry) => JSON.stringify(entry.problem);
const allBut = (key) => (entry) => JSON.stringify({ ...entry.problem, [key]: null });

// Of the keys that are sizes, the one with the most values among an entry's neighbours.
function sizeKey(entry, related) {
  const choices = Object.keys(entry.problem)
    .filter((key) => typeof entry.problem[key] === "number")
    .map((key) => {
      const line = related.filter(
        (other) => allBut(key)(other) === allBut(key)(entry) && other.problem[key] > 0,
      );
      return { key, values: distinct(line, problemKey).length };
    });
  const widest = choices.reduce((a, b) => (b.values >= a.values ? b : a), { values: 0 });
  return widest.values > 1 ? widest.key : null;
}

// A line for each GPU, over faint ones for the other problems of this GPU.
function bySize(entry, related, key, { id, title, subtitle, valueOf, format, axisFor, guides }) {
  const shown = related.filter((other) => valueOf(other) && other.problem[key] > 0);
  const isAlike = (other) => allBut(key)(other) === allBut(key)(entry);
  const lines = groupBy(shown.filter(isAlike), (other) => other.gpu_id);
  if (lines.length === 0) return null;
  const ghosts = groupBy(
    shown.filter((other) => !isAlike(other) && other.gpu_id === entry.gpu_id),
    allBut(key),
  ).filter((line) => line.length > 1);
  const sizes = [...new Set([...lines, ...ghosts].flat().map((other) => other.problem[key]))].sort(
    (a, b) => a - b,
  );
  const at = (other) => [other.problem[key], valueOf(other)];
  const dot = (pen, other) =>
    pen.dot(
      at(other),
      `${problemLabel(other)} on ${other.gpuName}: ${format(valueOf(other))}, ${other.origin}`,
      {
        class: `dot link ${other.origin === "measured" ? "" : "hollow"}`,
        r: other === entry ? 6.5 : 4,
        click: goTo(other),
      },
    );
  return card(
    id,
    title,
    subtitle,
    plot({
      title,
      xName: key,
      x: logAxis(sizes, size, sizes),
      y: axisFor([...lines, ...ghosts].flat().map(valueOf), lines),
      draw: (pen) => [
        ghosts.map((line) =>
          pen.line(
            line.map(at),
            { class: "line ghost link", click: goTo(line.at(-1)) },
            problemLabel(line.at(-1)),
          ),
        ),
        guides?.(pen, lines),
        lines
          .toSorted((a, b) => a.includes(entry) - b.includes(entry))
          .map((line) =>
            svg(
              "g",
              { style: `color: ${gpuColour(line[0])}` },
              pen.line(line.map(at)),
              line.map((other) => dot(pen, other)),
            ),
          ),
      ],
    }),
    legend(
      lines.map((line) => ({
        colour: gpuColour(line[0]),
        text: [
          line[0].gpuName,
          distinct(line, (other) => other.origin).map(
            (other) => other.origin !== "measured" && tag(other.origin),
          ),
        ],
      })),
      ghosts.length > 0 && {
        colour: "var(--ghost)",
        text: `this GPU's ${count(ghosts.length)} other series`,
      },
    ),
  );
}

function sizeCards(entry, related) {
  const key = sizeKey(entry, related);
  if (!key) return null;
  const limitOf = (line) => line[0].hardware.limit_gbps ?? 0;
  const speedUps = bySize(entry, related, key, {
    id: "speed-up",
    title: "Speed-up by size",
    subtitle: "The default config's time over the winner's.",
    valueOf: speedUp,
    format: times,
    axisFor: (values) => linearAxis(Math.max(1, most(values)), (tick) => `${short(tick)}×`),
    guides: (pen) => pen.level(1, "default", { class: "par" }, 15),
  });
  const bandwidths = bySize(entry, related, key, {
    id: "bandwidth",
    title: "Bandwidth by size",
    subtitle: entry.hardware.limit_gbps
      ? "The winner's GB/s, against the peak DRAM bandwidth."
      : "The winner's GB/s. This GPU's limit is not known.",
    valueOf: (other) => other.gbps,
    format: (gbps) => `${rounded(gbps)} GB/s`,
    axisFor: (values, lines) => linearAxis(most(values.concat(lines.map(limitOf)))),
    guides: (pen, lines) =>
      lines
        .filter(limitOf)
        .map((line) =>
          pen.level(
            limitOf(line),
            line[0].gpu_id === entry.gpu_id && `limit ${count(limitOf(line))} GB/s`,
            { class: "limit", style: `color: ${gpuColour(line[0])}` },
          ),
        ),
  });
  const durations =
    !(speedUps && bandwidths) &&
    bySize(entry, related, key, {
      id: "time",
      title: "Time by size",
      subtitle: "The winner's time for one call.",
      valueOf: (other) => other.time_us,
      format: duration,
      axisFor: timeAxis,
    });
  return [speedUps, bandwidths, durations];
}

// `columns` are [heading, cell of an entry, whether it is text]. One that is all empty is left out.
function studyTable(entries, chosen, columns) {
  const used = columns.filter(([, cellOf]) =>
    entries.some((entry) => present([cellOf(entry)]).length > 0),
  );
  return scrollingTable(
    "list",
    used.map(([name, , isText]) => html("th", { class: isText && "text" }, name)),
    entries.map((entry) =>
      html(
        "tr",
        { class: entry === chosen ? "chosen" : "link", click: goTo(entry) },
        used.map(([, cellOf, isText]) => html("td", { class: isText && "text" }, cellOf(entry))),
      ),
    ),
  );
}

const linked = (entry, text) => text && html("a", { href: linkTo(entry) }, text);

const PROBLEM_COLUMN = ["problem", (entry) => linked(entry, problemLabel(entry)), true];
const GPU_COLUMN = ["GPU", (entry) => linked(entry, entry.gpuName), true];
const RESULT_COLUMNS = [
  ["", marksOf, true],
  ["time", (entry) => entry.time_us && duration(entry.time_us)],
  ["speed-up", (entry) => speedUp(entry) && times(speedUp(entry))],
  ["GB/s", (entry) => entry.gbps && rounded(entry.gbps)],
  [
    "of limit",
    (entry) => entry.gbps && (shareOfLimit(entry) ? percent(shareOfLimit(entry)) : "unknown"),
  ],
  ["tried", (entry) => entry.search && count(entry.search.tried)],
  [
    "failed",
    (entry) =>
      entry.search?.tried > entry.search?.passed && count(entry.search.tried - entry.search.passed),
  ],
  ["winner", (entry) => entry.config && html("code", {}, settings(entry.config)), true],
];

function costCell(owner, host) {
  if (owner === host) return { text: "its own", kind: "untried" };
  const theirs = host.other_gpus.find((other) => other.gpu_id === owner.gpu_id);
  if (theirs?.ratio)
    return {
      text: times(theirs.ratio),
      colour: blend("--cost", Math.log(theirs.ratio) / Math.log(4)),
    };
  return theirs?.outcome
    ? { text: "fails", kind: "failed", title: theirs.outcome }
    : { text: "not tried", kind: "untried" };
}

function gpusCard(entry, related) {
  const alike = related.filter((other) => problemKey(other) === problemKey(entry));
  if (alike.length < 2) return null;
  const owners = alike.filter((other) => other.config);
  return card(
    "gpus",
    "GPUs side by side",
    "This problem, on each GPU that has results for it.",
    studyTable(alike, entry, [GPU_COLUMN, ...RESULT_COLUMNS]),
    box(
      "",
      html("h3", {}, "What one GPU's winner costs on another"),
      note("The time of each row's winner on each column's GPU, over that of the column's own."),
    ),
    heatTable(
      owners.map((owner) => `${owner.gpuName}'s winner`),
      alike.map((host) => `on ${host.gpuName}`),
      (row, column) => costCell(owners[row], alike[column]),
    ),
  );
}

const MAX_ROWS = 500;
let winnersFilter = "";

function winnersCard(entry, related) {
  const problems = distinct(related, problemKey).length;
  if (problems < 2) return null;
  const gpus = distinct(related, (other) => other.gpu_id).length;
  const columns = [PROBLEM_COLUMN, ...(gpus > 1 ? [GPU_COLUMN] : []), ...RESULT_COLUMNS];
  const holder = box("stack");
  const wordsOf = (other) =>
    `${problemLabel(other)} ${other.gpuName} ${other.origin} ${settings(other.config ?? {})} `;
  const show = () => {
    const wanted = winnersFilter.split(/\s+/).filter(Boolean);
    const rows = related.filter((other) => wanted.every((word) => wordsOf(other).includes(word)));
    holder.replaceChildren(
      ...present([
        studyTable(rows.slice(0, MAX_ROWS), entry, columns),
        rows.length === 0 && note("Nothing fits the filter."),
        rows.length > MAX_ROWS &&
          note(`These are the first ${MAX_ROWS} of ${count(rows.length)}: filter to see others.`),
      ]),
    );
  };
  show();
  const trials = sum(related.map((other) => other.search?.tried ?? 0));
  const lost = related.filter((other) => !other.config).length;
  return card(
    "winners",
    `All winners of ${entry.space}`,
    `${plural(problems, "problem")} on ${plural(gpus, "GPU")}, ` +
      `from ${plural(trials, "trial")}${lost > 0 ? `; ${count(lost)} with no winner` : ""}. Choose a row to see it above.`,
    html("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": "Filter",
      value: winnersFilter,
      input: (event) => {
        winnersFilter = event.target.value;
        show();
      },
    }),
    holder,
  );
}
