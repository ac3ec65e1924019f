// One timeline: its commands' names, and their twins in other timelines.

class Run {
  /** @param {RunData} data */
  constructor(data) {
    this.data = data;
    const { start } = data.commands;
    this.byStart = start.map((_, id) => id).sort((a, b) => start[a] - start[b]);
    this.hasOneSource = new Set(data.tasks.flatMap((name, task) => data.sources[task] ?? name)).size === 1;
    this.hasIssueTimes = data.path.from.length > 0 || data.commands.issued.some((time) => time > 0);
    this.critical = new Set(data.path.command);
    this.memory = data.memory && new Memory(data.memory, data.title, data.places !== undefined);
    /** @type {Map<string, number[]>|undefined} */
    this.bySource = undefined;
    /** @type {{run: Run, command: number, text: string}|undefined} */
    this.divergence = undefined;
  }

  /**
   * @param {Lane["holds"]} holds
   * @returns {{from: number[], until: number[]}}
   */
  timesOf(holds) {
    const { commands, gaps, path } = this.data;
    const command = { from: commands.start, until: commands.end };
    const times = { command, gap: gaps, path, stay: this.memory?.data.stays, level: this.memory?.levelTimes };
    return times[holds] ?? { from: [], until: [] };
  }

  /** @param {number} id */
  taskOf(id) {
    return this.data.tasks[this.data.commands.task[id]];
  }

  /** @param {number} id */
  kindOf(id) {
    return vocabulary.kinds[this.data.commands.kind[id]];
  }

  /** @param {number} id */
  nameOf(id) {
    return `the ${this.kindOf(id)} of “${this.taskOf(id)}”`;
  }

  /** @param {number} id */
  sourcesOf(id) {
    return this.data.sources[this.data.commands.task[id]] ?? [this.taskOf(id)];
  }

  /**
   * Tiles have their task's colour, unless that would leave only one.
   * @param {number} id
   */
  colourNameOf(id) {
    return this.hasOneSource ? this.taskOf(id) : this.sourcesOf(id)[0];
  }

  /**
   * The same command here. Where the plans differ, those of its kind that come from the same tasks.
   * @param {Run} other
   * @param {number} id In the other run.
   */
  twinsOf(other, id) {
    const bySource = (this.bySource ??= this.indexBySource());
    const related = new Set(other.sourcesOf(id).flatMap((name) => bySource.get(name) ?? []));
    const alike = [...related].filter((own) => this.kindOf(own) === other.kindOf(id));
    const named = alike.filter((own) => this.taskOf(own) === other.taskOf(id));
    const same = named.filter((own) => this.data.commands.index[own] === other.data.commands.index[id]);
    return same.length > 0 ? same : alike;
  }

  /**
   * Into how many pieces its first task is cut.
   * @param {number} id
   */
  piecesBeside(id) {
    const related = (this.bySource ??= this.indexBySource()).get(this.sourcesOf(id)[0]) ?? [];
    return new Set(related.map((each) => this.data.commands.task[each])).size;
  }

  /**
   * Whether its task, or one that it was made of, has this in its name.
   * @param {number} id
   * @param {string} query In small letters.
   */
  matches(id, query) {
    return [this.taskOf(id), ...this.sourcesOf(id)].some((name) => name.toLowerCase().includes(query));
  }

  indexBySource() {
    /** @type {Map<string, number[]>} */
    const index = new Map();
    for (const id of this.byStart) {
      for (const name of this.sourcesOf(id)) {
        if (!index.get(name)?.push(id)) index.set(name, [id]);
      }
    }
    return index;
  }

