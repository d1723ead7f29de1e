// A pattern's page.

import { group, max, sort } from "d3-array";
import { bars } from "../charts/bars";
import { chart, mark } from "../charts/chart";
import { box, label } from "../charts/parts";
import { type Rates, rateCards } from "../charts/rates";
import * as format from "../format";
import { Groups } from "../groups";
import type { Page } from "../page";
import { type FlowRow, type Row, type Summary, numberIn, ratio, total } from "../summary";
import { card, figures, nothing, sideBySide, waiting } from "../ui/card";
import { switcher } from "../ui/controls";
import { type Child, chip, h, joined } from "../ui/dom";
import { countOf, table } from "../ui/table";
import { type Route, routeSankey } from "./sankey";

const ROUTES_DRAWN = 14;
const MOST_BARS = 8;
const STOPS: Record<string, string> = {
  end: "nothing followed",
  gap: "the time between two events ran out",
  within: "the window ran out",
  next_flow: "a complete flow began",
  event: "followed by",
};

interface Scene {
  summary: Summary;
  groups: Groups;
  page: Page;
  /** Complete, and incomplete if it was asked for. */
  sides: boolean[];
  flowsOn: (complete: boolean) => number;
}

const sideName = (complete: boolean) => (complete ? "Complete" : "Incomplete");
const colourOf = (complete: boolean) => (complete ? "went-on" : "dropped");
const outcome = (complete: boolean) =>
  h("span", { class: "unbroken" }, h("span", { class: `swatch ${colourOf(complete)}` }), sideName(complete));

function headline({ summary, groups, page: { live }, sides, flowsOn }: Scene): HTMLElement {
  const rows = groups.narrow(summary.tables.flow_counts);
  const side = (complete: boolean) => {
    const title = `${sideName(complete)} flows`;
    const list =
      live &&
      (() =>
        live.listUsers(`Users with ${title.toLowerCase()}`, {
          of: "flows",
          complete,
          group: groups.chosen?.values ?? null,
        }));
    const users = total(rows, complete ? "users_complete" : "users_incomplete");
    return {
      label: title,
      value: countOf(flowsOn(complete), title.toLowerCase(), list),
      note: `by ${format.plural(users, "users")}`,
    };
  };
  const [users, started] = [total(rows, "users"), flowsOn(true) + flowsOn(false)];
  return figures(
    ...sides.map(side),
    sides.length > 1 && {
      label: "Completion",
      value: format.percent(ratio(flowsOn(true), started)),
      note: `of ${format.plural(started, "flows")} begun`,
    },
    {
      label: "Users with a complete flow",
      value: format.percent(ratio(total(rows, "users_complete"), users)),
      note: `of ${format.plural(users, "users")}${groups.isSum ? `, ${groups.nouns} added up` : ""}`,
    },
  );
}

function outcomeCard({ summary, flowsOn }: Scene): HTMLElement {
  const all = flowsOn(true) + flowsOn(false);
  const drawn = chart("Complete against incomplete", (width) => {
    const split = (width * flowsOn(true)) / all;
    const parts = [true, false].map((complete) => {
      const words = `${format.count(flowsOn(complete))} (${format.percent(flowsOn(complete) / all)})`;
      return mark(
        { tip: { title: sideName(complete), lines: [["Flows", words]] } },
        box(complete ? 0 : split + 1, 22, (complete ? split : width - split) - 1, 22, `cell ${colourOf(complete)}`, 4),
        label(complete ? 0 : width, 8, `${sideName(complete)} ${words}`, complete ? "strong" : "strong end"),
      );
    });
    return { height: 46, parts };
  });
  const note = "An incomplete flow began the pattern and did not finish it, which need not mean that it was abandoned.";
  return card({ title: "Complete against incomplete", note, rows: summary.tables.flow_counts ?? [] }, drawn);
}

