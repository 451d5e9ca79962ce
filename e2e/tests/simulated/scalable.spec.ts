import AxeBuilder from "@axe-core/playwright";
import { cells, expect, open, policy, test } from "../../support/fixtures.ts";

test("a scalable topic is created, split and merged, and drawn along its keys", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open", "--pulsar", "5.0");
  await open(page, demo, { page: "task", task: "create-topic", namespace: "shop/orders", "f.name": "flow" });
  await page.getByRole("group", { name: "Kind: choices" }).getByRole("button", { name: "scalable" }).click();
  await page.getByLabel("Segments").fill("2");
  await expect(page.getByText("with 2 segments")).toBeVisible();
  await page.getByRole("button", { name: "Create the topic" }).click();
  await expect(page.getByText("The topic flow is created.")).toBeVisible();

  const segments = { page: "topic", topic: "topic://shop/orders/flow", tab: "segments" };
  const states = async () => (await cells(page.getByRole("table", { name: "Segments" }))).map(([id, , state]) => `${id} ${state}`);
  await open(page, demo, segments);
  await page.getByRole("link", { name: "Split…" }).first().click();
  await page.getByRole("button", { name: "Split the segment" }).click();
  await expect(page.getByText("Segment 0 is split.")).toBeVisible();
  await open(page, demo, segments);
  await page.getByRole("link", { name: "Merge…" }).last().click();
  await page.getByRole("button", { name: "Merge the segments" }).click();
  await expect(page.getByText("Segments 3 and 1 are merged.")).toBeVisible();
  await open(page, demo, segments);
  await expect.poll(states).toEqual(["2 active", "4 active", "0 sealed", "3 sealed", "1 sealed"]);

  const box = (id) => page.getByRole("link", { name: `Segment ${id},` }).boundingBox();
  const [whole, quarter, merged] = [await box(0), await box(2), await box(4)];
  expect([quarter.x, quarter.y > whole.y, merged.y > quarter.y]).toEqual([whole.x, true, true]);
  expect(merged.width / quarter.width).toBeCloseTo(3, 0);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }

  await page.getByRole("link", { name: "Policies", exact: true }).click();
  await expect(policy(page, "retention").locator(".source")).toHaveText(/namespace/i);
  await page.getByRole("link", { name: "Messages", exact: true }).click();
  await expect(page.getByText("The topic keeps no message.")).toBeVisible();
  await expect(page.getByRole("link", { name: "Send…" })).toHaveCount(0);
  await open(page, demo, { page: "topic", topic: "topic://data/clicks/impressions", tab: "messages" });
  await expect(page.getByText("The newest 100 messages.")).toBeVisible();
});
