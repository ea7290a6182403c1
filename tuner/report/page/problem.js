// The cards about one problem on one GPU. Each gives nothing if it has nothing to show.

function heading(entry) {
  const chips = Object.entries(entry.config ?? {}).map(([name, value]) =>
    html("code", {}, `${name}=`, html("b", {}, String(value))),
  );
  return box(
    "",
    html(
      "h1",
      {},
      `${entry.space} ${problemLabel(entry)} `,
      html("span", {}, `on ${entry.gpuName}`),
    ),
    box("chips", entry.config && html("span", { class: "muted" }, "Winner"), chips, marksOf(entry)),
  );
}

function cautions(entry) {
  const lines = present([
    entry.cautions,
    !entry.failures &&
      "To keep the page small, this problem has only its winner: " + "tune explain shows the rest.",
    !entry.search && "The database has none of this problem's trials.",
  ]);
  return (
    lines.length > 0 &&
    box(
      "caution",
      lines.map((line) => html("p", {}, line)),
    )
  );
}

function coverage({ complete, legal, legal_is_exact: isExact }) {
  if (complete) return "every legal one";
  return legal
    ? `of ${isExact ? "" : "about "}${count(legal)} legal ones`
    : "perhaps not all that are legal";
}

const tile = (name, figure, detail) => box("tile", note(name), html("b", {}, figure), note(detail));

function baselineTile({ name, outcome, time_us, event_timed }, winner_us) {
  if (!time_us) return tile(`Baseline ${name}`, outcome, "");
  const ratio = times(Math.max(time_us, winner_us) / Math.min(time_us, winner_us));
  const verdict = `${ratio} ${time_us < winner_us ? "faster" : "slower"} than the winner`;
  const method = event_timed ? ", event-timed" : "";
  return tile(`Baseline ${name}`, duration(time_us), verdict + method);
}

function tiles(entry) {
  const { hardware, search } = entry;
  const occupancy = hardware.model?.occupancy;
  return box(
    "tiles",
    entry.time_us &&
      tile(
        "Time",
        duration(entry.time_us),
        `${entry.spread ? `± ${percent(entry.spread)}, ` : ""}${entry.origin}`,
      ),
    speedUp(entry) &&
      tile("Speed-up", times(speedUp(entry)), `over the default's ${duration(entry.default_us)}`),
    ...entry.baselines.map((baseline) => baselineTile(baseline, entry.time_us)),
    entry.gbps &&
      tile(
        "Bandwidth",
        `${rounded(entry.gbps)} GB/s`,
        hardware.limit_gbps
          ? `${percent(shareOfLimit(entry))} of the memory's limit`
          : "this GPU's limit is not known",
      ),
    entry.gflops && tile("Arithmetic", withUnit(entry.gflops, ["GFLOP/s", "TFLOP/s"]), ""),
    occupancy &&
      tile(
        ["Occupancy", modelTag()],
        percent(occupancy.launched),
        `limited by ${occupancy.limited_by === "grid" ? "the grid" : occupancy.limited_by}`,
      ),
    !speedUp(entry) &&
      search?.times &&
      entry.time_us &&
      tile(
        "Against the median trial",
        times(search.times.median_us / entry.time_us),
        `which took ${duration(search.times.median_us)}`,
      ),
    search && tile("Configs tried", count(search.tried), coverage(search)),
  );
}

function spreadCard(entry) {
  const spread = entry.search?.times;
  if (!spread || entry.search.passed < 2) return null;
  const { bins, fastest_us: fastest, slowest_us: slowest } = spread;
  const edge = (i) => fastest * (slowest / fastest) ** (i / bins.length);
  return card(
    "spread",
    "The spread of all trials",
    `${plural(entry.search.passed, "config")} passed, ${count(spread.near_best)} within 5% of the ` +
      `fastest. The median takes ${times(spread.median_us / fastest)} as long, and the slowest ` +
      `${times(slowest / fastest)}.${entry.search.complete ? "" : " A search may favour good configs."}`,
    plot({
      title: "Configs by their time",
      x: timeAxis(present([fastest, slowest, entry.time_us, entry.default_us])),
      y: wholeTicks(linearAxis(most(bins) * 1.12)),
      xName: "time",
      draw: (pen) => [
        bins.map(
          (configs, i) =>
            configs > 0 &&
            pen.bar(
              edge(i),
              edge(i + 1),
              configs,
              `${plural(configs, "config")}, ${duration(edge(i))} to ${duration(edge(i + 1))}`,
            ),
        ),
        entry.default_us &&
          pen.mark(entry.default_us, `default ${duration(entry.default_us)}`, 1, {
            class: "default",
          }),
        entry.time_us &&
          pen.mark(entry.time_us, `winner ${duration(entry.time_us)}`, 0, { class: "winner" }),
      ],
    }),
  );
}

