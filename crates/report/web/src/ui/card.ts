// The blocks that a view is laid out in.

import type { Row } from "../summary";
import { button, icon } from "./controls";
import { type Child, h } from "./dom";
import { downloadCsv, downloadSvg, fileName } from "./download";
import { exactTable } from "./table";

export interface Card {
  title: string;
  /** The group that it is about, which its title and its downloads name. */
  scope?: string | undefined;
  note?: Child;
  controls?: Child;
  /** Its exact values, which it shows as a table and saves as CSV. */
  rows?: Row[];
}

export function card({ title, scope, note, controls, rows = [] }: Card, ...body: Child[]): HTMLElement {
  const whole = scope ? `${title}, ${scope}` : title;
  const tools = h("div", { class: "tools" }, controls);
  const name = h("h2", {}, title, scope && [" ", h("bdi", { class: "pill" }, scope)]);
  const heading = h("div", {}, name, note ? h("p", { class: "note" }, note) : null);
  const element = h("section", { class: "card", "aria-label": title }, h("header", {}, heading, tools), body);
  const offer = (format: string, act: () => void) => {
    const attributes = { class: "button quiet save", "aria-label": `Download ${title} as ${format}` };
    tools.append(button([icon("download"), format], act, attributes));
  };
  const hasChart = element.querySelector(".chart") !== null;
  if (hasChart && rows.length > 0) tools.append(valuesButton(element, title, rows));
  if (rows.length > 0) offer("CSV", () => downloadCsv(fileName(whole), rows));
  if (hasChart) offer("SVG", () => downloadSvg(whole, element));
  return element;
}

function valuesButton(within: HTMLElement, title: string, rows: Row[]): HTMLElement {
  let table: HTMLElement | undefined;
  const toggle = () => {
    table?.remove();
    table = table ? undefined : within.appendChild(exactTable(rows));
    element.ariaExpanded = String(table !== undefined);
    table?.scrollIntoView({ block: "nearest" });
  };
  const attributes = { class: "button quiet save", "aria-label": `Values of ${title}`, "aria-expanded": "false" };
  const element = button([icon("table"), "Values"], toggle, attributes);
  return element;
}
export function sideBySide(...parts: Child[]): HTMLElement {
  return h("div", { class: "side-by-side" }, parts);
}

export function nothing(...words: Child[]): HTMLElement {
  return h("p", { class: "nothing" }, words);
}

export function waiting(): HTMLElement {
  return h("div", { class: "waiting", role: "status" }, "Working out the detail…");
}

interface Figure {
  label: string;
  value: Child;
  note?: Child;
}

/** The few numbers that answer the question. */
export function figures(...each: (Figure | false)[]): HTMLElement {
  const one = ({ label, value, note }: Figure) =>
    h("div", {}, h("dt", {}, label), h("dd", { class: "value" }, value), h("dd", { class: "note" }, note));
  return h(
    "dl",
    { class: "figures" },
    each.map((figure) => figure && one(figure)),
  );
}
