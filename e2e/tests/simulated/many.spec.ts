import { readFileSync } from "node:fs";
import { cells, expect, open, perform, test } from "../../support/fixtures.ts";

const link = (page, name) => page.locator("main").getByRole("link", { name });

test("a namespace is exported, edited, dropped into the page and applied", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--topics", "0"), { page: "namespace", namespace: "shop/payments", tab: "manage" });
  await link(page, "Export…").click();
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download").click()]);
  const edited = readFileSync(await download.path(), "utf8").replace("time: 30d", "time: 3d");

  await link(page, "Apply a file").click();
  const field = page.getByRole("textbox", { name: "File", exact: true });
  await field.fill(edited.replace("retention:", "retentoin:"));
  await expect(field).toHaveAccessibleDescription(/line 6.*did you mean `retention`/);
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "payments.yaml"));
    return transfer;
  }, edited);
  await field.dispatchEvent("drop", { dataTransfer });
  await expect(page.getByRole("table", { name: "Effective values" }).getByRole("row", { name: /30 days.*3 days/ })).toHaveCount(4);
  await perform(page, {}, "shop/payments");
  await expect(page.getByText("Every step is done")).toBeVisible();
  expect(page.url()).not.toContain("retention");
});

test("rows are picked one by one or all that match, changed as one job, and undone", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--topics", "0"), { page: "topics", q: "shop/ backlog over 10,000" });
  await link(page, "Select…").click();
  await link(page, "Select persistent://shop/carts/abandoned").click();
  await expect(page.getByText("1 selected.")).toBeVisible();
  await page.getByLabel("Filter topics").fill("shop/payments");
  await link(page, "Select all 4 that match").click();
  await link(page, "Deselect persistent://shop/payments/declined").click();
  await link(page, "Change these…").click();
  await page.getByRole("button", { name: "set a policy", exact: true }).click();
  await page.getByRole("combobox", { name: "Policy" }).fill("max-consumers");
  await perform(page, { "At most": "77" });
  await expect(page.locator(".notice.good")).toContainText("Done for 3 topics");
  await link(page, "Undo…").click();
  await perform(page, {});
  await expect.poll(async () => (await cells(page.getByRole("table", { name: "Result" }))).map(([, , remark]) => remark)).toEqual(Array(3).fill("It is now “not set”."));
});

test("the treemap leads to what holds the bytes, and cleaning up removes it", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--topics", "0"), { page: "storage", tenant: "shop" });
  await page.getByRole("group", { name: "Storage by share" }).getByRole("link", { name: /^abandoned/ }).click();
  await expect(page.getByRole("row", { name: /newsletter-2024/ })).toContainText(/frees \d+ MiB at the next trim/);
  await link(page, "Clean-up").click();
  await link(page, "Select all that are proved").click();
  await link(page, "Clean up 1…").click();
  await perform(page, {}, "1 subscription");
  await expect(page.locator(".notice.good")).toContainText("Done for 1 subscription");
  await expect(page.getByRole("row", { name: /newsletter-2024/ })).toHaveCount(0);
});

test("an address in the search box finds its producers and consumers", async ({ page, openDemo }) => {
  await openDemo({ page: "tenants" });
  await page.locator(".finder input").first().fill("192.0.2.157");
  await page.keyboard.press("Enter");
  await expect(page.getByText(/\d+ producers? and \d+ consumers? for “192.0.2.157”/)).toBeVisible({ timeout: 50_000 });
});
