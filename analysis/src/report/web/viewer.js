// A figure of timelines: what is in view and what is selected, and the controls that change that.

class Viewer {
  /**
   * @param {HTMLElement} figure
   * @param {Map<string, string>} colours By task. It adds those that are missing.
   */
  constructor(figure, colours) {
    figure.append(part(document, "#viewer", HTMLTemplateElement).content.cloneNode(true));
    this.figure = figure;
    this.canvas = part(figure, "canvas", HTMLCanvasElement);
    this.painter = new CanvasPainter(this.canvas);
    /** @type {Run[]} */
    this.runs = [];
    this.layout = new Layout([], this.options());
    this.extent = 1;
    this.view = { from: 0, until: 1 };
    this.query = "";
    /** @type {Spot|undefined} */
    this.selected = undefined;
    /** @type {Spot|undefined} */
    this.hovered = undefined;
    this.colours = colours;
    this.isDrawPending = false;

    this.wireControls();
    wirePointer(this);
    wireKeys(this);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    document.addEventListener("themechange", () => this.redraw());
  }

  /** @param {string} name */
  button(name) {
    return part(this.figure, `button[name=${name}]`, HTMLButtonElement);
  }

  /** @param {string} name */
  input(name) {
    return part(this.figure, `.tools input[name=${name}]`, HTMLInputElement);
  }

  /** @returns {Options} */
  options() {
    const byStream = part(this.figure, "[name=rows]", HTMLSelectElement).value === "stream";
    const [showsPath, showsGaps, showsMemory] = ["path", "gaps", "memory"].map((name) => this.input(name).checked);
    return { byStream, showsPath, showsGaps, showsMemory };
  }

