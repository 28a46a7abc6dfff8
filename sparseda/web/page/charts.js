// What every page's scripts share: its data, one look for charts, and elements that hold only text.

const DATA = JSON.parse(document.getElementById("data").textContent);
const INK = "#1b1f24", SOFT = "#545d68", GREY = "#aab2bb", LINE = "#d5dae0";

// Okabe and Ito's colours. Each goes with a shape, so that nothing is told by colour alone.
const COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK];
const SHAPES = [
  ["circle", "●"], ["triangle", "▲"], ["square", "■"], ["diamond", "◆"], ["inverted_triangle", "▼"],
  ["star", "★"], ["plus", "✚"], ["x", "✕"], ["asterisk", "✳"], ["y", "Y"],
];
const look = (k) => {
  const [marker, symbol] = SHAPES[k % SHAPES.length];
  return { color: COLORS[k % COLORS.length], marker, symbol };
};

/** An element. Children that are strings stay text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A number to `digits` significant figures, with a true minus sign. */
function figures(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  const text = size && (size < 1e-4 || size >= 1e7) ? rounded.toExponential() : String(rounded);
  return text.replaceAll("-", "−");
}

/** A figure that fills `host`. The ranges are fixed, so that new data cost a repaint and no layout. */
function chart(host, [left, right], [bottom, top], settings = {}) {
  const plot = Bokeh.Plotting.figure({
    x_range: new Bokeh.Range1d({ start: left, end: right }),
    y_range: new Bokeh.Range1d({ start: bottom, end: top }),
    sizing_mode: "stretch_both", title: null, tools: [], toolbar_location: null, outline_line_color: null, ...settings,
  });
  for (const grid of [...plot.xgrid, ...plot.ygrid]) plot.remove_layout(grid);
  for (const axis of [...plot.xaxes, ...plot.yaxes]) {
    axis.setv({
      axis_line_color: GREY, major_tick_line_color: GREY, minor_tick_line_color: null, major_tick_in: 0,
      major_label_text_font: "system-ui", major_label_text_font_size: "12px", major_label_text_color: SOFT,
      axis_label_text_font: "system-ui", axis_label_text_font_style: "normal", axis_label_text_color: SOFT,
      axis_label_standoff: 0,
    });
    axis.ticker.desired_num_ticks = 4;
  }
  queueMicrotask(() => Bokeh.Plotting.show(plot, host)); // once the caller has added its glyphs
  return plot;
}

/**
 * Add a glyph whose `fields` come from data. The result takes the records to draw, each with those fields.
 */
function layer(plot, glyph, fields, style = {}) {
  const columns = (records) => Object.fromEntries(fields.map((key) => [key, records.map((one) => one[key])]));
  const source = new Bokeh.ColumnDataSource({ data: columns([]) });
  plot[glyph]({ source, ...Object.fromEntries(fields.map((field) => [field, { field }])), ...style });
  return (records) => { source.data = columns(records); };
}

/** A thin line across the whole chart, through 0. `dimension` is "width" or "height". */
function zeroLine(plot, dimension) {
  plot.add_layout(new Bokeh.Span({ location: 0, dimension, line_color: LINE, level: "underlay" }));
}
