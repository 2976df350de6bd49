// Zooming. The reader's ranges are on Plotly's linear scale: milliseconds for dates, and powers of
// ten on a log axis. Linked charts of one market share their stretch of x, so it outlasts a change
// of view. A map's rows differ from one view to the next, so each keeps its own stretch of y.

const stretches = new Map();
const stretchKey = (plot) => JSON.stringify([plot.closest("figure").dataset.link, ...placeOf(plot)]);

function zoomOf(plot) {
  const x = plot.whole && stretches.get(stretchKey(plot));
  return x ? { x, y: plot.rows } : null;
}

function setZoom(plot, zoom) {
  stretches.set(stretchKey(plot), zoom?.x);
  plot.rows = zoom?.y;
}

const isMap = ({ data }) => data[0]?.type === "heatmap";
const canZoom = ({ data }) => data.some((trace) => trace.x?.length > 20 && !trace.error_x);
const rangeOf = (axis) => axis.range.map((end) => axis.r2l(end));

// The range of the curves that are showing, over the zoomed stretch and the points next to it.
function fittedHeight(plot, traces, log) {
  const { xaxis } = plot._fullLayout;
  const [from, to] = zoomOf(plot).x;
  let [low, high] = [Infinity, -Infinity];
  for (const trace of traces.filter((one) => one.visible)) {
    const xs = trace.x.map((x) => xaxis.d2l(x));
    xs.forEach((x, k) => {
      const y = log ? Math.log10(trace.y[k]) : trace.y[k];
      const near = [xs[k - 1] ?? x, x, xs[k + 1] ?? x];
      if (Number.isFinite(y) && Math.max(...near) > from && Math.min(...near) < to) {
        [low, high] = [Math.min(low, y), Math.max(high, y)];
      }
    });
  }
  const room = 0.05 * (high - low) || 0.01;
  return low <= high ? [low - room, high + room] : null;
}

// Dragging across curves picks a stretch of x, and the height follows. A map also zooms in y.
function zoomedLayout(plot, traces) {
  const layout = structuredClone(plot.spec.layout);
  const { xaxis, yaxis } = layout;
  xaxis.fixedrange = !canZoom(plot.spec);
  yaxis.fixedrange = xaxis.fixedrange || !isMap(plot.spec);
  if (scaleOf(plot)) yaxis.type = scaleOf(plot);
  const zoom = zoomOf(plot);
  if (!zoom) return layout;
  const range = zoom.x.map((end) => plot._fullLayout.xaxis.l2r(end));
  Object.assign(xaxis, { range, autorange: false });
  const height = isMap(plot.spec) ? zoom.y : (yaxis.range ?? fittedHeight(plot, traces, yaxis.type === "log"));
  if (height) Object.assign(yaxis, { range: [...height], autorange: false });
  return layout;
}

// Scales the stretch that is showing about its middle, and moves it by a share of its width.
function stepped(plot, scale, shift) {
  const [from, to] = zoomOf(plot)?.x ?? plot.whole;
  const width = scale * (to - from);
  if (width >= plot.whole[1] - plot.whole[0]) return null;
  const wanted = (from + to) / 2 + (shift - 0.5) * width;
  const start = Math.max(plot.whole[0], Math.min(wanted, plot.whole[1] - width));
  return { ...zoomOf(plot), x: [start, start + width] };
}

function listenToZoom(plot, redraw) {
  plot.whole = rangeOf(plot._fullLayout.xaxis);
  plot.on("plotly_relayout", (changes) => {
    if (!Object.keys(changes).some((key) => key.includes("axis.range"))) return;
    const { xaxis, yaxis } = plot._fullLayout;
    redraw({ x: rangeOf(xaxis), y: rangeOf(yaxis) });
  });
  plot.on("plotly_doubleclick", () => redraw(null));
}
