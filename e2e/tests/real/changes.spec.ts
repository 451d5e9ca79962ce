import { expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("a quota is raised past its conflict with retention, and undone", async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(4);
  const topic = `persistent/${namespace}/orders`;
  await pulsar.send("PUT", topic);
  await pulsar.send("POST", `namespaces/${namespace}/retention`, { retentionTimeInMinutes: -1, retentionSizeInMB: 1024 });
  await open(page, await launch("serve", ...pulsar.options()), { page: "change", policy: "backlog-quota-size", topic: `${namespace}/orders` });
  await page.getByLabel("Limit", { exact: true }).fill("2 GiB");
  await page.getByRole("link", { name: "Change them together…" }).click();
  await page.getByRole("button", { name: "Save both" }).click();
  await expect(page.locator(".present .stored")).toContainText("2 GiB");
  expect(await pulsar.get(`${topic}/backlogQuotaMap`)).toMatchObject({ destination_storage: { limitSize: 2 ** 31 } });
  await page.getByRole("link", { name: "Undo…" }).click();
  await page.getByLabel("Type orders to confirm").fill("orders");
  await page.getByRole("button", { name: "Save both" }).click();
  await expect(page.locator(".present .stored")).toHaveText("not set");
  expect(await pulsar.get(`${topic}/backlogQuotaMap`)).toEqual({});
});

test("the replication policy marks at once, and the gateway's reconciler marks later subscriptions", async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(4);
  const topic = `persistent/${namespace}/orders`;
  const status = async (name) => Object.values(await pulsar.get(`${topic}/subscription/${name}/replicatedSubscriptionStatus`));
  await pulsar.send("PUT", topic);
  await pulsar.send("PUT", `${topic}/subscription/early`);
  await pulsar.awaitReports();
  const gateway = await launch("serve", ...pulsar.options());
  await open(page, gateway, { page: "change", policy: "replicate-subscription-state", namespace, "f.value": "on" });
  await expect(page.getByText("Nothing here marks new subscriptions")).toBeVisible();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Marked 1 subscription.")).toBeVisible();
  expect(await status("early")).toEqual([true]);
  await open(page, gateway, { page: "failover", namespace, show: "blocked" });
  await expect(page.getByRole("row", { name: /early/ })).toContainText("one cluster only");

  await launch("serve", "--reconcile", "1", ...pulsar.options());
  await pulsar.send("PUT", `${topic}/subscription/late`);
  await expect.poll(() => status("late"), { timeout: 60_000 }).toEqual([true]);
});

test("one policy makes a position survive a failover to the second cluster", async ({ page, launch, pulsar }) => {
  const { remote } = pulsar.described;
  test.skip(!remote, "there is no second cluster");
  const [namespace, clusters] = [`${pulsar.tenant}/geo`, ["test", "remote"]];
  for (const url of [remote.adminUrl, pulsar.url]) {
    await pulsar.send("PUT", `${url}/admin/v2/tenants/${pulsar.tenant}`, { allowedClusters: clusters });
    await pulsar.send("PUT", `${url}/admin/v2/namespaces/${namespace}`, { replication_clusters: clusters });
  }
  const topic = `persistent/${namespace}/orders`;
  await pulsar.send("PUT", topic);
  await pulsar.send("PUT", `${topic}/subscription/billing`);
  await expect.poll(async () => (await pulsar.get(`${topic}/stats`)).replication.remote?.connected).toBe(true);
  await pulsar.awaitReports();
  await open(page, await launch("serve", ...pulsar.options()), { page: "failover", namespace });
  await expect(page.getByRole("row", { name: /orders billing/ })).toContainText("No consumer asked for it");
  await page.getByRole("link", { name: "Replicate them by policy…" }).click();
  await page.getByRole("button", { name: "Switch it on for 1 namespace" }).click();
  await expect(page.getByText("No position would be lost.")).toBeVisible();
  expect(Object.values(await pulsar.get(`${topic}/subscription/billing/replicatedSubscriptionStatus`))).toEqual([true]);
});
