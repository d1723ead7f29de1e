// The report: summaries that came with the page, one in sight at a time.

import { KIND_NAMES, analysis } from "./analysis";
import { present } from "./charts/chart";
import { moment } from "./format";
import { pageInAddress } from "./page";
import type { Summary } from "./summary";
import { icon } from "./ui/controls";
import { h, keepingFocus } from "./ui/dom";
import { topBar } from "./ui/frame";

export function showReport(summaries: Summary[]): void {
  const nav = h("nav", { class: "contents", "aria-label": "Analyses" });
  const main = h("main");
  const page = pageInAddress(draw);
  const nameOf = (summary: Summary) => summary.name ?? KIND_NAMES[summary.kind];
  const subject = h("span");

  function draw(): void {
    const shown = summaries[Number(page.get("analysis"))] ?? summaries[0];
    if (!shown) return;
    const links = summaries.map((summary, index) => {
      const attributes = {
        href: `#analysis=${index}`,
        "aria-current": summary === shown && "page",
        title: nameOf(summary),
        "data-key": `analysis ${index}`,
      };
      const link = h("a", attributes, icon(summary.kind), h("span", {}, nameOf(summary)));
      link.addEventListener("click", () => scrollTo(0, 0));
      return link;
    });
    keepingFocus(() => nav.replaceChildren(...links));
    document.title = `${nameOf(shown)} · Eventrail`;
    subject.textContent = shown.receipt.as_of ? `Report on data through ${moment(shown.receipt.as_of)}` : "Report";
    present(main, h("h1", {}, nameOf(shown)), analysis(shown, page));
  }

  document.body.append(topBar(subject), h("div", { class: "layout report" }, summaries.length > 1 && nav, main));
  addEventListener("popstate", draw);
  draw();
}
