import { Clients } from "../../support/clients.ts";
import { cells, choose, expect, open, perform } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("from a new tenant, through traffic, Avro batches and a reset, to its deletion", async ({ page, launch, pulsar }) => {
  const [gateway, clients] = [await launch("serve", ...pulsar.options(), "--owners-by-bundle"), new Clients(pulsar)];
  const [local, subscription] = ["orders 5%+:#é日", "jobs/replay 5%+é"];
  const topic = `persistent://${pulsar.tenant}/shop/${local}`;
  const follow = async (...names) => {
    for (const name of names) await page.locator("main").getByRole("link", { name, exact: true }).first().click();
  };
  const ids = async () => (await cells(page.getByRole("table", { name: "Messages" }))).map(([, , key]) => Number(key.slice("order-".length)));
  try {
    await open(page, gateway, { page: "tenants" });
    await follow("New tenant…");
    await perform(page, { Name: pulsar.tenant });
    await follow("Open the tenant", "New namespace…");
    await perform(page, { Name: "shop", Bundles: "1" });
    await follow("Open the namespace", "New topic…");
    await perform(page, { Name: local, Partitions: "2" });
    await follow("Open the topic", "Subscriptions", "New…");
    await perform(page, { Subscription: subscription });
    await expect(page.locator(".notice.good")).toContainText("is created");

    await clients.run("send-orders", topic, "20");
    await open(page, gateway, { page: "topic", topic, tab: "traffic" });
    await expect(page.getByRole("group", { name: "Chart: Backlog" }).locator(".big")).toHaveText("4");
    await follow("Messages");
    await expect.poll(async () => (await ids()).sort((a, b) => a - b)).toEqual([...Array(20).keys()]);
    await page.getByLabel("Text", { exact: true }).fill("number=12");
    await expect.poll(ids).toEqual([12]);
    await page.getByRole("table").getByRole("link", { name: /^\d+:1:0:2$/ }).click();
    const message = page.getByRole("region", { name: /^Message \d/ });
    await expect(message).toContainText(/id\s*9007199254741005/);
    await expect(message).toContainText(/customer\s*"Zoë <12>"/);
    const subscriptions = await pulsar.get(`persistent/${pulsar.tenant}/shop/${encodeURIComponent(local)}/subscriptions`);
    expect(subscriptions.filter((name) => name !== "__compaction")).toEqual([subscription]);

    await follow("Reset a cursor to here…");
    await perform(page, { Subscription: subscription }, subscription);
    await expect(page.getByText("The backlog is now 1 entry.")).toBeVisible();
    await follow("Open the subscription", "Messages at its cursor");
    await page.getByLabel("Only partition").fill("0");
    await expect.poll(ids).toEqual([10, 11, 12, 13, 14]);
    await clients.run("start-consumer", topic, "reader", subscription, "Shared", "noack");
    await expect.poll(async () => JSON.parse(await clients.run("report", topic, "reader")).received).toBe(15);
    await follow("Traffic", "Consumers 2");
    await expect(page.getByRole("row", { name: /^reader/ })).toHaveCount(2);
    await clients.run("stop", topic, "reader");
    await follow("Schema");
    await expect(page.getByRole("region", { name: "Version 0" })).toContainText('"name": "customer"');

    await follow("Manage", "Delete…");
    await perform(page, {}, local);
    await follow("Open the namespace", "Delete…");
    await perform(page, {}, `${pulsar.tenant}/shop`);
    await follow("Open the tenant");
    await choose(page, "Delete…");
    await perform(page, {}, pulsar.tenant);
    await expect(page.locator(".notice.good")).toContainText("is deleted");
    expect(await pulsar.get("tenants")).not.toContain(pulsar.tenant);
  } finally {
    clients.stop();
  }
});
