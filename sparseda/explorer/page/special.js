// The panels that only some columns have. They take and give what those of panels.js do.

// The plane reaches this far past the largest ℓ₁ ball, so that the contours show on its outside.
const PLANE_MARGIN = 1.3;

// The circle's rings stand for its worst and its best objective, and the classes' markers lie outside both.
const INNER_RADIUS = 0.45;
const OUTER_RADIUS = 1;
const HEIGHT_OF_CLASSES = 1.3;
const CIRCLE_REACH = 1.25;

/** Scaling a solution scales all of its shapes alike, so those that touched still touch. */
function geometry(host, name) {
  const { solutions } = DATA.columns[name];
  // The style sheet allows for these borders, so that the frame inside them is square.
  const borders = {
    min_border_left: AXIS_WIDTH, min_border_right: 8, min_border_top: 8, min_border_bottom: 28,
  };
  const plot = chart(host.querySelector(".chart"), [-1, 1], [-1, 1], borders);
  zeroLine(plot, "width");
  zeroLine(plot, "height");
  const shaded = { fill_alpha: 0.12, line_width: 2 };
  const dashed = { line_width: 2, line_dash: { value: [8, 4] } };
  const drawBall = layer(plot, "patches", ["xs", "ys"], { ...shaded, color: COLORS[1] });
  const drawRegion = layer(plot, "patches", ["xs", "ys"], { ...shaded, ...dashed, color: COLORS[0] });
  const drawContours = layer(plot, "multi_line", ["xs", "ys", "line_width"], { line_color: COLORS[0] });
  const drawLine = layer(plot, "multi_line", ["xs", "ys"], { ...dashed, line_color: INK });
  const drawTrail = layer(plot, "line", ["x", "y"], { line_color: INK, line_dash: "dotted" });
  const drawPoints = layer(plot, "scatter", ["x", "y", "marker"], { color: INK, size: 9 });
  return {
    choose({ unit }) {
      const trail = solutions.map((each) => planePoint(each.geometry.beta, divisorOf(each, unit)));
      const radii = trail.map(({ x, y }) => Math.abs(x) + Math.abs(y));
      const reach = PLANE_MARGIN * Math.max(...radii) || 1;
      plot.x_range.setv({ start: -reach, end: reach });
      plot.y_range.setv({ start: -reach, end: reach });
      drawTrail(trail);
      setText(host, "caption", keyToPlane(solutions, unit));
    },
    move(solution, { unit }) {
      const { beta, centre, ball, region, line, contours = [] } = solution?.geometry ?? {};
      const divisor = divisorOf(solution, unit);
      drawBall(ball ? [planeCurve(ball, divisor)] : []);
      drawRegion(region ? [planeCurve(region, divisor)] : []);
      drawLine(line ? [planeCurve(line, divisor)] : []);
      // The first contour is the one through the solution.
      drawContours(contours.map((each, i) => ({ ...planeCurve(each, divisor), line_width: i ? 0.7 : 2.2 })));
      const points = [];
      if (beta) points.push({ ...planePoint(beta, divisor), marker: "circle" });
      if (centre) points.push({ ...planePoint(centre, divisor), marker: "cross" });
      drawPoints(points);
    },
  };
}

function planePoint([x, y], divisor) {
  return { x: x / divisor, y: y / divisor };
}

function planeCurve([xs, ys], divisor) {
  return { xs: xs.map((x) => x / divisor), ys: ys.map((y) => y / divisor) };
}

function keyToPlane(solutions, unit) {
  const has = (shape) => solutions.some((solution) => shape in solution.geometry);
  const entries = ["● solution, on its dotted path", "◇ ℓ₁ ball"];
  if (has("centre")) entries.push("contours of the loss around +");
  if (has("line")) entries.push("contours of the objective", "dashed: δᵀβ = 1");
  if (has("region")) entries.push("dashed: the feasible set");
  if (unit) entries.push("all divided by the solution's length");
  return entries.join("; ");
}

/** A height is 0 on the inner ring, and 1 on the outer. */
function circlePoint(angle, height) {
  const radius = INNER_RADIUS + (OUTER_RADIUS - INNER_RADIUS) * height;
  return { x: radius * Math.cos(angle), y: radius * Math.sin(angle) };
}

