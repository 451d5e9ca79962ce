import { Clients } from "../../support/clients.ts";
import { choose, expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("a stuck subscription is found from the Overview, and unloaded", async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(4);
  const topic = `persistent://${namespace}/orders`;
  await pulsar.send("PUT", `persistent/${namespace}/orders`);
  await pulsar.send("PUT", `persistent/${namespace}/orders/subscription/billing`);
  await pulsar.send("POST", `persistent/${namespace}/orders/maxUnackedMessagesOnConsumer`, 20);
  const clients = new Clients(pulsar);
  try {
    await clients.run("start-consumer", topic, "hoarder", "billing", "Shared", "noack");
    await clients.run("start-producer", topic, "producer", "50");
    await open(page, await launch("serve", ...pulsar.options()), { page: "overview" });
    const finding = page.getByRole("group", { name: "unacked-limit billing orders" });
    await finding.getByRole("link", { name: "At the limit of unacknowledged messages" }).click();
    await expect(finding).toContainText(/with hoarder.*20 messages, as set on the topic/);
    await finding.getByRole("link", { name: /billing on/ }).click();
    await expect(page.getByRole("row", { name: /hoarder/ })).toContainText("at the unacknowledged limit");

    // A sound consumer cannot get the first messages for as long as the other holds them.
    await clients.run("start-consumer", topic, "sound", "billing", "Shared", "ack");
    await choose(page, "Unload…");
    if (!pulsar.described.extension) await page.getByRole("link", { name: "Rewind the cursor" }).click();
    await page.getByRole("button", { name: /1 subscription/ }).click();
    await expect(page.getByText("Unloaded 1 of 1. The consumers are back.")).toBeVisible({ timeout: 30_000 });
    await expect(page.getByRole("table", { name: "Result" })).toContainText(/2 of 2 back; cursor: (moved from|still at)/);
  } finally {
    clients.stop();
  }
});
