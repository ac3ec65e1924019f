// What the program writes into the page, and words for it. Times are in nanoseconds, and -1 is no command.

/**
 * @typedef {object} RunData
 * @property {string} title
 * @property {number} makespan
 * @property {boolean} shown
 * @property {string[]} engines
 * @property {string[]} tasks
 * @property {Record<number, string[]>} sources The user's tasks behind a tile or a merged launch.
 * @property {Record<"task"|"index"|"kind"|"engine"|"stream"|"bytes"|"issued"|"start"|"end", number[]>} commands
 * @property {Record<"device"|"peer", number[]>} [places] By command, where there are several devices.
 * @property {Record<"from"|"until"|"command"|"cause", number[]>} path
 * @property {Record<"engine"|"from"|"until"|"cause"|"waiting"|"blamed"|"queued"|"length"|"behind"|"others", number[]>} gaps
 * @property {MemoryData} [memory] Where there are buffers.
 * @property {{run: number, command: number, text: string}} [divergence] From an earlier run of the figure.
 */

/** @typedef {{idling: string, alone: string, blaming: string, queued: string}} CauseWords */

/**
 * @template T
 * @param {ParentNode} within
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function part(within, selector, type) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Strings among the children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node|string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** @type {{kinds: string[], causes: CauseWords[], refetchCauses: string[], timeUnits: Record<string, number>}} */
const vocabulary = JSON.parse(part(document, "#vocabulary", HTMLScriptElement).text);

/**
 * Reads a figure's JSON. A column of numbers comes as the steps between them, which are shorter.
 * @param {string} json
 */
function parseFigure(json) {
  const data = JSON.parse(json);
  /** @type {RunData[]} */
  const runs = data.settings?.map((/** @type {{run: RunData}} */ each) => each.run).concat(data.reference) ?? data;
  const tables = runs.flatMap(({ commands, places, path, gaps, memory }) => [
    commands,
    places ?? {},
    path,
    gaps,
    ...(memory ? [memory.levels, memory.stays, memory.refetched] : []),
  ]);
  for (const column of tables.flatMap(Object.values))
    for (let at = 1; at < column.length; ++at) column[at] += column[at - 1];
  return data;
}

/**
 * @param {number} time
 * @param {number} length It has digits enough to tell the two ends of something this long apart.
 */
function prettyTime(time, length = Infinity) {
  const size = Math.abs(time);
  const [unit, name, usual] =
    size >= 1e10 ? [1e9, "s", 3] : size >= 1e6 ? [1e6, "ms", 3] : [1e3, "µs", size < 1e4 ? 2 : 1];
  const needed = length > 0 ? Math.min(Math.ceil(Math.log10((10 * unit) / length)), Math.log10(unit)) : 0;
  return `${(time / unit).toFixed(Math.max(usual, needed))} ${name}`;
}

/**
 * @param {number} from
 * @param {number} until
 */
function prettySpan(from, until) {
  return `${prettyTime(from, until - from)} to ${prettyTime(until, until - from)}`;
}

/** @param {number} bytes */
function prettyBytes(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(2))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {string} name
 * @param {string} svg
 */
function saveSvg(name, svg) {
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  element("a", { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
