// A question in plain words.

import { spelled } from "./format";
import type { Kind, Settings, Stream } from "./summary";
import { type Child, chip, h, joined } from "./ui/dom";

/** Of a longer funnel, the sentence names the ends. */
const MOST_STEPS = 7;

const anyOf = (selector: string) =>
  joined(
    selector.split("|").map((name) => chip(name.trim())),
    " or ",
  );
const listed = (names: string[], last = " and "): Child[] =>
  names.map((name, index) => [index > 0 && (index === names.length - 1 ? last : ", "), chip(name)]);
const sides = (rule: string) => [rule.slice(0, rule.indexOf("=")), rule.slice(rule.indexOf("=") + 1)] as const;

function funnel(settings: Settings): Child {
  const steps = (settings.step ?? []).map((step, index) => [
    settings.optional?.includes(index + 1) && "perhaps ",
    anyOf(step),
  ]);
  const unit = settings.count ?? "users";
  const rules = [
    settings.within && `within ${spelled(settings.within)}`,
    settings.scope === "session" && unit !== "sessions" && "in one session",
    settings.entry === "first" && "on their first try",
    settings.entry === "restart" && "without starting over",
    ...(settings.step_within ?? [])
      .map(sides)
      .map(([step, limit]) => `with step ${step} at most ${spelled(limit)} after the one before`),
    settings.exclude && ["with no ", listed(settings.exclude, " or "), " on the way"],
    ...(settings.exclude_between ?? [])
      .map(sides)
      .map(([span, name]) => ["with no ", chip(name), ` between steps ${span.replace("..", " and ")}`]),
    settings.hold && ["with the same ", listed(settings.hold), " throughout"],
  ].filter(Boolean);
  const ending = rules.map((rule) => [", ", rule]);
  if (steps.length === 1) return [`How many ${unit} reached `, steps, ending, ", and what came before and after"];
  return [
    `Of the ${unit} that reached `,
    steps[0],
    ", how many went on to ",
    steps.length > MOST_STEPS
      ? [steps[1], `, then ${steps.length - 3} more steps, then `, steps.at(-1)]
      : joined(steps.slice(1), ", then "),
    ending,
  ];
}

function pattern(settings: Settings): Child {
  return [
    "How often do a user's events match ",
    h("code", { class: "chip pattern" }, settings.pattern),
    settings.within && ` within ${spelled(settings.within)}`,
    settings.scope === "session" && ", in one session",
    settings.only && [", looking only at ", listed(settings.only)],
    settings.ignore && [", ignoring ", listed(settings.ignore)],
    settings.incomplete && ", and how often do they stop short",
  ];
}

function retention(settings: Settings): Child {
  const period = settings.period ?? "day";
  const verb = settings.cohort === "every" ? "did " : "first did ";
  const start = settings.users
    ? "started, by the table of users,"
    : [verb, settings.start ? anyOf(settings.start) : "anything"];
  const when = settings.brackets
    ? `in ${period}s ${settings.brackets.join(", ")}`
    : `in each later ${period}${settings.kind === "after" ? " or after it" : ""}`;
  return [
    "Of the users who ",
    start,
    ` in a given ${period}, how many came back`,
    settings.return && [" for ", anyOf(settings.return)],
    ` ${when}`,
    settings.rolling && ", counted from each user's own start",
  ];
}

export function sentence(kind: Kind, settings: Settings, stream: Stream): Child {
  const { from, to, per, compare } = settings;
  // A comparison splits by its column too.
  const by = compare ? [...new Set([...(settings.by ?? []), sides(compare)[0]])] : settings.by;
  const details = [
    (from ?? to) && ["Starting", from && ` from ${from}`, to && ` up to ${to}`, "."],
    (by ?? per) && [
      "Split by ",
      by && listed(by),
      by && per && " and by ",
      per,
      compare && [", against ", chip(sides(compare)[1])],
      ".",
    ],
    stream.where && ["Only events where ", listed(stream.where), "."],
    stream.sample && `From a ${stream.sample} sample of users.`,
  ];
  return [{ funnel, pattern, retention }[kind](settings), "?", details.map((words) => words && [" ", words])];
}
