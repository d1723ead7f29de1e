// What a cell or a curve can show.

import * as format from "../format";
import { type Row, type Summary, ratio, total } from "../summary";

export interface Measure {
  key: string;
  name: string;
  isMetric: boolean;
  /** Of one cell's rows, one for each group. */
  of: (rows: Row[]) => number | null;
  format: (value: number | null) => string;
  brief: (value: number | null) => string;
  tick: (value: number) => string;
}

const briefAmount = (value: number | null) => (value === null ? "–" : format.compact(value));

export const RATE: Measure = {
  key: "rate",
  name: "Share retained",
  isMetric: false,
  of: (rows) => ratio(total(rows, "retained"), total(rows, "size")),
  format: format.percent,
  brief: (rate) =>
    rate === null
      ? "–"
      : rate > 0 && rate < 0.005
        ? "<1%"
        : rate === 1
          ? "100"
          : `${Math.min(99, Math.round(rate * 100))}%`,
  tick: format.percentTick,
};

const amounts = { format: briefAmount, brief: briefAmount, tick: format.compact };

export function metricMeasures(summary: Summary): Measure[] {
  return (summary.settings.metric ?? []).flatMap((metric) => {
    const name = metric.slice(0, metric.indexOf("="));
    const sum = (rows: Row[]) => total(rows, `${name}_total`);
    const mean = (rows: Row[]) => ratio(sum(rows), total(rows, "retained"));
    return [
      { key: `${name}_mean`, name: `${name} per active user`, isMetric: true, of: mean, ...amounts },
      { key: `${name}_total`, name: `${name} in total`, isMetric: true, of: sum, ...amounts },
    ];
  });
}

export function measures(summary: Summary): Measure[] {
  const users = {
    key: "retained",
    name: "Users retained",
    isMetric: false,
    of: (rows: Row[]) => total(rows, "retained"),
  };
  return [RATE, { ...users, ...amounts, format: format.count }, ...metricMeasures(summary)];
}
