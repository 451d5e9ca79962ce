import { expect, open, policy, test } from "../../support/fixtures.ts";

const change = (key, more) => ({ page: "change", policy: key, ...more });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const field = (page, label) => page.getByLabel(label, { exact: true });
const outcome = (page) => page.getByRole("region", { name: "What would happen" });
const present = (page) => page.locator(".present .stored");

test("producers blocked by a quota: the conflict shows before sending, and the change can be undone", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topic", topic: "data/exports/daily-orders", open: "backlog-quota-size" });
  await policy(page, "backlog-quota-size").getByRole("link", { name: "Change…" }).click();
  await expect(page.getByRole("main")).toContainText(/100% of the quota.*as set on the topic.*Furthest behind is partner-feed/);
  await field(page, "Limit").fill("2 GiB");
  await expect(outcome(page)).toContainText("must stay below retention");
  await page.getByRole("link", { name: "Change them together…" }).click();
  await expect(field(page, "Size")).toHaveValue("4 GiB");
  await field(page, "Size").fill("1.5 GiB");
  await expect(outcome(page)).toContainText("This cannot be sent.");
  await field(page, "Size").fill("3 GiB");
  await expect(page.getByRole("region", { name: "Steps" })).toContainText(/1\. Set “Retention” to “7 days or 3 GiB”.*2\. Set “Backlog quota, size”/);
  await expect(outcome(page)).toContainText("set-backlog-quota persistent://data/exports/daily-orders --limit 2147483648");
  await button(page, "Save both").click();
  await expect(present(page)).toHaveText("2 GiB, hold producers");

  // Going back to less retention can delete messages.
  await page.getByRole("link", { name: "Undo…" }).click();
  await page.getByLabel("Type daily-orders to confirm").fill("daily-orders");
  await button(page, "Save both").click();
  await expect(present(page)).toHaveText("512 MiB, hold producers");
  await expect(page.getByRole("main")).toContainText("Retention went from “7 days or 3 GiB” to “not set”");
});

test("a consumer at its limit is freed by a higher limit and then an unload", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  const subscription = { page: "subscription", topic: "iot/telemetry/alarms", subscription: "processor" };
  await open(page, demo, subscription);
  await page.getByRole("link", { name: "Change the limit…" }).click({ timeout: 20_000 });
  await field(page, "At most").fill("20,000");
  await expect(outcome(page)).toContainText("A higher limit alone frees no consumer");
  await button(page, "Save").click();
  await expect(page.getByRole("link", { name: "Unload processor…" })).toBeVisible();
  await open(page, demo, subscription);
  await page.getByRole("group", { name: /^still-blocked/ }).getByRole("link", { name: /^Unload it/ }).click({ timeout: 20_000 });
  await page.getByRole("button", { name: "Unload 1 subscription" }).click();
  await expect(page.getByText("The consumers are back.")).toBeVisible({ timeout: 20_000 });
  await open(page, demo, subscription);
  await expect(page.getByRole("table").first()).toBeVisible();
  await expect(page.getByText("at the unacknowledged limit")).toHaveCount(0, { timeout: 20_000 });
});

test("an invalid value is explained beside its field, stays, and is not sent", async ({ page, launch }) => {
  const sent = [];
  page.on("request", (request) => request.method() !== "GET" && sent.push(request.url()));
  await open(page, await launch("demo", "--no-open"), change("retention", { namespace: "shop/orders" }));
  await field(page, "Time").fill("7 <b>moons");
  await page.keyboard.press("Enter");
  await expect(field(page, "Time")).toHaveAccessibleDescription(/“7 <b>moons” is not understood/);
  await expect(field(page, "Time")).toBeFocused();
  await expect(button(page, "Save")).toHaveCount(0);
  await page.reload();
  await expect(field(page, "Time")).toHaveValue("7 <b>moons");
  expect(sent).toEqual([]);
});

test("a shorter TTL shows each topic's fate and needs the name typed", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), change("message-ttl", { namespace: "shop/carts" }));
  await field(page, "Time").fill("1h");
  await expect(page.getByRole("row", { name: /item-added/ })).toContainText(/1 day.*1 hour/);
  await page.getByRole("link", { name: "Have their own 1" }).click();
  await expect(page.getByRole("row", { name: /abandoned/ })).toContainText("the topic's own value");
  await expect(outcome(page)).toContainText("Unacknowledged messages older than 1 hour expire");
  await expect(button(page, "Save")).toBeDisabled();
  await page.getByLabel("Type shop/carts to confirm").fill("shop/carts");
  await button(page, "Save").click();
  await expect(present(page)).toHaveText("1 hour");
});

test("topics that would have to be woken are listed as not read", async ({ page, openDemo }) => {
  await openDemo(change("max-consumers", { namespace: "shop/launch", "f.value": "5", show: "unread" }));
  await expect(page.getByRole("row", { name: /waitlist/ })).toContainText("its bundle has no owner");
});