  wireControls() {
    for (const control of this.figure.querySelectorAll(".tools select, .tools [type=checkbox]"))
      control.addEventListener("change", () => this.arrange());
    const find = this.input("find");
    find.oninput = () => {
      this.query = find.value.trim().toLowerCase();
      this.redraw();
    };
    // Not `onkeydown`, where a handler that returns false cancels the key.
    find.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      goToNextMatch(this);
      this.scrollToSelected();
    });
    this.button("in").onclick = () => this.zoom(0.5);
    this.button("out").onclick = () => this.zoom(2);
    this.button("fit").onclick = () => this.look(0, this.extent);
    this.button("divergence").onclick = () => {
      goToDivergence(this);
      this.scrollToSelected();
    };
    this.button("export").onclick = () => saveSvg(this.fileName(), this.svg());
  }

  /** After the timelines in view. */
  fileName() {
    const titles = this.layout.blocks.slice(0, 2).map(({ run }) => run.data.title);
    return ["timelines", ...(titles.join(" ").match(/[\p{L}\p{N}]+/gu) ?? [])].join("-").slice(0, 80);
  }

  /** @param {RunData[]} all */
  show(all) {
    this.runs = all.map((data) => new Run(data));
    const choices = part(this.figure, ".runs", HTMLFieldSetElement);
    choices.hidden = all.length <= 2;
    for (const old of choices.querySelectorAll("label")) old.remove();
    for (const run of this.runs) {
      const { data } = run;
      run.divergence = data.divergence && { ...data.divergence, run: this.runs[data.divergence.run] };
      for (const name of data.commands.task.map((_, id) => run.colourNameOf(id)))
        if (!this.colours.has(name)) this.colours.set(name, BAR_COLOURS[this.colours.size % BAR_COLOURS.length]);
      const box = element("input", { type: "checkbox", checked: data.shown, autocomplete: "off" });
      box.onchange = () => {
        data.shown = box.checked;
        this.arrange();
      };
      choices.append(element("label", {}, box, ` ${data.title}`));
    }
    const isExplained = all.some((data) => data.path.from.length > 0);
    for (const name of ["path", "gaps"]) this.input(name).closest("label")?.toggleAttribute("hidden", !isExplained);
    const hasMemory = all.some((data) => data.memory);
    this.input("memory").closest("label")?.toggleAttribute("hidden", !hasMemory);
    this.arrange();
    this.look(0, this.extent);
  }

  arrange() {
    const { selected, view } = this;
    const wasWhole = view.until - view.from >= this.extent;
    const shown = this.runs.filter((run) => run.data.shown);
    this.layout = new Layout(shown, this.options());
    this.extent = Math.max(
      1,
      ...shown.map((run) => run.data.makespan),
      ...this.layout.lanes.map((lane) => lane.reach.at(-1) ?? 0),
    );
    this.fitCanvas();
    this.button("divergence").hidden = !shown.some((run) => run.divergence?.run.data.shown);
    this.showRefetches(this.layout.options.showsMemory ? shown : []);
    this.hovered = undefined;
    this.look(wasWhole ? 0 : view.from, wasWhole ? this.extent : view.until);
    this.select(selected && this.layout.placeOf(selected.lane.run, selected.lane.commandAt(selected.at)));
  }

  /** @param {Run[]} runs */
  showRefetches(runs) {
    const tables = runs.flatMap((run) =>
      run.memory?.data.refetched.buffer.length ? [refetchTable(this, run, run.memory)] : [],
    );
    part(this.figure, ".tables", HTMLElement).replaceChildren(...tables);
  }

  /**
   * @param {number} from
   * @param {number} until
   */
  look(from, until) {
    const length = Math.min(Math.max(until - from, 20), this.extent);
    const start = Math.min(Math.max((from + until - length) / 2, 0), this.extent - length);
    this.view = { from: start, until: start + length };
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {number} [around] By default what is selected, or else the middle of what the last timeline has in view.
   */
  zoom(factor, around) {
    const { from, until } = this.view;
    const chosen = this.selected ? middleOf(this.selected) : -1;
    const end = this.layout.blocks.at(-1)?.run.data.makespan ?? until;
    const middle = (from + (end > from ? Math.min(end, until) : until)) / 2;
    const pivot = around ?? (chosen >= from && chosen <= until ? chosen : middle);
    this.look(pivot + (from - pivot) * factor, pivot + (until - pivot) * factor);
  }

  /** @param {number} share Of the view. */
  pan(share) {
    const { from, until } = this.view;
    this.look(from + share * (until - from), until + share * (until - from));
  }

  /** @param {Spot} spot */
  zoomTo({ lane, at }) {
    const length = lane.until[at] - lane.from[at];
    this.look(lane.from[at] - length, lane.until[at] + length);
  }

  /** @param {Spot} spot */
  zoomIfTiny({ lane, at }) {
    if (300 * (lane.until[at] - lane.from[at]) < this.view.until - this.view.from) this.zoomTo({ lane, at });
  }

  /**
   * Brings it into view, and describes it.
   * @param {Spot|undefined} spot
   * @param {string[]} before
   */
  select(spot, ...before) {
    this.selected = spot;
    this.say([...before, ...(spot ? this.layout.describe(spot) : [])].join("\n"));
    const { from, until } = this.view;
    if (spot && (spot.lane.until[spot.at] <= from || spot.lane.from[spot.at] >= until))
      this.look(middleOf(spot) - (until - from) / 2, middleOf(spot) + (until - from) / 2);
    this.redraw();
  }

  /** Scrolls the page until the selection is on the screen, clear of its description. */
  scrollToSelected() {
    if (!this.selected) return;
    const { top, height } = this.selected.lane;
    const marker = part(this.figure, ".marker", HTMLElement);
    const scrollMarginBottom = `${part(this.figure, ".status", HTMLElement).offsetHeight + 16}px`;
    Object.assign(marker.style, { top: `${top}px`, height: `${height}px`, scrollMarginBottom });
    marker.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} words */
  say(words) {
    part(this.figure, ".status", HTMLElement).textContent = words;
  }

  scene() {
    const { layout, view, query } = this;
    const colourOf = (/** @type {string} */ task) => this.colours.get(task) ?? BAR_COLOURS[0];
    const width = Math.max(this.canvas.clientWidth, 200);
    const left = width < 500 ? 80 : 104; // The rows' labels are before it.
    return { layout, view, query, colourOf, width, left, height: layout.bottom + legendHeight(layout, width) };
  }

  /** The legend takes more lines where it is narrow. */
  fitCanvas() {
    const scene = this.scene();
    this.canvas.style.height = `${scene.height}px`;
    return scene;
  }

  redraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      if (this.canvas.clientWidth > 0) this.draw();
    });
  }

  draw() {
    const scene = this.fitCanvas();
    const scale = Math.min(devicePixelRatio, 16_000 / scene.height); // Browsers limit a canvas's side.
    const [width, height] = [Math.round(scene.width * scale), Math.round(scene.height * scale)];
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    this.painter.context.setTransform(scale, 0, 0, scale, 0, 0);
    const picture = new Picture(
      this.painter,
      document.documentElement.classList.contains("dark") ? DARK : LIGHT,
      scene,
    );
    picture.draw();
    for (const spot of [this.selected, this.hovered]) if (spot) picture.drawHighlight(spot);
  }

  /** What is in view, on white. */
  svg() {
    const scene = this.scene();
    const painter = new SvgPainter(scene.width, scene.height);
    const picture = new Picture(painter, LIGHT, scene);
    picture.draw();
    if (this.selected) picture.drawHighlight(this.selected);
    return painter.document();
  }
}

/** @param {Spot} spot */
function middleOf({ lane, at }) {
  return (lane.from[at] + lane.until[at]) / 2;
}
