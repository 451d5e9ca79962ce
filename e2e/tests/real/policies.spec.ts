import { readFileSync } from "node:fs";
import { run } from "../../support/binary.ts";
import { expect, open, policy } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const rate = (messages) => ({ dispatchThrottlingRateInMsg: messages, dispatchThrottlingRateInByte: -1, ratePeriodInSecond: 1 });

test("values set at each level are explained in the browser and by explain", async ({ page, launch, pulsar }) => {
  const namespace = await pulsar.namespace(4);
  const [N, T] = [`namespaces/${namespace}`, `persistent/${namespace}/orders`];
  await pulsar.send("PUT", `${T}/partitions`, 2);
  const writes = [
    [`${N}/messageTTL`, 600],
    [`${N}/retention`, { retentionTimeInMinutes: 10080, retentionSizeInMB: 51200 }],
    [`${N}/dispatchRate`, rate(5000)],
    [`${T}/messageTTL?messageTTL=60&isGlobal=true`],
    [`${T}/dispatchRate`, rate(-1)],
    [`${T}/backlogQuota?backlogQuotaType=destination_storage`, { limitSize: 2 ** 30, limitTime: -1, policy: "producer_request_hold" }],
    [`${T}/maxMessageSize`, 50000],
  ];
  for (const [path, body] of writes) {
    await pulsar.send("POST", path, body);
    // Older brokers lose a topic policy that is written before the last one is visible.
    await page.waitForTimeout(500);
  }
  const expected = [
    ["message-ttl", 60, "topic-global", "1 minute", /global/i],
    ["retention", { retentionTimeInMinutes: 10080, retentionSizeInMB: 51200 }, "namespace", /7 d.*50 GiB/, /namespace/i],
    ["dispatch-rate", expect.objectContaining(rate(5000)), "namespace", /5,000/, /namespace/i],
    ["backlog-quota-size", expect.objectContaining({ limitSize: 2 ** 30 }), "topic-local", /1 GiB/, /topic/i],
    ["inactive-topic-policies", expect.objectContaining({ maxInactiveDurationSeconds: 60 }), "broker", /1 minute/, /broker/i],
    ["max-unacked-messages-per-consumer", 50000, "broker", /^50,000/, /broker/i],
    ["max-message-size", 50000, "topic-local", /48\.8 KiB|50,000/, /topic/i],
  ];

  const topic = `persistent://${namespace}/orders`;
  const { policies } = JSON.parse(run("explain", topic, "--output", "json", ...pulsar.options()).stdout);
  const bodies = [];
  page.on("response", (response) => response.url().includes("/admin/") && bodies.push(response.text()));
  await open(page, await launch("serve", "--read-only", ...pulsar.options()), { page: "topic", topic, tab: "policies" });
  for (const [key, value, source, words, label] of expected) {
    expect(policies.find((each) => each.key === key)).toMatchObject({ value, source });
    await expect(policy(page, key).locator(".value")).toHaveText(words);
    await expect(policy(page, key).locator(".source")).toHaveText(label);
  }

  await page.getByRole("button", { name: "Compare with Pulsar's answer" }).click();
  await expect(policy(page, "dispatch-rate")).toContainText("applied differs, as known");
  await expect(page.getByText("applied differs unexpectedly")).toHaveCount(0);

  const received = (await Promise.all(bodies)).join();
  // With authentication, this setting holds a superuser's token.
  expect(received).toContain("brokerClientAuthenticationParameters");
  const { adminTokenFile } = pulsar.described;
  if (adminTokenFile) expect(received).not.toContain(readFileSync(adminTokenFile, "utf8").trim());
});