function circle(host, name) {
  const range = [-CIRCLE_REACH, CIRCLE_REACH];
  const plot = chart(host.querySelector(".chart"), range, range, NO_AXES);
  const ringStyle = { x: 0, y: 0, fill_color: null, line_color: GREY, line_dash: "dashed" };
  const optimumStyle = { size: 11, fill_color: "white", line_color: INK, line_width: 1.5 };
  const drawOutline = layer(plot, "patch", ["x", "y"], { color: COLORS[0], fill_alpha: 0.12, line_width: 2 });
  const drawRings = layer(plot, "circle", ["radius"], ringStyle);
  const drawClasses = layer(plot, "scatter", ["x", "y", "marker", "color"], { size: 11 });
  const drawOptima = layer(plot, "scatter", ["x", "y"], optimumStyle);
  const drawFound = layer(plot, "scatter", ["x", "y"], { marker: "star", size: 20, color: INK });
  drawRings([{ radius: INNER_RADIUS }, { radius: OUTER_RADIUS }]);
  const classAngles = DATA.columns[name].solutions[0].circle.classes;
  drawClasses(classAngles.map((angle, k) => ({ ...circlePoint(angle, HEIGHT_OF_CLASSES), ...look(k) })));
  return {
    move(solution) {
      const { heights = [], optima = [], found, range: objectives } = solution?.circle ?? {};
      // The heights cover half of the circle, since −θ is as good as θ.
      const nAngles = heights.length;
      const outline = [...heights, ...heights].map((each, i) => circlePoint((Math.PI * i) / nAngles, each));
      drawOutline(outline);
      drawOptima(optima.flatMap((i) => [outline[i], outline[i + nAngles]]));
      drawFound(found ? [circlePoint(...found)] : []);
      setText(host, "caption", objectives ? keyToCircle(...objectives) : "");
    },
  };
}

function keyToCircle(best, worst) {
  return `The first direction's objective is ${figures(worst)} on the inner ring and ${figures(best)} on the `
    + "outer. ○ local optima; ★ the solver's. A class stands at the θ that sets it apart.";
}

/** The solution at λ = 0 is scaled by its own length, as every other is. */
function contrasts(host, name) {
  const { unshrunk } = DATA.columns[name];
  const settings = { x_axis_type: null, min_border_left: AXIS_WIDTH };
  const plot = chart(host.querySelector(".chart"), [-0.6, DATA.classes.length - 0.4], [-1, 1], settings);
  zeroLine(plot, "width");
  const outlined = { width: 0.6, fill_color: null, line_color: INK, line_dash: "dashed" };
  const drawShrunk = layer(plot, "vbar", ["x", "top", "color"], { level: "overlay", width: 0.54 });
  const drawUnshrunk = layer(plot, "vbar", ["x", "top"], outlined);
  const drawClasses = layer(plot, "scatter", ["x", "y", "marker", "color"], { size: 11 });
  return {
    choose({ match, unit, feature }) {
      const unshrunkBars = bars(unshrunk.contrasts[feature], divisorOf(unshrunk, unit));
      const barsAlongPath = pathOf(name, match).flatMap((solution) => shrunkBars(solution, feature, unit));
      const sizes = [...unshrunkBars, ...barsAlongPath].map((bar) => Math.abs(bar.top));
      const reach = Math.max(0, ...sizes) || 1;
      // The classes' markers stand in a strip under the lowest bar.
      plot.y_range.setv({ start: -1.35 * reach, end: 1.1 * reach });
      drawClasses(unshrunkBars.map((bar) => ({ ...bar, y: -1.2 * reach })));
      drawUnshrunk(unshrunkBars);
      const key = `${DATA.names[feature] ?? "No feature"}, by class. Dashed: at λ = 0.`;
      setText(host, "caption", unit ? `${key} Each is divided by its own solution's length.` : key);
    },
    move(solution, { unit, feature }) {
      drawShrunk(shrunkBars(solution, feature, unit));
    },
  };
}

/** A bar for each class, or none if there are no heights. */
function bars(heights, divisor) {
  return (heights ?? []).map((height, k) => ({ x: k, top: height / divisor, ...look(k) }));
}

function shrunkBars(solution, feature, unit) {
  const heights = solution?.contrasts[solution.features.indexOf(feature)];
  return bars(heights, divisorOf(solution, unit));
}
