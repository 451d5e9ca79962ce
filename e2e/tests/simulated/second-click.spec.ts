// What is on screen stays true after a second choice, a second visit, and a reset.
import { run } from "../../support/binary.ts";
import { cells, expect, open, test } from "../../support/fixtures.ts";

const BROKER = "broker-3.us-east.example:8080";
/** It begins with no bundle. */
const EMPTY = "broker-6.us-east.example:8080";
const DRAIN = { page: "plan", action: "drain", broker: BROKER, pace: "0" };
const drainButton = (page) => page.getByRole("button", { name: /^Drain \d+ bundle/ });
const section = (page, name) => page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name });

async function giveBundle(request, demo) {
  const moved = await request.put(`${demo.url}admin/v2/namespaces/iot/firmware/0x00000000_0x40000000/unload?destinationBroker=${EMPTY}`);
  expect(moved.status()).toBe(204);
  await request.put(`${demo.url}admin/v2/namespaces/iot/firmware/0x00000000_0x40000000/lookup`);
}

async function find(page, label, typed) {
  await page.getByLabel(label).fill(typed);
  await page.getByLabel(label).press("Enter");
}

test("safe to restart is taken back when the broker serves again: on the next visit, and on the open page", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  await giveBundle(request, demo);
  await open(page, demo, { ...DRAIN, broker: EMPTY });
  await drainButton(page).click();
  await expect(page.locator(".notice.good")).toContainText("is safe to restart");
  await section(page, "Tenants").click();
  await giveBundle(request, demo);
  await page.goBack();
  await expect(drainButton(page)).toBeVisible();
  await expect(page.getByText("safe to restart")).toHaveCount(0);

  await drainButton(page).click();
  await expect(page.locator(".notice.good")).toContainText(/safe to restart.*as of \d+ s ago/);
  await giveBundle(request, demo);
  await expect(page.getByText("This broker is serving again.")).toBeVisible();
  await expect(page.getByText("safe to restart")).toHaveCount(0);
});

test("a drain that ended behind another page is checked before it is believed", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  await giveBundle(request, demo);
  await open(page, demo, { ...DRAIN, broker: EMPTY });
  const started = page.waitForRequest(/api\/v1\/jobs$/);
  await drainButton(page).click();
  await started;
  await section(page, "Tenants").click();
  const done = page.getByRole("link", { name: "Drain: done" });
  await expect(done).toBeVisible();
  await giveBundle(request, demo);
  await done.click();
  await page.getByRole("link", { name: "Drain broker-6" }).click();
  await expect(page.getByText("This broker is serving again.")).toBeVisible();
  await expect(page.getByText("safe to restart")).toHaveCount(0);
});

test("a table holds only the rows of the latest selection", async ({ page, openDemo }) => {
  const rows = (name) => page.getByRole("table", { name }).locator("tbody tr");
  await openDemo({ page: "ownership" });
  for (const [topic, count] of [["shop/orders/created", 8], ["shop/search/queries", 6]]) {
    await find(page, "Pin a topic on the map", topic);
    await expect(page.getByRole("region", { name: "Pinned topic" })).toContainText(`${count} partitions`);
    await expect(rows("Places of the pinned topic")).toHaveCount(count);
  }
  for (const namespace of ["iot/telemetry", "shop/payments"]) {
    await page.locator(`[data-namespace='${namespace}'] .tile`).first().click();
    await expect(rows("Topics in the bundle").first().getByRole("link")).toHaveAttribute("href", new RegExp(namespace.replace("/", ".{1,3}")));
  }
  await expect(rows("Topics in the bundle").filter({ hasText: "sensor" })).toHaveCount(0);
  await openDemo({ page: "plan", action: "preload", namespace: "shop/launch" });
  await expect(rows("Steps")).toHaveCount(16);
  await page.getByLabel("Load the topics too").check();
  await expect(page.getByRole("region", { name: "Plan" })).toContainText("Loads up to");
  await expect(rows("Steps")).toHaveCount(16);
});

