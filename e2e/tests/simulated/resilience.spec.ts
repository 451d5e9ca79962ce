import { expect, open, test } from "../../support/fixtures.ts";

let turn = 0;
const faults = {
  slow: (response, reply) => setTimeout(() => response.end(reply), 18_000).unref(),
  down: (response) => response.destroy(),
  flapping: (response, reply) => (Math.floor(Date.now() / 5000) % 2 || turn++ % 2 ? response.destroy() : response.end(reply)),
  "answering 429": (response) => response.writeHead(429).end(),
  "answering 500": (response) => response.writeHead(500).end(),
  "cutting replies short": (response, reply) => response.writeHead(200, { "content-length": reply.length + 9 }).write(reply, () => response.destroy()),
};

for (const [name, fault] of Object.entries(faults)) {
  test(`with a broker that is ${name}, pages keep their data with its age, and recover`, async ({ page, context, launch, host }) => {
    const broker = await launch("simulate", "--brokers", "1");
    test.slow();
    let broken = false;
    const url = await host(async (request, response) => {
      const reply = await fetch(broker.url + request.url).catch(() => new Response());
      const body = Buffer.from(await reply.arrayBuffer());
      if (broken) fault(response, body);
      else response.writeHead(reply.status).end(body);
    });
    const gateway = await launch("serve", "--admin-url", url);
    const views = [
      [page, { page: "ownership" }, ".strip .tile"],
      [await context.newPage(), { page: "topic", topic: "shop/orders/paid", tab: "traffic" }, "tbody tr"],
      [await context.newPage(), { page: "subscription", topic: "shop/orders/paid", subscription: "analytics" }, "tbody tr"],
    ];
    for (const [tab, view, data] of views) {
      await open(tab, gateway, view);
      await expect(tab.locator(data).first()).toBeVisible();
    }
    broken = true;
    for (const [tab, , data] of views) {
      await expect(tab.locator("#freshness.stale")).toContainText(/ s ago/, { timeout: 30_000 });
      await expect(tab.locator(data).first()).toBeVisible();
      const alerts = await tab.locator("[role=alert] p").allTextContents();
      expect(alerts).toEqual([...new Set(alerts)]);
    }
    broken = false;
    for (const [tab, , data] of views) {
      await expect(tab.locator("#freshness.stale, [role=alert]")).toHaveCount(0, { timeout: 30_000 });
      await expect(tab.locator(data).first()).toBeVisible();
    }
  });
}

test("while only a tab fails, the top bar gives the age of what the tab still shows", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "topic", topic: "shop/orders/paid", tab: "traffic" });
  await expect(page.locator("tbody tr").first()).toBeVisible();
  await page.route("**/screen/topic-traffic?*", (route) => route.abort());
  await expect(page.locator("#freshness.stale")).toContainText(/ (9|1\d) s ago/, { timeout: 30_000 });
  await expect(page.locator("tbody tr").first()).toBeVisible();
  await page.unrouteAll();
  await expect(page.locator("#freshness.stale, [role=alert]")).toHaveCount(0, { timeout: 30_000 });
});
