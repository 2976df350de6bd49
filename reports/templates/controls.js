// Switches, scales and printing.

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

const scaleControls = all(".scales");
const linkOf = (control) => control.closest("figure").dataset.link;
for (const control of scaleControls) {
  listen(control, (position) => {
    scales.set(linkOf(control), ["log", "linear"][position]);
    for (const other of scaleControls.filter((other) => linkOf(other) === linkOf(control))) mark(other, position);
    refresh();
  });
}

function startPrinting() {
  if (printing()) return;
  document.documentElement.classList.add("printing");
  onShow().forEach(draw);
  all(".scroll").filter((frame) => frame.offsetParent).forEach(splitForPrint);
}

function stopPrinting() {
  document.documentElement.classList.remove("printing");
  joinAfterPrint();
  refresh();
}

addEventListener("resize", refresh);
// While it prints, Chrome switches the medium several times, and counts the pages in between.
// So the medium is followed only when it changes with no print under way, as in a preview.
let isPrintJob = false;
addEventListener("beforeprint", () => {
  isPrintJob = true;
  startPrinting();
});
addEventListener("afterprint", () => {
  isPrintJob = false;
  stopPrinting();
});
matchMedia("print").addEventListener("change", ({ matches }) => {
  if (matches) startPrinting();
  else if (!isPrintJob) stopPrinting();
});
refresh();
