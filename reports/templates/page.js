"use strict";
(() => {
  const { charts, shared } = JSON.parse(document.getElementById("charts").textContent);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const chosen = new Map(); // The curves that the reader has shown or hidden, by name
  const touch = matchMedia("(pointer: coarse)").matches;
  const config = {
    displaylogo: false,
    displayModeBar: touch ? false : "hover",
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    showTips: false,
  };

  const dates = new Map();
  function dateOf(day) {
    if (!dates.has(day)) dates.set(day, new Date(day * 864e5).toISOString().slice(0, 10));
    return dates.get(day);
  }

  function array({ $array: kind, data, width }) {
    const { buffer } = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
    if (kind === "days") {
      return Array.from(new Int32Array(buffer), dateOf);
    }
    const values = Array.from(new (kind === "f8" ? Float64Array : Float32Array)(buffer));
    if (!width) return values;
    return Array.from({ length: values.length / width }, (_, row) => values.slice(row * width, (row + 1) * width));
  }

  function unpack(value) {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(unpack);
    if ("$" in value) return unpack(shared[value.$]);
    if ("$array" in value) return array(value);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
  }

  // Charts

  const printing = () => document.documentElement.classList.contains("printing");
  const listed = (trace) => trace.name && trace.showlegend !== false && trace.type !== "heatmap";
  const isShown = (trace) => chosen.get(trace.name) ?? trace.visible !== "legendonly";
  const plain = (name) =>
    name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&#36;", "$").replaceAll("&amp;", "&");

  function swatch(trace) {
    const make = (tag, attributes) => {
      const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
      for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
      return element;
    };
    const color = trace.line?.color ?? trace.marker?.color;
    const svg = make("svg", { class: "swatch", width: 20, height: 10, "aria-hidden": true });
    const hollow = trace.marker?.symbol?.endsWith("open");
    svg.append(
      trace.mode === "markers"
        ? make("circle", { cx: 10, cy: 5, r: 4, stroke: color, "stroke-width": 1.5, fill: hollow ? "none" : color })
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

  // A heat map writes its figures in its cells if they fit, and otherwise shows its key.
  function fitted(trace, width) {
    if (!trace.meta?.cell_width) return {};
    const room = (width - 110) / trace.x.length / trace.meta.cell_width;
    if (room < 0.75) return { texttemplate: "" };
    return { showscale: false, textfont: { size: trace.textfont.size * Math.min(room, 1) } };
  }

  function draw(plot) {
    if (!plot.spec) {
      plot.spec = unpack(charts[plot.dataset.chart]);
      Object.assign(plot.spec.layout, { showlegend: false }, touch && { dragmode: false });
      if (plot.spec.data.filter(listed).length > 1) buildLegend(plot, plot.spec.data.filter(listed));
    }
    const { data, layout } = plot.spec;
    const buttons = all("[data-curve]", plot.previousElementSibling);
    const visible = data.map((trace) => !buttons.length || isShown(trace));
    const state = JSON.stringify([plot.clientWidth, printing(), layout.yaxis?.type, visible]);
    if (state === plot.state) return;
    plot.state = state;
    for (const button of buttons) {
      button.ariaPressed = isShown(data.find((trace) => trace.name === button.dataset.curve));
    }
    const traces = data.map((trace, k) => ({ ...trace, visible: visible[k], ...fitted(trace, plot.clientWidth) }));
    const height = printing() && data[0]?.type !== "heatmap" ? 0.8 * layout.height : layout.height;
    plot.style.height = `${height}px`;
    Plotly.react(plot, traces, { ...structuredClone(layout), width: plot.clientWidth, height }, config);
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

  // Controls

  function listen(control, act) {
    const select = control.querySelector("select");
    if (select) select.onchange = () => act(select.selectedIndex);
    all("button", control).forEach((button, k) => (button.onclick = () => act(k)));
  }

  function mark(control, position) {
    const select = control.querySelector("select");
    if (select) select.selectedIndex = position;
    all("button", control).forEach((button, k) => (button.ariaPressed = k === position));
  }

  const switches = all(".switch");
  const optionsOf = (one) => all(":scope > .option", one);
  for (const one of switches) {
    listen(one.firstElementChild, (position) => {
      const name = optionsOf(one)[position].dataset.option;
      const before = one.getBoundingClientRect().top;
      for (const other of switches.filter((other) => other.dataset.label === one.dataset.label)) {
        const options = optionsOf(other);
        const found = options.findIndex((option) => option.dataset.option === name);
        if (found < 0) continue;
        options.forEach((option, k) => (option.hidden = k !== found));
        mark(other.firstElementChild, found);
      }
      scrollBy(0, one.getBoundingClientRect().top - before);
      refresh();
    });
  }

  for (const control of all(".scales")) {
    listen(control, (position) => {
      const plot = control.closest("figure").querySelector(".plot");
      draw(plot);
      plot.spec.layout.yaxis.type = ["log", "linear"][position];
      mark(control, position);
      refresh();
    });
  }

  // Whichever way a table is sorted, hindsight and missing figures stay below the rest.
  for (const button of all("thead button")) {
    button.onclick = () => {
      const head = button.parentElement;
      const body = head.closest("table").tBodies[0];
      const cell = (row) => row.cells[head.cellIndex];
      const numeric = [...body.rows].some((row) => "value" in cell(row).dataset);
      const descending = head.ariaSort ? head.ariaSort === "ascending" : numeric;
      for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
      head.ariaSort = descending ? "descending" : "ascending";
      const tier = (row) => 2 * row.classList.contains("apart") + (numeric && !("value" in cell(row).dataset));
      const order = (a, b) =>
        numeric ? a.dataset.value - b.dataset.value || 0 : a.textContent.localeCompare(b.textContent);
      body.append(...[...body.rows].sort((a, b) => tier(a) - tier(b) || (descending ? -1 : 1) * order(cell(a), cell(b))));
    };
  }

  addEventListener("resize", refresh);
  addEventListener("beforeprint", () => {
    document.documentElement.classList.add("printing");
    onShow().forEach(draw);
  });
  addEventListener("afterprint", () => {
    document.documentElement.classList.remove("printing");
    refresh();
  });
  refresh();
})();
