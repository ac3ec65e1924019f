// A timeline for every setting of a few knobs.

/** @typedef {{name: string, values: string[], start: number}} Knob */

/**
 * @typedef {object} KnobsData
 * @property {boolean} isExercise Nothing is shown until the reader asks for a check.
 * @property {RunData} reference Is drawn above the chosen setting.
 * @property {Knob[]} knobs
 * @property {{run: RunData, verdict: string}[]} settings The last knob changes fastest.
 */

/** @typedef {(panel: HTMLElement, knob: Knob) => {value: string}} AddControl The value is a position. */

/** @type {AddControl} */
function addMenu(panel, { name, values, start }) {
  const menu = element("select", {}, ...values.map((value, at) => new Option(value, `${at}`)));
  menu.selectedIndex = start;
  panel.append(element("label", {}, name, menu));
  return menu;
}

/** @type {AddControl} */
function addSlider(panel, { name, values, start }) {
  const slider = element("input", { type: "range", max: `${values.length - 1}`, value: `${start}`, ariaLabel: name });
  const readout = element("output", {});
  const read = () => (readout.value = slider.ariaValueText = values[slider.valueAsNumber]);
  slider.oninput = read;
  read();
  panel.append(element("label", {}, name, slider, readout));
  return slider;
}

/**
 * @param {HTMLElement} figure
 * @param {KnobsData} data
 * @param {Map<string, string>} colours
 * @param {Slot} slot
 */
function showKnobs(figure, { isExercise, reference, knobs, settings }, colours, { saved, save }) {
  const panel = element("form", { className: "knobs", autocomplete: "off" });
  const verdict = element("output", { className: "verdict" });
  const stage = element("div", {});
  figure.append(panel, verdict, stage);
  const viewer = new Viewer(stage, isExercise ? new Map() : colours);
  const controls = knobs.map((knob) => {
    const kept = knob.values.indexOf(saved?.values?.[knob.name]);
    return (isExercise ? addMenu : addSlider)(panel, kept < 0 ? knob : { ...knob, start: kept });
  });

  const showChosen = () => {
    const { run, verdict: words } =
      settings[controls.reduce((sum, each, at) => sum * knobs[at].values.length + Number(each.value), 0)];
    stage.hidden = false;
    verdict.textContent = words;
    viewer.show(run.title === reference.title ? [run] : [reference, run]);
    // Beside a far slower reference, the chosen run would be a sliver.
    if (reference.makespan > 5 * run.makespan) {
      viewer.look(0, 3 * run.makespan);
      viewer.say("The upper timeline goes on past the right edge. Fit shows all of it.");
    }
  };
  const showNothing = () => {
    stage.hidden = true;
    verdict.textContent = "";
  };
  const remember = () => {
    const values = Object.fromEntries(knobs.map((knob, at) => [knob.name, knob.values[Number(controls[at].value)]]));
    save({ values, isChecked: !stage.hidden });
  };
  panel.onsubmit = (event) => {
    event.preventDefault();
    showChosen();
    remember();
  };
  panel.oninput = () => {
    (isExercise ? showNothing : showChosen)();
    remember();
  };
  if (isExercise) panel.append(element("button", {}, "Check"));
  (isExercise && !saved?.isChecked ? showNothing : showChosen)();
}
