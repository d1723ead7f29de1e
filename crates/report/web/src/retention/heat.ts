// Cohorts by periods, as a heat map. Cells that have not ended are striped.

import { group, max, min } from "d3-array";
import { chart, mark } from "../charts/chart";
import { box, label, legend, textWidth } from "../charts/parts";
import type { Tip } from "../charts/tooltip";
import * as format from "../format";
import type { Groups } from "../groups";
import type { Page } from "../page";
import { type CurveRow, type Summary, numberIn, ratio, total } from "../summary";
import { card } from "../ui/card";
import { choice } from "../ui/controls";
import type { Child } from "../ui/dom";
import { type Measure, RATE } from "./measures";

const ROW = 28;
const HEAD = 44;
const LEFT = 164;
const COHORTS_SHOWN = 40;
const PERIODS_SHOWN = 120;

export function periodLabel(row: CurveRow | undefined): string {
  const last = numberIn(row, "last_period");
  return last === null || last === row?.period ? String(row?.period) : `${row?.period}–${last}`;
}

/** A page of a long list, and the control that turns it. */
function paged<T>(
  items: T[],
  size: number,
  key: string,
  name: (item: T | undefined) => string,
  page: Page,
): [T[], Child] {
  const starts = items.flatMap((_, index) => (index % size === 0 ? [index] : []));
  const start = starts.find((each) => String(each) === page.get(key)) ?? 0;
  const options = starts.map((each): [string, string] => [
    String(each),
    `${name(items[each])} to ${name(items.slice(each, each + size).at(-1))}`,
  ]);
  const control =
    starts.length > 1 && choice(format.capital(key), options, String(start), (value) => page.set(key, value));
  return [items.slice(start, start + size), control];
}

