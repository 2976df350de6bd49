// Switches, scales, sorting and printing.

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
