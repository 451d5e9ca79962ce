import { cells, choose, expect, open, test } from "../../support/fixtures.ts";

// A cause needs two looks, some seconds apart.
const diagnosed = { timeout: 20_000 };
const finding = (page, name) => page.getByRole("group", { name });
const subscription = (topic, name) => ({ page: "subscription", topic, subscription: name });

test("a backlog alert with no topic named leads to the worst subscriptions and their causes", async ({ page, openDemo }) => {
  await openDemo();
  const worst = page.getByRole("table", { name: "Largest backlogs" });
  await expect(worst.getByRole("row", { name: /page-views/ })).toContainText(/▲ [\d,]+\/s.*in \d+ (h|min).*cannot keep up/, diagnosed);
  await expect(worst.getByRole("row", { name: /daily-orders/ })).toContainText(/reached.*No consumer/);
  await expect(page.locator(".evidence").first()).toContainText("The backlog quota is reached: producers are held");
  await page.getByRole("link", { name: "The brokers are uneven by load" }).click();
  await expect(finding(page, "uneven-load")).toContainText("the mean throughput");
  await page.getByRole("link", { name: "Partition 2 of 4 is stalled" }).click();
  await expect(page.getByRole("link", { name: /^Unload it/ })).toHaveCount(1);
  await page.getByRole("link", { name: /^Notes/ }).click();
  await finding(page, "retention-keeps-nothing").getByRole("link").first().click();
  await expect(finding(page, "retention-keeps-nothing")).toContainText("namespaces");
  await expect(finding(page, "backlog-is-estimate")).toContainText("Caught up");
});

test("one stalled partition is unloaded alone, with proof that the cursor moved", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), subscription("shop/orders/paid", "analytics"));
  await expect(finding(page, "stalled-partition")).toContainText("Partition 2 of 4 is stalled", diagnosed);
  await page.getByRole("link", { name: "Unload it on partition 2…" }).click();
  await expect(page.getByRole("region", { name: "What would happen" })).toContainText("1 consumer connection will reconnect. Producers and other subscriptions stay");
  await page.getByRole("button", { name: "Unload 1 subscription" }).click();
  await expect(page.getByText("Unloaded 1 of 1. The consumers are back. The cursor has moved.")).toBeVisible();
  expect(await cells(page.getByRole("table", { name: "Result" }))).toEqual([["analytics on persistent://shop/orders/paid-partition-2", "verified", expect.stringMatching(/^Consumers: 1 of 1 back; cursor: moved from/i)]]);
  await page.getByRole("link", { name: "Back to the subscription" }).click();
  await expect(page.getByText("Nothing is holding it up.")).toBeVisible(diagnosed);
});

test("the consumer to blame is named, and unload is offered only where it helps", async ({ page, openDemo }) => {
  await openDemo(subscription("shop/payments/declined", "fraud-check"));
  await expect(finding(page, "no-permits")).toContainText("No permits are left for fraud-check-0", diagnosed);
  await expect(page.getByRole("link", { name: /^Unload it/ })).toHaveCount(0);
  await openDemo(subscription("shop/orders/cancelled", "fulfilment"));
  await expect(finding(page, "key-shared-waiting")).toContainText("held by fulfilment-0", diagnosed);
  await expect(page.getByRole("row", { name: /fulfilment-0/ })).toContainText("holds keys that others wait for");
});

test("a name with slashes has its page, its cursor and its actions", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "subscriptions" });
  await page.locator("#filter").fill("acme/jobs conversions");
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await page.getByRole("link", { name: "acme/jobs/sessionise" }).click();
  await expect(page.getByRole("row", { name: /conversions-partition-0/ })).toContainText(/\d+:999/);
  await choose(page, "Unload…");
  await page.getByRole("button", { name: "Unload 1 subscription" }).click();
  await expect(page.getByText("Unloaded 2 of 2.")).toBeVisible();
});

test("the list sorts by any figure across the cluster", async ({ page, openDemo }) => {
  await openDemo({ page: "subscriptions" });
  await page.getByRole("link", { name: "Backlog", exact: true }).click();
  await expect(page.locator("tbody tr").first()).toContainText("page-views");
});

test("a selector that is wrong says so, and a fallback must be chosen", async ({ page, launch }) => {
  const sent = [];
  page.on("request", (request) => request.method() !== "GET" && sent.push(request.url()));
  await open(page, await launch("demo", "--no-open", "--dialect", "stock"), { page: "topic", topic: "shop/search/queries", tab: "subscriptions" });
  await expect(page.getByRole("row", { name: /ranking/ })).toContainText("one cluster only");
  await choose(page, "Unload subscriptions…");
  const selector = page.getByLabel("Subscriptions", { exact: true });
  for (const [typed, problem] of [["rank(", /valid pattern/], ["nobody", /matches no subscription/], ["__compaction", /never unloaded/]]) {
    await selector.fill(typed);
    await expect(selector).toHaveAccessibleDescription(problem);
  }
  await page.getByRole("button", { name: "**" }).click();
  await expect(page.getByText("Nothing, until a fallback is chosen.")).toBeVisible();
  await expect(page.getByText(/12 producer connections/)).toBeVisible();
  await page.getByRole("link", { name: "Rewind the cursor" }).click();
  await expect(page.getByRole("row", { name: /reader-3f9c1a/ }).first()).toContainText("rewind needs a durable subscription");
  expect(sent).toEqual([]);
  await page.getByRole("button", { name: "Rewind 2 subscriptions" }).click();
  await expect(page.getByText("Unloaded 12 of 12.")).toBeVisible();
});

test("a read-only console diagnoses, and hands the command on", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open", "--read-only");
  await open(page, demo, { page: "unload", topic: "shop/orders/paid", subscription: "analytics" });
  await expect(page.getByText("pulsarscope topics unload persistent://shop/orders/paid --subscription analytics")).toBeVisible();
  await expect(page.getByRole("button", { name: /^Unload/ })).toHaveCount(0);
  expect((await fetch(`${demo.url}api/v1/jobs`, { method: "POST", body: JSON.stringify({ request: { "unload-subscriptions": { topic: "shop/orders/paid", selector: "analytics" } } }) })).status).toBe(403);
  await open(page, demo, subscription("shop/launch/waitlist", "notifier"));
  await expect(page.getByText("The topic is not known to be loaded.")).toBeVisible();
});
