// Drawing the charts, with their legends and tools.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const chosen = new Map(); // The curves that the reader has shown or hidden, by name
const scales = new Map(); // The scale that the reader has chosen for linked charts
const touch = matchMedia("(pointer: coarse)").matches;
const config = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };

const printing = () => document.documentElement.classList.contains("printing");
const listed = (trace) => trace.name && trace.showlegend !== false && trace.type !== "heatmap";
const isShown = (trace) => chosen.get(trace.name) ?? trace.visible !== "legendonly";
const plain = (name) =>
  name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&#36;", "$").replaceAll("&amp;", "&");
const escaped = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("$", "&#36;");

const scaleOf = (plot) => plot.closest("figure").querySelector(".scales") && scales.get(plot.closest("figure").dataset.link);

// The options of the switches around an element, outermost first.
function choicesOf(element) {
  const option = element.parentElement.closest(".option");
  return option ? [...choicesOf(option), option] : [];
}

// Which run, market or span an element is about.
const placeOf = (element) =>
  choicesOf(element)
    .filter((option) => ["Run", "Market", "Span", "Comparison"].includes(option.parentElement.dataset.label))
    .map((option) => option.dataset.option);

// The outline of each marker that style.py uses, about the point (10, 5).
const MARKERS = {
  circle: "M6 5a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  square: "M6.5 1.5h7v7h-7z",
  diamond: "M10 1l4 4l-4 4l-4-4z",
  "triangle-up": "M10 1l4.5 8h-9z",
  "triangle-down": "M10 9l4.5-8h-9z",
};

function swatch(trace) {
  const make = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };
  const color = trace.line?.color ?? trace.marker?.color;
  const svg = make("svg", { class: "swatch", width: 20, height: 10, "aria-hidden": true });
  const symbol = trace.marker?.symbol ?? "circle";
  const fill = symbol.endsWith("-open") ? "none" : color;
  svg.append(
    trace.mode === "markers"
      ? make("path", { d: MARKERS[symbol.replace("-open", "")], stroke: color, "stroke-width": 1.5, fill })
      : make("line", { x2: 20, y1: 5, y2: 5, stroke: color, "stroke-width": trace.type === "bar" ? 10 : 3, class: trace.line?.dash ?? "" }),
  );
  return svg;
}

function buildLegend(plot, traces) {
  const legend = plot.previousElementSibling;
  for (const trace of traces.sort((a, b) => a.legendrank - b.legendrank || 0)) {
    const button = document.createElement("button");
    button.dataset.curve = trace.name;
    button.append(swatch(trace), plain(trace.name));
    button.onclick = () => {
      chosen.set(trace.name, button.ariaPressed !== "true");
      refresh();
    };
    legend.append(button);
  }
  if (traces.length > 8 && traces.some((trace) => trace.visible === "legendonly")) {
    const more = Object.assign(document.createElement("button"), { className: "more" });
    more.onclick = () => {
      more.textContent = legend.classList.toggle("short") ? `Choose from all ${traces.length}` : "Done";
    };
    more.onclick();
    legend.append(more);
  }
}

// A heat map writes its figures in its cells if they fit. Most then need no key.
function fitted(trace, width) {
  if (!trace.meta?.cell_width) return {};
  const room = (width - (trace.meta.margin ?? 110)) / trace.z[0].length / trace.meta.cell_width;
  if (room < 0.75) return { texttemplate: "" };
  return { showscale: Boolean(trace.meta.keep_key), textfont: { size: trace.textfont.size * Math.min(room, 1) } };
}

function tracesOf(plot, width) {
  const choosable = plot.previousElementSibling.childElementCount > 0;
  return plot.spec.data.map((trace) => ({ ...trace, visible: !choosable || isShown(trace), ...fitted(trace, width) }));
}

