import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { LONG_RETENTION, SCRIPT, card, column, demo, downloaded, grouped, odd, pageTest, sandbox } from "./fixture";
import { asking, settled } from "./support";

const STEPS = ["visit", "signup", "checkout", "purchase"];
const segment = (steps: string[], flags = "") =>
  `segment prepared ${steps.map((step) => `--step ${step}`).join(" ")} ${flags}`;
const listedUsers = (page: Page) => page.locator(".user-list button");

async function pick(page: Page, button: string, event: string): Promise<void> {
  await page.getByRole("button", { name: button }).click();
  await page.getByRole("combobox", { name: "Search events" }).fill(event);
  await page.keyboard.press("Enter");
  await settled(page);
}

async function type(page: Page, field: string, text: string, state = "answered"): Promise<void> {
  await page.getByLabel(field, { exact: true }).and(page.locator("input, textarea")).fill(text);
  await page.keyboard.press("Enter");
  await settled(page, state);
}

async function assertFunnel(page: Page, command: string): Promise<void> {
  const rows = sandbox.rows(command);
  assert.deepEqual(
    await column(card(page, "Steps"), 2),
    rows.map((row) => grouped(row.count)),
  );
  assert.deepEqual(
    await card(page, "Funnel").locator(".big").allTextContents(),
    rows.map((row) => grouped(row.count)),
  );
  assert.deepEqual(
    (await column(card(page, "Steps"), 3)).slice(1),
    rows.slice(1).map((row) => grouped(row.dropped)),
  );
}

async function assertUsers(page: Page, command: string): Promise<string[]> {
  const users = [...new Set(sandbox.rows(command).map((row) => String(row.user_id)))];
  await listedUsers(page).first().waitFor();
  assert.deepEqual(await listedUsers(page).allTextContents(), users);
  return users;
}

pageTest("an investigation goes from a funnel to one user's reason, with the command line's numbers", async (page) => {
  await page.goto(demo.url);
  await settled(page);
  assert.match((await page.locator(".question").textContent()) ?? "", /^Of the users that reached visit, /);
  for (const step of [3, 2]) await page.getByRole("button", { name: `Remove step ${step}` }).click();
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
  assert.match((await card(page, "Drivers").textContent()) ?? "", /platform = android/);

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
    await page.locator(".timeline .remark").allTextContents(),
    timeline.flatMap((row) => row.note ?? []),
  );
  assert.match((await page.locator(".reasons").textContent()) ?? "", /purchase/);

  await page.goBack();
  await settled(page);
  await assertFunnel(page, segment(STEPS, "--within 14d"));
  assert.equal(await page.locator(".region-heading").count(), 2);
});

pageTest("the copied command, the copied pipeline and the saved report give the page's numbers", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS }));
  await type(page, "Only events where", "platform = 'ios'");
  const expected = segment(STEPS, `--where "platform = 'ios'"`);
  const copied = async (name: string) => {
    await page.getByRole("button", { name, exact: true }).click();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  await assertFunnel(page, expected);
  await assertFunnel(page, await copied("Command"));
  writeFileSync(sandbox.path("copied.yaml"), await copied("Pipeline YAML"));
  await assertFunnel(page, "segment --pipeline copied.yaml --name funnel");
  const report = await downloaded(page, "Save as report");
  assert.ok(!report.includes(new URL(demo.url).search.slice(1)));
  writeFileSync(sandbox.path("saved.html"), report);
  await page.goto(pathToFileURL(sandbox.path("saved.html")).href);
  await assertFunnel(page, expected);
});

pageTest("a chosen group narrows the funnel and its users", async (page) => {
  await page.goto(asking(demo.url, "funnel", { step: STEPS, by: ["platform"] }));
  await settled(page);
  await card(page, "Conversion by platform")
    .getByRole("button", { name: /^android/ })
    .click();
  const rows = sandbox.rows(segment(STEPS, "--by platform")).filter((row) => row.platform === "android");
  assert.deepEqual(
    await column(card(page, "Steps"), 2),
    rows.map((row) => grouped(row.count)),
  );
  await page.getByRole("button", { name: /reached at step 3$/ }).click();
  await assertUsers(page, segment(STEPS, "--by platform --table attempts --at-step 3 --group platform=android"));
});

pageTest("rules follow their steps when steps are moved or removed", async (page) => {
  await page.goto(
    asking(demo.url, "funnel", { step: ["visit", "view_page", ...STEPS.slice(1)], step_within: ["2=1s", "5=2m"] }),
  );
  await page.getByRole("button", { name: "Remove step 2" }).click();
  await settled(page);
  await assertFunnel(page, segment(STEPS, "--step-within 4=2m"));
});

pageTest("an error is shown beside its field, and goes when it is mended", async (page) => {
  await page.goto(asking(demo.url, "pattern", { pattern: "visit", incomplete: true }));
  await type(page, "Pattern", "checkout (payment_error", "refused");
  assert.match((await page.locator('[data-field="pattern"] [role="alert"]').textContent()) ?? "", /\^/);
  await type(page, "Pattern", "checkout payment_error* purchase");
  await type(page, "Within", "soon", "refused");
  assert.equal(await page.locator('[data-field="within"] [role="alert"]').count(), 1);
  await type(page, "Within", "1h");
  await type(page, "Only events where", "platfrm = 'ios'", "refused");
  assert.match((await page.locator('[data-field="where"] [role="alert"]').textContent()) ?? "", /mean platform/);
  await type(page, "Only events where", "");
  assert.equal(await page.getByRole("alert").count(), 0);

  const command = "match prepared --pattern 'checkout payment_error* purchase' --incomplete --within 1h";
  const [counts] = sandbox.rows(command);
  assert.deepEqual(
    (await page.locator(".figures .value").allTextContents()).slice(0, 2),
    [counts?.complete, counts?.incomplete].map(grouped),
  );
  await page.getByRole("button", { name: /\d incomplete flows$/ }).click();
  await listedUsers(page).first().waitFor();
  assert.equal(await listedUsers(page).count(), counts?.users_incomplete);
});

pageTest("a retention cell has the command line's number and users", async (page) => {
  await page.goto(demo.url);
  await page.getByRole("button", { name: "Retention" }).click();
  await pick(page, "Start with", "signup");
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
  assert.equal(await page.locator(".figures .value").first().textContent(), "1,000");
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
  await pick(page, "Add a step", "</script>");
  await pick(page, "Add a step", "a|b");
  assert.deepEqual(await column(card(page, "Steps"), 1), ["1open", `2${SCRIPT}`, "3(a/b)"]);
  assert.deepEqual(await column(card(page, "Steps"), 2), ["3", "3", "2"]);
  await page.getByRole("button", { name: /dropped at step 3$/ }).click();
  await page.getByRole("button", { name: "<b>cy</b>" }).click();
  assert.equal(await page.locator(".timeline bdi").nth(1).textContent(), SCRIPT);
  assert.equal(await page.locator("img").count(), 0);
  assert.notEqual(await page.title(), "ran");
});
