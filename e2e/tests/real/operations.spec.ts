import { expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("a preload and a move from the browser end where the plan said", async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(12);
  const server = await launch("serve", ...pulsar.options());
  await open(page, server, { page: "plan", action: "preload", namespace });
  await page.getByRole("button", { name: "Preload 12 bundles" }).click();
  await expect(page.locator(".notice.good")).toContainText("the brokers confirm 12 bundles");
  const { brokers } = pulsar.described;
  const owners = await pulsar.owners();
  expect(brokers.map(({ id }) => Object.values(owners).filter((owner) => owner === id).length)).toEqual(brokers.map(() => 12 / brokers.length));

  for (const { id } of brokers.slice(1)) {
    const bundle = Object.keys(owners).find((key) => owners[key] === brokers[0].id);
    await open(page, server, { page: "plan", action: "move", namespace, range: bundle.split("/")[2], broker: id });
    await page.getByRole("button", { name: "Move 1 bundle" }).click();
    await expect(page.locator(".notice.good")).toBeVisible();
    expect((await pulsar.owners())[bundle]).toBe(id);
  }
});