// The page draws titles and legends itself, so a picture has to be given them.
function save(plot) {
  const figure = plot.closest("figure");
  const [width, data] = [1100, tracesOf(plot, 900)];
  const layout = zoomedLayout(plot, data);
  const where = [document.querySelector("h1").textContent, ...placeOf(plot)];
  const text = `<b>${escaped(figure.querySelector("h3").textContent)}</b><br>${escaped(where.join(", "))}`;
  Object.assign(layout, {
    title: { text, font: { size: 14 }, x: 0.01, y: 1, yanchor: "top", pad: { t: 24 } },
    margin: { ...layout.margin, t: 66, b: layout.margin.b + 12 },
    showlegend: data.some(listed),
  });
  const size = { width, height: Math.max(layout.height + 80, 110 + 20 * data.filter((one) => one.visible && listed(one)).length) };
  return Plotly.downloadImage({ data, layout }, { ...size, scale: 2, format: "png", filename: figure.dataset.name });
}

function buildTools(plot) {
  const tools = plot.nextElementSibling;
  const add = (text, name, act, whileZoomed = false) => {
    const button = Object.assign(document.createElement("button"), { textContent: text, title: name, onclick: act });
    button.setAttribute("aria-label", name);
    button.classList.toggle("while-zoomed", whileZoomed);
    tools.append(button);
  };
  const redraw = (zoom) => {
    setZoom(plot, zoom);
    draw(plot);
  };
  if (canZoom(plot.spec)) {
    listenToZoom(plot, redraw);
    tools.append(Object.assign(document.createElement("span"), { textContent: touch ? "Zoom" : "Drag across to zoom" }));
    add("All", "Show all", () => redraw(null), true);
    add("←", "Move left", () => redraw(stepped(plot, 1, -0.5)), true);
    add("→", "Move right", () => redraw(stepped(plot, 1, 0.5)), true);
    add("−", "Zoom out", () => redraw(stepped(plot, 2, 0)), true);
    add("+", "Zoom in", () => redraw(stepped(plot, 0.5, 0)));
  }
  add("Save", "Save as a picture", () => save(plot));
}

function draw(plot) {
  const first = !plot.spec;
  if (first) {
    plot.spec = unpack(charts[plot.dataset.chart]);
    Object.assign(plot.spec.layout, { showlegend: false }, touch && { dragmode: false });
    if (plot.spec.data.filter(listed).length > 1) buildLegend(plot, plot.spec.data.filter(listed));
  }
  const traces = tracesOf(plot, plot.clientWidth);
  const visible = traces.map((trace) => trace.visible);
  const state = JSON.stringify([plot.clientWidth, printing(), scaleOf(plot), visible, zoomOf(plot)]);
  if (state === plot.state) return;
  plot.state = state;
  for (const button of all("[data-curve]", plot.previousElementSibling)) {
    button.ariaPressed = traces.find((trace) => trace.name === button.dataset.curve).visible;
  }
  const layout = zoomedLayout(plot, traces);
  const height = printing() && !isMap(plot.spec) ? 0.8 * layout.height : layout.height;
  plot.style.height = `${height}px`;
  Plotly.react(plot, traces, { ...layout, width: plot.clientWidth, height }, config);
  if (first) {
    // Only a drawn chart knows its whole span, so one whose link is zoomed is drawn twice.
    buildTools(plot);
    draw(plot);
  }
  for (const button of all(".while-zoomed", plot.nextElementSibling)) button.hidden = !zoomOf(plot);
}

// One chart at a time, so that the top of a long page can be read at once.
let timer;
const onShow = () => all(".plot").filter((plot) => plot.offsetParent);
function refresh() {
  clearTimeout(timer);
  document.body.ariaBusy = true;
  const away = (plot) => Math.abs(plot.getBoundingClientRect().top - innerHeight / 3);
  const waiting = onShow().sort((a, b) => away(a) - away(b));
  const next = () => {
    if (!waiting.length) return void (document.body.ariaBusy = false);
    timer = setTimeout(next);
    draw(waiting.shift());
  };
  timer = setTimeout(next);
}
