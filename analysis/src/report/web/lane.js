// Intervals on one line, searchable by time, so that a frame costs what it shows and not what there is.

/**
 * The first position whose value is above the limit.
 * @param {ArrayLike<number>} rising
 * @param {number} limit
 */
function firstAbove(rising, limit) {
  let [low, high] = [0, rising.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rising[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Lane {
  /**
   * @param {Run} run
   * @param {"command"|"gap"|"path"|"stay"|"level"} holds
   * @param {number[]} ids By start.
   * @param {number} top
   * @param {number} height
   */
  constructor(run, holds, ids, top, height) {
    const { commands } = run.data;
    const times = run.timesOf(holds);
    this.run = run;
    this.holds = holds;
    this.ids = ids;
    this.top = top;
    this.height = height;
    this.hasOneKind = holds === "command" && ids.every((id) => commands.kind[id] === commands.kind[ids[0]]);
    this.from = Float64Array.from(ids, (id) => times.from[id]);
    this.until = Float64Array.from(ids, (id) => times.until[id]);
    this.reach = new Float64Array(ids.length); // The latest end so far.
    this.busy = new Float64Array(ids.length + 1); // The summed lengths of those before.
    for (let at = 0; at < ids.length; ++at) {
      this.reach[at] = Math.max(this.until[at], at > 0 ? this.reach[at - 1] : 0);
      this.busy[at + 1] = this.busy[at] + this.until[at] - this.from[at];
    }
  }

  /** @param {number} at */
  commandAt(at) {
    if (this.holds === "command") return this.ids[at];
    return this.holds === "path" ? this.run.data.path.command[this.ids[at]] : -1;
  }

  /**
   * Reports each interval in view, but those that crowd into one cell together, with how much of it they fill.
   * @param {Span} view
   * @param {number} cell
   * @param {(at: number) => void} single
   * @param {(first: number, last: number, filled: number) => void} crowd
   */
  visit(view, cell, single, crowd) {
    const isWide = (/** @type {number} */ at) => this.until[at] - this.from[at] >= cell;
    let at = firstAbove(this.reach, view.from - 1);
    while (at < this.ids.length && this.from[at] <= view.until) {
      let next = isWide(at) ? at + 1 : firstAbove(this.from, this.from[at] + cell);
      if (next > at + 1 && isWide(next - 1)) --next;
      if (next === at + 1) single(at);
      else
        crowd(at, next - 1, (this.busy[next] - this.busy[at]) / Math.max(cell, this.until[next - 1] - this.from[at]));
      at = next;
    }
  }

  /**
   * The nearest to this time, and how far off it is.
   * @param {number} time
   */
  nearest(time) {
    const after = firstAbove(this.from, time);
    const candidates = [after - 1, firstAbove(this.reach, time), after].filter((at) => at >= 0 && at < this.ids.length);
    const distance = (/** @type {number} */ at) => Math.max(0, this.from[at] - time, time - this.until[at]);
    const at = candidates.reduce((best, each) => (distance(each) < distance(best) ? each : best), candidates[0]);
    return { at, distance: at === undefined ? Infinity : distance(at) };
  }
}

/** @typedef {{from: number, until: number}} Span */
/** @typedef {{lane: Lane, at: number}} Spot One interval. */
