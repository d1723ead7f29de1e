// Retention's page.

import { group, max, sort } from "d3-array";
import { lines } from "../charts/lines";
import { SERIES_COLOURS } from "../charts/parts";
import { largest } from "../charts/rates";
import * as format from "../format";
import { Groups } from "../groups";
import type { Page } from "../page";
import { type CurveRow, type Summary, total } from "../summary";
import { card, figures, nothing, sideBySide, waiting } from "../ui/card";
import { choice } from "../ui/controls";
import { type Child, h, prose } from "../ui/dom";
import { table } from "../ui/table";
import { engagementCards, lifecycleCard } from "./activity";
import { heatCard, periodLabel } from "./heat";
import { type Measure, RATE, measures, metricMeasures } from "./measures";

const LANDMARKS = { day: [1, 7, 30], week: [1, 4, 12], month: [1, 3, 12] };

function headline(summary: Summary, groups: Groups): HTMLElement {
  const period = summary.settings.period ?? "day";
  const cohorts = group(
    groups.narrow(summary.tables.cells),
    (cell) => cell.cohort,
    (cell) => cell.period,
  );
  const users = [...cohorts.values()].reduce((sum, row) => sum + total([...row.values()][0] ?? [], "size"), 0);
  const curve = group(groups.narrow(summary.tables.curve), (row) => row.period);
  const later = sort(curve.keys()).filter((number) => number > 0);
  const nearest = LANDMARKS[period].flatMap((wanted) => later.findLast((number) => number <= wanted) ?? []);
  const shown = summary.settings.brackets ? later.slice(0, 3) : [...new Set(nearest)];
  const figure = (number: number) => {
    const rows = curve.get(number) ?? [];
    const note = `${format.count(total(rows, "retained"))} of ${format.plural(total(rows, "size"), "users")}`;
    return { label: `${format.capital(period)} ${periodLabel(rows[0])}`, value: format.percent(RATE.of(rows)), note };
  };
  const bound = groups.columns.length === 0 && summary.cut?.includes("cells") ? "≥ " : "";
  const label = summary.settings.cohort === "every" ? "Starts" : "Users";
  return figures(
    { label, value: `${bound}${format.count(users)}`, note: `in ${bound}${format.plural(cohorts.size, "cohorts")}` },
    ...shown.map(figure),
  );
}

function curveCard(summary: Summary, groups: Groups, measure: Measure, title: string, meaning: string): Child {
  const rows = summary.tables.curve ?? [];
  // Where everyone is active at the start and few come back, period 0 would press the rest flat.
  const isSteep =
    measure === RATE &&
    rows.every((row) => (row.period === 0 ? row.retained === row.size : row.retained * 3 < row.size));
  const periods = sort(
    group(
      rows.filter((row) => row.period > 0 || !isSteep),
      (row) => row.period,
    ),
    ([number]) => number,
  );
  if (periods.length < 2) return null;
  const parts = groups.split(rows);
  const series = largest(parts, SERIES_COLOURS, ([, own]) => max(own, (row) => row.size) ?? 0).map(
    ([{ label }, own]) => {
      const byPeriod = new Map(own.map((row) => [row.period, row]));
      const point = (row: CurveRow | undefined) => {
        const value = row && measure.of([row]);
        if (!row || value == null) return undefined;
        return { value, text: `${measure.format(value)} (${format.count(row.retained)} of ${format.count(row.size)})` };
      };
      return { name: label, points: periods.map(([number]) => point(byPeriod.get(number))) };
    },
  );
  const period = summary.settings.period ?? "day";
  const labels = periods.map(([, own]) => periodLabel(own[0]));
  const titles = labels.map((label) => `${format.capital(period)} ${label}`);
  const cut =
    parts.length > SERIES_COLOURS ? ` The ${SERIES_COLOURS} largest of ${format.count(parts.length)} groups.` : "";
  const note = `${meaning}, by ${period}s since the start, over finished ${period}s only.${cut}`;
  return card({ title, note, rows }, lines(title, series, { labels, titles, format: measure.tick }));
}

function checksCard(summary: Summary, hasFailed: boolean): Child {
  const rows = summary.tables.checks ?? [];
  const failed = rows.filter((row) => !row.passed);
  if (rows.length === 0 || failed.length > 0 !== hasFailed) return null;
  const note = hasFailed
    ? "The numbers below may mislead until these are explained."
    : "The data and the answer passed every check.";
  const element = card(
    {
      title: hasFailed ? `${format.count(failed.length)} failed ${failed.length === 1 ? "check" : "checks"}` : "Checks",
      note,
      rows,
    },
    table(
      hasFailed ? failed : rows,
      [
        { title: "Check", isText: true, cell: (row) => h("code", {}, row.check) },
        { title: "Finding", isText: true, cell: (row) => prose(row.detail) },
      ],
      hasFailed ? 4 : 20,
    ),
  );
  element.classList.toggle("failed", hasFailed);
  return element;
}

export function retentionView(summary: Summary, page: Page): Child {
  const cells = summary.tables.cells ?? [];
  if (cells.length === 0) {
    return [
      checksCard(summary, true),
      card(
        { title: "Cohorts" },
        nothing("Nobody is in a cohort. Check the start event, the dates and the conditions."),
      ),
    ];
  }
  const groups = new Groups(summary, cells, page);
  const all = measures(summary);
  const measure = all.find((each) => each.key === page.get("measure")) ?? RATE;
  const options = all.map((each): [string, string] => [each.key, each.name]);
  const picker = groups.picker();
  const controls = choice("Cells show", options, measure.key, (key) => page.set("measure", key));
  const by = groups.columns.length > 0 ? ` by ${groups.columns.join(" and ")}` : "";
  const means = metricMeasures(summary).filter((each) => each.key.endsWith("_mean"));
  return [
    picker && h("div", { class: "tools" }, picker),
    headline(summary, groups),
    checksCard(summary, true),
    curveCard(summary, groups, RATE, `Retention${by}`, "The share who came back"),
    heatCard(summary, groups, measure, page, controls),
    means.length > 0 &&
      sideBySide(means.map((each) => curveCard(summary, groups, each, format.capital(each.name), "The mean"))),
    page.live?.isPartial && waiting(),
    lifecycleCard(summary, groups),
    engagementCards(summary, groups),
    checksCard(summary, false),
  ];
}
