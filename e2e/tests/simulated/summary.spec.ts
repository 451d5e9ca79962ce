import { choose, expect, open, policy, test } from "../../support/fixtures.ts";

const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
const section = (page, name) => page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name, exact: true });

test("a topic opens on its health and on what happens to a message, and both are copied", async ({ page, openDemo }) => {
  await openDemo({ page: "topic", topic: "shop/orders/cancelled" });
  const stuck = page.getByRole("region", { name: "Health" }).getByRole("group").filter({ hasText: "New consumers wait on older messages" });
  await stuck.getByRole("button", { name: "Copy" }).click();
  await expect.poll(() => clipboard(page)).toMatch(/^(Danger|Warning): New consumers wait on older messages\nfulfilment on shop\/orders\/cancelled\n/);
  expect(await clipboard(page)).toContain(page.url());

  const values = page.getByRole("region", { name: "What happens to a message" });
  await values.getByRole("button", { name: "Copy for a ticket" }).click();
  await expect.poll(() => clipboard(page)).toMatch(/\n- Once all have acknowledged: kept .*50 GiB.* \(namespace\)\n/);
  await values.getByRole("link", { name: "Once all have acknowledged" }).click();
  await expect(policy(page, "retention").locator(".levels")).toBeVisible();
  await page.goBack();
  await expect(stuck).toBeVisible();
});

test("a topic that is not loaded is not called healthy", async ({ page, openDemo }) => {
  await openDemo({ page: "topic", topic: "shop/launch/waitlist" });
  await expect(page.getByRole("region", { name: "Health" }).locator(".tag")).toHaveText("not known");
  await expect(page.getByRole("region", { name: "What happens to a message" })).toContainText("unless overridden");
});

test("a link to a policy that names no tab stays on the policies when the policy is closed", async ({ page, openDemo }) => {
  await openDemo({ page: "namespace", namespace: "shop/orders", open: "retention" });
  await policy(page, "retention").getByRole("button", { expanded: true }).click();
  await expect(page).not.toHaveURL(/open=/);
  await page.reload();
  await expect(page.getByRole("region", { name: "Policies" })).toBeVisible();
});

test("the navigation counts the Overview's problems, and opens a list on its largest backlog", async ({ page, openDemo }) => {
  await openDemo({ page: "overview" });
  await expect(async () => {
    const count = await section(page, "Overview").getAttribute("data-count");
    expect(Number(count)).toBeGreaterThan(3);
    await expect(page.getByRole("link", { name: `Problems ${count}`, exact: true })).toBeVisible({ timeout: 500 });
  }).toPass();
  await section(page, "Subscriptions").click();
  await expect(page.getByRole("columnheader", { name: "Backlog" })).toHaveAttribute("aria-sort", "descending");
});

test("the menu works by keyboard, marks what destroys, and looks different to someone who may only look", async ({ page, openDemo, launch }) => {
  const view = { page: "subscription", topic: "shop/orders/cancelled", subscription: "fulfilment" };
  await openDemo(view);
  const menu = page.getByRole("group", { name: "More" });
  await page.getByRole("button", { name: "More" }).press("Enter");
  await page.keyboard.press("Tab");
  await expect(menu.getByRole("link", { name: "Unload…" })).toBeFocused();
  await expect(menu.locator(".destroys")).toHaveText(["Skip…", "Expire…", "Clear the backlog…", "Reset the cursor…", "Delete…"]);
  await page.keyboard.press("Escape");
  await expect(menu).toBeHidden();
  const remedy = page.getByRole("link", { name: /^Unload it/ });
  await expect(remedy).toHaveCSS("border-top-style", "solid");

  await open(page, await launch("demo", "--no-open", "--read-only"), view);
  await expect(remedy).toHaveCSS("border-top-style", "dashed");
  await choose(page, "Clear the backlog…");
  await expect(page.getByText("You cannot do this:")).toBeVisible();
});

test("on a phone the header is one row, and the first screen has the worst problem", async ({ page, openDemo }) => {
  await page.setViewportSize({ width: 390, height: 700 });
  await openDemo({ page: "overview" });
  await expect(page.getByRole("region", { name: "Needs attention" }).locator(".line").first()).toBeInViewport({ ratio: 1 });
  await expect.poll(async () => (await page.getByRole("banner").boundingBox()).height).toBeLessThan(56);
});

test("Ctrl-K finds a policy, and leads to who sets it", async ({ page, openDemo }) => {
  await openDemo({ page: "overview" });
  await page.locator("#search").fill("retention");
  await page.getByRole("option", { name: /^Retention\s*policy$/ }).click();
  await expect(page.getByLabel("Policy", { exact: true })).toHaveValue("retention");
});
