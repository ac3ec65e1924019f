// Draws the part of a layout that is in view.

const RIGHT = 14;
const CELL = 2; // Intervals narrower than this many pixels are drawn as crowds.

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "12px sans-serif";

/**
 * Cut short to fit, or nothing.
 * @param {string} words
 * @param {number} room
 * @param {number} size
 */
function fitted(words, room, size) {
  const width = (ruler.measureText(words).width * size) / 12;
  if (width <= room) return words;
  const letters = [...words];
  const kept = Math.floor((letters.length * (room - size)) / width);
  return kept < 3 ? "" : `${letters.slice(0, kept).join("")}…`;
}

/**
 * Round times at least `least` apart, with their labels.
 * @param {Span} view
 * @param {number} least
 */
function ticksOf(view, least) {
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [unit, name] = view.until >= 2e9 ? [1e9, "s"] : view.until >= 2e6 ? [1e6, "ms"] : [1e3, "µs"];
  const decimals = Math.max(0, Math.ceil(-Math.log10(step / unit) - 1e-9));
  const ticks = [];
  for (let count = Math.ceil(view.from / step); count * step <= view.until; ++count)
    ticks.push({ time: count * step, label: `${((count * step) / unit).toFixed(decimals)} ${name}` });
  return ticks;
}

class Picture {
  /**
   * @param {Painter} painter
   * @param {typeof LIGHT} theme
   * @param {{layout: Layout, view: Span, width: number, left: number, height: number, query: string, colourOf: (task: string) => string}} scene
   */
  constructor(painter, theme, scene) {
    this.painter = painter;
    this.theme = theme;
    this.scene = scene;
    this.perPixel = (scene.view.until - scene.view.from) / (scene.width - scene.left - RIGHT);
    this.hasCrowds = false;
  }

  /** @param {number} time */
  xOf(time) {
    const { left, view, width } = this.scene;
    return Math.min(Math.max(left + (time - view.from) / this.perPixel, left), width - RIGHT);
  }

  /** @param {Spot} spot */
  boxOf({ lane, at }) {
    const x = this.xOf(lane.from[at]);
    return { x, y: lane.top, width: Math.max(this.xOf(lane.until[at]) - x, 1), height: lane.height };
  }

  draw() {
    const { painter, theme } = this;
    const { layout, view, width, left, height } = this.scene;
    painter.fill(0, 0, width, height, theme.paper);
    const longest = ticksOf(view, 50 * this.perPixel).at(-1)?.label ?? "";
    const spacing = Math.max(Math.min(100, width / 7), 1.5 * ruler.measureText(longest).width);
    for (const { time, label } of ticksOf(view, spacing * this.perPixel)) {
      const x = this.xOf(time);
      painter.line(
        [
          [x, AXIS_HEIGHT - 4],
          [x, layout.bottom],
        ],
        { colour: theme.rule },
      );
      painter.text(x, 14, label, { colour: theme.quiet, align: x > width - 40 ? "end" : "middle", size: 11 });
    }
    for (const { run, top, rows } of layout.blocks) {
      const length = `: ${prettyTime(run.data.makespan)}`;
      const title = fitted(run.data.title, width - 20 - 1.25 * ruler.measureText(length).width, 15) + length;
      painter.text(10, top + 12, title, { colour: theme.ink, bold: true, size: 13 });
      for (const row of rows) {
        const style = /** @type {const} */ ({ colour: theme.quiet, align: "end", size: left < 100 ? 11 : 12 });
        painter.text(left - 8, row.top + row.height / 2, fitted(row.label, left - 10, style.size), style);
        for (const lane of row.lanes) this.drawLane(lane);
      }
    }
    for (const block of layout.blocks) this.drawDivergence(block);
    drawLegend(this);
  }

  /** @param {Lane} lane */
  drawLane(lane) {
    const { memory } = lane.run;
    if (memory && lane.holds === "level") return drawLevels(this, lane, memory);
    const barOrIdle = (/** @type {number} */ at) =>
      lane.commandAt(at) < 0 ? this.drawIdle({ lane, at }) : this.drawBar({ lane, at });
    const single = memory && lane.holds === "stay" ? stayDrawer(this, lane, memory) : barOrIdle;
    // Neighbouring crowds that look alike become one rectangle.
    let open = { left: 0, right: 0, colour: "", opacity: 0 };
    const close = () => {
      if (open.opacity > 0)
        this.painter.fill(open.left, lane.top, open.right - open.left, lane.height, open.colour, open.opacity);
    };
    lane.visit(this.scene.view, CELL * this.perPixel, single, (first, last, filled) => {
      if (lane.holds === "gap") return;
      const left = this.xOf(lane.from[first]);
      const right = Math.max(this.xOf(lane.until[last]), left + 1);
      const command = lane.commandAt(first);
      const isByKind = this.scene.layout.options.byStream && command >= 0;
      const colour = isByKind ? BAR_COLOURS[lane.run.data.commands.kind[command]] : this.theme.crowd;
      this.hasCrowds ||= !isByKind;
      const opacity = this.scene.query ? 0.25 : Math.min(Math.ceil(4 * filled), 4) / 4 || 0.25;
      if (colour === open.colour && opacity === open.opacity && left - open.right < 1) {
        open.right = right;
      } else {
        close();
        open = { left, right, colour, opacity };
      }
    });
    close();
  }

