import { readFileSync } from "node:fs";
import { cells, expect, open, perform, test } from "../../support/fixtures.ts";
import { FOLDER, staticSite } from "../../support/static-site.ts";

const topic = { page: "topic", topic: "shop/orders/paid" };
const MESSAGES = /screen\/topic-messages/;

test("a read of messages is given up when its tab is left, and a failed one waits for a click", async ({ page, launch }) => {
  let asked = 0;
  // The first question is never answered, and the second fails.
  await page.route(MESSAGES, async (route) => {
    asked++;
    if (asked === 2) await route.fulfill({ json: "no answer" });
    if (asked > 2) await route.continue();
  });
  await open(page, await launch("demo", "--no-open"), { ...topic, tab: "messages" });
  await expect.poll(() => asked).toBe(1);
  const givenUp = page.waitForEvent("requestfailed", { predicate: (request) => MESSAGES.test(request.url()), timeout: 20_000 });
  await page.locator("main").getByRole("link", { name: "Storage" }).click();
  await givenUp;

  await page.getByRole("link", { name: "Messages", exact: true }).click();
  await expect(page.getByText("Cannot get current data.")).toBeVisible();
  for (let polls = 0; polls < 4; polls++) await page.waitForResponse(/api\/v1\/status/);
  expect(asked).toBe(2);
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(page.getByRole("table", { name: "Messages" })).toContainText("orderId");
});

test("a schema's older versions show after a click that names the risk", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { ...topic, tab: "schema" });
  await expect(page.getByRole("region", { name: "Version 1" })).toContainText("currency");
  await expect(page.getByText("Pulsar erases every version")).toBeVisible();
  await expect(page.getByRole("link", { name: "Version 0" })).toHaveCount(0);
  await page.getByRole("button", { name: "Read older versions, at that risk" }).click();
  await page.getByRole("link", { name: "Against 0" }).click();
  await expect(page.getByRole("region", { name: "Difference" })).toContainText(/\+\s+"name": "currency"/);
});

const rows = (page, name = "Messages") => cells(page.getByRole("table", { name }));

for (const where of ["the gateway", "the static demo"]) {
  test(`in ${where}, an order is found and dead letters are replayed by origin, once`, async ({ page, launch, host }) => {
    const server = where === "the gateway" ? await launch("demo", "--no-open") : { url: `${await host(staticSite())}${FOLDER}` };
    await open(page, server, { page: "tour" });
    await page.getByRole("link", { name: /Did order 48213 arrive/ }).click();
    await expect(page.getByText(/^1 match in the/)).toBeVisible();
    await page.locator("tbody a").click();
    await expect(page.getByRole("region", { name: "Subscriptions" })).toContainText(/fulfilment\s*acknowledged/);

    await page.getByRole("link", { name: "Tour" }).click();
    await page.getByRole("link", { name: /Dead letters, after a fix/ }).click();
    await page.getByRole("link", { name: /created-partition-7$/ }).click();
    await page.getByRole("link", { name: "Replay the matches…" }).click();
    await expect(page.getByText(/Every subscription of created gets them again.*analytics and fulfilment/)).toBeVisible();
    await page.getByLabel("Until").fill("1m ago");
    await perform(page, {});
    await expect(page.getByText(/^\d\d messages are replayed/)).toBeVisible();
    await page.getByRole("link", { name: "Back to the form" }).click();
    await page.getByLabel("Until").fill("2m ago");
    await expect(page.getByText("has no such message that is not replayed yet")).toBeVisible();
  });
}

test("a file of messages is sent, followed, narrowed by a click and exported", async ({ page, context, launch, file }) => {
  const demo = await launch("demo", "--no-open");
  const [of, tail] = [{ topic: "shop/orders/refunded" }, await context.newPage()];
  await open(tail, demo, { ...of, page: "topic", tab: "messages", from: "live", key: "ours" });
  await expect(tail.getByText("Following.")).toBeVisible();
  await open(page, demo, { ...of, page: "task", task: "send" });
  await expect(page.getByRole("textbox", { name: "Value" })).toHaveValue(/"totalCents": 0/);
  await page.getByRole("button", { name: "one on each line" }).click();
  const order = (id) => `{"orderId": ${id}, "customer": "<b>Zoë</b>", "totalCents": 5}`;
  await page.locator("input[type=file]").first().setInputFiles(file("bad.jsonl", `${order(1)}\n{}`));
  await expect(page.getByText(/Message 2: .*orderId/)).toBeVisible();
  await page.locator("input[type=file]").first().setInputFiles(file("orders.jsonl", `\ufeff${order("9007199254740993")}\r\n${order(2)}\r\n`));
  await perform(page, { Key: "ours" });
  await expect(page.getByText("2 messages are sent.")).toBeVisible();
  expect(page.url()).not.toMatch(/ours|Zo/);
  await expect.poll(async () => (await rows(tail)).length).toBe(2);

  await page.getByRole("link", { name: "Show the message" }).click();
  await page.getByRole("link", { name: "9007199254740993", exact: true }).click();
  await expect(page.getByLabel("Where")).toHaveValue("value.orderId == 9007199254740993");
  await expect(page.getByText(/^1 match in the .* scanned, which/)).toBeVisible();
  const saved = page.waitForEvent("download");
  await page.getByRole("link", { name: "JSON Lines" }).click();
  expect(readFileSync(await (await saved).path(), "utf8")).toMatch(/^{.*"key":"ours".*"orderId":9007199254740993,"customer":"<b>Zoë<\/b>".*}\n$/);
});

test("a long search is stopped and continued", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topic", topic: "iot/telemetry/heartbeats", tab: "messages", q: "no such thing", limit: "1000000" });
  const scanned = async () => Number(/the ([\d,]+) messages/.exec(await page.getByText(/^No match in the/).innerText())[1].replaceAll(",", ""));
  await page.getByRole("link", { name: "Stop" }).click();
  await expect(page.getByRole("link", { name: "Continue" })).toBeVisible();
  const stopped = await scanned();
  await page.getByRole("link", { name: "Continue" }).click();
  await expect.poll(scanned).toBeGreaterThan(stopped);
});