test("a page that cannot be read does not show the one before it", async ({ page, openDemo }) => {
  await openDemo({ page: "broker", broker: BROKER });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(BROKER);
  await page.route(/screen\/broker.*broker-6/, (route) => route.abort());
  await find(page, "Find anything", EMPTY);
  await expect(page.getByRole("alert")).toContainText("gateway does not answer");
  await expect(page.getByRole("main")).not.toContainText(BROKER);
});

test("Enter on a full name never takes another tenant's topic", async ({ page, openDemo }) => {
  await openDemo({ page: "ownership" });
  await find(page, "Pin a topic on the map", "hop/orders/created");
  await expect(page.getByRole("region", { name: "Pinned topic" }).getByRole("heading")).toHaveText("hop/orders/created");
});

test("every action of Ctrl-K opens without an error, and a drain offers each broker", async ({ page, demo, openDemo, request }) => {
  test.slow();
  // Each action that is found gives more words to search for.
  const [actions, words] = [new Set(), new Set("abcdefghijklmnopqrstuvwxyz")];
  for (const word of words) {
    for (const { name, kind } of (await (await request.get(`${demo.url}api/v1/find?q=${encodeURIComponent(word)}`)).json()).data) {
      if (kind !== "action") continue;
      actions.add(name);
      name.toLowerCase().split(" ").forEach((own) => words.add(own));
    }
  }
  expect(actions.size).toBeGreaterThan(30);
  await openDemo({ page: "tenants" });
  const heading = page.getByRole("heading", { level: 1 });
  // Some actions are tabs of one page.
  const place = async () => [await heading.textContent(), await page.getByRole("navigation", { name: "Settings" }).locator("[aria-current]").allTextContents()];
  for (const name of [...actions, "Drain a broker"]) {
    const before = await place();
    await find(page, "Find anything", name);
    await expect.poll(place).not.toEqual(before);
    await expect(page.locator("main .card").first().or(page.getByRole("alert")).first()).toBeVisible();
    await expect(page.locator(".skeleton")).toHaveCount(0);
    expect(await page.getByRole("alert").allTextContents(), name).toEqual([]);
  }
  await expect(page.getByRole("combobox", { name: "Broker" }).getByRole("option", { name: /^broker-/ })).toHaveCount(6);
  await page.getByRole("link", { name: /^broker-2 · \d+ bundles/ }).click();
  await expect(drainButton(page)).toBeVisible();
  await openDemo({ ...DRAIN, broker: "broker-3" });
  await expect(page.getByRole("combobox", { name: "Broker" })).toHaveValue(BROKER);
});

test("a link to the Summary tab, or to a tab that there is not, shows the summary", async ({ page, openDemo }) => {
  for (const view of [{ page: "topic", topic: "shop/orders/paid" }, { page: "namespace", namespace: "shop/orders" }]) {
    for (const [tab, notes] of [["summary", 0], ["nonsense", 1]]) {
      await openDemo({ ...view, tab });
      await expect(page.getByRole("region", { name: "Health" })).toBeVisible();
      await expect(page.getByText("has no tab called")).toHaveCount(notes);
    }
  }
});

test("at 1280 px the last column of a plan, of Activity and of other tables is in sight", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  await page.setViewportSize({ width: 1280, height: 800 });
  for (const days of [14, 21]) await request.post(`${demo.url}admin/v2/persistent/shop/payments/chargebacks/retention`, { data: { retentionTimeInMinutes: days * 1440, retentionSizeInMB: 102_400 } });
  for (const [view, name] of [[DRAIN, "Steps"], [{ page: "activity" }, "Activity"], [{ view: "table" }, "Bundles"], [{ page: "overview" }, "Largest backlogs"]]) {
    await open(page, demo, view);
    const last = page.getByRole("table", { name }).locator("tbody tr").first().locator("td").last();
    await expect(last).not.toBeEmpty();
    const hidden = await last.evaluate((cell) => [cell.closest(".table"), cell].map((own) => own.scrollWidth - own.clientWidth));
    expect(hidden, name).toEqual([0, 0]);
  }
});