  /** @param {Spot} spot */
  drawBar(spot) {
    const { run, holds } = spot.lane;
    const { layout, query, colourOf } = this.scene;
    const id = spot.lane.commandAt(spot.at);
    const { x, y, width, height } = this.boxOf(spot);
    const isByKind = layout.options.byStream;
    const colour = isByKind ? BAR_COLOURS[run.data.commands.kind[id]] : colourOf(run.colourNameOf(id));
    const isFaded = query !== "" && !run.matches(id, query);
    const inner = width > 3 ? width - 1 : width;
    const rise = width <= 1 ? 3 : 0; // Or the next command would hide it.
    this.painter.fill(x, y - rise, inner, height + rise, colour, isFaded ? 0.2 : 1);
    if (isFaded) return;
    const mark = Math.min(3, height / 4);
    if (layout.options.showsPath && holds === "command" && run.critical.has(id))
      this.painter.fill(x, y + height - mark, inner, mark, this.theme.ink);
    if (width < 14 || height < 10) return;
    const size = height < 15 ? 10 : 12;
    const words = spot.lane.hasOneKind && !isByKind ? run.taskOf(id) : `${run.kindOf(id)} ${run.taskOf(id)}`;
    const label = fitted(words, width - 6, size);
    if (label) this.painter.text(x + 3, y + height / 2, label, { colour: LABEL_COLOUR, size });
  }

  /** @param {Spot} spot A gap, or a wait on the critical path. */
  drawIdle(spot) {
    const { run, holds, ids } = spot.lane;
    const { x, y, width, height } = this.boxOf(spot);
    if (width < 3) return;
    this.painter.hatch(x, y, width, height, this.theme.idle);
    if (width < 60 || holds === "path") return;
    const label = fitted(vocabulary.causes[run.data.gaps.cause[ids[spot.at]]].idling, width - 14, 11);
    const length = (ruler.measureText(label).width * 11) / 12;
    this.painter.fill(x + (width - length) / 2 - 3, y + height / 2 - 7, length + 6, 14, this.theme.paper);
    this.painter.text(x + width / 2, y + height / 2, label, { colour: this.theme.quiet, align: "middle", size: 11 });
  }

  /** @param {Block} block */
  drawDivergence({ run, top, bottom }) {
    const { layout, view, width } = this.scene;
    const spot = run.divergence && layout.placeOf(run.divergence.run, run.divergence.command);
    if (!spot || spot.lane.from[spot.at] < view.from || spot.lane.from[spot.at] > view.until) return;
    const { x } = this.boxOf(spot);
    const colour = this.theme.mark;
    this.painter.line(
      [
        [x, Math.min(top, spot.lane.top)],
        [x, bottom + 2],
      ],
      { colour, width: 1.5, dashed: true },
    );
    const isAtEdge = x > width - 120;
    this.painter.text(x + (isAtEdge ? -5 : 5), top - 4, "first divergence", {
      colour,
      align: isAtEdge ? "end" : "start",
      size: 11,
    });
  }

  /**
   * Frames a spot, and links it to its twins.
   * @param {Spot} spot
   */
  drawHighlight(spot) {
    const { layout, view } = this.scene;
    const style = { colour: this.theme.ink, width: 2 };
    const own = layout.placeOf(spot.lane.run, spot.lane.commandAt(spot.at)) ?? spot;
    const twins = layout.twinsOf(spot).flatMap((each) => each.spots.slice(0, 256));
    const isInView = (/** @type {Spot} */ { lane, at }) => lane.until[at] >= view.from && lane.from[at] <= view.until;
    const { holds, run } = spot.lane;
    if (run.memory && holds === "stay" && isInView(spot)) drawStay(this, spot, run.memory); // Others may hide it.
    for (const { x, y, width, height } of [spot, own, ...twins].filter(isInView).map((each) => this.boxOf(each)))
      this.painter.line(
        [
          [x, y],
          [x + width, y],
          [x + width, y + height],
          [x, y + height],
          [x, y],
        ],
        style,
      );
    for (const twin of isInView(own) ? twins.slice(0, 16) : []) {
      const [upper, lower] = [this.boxOf(own), this.boxOf(twin)].sort((a, b) => a.y - b.y);
      const ends = [
        [upper.x + upper.width / 2, upper.y + upper.height],
        [lower.x + lower.width / 2, lower.y],
      ];
      this.painter.line(ends, { ...style, width: 1.5 });
    }
  }
}
