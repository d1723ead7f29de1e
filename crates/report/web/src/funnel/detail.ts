// The opened regions, side by side, on the same scales and in the same colours.

import { group, max, rollup, sort, sum } from "d3-array";
import { bars } from "../charts/bars";
import { columns } from "../charts/columns";
import { eventColours } from "../charts/parts";
import * as format from "../format";
import type { Page } from "../page";
import { type Row, type SegmentRow, total } from "../summary";
import { card, nothing, sideBySide, waiting } from "../ui/card";
import { iconButton } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import { countOf } from "../ui/table";
import { drivers } from "./drivers";
import type { Funnel, Region } from "./model";
import { paths } from "./paths";

const MOST_EVENTS = 10;
const MOST_PATTERNS = 8;

const colourOf = (region: Region) => (region.side === "before" || region.side === "after" ? "outside" : region.side);

/** A lower bound on a number that is too small to show says nothing. */
const atLeast = (bound: string, text: string) => (bound && text.startsWith("<") ? "rare" : bound + text);

/** One list for each region, with the same names in the same order. */
interface Ranking {
  names: string[];
  /** How many there were to choose from. */
  found: number;
  most: number;
  of: (region: Region, name: string) => { total: number; each: number; bound: string };
}

function ranking<R extends SegmentRow>(
  funnel: Funnel,
  open: Region[],
  table: R[],
  read: {
    name: (row: R) => string;
    column: string;
    shown: number;
    weight?: (name: string) => number;
    cutCells: (region: Region) => SegmentRow[];
  },
): Ranking {
  const lists = new Map(open.map((region) => [region, group(funnel.rowsOf(table, region), read.name)]));
  const each = (region: Region, name: string) =>
    total(lists.get(region)?.get(name) ?? [], read.column) / region.attempts;
  const all = new Set([...lists.values()].flatMap((list) => [...list.keys()]));
  const peak = (name: string) => max(open, (region) => each(region, name)) ?? 0;
  const ranks = [...lists].flatMap(([region, list]) =>
    sort(list.keys(), (name) => -each(region, name) * (read.weight?.(name) ?? 1)).map((name, rank) => ({ name, rank })),
  );
  // The regions take turns, so that the busier one does not choose every row.
  const chosen = [...new Set(sort(ranks, ({ rank }) => rank).map(({ name }) => name))].slice(0, read.shown);
  const names = sort(chosen, (name) => -peak(name));
  return {
    names,
    found: all.size,
    most: max(names, peak) ?? 1,
    of(region, name) {
      const rows = lists.get(region)?.get(name) ?? [];
      const listed = new Set(rows.map((row) => funnel.cellOf(row)));
      const isShort = read.cutCells(region).some((row) => !listed.has(funnel.cellOf(row)));
      return { total: total(rows, read.column), each: each(region, name), bound: isShort ? "≥ " : "" };
    },
  };
}

function eventList(funnel: Funnel, region: Region, events: Ranking, colour: (event: string) => string): HTMLElement {
  if (events.names.length === 0) return nothing("No other event happened here.");
  const rows = events.names.map((name) => {
    const { total, each, bound } = events.of(region, name);
    const text = total === 0 && bound ? "rare" : atLeast(bound, format.average(each, events.most));
    const lines: [string, string][] = [
      ["Events", bound + format.count(total)],
      [`For each of the ${funnel.unit}`, text],
    ];
    return { name, value: each, text, swatch: colour(name), tip: { title: name, lines } };
  });
  return bars(`Events: ${region.title}`, rows, events.most, colourOf(region));
}

function patternList(funnel: Funnel, region: Region, patterns: Ranking): HTMLElement {
  if (patterns.names.length === 0) return nothing("No sequence of events is frequent here.");
  const rows = patterns.names.map((key) => {
    const { total, each, bound } = patterns.of(region, key);
    const events = JSON.parse(key) as string[];
    const name = events.map((event) => format.shortened(event, Math.floor(72 / events.length))).join(" → ");
    const text = total === 0 ? "rare" : atLeast(bound, format.percent(each));
    const lines: [string, string][] = [
      [format.capital(funnel.unit), total === 0 ? "too few to be listed" : bound + format.count(total)],
    ];
    return { name, value: each, text, tip: { title: events.join(" → "), lines } };
  });
  return bars(`Patterns: ${region.title}`, rows, patterns.most, colourOf(region));
}

