// The bar at the top of both pages.

import { themeButton } from "./controls";
import { type Child, h, s } from "./dom";

export function topBar(subject: Child, tools?: Child): HTMLElement {
  const rail = (y: number, width: number, kind: string) =>
    s("rect", { x: 0, y, width, height: 4.5, rx: 2.25, class: kind });
  const logo = s(
    "svg",
    { width: 18, height: 18, "aria-hidden": "true" },
    rail(0, 18, "went-on"),
    rail(6.75, 12.5, "went-on"),
    rail(13.5, 7, "dropped"),
  );
  return h(
    "header",
    { class: "top-bar" },
    h("span", { class: "brand" }, logo, "Eventrail"),
    h("span", { class: "subject" }, subject),
    h("div", { class: "tools" }, tools, themeButton()),
  );
}
