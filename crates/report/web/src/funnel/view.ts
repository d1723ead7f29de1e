// The funnel's page.

import { greatest } from "d3-array";
import { type Rates, rateCards } from "../charts/rates";
import * as format from "../format";
import { Groups } from "../groups";
import type { Page } from "../page";
import { type Summary, numberIn, ratio, total } from "../summary";
import { card, figures, nothing } from "../ui/card";
import { button, choice } from "../ui/controls";
import { type Child, chip, h } from "../ui/dom";
import { countOf, table } from "../ui/table";
import { detail } from "./detail";
import { fork } from "./fork";
import { Funnel, type Region, type Step } from "./model";

const lossAt = (step: Step) => ratio(step.dropped, step.before?.count ?? 0) ?? 0;

function interval(step: Step): string | undefined {
  const [low, high] = [numberIn(step.row, "rate_from_first_low"), numberIn(step.row, "rate_from_first_high")];
  return low === null ? undefined : `${format.percent(low)} to ${format.percent(high)}`;
}

function headline(funnel: Funnel, first: Step, last: Step, worst: Step | undefined, { live }: Page): HTMLElement {
  const pending = funnel.steps.reduce((sum, step) => sum + step.pending, 0);
  const range = interval(last);
  const reached = (step: Step, verb: string) =>
    countOf(step.count, verb, live && (() => live.listUsers(...funnel.usersAt(step, "reached"))));
  return figures(
    last !== first && {
      label: "Conversion",
      value: format.percent(ratio(last.count, first.count)),
      note: range ? `95% interval ${range}` : `of all ${funnel.groups.nouns}, added up`,
    },
    { label: "Entered", value: reached(first, "entered"), note: `${funnel.unit} at ${first.brief}` },
    last !== first && {
      label: "Finished",
      value: reached(last, "finished"),
      note: pending > 0 ? `and ${format.count(pending)} still pending` : `${funnel.unit} at ${last.brief}`,
    },
    worst !== undefined && {
      label: "Steepest drop",
      value: format.percent(lossAt(worst)),
      note: `${worst.before?.brief ?? ""} → ${worst.brief}`,
    },
  );
}

function stepTable(funnel: Funnel, { live }: Page): HTMLElement {
  const listed = (outcome: "reached" | "dropped" | "pending") => (step: Step) => {
    const [title, selection] = funnel.usersAt(step, outcome);
    if (outcome !== "reached" && (!step.before || step.isOptional)) return "–";
    return countOf(
      outcome === "reached" ? step.count : step[outcome],
      `${outcome} at step ${step.number}`,
      live && (() => live.listUsers(title, selection)),
    );
  };
  const { steps, groups, summary } = funnel;
  const median = (step: Step) => format.duration(funnel.durationsTo(step)[0]?.median_seconds ?? null);
  const fromFirst = (step: Step) => {
    const share = ratio(step.count, steps[0]?.count ?? 0);
    return [format.percent(share), h("span", { class: "meter", style: `--share: ${(share ?? 0) * 100}%` })];
  };
  return card(
    { title: "Steps", rows: summary.tables.funnel ?? [] },
    table(steps, [
      {
        title: "Step",
        isText: true,
        cell: (step) => [
          h("span", { class: "ordinal" }, String(step.number)),
          h("bdi", {}, step.label),
          step.isOptional && " (optional)",
        ],
      },
      { title: format.capital(funnel.unit), cell: listed("reached") },
      { title: "Dropped", cell: listed("dropped") },
      summary.settings.within !== undefined && { title: "Pending", cell: listed("pending") },
      { title: "From previous", cell: (step) => format.percent(ratio(step.count, step.before?.count ?? 0)) },
      { title: "From first", cell: fromFirst },
      !groups.isSum && { title: "95% interval", cell: (step) => interval(step) ?? "–" },
      !groups.isSum && summary.tables.durations !== undefined && { title: "Median time", cell: median },
    ]),
  );
}

function groupCards({ steps, groups, summary }: Funnel, first: Step, last: Step, page: Page): Child {
  const goal = steps.find((step) => step !== first && String(step.number) === page.get("goal")) ?? last;
  const rates: Rates = groups.split(summary.tables.funnel ?? []).map(([group, rows]) => {
    const row = rows.find((each) => each.step === goal.number);
    const pending = total(
      rows.filter((each) => each.step <= goal.number),
      "pending",
    );
    const [low, high] = [numberIn(row, "rate_from_first_low"), numberIn(row, "rate_from_first_high")];
    return [group, { ...row, hits: row?.count ?? 0, units: rows[0]?.count ?? 0, pending, low, high }];
  });
  const goals = steps
    .slice(1)
    .map((step): [string, string] => [String(step.number), `To ${step.number}. ${step.label}`]);
  return rateCards(rates, groups, {
    name: "Conversion",
    meaning: () => ["From ", chip(first.label), " to ", chip(goal.label), "."],
    period: summary.settings.per,
    compare: summary.settings.compare,
    rows: summary.tables.funnel ?? [],
    controls: () =>
      goals.length > 1 && choice("Measure to step", goals, String(goal.number), (value) => page.set("goal", value)),
  });
}

export function funnelView(summary: Summary, page: Page): Child {
  const groups = new Groups(summary, summary.tables.funnel ?? [], page);
  const funnel = new Funnel(summary, groups);
  const [first, last] = [funnel.steps[0], funnel.steps.at(-1)];
  if (!first || !last || first.count === 0) {
    return card(
      { title: "Funnel", controls: groups.picker() },
      nothing("Nobody entered this funnel. Check the first step's name, the dates and the conditions."),
    );
  }
  const ids = page.get("open")?.split(" ") ?? [];
  const open = [...new Set(ids)].flatMap((id) => funnel.regions.filter((region) => region.id === id)).slice(0, 2);
  const show = (regions: Region[]) => {
    page.set("open", regions.map((region) => region.id).join(" ") || null);
    const band = document.querySelector<SVGElement>(`[data-key="${(regions.at(-1) ?? open[0])?.id}"]`);
    band?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // The button that was pressed may be gone.
    if (document.activeElement === document.body) band?.focus({ preventScroll: true });
    document.querySelector(".region-headings")?.scrollIntoView({ block: "nearest" });
  };
  // A third region takes the place of the second, so that one can be held against many.
  const toggle = (region: Region) =>
    show(open.includes(region) ? open.filter((each) => each !== region) : [...open.slice(0, 1), region]);
  const worst = greatest(
    funnel.steps.filter((step) => step.dropped > 0),
    lossAt,
  );
  const atWorst = funnel.regions.filter((region) => region.from && region.to === worst);
  const advice = [
    "Click a band to see what happened there.",
    "Click a second band to compare the two.",
    "A and B are compared below.",
  ][open.length];
  const caution =
    groups.isSum && funnel.unit !== "attempts" && ` ${format.capital(funnel.unit)} in two ${groups.nouns} count twice.`;
  const controls = [
    worst && open.length === 0 && button("Compare at the steepest drop", () => show(atWorst)),
    groups.picker(),
  ];
  return [
    headline(funnel, first, last, worst, page),
    card(
      { title: "Funnel", note: [advice, caution], controls, rows: summary.tables.funnel ?? [] },
      fork(funnel, open, toggle, page.live),
    ),
    open.length > 0 && detail(funnel, open, page, toggle),
    first !== last && [groupCards(funnel, first, last, page), stepTable(funnel, page)],
  ];
}
