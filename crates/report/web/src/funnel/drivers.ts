// What sets those who dropped at a step apart from those who went on.

import { max } from "d3-array";
import { scaleLinear } from "d3-scale";
import { chart, mark } from "../charts/chart";
import { box, fitted, label, legend, textWidth } from "../charts/parts";
import type { Tip } from "../charts/tooltip";
import * as format from "../format";
import { valueLabel } from "../groups";
import type { DriverRow } from "../summary";
import { nothing } from "../ui/card";
import { s } from "../ui/dom";
import type { Funnel } from "./model";

const ROW = 32;
const HEAD = 24;
const MOST = 8;

export function drivers(funnel: Funnel, all: DriverRow[]): HTMLElement {
  const strength = (row: DriverRow) => Math.round(1e9 * Math.max(row.difference_low, -row.difference_high));
  const rows = all.toSorted((a, b) => strength(b) - strength(a)).slice(0, MOST);
  if (rows.length === 0) return nothing("No event or property sets the two apart by more than chance would.");
  const nameOf = (row: DriverRow) => {
    const group = funnel.groups.isSum ? ` (in ${funnel.groups.labelOf(funnel.groups.valuesOf(row))})` : "";
    return `${row.name}${row.value === null ? "" : ` = ${valueLabel(row.value)}`}${group}`;
  };
  return chart("Drivers", (offered) => {
    const width = Math.max(offered, 480);
    const left = Math.min(width * 0.34, (max(rows, (row) => textWidth(nameOf(row))) ?? 0) + 36);
    const top = max(rows, (row) => Math.max(row.rate_dropped, row.rate_went_on)) ?? 1;
    const x = scaleLinear([0, top], [left, width - 220]).nice(3);
    const bottom = HEAD + rows.length * ROW;
    const marks = rows.map((row, index) => {
      const y = HEAD + (index + 0.5) * ROW;
      const tip: Tip = {
        title: nameOf(row),
        lines: [
          ["Of those who went on", format.percent(row.rate_went_on)],
          ["Of those who dropped", format.percent(row.rate_dropped)],
          [
            "Difference",
            `${format.points(row.difference)} pts (${format.points(row.difference_low)} to ${format.points(row.difference_high)})`,
          ],
        ],
      };
      return mark(
        { tip },
        box(0, y - ROW / 2 + 1, width, ROW - 2, "hover", 5),
        label(8, y, fitted(nameOf(row), left - 24)),
        s("line", { x1: x(row.rate_went_on), x2: x(row.rate_dropped), y1: y, y2: y, class: "tie" }),
        s("circle", { cx: x(row.rate_went_on), cy: y, r: 5.5, class: "went-on" }),
        box(x(row.rate_dropped) - 5, y - 5, 10, 10, "dropped"),
        label(width - 140, y, format.percent(row.rate_went_on), "end"),
        label(width - 72, y, format.percent(row.rate_dropped), "end"),
        label(width - 8, y, row.lift === null ? "–" : `${format.amount(row.lift)}×`, "strong end"),
      );
    });
    const grid = x
      .ticks(width > 700 ? 5 : 2)
      .map((tick) => [
        s("line", { x1: x(tick), x2: x(tick), y1: HEAD - 4, y2: bottom, class: "grid" }),
        label(x(tick), 9, format.percentTick(tick), "tick middle"),
      ]);
    const titles = (
      [
        [140, "Went on"],
        [72, "Dropped"],
        [8, "Lift"],
      ] as const
    ).map(([inset, text]) => label(width - inset, 9, text, "tick end"));
    const key = legend(
      [
        ["went-on round", "Share of those who went on"],
        ["dropped", "Share of those who dropped"],
      ],
      bottom + 10,
      width,
    );
    return { width, height: bottom + 10 + key.height, parts: [grid, titles, marks, key.parts] };
  });
}