function routeCards({ summary, groups, page, sides, flowsOn }: Scene): Child {
  const wanted = sides.filter((complete) => [null, String(complete)].includes(page.get("routes")));
  const rows = groups.narrow(summary.tables.routes);
  const routes = [...group(rows, (row) => JSON.stringify([row.complete, row.route])).values()].map((same): Route => ({
    events: same[0]?.route ?? [],
    complete: same[0]?.complete ?? true,
    flows: total(same, "flows"),
  }));
  if (routes.length === 0) return null;
  const ranked = sort(
    routes.filter((route) => wanted.includes(route.complete) && route.events.length > 0),
    (route) => -route.flows,
  );
  const found = wanted.map((complete) => ranked.filter((route) => route.complete === complete));
  const drawn = found.flatMap((own) => own.slice(0, ROUTES_DRAWN / found.filter((each) => each.length > 0).length));
  const covered = ratio(
    drawn.reduce((sum, route) => sum + route.flows, 0),
    wanted.reduce((sum, complete) => sum + flowsOn(complete), 0),
  );
  const options: [string, string][] = [
    ["", "Both"],
    ["true", "Complete"],
    ["false", "Incomplete"],
  ];
  const controls =
    sides.length > 1 &&
    switcher("Routes of", options, page.get("routes") ?? "", (value) => page.set("routes", value || null));
  const note = `The commonest ${format.plural(drawn.length, "routes")}, which cover ${format.percent(covered)} of these flows. A + marks a loop.`;
  const list = table(
    ranked,
    [
      {
        title: "Route",
        isText: true,
        cell: (route) =>
          h(
            "span",
            { class: "route" },
            joined(route.events.slice(0, 40).map(chip), " → "),
            route.events.length > 40 && " …",
          ),
      },
      sides.length > 1 && { title: "Outcome", isText: true, cell: (route) => outcome(route.complete) },
      { title: "Flows", cell: (route) => format.count(route.flows) },
      { title: "Share", cell: (route) => format.percent(ratio(route.flows, flowsOn(true) + flowsOn(false))) },
    ],
    6,
  );
  return card(
    { title: "Routes", note, controls, rows: summary.tables.routes ?? [] },
    drawn.length > 0 ? [routeSankey(drawn), list] : nothing("There are no such flows."),
  );
}

/** The commonest values of something, as shares of the flows on one side. */
function ranked<R extends Row>(
  title: string,
  rows: R[],
  name: (row: R) => string,
  complete: boolean,
  scene: Scene,
): Child {
  const all = scene.flowsOn(complete);
  const totals = [...group(scene.groups.narrow(rows), name)].map(([key, same]) => [key, total(same, "flows")] as const);
  const list = sort(totals, ([, flows]) => -flows)
    .slice(0, MOST_BARS)
    .map(([key, flows]) => {
      const lines: [string, string][] = [
        [`${sideName(complete)} flows`, `${format.count(flows)} of ${format.count(all)}`],
      ];
      return { name: key, value: flows / all, text: format.percent(flows / all), tip: { title: key, lines } };
    });
  return list.length > 0 && bars(title, list, max(list, (bar) => bar.value) ?? 1, colourOf(complete));
}

function endCard(title: string, note: string, rows: (FlowRow & { event: string })[] | undefined, scene: Scene): Child {
  const lists = scene.sides.map((complete) => {
    const own = rows?.filter((row) => row.complete === complete) ?? [];
    const list = ranked(`${title}: ${sideName(complete)}`, own, (row) => row.event, complete, scene);
    return list && [scene.sides.length > 1 && h("h3", {}, sideName(complete)), list];
  });
  return rows && card({ title, note, rows }, lists);
}

function stopCard(scene: Scene): Child {
  const rows = scene.summary.tables.stops ?? [];
  const name = (row: (typeof rows)[number]) =>
    `${format.shortened(row.last_event)}, ${STOPS[row.stop] ?? row.stop}${row.stop === "event" ? ` ${row.stopped_by ?? ""}` : ""}`;
  const list = ranked("Stops", rows, name, false, scene);
  return (
    list &&
    card({ title: "Where incomplete flows stopped", note: "The last event, and what ended the flow.", rows }, list)
  );
}

