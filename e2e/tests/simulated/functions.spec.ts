// The demo's pipeline, and uploads.
import { expect, open, perform, test } from "../../support/fixtures.ts";

const CREATE = { page: "task", task: "create-function", namespace: "shop/orders", "f.name": "new", "f.inputs": "paid" };

test("the demo's fault is found from the Overview, mended by an update, and then gone", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"));
  await page.getByRole("link", { name: "Its exceptions are rising" }).click();
  await page.getByRole("link", { name: "Open the function" }).click();
  await expect(page.getByRole("table", { name: "Latest exceptions" })).toContainText("registry-old.example/devices answered 401 to the password <redacted>");
  await page.getByRole("link", { name: "Update…" }).click();
  const field = page.getByRole("textbox", { name: "Configuration" });
  await expect(field).toHaveValue(/registry-old/);
  await field.fill((await field.inputValue()).replace("registry-old", "registry"));
  await expect(page.getByRole("region", { name: "Difference" }).locator(".added")).toContainText("https://registry.example");
  expect(page.url()).not.toContain("registry");
  await perform(page, {});
  await page.getByRole("link", { name: "Open it" }).click();
  await expect(page.getByRole("region", { name: "Diagnosis" })).toContainText("3 of 3 running, and none has thrown lately");
  await page.getByRole("group", { name: "What it feeds" }).getByRole("link", { name: "alarms", exact: true }).click();
  await page.getByRole("group", { name: "What it feeds" }).getByRole("link", { name: "to-postgres" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("to-postgres");
});

test("an upload shows its progress, a second file replaces the first, and a failure leaves none", async ({ page, launch }) => {
  await open(page, await launch("demo", "--no-open"), CREATE);
  const pick = (name, bytes) => page.getByLabel("File", { exact: true }).setInputFiles({ name, mimeType: "application/java-archive", buffer: Buffer.alloc(bytes, 1) });
  const outcome = page.getByRole("region", { name: "What would happen" });
  let release;
  await page.route(/uploads/, (route) => new Promise((resolve) => (release = resolve)).then(() => route.continue()), { times: 1 });
  await pick("first <b>.jar", 3 << 20);
  await expect(page.getByRole("progressbar", { name: "Uploading first <b>.jar" })).toBeVisible();
  await expect.poll(() => release).toBeTruthy();
  release();
  await expect(outcome).toContainText("is created from first <b>.jar (3 MiB)");
  await pick("empty.jar", 0);
  await expect(page.getByRole("alert")).toContainText("empty.jar was not uploaded: the file is empty.");
  await expect(outcome).toContainText("Nothing, until the form is complete.");
  await pick("second.py", 10);
  await expect(outcome).toContainText("is created from second.py");
  await page.reload();
  await perform(page, {});
  await page.getByRole("link", { name: "Open it" }).click();
  await page.getByRole("link", { name: "Configuration" }).click();
  await expect(page.getByRole("region", { name: "Configuration" })).toContainText("runtime: PYTHON");
});
