import { readFileSync } from "node:fs";
import { cells, choose, expect, open, perform, test } from "../../support/fixtures.ts";

test("the message at the cursor is decoded and skipped, and a replay warns of what is gone", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "tour" });
  await page.getByRole("link", { name: /A message blocks/ }).click();
  await expect(page.getByRole("region", { name: /^Message \d/ })).toContainText(/orderId\s*3000/);
  await page.getByRole("link", { name: "Hex" }).click();
  await expect(page.getByRole("region", { name: /^Message \d/ })).toContainText("000000  f0 2e");
  await page.getByLabel("Text", { exact: true }).fill("source=import");
  await expect.poll(async () => (await cells(page.getByRole("table"))).slice(0, 3).map(([id]) => id.split(":").slice(1).join())).toEqual(["1003,-1,0", "1003,-1,1", "1003,-1,2"]);
  await page.getByLabel("Text", { exact: true }).fill("");
  await page.getByRole("link", { name: "Skip…" }).click();
  await expect(page.getByRole("table", { name: "Messages that are dropped" })).toContainText('"orderId":3000');
  await expect(page.getByRole("button", { name: "Skip" })).toBeDisabled();
  await perform(page, {}, "fulfilment");
  await page.getByRole("link", { name: "Open the subscription" }).click();
  await expect(page.getByRole("region", { name: "Diagnosis" })).not.toContainText("older messages");

  await page.keyboard.press("Control+k");
  await page.keyboard.type("reset a cursor");
  await page.keyboard.press("Enter");
  await page.getByRole("textbox", { name: "Topic" }).fill("shop/orders/paid");
  await page.getByRole("textbox", { name: "Subscription" }).fill("fulfilment");
  await page.getByRole("textbox", { name: "To", exact: true }).fill("3d ago");
  await expect(page.getByText("That is older than what is kept on 4 of 4 partitions.")).toBeVisible();
  await perform(page, {}, "fulfilment");
  await expect(page.getByRole("table", { name: "Result" }).getByRole("row", { name: /verified The backlog is now/ })).toHaveCount(4);
});

test("a message is found by its id on the last of many partitions", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  const topic = `${demo.url}admin/v2/persistent/shop/orders/paid`;
  await request.post(`${topic}/partitions`, { data: 70 });
  const { ledgers } = await (await request.get(`${topic}-partition-69/internalStats`)).json();
  const id = `${ledgers[0].ledgerId}:0`;
  await expect.poll(async () => (await (await request.get(`${demo.url}api/v1/location?topic=shop/orders/paid`)).json()).data.partitions).toBe(70);
  await open(page, demo, { page: "topic", topic: "shop/orders/paid", tab: "messages", from: "id", at: id, wake: "true" });
  await expect(page.locator("tbody tr").first()).toContainText(new RegExp(`^${id}.*69\\d+ B$`));
});

test("a topic's grants from both levels and its limits are on one page", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topic", topic: "shop/orders/created", tab: "access" });
  await expect(page.getByRole("row", { name: /Max consumers 40 per partition Broker/ })).toBeVisible();
  await page.getByRole("link", { name: "Grant…" }).click();
  await page.getByRole("button", { name: "produce" }).click();
  await perform(page, { Role: "new-app" });
  await page.getByRole("link", { name: "Show the grants" }).click();
  for (const name of [/new-app produce topic/, /checkout produce namespace/]) await expect(page.getByRole("row", { name })).toBeVisible();
});

test("a refusal appears beside the form, which keeps its input", async ({ page, openDemo }) => {
  await openDemo({ page: "task", task: "create-topic", namespace: "shop/orders" });
  await perform(page, { Name: "paid", Partitions: "2" });
  await expect(page.getByRole("region", { name: "What would happen" }).getByRole("alert")).toContainText("This topic already exists");
  await expect(page.getByRole("textbox", { name: "Name" })).toHaveValue("paid");
  await page.getByRole("textbox", { name: "Partitions" }).fill("many");
  await expect(page.getByRole("textbox", { name: "Partitions" })).toHaveAccessibleDescription(/whole number/);
  await expect(page.locator("main button.primary")).toHaveCount(0);
});

