import { extname } from "node:path";
import { expect, open, policy, test } from "../../support/fixtures.ts";
import { FOLDER, staticSite } from "../../support/static-site.ts";

const BUDGET = 300_000;

test("the embedded app is within its size budget", async ({ page, openDemo }) => {
  const files = [];
  page.on("response", (response) => response.url().includes("/api/") || files.push(response));
  await openDemo();
  await page.getByRole("link", { name: "Open the map" }).click();
  await expect(page.locator(".strip").first()).toBeVisible();
  expect(files.map((file) => extname(file.url()))).toEqual(expect.arrayContaining([".wasm", ".js", ".css"]));
  expect(new Set(files.map((file) => file.headers()["content-encoding"]))).toEqual(new Set(["br"]));
  const size = files.reduce((sum, file) => sum + Number(file.headers()["content-length"]), 0);
  console.log(`The app is ${Math.round(size / 1000)} KB after Brotli, of ${BUDGET / 1000} KB.`);
  expect(size).toBeLessThanOrEqual(BUDGET);
});

test("the map's data is asked for while the app loads, and only for the map", async ({ context, demo }) => {
  const [page, asked] = [await context.newPage(), []];
  page.on("request", (request) => request.url().includes("/api/v1/picture") && asked.push(request.url()));
  await page.goto(demo.url);
  await expect(page.getByRole("link", { name: "Open the map" })).toBeVisible();
  expect(asked).toEqual([]);
  // With the clock stopped there is no refresh, so any other request would be the app's own first one.
  await page.addInitScript(() => (window.setInterval = () => 0));
  for (const view of [{ page: "ownership" }, { q: "shop/", view: "brokers", sort: "backlog" }]) {
    asked.length = 0;
    await open(page, demo, view);
    await expect(page.locator(".tiles .tile").first()).toBeVisible();
    const initiators = await page.evaluate(() => performance.getEntriesByType("resource").filter(({ name }) => name.includes("/api/v1/picture")).map(({ initiatorType }) => initiatorType));
    expect(initiators).toHaveLength(1);
    expect(initiators).not.toContain("fetch");
    expect(asked).toHaveLength(1);
  }
});

test("the plan page is fetched when it is first opened, and says so if that fails", async ({ context, demo }) => {
  // The usual page may log no error.
  const [page, part, fetched] = [await context.newPage(), /split_plan\.wasm$/, []];
  page.on("request", (request) => part.test(request.url()) && fetched.push(request.url()));
  await open(page, demo, { page: "ownership" });
  await expect(page.locator(".strip").first()).toBeVisible();
  expect(fetched).toEqual([]);
  await page.route(part, (route) => route.fulfill({ status: 404 }), { times: 1 });
  await page.getByRole("link", { name: "Rebalance…" }).first().click();
  await expect(page.getByRole("alert")).toContainText("This page could not be loaded.");
  await page.getByRole("button", { name: "Reload" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Rebalance");
  expect(fetched).toHaveLength(2);
});

test("the static demo runs under a sub-path and a strict policy, with no server of its own", async ({ page, host }) => {
  const missing = [];
  await page.goto((await host(staticSite(missing))) + FOLDER);
  await expect(page.getByRole("region", { name: "State of bookies" })).toContainText("3 of 4 writable");
  await page.getByRole("link", { name: "Open the map" }).click();
  await expect(page.locator(".tile[data-state=owned]").first()).toBeVisible();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("orders shipped");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("shipped");
  await page.reload();
  await expect(page.getByRole("region", { name: "Flow" })).toContainText("fulfilment");
  await page.getByRole("link", { name: "Policies", exact: true }).click();
  await expect(policy(page, "retention").locator(".value")).toContainText("50 GiB");
  expect(missing).toEqual([]);
});

test("the theme follows the system until one is chosen, which is then kept", async ({ page, openDemo }) => {
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  await openDemo();
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await page.getByLabel("Theme").selectOption("light");
  await page.reload();
  expect(await background()).toBe(light);
});
