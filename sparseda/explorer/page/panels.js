// The panels of every column. Each takes its element and the column's name, and gives { choose, move }:
// choose(view) is called when anything but the step has changed, and move(solution, view) at every step.

const MOST_CURVES = 80;
const BARE = { x_axis_type: null, y_axis_type: null, outline_line_color: LINE };

function readout(host, name) {
  const put = (key, text) => { host.querySelector(`.${key}`).textContent = text; };
  return {
    move(solution, view) {
      put("lam", solution ? figures(solution.lam) : "–");
      put("size", solution ? solution.features.length : "–");
      put("objective", solution ? figures(solution.objective, 5) : "–");
      put("gap", solution ? (solution.gap ? solution.gap.toExponential(0).replace("-", "−") : "0") : "–");
      put("verdict", solution ? `Certified ${solution.verdict}.` : "No certified solution here.");
      put("rule", solution ? DATA.columns[name].rules[view.match] : "");
    },
  };
}

function paths(host, name) {
  const plot = chart(host.querySelector(".chart"), [0, 1], [0, 1], { min_border_left: 44, min_border_right: 14 });
  zeroLine(plot, "width");
  const curves = layer(plot, "multi_line", ["xs", "ys", "line_color", "line_width"]);
  // What moves is on the overlay, so that the curves and the axes under it are not painted again.
  const cursor = new Bokeh.Span({ level: "overlay", dimension: "height", line_color: INK, line_dash: "dashed" });
  plot.add_layout(cursor);
  const dots = layer(plot, "scatter", ["x", "y", "size"], { level: "overlay", color: INK });
  plot.xaxes[0].axis_label = "λ";
  return {
    choose({ match, unit, feature }) {
      const path = pathOf(name, match), values = path.map((solution) => valuesOf(solution, unit));
      const xs = [...path.keys()], others = entering([name], match).filter((j) => j !== feature);
      const lines = [...others.slice(0, MOST_CURVES), feature].map((j) => ({
        xs,
        ys: values.map((one, step) => (path[step] ? one.get(j) ?? 0 : NaN)),
        line_color: j === feature ? COLORS[1] : "#5f9cc2",
        line_width: j === feature ? 3.5 : 1.2,
      }));
      curves(lines);
      const heights = lines.flatMap((line) => line.ys).filter(Number.isFinite);
      const low = Math.min(0, ...heights), high = Math.max(0, ...heights), margin = (high - low) / 20 || 1;
      plot.y_range.setv({ start: low - margin, end: high + margin });
      plot.x_range.setv({ start: -0.5, end: xs.length - 0.5 });
      const ticks = [0.05, 0.35, 0.65, 0.95].map((at) => Math.round(at * (xs.length - 1))).filter((x) => path[x]);
      plot.xaxes[0].setv({
        ticker: new Bokeh.FixedTicker({ ticks }),
        major_label_overrides: new Map(ticks.map((x) => [x, figures(path[x].lam, 2)])),
      });
      const some = others.length > MOST_CURVES ? `the first ${MOST_CURVES}; ` : "";
      host.querySelector(".caption").textContent = `${some}thick: ${DATA.names[feature] ?? "none"}`;
    },
    move(solution, { step, unit, feature }) {
      cursor.location = step;
      dots([...valuesOf(solution, unit)].map(([j, y]) => ({ x: step, y, size: j === feature ? 9 : 4 })));
    },
  };
}

function samples(host) {
  const flat = DATA.classes.length === 2, box = host.querySelector(".chart");
  box.classList.toggle("flat", flat);
  const plot = chart(box, [-1.08, 1.08], [-1.12, 1.12], BARE);
  const dots = layer(plot, "scatter", ["x", "y", "marker", "color"], { level: "overlay", size: 7, fill_alpha: 0.6 });
  const scattered = (k, i) => 0.5 - k + 0.7 * (((i * 0.618034) % 1) - 0.5); // a band for each class
  return {
    move(solution) {
      const [xs, ys] = solution?.samples ?? [[]];
      dots(xs.map((x, i) => ({ x, y: flat ? scattered(DATA.labels[i], i) : ys[i], ...look(DATA.labels[i]) })));
    },
  };
}