test("unlimited and inherit are different actions", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "namespace", namespace: "shop/search", open: "max-consumers" });
  await expect(policy(page, "max-consumers").locator(".value")).toHaveText("unlimited");
  await page.getByRole("link", { name: "Remove the namespace's value…" }).click();
  await expect(outcome(page)).toContainText("from “unlimited” to “40”");
  await button(page, "Remove the value").click();
  await expect(present(page)).toHaveText("not set");
  await button(page, "unlimited").click();
  await expect(outcome(page)).toContainText("--max-consumers-per-topic 0");
});

test("retention with a size of none is corrected by choosing unlimited", async ({ page, openDemo }) => {
  await openDemo(change("retention", { namespace: "shop/search" }));
  await expect(field(page, "Size")).toHaveAccessibleDescription(/choose “unlimited”/);
  await page.getByRole("group", { name: "Size: choices" }).getByRole("button", { name: "unlimited" }).click();
  await expect(outcome(page)).toContainText("from “none” to “3 days”");
});

test("the reported surprises of applied are explained", async ({ page, openDemo }) => {
  await openDemo({ page: "topic", topic: "iot/firmware/images", tab: "policies" });
  await expect(policy(page, "max-message-size").locator(".value")).toHaveText("1 MiB");
  await expect(policy(page, "message-ttl")).toContainText(/2 hours\s*Broker/);
  await openDemo({ page: "topic", topic: "data/exports/daily-orders", tab: "policies" });
  await expect(policy(page, "offload-policies")).toContainText(/at once\s*Namespace/);
});

test("someone else's change stops the write, and shows", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  await open(page, demo, change("max-producers", { namespace: "shop/search", "f.value": "9" }));
  await expect(button(page, "Save")).toBeEnabled();
  const url = `${demo.url}admin/v2/namespaces/shop/search/maxProducersPerTopic`;
  await fetch(url, { method: "POST", body: "7" });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText(/Not done.*Nothing was sent/);
  await expect(outcome(page)).toContainText("It is now “7”");
  expect(await (await fetch(url)).text()).toBe("7");
  await page.getByRole("link", { name: "Go on from their value" }).click();
  await expect(present(page)).toHaveText("7");
  await expect(field(page, "At most")).toHaveValue("9");
});

test("a broker's dynamic key is set and removed", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), change("publish-rate", { namespace: "shop/search" }));
  await page.getByRole("navigation", { name: "Level" }).getByRole("link", { name: "Broker" }).click();
  await expect(present(page)).toHaveText("no override");
  await field(page, "Messages").fill("90,000");
  await expect(outcome(page)).toContainText("update-dynamic-config");
  await button(page, "Save").click();
  await expect(present(page)).toHaveText("maxPublishRatePerTopicInMessages=90000");
  await button(page, "Undo").click();
  await expect(present(page)).toHaveText("no override");
});

test("a read-only console offers the command instead", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--read-only"), change("deduplication", { namespace: "shop/search", "f.value": "on" }));
  await expect(outcome(page)).toContainText("pulsar-admin namespaces set-deduplication shop/search --enable");
  await expect(button(page, "Save")).toHaveCount(0);
});

for (const dialect of ["stock", "proposals"]) {
  test(`one policy makes positions survive a failover (${dialect})`, async ({ page, launch }) => {
    const demo = await launch("demo", "--no-open", "--dialect", dialect);
    await open(page, demo, { page: "failover", namespace: "shop/payments" });
    await expect(page.getByRole("row", { name: /authorised fraud-check/ })).toContainText("No consumer asked for it");
    await page.getByRole("link", { name: "Replicate them by policy…" }).click();
    await expect(outcome(page)).toContainText("pulsarscope failover shop/payments --fix");
    await button(page, "Switch it on for 1 namespace").click();
    await expect(page.getByText("No policy can fix these")).toBeVisible();
    await page.getByRole("link", { name: "Show why" }).click();
    await expect(page.locator("tbody tr")).toHaveText([/authorised.*replication behind/, /authorised.*Not yet in eu-west/, /chargebacks.*replicator disconnected/, /chargebacks.*eu-west/]);

    await open(page, demo, { page: "subscription", topic: "shop/payments/authorised", subscription: "fraud-check" });
    const card = page.getByRole("region", { name: "Replication" });
    await expect(card).toContainText("The policy on the namespace requires it");
    await button(page, "Stop replicating it").click();
    await expect(page.getByRole("alert")).toContainText("must stay replicated: the namespace sets");

    await open(page, demo, { page: "namespace", namespace: "shop/payments", tab: "policies" });
    await expect(policy(page, "replicate-subscription-state").locator(".value")).toHaveText("on");
    await expect(page.getByText("Nothing here marks new subscriptions")).toHaveCount(dialect === "stock" ? 1 : 0);
  });
}