test("a form that is left open does not look stale", async ({ page, openDemo }) => {
  await page.clock.install();
  await openDemo({ page: "task", task: "create-tenant" });
  await expect(page.getByLabel("Admin roles")).toBeVisible();
  await Promise.all([page.waitForResponse(/status/), page.clock.fastForward(60_000)]);
  await expect(page.locator("#freshness")).toHaveClass("freshness");
});

test("a setting that differs is flagged, an override can be changed, and the demo resets", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "brokers", tab: "settings", show: "differing" });
  await expect(page.getByRole("row", { name: /managedLedgerCacheSizeMB .* 819 on broker-6 .*differs/ })).toBeVisible();
  await page.getByRole("link", { name: /^Overridden/ }).click();
  await expect(page.getByRole("row", { name: /loadBalancerSheddingEnabled false overridden/ })).toBeVisible();
  await page.getByRole("link", { name: "Change…" }).click();
  await perform(page, { Value: "true" });
  await page.getByRole("link", { name: "Show the settings" }).click();
  await expect(page.getByRole("row", { name: /loadBalancerSheddingEnabled true overridden/ })).toBeVisible();
  await page.getByRole("link", { name: "Take the tour" }).click();
  await page.getByRole("button", { name: "Reset the demo" }).click();
  await expect(page.getByText("The demo is as it began.")).toBeVisible();
  await page.goBack();
  await expect(page.getByRole("row", { name: /loadBalancerSheddingEnabled false overridden/ })).toBeVisible();
});

test("odd names stay text on every page, in every action, in commands and in CSV", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  const [local, subscription] = [`<img src=x> '"$(a)\` 5%+:#?&é日`, "=cmd/<b>a b+%25:#é/日"];
  const topic = `persistent://public/default/${local}`;
  const done = () => expect(page.locator("main .notice.good")).toBeVisible();
  await open(page, demo, { page: "task", task: "create-topic", namespace: "public/default" });
  await perform(page, { Name: local, Partitions: "2" });
  await done();
  for (const [task, fields, name, unchanged] of [
    ["create-subscription", { Subscription: subscription }],
    ["set-property", { Property: local, Value: subscription }],
    ["grant", { Role: subscription }],
    ["upload-schema", { Definition: JSON.stringify({ type: "record", doc: local.repeat(200) }) }],
    ["clear", { Subscription: subscription }, subscription, "It has no backlog."],
    ["reset", { Subscription: subscription, To: "1h" }, subscription, "The cursor is there already."],
    ["compact", {}],
  ]) {
    await open(page, demo, { page: "task", task, topic, "f.actions": "consume", wake: "true" });
    await perform(page, fields, name);
    await (unchanged ? expect(page.getByRole("table", { name: "Result" })).toContainText(unchanged) : done());
  }
  await open(page, demo, { page: "task", task: "skip", topic, subscription, wake: "true" });
  await expect(page.getByText(`Nothing: ${subscription} on ${topic} has no backlog.`)).toBeVisible();
  for (const [tab, text] of [["traffic", "No producer"], ["partitions", local], ["messages", "keeps no message"], ["schema", "<img src=x>"], ["storage", "Cursors 2"], ["access", subscription], ["manage", subscription], ["subscriptions", subscription]]) {
    await open(page, demo, { page: "topic", topic, tab, wake: "true" });
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(local);
    await expect(page.locator("main .card", { hasText: text }).first()).toBeVisible();
    await expect(page.locator("main img, main b")).toHaveCount(0);
  }
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).click()]);
  expect(readFileSync(await download.path(), "utf8").split("\n")[1]).toContain(`'${subscription},`);
  await page.getByRole("link", { name: subscription }).click();
  await choose(page, "Delete…");
  await expect(page.locator("pre").first()).toContainText(`'persistent://public/default/<img src=x> '\\''"$(a)\` 5%+:#?&é日' --subscription '${subscription}'`);
  await perform(page, {}, subscription);
  await done();
  await open(page, demo, { page: "task", task: "delete-topic", topic });
  await perform(page, {}, local);
  await done();
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(page.getByRole("cell", { name: `Delete ${topic}`, exact: true })).toBeVisible();
});
