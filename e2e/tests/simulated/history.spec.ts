import { readFileSync } from "node:fs";
import { run } from "../../support/binary.ts";
import { drawnOwners, expect, open, test } from "../../support/fixtures.ts";

const INCIDENT = /broker-3 left at \d\d:02; \d+ bundles moved; fulfilment on shop\/orders\/paid: .*stalled, until \d\d:19/;
const chart = (page, name) => page.getByRole("group", { name: `Chart: ${name}` });
const parameter = (page, name) => new URL(page.url()).searchParams.get(name);

test("what happened at three: the entry, its charts, its report, and the map before and after", async ({ page, openDemo }) => {
  await openDemo({ page: "timeline" });
  await page.getByRole("link", { name: INCIDENT }).click();
  await expect(page.getByText("Inferred: its broker left the cluster").first()).toBeVisible();
  await page.getByRole("link", { name: "Zoom to it" }).click();
  await expect(page.getByLabel("From", { exact: true })).toHaveValue(/^\d{4}-\d\d-\d\d \d\d:47$/);
  await expect(page.getByRole("link", { name: /by the job “Rebalance”/ })).toBeVisible();

  const saved = page.waitForEvent("download");
  await page.getByRole("link", { name: "Markdown" }).click();
  expect(readFileSync(await (await saved).path(), "utf8")).toMatch(new RegExp(`^# Timeline of us-east[^]*\n## .*${INCIDENT.source}`));

  await page.getByRole("link", { name: "The map, before and after" }).click();
  await expect(page.getByRole("table", { name: "Differences" }).getByRole("row").nth(1)).toContainText(/broker-3.*because its broker left \(inferred\)/);
  const hasLeaver = async () => Object.values(await drawnOwners(page)).some((id) => id.startsWith("broker-3"));
  await expect(page.locator(".strip .tile").first()).toBeVisible();
  expect(await hasLeaver()).toBe(false);
  await page.locator(".strip .tile[data-state=owned]").first().click();
  await expect(page.getByRole("link", { name: "Its moves, and why" })).toBeVisible();
  await expect(page.getByRole("link", { name: /Move…|Rebalance…|Preload…/ })).toHaveCount(0);

  await page.getByRole("slider").press("ArrowLeft");
  await expect.poll(hasLeaver).toBe(true);
  await page.getByRole("link", { name: "After the next move" }).click();
  await expect.poll(hasLeaver).toBe(false);
  await page.getByLabel("Time", { exact: true }).fill("");
  await page.getByLabel("Time", { exact: true }).pressSequentially("40d");
  await expect(page.getByText("No map was kept by then.")).toBeVisible();
  await expect(page.locator(".strip .tile")).toHaveCount(0);
  await page.getByRole("link", { name: "Back to now" }).click();
  await expect.poll(hasLeaver).toBe(true);
  await expect(page.getByRole("link", { name: "Rebalance…" }).first()).toBeVisible();
});

test("charts share a crosshair, zoom with a drag, and go back", async ({ page, openDemo }) => {
  await openDemo({ page: "namespace", namespace: "shop/orders", tab: "traffic" });
  await page.getByRole("link", { name: "6 h" }).click();
  await expect(chart(page, "Backlog").locator(".when")).toHaveText("now");
  const { x, y, width } = await chart(page, "Messages").locator(".plot").boundingBox();
  await page.mouse.move(x + width / 4, y + 20);
  await expect(chart(page, "Backlog").locator(".when")).toHaveText(/^\d{4}-\d\d-\d\d \d\d:\d\d/);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 200, { steps: 3 });
  await page.mouse.up();
  await expect.poll(() => Math.round((parameter(page, "until") - parameter(page, "from")) / 900_000)).toBe(6);

  await page.getByRole("link", { name: "Table", exact: true }).click();
  await expect(page.getByRole("table", { name: "Values" }).getByRole("row").nth(1)).toContainText("msg/s");
  await page.goBack();
  await page.goBack();
  await expect(page.getByRole("link", { name: "6 h" })).toHaveAttribute("aria-current", "true");
  await page.getByRole("link", { name: "Open the timeline" }).click();
  await expect(page.getByRole("link", { name: /^of shop\/orders/ })).toBeVisible();
  await page.getByLabel("From", { exact: true }).fill("yesterday");
  await expect(page.getByText(/^Give an age such as/)).toBeVisible();

  await openDemo({ page: "topics", sort: "throughput" });
  await expect(page.locator("tbody tr").first().locator("svg path")).toHaveAttribute("d", /^(M\d+ 10V[\d.]+h1V10){19,20}$/);
});

test("a finding is marked as known, and is among the problems again without the mark", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), { page: "overview" });
  const finding = page.getByRole("group", { name: "unacked-limit processor alarms" });
  await finding.getByRole("link", { name: "At the limit of unacknowledged messages" }).click();
  await finding.getByRole("link", { name: "Mark as known…" }).click();
  await finding.getByLabel("Reason").fill("<b>a fix</b> & more");
  await finding.getByRole("button", { name: "Mark as known" }).click();
  await expect(finding).toHaveCount(0);
  await page.getByRole("link", { name: "Known 1" }).click();
  await expect(finding).toContainText("says anonymous: <b>a fix</b> & more");
  await finding.getByRole("button", { name: "Take the mark off" }).click();
  await page.getByRole("link", { name: /^Problems/ }).click();
  await expect(finding).toBeVisible();
});

test("a configured gateway links to Grafana, and says that its history is off and its alerts fail", async ({ page, launch, host, file }) => {
  const [cluster, alertmanager] = [await launch("simulate"), await host((_, response) => response.writeHead(401).end())];
  const tables = `[clusters.a]\nadmin-url = "${cluster.url}"\ngrafana-url = "https://grafana.example/d/x?orgId=1"\n[alertmanager]\nurls = ["${alertmanager}"]`;
  await open(page, await launch("serve", "--no-history", "--config", file("a.toml", tables)), { page: "timeline", topic: "shop/orders/paid" });
  await expect(page.getByText("History is off.")).toBeVisible();
  await expect(page.getByText(`Alertmanager at ${alertmanager} refused the credentials.`)).toBeVisible();
  const link = new URL(await page.getByRole("link", { name: "Grafana" }).getAttribute("href")).searchParams;
  expect(Object.fromEntries(link)).toMatchObject({ orgId: "1", "var-topic": "persistent://shop/orders/paid", from: expect.stringMatching(/^\d{13}$/) });

  expect(run("timeline", "--admin-url", cluster.url)).toMatchObject({ status: 1, stderr: expect.stringContaining("has no timeline") });
});

test("the command line tells the same night", async ({ demo }) => {
  const timeline = (...options) => run("timeline", "--admin-url", demo.url, ...options);
  await expect.poll(() => timeline().stdout).toMatch(INCIDENT);
  expect(timeline("--namespace", "shop/orders", "--markdown").stdout).toContain("Before: not set. After: ");
  expect(timeline("--from", "3d", "--to", "2d")).toMatchObject({ status: 0, stdout: "", stderr: expect.stringContaining("The history begins at") });
  expect(timeline("--from", "soon")).toMatchObject({ status: 2, stderr: expect.stringContaining("--from: give an age") });
});
