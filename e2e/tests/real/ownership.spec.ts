import { writeFileSync } from "node:fs";
import { run } from "../../support/binary.ts";
import { cells, drawnOwners, expect, open, policy, tile } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const AWKWARD = ["sp ace", "pl+us", "pc%41", "co:l#on?", "日本語", "<b>\"'&", "semi;colon=", "émoji🙂"];

test("the map agrees with Pulsar's lookup for 500 topics, and follows an unload", { tag: "@every-version" }, async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(23);
  const topics = [...AWKWARD.map((name) => [name, 0]), ...AWKWARD.map((name) => [`${name}s`, 14]), ...["a", "b", "c", "d"].map((name) => [name, 95])];
  const expected = new Map();
  for (const [name, partitions] of topics) {
    const path = `persistent/${namespace}/${encodeURIComponent(name)}`;
    await (partitions ? pulsar.send("PUT", `${path}/partitions`, partitions) : pulsar.send("PUT", path));
    const parts = partitions ? Array.from({ length: partitions }, (_, index) => `${name}-partition-${index}`) : [name];
    for (const part of parts) expected.set(part, await pulsar.lookup(namespace, part));
  }
  expect(expected.size).toBe(500);

  const server = await launch("serve", ...pulsar.options());
  await open(page, server, { q: namespace });
  await expect(page.locator(".strip .tile")).toHaveCount(23);
  const owners = await drawnOwners(page);
  const shown = new Map();
  for (const [name, partitions] of topics) {
    await open(page, server, { page: "topic", topic: `persistent://${namespace}/${name}`, tab: "partitions" });
    const table = page.getByRole("table", { name: "Partitions" });
    await expect(table).toHaveAttribute("aria-rowcount", String((partitions || 1) + 1));
    const rows = await cells(table);
    if (rows.length < partitions) {
      await page.locator(".windowed").press("End");
      // Rows out of sight are drawn a frame after the others.
      await expect.poll(async () => new Set([...rows, ...(await cells(table))].map(([part]) => part)).size).toBe(partitions);
      rows.push(...(await cells(table)));
    }
    for (const [part, , range] of rows) shown.set(part, { range, owner: owners[`${namespace}/${range}`] });
  }
  expect(shown).toEqual(expected);

  // The bundle of the policy events would come back by itself.
  const events = await pulsar.lookup(namespace, "__change_events");
  const [part, { range }] = [...expected].find(([, place]) => place.range !== events.range);
  await open(page, server, { q: namespace });
  const bundle = tile(page, `${namespace}/${range}`);
  await expect(bundle).toHaveAttribute("data-state", "owned");
  await pulsar.send("PUT", `namespaces/${namespace}/${range}/unload`);
  await expect(bundle).toHaveAttribute("data-state", "unowned");
  await expect(bundle).toHaveAttribute("data-broker", "");
  const { owner } = await pulsar.lookup(namespace, part);
  await expect(bundle).toHaveAttribute("data-broker", owner);

  const { bundles } = JSON.parse(run("ownership", namespace, "--output", "json", ...pulsar.options()).stdout);
  expect(Object.fromEntries(bundles.map((each) => [`${namespace}/${each.range}`, each.owner]))).toEqual(await pulsar.owners());
});

test("a tenant's administrator sees its bundles and policies, and is told what is missing", async ({ page, launch, pulsar }) => {
  test.skip(!pulsar.described.tenantAdminTokenFile, "this cluster has no authentication");
  const namespace = await pulsar.namespace(4);
  await pulsar.send("POST", `namespaces/${namespace}/messageTTL`, 300);
  const server = await launch("serve", ...pulsar.options(pulsar.described.tenantAdminTokenFile));
  await open(page, server, { page: "ownership" });
  await page.locator("#tenant").fill(pulsar.tenant);
  await page.keyboard.press("Enter");
  await expect(page.locator(".strip .tile[data-state=unknown]")).toHaveCount(4);
  await expect(page.getByRole("note").first()).toContainText(/superuser/);
  await page.getByRole("link", { name: namespace, exact: true }).click();
  await expect(page.getByRole("region", { name: "What happens to a message" })).toContainText("expires after 5 minutes");
  await page.getByRole("link", { name: "Policies", exact: true }).click();
  await expect(policy(page, "message-ttl").locator(".value")).toHaveText("5 minutes");
});

test("a wrong token is named", async ({ page, launch, pulsar }) => {
  test.skip(!pulsar.described.adminTokenFile, "this cluster has no authentication");
  const file = test.info().outputPath("wrong.token");
  writeFileSync(file, "not.a.token");
  await open(page, await launch("serve", ...pulsar.options(file)));
  await expect(page.getByRole("alert")).toContainText("token is missing, wrong or expired");
});
