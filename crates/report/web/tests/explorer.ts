// The explorer's numbers and users, beside the command line's.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { sum } from "d3-array";
import {
  STEPS,
  assertFunnel,
  assertUsers,
  copied,
  filter,
  listedUsers,
  openSaved,
  pick,
  press,
  questionOf,
  segment,
  type,
} from "./actions";
import {
  LONG_RETENTION,
  SCRIPT,
  USERS,
  card,
  column,
  demo,
  downloaded,
  grouped,
  odd,
  pageTest,
  sandbox,
} from "./fixture";
import { asking, settled } from "./support";

pageTest("an investigation goes from a funnel to one user's reason, with the command line's numbers", async (page) => {
  await page.goto(demo.url);
  await press(page, /Where do users drop between visit and purchase/);
  assert.match(await questionOf(page), /^Of the users that reached visit, /);
  for (const step of [4, 3, 2]) await page.getByRole("button", { name: `Remove step ${step}` }).click();
  for (const step of STEPS.slice(1)) await pick(page, "Add a step", step);
  await type(page, "Within", "14d");
  await assertFunnel(page, segment(STEPS, "--within 14d"));

  await page.getByRole("button", { name: /^Went on from checkout to purchase/ }).click();
  await page.getByRole("button", { name: /^Stopped after checkout/ }).press("Enter");
  sandbox.run(segment(STEPS, "--within 14d --context all -o funnel"));
  const errors = sandbox
    .rows("aggregate funnel --table event_counts")
    .filter((row) => row.segment === 3 && row.event === "payment_error");
  const bars = card(page, "Events").getByRole("img", { name: /^payment_error/ });
  for (const [place, depth] of [4, 3].entries()) {
    const total = errors.find((row) => row.depth === depth)?.total;
    assert.match((await bars.nth(place).getAttribute("aria-label")) ?? "", new RegExp(`Events: ${grouped(total)},`));
  }
  assert.match((await card(page, "What sets apart those who dropped").textContent()) ?? "", /platform = android/);

  await card(page, "Forward paths").getByRole("button", { name: "Make payment_error step 4" }).last().click();
  await settled(page);
  const longer = STEPS.toSpliced(3, 0, "payment_error");
  await assertFunnel(page, segment(longer, "--within 14d -o longer"));

  await page.getByRole("button", { name: /dropped at step 5$/ }).click();
  const [user = ""] = await assertUsers(
    page,
    segment(longer, "--within 14d --table attempts --at-step 5 --outcome dropped"),
  );
  await listedUsers(page).first().click();
  await page.locator(".timeline").waitFor();
  const timeline = sandbox.rows(`eventrail explain longer ${user}`);
  assert.deepEqual(
    await page.locator(".timeline bdi").allTextContents(),
    timeline.map((row) => row.event),
  );
  assert.deepEqual(
    await page.locator(".timeline .pill").allTextContents(),
    timeline.flatMap((row) => row.note ?? []),
  );
  assert.match((await page.locator(".reasons").textContent()) ?? "", /purchase/);
  assert.match(
    (await page.locator(".story").textContent()) ?? "",
    /times are in UTC.*platform \w+.*session \d.*amount \d+/,
  );

  await page.goBack();
  await page.locator(".drawer").waitFor({ state: "detached" });
  await assertFunnel(page, segment(longer, "--within 14d"));
  await page.goBack();
  await page.locator(".region-headings").waitFor();
  await settled(page);
  await assertFunnel(page, segment(STEPS, "--within 14d"));
  assert.equal(await page.locator(".region-heading").count(), 2);
});

