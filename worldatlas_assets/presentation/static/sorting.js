// A click on a header's button sorts its table by each cell's first line. Cells without a number come last.
document.onclick = ({ target }) => {
  const header = target.closest(".wa-table th:has(button)");
  if (!header) return;
  const byName = header.matches(".wa-name");
  const wasAscending = header.ariaSort ? header.ariaSort === "ascending" : header.matches(".wa-right");
  const sign = wasAscending ? -1 : 1;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = wasAscending ? "descending" : "ascending";

  const text = (row) => row.cells[header.cellIndex].firstChild?.textContent ?? "";
  const number = (row) => sign * parseFloat(text(row).replaceAll(",", ""));
  const compare = byName
    ? (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true })
    : (a, b) => isNaN(number(a)) - isNaN(number(b)) || number(a) - number(b) || 0;
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(compare));
};
