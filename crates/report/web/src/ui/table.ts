// A table that shows its first rows, and more on request.

import { count } from "../format";
import type { Json, Row } from "../summary";
import { button } from "./controls";
import { type Child, h } from "./dom";

interface Column<R> {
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

/** Rows as the engine gave them, with nothing rounded. */
export function exactTable(rows: Row[]): HTMLElement {
  const text = (value: Json | undefined) =>
    typeof value === "string" ? value : value == null ? "–" : JSON.stringify(value);
  const columns = Object.keys(rows[0] ?? {}).map((title) => ({
    title,
    isText: rows.some((row) => row[title] !== null && typeof row[title] !== "number"),
    cell: (row: Row) => text(row[title]),
  }));
  const element = table(rows, columns);
  element.classList.add("exact");
  return element;
}

/** A number that, in the explorer, lists its users. */
export function listing(text: string, label: string, list: (() => void) | undefined): Child {
  const attributes = { class: "link", title: "List these users", "aria-label": `${text} ${label}`, "data-key": label };
  return list ? button(text, list, attributes) : text;
}

export const countOf = (value: number, label: string, list: (() => void) | undefined): Child =>
  listing(count(value), label, value === 0 ? undefined : list);
