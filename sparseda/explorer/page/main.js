// The controls change the view, and the view decides what is drawn.

const control = (id) => document.getElementById(id);
const pickers = [...document.getElementsByName("show")];
const built = new Map();
let view = readAddress();

/** A column's panels, made when it is first shown. */
function panelsOf(name) {
  if (!built.has(name)) {
    const { solutions, unshrunk } = DATA.columns[name], first = solutions[0] ?? {};
    const makers = present(readout, paths, samples, first.geometry && geometry, first.circle && circle, unshrunk && contrasts);
    built.set(name, makers.map((make) => {
      const host = document.querySelector(`#solutions [data-name="${name}"] .${make.name}`);
      host.hidden = false;
      return make(host, name);
    }));
  }
  return built.get(name);
}

function move() {
  const solutions = view.show.map((name) => pathOf(name, view.match)[view.step]);
  view.show.forEach((name, i) => panelsOf(name).forEach((panel) => panel.move(solutions[i], view)));
  listFeatures(view);
  const sizes = view.show.map((name, i) => `${name.toUpperCase()} ${solutions[i]?.features.length ?? "none"}`);
  control("step").setAttribute("aria-valuetext", `step ${view.step}; features: ${sizes.join(", ")}`);
}

function choose() {
  for (const picker of pickers) {
    picker.checked = view.show.includes(picker.value);
    picker.disabled = view.show.length === (picker.checked ? 2 : 4);
  }
  const features = new Set([...entering(view.show, view.match), view.feature].filter((j) => j in DATA.names));
  control("feature").replaceChildren(...[...features].map((j) => new Option(DATA.names[j], j, false, j === view.feature)));
  control("match").value = view.match;
  control("unit").checked = view.unit;
  Object.assign(control("step"), { max: lastStep(view.match), value: view.step });
  document.body.style.setProperty("--across", view.show.length);
  document.body.classList.toggle("four", view.show.length === 4);
  for (const section of document.querySelectorAll("[data-name]")) section.hidden = !view.show.includes(section.dataset.name);
  for (const name of view.show) panelsOf(name).forEach((panel) => panel.choose?.(view));
  move();
}

control("choices").addEventListener("change", () => {
  const match = control("match").value;
  view = {
    show: pickers.filter((picker) => picker.checked).map((picker) => picker.value),
    match,
    step: Math.min(view.step, lastStep(match)),
    feature: control("feature").value ? Number(control("feature").value) : undefined,
    unit: control("unit").checked,
  };
  choose();
  writeAddress(view);
});
control("step").addEventListener("input", (event) => {
  view.step = event.target.valueAsNumber;
  move();
});
control("step").addEventListener("change", () => writeAddress(view)); // browsers ration writes to the address
addEventListener("hashchange", () => {
  view = readAddress();
  choose();
});

control("classes").append(...DATA.classes.map((name, k) => (
  element("span", {}, element("span", { style: `color: ${look(k).color}` }, look(k).symbol), ` ${name}`)
)));
choose();
