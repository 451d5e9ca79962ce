import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { required, run } from "../../support/binary.ts";
import { Clients } from "../../support/clients.ts";
import { expect, open, perform } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("an apply that is killed is finished by the next; the namespace is copied, and its client and bytes found @every-version", async ({ page, launch, pulsar, file }) => {
  const [staging, clients] = [await pulsar.namespace(2), new Clients(pulsar)];
  const topics = Object.fromEntries([...Array(6).keys()].map((index) => [`t${index}`, { partitions: index % 2, subscriptions: ["jobs"] }]));
  const settings = file("staging.yaml", JSON.stringify({ version: 1, namespaces: { [staging]: { policies: { "message-ttl": "7d", retention: { time: "30d", size: "10GiB" } }, topics } } }));
  const apply = ["apply", "-f", settings, "--yes", ...pulsar.options()];
  const killed = spawn(required("PULSARSCOPE_BINARY"), apply);
  // A line can arrive in pieces.
  createInterface(killed.stderr).on("line", (line) => line.startsWith("[5/") && killed.kill("SIGKILL"));
  expect((await once(killed, "exit"))[1]).toBe("SIGKILL");
  expect(run("diff", "-f", settings, ...pulsar.options()).status).toBe(3);
  // What was under way ends by itself.
  await page.waitForTimeout(3000);
  expect(run(...apply)).toMatchObject({ status: 0 });
  expect(run("diff", "-f", settings, ...pulsar.options())).toMatchObject({ status: 0, stderr: "No difference.\n" });

  const gateway = await launch("serve", ...pulsar.options());
  try {
    await open(page, gateway, { page: "settings", tab: "compare", "f.from": staging, "f.to": `${staging}-live`, "f.topics": "true" });
    await perform(page, {});
    await expect(page.locator(".notice.good")).toContainText("Every step is done");
    expect(await pulsar.get(`namespaces/${staging}-live/retention`)).toEqual({ retentionTimeInMinutes: 43_200, retentionSizeInMB: 10_240 });

    const topic = `persistent://${staging}-live/t0`;
    await clients.run("send", topic, "10", "100000");
    await clients.run("start-consumer", topic, "who-is-this", "other", "Shared", "noack");
    await open(page, gateway, { page: "clients", tenant: pulsar.tenant, q: "127.0.0.1" });
    await expect(page.getByRole("row", { name: /who-is-this/ })).toContainText(/t0.*other/);
    await open(page, gateway, { page: "storage", topic });
    await expect(page.getByText(/It stores 97\d KiB. Most of it is held by the subscription (jobs|other)/)).toBeVisible();
  } finally {
    clients.stop();
    await pulsar.send("PUT", `namespaces/${staging}-live/unload`).catch(() => "");
  }
});
