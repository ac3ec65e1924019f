// Pointing, dragging, pinching and the wheel.

/** @param {Viewer} viewer */
function wirePointer(viewer) {
  const { canvas } = viewer;
  const tip = part(viewer.figure, ".tip", HTMLElement);
  const left = () => viewer.scene().left;
  const plotWidth = () => canvas.clientWidth - left() - RIGHT;
  const perPixel = () => (viewer.view.until - viewer.view.from) / plotWidth();
  const timeAt = (/** @type {MouseEvent} */ event) => viewer.view.from + (event.offsetX - left()) * perPixel();
  const spotAt = (/** @type {MouseEvent} */ event) =>
    event.offsetX < left() ? undefined : viewer.layout.spotAt(timeAt(event), event.offsetY, 2 * perPixel());

  /** @param {MouseEvent} [event] */
  function hover(event) {
    viewer.hovered = event && spotAt(event);
    viewer.redraw();
    tip.hidden = !viewer.hovered;
    if (!event || !viewer.hovered) return;
    tip.textContent = viewer.layout.describe(viewer.hovered).join("\n");
    const fitsRight = event.offsetX + 24 + tip.offsetWidth <= canvas.clientWidth;
    tip.style.left = `${Math.max(0, fitsRight ? event.offsetX + 24 : event.offsetX - 24 - tip.offsetWidth)}px`;
    tip.style.top = `${event.offsetY + 16}px`;
  }

  /** @type {Map<number, MouseEvent>} The last event of each pointer that is down. */
  const held = new Map();
  let hasMoved = false;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    hasMoved = held.set(event.pointerId, event).size > 1;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const before = held.get(event.pointerId);
    if (!before) return hover(event);
    if (!hasMoved && Math.abs(event.clientX - before.clientX) < 4) return;
    const other = [...held.values()].find((each) => each !== before);
    const gapTo = (/** @type {MouseEvent} */ a, /** @type {MouseEvent} */ b) =>
      Math.max(20, Math.abs(a.clientX - b.clientX));
    if (other) viewer.zoom(gapTo(before, other) / gapTo(event, other), timeAt(other));
    else viewer.pan((before.clientX - event.clientX) / plotWidth());
    held.set(event.pointerId, event);
    hasMoved = true;
    hover();
  };
  canvas.onpointerup = (event) => {
    if (held.delete(event.pointerId) && !hasMoved) viewer.select(spotAt(event));
  };
  canvas.onpointercancel = (event) => held.delete(event.pointerId);
  canvas.onpointerleave = () => hover();
  canvas.ondblclick = (event) => {
    const spot = spotAt(event);
    if (spot) viewer.zoomTo(spot);
    else viewer.zoom(0.5, timeAt(event));
    hover();
  };
  canvas.onwheel = (event) => {
    const lines = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    // A reader who scrolls the page past a figure must not be caught by it.
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewer.pan((lines * event.deltaX) / plotWidth());
    else if (event.ctrlKey || event.metaKey || document.activeElement === canvas)
      viewer.zoom(Math.exp((lines * event.deltaY) / 300), timeAt(event));
    else return;
    event.preventDefault();
    hover();
  };
}
