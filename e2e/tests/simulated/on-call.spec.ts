import { choose, expect, open, perform, test } from "../../support/fixtures.ts";

// A cause needs two looks, some seconds apart.
const diagnosed = { timeout: 40_000 };
const line = (page, name) => page.getByRole("link", { name, exact: true });

test("the first page gives each stage's state, and links to the map keep working", async ({ page, openDemo }) => {
  await openDemo();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Overview");
  await expect(page.getByRole("region", { name: "State of bookies" })).toContainText("3 of 4 writable");
  await line(page, "Partition 2 of 4 is stalled").click(diagnosed);
  await expect(page.getByRole("group", { name: "stalled-partition" })).toContainText("checkout on call");
  await expect(page.getByRole("link", { name: /runbook/i })).toHaveAttribute("href", "https://wiki.example/runbooks/orders");
  await openDemo({ q: "shop/orders" });
  await expect(page.locator(".strip")).toHaveCount(1);
});

test("sends that time out lead to the limit, and raising it ends the finding", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--topics", "0"));
  await line(page, "Producers").click();
  const throttled = line(page, "Producers are held to the resource group storefront");
  await throttled.click(diagnosed);
  await page.getByRole("link", { name: "Change the limit…" }).click();
  const limit = page.getByRole("textbox", { name: "Messages a second" });
  await limit.fill("lots");
  await expect(limit).toHaveAccessibleDescription(/5000/);
  await perform(page, { "Messages a second": "50,000" });
  await expect(page.locator(".notice.good")).toBeVisible();
  await line(page, "Overview").first().click();
  await expect(page.getByRole("region", { name: "State of producers" })).toContainText("2 problems", diagnosed);
  await expect(throttled).toHaveCount(0);
});

test("the other cluster's page says how far behind it is, and why", async ({ page, openDemo }) => {
  await openDemo({ page: "replication" });
  const topics = page.getByRole("table", { name: "Topics behind" });
  await expect(topics.getByRole("row", { name: /authorised/ })).toContainText(/held to its dispatch rate.*\d+ min/, diagnosed);
  await expect(topics.getByRole("row", { name: /chargebacks/ })).toContainText("disconnected");
  await openDemo({ page: "replication", remote: "mars" });
  await expect(page.getByText("replicated to “mars”")).toBeVisible();
});

test("an open transaction is aborted from its finding", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "subscription", topic: "data/audit/admin-actions", subscription: "compliance" });
  await page.getByRole("link", { name: "Abort it…" }).click(diagnosed);
  await perform(page, {}, await page.locator("label strong").innerText());
  await expect(page.locator(".notice.good")).toContainText("(0,4711)");
});

test("a quorum that the bookies cannot give is warned of, and none of three can be spared", async ({ page, openDemo }) => {
  await openDemo({ page: "brokers", tab: "bookies" });
  await expect(page.getByRole("row", { name: /bookie-1/ })).toContainText("2 would be left");
  await expect(page.getByRole("row", { name: /bookie-4/ })).toContainText(/read-only.*96%.*yes/);
  await openDemo({ page: "change", policy: "persistence", namespace: "shop/search", "f.ensemble": "4" });
  await expect(page.getByText("takes 4 bookies, and 3 are writable")).toBeVisible();
});

test("a rolling restart is stopped, and resumed with the brokers that are left", async ({ page, launch }) => {
  test.setTimeout(180_000);
  await open(page, await launch("demo", "--no-open", "--brokers", "3", "--topics", "0"), { page: "brokers" });
  await choose(page, "Rolling restart…");
  await perform(page, { "Pause between bundles": "0s" });
  await expect(page.getByText(/^the health of/).first()).toBeVisible(diagnosed);
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByText(/Stopped after [12] of 3 brokers/)).toBeVisible(diagnosed);
  await page.getByRole("link", { name: "Resume…" }).click();
  await expect(page.getByLabel("Restarted already")).toHaveValue(/broker-\d/);
  await perform(page, {});
  await expect(page.locator(".notice.good")).toContainText(/Restarted [12] broker/, { timeout: 120_000 });
});

test("several clusters are summed up, and switching keeps the page and names the cluster", async ({ page, launch, file }) => {
  const [east, west] = [await launch("simulate"), await launch("simulate")];
  const config = file("c.toml", `[clusters.east]\nadmin-url = "${east.url}"\ncolour = "red"\n[clusters.west]\nadmin-url = "${west.url}"`);
  const gateway = await launch("serve", "--config", config);
  await open(page, gateway, { page: "task", task: "delete-topic", topic: "shop/orders/paid" });
  await expect(page.getByText("on the cluster east")).toBeVisible();
  await page.getByRole("combobox", { name: "Cluster" }).selectOption("west");
  await expect(page.getByText("on the cluster west")).toBeVisible();
  await expect(page.getByRole("region", { name: "What would happen" })).toContainText("shop/orders/paid");
  await west.stop();
  await open(page, gateway, { page: "clusters" });
  await expect(page.getByRole("row", { name: /east/ })).toContainText("The backlog quota is reached", diagnosed);
  await expect(page.getByRole("row", { name: /west/ })).not.toContainText("no problem", diagnosed);
});
