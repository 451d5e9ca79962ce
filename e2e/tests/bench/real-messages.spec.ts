import { readFileSync, writeFileSync } from "node:fs";
import { run } from "../../support/binary.ts";
import { MessageClients } from "../../support/clients.ts";
import { coldLoad, percentile, report } from "../../support/figures.ts";
import { expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const COUNT = 1_000_000;
const perSecond = (milliseconds) => `${Math.round(COUNT / milliseconds).toLocaleString("en")},000`;
const megabytes = (pid, field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;

/** From the time in each message until the frame that first shows its row. */
function watchDelays() {
  const seen = new Set();
  window.delays = [];
  const look = () => {
    for (const [, at] of document.querySelector("table")?.textContent.matchAll(/"at":(\d+)/g) ?? []) {
      if (!seen.has(at)) setTimeout(() => window.delays.push(Date.now() - Number(at)));
      seen.add(at);
    }
    requestAnimationFrame(look);
  };
  look();
}

test("messages", async ({ pulsar, launch, page, browser }) => {
  const [namespace, java] = [await pulsar.namespace(4), new MessageClients(pulsar, "at full speed")];
  const [json, avro, live] = ["json", "avro", "live"].map((name) => `${namespace}/${name}`);
  await pulsar.send("POST", `namespaces/${namespace}/retention`, { retentionTimeInMinutes: 60, retentionSizeInMB: -1 });
  for (const topic of [json, avro]) await pulsar.send("PUT", `persistent/${topic}/partitions`, 4);
  const search = (topic, ...filter) => {
    const start = performance.now();
    // Under this load, Pulsar splits and moves bundles, and so unloads partitions.
    expect(run("messages", "search", topic, "--wake", ...filter, ...pulsar.options()).stderr).toContain("1 match in the 1,000,000 messages");
    return performance.now() - start;
  };
  try {
    for (const [topic, kind, searches] of [
      [json, "json", [["Text search", 1.2, "--text", "order-999999"], ["Key search", 1.2, "--key", "order-48213"], ["CEL search, JSON", 0.6, "--where", "value.id == 48213"]]],
      [avro, "avro", [["CEL search, Avro", 0.6, "--where", "value.id == 48213"]]],
    ]) {
      expect(await java.run("fill", topic, kind, String(COUNT))).toBe(String(COUNT));
      // They take turns, and each counts with the best of three, so that all are warm.
      const [theirs, ours] = [[], searches.map(() => [])];
      for (let round = 0; round < 3; round++) {
        theirs.push(Number(await java.run("count", topic, String(COUNT))));
        searches.forEach(([, , ...filter], index) => ours[index].push(search(topic, ...filter)));
      }
      searches.forEach(([figure, target], index) => {
        const [own, reader] = [Math.min(...ours[index]), Math.min(...theirs)];
        report(figure, `${(reader / own).toFixed(2)}× (${perSecond(own)} a second against ${perSecond(reader)})`, `${target}× a Java reader`, reader / own >= target);
      });
    }

    const gateway = await launch("serve", ...pulsar.options());
    const view = (topic, more = {}) => ({ page: "topic", topic, tab: "messages", wake: "true", ...more });
    await open(page, gateway, { page: "topic", topic: json, tab: "partitions" });
    await expect(page.locator("tbody tr")).toHaveCount(4);
    const loads = [];
    for (let load = 0; load < 5; load++) loads.push(await coldLoad(browser, `${gateway.url}?${new URLSearchParams(view(json))}`, "tbody tr td.wide"));
    report("The newest 100 of 1,000,000 messages on screen, with the app's load", `${Math.max(...loads).toFixed(0)} ms at worst`, "1 s", Math.max(...loads) <= 1000);

    // This sets the process's peak back to what it has now.
    writeFileSync(`/proc/${gateway.pid}/clear_refs`, "5");
    const before = megabytes(gateway.pid, "VmRSS");
    await open(page, gateway, view(json, { where: "value.id % 250 == 0", limit: "5000" }));
    await expect(page.getByText(/^4,000 matches in the 1,000,000 messages/)).toBeVisible();
    const extra = megabytes(gateway.pid, "VmHWM") - before;
    report("The gateway's extra memory, finding 4,000 among 1,000,000", `${extra.toFixed(0)} MB`, "64 MB", extra <= 64);

    // Made only now, since Pulsar deletes empty partitions that are idle, whatever the retention.
    await pulsar.send("PUT", `persistent/${live}/partitions`, 4);
    await open(page, gateway, view(live, { from: "live" }));
    await expect(page.getByText("Following.")).toBeVisible();
    await page.evaluate(watchDelays);
    const delays = () => page.evaluate(() => window.delays.splice(0));
    await java.run("stream", live, "20", "15");
    const calm = percentile(await delays(), 0.95);
    report("From publish to screen in a tail, 95th percentile", `${calm} ms`, "300 ms", calm <= 300);
    const flood = java.run("stream", live, "20000", "15");
    await page.waitForTimeout(10_000);
    const [busy, start] = [percentile(await delays(), 0.95), performance.now()];
    await page.getByRole("link", { name: "Pause" }).click();
    await expect(page.getByText("Paused.")).toBeVisible();
    const [paused, rate] = [performance.now() - start, 300_000_000 / Number(await flood)];
    report("A tail at 20,000 a second", `${busy} ms behind; Pause answers in ${paused.toFixed(0)} ms; ${Math.round(rate).toLocaleString("en")} a second were sent`, "usable");
  } finally {
    java.stop();
  }
});
