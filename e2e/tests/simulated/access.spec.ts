import { readFileSync } from "node:fs";
import { createToken, freePort, run } from "../../support/binary.ts";
import { expect, open, perform, signIn, test } from "../../support/fixtures.ts";
import { CLIENT_SECRET, signInAs, startProvider } from "../../support/provider.ts";

const cluster = (name, { url }) => `[clusters.${name}]\nadmin-url = "${url}"\n`;

test("a viewer signs in to the link that was sent, and is told why an action is barred", async ({ page, launch, file }) => {
  const { token, table } = createToken("support <b>");
  const gateway = await launch("serve", "--config", file("c.toml", cluster("east", await launch("simulate")) + table));
  await open(page, gateway, { page: "task", task: "grant", topic: "shop/orders/created", "f.role": "my app", "f.actions": "consume" });
  await signIn(page, "wrong");
  await expect(page.getByRole("alert")).toContainText("not an access token");
  await signIn(page, token);
  await expect(page.locator(".account")).toContainText("token:support <b>viewer");
  await expect(page.getByText(/that needs the role admin for shop, and yours is viewer/)).toBeVisible();
  const grant = "topics grant-permission persistent://shop/orders/created --role 'my app' --actions consume";
  await expect(page.getByRole("group", { name: "Command" })).toContainText([`pulsarscope ${grant}`, `pulsar-admin ${grant}`]);
  await expect(page.locator("main button.primary")).toHaveCount(0);

  await open(page, gateway, { page: "plan", action: "preload", namespace: "shop/launch" });
  await expect(page.getByRole("group", { name: "Command" })).toContainText("pulsarscope namespaces lookup shop/launch");
  await open(page, gateway, { page: "topic", topic: "shop/orders/refunded", tab: "messages" });
  await expect(page.getByText(/message contents is a right of its own/)).toBeVisible();
  await open(page, gateway, { page: "topic", topic: "shop/launch/stock-alerts", tab: "traffic", wake: "true" });
  await expect(page.getByText(/You cannot load it/)).toBeVisible();
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(page.getByRole("row", { name: /refused.*Read messages of/ })).toBeVisible();

  await page.context().clearCookies();
  await signIn(page, token);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Activity");
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Access token")).toBeVisible();
  expect(gateway.log().trim().split("\n").map((line) => JSON.parse(line).level)).toContain("WARN");
  expect(gateway.log()).not.toContain(token);
});

test("OpenID Connect turns groups into roles, per cluster and tenant", async ({ page, launch, host, file }) => {
  const address = `127.0.0.1:${await freePort()}`;
  const [issuer, log] = [await startProvider(host, `http://${address}/`), file("audit.jsonl", "")];
  file("client.secret", CLIENT_SECRET);
  const config = `default-cluster = "east"
${cluster("east", await launch("simulate"))}${cluster("west", await launch("simulate", "--brokers", "2"))}
[gateway]\npublic-url = "http://${address}"\naudit-log = "audit.jsonl"
[oidc]\nissuer-url = "${issuer}"\nclient-id = "pulsarscope"\nclient-secret-file = "client.secret"\nscopes = ["profile", "groups"]
[[groups]]\nname = "iot-team"\nrole = "operator"\ntenants = ["iot"]\nclusters = ["east"]
[[groups]]\nname = "iot-team"\nrole = "viewer"\nclusters = ["west"]\n`;
  const gateway = await launch("serve", "--config", file("c.toml", config), "--listen", address);

  await open(page, gateway);
  await signInAs(page, "sales");
  await expect(page.getByRole("alert")).toContainText("sales-1 is in no group that has a role");
  await page.goto(`${gateway.url}auth/callback?code=stolen&state=other`);
  await expect(page.getByRole("alert")).toContainText("belongs to another sign-in");
  await page.context().clearCookies();

  await open(page, gateway, { page: "namespaces" });
  await signInAs(page, "iot-team");
  await expect(page.locator(".account")).toContainText("iot-team-1operator of iot");
  await expect(page.locator("tbody td:first-child")).toHaveText(["iot/commands", "iot/firmware", "iot/telemetry"]);
  await open(page, gateway, { page: "task", task: "set-property", namespace: "iot/commands" });
  await perform(page, { Property: "owner", Value: "devices" });
  await expect(page.getByText("The property owner is set.")).toBeVisible();
  expect(JSON.parse(readFileSync(log, "utf8").trim().split("\n").at(-1))).toMatchObject({ who: "iot-team-1", cluster: "east", outcome: "done", old: { value: { owner: null } } });
  await open(page, gateway, { page: "topic", topic: "shop/orders/paid" });
  await expect(page.getByText(/your access is limited to iot/).first()).toBeVisible();

  await page.getByRole("link", { name: "Brokers" }).click();
  await page.getByLabel("Cluster").selectOption("west");
  await expect(page.getByRole("table", { name: "Brokers" }).locator("tbody tr")).toHaveCount(2);
  await expect(page.locator(".account")).toContainText("viewer");
  await page.getByLabel("Cluster").selectOption("east");
  await expect(page).toHaveURL(`${gateway.url}clusters/east/?page=brokers`);
});

test("without sign-in, other machines are served only if that is asked for", ({ file }) => {
  const config = file("c.toml", '[gateway]\npublic-url = "https://ops.example"\n[clusters.a]\nadmin-url = "http://127.0.0.1:1"');
  const { status, stderr } = run("serve", "--config", config);
  expect([status, stderr]).toEqual([2, expect.stringContaining("--allow-anonymous")]);
});
