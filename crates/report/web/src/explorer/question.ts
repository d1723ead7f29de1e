// The question being asked, as it stands in the address and goes to the server.

import type { Kind, Settings } from "../summary";

const FIRST_STEPS = 3;

export interface Question {
  kind: Kind;
  settings: Settings;
  where?: string[];
  define?: string[];
}

/** What the server found in the input. */
export interface Catalog {
  input: string;
  /** The commonest first. `first_row` is how far into their rows users first do it, on average. */
  events: { event: string; count: number; users: number; first_row: number }[];
  properties: string[];
  /** Custom events that the command line defined. */
  define: string[];
}

export function inPattern(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

/** Begins with the events that most users do, in the order in which they tend to first do them. */
export function firstQuestion(kind: Kind, catalog: Catalog): Question {
  const widest = catalog.events.toSorted((a, b) => b.users - a.users).slice(0, FIRST_STEPS);
  const path = widest.sort((a, b) => a.first_row - b.first_row).map(({ event }) => event);
  const [first = "", last = first] = [path[0], path.at(-1)];
  const question: Question = { kind, settings: {} };
  if (kind === "funnel") question.settings = { step: path.map((event) => selectorFor(question, event)) };
  if (kind === "pattern")
    question.settings = { pattern: `${inPattern(first)} ~30m ${inPattern(last)}`, incomplete: true };
  if (kind === "retention") question.settings = { period: "week", periods: 12 };
  return question;
}

/** Undefined for an address that was cut short or mistyped. */
export function parsed(text: string): Question | undefined {
  try {
    const { kind, settings, where, define } = JSON.parse(text) as Question;
    const { step, by, exclude, exclude_between, step_within, optional, hold, metric } = settings;
    const lists = [where, define, step, by, exclude, exclude_between, step_within, optional, hold, metric];
    const isSound =
      ["funnel", "pattern", "retention"].includes(kind) && lists.every((list) => !list || Array.isArray(list));
    return isSound ? { kind, settings, where, define } : undefined;
  } catch {
    return undefined;
  }
}

/** The key of the one setting or list of conditions in which two questions differ, if there is just one. */
export function onlyChange(before: Question | undefined, after: Question): string | undefined {
  if (before?.kind !== after.kind) return undefined;
  const flat = ({ settings, where, define }: Question): Record<string, unknown> => ({ ...settings, where, define });
  const [old, now] = [flat(before), flat(after)];
  const keys = Object.keys({ ...old, ...now }).filter((key) => JSON.stringify(old[key]) !== JSON.stringify(now[key]));
  return keys.length === 1 ? keys[0] : undefined;
}

/** A name that a step would read as several, or would trim, is reached through a custom event. */
export function selectorFor(question: Question, event: string): string {
  if (!event.includes("|") && event === event.trim()) return event;
  const name = `(${event.replace(/[|=]/g, "/")})`;
  question.define = [...new Set([...(question.define ?? []), `${name}=event = '${event.replaceAll("'", "''")}'`])];
  return name;
}

/** Puts a funnel's steps in a new order, each an old step's number or a new step's name. Rules follow their steps. */
export function rearrange(settings: Settings, order: (number | string)[]): void {
  const old = settings.step ?? [];
  const renumbered = (rules: string[] | undefined, numbers: RegExp) =>
    rules?.flatMap((rule) => {
      const isKept = (rule.match(numbers) ?? []).every((number) => order.includes(Number(number)));
      return isKept ? [rule.replace(numbers, (number) => String(order.indexOf(Number(number)) + 1))] : [];
    });
  const kept = <T>(list: T[] | undefined) => (list?.length ? list : undefined);
  settings.step = order.map((each) => (typeof each === "string" ? each : (old[each - 1] ?? "")));
  settings.optional = kept(
    settings.optional?.map((step) => order.indexOf(step) + 1).filter((step) => step > 1 && step < order.length),
  );
  settings.step_within = kept(renumbered(settings.step_within, /^\d+/g));
  settings.exclude_between = kept(renumbered(settings.exclude_between, /^\d+|(?<=^\d+\.\.)\d+/g));
  settings.by = kept(renumbered(settings.by, /(?<=@)\d+$/g));
}

export const stepNumbers = (settings: Settings): (number | string)[] =>
  (settings.step ?? []).map((_, index) => index + 1);

/** A funnel gets the context that its regions need, unless that could be quadratic. */
export function asked(question: Question): Question {
  const { kind, settings } = question;
  const isQuadratic = settings.count === "attempts" && (settings.entry ?? "any") === "any";
  return kind === "funnel" && !isQuadratic ? { ...question, settings: { context: ["all"], ...settings } } : question;
}
