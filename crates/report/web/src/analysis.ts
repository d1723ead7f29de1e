// One analysis: its question, its views, its receipt and its command. The report and the explorer both show this.

import { flowsView } from "./flows/view";
import * as format from "./format";
import { funnelView } from "./funnel/view";
import type { Page } from "./page";
import { retentionView } from "./retention/view";
import { sentence } from "./sentence";
import type { Kind, Row, Summary } from "./summary";
import { card } from "./ui/card";
import { button, copyButton, icon } from "./ui/controls";
import { type Child, h, joined, prose } from "./ui/dom";
import { downloadCsv } from "./ui/download";

export const KIND_NAMES: Record<Kind, string> = { funnel: "Funnel", pattern: "Pattern", retention: "Retention" };
const VIEWS = { funnel: funnelView, pattern: flowsView, retention: retentionView };

function receiptCard({ receipt, stream, command, tables }: Summary): HTMLElement {
  const causes = (verb: string, counts: Record<string, number>) =>
    Object.entries(counts).map(([cause, rows]): [string, number] => [`${verb}: ${cause}`, rows]);
  const counts: [string, number | null][] = [
    ["Rows read", receipt.rows_read],
    ...causes("Set aside", receipt.set_aside),
    ...causes("Filtered", receipt.filtered),
    ["Duplicates", receipt.duplicates || null],
    ["Events", receipt.events],
    ["Users", receipt.users],
    ["Sessions", receipt.sessions],
  ];
  const fact = (name: string, value: string) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  const downloads = Object.entries(tables as Record<string, Row[]>).map(
    ([name, rows]) =>
      rows.length > 0 &&
      button([icon("download"), name], () => downloadCsv(name, rows), {
        class: "button quiet save",
        "aria-label": `Download table ${name}`,
      }),
  );
  // A line breaks between flags, and not within one.
  const flags = command.split(/ (?=--)/).map((flag) => h("span", {}, flag));
  return card(
    { title: "Receipt" },
    h(
      "dl",
      { class: "receipt" },
      counts.map(([name, value]) => value !== null && fact(name, format.count(value))),
      receipt.as_of && fact("Data complete through", format.moment(receipt.as_of)),
      stream.timezone && fact("Time zone", stream.timezone),
    ),
    receipt.notes.map((note) => h("p", { class: "note" }, prose(note))),
    h("h3", {}, "To reproduce it"),
    h("div", { class: "command" }, h("pre", {}, joined(flags, " ")), copyButton("Copy", command)),
    h("h3", {}, "Every table, as CSV"),
    h("div", { class: "tools downloads" }, downloads),
  );
}

function warnings({ receipt, tables }: Summary): Child {
  // Failed checks have a card of their own.
  const shown = receipt.warnings.filter((text) => !(tables.checks && text.startsWith("failed check ")));
  const warning = (text: string) => h("p", {}, icon("warning"), h("span", {}, prose(text)));
  return shown.length > 0 && h("div", { class: "warnings", role: "note" }, shown.map(warning));
}

export function analysis(summary: Summary, page: Page): Child {
  return [
    h("p", { class: "question" }, sentence(summary.kind, summary.settings, summary.stream)),
    warnings(summary),
    VIEWS[summary.kind](summary, page),
    receiptCard(summary),
  ];
}