pageTest("the copied command, the copied pipeline and the saved report give the page's numbers", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS }));
  await filter(page, "Add a filter", "platform", "ios", "web");
  const expected = segment(STEPS, `--where "platform <> 'android'"`);
  await assertFunnel(page, expected);
  await assertFunnel(page, await copied(page, "Command"));
  await page.getByRole("button", { name: "Command" }).waitFor();
  mkdirSync(sandbox.path("elsewhere"));
  writeFileSync(sandbox.path("elsewhere/copied.yaml"), await copied(page, "Pipeline YAML"));
  await assertFunnel(page, "cd elsewhere && segment --pipeline copied.yaml --name funnel");
  const report = await openSaved(page, "Save as report");
  for (const secret of [new URL(demo.url).search.slice(1), sandbox.folder]) assert.ok(!report.includes(secret));
  await assertFunnel(page, expected);
});

pageTest("a chosen group narrows the funnel and its users", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS, by: ["platform"] }));
  await settled(page);
  await card(page, "Conversion by platform")
    .getByRole("button", { name: /^android/ })
    .click();
  await page.locator("h2 .pill").first().waitFor();
  const rows = sandbox.rows(segment(STEPS, "--by platform")).filter((row) => row.platform === "android");
  assert.deepEqual(
    await column(card(page, "Steps"), 2),
    rows.map((row) => grouped(row.count)),
  );
  await page.getByRole("button", { name: /reached at step 3$/ }).click();
  await assertUsers(page, segment(STEPS, "--by platform --table attempts --at-step 3 --group platform=android"));
  await page.keyboard.press("Escape");
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Download Steps as CSV")]);
  assert.equal(file.suggestedFilename(), "steps-platform-android.csv");
  assert.equal(await card(page, "Steps").getByRole("heading").textContent(), "Steps platform: android");

  await press(page, "Remove platform");
  await pick(page, "Add to Split by", "platform");
  await assertFunnel(page, segment(STEPS));
});

pageTest("a retention cell has the command line's number and users", async (page) => {
  await page.goto(demo.url);
  await press(page, /How many come back, week after week/);
  await pick(page, "Start with: Any event", "signup");
  const command = "retention prepared --start signup --period week --periods 12";
  const row = sandbox.rows(command).find((each) => each.cohort === "2025-01-13" && each.period === 2);
  await page
    .getByRole("button", { name: `13 Jan 2025, week 2, Retained: ${grouped(row?.retained)} of ${grouped(row?.size)}` })
    .click();
  await assertUsers(page, `${command} --cell 2025-01-13:2 --table users`);
});

pageTest("the detail does not cut the counts short", async (page) => {
  await page.goto(asking(demo.url, "retention", LONG_RETENTION.settings));
  await settled(page);
  assert.equal(await page.locator(".figures .value").first().textContent(), grouped(USERS));
  assert.equal(await page.getByText("are in the summary").count(), 0);
});

pageTest("the answer to an older question never replaces a newer one", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS }));
  await settled(page);
  await page.route("**/api/headline?*", () => undefined, { times: 1 });
  await type(page, "Within", "1m", "asking");
  await Promise.all([page.waitForEvent("requestfailed"), type(page, "Within", "3d")]);
  await assertFunnel(page, segment(STEPS, "--within 3d"));
});

pageTest("names that look like markup or like several events stay text in the explorer", async (page) => {
  await page.goto(asking(odd.url, "funnel", { step: ["open"], by: ["tag"] }));
  await pick(page, "Add a step", SCRIPT);
  await pick(page, "Add a step", "a|b");
  assert.deepEqual(await column(card(page, "Steps"), 1), ["1open", `2${SCRIPT}`, "3a|b"]);
  assert.deepEqual(await column(card(page, "Steps"), 2), ["3", "3", "2"]);
  await page.getByRole("button", { name: /dropped at step 3$/ }).click();
  await page.getByRole("button", { name: "<b>cy</b>" }).click();
  assert.equal(await page.locator(".timeline bdi").nth(1).textContent(), SCRIPT);
  assert.equal(await page.locator("img").count(), 0);
  assert.notEqual(await page.title(), "ran");
});

