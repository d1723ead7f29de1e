// A ranked list, with a bar behind each name.

import { chart, mark } from "./chart";
import { box, fitted, label } from "./parts";
import type { Tip } from "./tooltip";

export interface Bar {
  name: string;
  value: number;
  text: string;
  tip: Tip;
  /** The class of a swatch before the name. */
  swatch?: string;
}

const ROW = 28;
const VALUE_WIDTH = 68;

export function bars(title: string, rows: Bar[], most: number, colour: string): HTMLElement {
  return chart(title, (width) => {
    const room = width - VALUE_WIDTH;
    const parts = rows.map(({ name, value, text, tip, swatch }, index) => {
      const y = index * ROW;
      const indent = swatch ? 26 : 8;
      return mark(
        { tip },
        box(0, y + 1, width, ROW - 2, "hover", 4),
        value > 0 && box(0, y + 2, Math.max(2, (room * value) / most), ROW - 4, `${colour} wash`, 4),
        swatch && box(8, y + ROW / 2 - 5.5, 11, 11, swatch, 3),
        label(indent, y + ROW / 2, fitted(name, room - indent)),
        label(width - 4, y + ROW / 2, text, value > 0 ? "strong end" : "soft end"),
      );
    });
    return { height: rows.length * ROW, parts };
  });
}
