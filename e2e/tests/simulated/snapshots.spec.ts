import { readFileSync } from "node:fs";
import { run } from "../../support/binary.ts";
import { drawnOwners, expect, open, policy, test } from "../../support/fixtures.ts";
import { FOLDER, staticSite } from "../../support/static-site.ts";

test("a snapshot from the command line is served with the cluster gone", async ({ page, launch }, info) => {
  const [brokers, file] = [await launch("simulate"), info.outputPath("saved")];
  expect(run("snapshot", file, "--admin-url", brokers.url, "--topic", "shop/orders/created").status).toBe(0);
  await open(page, await launch("serve", "--admin-url", brokers.url), { page: "ownership" });
  await expect(page.locator(".strip")).toHaveCount(13);
  const owners = await drawnOwners(page);
  await brokers.stop();

  const saved = await launch("serve", "--snapshot", file);
  await open(page, saved, { page: "ownership" });
  await expect(page.getByText(/^Snapshot of \d{4}-\d\d-\d\d \d\d:\d\d UTC$/)).toBeVisible();
  await expect.poll(() => drawnOwners(page)).toEqual(owners);
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.getByText("Partition 2 of 4 is stalled").first()).toBeVisible();
  await open(page, saved, { page: "topic", topic: "shop/orders/created", tab: "policies" });
  await expect(policy(page, "backlog-quota-size")).toContainText("10 GiB");
  await expect(page.getByText("As of the snapshot")).toBeVisible();
  await expect(page.getByText(/ s ago/)).toHaveCount(0);
  await open(page, saved, { page: "topic", topic: "shop/carts/item-added", tab: "policies" });
  await expect(page.getByText(/not in this snapshot/).first()).toBeVisible();
});

test("a tenant's snapshot from the button opens when dropped on the static app", async ({ page, openDemo, host }) => {
  await openDemo({ page: "snapshot", "f.tenant": "iot", "f.inspect": "0" });
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Save the snapshot" }).click()]);
  const bytes = [...readFileSync(await download.path())];

  await page.goto(`${await host(staticSite())}${FOLDER}?page=ownership`);
  await expect(page.locator(".strip")).toHaveCount(13);
  const drop = async (content) => {
    const dataTransfer = await page.evaluateHandle((content) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(content)], "a file"));
      return transfer;
    }, content);
    await page.dispatchEvent("main", "drop", { dataTransfer });
  };
  await drop(bytes.slice(0, 200));
  await expect(page.getByText("Cannot open a file: it is cut short")).toBeVisible();
  await drop(bytes);
  await expect(page.getByText(/^Snapshot of tenant iot, /)).toBeVisible();
  await page.getByRole("link", { name: "Ownership", exact: true }).click();
  await expect(page.locator(".strip .label")).toHaveText(["iot/commands", "iot/firmware", "iot/telemetry"]);
  await page.getByRole("link", { name: "Namespaces" }).click();
  const [exported] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "JSON" }).click()]);
  expect(JSON.parse(readFileSync(await exported.path(), "utf8"))).toHaveLength(3);
});
