// The one tooltip, shown on hover and on focus.

import { h } from "../ui/dom";

export interface Tip {
  title: string;
  lines?: ([label: string, value: string] | false)[];
  hint?: string | false;
}

const box = h("div", { class: "tooltip", hidden: true, "aria-hidden": "true" });

const linesOf = (tip: Tip) => (tip.lines ?? []).filter((line) => line !== false);

/** What a screen reader says in its place. */
export function spoken(tip: Tip): string {
  return [tip.title, ...linesOf(tip).map(([label, value]) => `${label}: ${value}`)].join(", ");
}

export function showTip(tip: Tip, x: number, y: number): void {
  const lines = linesOf(tip).map(([label, value]) => h("div", {}, h("span", {}, label), h("b", {}, value)));
  box.replaceChildren(h("strong", {}, tip.title), ...lines, tip.hint ? h("small", {}, tip.hint) : "");
  box.hidden = false;
  document.body.append(box);
  const place = (at: number, size: number, room: number) =>
    Math.max(8, at + size + 24 < room ? at + 14 : at - size - 14);
  box.style.left = `${place(x, box.offsetWidth, innerWidth)}px`;
  box.style.top = `${place(y, box.offsetHeight, innerHeight)}px`;
}

export function hideTip(): void {
  box.hidden = true;
}
