// The view, and its form in the address: #show=dsda,sos&match=size&step=12&feature=3&unit=1
//
// A view has the names of the columns to `show`, how to `match` them, the slider's `step`, the `feature` that
// is followed, and whether each solution is scaled to `unit` length.

// A comparison needs two columns, and more than four are too narrow to read on a projector.
const FEWEST_COLUMNS = 2;
const MOST_COLUMNS = 4;

const HAS_TWO_CLASSES = DATA.classes.length === 2;

const lastStep = (match) => DATA.columns[DATA.order[0]].steps[match].length - 1;

/** A formulation's solution at each step, or undefined where it has none. */
function pathOf(name, match) {
  const { steps, solutions } = DATA.columns[name];
  return steps[match].map((position) => solutions[position]);
}

/** The view in the address. Whatever is missing or cannot be used takes its default. */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const wholeNumber = (key) => (/^\d+$/.test(given.get(key)) ? Number(given.get(key)) : NaN);
  const named = [...new Set(given.get("show")?.split(","))].filter((name) => DATA.order.includes(name));
  const wanted = named.length < FEWEST_COLUMNS ? DATA.opening : named.slice(0, MOST_COLUMNS);
  const show = DATA.order.filter((name) => wanted.includes(name));
  const match = DATA.matchings.includes(given.get("match")) ? given.get("match") : DATA.matchings[0];
  const step = Number.isNaN(wholeNumber("step")) ? Math.round(lastStep(match) / 2) : wholeNumber("step");
  const feature = wholeNumber("feature") - 1;
  return {
    show,
    match,
    step: Math.min(step, lastStep(match)),
    feature: feature in DATA.names ? feature : featuresInOrderOfEntry(show, match)[0],
    unit: given.get("unit") === "1",
  };
}

function writeAddress({ show, match, step, feature, unit }) {
  const followed = feature === undefined ? "" : `&feature=${feature + 1}`;
  history.replaceState(null, "", `#show=${show}&match=${match}&step=${step}${followed}&unit=${Number(unit)}`);
}

/** The features that these formulations ever select. */
function featuresInOrderOfEntry(names, match) {
  const paths = names.map((name) => pathOf(name, match));
  const featuresAt = (step) => paths.flatMap((path) => path[step]?.features ?? []);
  const steps = [...paths[0].keys()];
  return [...new Set(steps.flatMap(featuresAt))];
}

/** What every table and picture divides a solution by. A solution of length 0 is left as it is. */
function divisorOf(solution, unit) {
  return unit && solution?.length ? solution.length : 1;
}

/** A solution's number for each of its features, scaled if the view asks for that. */
function valuesOf(solution, unit) {
  const divisor = divisorOf(solution, unit);
  return new Map(solution?.features.map((feature, i) => [feature, solution.values[i] / divisor]));
}
