// A table that shows its first rows, and more on request.

import { count } from "../format";
import { button } from "./controls";
import { type Child, h } from "./dom";

export interface Column<R> {
  title: string;
  cell: (row: R) => Child;
  isText?: boolean;
}

const MORE_ROWS = 200;

export function table<R>(rows: R[], wanted: (Column<R> | false)[], first = 20): HTMLElement {
  const columns = wanted.filter((column) => column !== false);
  const kind = (column: Column<R>) => (column.isText ? "text" : "number");
  const head = h(
    "tr",
    {},
    columns.map((column) => h("th", { scope: "col", class: kind(column) }, column.title)),
  );
  const body = h("tbody");
  const more = button("", () => show(MORE_ROWS), { class: "button quiet more" });
  function show(further: number) {
    for (const row of rows.slice(body.rows.length, body.rows.length + further)) {
      body.append(
        h(
          "tr",
          {},
          columns.map((column) => h("td", { class: kind(column) }, column.cell(row))),
        ),
      );
    }
    more.textContent = `Show ${count(Math.min(MORE_ROWS, rows.length - body.rows.length))} more`;
    more.hidden = body.rows.length === rows.length;
  }
  show(first);
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), body), more);
}

/** A number that, in the explorer, lists its users. */
export function countOf(value: number, label: string, list: (() => void) | undefined): Child {
  if (!list || value === 0) return count(value);
  return button(count(value), list, {
    class: "link",
    title: "List these users",
    "aria-label": `${count(value)} ${label}`,
    "data-key": label,
  });
}
