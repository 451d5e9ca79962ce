import { readFileSync } from "node:fs";
import { cells, expect, open, test } from "../../support/fixtures.ts";

test("topics are filtered and sorted across the cluster", async ({ page, demo, request, openDemo }) => {
  await openDemo({ page: "topics" });
  const names = async () => (await cells(page.getByRole("table"))).map(([name]) => name);
  await page.getByRole("link", { name: "Published" }).click();
  // Rates drift, so the busiest is worked out anew from all the cluster's topics.
  await expect(async () => {
    const all = await (await request.get(`${demo.url}api/v1/export/topics?format=json`)).json();
    const busiest = all.sort((a, b) => b.published - a.published).slice(0, 3);
    expect(busiest[2].published).toBeGreaterThan(0);
    expect((await names()).slice(0, 3).map((name) => `persistent://${name}`)).toEqual(busiest.map(({ topic }) => topic));
  }).toPass({ timeout: 20_000 });
  await page.keyboard.press("/");
  await page.keyboard.type("launch waitlist");
  await expect.poll(names).toEqual(["shop/launch/waitlist"]);
  expect((await cells(page.getByRole("table")))[0].slice(3, 7)).toEqual(["not loaded", "—", "—", "—"]);
});

test("rows keep their places under the pointer, but follow the order while it is on a heading", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  const grow = (topic, data) => request.post(`${demo.url}admin/v2/persistent/shop/${topic}/partitions`, { data });
  const [heading, first] = [page.getByRole("link", { name: "Partitions" }), page.locator("tbody tr").first()];
  await open(page, demo, { page: "topics" });
  await heading.click();
  await expect(first.getByRole("cell").nth(1)).toHaveText("16");
  await grow("orders/paid", 20);
  await expect(first).toContainText("shop/orders/paid");

  await first.hover();
  await grow("payments/captured", 30);
  await expect(page.getByRole("row", { name: /captured/ }).getByRole("cell").nth(1)).toHaveText("30");
  await expect(first).toContainText("shop/orders/paid");
  await heading.hover();
  await expect(first).toContainText("shop/payments/captured");
});

test("a namespace leads to its topics, and a topic to its partitions", async ({ page, openDemo }) => {
  await openDemo({ page: "namespaces" });
  await page.getByRole("link", { name: "shop/search" }).click();
  await page.locator(".page-head").getByRole("link", { name: "Topics" }).click();
  await page.getByRole("link", { name: "queries", exact: true }).click();
  await page.getByRole("link", { name: "Partitions" }).click();
  await expect(page.getByRole("table", { name: "Partitions" }).locator("tbody tr")).toHaveCount(6);
  await page.goBack();
  await expect(page.getByRole("region", { name: "Health" })).toBeVisible();
});

test("a name that looks like markup stays text", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  const name = `<img src=x onerror="alert(1)"> 50%+#?&`;
  expect((await request.put(`${demo.url}admin/v2/persistent/public/default/${encodeURIComponent(name)}`)).status()).toBe(204);
  await open(page, demo, { page: "topics", q: "onerror" });
  await page.getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page.getByRole("region", { name: "Flow" })).toContainText(name);
  await expect(page.locator("main img")).toHaveCount(0);
  await page.getByRole("link", { name: "Policies", exact: true }).click();
  await expect(page.locator(".policy")).toHaveCount(46);
  await expect(page.locator("main img")).toHaveCount(0);
});

test("a long list holds few rows, scrolls to its end, and exports all of them", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--topics", "3000"), { page: "topics" });
  const [table, frame] = [page.getByRole("table"), page.locator(".windowed")];
  await expect(table.locator("tbody tr")).toHaveCount(50);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "JSON" }).click()]);
  const all = JSON.parse(readFileSync(await download.path(), "utf8")).map(({ topic }) => topic.split("://")[1]);
  // The page gets this non-persistent topic with the brokers' figures, which can be after its first rows.
  expect(all).toContain("iot/commands/live-status");
  await expect(table).toHaveAttribute("aria-rowcount", String(all.length + 1));
  for (const index of [70, 140, 1500, 1450]) {
    await frame.evaluate((element, top) => element.scrollTo({ top }), index * 32);
    await expect(page.getByRole("cell", { name: all[index + 1], exact: true })).toBeInViewport();
  }
  await page.reload();
  await expect(page.getByRole("cell", { name: all[1447], exact: true })).toBeInViewport();
  await frame.press("End");
  await expect(page.getByRole("cell", { name: all.at(-1), exact: true })).toBeInViewport();
  await expect(table.locator("tbody tr")).toHaveCount(50);
  await table.getByRole("link", { name: "Storage" }).click();
  await expect(table.locator("tbody tr").first()).toBeInViewport();
});

test("Ctrl-K finds a topic, namespace, subscription, broker and action", async ({ page, openDemo }) => {
  await openDemo({ page: "tenants" });
  await expect(page.getByRole("table")).toBeVisible();
  for (const [typed, heading] of [["orders refund", "refunded"], ["iot/firm", "iot/firmware"], ["newsletter", "newsletter-2024"], ["broker-3", "broker-3.us-east.example:8080"], ["create a top", "Create a topic"]]) {
    await page.keyboard.press("Control+k");
    await page.keyboard.type(typed);
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(heading);
  }
});
