// The table of the buffers that a timeline fetched again.

/**
 * @param {Memory} memory
 * @param {number} row
 */
function refetchReasonOfRow(memory, row) {
  const { count, evicted, changed, cause, left } = memory.data.refetched;
  const reason = memory.refetchReason(cause[row], left[row]);
  if (count[row] === 1) return `${reason[0].toUpperCase()}${reason.slice(1)}.`;
  const isMixed = evicted[row] > 0 && changed[row] > 0;
  const causes = isMixed
    ? `${evicted[row]} after an eviction, ${changed[row]} after a change by ${memory.changer}. `
    : "";
  return `${causes}The first time, ${reason}.`;
}

/**
 * It starts with the costliest few, and grows on demand. A buffer's name leads to its first refetch.
 * @param {Viewer} viewer
 * @param {Run} run
 * @param {Memory} memory
 */
function refetchTable(viewer, run, memory) {
  const { buffer, count, bytes, time, into } = memory.data.refetched;
  const rowOf = (/** @type {number} */ row) => {
    const onclick = () => goToStay(viewer, run, into[row]);
    const name = element("button", { type: "button", onclick }, memory.data.buffers[buffer[row]]);
    const cells = [`${count[row]}`, prettyBytes(bytes[row]), prettyTime(time[row]), refetchReasonOfRow(memory, row)];
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((each) => element("td", {}, each)));
  };
  const body = element("tbody", {});
  const more = element("button", { type: "button" });
  const showUpTo = (/** @type {number} */ rows) => {
    for (let row = body.rows.length, end = Math.min(rows, buffer.length); row < end; ++row) body.append(rowOf(row));
    more.hidden = body.rows.length === buffer.length;
    more.textContent = `Show more of the other ${buffer.length - body.rows.length}`;
  };
  more.onclick = () => showUpTo(body.rows.length + 100);
  showUpTo(8);

  const headings = ["Buffer", "Times", "Moved", "Link time", "Why"].map((each) =>
    element("th", { scope: "col" }, each),
  );
  const sum = (/** @type {number[]} */ column) => column.reduce((a, b) => a + b);
  const buffers = buffer.length === 1 ? "1 buffer" : `${buffer.length} buffers`;
  const cost = `${prettyBytes(sum(bytes))} and ${prettyTime(sum(time))} of the link's time`;
  return element(
    "details",
    { className: "refetches", open: true },
    element("summary", {}, `Fetched again (${memory.title}): ${buffers}, with ${cost}`),
    element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body),
    more,
  );
}

/**
 * @param {Viewer} viewer
 * @param {Run} run
 * @param {number} stay
 */
function goToStay(viewer, run, stay) {
  const spot = viewer.layout.placeOfStay(run, stay);
  if (!spot) return;
  viewer.zoomIfTiny(spot);
  viewer.select(spot);
  viewer.canvas.focus({ preventScroll: true });
  viewer.scrollToSelected();
}
