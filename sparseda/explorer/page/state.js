// The view, and its form in the address: #show=dsda,sos&match=size&step=12&feature=3&unit=1

const stepsOf = (name, match) => DATA.columns[name].steps[match];
const lastStep = (match) => stepsOf(DATA.order[0], match).length - 1;

/** A formulation's solution at each step, or undefined where it has none. */
const pathOf = (name, match) => stepsOf(name, match).map((place) => DATA.columns[name].solutions[place]);

/** The view in the address. Whatever is missing or cannot be used takes its default. */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const whole = (key) => (/^\d+$/.test(given.get(key)) ? Number(given.get(key)) : NaN);
  const named = [...new Set(given.get("show")?.split(","))].filter((name) => DATA.order.includes(name));
  const show = DATA.order.filter((name) => (named.length < 2 ? DATA.opening : named.slice(0, 4)).includes(name));
  const match = DATA.matchings.includes(given.get("match")) ? given.get("match") : DATA.matchings[0];
  const step = Number.isNaN(whole("step")) ? Math.round(lastStep(match) / 2) : whole("step");
  const feature = whole("feature") - 1;
  return {
    show,
    match,
    step: Math.min(step, lastStep(match)),
    feature: feature in DATA.names ? feature : entering(show, match)[0],
    unit: given.get("unit") === "1",
  };
}

function writeAddress({ show, match, step, feature, unit }) {
  const followed = feature === undefined ? "" : `&feature=${feature + 1}`;
  history.replaceState(null, "", `#show=${show}&match=${match}&step=${step}${followed}&unit=${Number(unit)}`);
}

/** The features that these formulations ever select, in the order in which they first enter. */
function entering(show, match) {
  const paths = show.map((name) => pathOf(name, match));
  return [...new Set(paths[0].flatMap((_, step) => paths.flatMap((path) => path[step]?.features ?? [])))];
}

/** A solution's number for each of its features, scaled if the view asks for that. */
function valuesOf(solution, unit) {
  const scale = unit ? solution?.length : 1;
  return new Map(solution?.features.map((feature, i) => [feature, solution.values[i] / scale]));
}
