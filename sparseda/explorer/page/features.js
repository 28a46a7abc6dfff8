// The two tables of features: those that every column selects, and the rest.

const MOST_ROWS = 200;

function listFeatures({ show, match, step, unit, feature }) {
  const values = show.map((name) => valuesOf(pathOf(name, match)[step], unit));
  const selected = entering(show, match).filter((j) => values.some((one) => one.has(j)));
  const shared = (j) => values.every((one) => one.has(j));
  const heading = (scope, text) => element("th", { scope }, text);
  const row = (j) => element(
    "tr", { className: j === feature ? "followed" : "" },
    heading("row", DATA.names[j]),
    ...values.map((one) => element("td", {}, one.has(j) ? figures(one.get(j)) : "–")),
  );
  for (const [id, features] of [["shared", selected.filter(shared)], ["unshared", selected.filter((j) => !shared(j))]]) {
    const host = document.getElementById(id), cut = features.length > MOST_ROWS ? ` (the first ${MOST_ROWS} follow)` : "";
    const titles = ["feature", ...show.map((name) => name.toUpperCase())];
    host.querySelector(".count").textContent = `${features.length || "none"}${cut}`;
    host.querySelector(".scroll").hidden = !features.length;
    host.querySelector("thead").replaceChildren(element("tr", {}, ...titles.map((text) => heading("col", text))));
    host.querySelector("tbody").replaceChildren(...features.slice(0, MOST_ROWS).map(row));
  }
}