function timeCard(funnel: Funnel, open: Region[]): Child {
  const rowsOf = (region: Region) => (region.side === "went-on" && region.to ? funnel.durationsTo(region.to) : []);
  const timed = open.filter((region) => rowsOf(region).length > 0);
  const binsOf = (region: Region) => rowsOf(region).flatMap((row) => row.histogram);
  const edges = sort(new Map(timed.flatMap(binsOf).map((bin) => [bin.from_seconds, bin.to_seconds])), ([from]) => from);
  const counts = timed.map((region) =>
    rollup(
      binsOf(region),
      (bins) => total(bins, "count"),
      (bin) => bin.from_seconds,
    ),
  );
  const most = max(timed, (region, place) => (max(counts[place]?.values() ?? []) ?? 0) / region.attempts) ?? 1;
  const histogram = (region: Region, place: number) => {
    const stacks = edges.map(([from, to]) => {
      const count = counts[place]?.get(from) ?? 0;
      const title =
        to === null ? `${format.duration(from)} or more` : `${format.duration(from)} to under ${format.duration(to)}`;
      const lines: [string, string][] = [
        [format.capital(funnel.unit), `${format.count(count)} (${format.percent(count / region.attempts)})`],
      ];
      return { label: format.duration(from), values: [count / region.attempts], tip: { title, lines } };
    });
    const [row, ...others] = rowsOf(region);
    const mean = sum(rowsOf(region), (each) => (each.mean_seconds ?? 0) * each.count) / region.attempts;
    const fact = (name: string, seconds: number | null) =>
      h("span", {}, `${name} `, h("b", {}, format.duration(seconds)));
    const quantiles = row &&
      others.length === 0 && [fact("Median", row.median_seconds), fact("90% within", row.p90_seconds)];
    const options = { format: format.percentTick, most, labelsEdges: true, height: 140 };
    return h(
      "div",
      {},
      h(
        "p",
        { class: "facts" },
        timed.length < open.length && h("span", {}, region.title),
        quantiles,
        fact("Mean", mean),
      ),
      columns(`Time: ${region.title}`, stacks, { series: [["went-on", "Share"]], ...options }),
    );
  };
  const note = "Of those who went on. The bins widen to the right.";
  return (
    timed.length > 0 &&
    card({ title: "Time between the steps", note, rows: timed.flatMap(rowsOf) }, sideBySide(timed.map(histogram)))
  );
}

function driverCard(funnel: Funnel, open: Region[]): Child {
  const steps = [...new Set(open.flatMap(({ from, to }) => (from && to ? [to] : [])))];
  const rowsAt = (number: number) =>
    funnel.groups.narrow(funnel.summary.tables.drivers?.filter((row) => row.step === number));
  const note =
    "What sets those who dropped apart, over equal exposure and without the pending. It is association, not cause.";
  const each = steps.map((step) =>
    h("div", {}, steps.length > 1 && h("h3", {}, `Before ${step.brief}`), drivers(funnel, rowsAt(step.number))),
  );
  return (
    steps.length > 0 &&
    card({ title: "Drivers", note, rows: steps.flatMap((step) => rowsAt(step.number)) }, sideBySide(each))
  );
}

function heading(funnel: Funnel, region: Region, place: number, page: Page, close: () => void): HTMLElement {
  const { live } = page;
  const step = region.to ?? region.from;
  const listed = (outcome: "reached" | "dropped" | "pending", words: string) => {
    if (!step) return null;
    const [title, selection] = funnel.usersAt(step, outcome);
    const value = outcome === "reached" ? step.count : step[outcome];
    return (
      value > 0 &&
      h(
        "span",
        {},
        h("b", {}, countOf(value, `${words} in ${region.title}`, live && (() => live.listUsers(title, selection)))),
        ` ${words}`,
      )
    );
  };
  const busy = funnel.busyShare(region);
  const facts = [
    region.side === "dropped"
      ? [listed("dropped", "dropped"), listed("pending", "pending")]
      : listed("reached", funnel.unit),
    busy !== undefined &&
      h("span", {}, h("b", {}, format.percent(busy)), ` did something else ${funnel.reachOf(region)}`),
  ];
  return h(
    "div",
    { class: "region-heading" },
    h("span", { class: `letter ${colourOf(region)}` }, "AB".charAt(place)),
    h("div", {}, h("h2", { title: region.title }, region.title), h("p", { class: "facts" }, facts)),
    iconButton("close", `Close ${region.title}`, close),
  );
}

