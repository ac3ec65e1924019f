// Which rows the timelines have, and where they stand.

const AXIS_HEIGHT = 28;
const MOST_LANES = 32; // Of a row; further commands share the last.
const MOST_STREAMS = 40;
const MOST_BUFFERS = 32; // With a row of their own.

/** @typedef {{label: string, top: number, height: number, lanes: Lane[]}} Row */
/** @typedef {{run: Run, top: number, bottom: number, rows: Row[], places: Spot[]}} Block */
/** @typedef {{byStream: boolean, showsPath: boolean, showsGaps: boolean, showsMemory: boolean}} Options */

/**
 * @param {Run} run
 * @returns {{label: string, ids: number[], engine?: number}[]}
 */
function engineGroups(run) {
  const groups = run.data.engines.map((label, engine) => ({ label, engine, ids: /** @type {number[]} */ ([]) }));
  for (const id of run.byStart) groups[run.data.commands.engine[id]].ids.push(id);
  return groups.filter((group) => group.ids.length > 0);
}

/**
 * @param {Run} run
 * @returns {{label: string, ids: number[], engine?: number}[]}
 */
function streamGroups(run) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  for (const id of run.byStart) {
    const kind = run.kindOf(id);
    let label = kind === "host" || kind === "sync" ? "host" : streamName(run.data.commands.stream[id], kind);
    if (run.data.places && label !== "host" && kind !== "cpu") label = `gpu${run.data.places.device[id]} ${label}`;
    if (!groups.has(label) && groups.size >= MOST_STREAMS) label = "the rest";
    if (!groups.get(label)?.push(id)) groups.set(label, [id]);
  }
  const order = new Intl.Collator("en", { numeric: true });
  return [...groups].map(([label, ids]) => ({ label, ids })).sort((a, b) => order.compare(a.label, b.label));
}

/**
 * Those that were fetched again at the highest cost are the first to get a row of their own.
 * @param {Memory} memory
 * @returns {{label: string, ids: number[]}[]}
 */
function bufferGroups({ data, staysByStart }) {
  const ranked = [...new Set([...data.refetched.buffer, ...data.stays.buffer])];
  const own = ranked.slice(0, ranked.length > MOST_BUFFERS ? MOST_BUFFERS / 2 : undefined).sort((a, b) => a - b);
  const group = (/** @type {string} */ label) => ({ label, ids: /** @type {number[]} */ ([]) });
  const groups = new Map(own.map((buffer) => [buffer, group(data.buffers[buffer])]));
  const rest = group("the rest");
  for (const id of staysByStart) (groups.get(data.stays.buffer[id]) ?? rest).ids.push(id);
  return [...groups.values(), rest].filter(({ ids }) => ids.length > 0);
}

/**
 * Intervals that overlap go to different lanes.
 * @param {{from: number[], until: number[]}} times
 * @param {number[]} ids
 */
function packed({ from: start, until: end }, ids) {
  /** @type {number[][]} */
  const lanes = [];
  for (const id of ids) {
    // A card starts a command while the last bytes of the one before are still on their way.
    const slack = Math.min(2000, (end[id] - start[id]) / 4);
    const free = lanes.find((lane) => end[lane[lane.length - 1]] <= start[id] + slack) ?? lanes[MOST_LANES - 1];
    if (free) free.push(id);
    else lanes.push([id]);
  }
  return lanes;
}

/**
 * @param {string} label
 * @param {number} lanes
 */
function rowLabel(label, lanes) {
  return lanes < MOST_LANES ? label : `${label}, ${MOST_LANES}+`;
}

/**
 * The memory in use, and below it the stays.
 * @param {Run} run
 * @param {Memory} memory
 * @param {number} top
 * @returns {Row[]}
 */
function memoryRows(run, memory, top) {
  const levels = [...memory.levelTimes.from.keys()];
  const area = levels.length > 0 ? [new Lane(run, "level", levels, top, 72)] : [];
  const rows = [{ label: "memory", top, height: 72, lanes: area }];
  let y = top + 78;
  for (const { label, ids } of bufferGroups(memory)) {
    const packing = packed(memory.data.stays, ids);
    const step = Math.min(13, Math.ceil(160 / packing.length));
    const lanes = packing.map((own, number) => new Lane(run, "stay", own, y + number * step, step - 1));
    rows.push({ label: rowLabel(label, lanes.length), top: y, height: step * lanes.length, lanes });
    y += step * lanes.length + 1;
  }
  return rows;
}

/**
 * @param {Run} run
 * @param {Options} options
 * @param {number} top
 * @returns {Block}
 */
