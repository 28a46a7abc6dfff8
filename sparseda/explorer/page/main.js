// The controls change the view, and the view decides what is drawn.

const control = (id) => document.getElementById(id);
const pickers = [...document.getElementsByName("show")];
const panelsByName = new Map();
let view = readAddress();

/** A column's panels, which are made when it is first shown. */
function panelsOf(name) {
  if (!panelsByName.has(name)) panelsByName.set(name, makePanels(name));
  return panelsByName.get(name);
}

/** Each panel goes in the element whose class is the name of the function that makes it. */
function makePanels(name) {
  const { solutions, unshrunk } = DATA.columns[name];
  const makers = [heading, readout, paths, samples];
  if (solutions[0]?.geometry) makers.push(geometry);
  if (solutions[0]?.circle) makers.push(circle);
  if (unshrunk) makers.push(contrasts);
  return makers.map((make) => {
    const host = document.querySelector(`#solutions [data-name="${name}"] .${make.name}`);
    host.hidden = false;
    return make(host, name);
  });
}

/** Draw what depends on the slider. */
function drawStep() {
  const sizes = [];
  for (const name of view.show) {
    const solution = pathOf(name, view.match)[view.step];
    for (const panel of panelsOf(name)) panel.move(solution, view);
    sizes.push(`${name.toUpperCase()} ${solution?.features.length ?? "none"}`);
  }
  listFeatures(view);
  control("step").setAttribute("aria-valuetext", `step ${view.step}; features: ${sizes.join(", ")}`);
}

/** Tick the columns that are shown. Lock the boxes that would pass a limit, and say why they are locked. */
function setPickers() {
  const isAtFewest = view.show.length === FEWEST_COLUMNS;
  const isAtMost = view.show.length === MOST_COLUMNS;
  for (const picker of pickers) {
    picker.checked = view.show.includes(picker.value);
    picker.disabled = picker.checked ? isAtFewest : isAtMost;
  }
  control("at-fewest").hidden = !isAtFewest;
  control("at-most").hidden = !isAtMost || pickers.length === MOST_COLUMNS;
}

function setControls() {
  setPickers();
  const features = new Set(featuresInOrderOfEntry(view.show, view.match));
  if (view.feature !== undefined) features.add(view.feature);
  const options = [...features].map((j) => new Option(DATA.names[j], j, false, j === view.feature));
  control("feature").replaceChildren(...options);
  control("match").value = view.match;
  control("unit").checked = view.unit;
  control("step").max = lastStep(view.match);
  control("step").value = view.step;
}

function drawView() {
  setControls();
  document.body.style.setProperty("--across", view.show.length);
  document.body.classList.toggle("four", view.show.length === MOST_COLUMNS);
  for (const section of document.querySelectorAll("[data-name]")) {
    section.hidden = !view.show.includes(section.dataset.name);
  }
  for (const panel of view.show.flatMap(panelsOf)) panel.choose?.(view);
  drawStep();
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
  drawView();
  writeAddress(view);
});
control("step").addEventListener("input", (event) => {
  view.step = event.target.valueAsNumber;
  drawStep();
});
// Browsers ration writes to the address, so it changes only when the slider is let go.
control("step").addEventListener("change", () => writeAddress(view));
addEventListener("hashchange", () => {
  view = readAddress();
  drawView();
});

control("classes").append(...keyToClasses());
drawView();