  /** @param {number} id */
  describeCommand(id) {
    const { engine, stream, bytes, issued, start, end } = this.data.commands;
    const size = bytes[id] > 0 ? `, ${prettyBytes(bytes[id])}` : "";
    const issue = this.hasIssueTimes ? `; issued at ${prettyTime(issued[id], end[id] - start[id])}` : "";
    const place = `${this.data.engines[engine[id]]}, ${streamName(stream[id], this.kindOf(id))}`;
    const peer = this.data.places?.peer[id] ?? -1;
    const what = peer < 0 ? this.kindOf(id) : `peer copy from device ${peer}`;
    return [
      `${this.taskOf(id)}: ${what}${size} (${this.data.title})`,
      `Takes ${prettyTime(end[id] - start[id])}, from ${prettySpan(start[id], end[id])}.`,
      `On ${place}${issue}.${this.critical.has(id) ? " On the critical path." : ""}`,
    ];
  }

  /**
   * @param {number[]} twins
   * @param {Run} other
   * @param {number} id In the other run.
   */
  describeTwins(twins, other, id) {
    const [own, theirs] = [this.data.commands, other.data.commands];
    if (twins.length === 0) return `In ${this.data.title}: no command matches it.`;
    const from = twins.reduce((least, each) => Math.min(least, own.start[each]), Infinity);
    const until = twins.reduce((most, each) => Math.max(most, own.end[each]), 0);
    const span = `from ${prettySpan(from, until)}`;
    if (twins.length > 1) return `In ${this.data.title}: ${twins.length} commands match it, ${span}.`;
    // A tile, a whole task and a merged launch do different amounts of work, so their lengths are not compared.
    if (this.taskOf(twins[0]) !== other.taskOf(id) || this.piecesBeside(twins[0]) !== other.piecesBeside(id))
      return `In ${this.data.title}: the work is cut differently, and ${this.nameOf(twins[0])} runs ${span}.`;
    const late = own.start[twins[0]] - theirs.start[id];
    const length = own.end[twins[0]] - own.start[twins[0]];
    const change = 100 * (length / (theirs.end[id] - theirs.start[id]) - 1);
    const percent = Number.isFinite(change) ? ` (${change < 0 ? "" : "+"}${change.toFixed(1)}%)` : "";
    const when = late === 0 ? "at the same time" : `${prettyTime(Math.abs(late))} ${late < 0 ? "earlier" : "later"}`;
    return `In ${this.data.title}: starts ${when} and takes ${prettyTime(length)}${percent}.`;
  }

  /** @param {number} id */
  describeGap(id) {
    const { engine, from, until, cause, waiting, blamed, queued, length, behind, others } = this.data.gaps;
    const words = vocabulary.causes[cause[id]];
    const template = queued[id] >= 0 ? words.queued : blamed[id] >= 0 ? words.blaming : words.alone;
    /** @type {Record<string, () => string>} */
    const parts = {
      waiting: () => this.nameOf(waiting[id]),
      blamed: () => this.nameOf(blamed[id]),
      queued: () => this.nameOf(queued[id]),
      length: () => prettyTime(length[id]),
      behind: () => this.nameOf(behind[id]) + (others[id] > 0 ? ` and ${others[id]} more` : ""),
    };
    const reason = template.replace(/\{(\w+)\}/g, (_, name) => parts[name]());
    return [
      `${this.data.engines[engine[id]]} idles for ${prettyTime(until[id] - from[id])} (${this.data.title})`,
      `From ${prettyTime(from[id], until[id] - from[id])}: ${waiting[id] < 0 ? words.idling : reason}.`,
    ];
  }

  /** @param {number} id A segment of the path that is no command. */
  describeWait(id) {
    const { from, until, cause } = this.data.path;
    return [
      `The critical path waits for ${prettyTime(until[id] - from[id])} (${this.data.title})`,
      `From ${prettyTime(from[id], until[id] - from[id])}: ${vocabulary.causes[cause[id]].idling}.`,
    ];
  }
}

/**
 * @param {number} stream
 * @param {string} kind
 */
function streamName(stream, kind) {
  if (kind === "cpu") return `CPU thread ${stream}`;
  if (stream < -1) return `urgent stream ${-2 - stream}`;
  return stream < 0 ? "default stream" : `stream ${stream}`;
}