function contextCards(funnel: Funnel, open: Region[], page: Page): Child {
  const { tables } = funnel.summary;
  const rowsOf = (table: SegmentRow[] | undefined): Row[] => open.flatMap((region) => funnel.rowsOf(table, region));
  if (open.every((region) => funnel.busyShare(region) === 0)) return nothing("No other event happened here.");
  // On a narrow screen the sides are stacked, far from their headings.
  const title = (region: Region) => open.length > 1 && h("h3", { class: "side-title" }, region.title);
  const each = (draw: (region: Region) => Child) =>
    sideBySide(open.map((region) => h("div", {}, title(region), draw(region))));
  const events = ranking(funnel, open, tables.event_counts?.filter((row) => !row.is_other) ?? [], {
    name: (row) => row.event,
    column: "total",
    shown: MOST_EVENTS,
    cutCells: (region) => funnel.rowsOf(tables.event_counts, region).filter((row) => row.is_other),
  });
  const patterns = ranking(funnel, open, tables.patterns?.filter((row) => row.pattern.length > 1) ?? [], {
    name: (row) => JSON.stringify(row.pattern),
    column: "count",
    shown: MOST_PATTERNS,
    // By share alone, every part of a pattern would come before it.
    weight: (key) => (JSON.parse(key) as string[]).length - 1,
    cutCells: (region) => funnel.rowsOf(tables.segments, region).filter((row) => row.empty < row.attempts),
  });
  const colour = eventColours(events.names);
  const pathCard = (direction: "forward" | "backward", title: string, note: string) =>
    tables.paths &&
    card(
      { title, note, rows: rowsOf(tables.paths.filter((row) => row.direction === direction)) },
      each((region) => paths(funnel, region, direction, colour, page.live)),
    );
  const more = events.found > MOST_EVENTS ? ` The ${MOST_EVENTS} commonest; the CSV has more.` : "";
  const promotion = page.live ? ", or its + to make it a step" : "";
  return [
    tables.event_counts &&
      card(
        { title: "Events", note: `The average count of each event here.${more}`, rows: rowsOf(tables.event_counts) },
        each((region) => eventList(funnel, region, events, colour)),
      ),
    pathCard(
      "forward",
      "Forward paths",
      `What came first, then next. Read downwards; click an event to zoom${promotion}.`,
    ),
    pathCard("backward", "Backward paths", "What came last, then before that. Reading downwards goes back in time."),
    tables.patterns &&
      card(
        {
          title: "Frequent patterns",
          note: "The share who did these in order, with or without others between.",
          rows: rowsOf(tables.patterns),
        },
        each((region) => patternList(funnel, region, patterns)),
      ),
  ];
}

export function detail(funnel: Funnel, open: Region[], page: Page, toggle: (region: Region) => void): HTMLElement {
  const { tables } = funnel.summary;
  const headings = open.map((region, place) => heading(funnel, region, place, page, () => toggle(region)));
  const hasContext = tables.segments ?? tables.event_counts ?? tables.paths ?? tables.patterns;
  const advice = page.live
    ? nothing(
        "Attempts that start at every first step overlap. To see their regions, change Attempts start, under More rules.",
      )
    : nothing("To see what happened here, run the funnel with ", h("code", {}, "--context all"), ".");
  return h(
    "div",
    { class: "detail", role: "region", "aria-label": "Opened regions" },
    h("div", { class: "region-headings side-by-side" }, headings),
    page.live?.isPartial
      ? waiting()
      : [
          hasContext ? contextCards(funnel, open, page) : advice,
          tables.drivers && driverCard(funnel, open),
          timeCard(funnel, open),
        ],
  );
}
