// A funnel's steps and regions, for one group or for all of them added up.

import { group } from "d3-array";
import { shortened, spelled } from "../format";
import type { Groups } from "../groups";
import type { Selection } from "../page";
import { type FunnelRow, type SegmentRow, type Summary, total } from "../summary";

export interface Step {
  number: number;
  label: string;
  /** The label, cut to fit in a sentence. */
  brief: string;
  count: number;
  dropped: number;
  pending: number;
  isOptional: boolean;
  /** The nearest required step before it. */
  before: Step | undefined;
  /** The engine's own row, unless groups are added up. */
  row: FunnelRow | undefined;
}

/** What some of the attempts did after one step, or before the first. */
export interface Region {
  id: string;
  side: "before" | "went-on" | "dropped" | "after";
  segment: number;
  from: Step | undefined;
  /** The step that follows, whether it was reached or not. */
  to: Step | undefined;
  attempts: number;
  title: string;
}

export class Funnel {
  readonly steps: Step[] = [];
  readonly regions: Region[] = [];
  readonly unit: string;

  constructor(
    readonly summary: Summary,
    readonly groups: Groups,
  ) {
    this.unit = summary.settings.count ?? "users";
    for (const [number, rows] of group(groups.narrow(summary.tables.funnel), (row) => row.step)) {
      this.steps.push({
        number,
        label: rows[0]?.label ?? "",
        brief: shortened(rows[0]?.label ?? "", 20),
        count: total(rows, "count"),
        dropped: total(rows, "dropped"),
        pending: total(rows, "pending"),
        isOptional: summary.settings.optional?.includes(number) ?? false,
        before: this.steps.findLast((step) => !step.isOptional),
        row: rows.length === 1 ? rows[0] : undefined,
      });
    }
    const add = (
      side: Region["side"],
      from: Step | undefined,
      to: Step | undefined,
      attempts: number,
      title: string,
    ) => {
      const segment = from?.number ?? 0;
      if (attempts > 0) this.regions.push({ id: `${side}-${segment}`, side, segment, from, to, attempts, title });
    };
    for (const step of this.steps.filter((each) => !each.isOptional)) {
      const { before, brief } = step;
      if (step.number === 1) add("before", undefined, step, step.count, `Before ${brief}`);
      if (before) add("went-on", before, step, step.count, `Went on from ${before.brief} to ${brief}`);
      if (before) add("dropped", before, step, step.dropped + step.pending, `Stopped after ${before.brief}`);
      if (step === this.steps.at(-1)) add("after", step, undefined, step.count, `After ${brief}`);
    }
  }

  /** The rows of a context table that belong to a region. */
  rowsOf<R extends SegmentRow>(rows: R[] | undefined, { segment, side }: Region): R[] {
    const hasDepth = (depth: number) => side === "before" || (side === "went-on" ? depth > segment : depth === segment);
    return this.groups.narrow(rows?.filter((row) => row.segment === segment && hasDepth(row.depth)));
  }

  /** Which attempts a context row is about: lists are cut for each of these on its own. */
  cellOf(row: SegmentRow): string {
    return JSON.stringify([row.depth, this.groups.valuesOf(row)]);
  }

  /** The share of a region's attempts with an event in it. Unknown without context. */
  busyShare(region: Region): number | undefined {
    const rows = this.rowsOf(this.summary.tables.segments, region);
    return rows.length > 0 ? 1 - total(rows, "empty") / total(rows, "attempts") : undefined;
  }

  /** How far a region looks from its step. Regions that look unequally far can differ for that reason alone. */
  reachOf({ side }: Region): string {
    const limit = this.summary.settings.context_within;
    if (side === "went-on") return "between the steps";
    if (limit) return `in the ${spelled(limit)} ${side === "before" ? "before" : "after"}`;
    return `${side === "before" ? "earlier" : "later"} in that session`;
  }

  durationsTo(step: Step) {
    return this.groups.narrow(this.summary.tables.durations?.filter((row) => row.step === step.number));
  }

  /** The title and the selection of the users behind one of a step's numbers. */
  usersAt(step: Step, outcome: "reached" | "dropped" | "pending"): [string, Selection] {
    const words = { reached: "Reached", dropped: "Dropped before", pending: "Pending before" }[outcome];
    return [
      `${words} ${step.label}`,
      {
        of: "attempts",
        step: step.number,
        outcome: outcome === "reached" ? null : outcome,
        group: this.groups.chosen?.values ?? null,
      },
    ];
  }
}
