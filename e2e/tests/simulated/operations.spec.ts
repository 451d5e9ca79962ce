import { cells, drawnOwners, expect, open, test, tile } from "../../support/fixtures.ts";

const BROKER_2 = "broker-2.us-east.example:8080";
const marks = (page, stage) => page.locator(`[data-stage=${stage}] .tile`).allTextContents();

test("a cold namespace is preloaded from the map, and lands as planned", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--dialect", "stock"), { page: "ownership" });
  await tile(page, "shop/launch/0x00000000_0x10000000").click();
  await page.getByRole("link", { name: "Preload the namespace…" }).click();
  await page.getByLabel("Load the topics too").check();
  await expect(page.getByRole("region", { name: "Plan" })).toContainText(/Spreads 16 bundles over 6 brokers. Loads up to 25 topics.*lack the routes/);
  await expect(page.getByRole("region", { name: "Idle topics" })).toContainText("stock-alerts");
  const planned = await marks(page, "Planned");
  await page.getByRole("button", { name: "Preload 16 bundles" }).click();
  await expect(page.locator(".notice.good")).toContainText("the brokers confirm 16 bundles");
  expect(await marks(page, "Reported")).toEqual(planned);
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect(page.locator(".strip .tile")).toHaveText(planned);
});

test("the hot bundle is split with a preview, and a piece is moved to a chosen broker", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  await open(page, demo, { view: "table", sort: "throughput" });
  const hottest = page.getByRole("table", { name: "Bundles" }).locator("tbody tr").first();
  await expect(hottest).toContainText("shop/orders");
  await hottest.getByRole("link", { name: /^0x/ }).click();
  await page.getByRole("link", { name: "Split…" }).click();
  await expect(page.locator(".piece li:first-child")).toHaveText([/^(created|shipped)-partition.*MB\/s/, /^(created|shipped)-partition.*MB\/s/]);
  const range = await page.locator(".piece h2").first().textContent();
  await page.getByRole("button", { name: "Split 1 bundle" }).click();
  await expect(page.locator("[data-stage=Reported] .tile")).toHaveCount(17);

  await open(page, demo, { page: "plan", action: "split", namespace: "shop/orders", range });
  await expect(page.locator(".notice.warning")).toContainText(/carries \d+% of this bundle's traffic/);

  await open(page, demo, { bundle: `shop/orders/${range}` });
  await page.getByRole("link", { name: "Move…" }).click();
  await page.getByLabel(/^To/).selectOption("broker-4");
  await expect(page.getByRole("region", { name: "Plan" })).toContainText(/from broker-2 to broker-4. \d+ clients will reconnect/);
  await page.getByRole("button", { name: "Move 1 bundle" }).click();
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect(tile(page, `shop/orders/${range}`)).toHaveAttribute("data-broker", /^broker-4/);
});

test("a drain outlasts its tab, is stopped from another, and ends in safe to restart", async ({ page, context, launch }) => {
  const [demo, first] = [await launch("demo", "--no-open"), await context.newPage()];
  await open(first, demo, { broker: BROKER_2 });
  await first.getByRole("link", { name: "Drain…" }).click();
  await first.getByLabel("Pause between bundles").selectOption("30 s");
  await expect(first.getByRole("region", { name: "Plan" })).toContainText(/over at least \d+ min/);
  await first.getByRole("button", { name: /^Drain \d+ bundles/ }).click();
  await expect(first.getByRole("region", { name: "Plan" }).getByRole("status")).toHaveText(/^1 of/);
  await first.close();

  await open(page, demo, { page: "topics" });
  await page.getByRole("link", { name: /Drain: 1 of/ }).click();
  await expect(page.getByRole("region", { name: "Running" })).toContainText("Started by anonymous");
  await page.getByRole("link", { name: "Drain broker-2" }).click();
  await expect(page.getByRole("table", { name: "Steps" })).toBeVisible();
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByRole("alert")).toContainText("not yet safe to restart");
  expect((await cells(page.getByRole("table", { name: "Steps" }))).slice(0, 2).map((row) => row.at(-1))).toEqual(["verified", "skipped"]);

  await page.getByLabel("Pause between bundles").selectOption("none");
  await page.getByRole("button", { name: /^Drain \d+ bundles/ }).click();
  await expect(page.locator(".notice.good")).toContainText("is safe to restart");
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect.poll(async () => new Set(Object.values(await drawnOwners(page))).size).toBeGreaterThan(1);
  await expect.poll(async () => Object.values(await drawnOwners(page))).not.toContain(BROKER_2);
});

test("a rebalance by count fills the empty broker", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "plan", action: "rebalance", by: "count", pace: "0" });
  await page.getByRole("button", { name: /^Rebalance \d+ bundles/ }).click();
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect(page.getByRole("region", { name: "Brokers" })).toContainText("Even by count");
});

test("a read-only console plans but offers no run, and a wrong range is refused", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open", "--read-only");
  await open(page, demo, { page: "plan", action: "unload", namespace: "shop/orders" });
  await expect(page.getByRole("region", { name: "Plan" })).toContainText("Unloads 16 bundles");
  await expect(page.getByText(/You cannot run this: this console is read-only/)).toBeVisible();
  await expect(page.getByRole("button", { name: /^Unload/ })).toHaveCount(0);
  await open(page, demo, { page: "plan", action: "move", namespace: "shop/orders", range: "0x00000000_0x20000000" });
  await expect(page.getByRole("alert")).toContainText("has no bundle 0x00000000_0x20000000");
});
