// Reading the data, choosing a study, and laying out the page.

async function readStudies() {
  const packed = Uint8Array.from(atob(document.getElementById("data").textContent), (c) =>
    c.charCodeAt(0),
  );
  return new Response(
    new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

// Two models of GPU may share a name, and two revisions of a space do.
function nameThings(studies) {
  const gpus = groupBy(studies, (study) => study.gpu_id);
  gpus.forEach((group, gpuIndex) => {
    const { gpu } = group[0];
    const earlier = gpus.slice(0, gpuIndex).filter((other) => other[0].gpu === gpu).length;
    for (const study of group)
      Object.assign(study, { gpuIndex, gpuName: earlier ? `${gpu} (${earlier + 1})` : gpu });
  });
  for (const group of groupBy(studies, (study) => study.space))
    for (const study of group) study.isOlder = study.revision !== group[0].revision;
}

const spaceLabel = (study) =>
  study.space + (study.isOlder ? ` (revision ${study.revision.slice(0, 8)})` : "");

// The study that best fits the hash. What that leaves open goes to a winner and the largest size.
function chooseStudy(studies) {
  let fitting = studies;
  const prefer = (test) => {
    if (fitting.some(test)) fitting = fitting.filter(test);
  };
  const wanted = new URLSearchParams(location.hash.slice(1));
  prefer((study) => study.space === wanted.get("ktune.space"));
  prefer((study) => study.space === fitting[0].space);
  prefer((study) => study.revision === (wanted.get("ktune.revision") ?? fitting[0].revision));
  prefer((study) => study.gpuName === wanted.get("ktune.gpu"));
  for (const [key, value] of wanted)
    prefer((study) => [size(study.problem[key]), String(study.problem[key])].includes(value));
  prefer((study) => study.config);
  prefer((study) => study.origin === "measured");
  prefer((study) => study.failures);
  const [first] = fitting;
  prefer(
    (study) =>
      study.gpu_id === first.gpu_id &&
      Object.entries(study.problem).every(
        ([key, value]) => typeof value === "number" || value === first.problem[key],
      ),
  );
  return fitting.at(-1);
}

// Choosing a value leads to the study with it that is most like the present one.
function picker(name, study, studies, labelOf, order = () => 0) {
  const groups = groupBy(studies, labelOf).sort((a, b) => order(a[0], b[0]));
  const likeness = (other) =>
    100 * (other.gpu_id === study.gpu_id) +
    Object.keys(study.problem).filter((key) => other.problem[key] === study.problem[key]).length;
  const change = (event) =>
    goTo(
      groups[event.target.selectedIndex].reduce((a, b) => (likeness(b) > likeness(a) ? b : a)),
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
          { selected: labelOf(other) === labelOf(study) && "selected" },
          labelOf(other),
        ),
      ),
    ),
  );
}

function showPickers(study, studies, kin) {
  const nav = document.getElementById("pickers");
  const focused = [...nav.querySelectorAll("select")].indexOf(document.activeElement);
  nav.replaceChildren(
    picker("space", study, studies, spaceLabel),
    picker("GPU", study, kin, (other) => other.gpuName),
    ...Object.keys(study.problem).map((key) =>
      picker(
        key,
        study,
        kin,
        (other) => size(other.problem[key]),
        (a, b) => a.problem[key] - b.problem[key] || 0,
      ),
    ),
  );
  nav.querySelectorAll("select")[focused]?.focus();
}

function show(studies) {
  const study = chooseStudy(studies);
  const kin = studies.filter(
    (other) => other.space === study.space && other.revision === study.revision,
  );
  document.title = `${study.space} ${problemLabel(study)} · ktune report`;
  showPickers(study, studies, kin);
  document
    .getElementById("main")
    .replaceChildren(
      ...present([
        heading(study),
        cautions(study),
        tiles(study),
        box("row", sizeCards(study, kin)),
        box("row", spreadCard(study), progressCard(study)),
        effectsCard(study),
        box(
          study.effects?.pairs?.[0].length > 10 ? "stack" : "row",
          heatCard(study),
          failuresCard(study),
        ),
        box("row", occupancyCard(study), flightCard(study)),
        gpusCard(study, kin),
        winnersCard(study, kin),
      ]),
    );
  redrawPlots();
}

async function start() {
  const studies = await readStudies();
  nameThings(studies);
  show(studies);
  addEventListener("resize", redrawPlots);
  addEventListener("hashchange", () => {
    const isInTable = document.querySelector(".list:hover, .list:focus-within");
    show(studies);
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
