// Moving through the timelines without a pointer.

/**
 * @param {Viewer} viewer
 * @param {number} steps
 */
function goAlong(viewer, steps) {
  if (!viewer.selected) return goAcross(viewer, 1);
  const { lane, at } = viewer.selected;
  viewer.select({ lane, at: Math.min(Math.max(at + steps, 0), lane.ids.length - 1) });
}

/**
 * @param {Viewer} viewer
 * @param {1|-1} step
 */
function goAcross(viewer, step) {
  const { selected, layout, view } = viewer;
  const from = selected ? layout.lanes.indexOf(selected.lane) : -1;
  const ahead = step > 0 ? layout.lanes.slice(from + 1) : layout.lanes.slice(0, Math.max(from, 0)).reverse();
  const lane = ahead.find((each) => each.holds !== "gap");
  if (lane) viewer.select({ lane, at: lane.nearest(selected ? middleOf(selected) : view.from).at });
}

/** @param {Viewer} viewer */
function goToTwin(viewer) {
  const { selected, layout } = viewer;
  if (!selected) return;
  const twins = layout.twinsOf(selected).flatMap((each) => each.spots.slice(0, 1));
  viewer.select(twins.find((each) => each.lane.top > selected.lane.top) ?? twins[0] ?? selected);
}

/**
 * Those of the selected run, or of the first.
 * @param {Viewer} viewer
 * @param {Lane["holds"]} holds
 */
function lanesOf(viewer, holds) {
  const run = (viewer.selected?.lane ?? viewer.layout.lanes.at(0))?.run;
  return viewer.layout.lanes.filter((lane) => lane.run === run && lane.holds === holds);
}

/** @param {Viewer} viewer */
function goAlongPath(viewer) {
  const [lane] = lanesOf(viewer, "path");
  if (!lane) return viewer.say("No critical path is shown.");
  viewer.select({ lane, at: viewer.selected?.lane === lane ? (viewer.selected.at + 1) % lane.ids.length : 0 });
}

/**
 * Selects the one after the selected, and zooms in if it is too small to see.
 * @param {Viewer} viewer
 * @param {Spot[]} spots
 * @param {string} what
 */
function goThrough(viewer, spots, what) {
  if (spots.length === 0) return viewer.say(`There is no ${what}.`);
  const { selected } = viewer;
  const next = (spots.findIndex(({ lane, at }) => lane === selected?.lane && at === selected.at) + 1) % spots.length;
  viewer.zoomIfTiny(spots[next]);
  viewer.select(spots[next], `${next + 1} of ${spots.length}`);
}

/** @param {Lane[]} lanes */
function spotsIn(lanes) {
  return lanes.flatMap((lane) => lane.ids.map((_, at) => ({ lane, at })));
}

/** @param {Viewer} viewer */
function goToNextGap(viewer) {
  const length = (/** @type {Spot} */ { lane, at }) => lane.until[at] - lane.from[at];
  goThrough(
    viewer,
    spotsIn(lanesOf(viewer, "gap")).sort((a, b) => length(b) - length(a)),
    "idle gap in these rows",
  );
}

/** @param {Viewer} viewer */
function goToNextEviction(viewer) {
  const evicted = spotsIn(lanesOf(viewer, "stay"))
    .filter(({ lane, at }) => lane.run.memory?.data.stays.evicted[lane.ids[at]])
    .sort((a, b) => a.lane.until[a.at] - b.lane.until[b.at]);
  goThrough(viewer, evicted, "eviction in these rows");
}

/** @param {Viewer} viewer */
function goToNextMatch(viewer) {
  const { layout, query, runs } = viewer;
  const matches = layout.blocks.flatMap(({ run, places }) =>
    run.byStart.filter((id) => run.matches(id, query)).map((id) => places[id]),
  );
  const hidden = matches.length > 0 ? [] : runs.filter((run) => run.byStart.some((id) => run.matches(id, query)));
  if (hidden.length > 0) return viewer.say(`It is only in timelines that are hidden, such as ${hidden[0].data.title}.`);
  goThrough(viewer, matches, "such task");
}

/** @param {Viewer} viewer */
function goToDivergence(viewer) {
  const found = viewer.layout.blocks.find(({ run }) => run.divergence?.run.data.shown)?.run.divergence;
  if (!found) return viewer.say("No divergence is marked.");
  const spot = viewer.layout.placeOf(found.run, found.command);
  if (spot) goThrough(viewer, [spot], "divergence");
  viewer.select(spot, found.text);
}

/** @param {Viewer} viewer */
function wireKeys(viewer) {
  /** @type {Map<string, () => void>} */
  const actions = new Map(
    Object.entries({
      arrowleft: () => goAlong(viewer, -1),
      arrowright: () => goAlong(viewer, 1),
      home: () => goAlong(viewer, -Infinity),
      end: () => goAlong(viewer, Infinity),
      arrowup: () => goAcross(viewer, -1),
      arrowdown: () => goAcross(viewer, 1),
      "shift arrowleft": () => viewer.pan(-0.2),
      "shift arrowright": () => viewer.pan(0.2),
      "+": () => viewer.zoom(0.5),
      "=": () => viewer.zoom(0.5),
      "-": () => viewer.zoom(2),
      0: () => viewer.look(0, viewer.extent),
      enter: () => viewer.selected && viewer.zoomTo(viewer.selected),
      escape: () => viewer.select(undefined),
      t: () => goToTwin(viewer),
      c: () => goAlongPath(viewer),
      g: () => goToNextGap(viewer),
      e: () => goToNextEviction(viewer),
      d: () => goToDivergence(viewer),
    }),
  );
  viewer.canvas.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    const action = (event.shiftKey && actions.get(`shift ${key}`)) || actions.get(key);
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    viewer.scrollToSelected();
  };
}
