// Labels, legends, axes and colours.

import type { ScaleLinear } from "d3-scale";
import { shortened } from "../format";
import { type Child, s } from "../ui/dom";

const ruler = document.createElement("canvas").getContext("2d");
/** No label has room for more, so longer names need no measuring. */
const LONGEST_LABEL = 200;

export function textWidth(text: string, size = 12, weight = 500): number {
  if (!ruler) return text.length * size * 0.6;
  ruler.font = `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text.slice(0, LONGEST_LABEL)).width;
}

export function fitted(text: string, room: number, size = 12, weight = 500): string {
  if (text.length <= LONGEST_LABEL && textWidth(text, size, weight) <= room) return text;
  for (let most = Math.min(text.length, Math.floor(room / (size * 0.4))); most >= 4; most--) {
    const cut = shortened(text, most);
    if (textWidth(cut, size, weight) <= room) return cut;
  }
  return "";
}

/** Text that is centred on `y`. */
export function label(x: number, y: number, text: Child, kind = ""): SVGElement {
  return s("text", { x, y, dy: "0.35em", class: kind || null }, text);
}

export function box(x: number, y: number, width: number, height: number, kind: string, rx = 2): SVGElement {
  return s("rect", { x, y, width: Math.max(width, 0), height: Math.max(height, 0), rx, class: kind });
}

/** Swatches and names, in as many lines as they need. */
export function legend(items: [kind: string, name: string][], top: number, width: number) {
  let [x, y] = [0, top + 8];
  const parts = items.map(([kind, name]) => {
    const text = fitted(name, Math.min(260, width - 20));
    const size = textWidth(text) + 36;
    if (x > 0 && x + size - 18 > width) [x, y] = [0, y + 20];
    x += size;
    return [box(x - size, y - 5.5, 11, 11, kind, 3), label(x - size + 17, y, text, "soft")];
  });
  return { parts, height: items.length > 0 ? y + 12 - top : 0 };
}

export function valueAxis(
  y: ScaleLinear<number, number>,
  left: number,
  right: number,
  format: (value: number) => string,
  areWhole = false,
) {
  const ticks = y.ticks(4).filter((tick) => !areWhole || Number.isInteger(tick));
  return ticks.map((tick) => [
    s("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), class: tick === 0 ? "axis" : "grid" }),
    label(left - 8, y(tick), format(tick), "tick end"),
  ]);
}

/** As many of the labels as fit, evenly spaced. */
export function bottomAxis(labels: string[], x: (index: number) => number, y: number, width: number): Child[] {
  const widest = labels.reduce((most, text) => (text.length > most.length ? text : most), "");
  const spacing = labels.length > 1 ? x(1) - x(0) : width;
  const every = Math.ceil((textWidth(widest, 11) + 14) / spacing);
  const fits = (text: string, index: number) => index % every === 0 && x(index) + textWidth(text, 11) / 2 <= width;
  return labels.map((text, index) => fits(text, index) && label(x(index), y + 14, text, "tick middle"));
}

export const SERIES_COLOURS = 7;
const EVENT_COLOURS = 8;

/** Gives the first events a colour each, and the rest grey. */
export function eventColours(commonestFirst: string[]): (event: string) => string {
  const own = new Map(commonestFirst.slice(0, EVENT_COLOURS).map((event, index) => [event, `event-${index}`]));
  return (event) => own.get(event) ?? "event-rest";
}
