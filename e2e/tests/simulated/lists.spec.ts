import { cells, expect, open, test } from "../../support/fixtures.ts";

test("topics are filtered, sorted and paged across the cluster", async ({ page, openDemo }) => {
  await openDemo({ page: "topics" });
  const names = async () => (await cells(page.getByRole("table"))).map(([name]) => name);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("51–100");
  await page.getByRole("link", { name: "Messages" }).click();
  await expect.poll(async () => (await names()).slice(0, 4)).toContain("iot/telemetry/heartbeats");
  await page.keyboard.press("/");
  await page.keyboard.type("launch waitlist");
  await expect.poll(names).toEqual(["shop/launch/waitlist"]);
  expect((await cells(page.getByRole("table")))[0].slice(3, 7)).toEqual(["not loaded", "—", "—", "—"]);
});

test("a namespace leads to its topics, and a topic to its partitions", async ({ page, openDemo }) => {
  await openDemo({ page: "namespaces" });
  await page.getByRole("link", { name: "shop/search" }).click();
  await page.locator(".page-head").getByRole("link", { name: "Topics" }).click();
  await page.getByRole("link", { name: "queries", exact: true }).click();
  await page.getByRole("link", { name: "Partitions" }).click();
  await expect(page.getByRole("table", { name: "Partitions" }).locator("tbody tr")).toHaveCount(6);
  await page.goBack();
  await expect(page.locator(".policy").first()).toBeVisible();
});

test("a name that looks like markup stays text", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  const name = `<img src=x onerror="alert(1)"> 50%+#?&`;
  expect((await request.put(`${demo.url}admin/v2/persistent/public/default/${encodeURIComponent(name)}`)).status()).toBe(204);
  await open(page, demo, { page: "topics", q: "onerror" });
  await page.getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  await expect(page.locator(".policy")).toHaveCount(34);
  await expect(page.locator("main img")).toHaveCount(0);
});
