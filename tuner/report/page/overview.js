// The cards that set a problem among others: other sizes, other GPUs, and all winners.

const gpuColour = (study) => `var(--gpu-${study.gpuIndex % 8})`;
const problemKey = (study) => JSON.stringify(study.problem);
const allBut = (key) => (study) => JSON.stringify({ ...study.problem, [key]: null });

// Of the keys that are sizes, the one with the most values among a study's neighbours.
function sizeKey(study, kin) {
  const choices = Object.keys(study.problem)
    .filter((key) => typeof study.problem[key] === "number")
    .map((key) => {
      const line = kin.filter(
        (other) => allBut(key)(other) === allBut(key)(study) && other.problem[key] > 0,
      );
      return { key, values: distinct(line, problemKey).length };
    });
  const widest = choices.reduce((a, b) => (b.values >= a.values ? b : a), { values: 0 });
  return widest.values > 1 ? widest.key : null;
}

// A line for each GPU, over faint ones for the other problems of this GPU.
function bySize(study, kin, key, { id, title, subtitle, valueOf, spell, axisFor, guides }) {
  const shown = kin.filter((other) => valueOf(other) && other.problem[key] > 0);
  const isAlike = (other) => allBut(key)(other) === allBut(key)(study);
  const lines = groupBy(shown.filter(isAlike), (other) => other.gpu_id);
  if (lines.length === 0) return null;
  const ghosts = groupBy(
    shown.filter((other) => !isAlike(other) && other.gpu_id === study.gpu_id),
    allBut(key),
  ).filter((line) => line.length > 1);
  const sizes = [...new Set([...lines, ...ghosts].flat().map((other) => other.problem[key]))].sort(
    (a, b) => a - b,
  );
  const at = (other) => [other.problem[key], valueOf(other)];
  const dot = (pen, other) =>
    pen.dot(
      at(other),
      `${problemLabel(other)} on ${other.gpuName}: ${spell(valueOf(other))}, ${other.origin}`,
      {
        class: `dot link ${other.origin === "measured" ? "" : "hollow"}`,
        r: other === study ? 6.5 : 4,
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
          .toSorted((a, b) => a.includes(study) - b.includes(study))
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

function sizeCards(study, kin) {
  const key = sizeKey(study, kin);
  if (!key) return null;
  const limitOf = (line) => line[0].hardware.limit_gbps ?? 0;
  const speedUps = bySize(study, kin, key, {
    id: "speed-up",
    title: "Speed-up by size",
    subtitle: "The default config's time over the winner's.",
    valueOf: speedUp,
    spell: times,
    axisFor: (values) => linearAxis(Math.max(1, most(values)), (tick) => `${short(tick)}×`),
    guides: (pen) => pen.level(1, "default", { class: "par" }, 15),
  });
  const bandwidths = bySize(study, kin, key, {
    id: "bandwidth",
    title: "Bandwidth by size",
    subtitle: study.hardware.limit_gbps
      ? "The winner's GB/s, against the peak DRAM bandwidth."
      : "The winner's GB/s. This GPU's limit is not known.",
    valueOf: (other) => other.gbps,
    spell: (gbps) => `${rounded(gbps)} GB/s`,
    axisFor: (values, lines) => linearAxis(most(values.concat(lines.map(limitOf)))),
    guides: (pen, lines) =>
      lines
        .filter(limitOf)
        .map((line) =>
          pen.level(
            limitOf(line),
            line[0].gpu_id === study.gpu_id && `limit ${count(limitOf(line))} GB/s`,
            { class: "limit", style: `color: ${gpuColour(line[0])}` },
          ),
        ),
  });
  const durations =
    !(speedUps && bandwidths) &&
    bySize(study, kin, key, {
      id: "time",
      title: "Time by size",
      subtitle: "The winner's time for one call.",
      valueOf: (other) => other.time_us,
      spell: duration,
      axisFor: timeAxis,
    });
  return [speedUps, bandwidths, durations];
}

// `columns` are [heading, cell of a study, whether it is text]. One that is all empty is left out.
function studyTable(studies, chosen, columns) {
  const used = columns.filter(([, cellOf]) =>
    studies.some((study) => present([cellOf(study)]).length > 0),
  );
  return scrollingTable(
    "list",
    used.map(([name, , isText]) => html("th", { class: isText && "text" }, name)),
    studies.map((study) =>
      html(
        "tr",
        { class: study === chosen ? "chosen" : "link", click: goTo(study) },
        used.map(([, cellOf, isText]) => html("td", { class: isText && "text" }, cellOf(study))),
      ),
    ),
  );
}

const linked = (study, text) => text && html("a", { href: linkTo(study) }, text);

const PROBLEM_COLUMN = ["problem", (study) => linked(study, problemLabel(study)), true];
const GPU_COLUMN = ["GPU", (study) => linked(study, study.gpuName), true];
const RESULT_COLUMNS = [
  ["", marksOf, true],
  ["time", (study) => study.time_us && duration(study.time_us)],
  ["speed-up", (study) => speedUp(study) && times(speedUp(study))],
  ["GB/s", (study) => study.gbps && rounded(study.gbps)],
  [
    "of limit",
    (study) => study.gbps && (shareOfLimit(study) ? percent(shareOfLimit(study)) : "unknown"),
  ],
  ["tried", (study) => study.search && count(study.search.tried)],
  [
    "failed",
    (study) =>
      study.search?.tried > study.search?.passed && count(study.search.tried - study.search.passed),
  ],
  ["winner", (study) => study.config && html("code", {}, settings(study.config)), true],
];

function costCell(owner, host) {
  if (owner === host) return { text: "its own", kind: "untried" };
  const rival = host.other_gpus.find((other) => other.gpu_id === owner.gpu_id);
  if (rival?.ratio)
    return {
      text: times(rival.ratio),
      colour: blend("--cost", Math.log(rival.ratio) / Math.log(4)),
    };
  return rival?.outcome
    ? { text: "fails", kind: "failed", title: rival.outcome }
    : { text: "not tried", kind: "untried" };
}

function gpusCard(study, kin) {
  const alike = kin.filter((other) => problemKey(other) === problemKey(study));
  if (alike.length < 2) return null;
  const owners = alike.filter((other) => other.config);
  return card(
    "gpus",
    "GPUs side by side",
    "This problem, on each GPU that has results for it.",
    studyTable(alike, study, [GPU_COLUMN, ...RESULT_COLUMNS]),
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

function winnersCard(study, kin) {
  const problems = distinct(kin, problemKey).length;
  if (problems < 2) return null;
  const gpus = distinct(kin, (other) => other.gpu_id).length;
  const columns = [PROBLEM_COLUMN, ...(gpus > 1 ? [GPU_COLUMN] : []), ...RESULT_COLUMNS];
  const holder = box("stack");
  const wordsOf = (other) =>
    `${problemLabel(other)} ${other.gpuName} ${other.origin} ${settings(other.config ?? {})} `;
  const show = () => {
    const wanted = winnersFilter.split(/\s+/).filter(Boolean);
    const rows = kin.filter((other) => wanted.every((word) => wordsOf(other).includes(word)));
    holder.replaceChildren(
      ...present([
        studyTable(rows.slice(0, MAX_ROWS), study, columns),
        rows.length === 0 && note("Nothing fits the filter."),
        rows.length > MAX_ROWS &&
          note(`These are the first ${MAX_ROWS} of ${count(rows.length)}: filter to see others.`),
      ]),
    );
  };
  show();
  const trials = sum(kin.map((other) => other.search?.tried ?? 0));
  const lost = kin.filter((other) => !other.config).length;
  return card(
    "winners",
    `All winners of ${study.space}`,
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
