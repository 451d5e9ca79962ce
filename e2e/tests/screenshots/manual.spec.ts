import { expect, open, test } from "../../support/fixtures.ts";

const shots = [
  ["ownership", "light", { pin: "persistent://shop/orders/created" }, ".pin"],
  ["treemap", "dark", { view: "brokers" }, ".treemap .tile"],
  ["drain", "light", { page: "plan", action: "drain", broker: "broker-2.us-east.example:8080" }, ".pair"],
  ["policies", "light", { page: "topic", topic: "persistent://shop/orders/created", show: "overridden", open: "dispatch-rate" }, ".levels"],
  ["summary", "light", { page: "topic", topic: "shop/orders/cancelled" }, ".values"],
  ["overview", "light", { page: "overview" }, ".evidence"],
  ["replication", "dark", { page: "replication", remote: "eu-west" }, ".evidence"],
  ["subscription", "dark", { page: "subscription", topic: "shop/orders/paid", subscription: "analytics" }, ".chart path"],
  ["timeline", "light", { page: "timeline" }, ".events"],
  ["storage", "light", { page: "storage" }, ".share"],
  ["change", "light", { page: "change", policy: "message-ttl", namespace: "shop/carts", "f.value": "1h" }, "tbody tr"],
  ["failover", "light", { page: "failover", namespace: "shop/orders" }, ".notice"],
  ["messages", "dark", { page: "topic", topic: "shop/orders/cancelled", tab: "messages", from: "cursor", cursor: "fulfilment" }, ".tree"],
  ["segments", "light", { page: "topic", topic: "topic://data/clicks/impressions", tab: "segments" }, ".spans"],
  ["function", "light", { page: "function", kind: "function", namespace: "iot/telemetry", function: "detect-offline" }, ".node"],
  ["task", "light", { page: "task", task: "reset", topic: "shop/orders/paid", subscription: "analytics", "f.to": "2h ago" }, ".command"],
];

for (const [name, colorScheme, view, drawn] of shots) {
  test(name, async ({ page, openDemo, launch }) => {
    await page.emulateMedia({ colorScheme });
    await (name === "segments" ? open(page, await launch("demo", "--no-open", "--pulsar", "5.0"), view) : openDemo(view));
    await expect(page.locator(drawn).first()).toBeVisible();
    // The traffic figures follow the first map.
    await page.waitForTimeout(7000);
    await page.screenshot({ path: `../docs/images/${name}.png` });
  });
}
