// Brings the page to life.

function wireTheme() {
  const button = part(document, "#theme", HTMLButtonElement);
  const setDark = (/** @type {boolean} */ isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    button.ariaPressed = `${isDark}`;
    document.dispatchEvent(new Event("themechange"));
  };
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => setDark(preference.matches);
  button.onclick = () => setDark(button.ariaPressed !== "true");
  setDark(preference.matches);
}

/** @param {HTMLElement} figure It has the chart at two widths, and the wider one is saved. */
function wireChart(figure) {
  const svg = part(figure, "svg", SVGSVGElement);
  const onclick = () => saveSvg(figure.dataset.name ?? "chart", new XMLSerializer().serializeToString(svg));
  figure.append(element("button", { type: "button", onclick }, "Save SVG"));
}

/**
 * @param {HTMLElement} figure
 * @param {Map<string, string>} colours
 * @param {(control: string) => Slot} slotFor
 */
function wireTimelines(figure, colours, slotFor) {
  const script = part(figure, "script", HTMLScriptElement);
  const data = parseFigure(script.text);
  script.remove();
  if (figure.className === "timelines") new Viewer(figure, colours).show(data);
  else showKnobs(figure, data, colours, slotFor(data.isExercise ? "exercise" : "sliders"));
}

/** All gets its final height before the page is first drawn, so that the browser can return to a place in it. */
function wirePage() {
  const progress = new Progress();
  let section = "";
  let colours = new Map(); // A task keeps its colour from one heading to the next.
  const slotFor = (/** @type {string} */ control) => progress.slot(section, control);
  for (const each of document.querySelectorAll("main :is(h2, figure, table, form, details)")) {
    if (each instanceof HTMLHeadingElement) [section, colours] = [each.textContent ?? "", new Map()];
    else if (each instanceof HTMLTableElement) wireTable(each);
    else if (each instanceof HTMLFormElement) wireQuestion(each, slotFor("guess"));
    else if (each instanceof HTMLDetailsElement) wireFolded(each, slotFor("solution"));
    else if (each instanceof HTMLElement && each.className === "chart") wireChart(each);
    else if (each instanceof HTMLElement) wireTimelines(each, colours, slotFor);
  }
  if (document.querySelector("form[data-answer]")) addRestartButton(progress);
}

wireTheme();
wirePage();
