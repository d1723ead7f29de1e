// Columns, stacked above and below zero: histograms and the lifecycle.

import { max, min, sum } from "d3-array";
import { scaleLinear } from "d3-scale";
import { chart, mark } from "./chart";
import { bottomAxis, box, legend, valueAxis } from "./parts";
import type { Tip } from "./tooltip";

interface Stack {
  label: string;
  /** One for each series; those below zero hang down. */
  values: number[];
  tip: Tip;
  isUnsettled?: boolean;
}

interface Options {
  series: [colour: string, name: string][];
  format: (value: number) => string;
  areWhole?: boolean;
  /** The top of a scale that another chart shares. */
  most?: number;
  /** Each label is where its column begins, as in a histogram. */
  labelsEdges?: boolean;
  height?: number;
}

const LEFT = 44;
const WIDEST = 72;

export function columns(title: string, stacks: Stack[], options: Options): HTMLElement {
  const { series, format, height = 180 } = options;
  const side = (stack: Stack, sign: number) => sum(stack.values.filter((value) => value * sign > 0));
  const top = options.most ?? max(stacks, (stack) => side(stack, 1)) ?? 0;
  const y = scaleLinear([min(stacks, (stack) => side(stack, -1)) ?? 0, top || 1], [height, 8]).nice(4);
  return chart(title, (width) => {
    const step = (width - LEFT) / stacks.length;
    const thickness = options.labelsEdges
      ? step - 2
      : Math.min(WIDEST, step > 4 ? step - Math.max(1.5, step * 0.14) : step);
    const marks = stacks.map((stack, index) => {
      const x = LEFT + index * step + (step - thickness) / 2;
      let [up, down] = [0, 0];
      const blocks = stack.values.map((value, place) => {
        const upper = value > 0 ? (up += value) : (down += value) - value;
        return (
          value !== 0 &&
          box(x, y(upper), thickness, Math.max(1, y(0) - y(Math.abs(value))), series[place]?.[0] ?? "", 1)
        );
      });
      const veil = (kind: string) => box(x, y(up), thickness, y(down) - y(up), kind, 0);
      const hover = box(LEFT + index * step, 4, step, height - 4, "hover");
      return mark({ tip: stack.tip }, hover, blocks, stack.isUnsettled && [veil("veil"), veil("striped")]);
    });
    const named = series.length > 1 ? [...series] : [];
    if (stacks.some((stack) => stack.isUnsettled)) named.push(["striped outlined", "Not finished yet"]);
    const key = legend(named, height + 32, width);
    const labelAt = (index: number) => LEFT + (index + (options.labelsEdges ? 0 : 0.5)) * step;
    const axes = [
      valueAxis(y, LEFT, width, (value) => format(Math.abs(value)), options.areWhole),
      bottomAxis(
        stacks.map((stack) => stack.label),
        labelAt,
        height,
        width,
      ),
    ];
    return { height: height + 32 + key.height, parts: [axes, marks, key.parts] };
  });
}
