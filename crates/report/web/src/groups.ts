// The groups of `--by` and `--per`, and the one that the reader has chosen.

import { min } from "d3-array";
import * as format from "./format";
import type { Page } from "./page";
import type { Json, Period, Row, Summary } from "./summary";
import { choice } from "./ui/controls";

/** A list of more is of no use to a reader; the tables hold them all. */
const MOST_CHOICES = 1000;

export interface Group {
  key: string;
  values: Json[];
  label: string;
}

export function valueLabel(value: Json | undefined): string {
  if (value === null || value === undefined) return "(none)";
  if (value === "") return "(empty)";
  return typeof value === "string" ? value : JSON.stringify(value);
}

export class Groups {
  readonly columns: string[];
  readonly all: Group[];
  /** Undefined when all groups are added up. */
  readonly chosen: Group | undefined;
  /** That of `--per`, which is the last column. */
  readonly period: Period | undefined;
  /** A sum would lack the groups that were cut off the end of a table. */
  private readonly canSum: boolean;

  constructor(
    summary: Summary,
    headline: Row[],
    private readonly page: Page,
  ) {
    this.columns = (summary.facts?.groups ?? []).map((column) => column.name);
    this.period = summary.settings.per;
    const all = this.split(headline).map(([group]) => group);
    const firstCut = min(summary.cut ?? [], (table) => {
      const key = JSON.stringify(this.valuesOf(summary.tables[table]?.at(-1) ?? {}));
      return all.findIndex((group) => group.key === key);
    });
    this.all = firstCut === undefined ? all : all.slice(0, Math.max(1, firstCut));
    this.canSum = firstCut === undefined && all.length > 1;
    const wanted = this.all.find((group) => group.key === page.get("group"));
    this.chosen = wanted ?? (this.canSum ? undefined : this.all[0]);
  }

  /** The columns of `--by`. */
  get byColumns(): string[] {
    return this.period ? this.columns.slice(0, -1) : this.columns;
  }

  get isSum(): boolean {
    return this.chosen === undefined && this.all.length > 1;
  }

  valuesOf(row: Row): Json[] {
    // A table that has a column of a group's name calls the group `raw_NAME`.
    const renamed = (name: string) => `raw_${name}` in row && !this.columns.includes(`raw_${name}`);
    return this.columns.map((name) => row[renamed(name) ? `raw_${name}` : name] ?? null);
  }

  /** What is added up, such as "weeks". */
  get nouns(): string {
    return this.period && this.byColumns.length === 0 ? `${this.period}s` : "groups";
  }

  labelOf(values: Json[]): string {
    const isDate = (place: number) => this.period && place === this.columns.length - 1;
    const labels = values.map(valueLabel).map((text, place) => (isDate(place) ? format.date(text, this.period) : text));
    return labels.join(" · ") || "All";
  }

  /** Rows by their first so many group columns, in the table's order. */
  split<R extends Row>(rows: R[], columns = this.columns.length): [Group, R[]][] {
    const parts = new Map<string, [Group, R[]]>();
    for (const row of rows) {
      const values = this.valuesOf(row).slice(0, columns);
      const key = JSON.stringify(values);
      const part = parts.get(key) ?? [{ key, values, label: this.labelOf(values) }, []];
      part[1].push(row);
      parts.set(key, part);
    }
    return [...parts.values()];
  }

  /** The rows of the chosen group. */
  narrow<R extends Row>(rows: R[] | undefined): R[] {
    const key = this.columns.length > 0 ? this.chosen?.key : undefined;
    return (rows ?? []).filter((row) => key === undefined || JSON.stringify(this.valuesOf(row)) === key);
  }

  choose(group: Group): void {
    this.page.set("group", group.key === this.chosen?.key ? null : group.key);
  }

  picker(): HTMLElement | null {
    if (this.columns.length === 0 || this.all.length === 0) return null;
    const listed = this.all.filter((group, index) => index < MOST_CHOICES || group === this.chosen);
    const options = listed.map((group): [string, string] => [group.key, group.label]);
    if (this.canSum) options.unshift(["", `All ${this.nouns}, added up`]);
    return choice("Group", options, this.chosen?.key ?? "", (key) => {
      this.page.set("group", key || null);
    });
  }
}
