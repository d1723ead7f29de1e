// The panel in which a question is put together.

import { shortened } from "../format";
import type { Settings } from "../summary";
import { button, icon, iconButton } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import type { Fields } from "./fields";
import { pickEvent } from "./picker";
import { inPattern, rearrange, stepNumbers } from "./question";

/** How long typing must pause before a pattern is tried, in milliseconds. */
const PAUSE = 450;
const SYNTAX = [
  ["a b", "b is the very next event"],
  ["a .* b", "any events between"],
  ["a ~10m b", "b within 10 minutes"],
  ["a | b", "either"],
  ["[^a b]", "any event but these"],
  ["(a b){2,}", "twice or more; also * + ?"],
  ["^  $", "the start and the end"],
];
const SCOPES: [string, string][] = [
  ["user", "A user's history"],
  ["session", "One session"],
];

const section = (title: string, ...fields: Child[]) => h("section", {}, h("h2", {}, title), fields);

/** Folded away, unless one of its settings is in use. */
function folded(title: string, fields: Fields, ...rows: HTMLElement[]): HTMLElement {
  const isUsed = rows.some((row) => fields.settings[row.dataset.field as keyof Settings] !== undefined);
  return h("details", { open: isUsed, "data-title": title }, h("summary", {}, title, icon("down")), h("div", {}, rows));
}

function steps(fields: Fields): Child {
  const { settings } = fields;
  const numbers = stepNumbers(settings);
  const arrange = (order: (number | string)[]) => {
    rearrange(settings, order);
    fields.changed(true);
  };
  const step = (name: string, index: number) => {
    const move = (direction: "up" | "down", to: number) =>
      Object.assign(
        iconButton(direction, `Move step ${index + 1} ${direction}`, () =>
          arrange(numbers.toSpliced(index, 1).toSpliced(to, 0, index + 1)),
        ),
        {
          disabled: to < 0 || to >= numbers.length,
        },
      );
    const attributes = {
      class: "button event",
      "aria-label": `Step ${index + 1}: ${name}`,
      "data-key": `step ${index}`,
      title: name,
    };
    return h(
      "li",
      { class: "joined" },
      fields.picker(
        [h("span", { class: "ordinal" }, String(index + 1)), h("bdi", {}, shortened(name, 21))],
        attributes,
        (selector) => fields.set("step", settings.step?.with(index, selector), true),
      ),
      move("up", index - 1),
      move("down", index + 1),
      iconButton("close", `Remove step ${index + 1}`, () => arrange(numbers.toSpliced(index, 1))),
    );
  };
  const add = fields.picker(
    [icon("plus"), "Add a step"],
    { class: "button quiet add", "aria-label": "Add a step" },
    (selector) => arrange([...numbers, selector]),
  );
  return h("div", { "data-field": "step" }, h("ol", { class: "steps" }, (settings.step ?? []).map(step)), add);
}

function optionalSteps(fields: Fields): HTMLElement {
  const write = (text: string) =>
    fields.set(
      "optional",
      text
        .split(/[\s,]+/)
        .filter(Boolean)
        .map((item) => Number(item) || item),
    );
  return fields.row(
    "optional",
    "Optional steps",
    fields.input("Optional steps", fields.settings.optional?.join(", ") ?? "", { placeholder: "such as 2" }, write),
  );
}

function groups(fields: Fields): HTMLElement {
  const periods: [string, string][] = [
    ["", "Not split"],
    ["day", "By day"],
    ["week", "By week"],
    ["month", "By month"],
  ];
  const overTime = fields.question.kind !== "retention" && [
    fields.text("compare", "Baseline", "such as arm=control"),
    fields.select("per", "Over time", periods),
  ];
  return section("Groups", fields.columns("by", "Split by"), overTime);
}

function conditions(fields: Fields): HTMLElement {
  return section(
    "Conditions",
    fields.text("from", "Starting from", "YYYY-MM-DD"),
    fields.text("to", "Up to", "YYYY-MM-DD"),
    fields.lines("where", "Only events where", "country = 'DE'"),
    fields.lines("define", "Custom events", "big=amount >= 100"),
  );
}

