// Groups' rates: side by side with their intervals, and over time.

import { max, rollup, sort } from "d3-array";
import { scaleLinear } from "d3-scale";
import * as format from "../format";
import type { Group, Groups } from "../groups";
import { type Period, type Row, numberIn, ratio, total } from "../summary";
import { card } from "../ui/card";
import { type Child, s } from "../ui/dom";
import { chart, mark } from "./chart";
import { lines } from "./lines";
import { SERIES_COLOURS, box, fitted, label, textWidth } from "./parts";

/** One group's rate, with the intervals that the engine gave it. */
export interface Rate extends Row {
  hits: number;
  units: number;
  pending: number;
  low: number | null;
  high: number | null;
}

export type Rates = [Group, Rate][];

const ROW = 36;
const HEAD = 26;
const MOST_GROUPS = 30;

const range = (low: number, high: number) => `${format.percent(low)} to ${format.percent(high)}`;
const share = (rate: Rate) => `${format.count(rate.hits)} of ${format.count(rate.units)}`;

function difference(rate: Rate) {
  const [value, low, high] = ["difference", "difference_low", "difference_high"].map((name) => numberIn(rate, name));
  if (value == null || low == null || high == null) return undefined;
  const interval = `${format.points(low)} to ${format.points(high)}`;
  return { text: `${format.points(value)} pts`, interval, isClear: low > 0 || high < 0 };
}

function intervals(rates: Rates, groups: Groups, baseline: string | undefined): HTMLElement {
  const isCompared = rates.some(([, rate]) => difference(rate));
  return chart("Rate by group", (offered) => {
    const width = Math.max(offered, isCompared ? 720 : 520);
    const left = Math.min(width * 0.25, (max(rates, ([group]) => textWidth(group.label)) ?? 0) + 32);
    const [rateAt, shareAt] = [width - (isCompared ? 340 : 150), width - (isCompared ? 200 : 8)];
    const top = max(rates, ([, rate]) => rate.high ?? ratio(rate.hits, rate.units) ?? 0) || 1;
    const x = scaleLinear([0, top], [left, rateAt - 76]).nice(4);
    const height = HEAD + rates.length * ROW;
    const rows = rates.map(([group, rate], index) => {
      const y = HEAD + (index + 0.5) * ROW;
      const { low, high } = rate;
      const [value, gap] = [ratio(rate.hits, rate.units), difference(rate)];
      const hasInterval = low !== null && high !== null;
      const isChoice = groups.all.some((each) => each.key === group.key);
      const tip = {
        title: group.label,
        lines: [
          ["Rate", `${format.percent(value)} (${share(rate)})`],
          hasInterval && ["95% interval", range(low, high)],
          rate.pending > 0 && ["Still pending", format.count(rate.pending)],
          gap !== undefined && ["Against the baseline", `${gap.text} (${gap.interval})`],
        ] satisfies ([string, string] | false)[],
        hint: isChoice && "Click to show this group alone",
      };
      return mark(
        { tip, act: isChoice ? () => groups.choose(group) : undefined, key: `rate ${group.key}` },
        box(0, y - ROW / 2 + 1, width, ROW - 2, group.key === groups.chosen?.key ? "hover on" : "hover", 5),
        label(8, y, fitted(group.label, left - 20)),
        box(left, y - 9, x(value ?? 0) - left, 18, "went-on half", 3),
        hasInterval && s("path", { class: "whisker", d: `M${x(low)},${y - 4}v8m0,-4H${x(high)}m0,-4v8` }),
        label(rateAt, y, format.percent(value), "strong end"),
        label(shareAt, y, share(rate), "soft end"),
        gap && label(width - 104, y, gap.text, gap.isClear ? "strong end" : "soft end"),
        isCompared &&
          label(
            width - 8,
            y,
            gap?.interval ??
              (group.values.some((own) => JSON.stringify(own).replaceAll('"', "") === baseline) ? "baseline" : "–"),
            "soft end",
          ),
      );
    });
    const grid = x
      .ticks(4)
      .map((tick) => [
        s("line", { x1: x(tick), x2: x(tick), y1: HEAD - 4, y2: height, class: tick === 0 ? "axis" : "grid" }),
        label(x(tick), 10, format.percentTick(tick), "tick middle"),
      ]);
    const titles = [
      label(rateAt, 10, "Rate", "tick end"),
      label(shareAt, 10, "Count", "tick end"),
      isCompared && [
        label(width - 104, 10, "Difference", "tick end"),
        label(width - 8, 10, "95% interval", "tick end"),
      ],
    ];
    return { width, height, parts: [grid, titles, rows] };
  });
}

