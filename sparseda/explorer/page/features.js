// The two tables of features: those that every column selects, and the rest.

// Longer tables would slow the slider down.
const MOST_ROWS = 200;

/** A column with no solution at this step is left out, or else the others would seem to share nothing. */
function listFeatures({ show, match, step, unit, feature }) {
  const solutionOf = (name) => pathOf(name, match)[step];
  const compared = show.filter(solutionOf);
  const leftOut = show.filter((name) => !solutionOf(name));
  const columns = compared.map((name) => ({ name, values: valuesOf(solutionOf(name), unit) }));
  const isSelected = (j) => columns.some(({ values }) => values.has(j));
  const isShared = (j) => columns.every(({ values }) => values.has(j));
  const selected = featuresInOrderOfEntry(show, match).filter(isSelected);
  fillTable("shared", selected.filter(isShared), columns, feature);
  fillTable("unshared", selected.filter((j) => !isShared(j)), columns, feature);
  document.getElementById("left-out").textContent = sentenceOnLeftOut(leftOut);
  document.getElementById("scaled").hidden = !unit;
}

function sentenceOnLeftOut(names) {
  if (!names.length) return "";
  const listed = new Intl.ListFormat("en-GB").format(names.map((name) => name.toUpperCase()));
  return `The tables leave out ${listed}, which ${names.length === 1 ? "is" : "are"} empty at this step.`;
}

function fillTable(id, features, columns, followed) {
  const host = document.getElementById(id);
  const titles = ["feature", ...columns.map(({ name }) => name.toUpperCase())];
  const headings = titles.map((title) => element("th", { scope: "col" }, title));
  const rows = features.slice(0, MOST_ROWS).map((j) => rowOfFeature(j, columns, followed));
  const remark = features.length > MOST_ROWS ? ` (the first ${MOST_ROWS} follow)` : "";
  host.querySelector(".count").textContent = `${features.length || "none"}${remark}`;
  host.querySelector(".scroll").hidden = !features.length;
  host.querySelector("thead").replaceChildren(element("tr", {}, ...headings));
  host.querySelector("tbody").replaceChildren(...rows);
}

function rowOfFeature(feature, columns, followed) {
  const heading = element("th", { scope: "row" }, DATA.names[feature]);
  const texts = columns.map(({ values }) => (values.has(feature) ? figures(values.get(feature)) : "–"));
  const cells = texts.map((text) => element("td", {}, text));
  return element("tr", { className: feature === followed ? "followed" : "" }, heading, ...cells);
}