function funnel(fields: Fields): Child {
  return [
    section(
      "Steps",
      steps(fields),
      fields.text("within", "Within", "any time; try 30m, 7d"),
      fields.select("count", "Count", [
        ["users", "Users"],
        ["sessions", "Sessions"],
        ["attempts", "Attempts"],
      ]),
    ),
    groups(fields),
    conditions(fields),
    folded(
      "More rules",
      fields,
      fields.select("scope", "Steps lie in", SCOPES),
      fields.select("entry", "Attempts start", [
        ["any", "At every first step"],
        ["first", "At the first only"],
        ["restart", "Afresh at each"],
      ]),
      fields.select("ties", "Equal times", [
        ["", "The default"],
        ["either", "In either order"],
        ["later", "Need a later time"],
        ["sorted", "In stored order"],
      ]),
      fields.list("step_within", "Step limits", "such as 3=5m"),
      optionalSteps(fields),
      fields.events("exclude", "Exclude"),
      fields.list("exclude_between", "In a stretch", "such as 2..3=cancel"),
      fields.columns("hold", "Hold constant"),
      fields.text("context_within", "Look around", "the session; try 1d"),
      fields.events("context_ignore", "Hide in regions"),
    ),
  ];
}

function pattern(fields: Fields): Child {
  const area = h(
    "textarea",
    { rows: 3, class: "pattern", "aria-label": "Pattern", "data-key": "Pattern", spellcheck: "false" },
    fields.settings.pattern,
  );
  let timer: ReturnType<typeof setTimeout> | undefined;
  const write = () => {
    clearTimeout(timer);
    fields.set("pattern", area.value.trim());
  };
  area.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => area.isConnected && write(), PAUSE);
  });
  area.addEventListener("change", write);
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    write();
  });
  const insert = button(
    [icon("plus"), "Insert an event"],
    () => {
      pickEvent(insert, fields.picks(), ({ name, isTyped }) => {
        const text = isTyped
          ? `[${name
              .split("|")
              .map((each) => inPattern(each.trim()))
              .join(" ")}]`
          : inPattern(name);
        area.setRangeText(` ${text} `, area.selectionStart, area.selectionEnd, "end");
        area.focus();
        write();
      });
    },
    { class: "button quiet add" },
  );
  area.setSelectionRange(area.value.length, area.value.length);
  const syntax = h(
    "dl",
    { class: "syntax" },
    SYNTAX.map(([form, meaning]) => [h("dt", {}, h("code", {}, form)), h("dd", {}, meaning)]),
  );
  return [
    section(
      "Pattern",
      h("div", { "data-field": "pattern" }, area),
      insert,
      syntax,
      fields.text("within", "Within", "any time; try 30m, 7d"),
      fields.select("scope", "Flows lie in", SCOPES),
      fields.toggle("incomplete", "Find incomplete flows too"),
    ),
    groups(fields),
    conditions(fields),
    folded("More rules", fields, fields.events("only", "Look only at"), fields.events("ignore", "Ignore")),
  ];
}

function retention(fields: Fields): Child {
  return [
    section(
      "Cohorts",
      fields.event("start", "Start with"),
      fields.event("return", "Come back for"),
      fields.select("period", "Period", [
        ["day", "Day"],
        ["week", "Week"],
        ["month", "Month"],
      ]),
      fields.number("periods", "Periods", "30"),
      fields.select("kind", "Retained if", [
        ["on", "Active in the period"],
        ["after", "Active then or later"],
      ]),
    ),
    groups(fields),
    conditions(fields),
    folded(
      "More rules",
      fields,
      fields.select("cohort", "Cohort of", [
        ["first", "The first start"],
        ["every", "Every start"],
      ]),
      fields.list("brackets", "Brackets", "such as 1-2, 3-7"),
      fields.list("metric", "Metrics", "spend=sum:amount"),
      fields.toggle("rolling", "Count from each user's own start"),
      fields.toggle("mature", "Only cohorts that have finished"),
      fields.toggle("check", "Check the data"),
    ),
  ];
}

export function editor(fields: Fields): Child {
  return { funnel, pattern, retention }[fields.question.kind](fields);
}
