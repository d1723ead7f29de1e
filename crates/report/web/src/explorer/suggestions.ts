// A first question of each kind, made to suit the input.

import { sort } from "d3-array";
import type { Kind, Period, Settings } from "../summary";
import { type Catalog, type EventName, daysIn } from "./catalog";
import { escaped, inPattern } from "./selectors";

/** The stages that most products have, by their usual names. */
const STAGES = [
  /^(sign(ed)?.?up|register(ed)?|account.?created)$/i,
  /^(view.?(item|product)|product.?viewed)$/i,
  /^(add.?to.?cart|product.?added|cart)$/i,
  /^((begin.?)?checkout|checkout.?started)$/i,
  /^(purchased?|buy|pay|order(.?completed)?|subscribed?)$/i,
];
const USUAL_SPLIT = /platform|category|plan|channel/i;

/** The event that most users do, and then the usual stages; or else the widest events, as users tend to meet them. */
function mainPath({ events }: Catalog): string[] {
  const widest = sort(
    events,
    (each) => -each.users,
    (each) => each.first_row,
  );
  const stages = STAGES.flatMap((name) => widest.slice(1).find(({ event }) => name.test(event)) ?? []);
  const path: EventName[] =
    stages.length > 0 ? [...widest.slice(0, 1), ...stages] : sort(widest.slice(0, 3), (each) => each.first_row);
  return path.map(({ event }) => event);
}

function usualSplit({ properties }: Catalog): string | undefined {
  const few = properties.filter(
    ({ values, filled, is_number }) => values.length > 1 && values.length < 7 && filled > 0.9 && !is_number,
  );
  return (few.find(({ name }) => USUAL_SPLIT.test(name)) ?? few[0])?.name;
}

interface Suggestion {
  title: string;
  settings: Settings;
}

export function suggestion(kind: Kind, catalog: Catalog): Suggestion {
  const [path, days, split] = [mainPath(catalog), daysIn(catalog), usualSplit(catalog)];
  const [first = "", last = first] = [path[0], path.at(-1)];
  const period: Period = days > 365 ? "month" : days > 35 ? "week" : "day";
  const per = days > 180 ? "week" : days > 2 ? "day" : "hour";
  switch (kind) {
    case "funnel":
      return {
        title:
          path.length > 1
            ? `Where do users drop between ${first} and ${last}?`
            : `What comes before and after ${first}?`,
        settings: { step: path.map(escaped), ...(days > 28 && { within: "7d" }) },
      };
    case "trend":
      return {
        title: `How many users are active each ${per}${split ? `, by ${split}` : ""}?`,
        settings: { metric: ["users=users"], per, ...(split && { by: [split] }) },
      };
    case "retention":
      return { title: `How many come back, ${period} after ${period}?`, settings: { period, periods: 12 } };
    case "pattern":
      return {
        title: `By which routes do users get from ${first} to ${last}?`,
        settings: { pattern: `${inPattern(first)} ~30m ${inPattern(last)}`, incomplete: true },
      };
  }
}