function lengthCard({ summary, groups, sides }: Scene): Child {
  const rows = groups.narrow(summary.tables.flow_sizes).filter((row) => row.flows > 0);
  const figure = (title: string, column: string, show: (value: number | null) => string) => ({
    title,
    cell: (row: Row) => show(numberIn(row, column)),
  });
  const list = table(
    rows,
    [
      groups.isSum && { title: "Group", isText: true, cell: (row) => groups.labelOf(groups.valuesOf(row)) },
      sides.length > 1 && { title: "Outcome", isText: true, cell: (row) => outcome(row.complete) },
      figure("Flows", "flows", format.count),
      figure("Fewest events", "min_length", format.count),
      figure("Median events", "median_length", format.amount),
      figure("Most events", "max_length", format.count),
      figure("Quickest", "min_seconds", format.duration),
      figure("Median time", "median_seconds", format.duration),
      figure("Slowest", "max_seconds", format.duration),
    ],
    8,
  );
  return rows.length > 0 && card({ title: "Lengths", rows: summary.tables.flow_sizes ?? [] }, list);
}

function loopCard({ summary, groups, sides }: Scene): Child {
  const loops = [...group(groups.narrow(summary.tables.loops), (row) => `${row.complete} ${row.loop}`).values()];
  const list = table(
    sort(loops, (rows) => -total(rows, "flows")),
    [
      { title: "Loop", isText: true, cell: (rows) => chip(rows[0]?.loop ?? "") },
      sides.length > 1 && { title: "Outcome", isText: true, cell: (rows) => outcome(rows[0]?.complete ?? true) },
      { title: "Flows", cell: (rows) => format.count(total(rows, "flows")) },
      { title: "Turns", cell: (rows) => format.count(total(rows, "turns")) },
      { title: "Most in one flow", cell: (rows) => format.count(max(rows, (row) => row.max_turns) ?? null) },
    ],
    6,
  );
  return loops.length > 0 && card({ title: "Loops", rows: summary.tables.loops ?? [] }, list);
}

function groupCards({ summary, groups, sides }: Scene): Child {
  const unit = sides.length > 1 ? "users" : "all_users";
  const rows = summary.tables.flow_rates ?? [];
  const rates: Rates = groups.split(rows.filter((row) => row.unit === unit)).flatMap(([each, own]) =>
    own.map((row): Rates[number] => [
      each,
      {
        ...row,
        hits: row.completed,
        units: row.started,
        pending: 0,
        low: numberIn(row, "rate_low"),
        high: numberIn(row, "rate_high"),
      },
    ]),
  );
  const meaning = () => `Users with a complete flow, of ${unit === "users" ? "those who began one" : "all users"}.`;
  return rateCards(rates, groups, {
    name: "Completion",
    meaning,
    period: summary.settings.per,
    compare: summary.settings.compare,
    rows,
  });
}

export function flowsView(summary: Summary, page: Page): Child {
  const { tables, settings } = summary;
  const groups = new Groups(summary, tables.flow_counts ?? [], page);
  const counts = groups.narrow(tables.flow_counts);
  const totals = [total(counts, "incomplete"), total(counts, "complete")];
  const scene = {
    summary,
    groups,
    page,
    sides: settings.incomplete ? [true, false] : [true],
    flowsOn: (complete: boolean) => totals[Number(complete)] ?? 0,
  };
  const picker = groups.picker();
  const top = [picker && h("div", { class: "tools" }, picker), headline(scene)];
  if (totals.every((flows) => flows === 0)) {
    return [
      top,
      card(
        { title: "Routes" },
        nothing(
          "Nothing matches. In a pattern, ",
          h("code", {}, "a b"),
          " means that b is the very next event; ",
          h("code", {}, "a .* b"),
          " allows others between.",
        ),
      ),
    ];
  }
  return [
    top,
    settings.incomplete && outcomeCard(scene),
    page.live?.isPartial && waiting(),
    routeCards(scene),
    groupCards(scene),
    (tables.origins ?? tables.destinations) &&
      sideBySide(
        endCard("Origins", "The first event of each flow.", tables.origins, scene),
        endCard("Destinations", "The last event of each flow.", tables.destinations, scene),
      ),
    stopCard(scene),
    lengthCard(scene),
    loopCard(scene),
  ];
}
