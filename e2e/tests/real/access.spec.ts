import { createToken } from "../../support/binary.ts";
import { PulsarAdmin } from "../../support/clients.ts";
import { expect, open, signIn } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("a viewer sees grants and limits, and hands an administrator a command that works", async ({ page, launch, pulsar, file }) => {
  const namespace = await pulsar.namespace(4);
  await pulsar.send("PUT", `persistent/${namespace}/orders`);
  await pulsar.send("POST", `namespaces/${namespace}/maxConsumersPerTopic`, 7);
  const viewer = createToken("support");
  const gateway = await launch("serve", ...pulsar.options(), "--config", file("c.toml", viewer.table));
  const access = { page: "topic", topic: `${namespace}/orders`, tab: "access" };
  await open(page, gateway, access);
  await signIn(page, viewer.token);
  await expect(page.getByRole("row", { name: /Max consumers 7.*Namespace/ })).toBeVisible();
  await expect(page.getByRole("row", { name: /tenant-admin everything tenant/ })).toBeVisible();
  const { adminTokenFile } = pulsar.described;
  if (!adminTokenFile) {
    await expect(page.getByText("The brokers check no grants.")).toBeVisible();
    return;
  }

  await page.getByRole("link", { name: "Grant…" }).click();
  await page.getByRole("button", { name: "produce" }).click();
  await page.getByRole("textbox", { name: "Role", exact: true }).fill("new-app");
  const command = page.getByRole("group", { name: "Command for pulsar-admin" }).locator("pre");
  await expect(command).toContainText("--role new-app --actions produce");
  await expect(page.locator("main button.primary")).toHaveCount(0);
  const admin = new PulsarAdmin(pulsar, pulsar.url, adminTokenFile);
  try {
    expect(await admin.run(...(await command.textContent()).trim().split(" ").slice(1))).toBe("true");
  } finally {
    admin.stop();
  }
  await expect(async () => {
    await open(page, gateway, access);
    await expect(page.getByRole("row", { name: /new-app produce topic/ })).toBeVisible({ timeout: 5000 });
  }).toPass();
});