function progressCard(entry) {
  const records = entry.search?.times?.best_so_far;
  if (!records || entry.search.tried < 2) return null;
  const { tried } = entry.search;
  const steps = records.flatMap(([trial, us], i) => [
    [trial, us],
    [records[i + 1]?.[0] ?? tried, us],
  ]);
  const [near] = records.find(([, us]) => us <= 1.05 * records.at(-1)[1]);
  return card(
    "progress",
    "The best so far",
    `The search came within 5% of its fastest time at trial ${count(near)}, and found that at ` +
      `trial ${count(records.at(-1)[0])} of ${count(tried)}.`,
    plot({
      title: "The best time by the number of trials",
      x: wholeTicks(logAxis([1, tried])),
      y: timeAxis(records.map(([, us]) => us)),
      xName: "configs tried",
      draw: (pen) =>
        svg(
          "g",
          { class: "winner" },
          pen.area(steps),
          pen.line(steps),
          records.map((record) =>
            pen.dot(record, `trial ${record[0]}: ${duration(record[1])}`, { r: 3.5 }),
          ),
        ),
    }),
  );
}

function energyCard({ energy, config }) {
  if (!energy) return null;
  const fastest = energy.points.find((point) => settings(point.config) === settings(config ?? {}));
  const winners = present([fastest && { ...fastest, objective: "time" }, energy.winners]).filter(
    (winner) => winner.energy_uj,
  );
  const all = [...energy.points, ...winners];
  if (all.length === 0) return null;
  const front = energy.points.filter((point) => point.pareto);
  const place = (point) => [point.time_us, point.energy_uj];
  const watts = (point) => `${rounded(point.energy_uj / point.time_us)} W`;
  const describe = (point) =>
    `${settings(point.config)}\n${joules(point.energy_uj)} in ${duration(point.time_us)}, at ${watts(point)}`;
  const cells = (name, texts) => texts.map((text) => html(name, {}, text));
  return card(
    "energy",
    "Time against energy",
    `One call under a steady load, for ${plural(energy.points.length, "config")}. ` +
      "No other is both faster and uses less energy than one on the Pareto front.",
    legend(
      { colour: "var(--accent)", text: "on the Pareto front" },
      { colour: "var(--muted)", text: "other configs" },
    ),
    plot({
      title: "The energy of a call by its time",
      x: timeAxis(all.map((point) => point.time_us)),
      y: logAxis(
        all.map((point) => point.energy_uj),
        (uj) => joules(uj, short),
      ),
      xName: "time",
      height: 300,
      draw: (pen) => [
        groupBy(winners, (winner) => settings(winner.config)).map((same, row) =>
          pen.mark(same[0].time_us, `least ${same.map((w) => w.objective).join(", ")}`, row, {
            class: "default",
          }),
        ),
        front.length > 1 && pen.line(front.map(place), { class: "line winner" }),
        energy.points.map((point) =>
          pen.dot(place(point), describe(point), { class: point.pareto ? "dot winner" : "dot par" }),
        ),
      ],
    }),
    scrollingTable(
      "list",
      cells("th", ["least", "time", "energy", "power", "config"]),
      winners.map((w) =>
        html(
          "tr",
          {},
          cells("td", [w.objective, duration(w.time_us), joules(w.energy_uj), watts(w)]),
          html("td", {}, html("code", {}, settings(w.config))),
        ),
      ),
    ),
  );
}

const leaderOf = (effects) => (effects.leader === "winner" ? "the winner's" : "the fastest");

// Bars show speed, which unlike time has an upper end, so that all params share one scale.
function effectPanel(effect, top) {
  const speed = (ratio) => (ratio ? 1 / ratio / top : 0);
  const facts = (level) =>
    present([
      `${effect.param}=${level.value}: ${count(level.passed)} passed, ${count(level.failed)} failed`,
      level.best && `at best ${times(level.best)} the time`,
      level.alone && `changed alone, ${times(level.alone)} the time`,
      level.typical && `by the model, ${times(level.typical)} the time`,
    ]).join("\n");
  return box(
    "",
    html("h3", {}, effect.param, html("span", {}, `swing ${times(effect.swing)}`)),
    box(
      "meters",
      effect.levels.map((level, i) =>
        meter({
          name: level.value,
          share: speed(level.best),
          figure: level.best ? wholePercent(1 / level.best) : "failed",
          kind: i === effect.leading && "chosen",
          marks:
            i === effect.leading
              ? {}
              : { alone: speed(level.alone), typical: speed(level.typical) },
          title: facts(level),
        }),
      ),
    ),
  );
}

function effectsCard({ effects, search }) {
  if (!effects) return null;
  const hasModel = effects.model_fit !== null;
  const ratios = effects.params.flatMap((p) => p.levels.flatMap((l) => [l.best, l.typical]));
  const top = Math.min(1.5, 1 / least(present(ratios)));
  return card(
    "effects",
    "Each param's effect",
    `Speed as a share of ${leaderOf(effects)} trial; longer is better. A param's swing is its worst ` +
      `value's time over its best's, ${hasModel ? "by the model" : "by the bars"}.` +
      (search.complete ? "" : " An untried config may beat a bar."),
    legend(
      { kind: "fill", text: "the best trial with this value" },
      { kind: "alone", text: "only this param changed" },
      hasModel && {
        kind: "typical",
        text: [
          `typical, other params held equal (fits ${wholePercent(effects.model_fit)} of the variance)`,
          modelTag(),
        ],
      },
    ),
    box(
      "effects",
      effects.params.map((effect) => effectPanel(effect, top)),
    ),
  );
}

