import { run } from "../../support/binary.ts";
import { ScalableClients } from "../../support/clients.ts";
import { cells, drawnOwners, expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("a scalable topic with a split segment is shown as Pulsar has it", { tag: "@every-version" }, async ({ page, launch, pulsar }) => {
  test.skip(!pulsar.hasScalableTopics, "this release has no scalable topics");
  const namespace = await pulsar.namespace(8);
  const topic = `topic://${namespace}/flow`;
  const clients = new ScalableClients(pulsar);
  try {
    expect(run("scalable-topics", "create", topic, "--segments", "2", ...pulsar.options()).status).toBe(0);
    expect(run("scalable-topics", "create-subscription", topic, "-s", "billing", "--type", "queue", ...pulsar.options()).status).toBe(0);
    await clients.run("send", topic, "60");
    const gateway = await launch("serve", ...pulsar.options());
    await open(page, gateway, { page: "topic", topic, tab: "segments" });
    await page.getByRole("link", { name: "Split…" }).first().click();
    await page.getByRole("button", { name: "Split the segment" }).click();
    await expect(page.getByText("Segment 0 is split.")).toBeVisible();
    await clients.run("send", topic, "60");

    expect(run("messages", "search", topic, "--newest-first", "--wake", ...pulsar.options()).stderr).toContain("120 matches in the 120 messages");

    const expected = [];
    for (const [id, keys, state] of [[2, "0000-3fff", "active"], [3, "4000-7fff", "active"], [1, "8000-ffff", "active"], [0, "0000-7fff", "sealed"]]) {
      const lookup = `/lookup/v2/topic/segment/${namespace}/flow%2F${keys}-${id}`;
      const { subscriptions } = await pulsar.get(`scalable/${namespace}/flow/segments/${id}/stats`);
      const [range, { httpUrl }] = [await pulsar.send("GET", `${lookup}/bundle`), await pulsar.get(lookup)];
      expected.push({ id: `${id}`, state, range, backlog: `${subscriptions.billing.msgBacklog}`, owner: new URL(httpUrl).host });
    }
    await open(page, gateway, { page: "topic", topic, tab: "segments" });
    const shown = async () => (await cells(page.getByRole("table", { name: "Segments" }))).map((row) => [row[0], row[2], row[3], row[7]]);
    await expect.poll(shown, { timeout: 150_000 }).toEqual(expected.map(({ id, state, range, backlog }) => [id, state, range, backlog]));
    await page.screenshot({ path: test.info().outputPath("segments.png") });

    await open(page, gateway, { q: namespace, pin: topic });
    await expect.poll(() => drawnOwners(page)).toMatchObject(Object.fromEntries(expected.map(({ range, owner }) => [`${namespace}/${range}`, owner])));
    await open(page, gateway, { page: "topics", namespace });
    await expect.poll(async () => (await cells(page.getByRole("table"))).map((row) => row[1])).toEqual(["3 segments"]);
    await open(page, gateway, { page: "subscription", topic, subscription: "billing" });
    await expect(page.getByRole("group", { name: "no-consumers billing flow" })).toContainText("120");
  } finally {
    clients.stop();
    await pulsar.send("DELETE", `scalable/${namespace}/flow?force=true`).catch(() => "");
  }
});
