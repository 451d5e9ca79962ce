import { expect, open, test } from "../../support/fixtures.ts";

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
  await page.getByRole("link", { name: "Storage" }).click();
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
