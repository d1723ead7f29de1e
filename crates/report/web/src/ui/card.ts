// The blocks that a view is laid out in.

import type { Row } from "../summary";
import { button, icon } from "./controls";
import { type Child, h } from "./dom";
import { downloadCsv, downloadSvg } from "./download";

interface Card {
  title: string;
  note?: Child;
  controls?: Child;
  /** What its CSV holds. */
  rows?: Row[];
}

export function card({ title, note, controls, rows }: Card, ...body: Child[]): HTMLElement {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  const tools = h("div", { class: "tools" }, controls);
  const heading = h("div", {}, h("h2", {}, title), note ? h("p", { class: "note" }, note) : null);
  const element = h("section", { class: "card", "aria-label": title }, h("header", {}, heading, tools), body);
  const offer = (format: string, act: () => void) => {
    const attributes = { class: "button quiet save", "aria-label": `Download ${title} as ${format}` };
    tools.append(button([icon("download"), format], act, attributes));
  };
  if (rows?.length) offer("CSV", () => downloadCsv(name, rows));
  if (element.querySelector(".chart")) offer("SVG", () => downloadSvg(name, element));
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

export interface Figure {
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
