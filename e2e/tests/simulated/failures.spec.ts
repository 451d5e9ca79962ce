import { expect, open, test } from "../../support/fixtures.ts";

const servers = [
  ["a wrong token", 401, "<html>Authentication required</html>", /token is missing, wrong or expired/],
  ["an HTML reply", 200, "<!doctype html><title>Sign in</title>", /an HTML page, not JSON/],
  ["a truncated reply", 200, '["us-ea', /truncated/],
];

for (const [name, status, body, message] of servers) {
  test(`${name} is named`, async ({ page, launch, host }) => {
    const url = await host((_, response) => response.writeHead(status).end(body));
    await open(page, await launch("serve", "--admin-url", url));
    await expect(page.getByRole("alert")).toContainText(message);
  });
}

test("a cluster that goes away is named, and its last map stays", async ({ page, launch }) => {
  const brokers = await launch("simulate");
  await open(page, await launch("serve", "--admin-url", brokers.url), { page: "ownership" });
  await expect(page.locator(".strip").first()).toBeVisible();
  await brokers.stop();
  await expect(page.getByRole("alert")).toContainText(/cannot connect to .*refused/i);
  await expect(page.locator(".strip").first()).toBeVisible();
  await expect(page.locator("#freshness")).toHaveClass(/stale/);
});

test("a gateway that goes away is named", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  await open(page, demo, { page: "ownership" });
  await expect(page.locator(".strip").first()).toBeVisible();
  await demo.stop();
  await expect(page.getByRole("alert")).toContainText("gateway does not answer");
});

for (const [name, message] of [
  ["shop/orders", /tenant\/namespace\/topic/],
  ["kafka://shop/orders/created", /kafka/],
  ["shop/orders/no-such-topic", /no-such-topic/],
]) {
  test(`the topic name ${name} gets a message`, async ({ page, openDemo }) => {
    await openDemo({ page: "topic", topic: name });
    await expect(page.getByRole("alert")).toContainText(message);
  });
}