/** Each `--by` group's rates, one for each period of `--per`. */
function byGroup(rates: Rates, groups: Groups): [Group, Rates][] {
  const flat = rates.map(([group], index) => ({
    ...Object.fromEntries(groups.columns.map((column, place) => [column, group.values[place] ?? null])),
    _index: index,
  }));
  return groups
    .split(flat, groups.byColumns.length)
    .map(([group, rows]) => [group, rows.flatMap((row) => rates.slice(row._index, row._index + 1))]);
}

function added(rates: Rates): Rate {
  const rows = rates.map(([, rate]) => rate);
  // Periods can share users, so their sum has no honest interval.
  const sum = {
    hits: total(rows, "hits"),
    units: total(rows, "units"),
    pending: total(rows, "pending"),
    low: null,
    high: null,
  };
  return rows.length === 1 && rows[0] ? rows[0] : sum;
}

/** The largest so many, in their own order. */
export function largest<T>(items: T[], most: number, size: (item: T) => number): T[] {
  const kept = new Set(sort(items, (item) => -size(item)).slice(0, most));
  return items.filter((item) => kept.has(item));
}

/** Every period from the first date to the last, so that a gap shows as one. */
function calendar(dates: string[], period: Period): string[] {
  const [all, last] = [new Set(dates), max(dates) ?? ""];
  const at = new Date(sort(dates)[0] ?? "");
  while (!Number.isNaN(at.getTime()) && at.toISOString().slice(0, 10) < last && all.size < 5000) {
    all.add(at.toISOString().slice(0, 10));
    if (period === "month") at.setUTCMonth(at.getUTCMonth() + 1);
    else at.setUTCDate(at.getUTCDate() + (period === "week" ? 7 : 1));
  }
  return sort(all);
}

export function dateAxis(dates: string[], period: Period) {
  const spansYears = dates[0]?.slice(0, 4) !== dates.at(-1)?.slice(0, 4);
  return {
    labels: dates.map((date) => format.date(date, period, spansYears)),
    titles: dates.map((date) => `${period === "week" ? "Week of " : ""}${format.date(date, period)}`),
  };
}

function overTime(parts: [Group, Rates][], period: Period): HTMLElement {
  const dateOf = ([group]: Rates[number]) => group.values.at(-1) as string;
  const dates = calendar(
    parts.flatMap(([, rates]) => rates.map(dateOf)),
    period,
  );
  const series = parts.map(([group, rates]) => {
    const byDate = rollup(rates, added, dateOf);
    const points = dates.map((date) => {
      const rate = byDate.get(date);
      if (!rate?.units) return undefined;
      const [value, pending] = [
        rate.hits / rate.units,
        rate.pending > 0 ? `, ${format.count(rate.pending)} pending` : "",
      ];
      const interval =
        rate.low === null || rate.high === null ? undefined : ([rate.low, rate.high] as [number, number]);
      return {
        value,
        text: `${format.percent(value)} (${share(rate)}${pending})`,
        intervalText: interval && range(...interval),
        interval,
        isUnsettled: rate.pending > 0,
      };
    });
    return { name: group.label, points };
  });
  const unsettled = "Some are still pending, so it may rise";
  return lines("Rate over time", series, { ...dateAxis(dates, period), format: format.percentTick, unsettled });
}

interface Options {
  /** What the rate is of, such as "Conversion". */
  name: string;
  meaning: () => Child;
  period: Period | undefined;
  compare: string | undefined;
  rows: Row[];
  controls?: () => Child;
}

export function rateCards(
  rates: Rates,
  groups: Groups,
  { name, meaning, period, compare, rows, controls }: Options,
): Child {
  const parts = byGroup(rates, groups).filter(([, own]) => added(own).units > 0);
  const within = (most: number) => largest(parts, most, ([, own]) => added(own).units);
  const cut = (most: number) => parts.length > most && ` The ${most} largest of ${format.count(parts.length)} groups.`;
  const baseline = compare?.slice(compare.indexOf("=") + 1);
  const spread = period ? ` All ${period}s are added up.` : " Whiskers are 95% intervals.";
  return [
    groups.byColumns.length > 0 &&
      parts.length > 0 &&
      card(
        {
          title: `${name} by ${groups.byColumns.join(" and ")}`,
          note: [meaning(), spread, cut(MOST_GROUPS)],
          rows,
          controls: controls?.(),
        },
        intervals(
          within(MOST_GROUPS).map(([group, own]) => [group, added(own)]),
          groups,
          baseline,
        ),
      ),
    period &&
      parts.length > 0 &&
      card(
        {
          title: `${name} over time`,
          note: [meaning(), ` By the ${period} of entry, with 95% intervals.`, cut(SERIES_COLOURS)],
          rows,
          controls: groups.byColumns.length === 0 && controls?.(),
        },
        overTime(within(SERIES_COLOURS), period),
      ),
  ];
}