test("a name with a control character cannot reverse a page or its title", async ({ page, launch, request }) => {
  const demo = await launch("demo", "--no-open");
  const [name, shown] = ["pay\u202etxt.exe", "pay\\u{202e}txt.exe"];
  const [topic, path] = [`public/default/${name}`, `${demo.url}admin/v2/persistent/public/default/${encodeURIComponent(name)}`];
  await request.put(path);
  await request.put(`${path}/subscription/${encodeURIComponent(name)}`);
  for (const view of [{ page: "topic", topic }, { page: "topic", topic, tab: "subscriptions" }, { page: "topics", q: "pay txt" }, { pin: topic }, { page: "activity" }, { page: "task", task: "delete-topic", topic }]) {
    await open(page, demo, view);
    await expect(page.getByRole("main")).toContainText(shown);
    await expect(page.locator(".skeleton")).toHaveCount(0);
    expect(await page.content()).not.toContain("\u202e");
  }
  await expect(page.locator("pre")).toContainText(Array(2).fill(`/pay'"$(printf '\\342\\200\\256')"'txt.exe'`));
  await page.getByLabel(/to confirm$/).fill(shown);
  await expect(page.getByRole("button", { name: "Delete the topic" })).toBeEnabled();
  await open(page, demo, { page: "topic", topic });
  await expect(page).toHaveTitle(`${shown} · pulsarscope`);
});

test("nor can it reverse a line in a terminal", async ({ launch, request }) => {
  const [brokers, name] = [await launch("simulate"), "pay\u202etxt.exe"];
  await request.put(`${brokers.url}/admin/v2/persistent/public/default/${encodeURIComponent(name)}`);
  const explain = (format) => run("explain", name, "--admin-url", brokers.url, "--output", format);
  for (const { stdout, stderr } of ["table", "json"].map(explain)) expect(stdout + stderr).not.toContain("\u202e");
  expect(JSON.parse(explain("json").stdout).topic).toBe(`persistent://public/default/${name}`);
});

test("the tour's hot broker is cool after the split and the rebalance that it leads to", async ({ page, launch }) => {
  const demo = await launch("demo", "--no-open");
  await open(page, demo, { page: "tour" });
  await page.getByRole("link", { name: /One broker is hot/ }).click();
  const range = /shop\/orders (0x\w+)/.exec(await page.getByText("Its hottest bundle").textContent())[1];
  await page.locator(`.tile[data-key='shop/orders/${range}']`).click();
  await page.getByRole("link", { name: "Split…" }).click();
  await page.getByRole("button", { name: "Split 1 bundle" }).click();
  await page.getByRole("link", { name: "Rebalance…" }).click();
  await page.getByLabel("Pause between bundles").selectOption("none");
  await expect(page.getByRole("region", { name: "Plan" })).not.toContainText("over at least");
  await page.getByRole("button", { name: /^Rebalance \d+ bundle/ }).click();
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect(page.getByRole("region", { name: "Brokers" })).toContainText("Even by load");
});

test("a reset of the demo ends a drain, in this tab and in another", async ({ page, context, launch }) => {
  const demo = await launch("demo", "--no-open");
  const other = await context.newPage();
  for (const [tab, broker] of [[page, BROKER], [other, "broker-1"]]) {
    await open(tab, demo, { ...DRAIN, broker, pace: "30000" });
    await drainButton(tab).click();
    await expect(tab.getByRole("region", { name: "Plan" }).getByRole("status")).toHaveText(/^\d+ of/);
    await tab.getByRole("link", { name: "Take the tour" }).click();
    await expect(tab.getByRole("link", { name: /^Jobs · / })).toBeVisible();
  }
  await page.getByRole("button", { name: "Reset the demo" }).click();
  await expect(page.getByText("The demo is as it began.")).toBeVisible();
  for (const tab of [page, other]) await expect(tab.getByRole("link", { name: /^Jobs · / })).toHaveCount(0);
  await page.goBack();
  await expect(page.getByText("This gateway has no such job.").first()).toBeVisible();
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(drainButton(page)).toBeVisible();
  expect((await cells(page.getByRole("table", { name: "Steps" }))).map((row) => row.at(-1))).not.toContain("verified");
});