pageTest("everyone is counted once, though a user is in several groups", async (page) => {
  const steps = ["view_pricing", "checkout"];
  await page.goto(asking(demo.url, "funnel", { step: steps, by: ["plan"], per: "week" }));
  await settled(page);
  await assertFunnel(page, segment(steps));
  const groups = sandbox.rows(segment(steps, "--by plan --per week")).filter((row) => row.step === 1);
  assert.ok(sum(groups, (row) => Number(row.count)) > Number(sandbox.rows(segment(steps))[0]?.count));
  await press(page, /^Stopped after view_pricing/);
  sandbox.run(segment(steps, "--context all -o ungrouped"));
  const counts = sandbox.rows("aggregate ungrouped --table event_counts");
  const total = counts.find((row) => row.depth === 1 && row.segment === 1 && row.event === "start_signup")?.total;
  await card(page, "Events")
    .getByRole("img", { name: `start_signup, Events: ${grouped(total)},` })
    .waitFor();
  await press(page, /reached at step 2$/);
  await assertUsers(page, segment(steps, "--table attempts --at-step 2"));
});

pageTest("a baseline's difference shows beside the weeks, in the explorer and in its report", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: ["checkout", "purchase"], within: "1h" }));
  await pick(page, "Add to Split by", "platform");
  await pick(page, "Choose a baseline", "web");
  await page.getByLabel("Over time", { exact: true }).selectOption("week");
  await settled(page);
  const rows = sandbox.rows(segment(["checkout", "purchase"], "--within 1h --compare platform=web"));
  const gap = Number(rows.find((row) => row.platform === "android" && row.step === 2)?.difference);
  const groups = await page.getByLabel("Group", { exact: true }).locator("option").count();
  for (const isSaved of [false, true]) {
    if (isSaved) await openSaved(page, "Save as report");
    await card(page, "Conversion by platform")
      .getByText(`−${(-100 * gap).toFixed(1)} pts`, { exact: true })
      .waitFor();
    await card(page, "Difference over time").locator(".mark").first().waitFor();
    assert.equal(await page.getByLabel("Group", { exact: true }).locator("option").count(), groups);
  }
});

pageTest("the list and its download hold every user", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: ["visit"] }));
  await press(page, /entered$/);
  await press(page, /^Show more/);
  await listedUsers(page).nth(1000).waitFor();
  const users = await assertUsers(page, segment(["visit"], "--table attempts"));
  const lines = (await downloaded(page, "All as CSV")).trim().split("\n").slice(1);
  assert.deepEqual(
    lines.map((line) => /u\d{4}/.exec(line)?.[0]),
    users,
  );
});

pageTest("a number's users are the audience of the next question", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS }));
  await press(page, /dropped at step 4$/);
  await page.getByRole("group", { name: "Ask about these users" }).getByRole("button", { name: "Trend" }).click();
  await settled(page);
  assert.match(await questionOf(page), /Only the users of Dropped before purchase/);
  await press(page, "Remove platform");
  await page.getByLabel("Over time", { exact: true }).selectOption("all");
  await settled(page);
  const dropped = sandbox.rows(segment(STEPS)).at(-1)?.dropped;
  assert.equal(await page.locator(".figures .value").textContent(), grouped(dropped));
  assert.equal(sandbox.rows(await copied(page, "Command"))[0]?.users, dropped);
  assert.doesNotMatch(await openSaved(page, "Save as report"), /\bu\d{4}\b(?<!\\u\d{4})|audience\.jsonl/);
});

pageTest("a picked metric has the command line's values, and a trend's point has its users", async (page) => {
  await page.goto(asking(demo.url, "trend", { per: "week" }));
  await pick(page, "Add a metric", "Sum", "amount", "purchase");
  const rows = sandbox.rows(
    "trend prepared --per week --metric revenue=sum:amount@purchase --metric buyers=users:purchase",
  );
  await press(page, "Values of Purchase amount");
  assert.deepEqual(
    await column(card(page, "Purchase amount"), 4),
    rows.map((row) => String(row.revenue)),
  );
  await card(page, "Purchase amount")
    .getByRole("button", { name: /20 Jan 2025/ })
    .click();
  await listedUsers(page).first().waitFor();
  assert.equal(await listedUsers(page).count(), rows[2]?.buyers);
});
