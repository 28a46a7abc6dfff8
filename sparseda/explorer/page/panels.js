// The panels of every column. Each takes its element and the column's name, and gives { choose, move }:
// choose(view) is called when anything but the step has changed, and move(solution, view) at every step.
// The solution is undefined at a step where the column is empty.

// More curves than this cannot be told apart, and are slow to paint.
const MOST_CURVES = 80;

// Where the axis of λ is marked, as shares of the slider. Four labels of three digits fit a narrow column.
const TICK_PLACES = [0.08, 0.36, 0.64, 0.92];
const TICK_DIGITS = 3;

// Multiples of this, less their whole part, cover [0, 1] evenly in any number.
const GOLDEN_RATIO = 1.618034;

// The pixels beside a chart for its numbers. A fixed width keeps the columns' charts alike.
const AXIS_WIDTH = 48;

const NO_AXES = { x_axis_type: null, y_axis_type: null };
const PALE_BLUE = "#5f9cc2";

function setText(host, className, text) {
  host.querySelector(`.${className}`).textContent = text;
}

/** The name, λ and size, which stay on the screen with the slider. An empty column's reason is here too. */
function heading(host, name) {
  return {
    move(solution, { match, step }) {
      const size = solution?.features.length;
      setText(host, "lam", solution ? String(solution.lam) : "–"); // These are all of its digits.
      setText(host, "size", size ?? "");
      setText(host, "size-noun", solution ? `feature${size === 1 ? "" : "s"}` : "empty");
      setText(host, "reason", DATA.columns[name].reasons[match][step]);
    },
  };
}

function readout(host, name) {
  const oneDigit = (gap) => (gap ? gap.toExponential(0).replaceAll("-", "−") : "0");
  return {
    move(solution, { match }) {
      setText(host, "objective", solution ? figures(solution.objective, 5) : "–");
      setText(host, "gap", solution ? oneDigit(solution.gap) : "–");
      setText(host, "verdict", solution ? `Certified ${solution.verdict}.` : "");
      setText(host, "rule", DATA.columns[name].rules[match]);
    },
  };
}

/** The labels of the axis of λ, by step. Where λ stands still, only the first step gets its label. */
function tickLabels(path) {
  const labels = new Map();
  for (const place of TICK_PLACES) {
    const step = Math.round(place * (path.length - 1));
    if (!path[step]) continue;
    const label = figures(path[step].lam, TICK_DIGITS);
    if (![...labels.values()].includes(label)) labels.set(step, label);
  }
  return labels;
}

/** A range that holds 0 and these heights, with a twentieth to spare at each end. */
function rangeAround(heights) {
  const low = Math.min(0, ...heights);
  const high = Math.max(0, ...heights);
  const margin = (high - low) / 20 || 1;
  return { start: low - margin, end: high + margin };
}

function paths(host, name) {
  const borders = { min_border_left: AXIS_WIDTH, min_border_right: 14 };
  const plot = chart(host.querySelector(".chart"), [0, 1], [0, 1], borders);
  zeroLine(plot, "width");
  const drawCurves = layer(plot, "multi_line", ["xs", "ys", "line_color", "line_width"]);
  // What moves is on the overlay, so that the curves and the axes under it are not painted again.
  const cursorStyle = { level: "overlay", dimension: "height", line_color: INK, line_dash: "dashed" };
  const cursor = new Bokeh.Span(cursorStyle);
  plot.add_layout(cursor);
  const drawDots = layer(plot, "scatter", ["x", "y", "size"], { level: "overlay", color: INK });
  plot.xaxes[0].axis_label = "λ";
  return {
    choose({ match, unit, feature }) {
      const path = pathOf(name, match);
      const valuesByStep = path.map((solution) => valuesOf(solution, unit));
      const others = featuresInOrderOfEntry([name], match).filter((j) => j !== feature);
      const curves = [...others.slice(0, MOST_CURVES), feature].map((j) => ({
        xs: [...path.keys()],
        ys: valuesByStep.map((values, step) => (path[step] ? values.get(j) ?? 0 : NaN)),
        line_color: j === feature ? COLORS[1] : PALE_BLUE,
        line_width: j === feature ? 3.5 : 1.5,
      }));
      drawCurves(curves);
      plot.y_range.setv(rangeAround(curves.flatMap((curve) => curve.ys).filter(Number.isFinite)));
      plot.x_range.setv({ start: -0.5, end: path.length - 0.5 });

      const labels = tickLabels(path);
      const ticker = new Bokeh.FixedTicker({ ticks: [...labels.keys()] });
      plot.xaxes[0].setv({ ticker, major_label_overrides: labels });

      const remarks = [];
      if (feature !== undefined) remarks.push(`Thick: ${DATA.names[feature]}.`);
      if (others.length > MOST_CURVES) remarks.push(`Only the first ${MOST_CURVES} others are drawn.`);
      setText(host, "caption", remarks.join(" "));
    },
    move(solution, { step, unit, feature }) {
      cursor.location = step;
      const values = [...valuesOf(solution, unit)];
      drawDots(values.map(([j, y]) => ({ x: step, y, size: j === feature ? 9 : 4 })));
    },
  };
}

/** Two classes project on a line. Each gets a band, 0.7 high, over which its samples are spread. */
function heightInBand(label, sample) {
  const middle = 0.5 - label;
  const offset = ((sample * GOLDEN_RATIO) % 1) - 0.5;
  return middle + 0.7 * offset;
}

/** An element for each class, with its marker and its name. */
function keyToClasses() {
  return DATA.classes.map((name, k) => {
    const symbol = element("span", { style: `color: ${look(k).color}` }, look(k).symbol);
    return element("span", {}, symbol, ` ${name}`);
  });
}

function samples(host) {
  host.querySelector(".caption").append(...keyToClasses()); // The page's own key has scrolled away by here.
  const box = host.querySelector(".chart");
  box.classList.toggle("flat", HAS_TWO_CLASSES);
  // The samples lie within ±1, and the rest of the range is room for their markers.
  const plot = chart(box, [-1.08, 1.08], [-1.12, 1.12], { ...NO_AXES, outline_line_color: LINE });
  const style = { level: "overlay", size: 7, fill_alpha: 0.6 };
  const drawDots = layer(plot, "scatter", ["x", "y", "marker", "color"], style);
  const heightsInBands = DATA.labels.map(heightInBand);
  return {
    move(solution) {
      const [xs, ys = heightsInBands] = solution?.samples ?? [[]];
      drawDots(xs.map((x, i) => ({ x, y: ys[i], ...look(DATA.labels[i]) })));
    },
  };
}
