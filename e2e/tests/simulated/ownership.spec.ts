import { cells, drawnOwners, expect, open, test, tile } from "../../support/fixtures.ts";

test("the states of a bundle differ by more than colour", async ({ page, openDemo }) => {
  await openDemo({ page: "ownership" });
  const first = (state) => page.locator(`.strip .tile[data-state=${state}]`).first();
  await expect(first("owned")).toHaveText(/^\d+$/);
  await expect(first("unowned")).toHaveText("");
  await expect(first("unloading")).toHaveText(/^\d+↑$/);
  await expect(first("unowned")).toHaveAccessibleName(/, unowned/);
});

test("imbalance is stated by load and by count, and the empty broker is flagged", async ({ page, openDemo }) => {
  await openDemo({ page: "ownership" });
  await expect(page.locator(".notice.warning")).toHaveText([/broker-2 .*shop\/orders 0x/, /broker-6/]);
  await expect(page.getByRole("region", { name: "Brokers" }).getByRole("link", { name: /broker-6/ })).toContainText("empty");
});

test("system namespaces are hidden until asked for", async ({ page, openDemo }) => {
  await openDemo({ page: "ownership" });
  await expect(page.locator("[data-namespace='shop/orders']")).toBeVisible();
  await expect(page.locator("[data-namespace^='pulsar/']")).toHaveCount(0);
  await page.getByLabel("System namespaces").check();
  await expect(page.locator("[data-namespace^='pulsar/']").first()).toBeVisible();
});

test("a pinned topic shows each partition's bundle, and the link keeps the view", async ({ page, openDemo }) => {
  await openDemo({ page: "ownership" });
  await page.locator("#pin").fill("orders creat");
  await page.keyboard.press("Enter");
  await expect(page.locator("[data-namespace='shop/orders'] .pin")).toHaveCount(8);
  await page.getByRole("table", { name: "Places of the pinned topic" }).getByRole("link").first().click();
  await page.reload();
  await expect(page.getByRole("region", { name: "Selected bundle" })).toContainText("created-partition-0");
  await expect(page.locator(".pin")).toHaveCount(8);
  await page.keyboard.press("Escape");
  await expect(page.getByRole("region", { name: "Selected bundle" })).toHaveCount(0);
});

test("the three views agree on a bundle's owner", async ({ page, openDemo }) => {
  await openDemo({ q: "shop/payments" });
  await expect(page.locator(".strip .tile")).toHaveCount(8);
  const [key, owner] = Object.entries(await drawnOwners(page))[0];
  await page.getByRole("link", { name: "By broker", exact: true }).click();
  await expect(page.locator(".treemap").locator(tile(page, key))).toHaveAttribute("data-broker", owner);
  await page.getByRole("link", { name: "Table" }).click();
  const table = page.getByRole("table", { name: "Bundles" });
  await expect.poll(async () => (await cells(table))[0]?.slice(0, 4)).toEqual(["shop/payments", key.split("/")[2], "owned", owner.split(".")[0]]);
});

test("the map is live, and stands still while paused", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  await open(page, demo, { page: "ownership" });
  const owned = page.locator("[data-namespace='shop/launch'] .tile[data-state=owned]");
  await expect(page.locator("[data-namespace='shop/launch'] .tile")).toHaveCount(16);
  await page.getByRole("button", { name: "Pause" }).click();
  await request.get(`${demo.url}lookup/v2/topic/persistent/shop/launch/stock-alerts`);
  await expect(page.locator("#freshness")).toContainText(/ ([5-9]|\d\d) s ago/);
  await expect(owned).toHaveCount(0);
  await page.getByRole("button", { name: "Resume" }).click();
  await expect(owned.first()).toBeVisible();
});

test("the keyboard reaches the bundles", async ({ page, openDemo }) => {
  await openDemo({ q: "shop/orders" });
  await expect(page.locator(".strip .tile")).toHaveCount(16);
  await page.locator(".strip .tiles").focus();
  for (const key of ["ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("region", { name: "Selected bundle" })).toContainText("0x10000000_0x20000000");
});
