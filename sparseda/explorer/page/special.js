// The panels that only some columns have. They take and give what those of panels.js do.

const curve = ([xs, ys]) => ({ xs, ys });
const present = (...things) => things.filter(Boolean);

function geometry(host, name) {
  const all = DATA.columns[name].solutions.map((solution) => solution.geometry);
  const reach = 1.3 * Math.max(...all.map((shapes) => shapes.ball[0][0]));
  const plot = chart(host.querySelector(".chart"), [-reach, reach], [-reach, reach]);
  zeroLine(plot, "width");
  zeroLine(plot, "height");
  const ball = layer(plot, "patches", ["xs", "ys"], { color: COLORS[1], fill_alpha: 0.12, line_width: 2 });
  const region = layer(plot, "patches", ["xs", "ys"], { color: COLORS[0], fill_alpha: 0.15, line_dash: "dashed", line_width: 2 });
  const contours = layer(plot, "multi_line", ["xs", "ys", "line_width"], { line_color: COLORS[0] });
  const line = layer(plot, "multi_line", ["xs", "ys"], { line_color: INK, line_width: 2, line_dash: { value: [8, 4] } });
  const trail = layer(plot, "line", ["x", "y"], { line_color: INK, line_dash: "dotted" });
  const points = layer(plot, "scatter", ["x", "y", "marker"], { color: INK, size: 9 });
  trail(all.map(({ beta: [x, y] }) => ({ x, y })));
  const has = (key) => all.some((shapes) => key in shapes);
  host.querySelector(".caption").textContent = present(
    "● solution, on its dotted path", "◇ ℓ₁ ball",
    has("centre") && "contours of the loss around +",
    has("line") && "contours of the objective; dashed: δᵀβ = 1",
    has("region") && "dashed: the feasible set",
  ).join("; ");
  return {
    move(solution) {
      const shapes = solution?.geometry ?? {};
      const marked = (at, marker) => at && { x: at[0], y: at[1], marker };
      ball(present(shapes.ball).map(curve));
      region(present(shapes.region).map(curve));
      line(present(shapes.line).map(curve));
      contours((shapes.contours ?? []).map((one, i) => ({ ...curve(one), line_width: i ? 0.7 : 2.2 })));
      points(present(marked(shapes.beta, "circle"), marked(shapes.centre, "cross")));
    },
  };
}

function circle(host, name) {
  const plot = chart(host.querySelector(".chart"), [-1.25, 1.25], [-1.25, 1.25], { ...BARE, outline_line_color: null });
  const at = (angle, height) => ({ x: (0.45 + 0.55 * height) * Math.cos(angle), y: (0.45 + 0.55 * height) * Math.sin(angle) });
  const outline = layer(plot, "patch", ["x", "y"], { color: COLORS[0], fill_alpha: 0.12, line_width: 2 });
  const rings = layer(plot, "circle", ["radius"], { x: 0, y: 0, fill_color: null, line_color: GREY, line_dash: "dashed" });
  const classes = layer(plot, "scatter", ["x", "y", "marker", "color"], { size: 11 });
  const optima = layer(plot, "scatter", ["x", "y"], { size: 11, fill_color: "white", line_color: INK, line_width: 1.5 });
  const found = layer(plot, "scatter", ["x", "y"], { marker: "star", size: 20, color: INK });
  rings([{ radius: 0.45 }, { radius: 1 }]);
  classes(DATA.columns[name].solutions[0].circle.classes.map((angle, k) => (
    { ...at(angle, 1.3), ...look(k) }
  )));
  return {
    move(solution) {
      const shapes = solution?.circle, half = shapes?.heights ?? []; // −θ is as good as θ
      const around = [...half, ...half].map((height, i) => at((Math.PI * i) / half.length, height));
      outline(around);
      optima(shapes?.optima.flatMap((i) => [around[i], around[i + half.length]]) ?? []);
      found(shapes ? [at(...shapes.found)] : []);
      host.querySelector(".caption").textContent = shapes
        ? `The objective falls from ${figures(shapes.range[1])} on the inner ring to ${figures(shapes.range[0])} ` +
          "on the outer. ○ local optima; ★ the solver's. A class stands at the θ that sets it apart."
        : "";
    },
  };
}

function contrasts(host, name) {
  const plot = chart(host.querySelector(".chart"), [-0.6, DATA.classes.length - 0.4], [-1, 1], { x_axis_type: null, min_border_left: 44 });
  zeroLine(plot, "width");
  const shrunk = layer(plot, "vbar", ["x", "top", "color"], { level: "overlay", width: 0.54 });
  const unshrunk = layer(plot, "vbar", ["x", "top"], { width: 0.6, fill_color: null, line_color: INK, line_dash: "dashed" });
  const classes = layer(plot, "scatter", ["x", "y", "marker", "color"], { size: 11 });
  const bars = (heights) => heights.map((top, x) => ({ x, top, ...look(x) }));
  return {
    choose({ feature }) {
      const heights = DATA.columns[name].unshrunk[feature] ?? [], reach = Math.max(...heights.map(Math.abs), 0) || 1;
      plot.y_range.setv({ start: -1.35 * reach, end: 1.1 * reach });
      unshrunk(bars(heights));
      classes(bars(heights).map((bar) => ({ ...bar, y: -1.2 * reach })));
      host.querySelector(".caption").textContent = `${DATA.names[feature] ?? "no feature"}, by class; dashed: unshrunk`;
    },
    move(solution, { feature }) {
      shrunk(bars(solution?.contrasts[solution.features.indexOf(feature)] ?? []));
    },
  };
}
