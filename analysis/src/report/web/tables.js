// Sorts a table by the column whose heading is pressed.

/** In the smallest unit of their kind. */
const CELL_UNITS = new Map([
  ...["us", "ms", "s"].map((name, power) => /** @type {const} */ ([name, 1000 ** power])),
  ...["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => /** @type {const} */ ([name, 1024 ** power])),
  ...["KB/s", "MB/s", "GB/s", "TB/s"].map((name, power) => /** @type {const} */ ([name, 1000 ** (power + 1)])),
]);

/**
 * The first amount in a cell, such as "3.2 ms", "+4%" or "±12 us". NaN if it starts with none.
 * @param {string} text
 */
function amountIn(text) {
  const [, number, unit] = text.match(/^±?([-+]?[\d.]+(?:e[-+]?\d+)?) ?([\w/]*)/) ?? [];
  return Number(number) * (CELL_UNITS.get(unit) ?? 1);
}

/**
 * Cells without a value go last either way.
 * @param {HTMLTableSectionElement} body
 * @param {HTMLTableCellElement} heading
 * @param {1|-1} direction
 */
function sortRows(body, heading, direction) {
  const words = new Intl.Collator("en", { numeric: true });
  const holdsNumbers = heading.classList.contains("number");
  const keyed = [...body.rows].map((row) => {
    const text = row.cells[heading.cellIndex]?.textContent ?? "";
    const amount = holdsNumbers ? amountIn(text) : NaN;
    return { row, text, amount, isBlank: Number(holdsNumbers ? Number.isNaN(amount) : text === "") };
  });
  keyed.sort((a, b) => a.isBlank - b.isBlank || direction * (a.amount - b.amount || words.compare(a.text, b.text)));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

/** @param {HTMLTableElement} table */
function wireTable(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])];
  if (table.tBodies[0].rows.length < 2) return;
  for (const heading of headings) {
    if (heading.cellIndex > 0 && heading.textContent === "") continue;
    const onclick = () => {
      const isRising = heading.ariaSort !== "ascending";
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = isRising ? "ascending" : "descending";
      sortRows(table.tBodies[0], heading, isRising ? 1 : -1);
    };
    const words = heading.textContent ?? "";
    heading.replaceChildren(element("button", { type: "button", onclick, title: `Sort by ${words || "name"}` }, words));
  }
}