function heatCard({ effects }) {
  if (!effects?.pairs) return null;
  const [down, across] = effects.params;
  const names = (effect) => effect.levels.map((level) => level.value);
  const slowest = most(effects.pairs.flat().filter((cell) => cell > 0));
  const cellAt = (row, column) => {
    const ratio = effects.pairs[row][column];
    const title = `${down.param}=${down.levels[row].value} ${across.param}=${across.levels[column].value}`;
    if (!ratio) return { text: "·", kind: "untried", title };
    if (ratio === "failed") return { text: "failed", kind: "failed", title };
    const floor = Math.min(0.9, 1 / slowest);
    return {
      text: wholePercent(1 / ratio),
      kind: row === down.leading && column === across.leading && "chosen",
      colour: blend("--heat-near", Math.max(0, (1 / ratio - floor) / (1 - floor)) ** 2),
      title,
    };
  };
  return card(
    "heat",
    "The two params that matter most",
    `The best trial of each pair of values: its speed as a share of ${leaderOf(effects)}. ` +
      "A dot was not tried, or is not legal.",
    heatTable(names(down), names(across), cellAt, { down: down.param, across: across.param }),
  );
}

function occupancyCard({ hardware }) {
  const occupancy = hardware.model?.occupancy;
  if (!occupancy) return null;
  const { launch } = hardware;
  const grid = occupancy.waves * occupancy.blocks_per_sm;
  const caps = [...occupancy.caps, { by: "grid", blocks: grid }];
  const top = most(caps.map((cap) => Math.min(cap.blocks, 4 * occupancy.blocks_per_sm)));
  return card(
    "occupancy",
    ["What limits occupancy", modelTag()],
    `${plural(launch.blocks, "block")} of ${plural(launch.threads, "thread")}, with ` +
      `${hardware.registers} registers a thread and ${count(hardware.shared_bytes)} bytes of shared ` +
      `memory a block${launch.launches > 1 ? `: each the most of ${launch.launches} launches` : ""}. ` +
      "The blocks that an SM could have, by:",
    box(
      "meters",
      caps.map((cap) =>
        meter({
          name: cap.by,
          share: cap.blocks / top,
          figure: short(Number(cap.blocks.toFixed(2))),
          kind: cap.by === occupancy.limited_by && "chosen",
        }),
      ),
    ),
    html("p", { class: "muted" }, html("code", {}, launch.kernel)),
  );
}

function flightCard({ hardware }) {
  const flight = hardware.model?.in_flight;
  if (!flight) return null;
  const amounts = [
    ["needed for the limit", flight.needed_bytes],
    ["sustained", flight.sustained_bytes],
    ["the launch's ceiling", flight.ceiling_bytes],
  ].filter(([, amount]) => amount);
  const top = Math.min(2 * flight.needed_bytes, most(amounts.map(([, amount]) => amount)));
  return card(
    "flight",
    ["Bytes in flight", modelTag()],
    `By Little's law, at an assumed latency of ${flight.assumed_latency_ns} ns.` +
      (flight.needed_per_thread
        ? ` To reach the limit, each resident thread would have to await ${bytes(flight.needed_per_thread)}.`
        : ""),
    box(
      "meters",
      amounts.map(([name, amount]) =>
        meter({
          name,
          share: amount / top,
          figure: bytes(amount),
          kind: name === "sustained" && "chosen",
        }),
      ),
    ),
    html("p", {}, flight.verdict),
  );
}

function failuresCard({ failures, search }) {
  if (!failures || !search) return null;
  const example = ({ config, detail }) => [
    html("p", {}, html("code", {}, settings(config))),
    detail && html("pre", {}, detail),
  ];
  const group = (failure, i) =>
    html(
      "details",
      { open: i === 0 && "open" },
      html(
        "summary",
        {},
        html("b", {}, count(failure.count)),
        ` ${failure.meaning}`,
        tag(failure.outcome, "bad"),
        settings(failure.common) &&
          html("span", { class: "muted" }, ` all have ${settings(failure.common)}`),
      ),
      failure.count > failure.examples.length && note("For example:"),
      failure.examples.map(example),
    );
  const failed = search.tried - search.passed;
  const outcomes = [
    ["passed", search.passed],
    ...failures.map((f) => [f.outcome, f.count, "failed"]),
  ];
  return card(
    "failures",
    "Failures",
    `Of the ${plural(search.tried, "config")} tried, ${failed > 0 ? count(failed) : "none"} failed.`,
    box(
      "meters",
      outcomes.map(([name, configs, kind]) =>
        meter({ name, share: configs / search.tried, figure: count(configs), kind }),
      ),
    ),
    failures.map(group),
    search.launch_limits.map((limit) => note(`Some were skipped untried: ${limit}.`)),
  );
}
