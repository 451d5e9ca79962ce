import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { required } from "../../support/binary.ts";
import { expect, open, test } from "../../support/fixtures.ts";

const SAVE = { name: "Save the snapshot" };

test("a snapshot has the topic that was pasted just before the click, and a second click does no harm", async ({ page, openDemo }) => {
  await openDemo({ page: "snapshot", "f.inspect": "0" });
  const save = page.locator("a.download");
  await expect(save).toHaveText(SAVE.name);
  const asked = [];
  page.on("request", (request) => request.url().includes("/api/v1/snapshot") && asked.push(request.url()));
  // The form's answer comes only after both clicks.
  let answer;
  const clicked = new Promise((resolve) => (answer = resolve));
  await page.route("**/screen/snapshot*", (route) => clicked.then(() => route.continue()));
  await page.getByLabel("Topics to explain").fill("shop/orders/refunded");
  const download = page.waitForEvent("download");
  await save.dblclick();
  await expect(save).toHaveText("Saving…");
  answer();

  const file = gunzipSync(readFileSync(await (await download).path())).toString();
  expect(file).toContain("/shop/orders/refunded/retention");
  await expect(page.getByText(/^Saved .*\.pulsarscope \(.*B\)\.$/)).toBeVisible();
  expect(asked).toHaveLength(1);
});

test("a snapshot that fails says why, and can be saved once the name is right", async ({ page, openDemo }) => {
  await openDemo({ page: "snapshot", "f.inspect": "0", "f.tenant": "oit" });
  await page.getByRole("link", SAVE).click();
  await expect(page.getByRole("alert")).toContainText(/Not saved\..*oit/);
  await page.getByLabel("Only the tenant").fill("iot");
  await Promise.all([page.waitForEvent("download"), page.getByRole("link", SAVE).click()]);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("an export and a snapshot that lack a namespace's topics say so", async ({ page, launch, host }, info) => {
  const brokers = await launch("simulate");
  const url = await host((request, response) => {
    if (request.url?.startsWith("/admin/v2/persistent/iot/commands?")) return void response.writeHead(500).end('{"reason":"no metadata"}');
    void fetch(new URL(request.url ?? "", brokers.url))
      .then(async (reply) => response.writeHead(reply.status).end(await reply.text()))
      .catch(() => response.destroy());
  });
  await open(page, await launch("serve", "--admin-url", url), { page: "topics" });
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).click()]);
  expect(download.suggestedFilename()).toBe("topics-incomplete.csv");
  await expect(page.locator(".notice.warning", { hasText: "Saved" })).toContainText(/but it is incomplete\..*iot\/commands/);

  const command = ["snapshot", info.outputPath("saved"), "--inspect", "0", "--admin-url", url];
  const { stdout, stderr } = await promisify(execFile)(required("PULSARSCOPE_BINARY"), command);
  expect(stdout).toContain("but it is incomplete");
  expect(stderr).toContain("iot/commands");
});
