// The legend under the timelines, in as many lines as their width needs.

const LEGEND_LINE = 18;

/** @typedef {{words: string, colour?: string, shape?: "underline"|"hatching"|"stroke"}} LegendItem */

/**
 * @param {Layout} layout
 * @param {typeof LIGHT} theme
 * @param {boolean} hasCrowds
 * @returns {LegendItem[]}
 */
function legendItems({ lanes, kinds, options, hasMemory }, theme, hasCrowds) {
  const has = (/** @type {Lane["holds"]} */ holds) => lanes.some((lane) => lane.holds === holds);
  /** @type {(LegendItem|false)[]} */
  const items = [
    has("path") && { words: "on the critical path", colour: theme.ink, shape: "underline" },
    (has("gap") || has("path")) && { words: "idle while work is left", colour: theme.idle, shape: "hatching" },
    ...kinds.map((kind) => ({ words: vocabulary.kinds[kind], colour: BAR_COLOURS[kind] })),
    !options.byStream && { words: "A colour is a task." },
    hasMemory && { words: "buffers", colour: BUFFERS_COLOUR },
    hasMemory && { words: "tasks' own", colour: TASKS_COLOUR },
    hasMemory && { words: "a stay", colour: STAY_COLOUR },
    hasMemory && { words: "fetched again", colour: REFETCHED_COLOUR },
    hasMemory && { words: "evicted", colour: theme.ink, shape: "stroke" },
    hasCrowds && { words: "a crowd; paler if less busy", colour: theme.crowd },
  ];
  return items.filter((each) => each !== false);
}

/**
 * @param {LegendItem[]} items
 * @param {number} width
 */
function placedInLines(items, width) {
  let [x, line] = [10, 0];
  return items.map((item) => {
    const length = (item.colour ? 22 : 0) + ruler.measureText(item.words).width;
    if (x + length > width) [x, line] = [10, line + 1];
    const placed = { ...item, x, line };
    x += length + 12;
    return placed;
  });
}

/**
 * It leaves room for the item on crowds, so that zooming does not change it.
 * @param {Layout} layout
 * @param {number} width
 */
function legendHeight(layout, width) {
  const last = placedInLines(legendItems(layout, LIGHT, true), width).at(-1);
  return LEGEND_LINE * ((last?.line ?? 0) + 1) + 10;
}

/** @param {Picture} picture */
function drawLegend({ painter, theme, scene, hasCrowds }) {
  const items = placedInLines(legendItems(scene.layout, theme, hasCrowds), scene.width);
  for (const { words, colour, shape, x, line } of items) {
    const middle = scene.layout.bottom + 13 + LEGEND_LINE * line;
    painter.text(colour ? x + 22 : x, middle, words, { colour: theme.quiet, size: 11 });
    if (!colour) continue;
    if (shape === "hatching") painter.hatch(x, middle - 6, 18, 12, colour);
    else if (shape === "underline") painter.fill(x, middle - 1, 18, 3, colour);
    else if (shape === "stroke") painter.fill(x + 15, middle - 6, 3, 12, colour);
    else painter.fill(x, middle - 6, 18, 12, colour);
  }
}
