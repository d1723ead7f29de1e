// The page's data says which of the two it is.

import { drawCharts } from "./charts/chart";
import { Explorer } from "./explorer/app";
import type { Catalog } from "./explorer/question";
import { showReport } from "./report";
import "./styles/index.css";
import type { Summary } from "./summary";

type Data = { summaries: Summary[] } | { catalog: Catalog };

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as Data;
if ("catalog" in data) new Explorer(data.catalog);
else showReport(data.summaries);

let width = document.body.clientWidth;
new ResizeObserver(() => {
  if (width === document.body.clientWidth) return;
  width = document.body.clientWidth;
  requestAnimationFrame(() => drawCharts(document.body));
}).observe(document.body);
