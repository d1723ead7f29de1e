// The shape of `summary.json`, as far as the views read it.

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type Row = Record<string, Json>;
export type Kind = "funnel" | "pattern" | "retention" | "trend";
export type Period = "day" | "week" | "month";

/** `wording` has `{name}` for a field, and `{name:noun}` for a count of something. */
export interface Remark {
  code: string;
  is_warning: boolean;
  wording: string;
  fields?: Record<string, string | number>;
}

export interface Receipt {
  rows_read: number;
  set_aside: Record<string, number>;
  filtered: Record<string, number>;
  duplicates: number;
  events: number;
  users: number | null;
  sessions: number | null;
  as_of: string | null;
  notes: string[];
  warnings: string[];
  remarks?: Remark[];
}

/** The options of all kinds of question, under their YAML keys. */
export interface Settings {
  step?: string[];
  within?: string;
  step_within?: string[];
  ties?: string;
  scope?: string;
  entry?: string;
  count?: string;
  exclude?: string[];
  exclude_between?: string[];
  hold?: string[];
  optional?: number[];
  by?: string[];
  per?: Period | "hour" | "all";
  top?: number;
  sequence?: string;
  assigned?: boolean;
  expect_split?: string;
  split_event?: string[];
  previous?: boolean;
  compare?: string;
  from?: string;
  to?: string;
  context?: string[];
  context_within?: string;
  context_ignore?: string[];
  pattern?: string;
  incomplete?: boolean;
  only?: string[];
  ignore?: string[];
  start?: string;
  return?: string;
  period?: Period;
  periods?: number;
  week_start?: string;
  start_where?: string;
  min_returns?: number;
  tiers?: number[];
  tier_periods?: number;
  rolling?: boolean;
  kind?: "on" | "after";
  brackets?: string[];
  cohort?: "first" | "every";
  mature?: boolean;
  metric?: string[];
  users?: string;
  approx?: boolean;
  check?: boolean;
}

export interface Stream {
  where?: string[];
  define?: string[];
  derive?: string[];
  attributes_time?: string;
  only_users?: string;
  except_users?: string;
  timezone?: string;
  sample?: string;
}

export interface FunnelRow extends Row {
  step: number;
  label: string;
  count: number;
  dropped: number;
  pending: number;
}

/** A row about one segment of the attempts that have one depth. */
export interface SegmentRow extends Row {
  depth: number;
  segment: number;
}

export interface PathRow extends SegmentRow {
  direction: "forward" | "backward";
  path: string[];
  count: number;
  ended: number;
  other: number;
}

interface Bin extends Row {
  from_seconds: number;
  to_seconds: number | null;
  count: number;
}

interface DurationRow extends Row {
  step: number;
  count: number;
  mean_seconds: number | null;
  median_seconds: number | null;
  p90_seconds: number | null;
  histogram: Bin[];
}

export interface DriverRow extends Row {
  step: number;
  name: string;
  value: string | null;
  rate_went_on: number;
  rate_dropped: number;
  lift: number | null;
  difference: number;
  difference_low: number;
  difference_high: number;
}

export interface CurveRow extends Row {
  period: number;
  size: number;
  retained: number | null;
}

export interface CellRow extends CurveRow {
  cohort: string;
  complete: boolean;
}

export interface DatedRow extends Row {
  date: string;
  complete: boolean;
}

export interface SeriesRow extends Row {
  date: string | null;
  time: string | null;
  complete: boolean;
}

interface FlowRow extends Row {
  complete: boolean;
  flows: number;
}

export interface Tables {
  funnel?: FunnelRow[];
  segments?: (SegmentRow & { attempts: number; empty: number })[];
  event_counts?: (SegmentRow & { event: string; total: number; is_other: boolean })[];
  paths?: PathRow[];
  durations?: DurationRow[];
  patterns?: (SegmentRow & { pattern: string[]; count: number })[];
  drivers?: DriverRow[];
  flow_counts?: Row[];
  flow_rates?: (Row & { unit: string; started: number; completed: number })[];
  flow_sizes?: FlowRow[];
  routes?: (FlowRow & { route: string[] })[];
  loops?: (FlowRow & { loop: string; turns: number; max_turns: number })[];
  origins?: (FlowRow & { event: string })[];
  destinations?: (FlowRow & { event: string })[];
  stops?: (Row & { last_event: string; stop: string; stopped_by: string | null; flows: number })[];
  series?: SeriesRow[];
  cells?: CellRow[];
  curve?: CurveRow[];
  lifecycle?: DatedRow[];
  stickiness?: DatedRow[];
  days_active?: (Row & { days: number; users: number })[];
  checks?: (Row & { check: string; passed: boolean; date: string | null; detail: string })[];
}

export interface Summary {
  kind: Kind;
  name: string | null;
  command: string;
  settings: Settings;
  stream: Stream;
  facts: { groups?: { name: string; kind: string }[] } | null;
  receipt: Receipt;
  tables: Tables;
  /** The tables that were too long, and of which only the first rows are here. */
  cut?: (keyof Tables)[];
  /** From the explorer: the same question with fewer group columns, since groups cannot be added up. */
  wider?: Summary[];
  /** From the explorer: the number whose users the question was put to. */
  audience?: string | null;
  /** From the explorer: the commands that make the files of its audiences. */
  earlier?: { command: string; file: string }[];
}

/** A column that only some flags bring. */
export function numberIn(row: Row | undefined, column: string): number | null {
  const value = row?.[column];
  return typeof value === "number" ? value : null;
}

export function total(rows: Row[], column: string): number {
  return rows.reduce((sum, row) => sum + (numberIn(row, column) ?? 0), 0);
}

export function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null;
}
