// Draws the memory in use, and the stays of buffers.

const STAY_COLOUR = BAR_COLOURS[0];
const REFETCHED_COLOUR = BAR_COLOURS[1];
const BUFFERS_COLOUR = BAR_COLOURS[7];
const TASKS_COLOUR = BAR_COLOURS[2];

/**
 * For each column of pixels, the highest level that touches it, or -1.
 * @param {Picture} picture
 * @param {Lane} lane
 * @param {MemoryData["levels"]} levels
 */
function highestLevels(picture, lane, { buffers, tasks }) {
  const { view, width, left } = picture.scene;
  const highest = new Int32Array(Math.ceil(width - left - RIGHT)).fill(-1);
  for (let at = firstAbove(lane.until, view.from); at < lane.ids.length && lane.from[at] < view.until; ++at) {
    const first = Math.min(Math.round(picture.xOf(lane.from[at]) - left), highest.length - 1);
    const end = Math.max(Math.round(picture.xOf(lane.until[at]) - left), first + 1);
    for (let column = first; column < end; ++column) {
      const best = highest[column];
      if (best < 0 || buffers[at] + tasks[at] > buffers[best] + tasks[best]) highest[column] = at;
    }
  }
  return highest;
}

/**
 * An area, with the tasks' own memory on top of the buffers', under a line for the capacity or else the peak.
 * @param {Picture} picture
 * @param {Lane} lane
 * @param {Memory} memory
 */
function drawLevels(picture, lane, memory) {
  const { painter, theme } = picture;
  const { left: edge, width } = picture.scene;
  const { capacity, peak, levels, includesTasks } = memory.data;
  const bottom = lane.top + lane.height;
  const drawsCapacity = capacity !== null && capacity <= 4 * peak; // Far above the peak, it would flatten the area.
  const line = drawsCapacity ? capacity : peak;
  const perByte = (lane.height - 16) / Math.max(line, peak, 1); // The rest is for the line's label.
  const highest = highestLevels(picture, lane, levels);
  const heightsAt = (/** @type {number} */ column) =>
    [levels.buffers, levels.tasks].map((bytes) => Math.round(2 * perByte * (bytes[highest[column]] ?? 0)) / 2);
  for (let left = 0, right = 1; left < highest.length; left = right++) {
    const [lower, upper] = heightsAt(left);
    while (right < highest.length && `${heightsAt(right)}` === `${[lower, upper]}`) ++right;
    if (lower > 0) painter.fill(edge + left, bottom - lower, right - left, lower, BUFFERS_COLOUR);
    if (upper > 0) painter.fill(edge + left, bottom - lower - upper, right - left, upper, TASKS_COLOUR);
  }
  const y = bottom - perByte * line;
  const ends = [edge, width - RIGHT].map((x) => [x, y]);
  painter.line(ends, { colour: theme.ink, dashed: !drawsCapacity });
  const limit = capacity === null ? "" : `capacity ${prettyBytes(capacity)}, `;
  const caveat = includesTasks ? "" : ", without the tasks' own memory";
  const label = fitted(`${limit}peak ${prettyBytes(peak)}${caveat}`, width - edge - 6, 11);
  painter.text(edge + 3, lane.top + 7, label, { colour: theme.quiet, size: 11 });
}

/**
 * @param {Picture} picture
 * @param {Spot} spot
 * @param {Memory} memory
 */
function drawStay(picture, spot, memory) {
  const { painter, theme } = picture;
  const { query, view } = picture.scene;
  const { cause, evicted, until } = memory.data.stays;
  const id = spot.lane.ids[spot.at];
  const { x, y, width, height } = picture.boxOf(spot);
  const isFaded = query !== "" && !memory.bufferOf(id).toLowerCase().includes(query);
  const inner = width > 3 ? width - 1 : width;
  painter.fill(x, y, inner, height, cause[id] < 0 ? STAY_COLOUR : REFETCHED_COLOUR, isFaded ? 0.2 : 1);
  if (isFaded) return;
  const mark = Math.min(3, inner / 2);
  if (evicted[id] && until[id] <= view.until) painter.fill(x + inner - mark, y, mark, height, theme.ink);
  if (width < 24 || height < 10) return;
  // Not cut short, since "w#1…" would read as another buffer than "w#10".
  const name = memory.bufferOf(id);
  const label = [cause[id] < 0 ? name : `${name} again`, name].find((each) => fitted(each, width - 9, 10) === each);
  if (label) painter.text(x + 3, y + height / 2, label, { colour: LABEL_COLOUR, size: 10 });
}

/**
 * Gives a function that draws the stays of one lane in turn. The last lane of a full row may hold thousands that
 * overlap, so it leaves out those that would hardly show from behind the ones before.
 * @param {Picture} picture
 * @param {Lane} lane
 * @param {Memory} memory
 */
function stayDrawer(picture, lane, memory) {
  let covered = -Infinity;
  return (/** @type {number} */ at) => {
    const overlaps = lane.from[at] < covered;
    if (lane.until[at] < picture.scene.view.from) return;
    if (overlaps && lane.until[at] < covered + 8 * picture.perPixel) return;
    covered = lane.until[at];
    drawStay(picture, { lane, at }, memory);
  };
}
