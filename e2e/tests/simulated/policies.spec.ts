import { expect, open, policy, test } from "../../support/fixtures.ts";

const topic = (name, more = {}) => ({ page: "topic", topic: `persistent://${name}`, tab: "policies", ...more });

test("one link tells read-only staff where their messages went", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open", "--read-only"), topic("shop/search/queries", { open: "retention" }));
  await expect(page.getByRole("banner")).toContainText("Read-only");
  await expect(page.getByRole("region", { name: "What happens to a message" })).toContainText("2 hours");
  await expect(policy(page, "retention")).toContainText("-1");
  await expect(policy(page, "retention").locator(".flagged")).toHaveText(/keeps nothing/i);
  await expect(page.locator(".policy")).toHaveCount(46);
});

test("an opened policy shows what became of each level", async ({ page, openDemo }) => {
  await openDemo(topic("shop/orders/created"));
  const rate = policy(page, "dispatch-rate");
  await expect(rate.locator(".source")).toHaveText("Namespace");
  await rate.getByRole("button").click();
  await expect(rate.locator("[data-level] .tag")).toHaveText([/ignored/i, /not set/i, /in force/i, /hidden/i]);
});

test("the list narrows to what is overridden, remarked on or typed", async ({ page, openDemo }) => {
  await openDemo(topic("shop/orders/created"));
  await page.getByRole("link", { name: /^With a remark/ }).click();
  await expect(policy(page, "dispatch-rate")).toBeVisible();
  await expect(policy(page, "max-consumers")).toHaveCount(0);
  await page.getByRole("link", { name: /^Overridden/ }).click();
  await page.locator("#filter").fill("quota");
  await expect(page.locator(".policy")).toHaveCount(1);
  await expect(policy(page, "backlog-quota-size").locator(".value")).toContainText("10 GiB");
});

test("the broker's applied answer is compared on request, without the call that has a side effect", async ({ page, openDemo }) => {
  const asked = [];
  page.on("request", (request) => request.url().includes("applied=true") && asked.push(request.url()));
  await openDemo(topic("shop/orders/created"));
  await expect(page.locator(".policy")).toHaveCount(46);
  asked.length = 0;
  await page.getByRole("button", { name: "Compare with Pulsar's answer" }).click();
  await expect(policy(page, "dispatch-rate")).toContainText("applied differs, as known");
  await expect(policy(page, "max-consumers")).toContainText("applied agrees");
  expect(asked.length).toBeGreaterThan(20);
  expect(asked.filter((url) => url.includes("backlogQuotaMap"))).toEqual([]);
});

test("an unowned topic says what it presumes, and wakes only on request", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), topic("shop/launch/waitlist"));
  await expect(policy(page, "message-ttl").locator(".value")).toHaveText("2 hours ?");
  await page.getByRole("button", { name: "Give the bundle an owner and read them" }).click();
  await expect(policy(page, "message-ttl").locator(".value")).toHaveText("2 hours");
});

test("two topics compare side by side", async ({ page, openDemo }) => {
  await openDemo(topic("shop/payments/captured"));
  await page.locator("#compare").fill("payments declined");
  await page.keyboard.press("Enter");
  await expect(page.locator("tr.differs")).toHaveText([/Message TTL.*10 min.*Namespace/]);
});

test("an explanation is copied as Markdown, with its link", async ({ page, openDemo }) => {
  await openDemo(topic("shop/orders/created", { q: "retention" }));
  await expect(policy(page, "retention")).toBeVisible();
  await page.getByRole("button", { name: "Copy for a ticket" }).click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(copied).toMatch(/\| Retention \|.*50 GiB/);
  expect(copied).toContain(page.url());
});

test("a namespace has the same page, and its secrets do not reach the browser", async ({ page, openDemo }) => {
  const bodies = [];
  page.on("response", (response) => response.url().includes("/admin/") && bodies.push(response.text()));
  await openDemo({ page: "namespace", namespace: "data/audit", tab: "policies" });
  await expect(policy(page, "retention").locator(".source")).toHaveText("Namespace");
  const received = (await Promise.all(bodies)).join();
  expect(received).toContain("audit-archive");
  expect(received).not.toContain("simulated-secret");
});
