// What must hold on every screen.
import AxeBuilder from "@axe-core/playwright";
import { createToken } from "../../support/binary.ts";
import { expect, open, signIn, test } from "../../support/fixtures.ts";
import { SCREENS } from "../../support/screens.ts";

async function drawn(page) {
  await expect(page.locator("main h1")).toBeVisible();
  await expect(page.locator("main .card").first()).toBeVisible();
  await expect(page.locator(".skeleton")).toHaveCount(0);
}

async function violations(page) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 160)} ${nodes[0].failureSummary}`);
}

for (const view of SCREENS) {
  test(`${Object.entries(view).flat().join(" ")}: loading, stale, both themes, 768 px`, async ({ page, openDemo }) => {
    test.slow("values" in view, "axe goes through a table with every point of the charts");
    let network = "held";
    await page.route(/\/(api|admin)\//, async (route) => {
      while (network === "held") await new Promise((resolve) => setTimeout(resolve, 20));
      await (network === "down" ? route.abort() : route.continue());
    });
    await page.clock.install();
    await openDemo(view);
    await expect(page.locator(".skeleton").first()).toBeVisible();
    network = "down";
    await expect(page.getByRole("alert").first()).toContainText("gateway does not answer");
    network = "up";
    await page.reload();
    await drawn(page);
    expect(await violations(page)).toEqual([]);

    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 768, height: 1024 });
    expect(await violations(page)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(768);

    network = "down";
    await page.clock.fastForward(20_000);
    await expect(page.locator("#freshness.stale")).toBeVisible();
    await drawn(page);
  });
}

test("someone with no role on the cluster is told so on every screen", async ({ page, launch, file }) => {
  // It loads the app some forty times.
  test.slow();
  const [{ token, table }, { url }] = [createToken("other", "--cluster", "b"), await launch("simulate")];
  const gateway = await launch("serve", "--config", file("c.toml", `[clusters.a]\nadmin-url = "${url}"\n[clusters.b]\nadmin-url = "${url}"\n${table}`));
  await open(page, gateway);
  expect(await violations(page)).toEqual([]);
  await signIn(page, token);
  await drawn(page);
  for (const view of SCREENS) {
    await open(page, { url: `${gateway.url}clusters/a/` }, view);
    await expect(page.getByRole("alert").first()).toContainText("you have no role on this cluster");
  }
});

test("a task is done by keyboard alone", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topics", q: "legacy-crm" });
  const press = async (target, key = "Enter") => {
    await expect(target).toBeEnabled();
    for (let stops = 0; !(await target.evaluate((element) => element === document.activeElement)); stops++) {
      expect(stops).toBeLessThan(70);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press(key);
  };
  await press(page.getByRole("link", { name: "Skip to the content" }));
  for (const name of ["legacy-crm", "Manage", "Delete…"]) await press(page.getByRole("link", { name, exact: true }));
  await press(page.getByRole("checkbox"), "Space");
  await press(page.getByLabel(/to confirm$/), "Home");
  await page.keyboard.type("legacy-crm");
  await press(page.getByRole("button", { name: "Delete the topic" }));
  await expect(page.getByText("The topic legacy-crm is deleted.")).toBeVisible();
  await press(page.getByRole("link", { name: "Topics", exact: true }));
  await expect(page.getByLabel("Filter topics")).toBeVisible();
  await page.keyboard.press("/");
  await page.keyboard.type("legacy-crm");
  await expect(page.getByText("Nothing matches “legacy-crm”.")).toBeVisible();
});
