// One user's events, by session, with their properties and the reason for their outcome.

import * as format from "../format";
import { valueLabel } from "../groups";
import { prose } from "../labels";
import { type Child, h } from "../ui/dom";
import type { Explained } from "./api";

type Pair = [name: string, value: string];

function propertyList(pairs: Pair[]): Child {
  const item = ([name, value]: Pair) =>
    h("span", { title: value }, `${name} `, h("b", {}, format.shortened(valueLabel(value), 160)));
  return pairs.length > 0 && h("span", { class: "properties" }, pairs.map(item));
}

export function timeline(user: string, { rows, reasons, total }: Explained, zone: string | undefined): Child {
  // What never changes is said once.
  const has = (pairs: Pair[], [name, value]: Pair) => pairs.some((pair) => pair[0] === name && pair[1] === value);
  const constant = rows[0]?.properties.filter((pair) => rows.every((row) => has(row.properties, pair))) ?? [];
  const clocks = rows.map((row) => format.onClock(row.time, zone));
  const items = rows.map((row, index) => {
    const [before, clock = ""] = [rows[index - 1], clocks[index]];
    const isNewDay = clock.slice(0, 10) !== clocks[index - 1]?.slice(0, 10);
    const isNewSession = row.session !== before?.session;
    const gap =
      before &&
      !isNewSession &&
      row.skipped === 0 &&
      `+${format.duration((Date.parse(row.time) - Date.parse(before.time)) / 1000)}`;
    const own = propertyList(row.properties.filter((pair) => !has(constant, pair)));
    return [
      row.skipped > 0 && h("li", { class: "divider" }, `${format.plural(row.skipped, "events")} not shown`),
      (isNewDay || isNewSession) &&
        h("li", { class: "divider" }, format.date(clock), row.session !== null && ` · session ${row.session}`),
      h(
        "li",
        { class: row.note ? "row marked" : "row" },
        h("time", { datetime: row.time, title: format.moment(row.time, zone) }, clock.slice(11)),
        h("span", { class: "what" }, h("bdi", {}, row.event), row.note && h("span", { class: "pill" }, row.note), own),
        h("span", { class: "note" }, gap),
      ),
    ];
  });
  const shown = rows.length < total ? `${format.count(rows.length)} of ` : "";
  return [
    h("h2", {}, h("bdi", {}, user)),
    h("p", { class: "note" }, `${shown}${format.plural(total, "events")}; times are in ${format.zoneName(zone)}`),
    propertyList(constant),
    reasons.length > 0 &&
      h(
        "div",
        { class: "reasons" },
        reasons.map((reason) => h("p", {}, prose(reason))),
      ),
    h("ol", { class: "timeline" }, items),
  ];
}
