// What an operator does first, on every supported release.
import { run } from "../../support/binary.ts";
import { Clients } from "../../support/clients.ts";
import { cells, drawnOwners, expect, open, policy } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const PAUSE = "dispatcher-pause-on-ack-state-persistent";

test("the map, explanations, a policy change, diagnosis and messages work with live clients", { tag: "@every-version" }, async ({ page, launch, pulsar }) => {
  const [major, minor] = pulsar.described.version.split(".").map(Number);
  const namespace = await pulsar.namespace(4);
  const topic = `${namespace}/orders`;
  await pulsar.send("POST", `namespaces/${namespace}/maxUnackedMessagesPerConsumer`, 20);
  const clients = new Clients(pulsar);
  try {
    // The clients create the topic, as Pulsar lets them by default.
    await clients.run("start-consumer", topic, "hoarder", "billing", "Shared", "noack");
    await clients.run("start-producer", topic, "producer", "20");
    const gateway = await launch("serve", ...pulsar.options());

    const { range, owner } = await pulsar.lookup(namespace, "orders");
    await open(page, gateway, { q: namespace });
    await expect.poll(async () => (await drawnOwners(page))[`${namespace}/${range}`]).toBe(owner);
    // The pictures are for whoever tries a new release.
    await page.screenshot({ path: test.info().outputPath(`map-${pulsar.described.version}.png`) });

    await open(page, gateway, { page: "topic", topic, tab: "policies" });
    const limit = policy(page, "max-unacked-messages-per-consumer");
    await expect(limit.locator(".value")).toHaveText(/^20/);
    await expect(limit.locator(".source")).toHaveText(/namespace/i);
    await expect(policy(page, "inactive-topic-policies").locator(".source")).toHaveText(/broker/i);
    const lacksPause = major < 3 || (major === 3 && minor < 3);
    await expect(policy(page, PAUSE)).toContainText(lacksPause ? "needs Pulsar 3.3" : "off", { ignoreCase: true });
    await page.screenshot({ path: test.info().outputPath(`policies-${pulsar.described.version}.png`) });
    const pausing = run("policy", "set", PAUSE, "on", "--namespace", namespace, "--dry-run", ...pulsar.options());
    expect([pausing.status === 0, pausing.stderr.includes("needs Pulsar 3.3")], pausing.stderr).toEqual([!lacksPause, lacksPause]);

    await open(page, gateway, { page: "change", policy: "max-producers", namespace, "f.value": "90" });
    await page.getByRole("button", { name: "Save" }).click();
    await expect(page.getByText("Saved, and read back.")).toBeVisible();
    expect(await pulsar.get(`namespaces/${namespace}/maxProducersPerTopic`)).toBe(90);
    await open(page, gateway, { page: "change", policy: "max-producers", topic, "f.value": "120" });
    if (major === 2) {
      await expect(page.locator("main")).toContainText("topicLevelPoliciesEnabled");
      await expect(page.getByRole("button", { name: "Save" })).toHaveCount(0);
    } else {
      await page.getByRole("button", { name: "Save" }).click();
      await expect(page.getByText("Saved, and read back.")).toBeVisible();
      expect(await pulsar.get(`persistent/${topic}/maxProducers`)).toBe(120);
    }

    await open(page, gateway, { page: "overview" });
    const finding = page.getByRole("group", { name: "unacked-limit billing orders" });
    await finding.getByRole("link", { name: "At the limit of unacknowledged messages" }).click();
    await expect(finding).toContainText(/with hoarder.*20 messages, as set on the namespace/);
    const doctor = run("doctor", namespace, "--output", "json", ...pulsar.options());
    expect(JSON.parse(doctor.stdout).findings.map(({ code }) => code)).toContain("unacked-limit");

    await open(page, gateway, { page: "topic", topic, tab: "messages", from: "cursor", cursor: "billing" });
    const keys = async () => (await cells(page.getByRole("table", { name: "Messages" }))).flat().filter((text) => text.startsWith("key-"));
    await expect.poll(async () => (await keys()).slice(0, 3)).toEqual(["key-0", "key-1", "key-2"]);
    await open(page, gateway, { page: "topic", topic, tab: "messages" });
    await expect.poll(async () => (await keys()).length).toBeGreaterThan(10);
  } finally {
    clients.stop();
    await pulsar.send("DELETE", `persistent/${topic}?force=true`).catch(() => "");
  }
});
