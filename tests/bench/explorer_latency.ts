// How long the explorer takes to draw a changed question, and then its detail, beside the command line's time.
//
//   make bench-explorer
//
// Each time is taken in the page, from the change to the frame after the drawing, with two regions of the funnel open.

import { Sandbox, asking, launch, settled } from "../../crates/report/web/tests/support";

const STEPS = ["home", "plan", "register", "pay", "finish"];
const SEGMENT = `segment prepared ${STEPS.map((step) => `--step ${step}`).join(" ")} --within 2d`;
const PATTERN = "home .* plan .* finish";
const ROUNDS = [1, 2, 3];

const QUESTIONS = [
  {
    kind: "funnel",
    settings: (round: number) => ({ step: STEPS, within: `${round + 1}d` }),
    command: SEGMENT,
  },
  {
    kind: "funnel",
    name: "funnel by country",
    settings: (round: number) => ({ step: STEPS, within: `${round + 1}d`, by: ["country"] }),
    command: `${SEGMENT} --by country`,
  },
  {
    kind: "pattern",
    settings: (round: number) => ({ pattern: PATTERN, within: `${round + 1}h`, incomplete: true }),
    command: `match prepared --pattern '${PATTERN}' --within 2h --incomplete`,
  },
  { kind: "retention", settings: (round: number) => ({ periods: 26 + round }), command: "retention prepared" },
];

/** Runs in the page. */
function secondsToDraw(address: string): Promise<number[]> {
  return new Promise((resolve, reject) => {
    const [began, times] = [performance.now(), [] as number[]];
    const watcher = new MutationObserver(() => {
      const { state } = document.body.dataset;
      if (state === "refused") reject(new Error(document.querySelector(".error")?.textContent));
      if (state === "asking") return;
      if (state === "answered") watcher.disconnect();
      const note = () => times.push((performance.now() - began) / 1000) === 2 && resolve(times);
      requestAnimationFrame(() => setTimeout(note));
    });
    watcher.observe(document.body, { attributeFilter: ["data-state"] });
    location.href = address;
  });
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
const rounded = (value: number) => Number(value.toFixed(2));

const events = process.argv[2];
if (!events) throw new Error("name the folder that make_events.py wrote");
const sandbox = new Sandbox();
sandbox.run(`sessionize '${events.replaceAll("'", `'\\''`)}' -o prepared`);
const [browser, server] = [await launch(), await sandbox.explore("prepared")];
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(asking(server.url, "funnel", {}));
  await settled(page);
  const results = [];
  for (const { kind, name = kind, settings, command } of QUESTIONS) {
    const [drawn, detail, alone]: [number[], number[], number[]] = [[], [], []];
    for (const round of ROUNDS) {
      const address = `${asking(server.url, kind, settings(round))}&open=went-on-2+dropped-2`;
      const [first = NaN, second = NaN] = await page.evaluate(secondsToDraw, address);
      drawn.push(first);
      detail.push(second - first);
      const began = performance.now();
      sandbox.run(`${command} --format csv`);
      alone.push((performance.now() - began) / 1000);
    }
    results.push({
      question: name,
      "drawn, s": rounded(median(drawn)),
      "command line, s": rounded(median(alone)),
      ratio: rounded(median(drawn) / median(alone)),
      "detail follows, s": rounded(median(detail)),
    });
  }
  console.table(results);
} finally {
  await Promise.all([browser.close(), server.stop()]);
  sandbox.remove();
}
