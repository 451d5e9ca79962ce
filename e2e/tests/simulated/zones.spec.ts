import { expect, open, test } from "../../support/fixtures.ts";

test.use({ timezoneId: "Europe/Berlin" });

const reset = { page: "task", task: "reset", topic: "shop/orders/paid", subscription: "analytics" };

test("a time is typed in the user's zone, and its link carries that day's offset", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  const field = page.getByRole("textbox", { name: "To", exact: true });
  await open(page, demo, reset);
  await expect(page.getByText("A time that you type is in Europe/Berlin")).toBeVisible();
  await field.pressSequentially("2024-07-05 08:40");
  await expect(page.getByText("goes to 2024-07-05 08:40:00 CEST (2024-07-05 06:40:00 UTC)")).toBeVisible();
  expect(new URL(page.url()).searchParams.get("f.to")).toBe("2024-07-05 08:40 +02:00");
  await page.reload();
  await expect(field).toHaveValue("2024-07-05 08:40");

  await page.getByRole("button", { name: "Use UTC" }).click();
  await expect(field).toHaveValue("2024-07-05 08:40 +02:00");
  await expect(page.getByText("goes to 2024-07-05 06:40:00 UTC.")).toBeVisible();
  await field.fill("2024-07-05 08:40");
  await expect(page.getByText("goes to 2024-07-05 08:40:00 UTC.")).toBeVisible();
  await page.getByRole("button", { name: "Use my zone" }).click();

  await open(page, demo, { ...reset, "f.to": "2024-01-05 08:40" });
  await expect(field).toHaveValue("2024-01-05 08:40 UTC");
  await expect(page.getByText("goes to 2024-01-05 09:40:00 CET")).toBeVisible();
});

test("messages are shown in the user's zone, and in UTC after one click that is remembered", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topic", topic: "shop/orders/paid", tab: "messages" });
  const first = page.locator("tbody tr").first();
  await expect(first).toContainText(/\d\d:\d\d:\d\d CES?T/);
  await page.getByRole("button", { name: "Use UTC" }).click();
  await expect(first).toContainText(/\d\d:\d\d:\d\d UTC/);
  await page.reload();
  await expect(first).toContainText(/\d\d:\d\d:\d\d UTC/);
});