function blockOf(run, options, top) {
  const { gaps, path } = run.data;
  /** @type {Row[]} */
  const rows = [];
  /** @type {Spot[]} */
  const places = new Array(run.byStart.length);
  let y = top + 26;
  for (const { label, ids, engine } of options.byStream ? streamGroups(run) : engineGroups(run)) {
    const packing = packed(run.timesOf("command"), ids);
    const step = [0, 26, 17][packing.length] ?? Math.min(13, Math.ceil(104 / packing.length));
    const height = step * packing.length;
    const lanes = packing.map((own, number) => new Lane(run, "command", own, y + number * step, step - 1));
    for (const lane of lanes) lane.ids.forEach((id, at) => (places[id] = { lane, at }));
    const idle = options.showsGaps ? [...gaps.engine.keys()].filter((id) => gaps.engine[id] === engine) : [];
    if (idle.length > 0) lanes.unshift(new Lane(run, "gap", idle, y, height - 1));
    rows.push({ label: rowLabel(label, packing.length), top: y, height, lanes });
    y += height + 4;
  }
  if (options.showsPath && path.from.length > 0) {
    const lanes = [new Lane(run, "path", [...path.from.keys()], y, 13)];
    rows.push({ label: "critical path", top: y, height: 14, lanes });
    y += 18;
  }
  for (const row of options.showsMemory && run.memory ? memoryRows(run, run.memory, y) : []) {
    rows.push(row);
    y = row.top + row.height + 4;
  }
  return { run, top, bottom: y, rows, places };
}

class Layout {
  /**
   * @param {Run[]} runs
   * @param {Options} options
   */
  constructor(runs, options) {
    this.options = options;
    /** @type {Block[]} */
    this.blocks = [];
    for (const run of runs)
      this.blocks.push(blockOf(run, options, (this.blocks.at(-1)?.bottom ?? AXIS_HEIGHT - 8) + 8));
    this.lanes = this.blocks.flatMap((block) => block.rows.flatMap((row) => row.lanes));
    this.bottom = this.blocks.at(-1)?.bottom ?? AXIS_HEIGHT;
    this.hasMemory = this.lanes.some((lane) => lane.holds === "stay");
    const kinds = options.byStream ? runs.flatMap((run) => [...new Set(run.data.commands.kind)]) : [];
    this.kinds = [...new Set(kinds)].sort();
  }

  /**
   * @param {Run} run
   * @param {number} command
   * @returns {Spot|undefined}
   */
  placeOf(run, command) {
    return this.blocks.find((block) => block.run === run)?.places[command];
  }

  /**
   * @param {Run} run
   * @param {number} stay
   * @returns {Spot|undefined}
   */
  placeOfStay(run, stay) {
    const lane = this.lanes.find((each) => each.run === run && each.holds === "stay" && each.ids.includes(stay));
    return lane && { lane, at: lane.ids.indexOf(stay) };
  }

  /**
   * By each of the other runs.
   * @param {Spot} spot
   */
  twinsOf({ lane, at }) {
    const command = lane.commandAt(at);
    const others = command < 0 ? [] : this.blocks.filter((block) => block.run !== lane.run);
    return others.map(({ run, places }) => {
      const ids = run.twinsOf(lane.run, command);
      return { run, ids, spots: ids.map((id) => places[id]) };
    });
  }

  /**
   * A command within the slack wins over a gap, or a short one could never be hit.
   * @param {number} time
   * @param {number} y
   * @param {number} slack
   * @returns {Spot|undefined}
   */
  spotAt(time, y, slack) {
    const hits = this.lanes
      .filter((lane) => y >= lane.top && y <= lane.top + lane.height)
      .map((lane) => ({ lane, ...lane.nearest(time) }))
      .filter(({ lane, distance }) => distance <= (lane.holds === "gap" ? 0 : slack));
    return hits.at(-1);
  }

  /** @param {Spot} spot */
  describe(spot) {
    const { run, holds, ids } = spot.lane;
    const command = spot.lane.commandAt(spot.at);
    if (run.memory && holds === "stay") return run.memory.describeStay(ids[spot.at]);
    if (run.memory && holds === "level") return run.memory.describeLevel(ids[spot.at]);
    if (command < 0) return holds === "gap" ? run.describeGap(ids[spot.at]) : run.describeWait(ids[spot.at]);
    const twins = this.twinsOf(spot).map((each) => each.run.describeTwins(each.ids, run, command));
    return [...run.describeCommand(command), ...twins];
  }
}
