// Reading the data, choosing an entry, and laying out the page.

async function readStudies() {
  const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (c) =>
    c.charCodeAt(0),
  );
  return new Response(
    new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

// Two models of GPU may share a name, and two revisions of a space do.
function nameThings(entries) {
  const gpus = groupBy(entries, (entry) => entry.gpu_id);
  gpus.forEach((group, gpuIndex) => {
    const { gpu } = group[0];
    const earlier = gpus.slice(0, gpuIndex).filter((other) => other[0].gpu === gpu).length;
    for (const entry of group)
      Object.assign(entry, { gpuIndex, gpuName: earlier ? `${gpu} (${earlier + 1})` : gpu });
  });
  for (const group of groupBy(entries, (entry) => entry.space))
    for (const entry of group) entry.isOlder = entry.revision !== group[0].revision;
}

const spaceLabel = (entry) =>
  entry.space + (entry.isOlder ? ` (revision ${entry.revision.slice(0, 8)})` : "");

// The entry that best fits the hash. What that leaves open goes to a winner and the largest size.
function chooseEntry(entries) {
  let fitting = entries;
  const prefer = (test) => {
    if (fitting.some(test)) fitting = fitting.filter(test);
  };
  const wanted = new URLSearchParams(location.hash.slice(1));
  prefer((entry) => entry.space === wanted.get("ktune.space"));
  prefer((entry) => entry.space === fitting[0].space);
  prefer((entry) => entry.revision === (wanted.get("ktune.revision") ?? fitting[0].revision));
  prefer((entry) => entry.gpuName === wanted.get("ktune.gpu"));
  for (const [key, value] of wanted)
    prefer((entry) => [size(entry.problem[key]), String(entry.problem[key])].includes(value));
  prefer((entry) => entry.config);
  prefer((entry) => entry.origin === "measured");
  prefer((entry) => entry.failures);
  const [first] = fitting;
  prefer(
    (entry) =>
      entry.gpu_id === first.gpu_id &&
      Object.entries(entry.problem).every(
        ([key, value]) => typeof value === "number" || value === first.problem[key],
      ),
  );
  return fitting.at(-1);
}

// Choosing a value leads to the entry with it that is most like the present one.
function picker(name, entry, entries, labelOf, order = () => 0) {
  const groups = groupBy(entries, labelOf).sort((a, b) => order(a[0], b[0]));
  const similarity = (other) =>
    100 * (other.gpu_id === entry.gpu_id) +
    Object.keys(entry.problem).filter((key) => other.problem[key] === entry.problem[key]).length;
  const change = (event) =>
    goTo(
      groups[event.target.selectedIndex].reduce((a, b) => (similarity(b) > similarity(a) ? b : a)),
    )();
  return html(
    "label",
    {},
    name,
    html(
      "select",
      { change },
      groups.map(([other]) =>
        html(
          "option",
          { selected: labelOf(other) === labelOf(entry) && "selected" },
          labelOf(other),
        ),
      ),
    ),
  );
}

// A tuned range has a page of its own, since it may have no problem that was tuned by itself.
function rangePicker(chosen, tables, hasProblems) {
  const tuned = tables.filter((table) => !table.fills_gaps);
  const choices = hasProblems ? [null, ...tuned] : tuned;
  const change = (event) => {
    const table = choices[event.target.selectedIndex];
    location.hash = table ? `ktune.range=${tables.indexOf(table)}` : "";
  };
  const option = (table) =>
    html(
      "option",
      { selected: table === chosen && "selected" },
      table ? `${table.space} ${rangeLabel(table)} on ${table.gpu}` : "single problems",
    );
  return (
    tuned.length > 0 && html("label", {}, "range", html("select", { change }, choices.map(option)))
  );
}

function showPickers(pickers) {
  const nav = document.getElementById("pickers");
  const focused = [...nav.querySelectorAll("select")].indexOf(document.activeElement);
  nav.replaceChildren(...present(pickers));
  nav.querySelectorAll("select")[focused]?.focus();
}

function problemPickers(entry, entries, related) {
  return [
    picker("space", entry, entries, spaceLabel),
    picker("GPU", entry, related, (other) => other.gpuName),
    ...Object.keys(entry.problem).map((key) =>
      picker(
        key,
        entry,
        related,
        (other) => size(other.problem[key]),
        (a, b) => a.problem[key] - b.problem[key] || 0,
      ),
    ),
  ];
}

function showRange(table, tables, hasProblems) {
  document.title = `${table.space} ${rangeLabel(table)} · ktune report`;
  showPickers([rangePicker(table, tables, hasProblems)]);
  const title = html("h1", {}, `${table.space} `, html("span", {}, `on ${table.gpu}`));
  document.getElementById("main").replaceChildren(...present([title, rangeCard(table)]));
}

function showProblem(entries, tables) {
  const entry = chooseEntry(entries);
  const related = entries.filter(
    (other) => other.space === entry.space && other.revision === entry.revision,
  );
  document.title = `${entry.space} ${problemLabel(entry)} · ktune report`;
  showPickers([problemPickers(entry, entries, related), rangePicker(null, tables, true)]);
  document
    .getElementById("main")
    .replaceChildren(
      ...present([
        heading(entry),
        cautions(entry),
        tiles(entry),
        box("row", sizeCards(entry, related)),
        tablesAround(entry, tables).map(rangeCard),
        box("row", spreadCard(entry), progressCard(entry)),
        energyCard(entry),
        effectsCard(entry),
        box(
          entry.effects?.pairs?.[0].length > 10 ? "stack" : "row",
          heatCard(entry),
          failuresCard(entry),
        ),
        box("row", occupancyCard(entry), flightCard(entry)),
        gpusCard(entry, related),
        winnersCard(entry, related),
      ]),
    );
}

function show(entries, tables) {
  const asked = tables[new URLSearchParams(location.hash.slice(1)).get("ktune.range")];
  if (asked || entries.length === 0) showRange(asked ?? tables[0], tables, entries.length > 0);
  else showProblem(entries, tables);
  redrawPlots();
}

async function start() {
  const studies = await readStudies();
  const entries = studies.filter((study) => !study.regions);
  const tables = studies.filter((study) => study.regions);
  nameThings(entries);
  show(entries, tables);
  addEventListener("resize", redrawPlots);
  addEventListener("hashchange", () => {
    const isInTable = document.querySelector(".list:hover, .list:focus-within");
    show(entries, tables);
    if (isInTable) scrollTo(0, 0);
  });
}

start().catch((error) => {
  document
    .getElementById("main")
    .replaceChildren(
      box(
        "caution",
        `The report could not be drawn (${error}). It needs a browser of mid-2023 or later.`,
      ),
    );
  throw error;
});