export function heatCard(summary: Summary, groups: Groups, measure: Measure, page: Page, controls: Child): HTMLElement {
  const { live } = page;
  const period = summary.settings.period ?? "day";
  const cells = groups.narrow(summary.tables.cells);
  const byCohort = [
    ...group(
      cells,
      (cell) => cell.cohort,
      (cell) => cell.period,
    ),
  ].sort(([a], [b]) => (a < b ? -1 : 1));
  const isCut = groups.columns.length === 0 && summary.cut?.includes("cells");
  const byPeriod = [...group(cells, (cell) => cell.period)].sort(([a], [b]) => a - b);
  const [cohorts, cohortPager] = paged(
    byCohort,
    COHORTS_SHOWN,
    "cohorts",
    (item) => format.date(item?.[0] ?? "", period),
    page,
  );
  const [periods, periodPager] = paged(byPeriod, PERIODS_SHOWN, "periods", (item) => `${period} ${item?.[0]}`, page);
  const curve = group(groups.narrow(summary.tables.curve), (row) => row.period);

  // Period 0 is everyone, and would leave all other cells pale.
  const values = byCohort.flatMap(([, row]) =>
    [...row].flatMap(([number, own]) => (number > 0 ? [measure.of(own) ?? 0] : [])),
  );
  const [least, most] = [Math.min(0, min(values) ?? 0), max(values) || 1];

  function cell(
    rows: CurveRow[] | undefined,
    x: number,
    y: number,
    width: number,
    title: string,
    cohort?: string,
  ): Child {
    const [first] = rows ?? [];
    if (!rows || !first) return null;
    const value = measure.of(rows);
    const heat = Math.min(1, ((value ?? least) - least) / (most - least));
    const isOpen = rows.some((row) => row.complete === false);
    const [retained, size] = [total(rows, "retained"), total(rows, "size")];
    const heading = `${title}, ${period} ${periodLabel(first)}`;
    const selection = {
      of: "cell",
      cohort: cohort ?? "",
      period: first.period,
      group: groups.chosen?.values ?? null,
    } as const;
    const act = live && cohort && retained > 0 ? () => live.listUsers(`Retained: ${heading}`, selection) : undefined;
    const tip: Tip = {
      title: heading,
      lines: [
        ["Retained", `${format.count(retained)} of ${format.count(size)} (${format.percent(ratio(retained, size))})`],
        "retained_low" in first && [
          "95% bounds",
          `${format.count(total(rows, "retained_low"))} to ${format.count(total(rows, "retained_high"))}`,
        ],
        measure.isMetric && [measure.name, measure.format(value)],
        isOpen && ["Not finished yet", "it may rise"],
      ],
      hint: act ? "Click to list these users" : false,
    };
    const shape = (kind: string) => box(x + 1, y + 1, width - 2, ROW - 2, kind, 3);
    const isEveryone = measure === RATE && first.period === 0 && value === 1;
    const fill = shape(isEveryone ? "cell everyone" : "cell heat");
    // The middle of the scale is skipped, as neither dark nor light text can be read on it.
    const scaled = heat < 0.7 ? 0.05 + heat * 0.72 : 0.8 + (heat - 0.7) * 0.66;
    const opacity = isEveryone ? 0.14 : isOpen ? 0.04 + heat * 0.26 : scaled;
    fill.style.fillOpacity = String(opacity);
    const text = width < 44 ? measure.brief(value) : measure.format(value);
    const ink = opacity > 0.7 ? "on-heat" : value ? "" : "soft";
    return mark(
      { tip, act, key: `cell ${title} ${first.period}` },
      fill,
      isOpen && shape("striped faint"),
      label(x + width / 2, y + ROW / 2, text, `small middle ${ink}`),
    );
  }

  const drawn = chart("Cohorts", (offered) => {
    const widest = Math.max(textWidth(measure.brief(most), 11), textWidth(periodLabel(periods.at(-1)?.[1][0]), 11));
    const column = Math.max(widest + 7, 30, Math.min(128, (offered - LEFT) / periods.length));
    const x = (place: number) => LEFT + place * column;
    const line = (
      y: number,
      title: string,
      size: number | null,
      rowsAt: (period: number) => CurveRow[] | undefined,
      cohort?: string,
    ) => [
      label(0, y + ROW / 2, title, cohort ? "" : "strong"),
      label(LEFT - 12, y + ROW / 2, format.count(size), cohort ? "soft end" : "strong end"),
      periods.map(([number], place) => cell(rowsAt(number), x(place), y, column, title, cohort)),
    ];
    const sizeOf = (row: Map<number, CurveRow[]>) => total([...row.values()][0] ?? [], "size");
    const everyone = byCohort.reduce((sum, [, row]) => sum + sizeOf(row), 0);
    const bottom = HEAD + (cohorts.length + 1) * ROW + 18;
    const key = legend(
      cells.some((each) => !each.complete)
        ? [["striped outlined", "Not finished yet, and left out of All cohorts"]]
        : [],
      bottom,
      offered,
    );
    const parts = [
      label(0, HEAD - 12, "Cohort", "tick"),
      label(LEFT - 12, HEAD - 12, "Users", "tick end"),
      label(LEFT + 1, 9, `${format.capital(period)}s since the start`, "tick"),
      periods.map(([, rows], place) => label(x(place + 0.5), HEAD - 12, periodLabel(rows[0]), "tick middle")),
      line(HEAD, "All cohorts", isCut ? null : everyone, (number) => curve.get(number)),
      cohorts.map(([date, row], place) =>
        line(HEAD + (place + 1) * ROW + 8, format.date(date, period), sizeOf(row), (number) => row.get(number), date),
      ),
      key.parts,
    ];
    return { width: Math.max(offered, Math.floor(x(periods.length))), height: bottom + key.height, parts };
  });
  const note = `Users by the ${period} in which they started.${summary.settings.approx ? " Counts are estimates." : ""}`;
  return card(
    { title: "Cohorts", note, controls: [cohortPager, periodPager, controls], rows: summary.tables.cells ?? [] },
    drawn,
  );
}
