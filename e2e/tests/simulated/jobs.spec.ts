import { expect, open, perform, test } from "../../support/fixtures.ts";

test("a setting's value is in no URL, and its job is listed with who started it", async ({ page, launch }) => {
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("framenavigated", (frame) => urls.push(frame.url()));
  await open(page, await launch("demo", "--no-open"), { page: "task", task: "set-setting" });
  await perform(page, { Setting: "dispatcherMaxReadBatchSize", Value: "424242" });
  await expect(page.locator("main .notice.good")).toContainText("is changed");
  expect(urls.filter((url) => url.includes("dispatcherMaxReadBatchSize"))).not.toEqual([]);
  expect([...urls, page.url()].filter((url) => url.includes("424242"))).toEqual([]);

  // The result stays after a reload, and the button is not armed again.
  await page.reload();
  await expect(page.locator("main .notice.good")).toContainText("is changed");
  await expect(page.locator("main button.primary")).toHaveCount(0);
  await page.getByRole("link", { name: /^Jobs/ }).click();
  await expect(page.getByRole("region", { name: "Recent" })).toContainText(/dispatcherMaxReadBatchSize.*Started by anonymous.*done/);
});

test("a start whose answer is lost is not called failed", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "task", task: "create-tenant" });
  await page.route(/api\/v1\/jobs$/, async (route) => {
    await route.fetch();
    await route.fulfill({ status: 504 });
  });
  await perform(page, { Name: "lost" });
  await expect(page.getByRole("alert")).toContainText(/not known.*Jobs/);
  await page.getByRole("link", { name: /^Jobs/ }).click();
  await expect(page.getByRole("region", { name: "Recent" })).toContainText(/lost.*done/);
});
