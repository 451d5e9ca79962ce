// A night on real brokers with their default settings, with no browser open until the morning.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { run } from "../../support/binary.ts";
import { Clients, PulsarAdmin } from "../../support/clients.ts";
import { cells, expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const MINUTE = 60_000;
const patiently = (check) => expect.poll(check, { timeout: 8 * MINUTE, intervals: [3000] });

/** Each line's points by its name, from the screen's own description. */
async function lines(gateway, view) {
  const found = {};
  const reply = await fetch(`${gateway.url}api/v1/screen/timeline?${new URLSearchParams(view)}`);
  const screen = await reply.text();
  JSON.parse(screen, (key, value) => (key === "lines" && value.forEach(([name, , points]) => (found[name] = points)), value));
  return { found, screen };
}

test("the morning finds a broker, a stall and a changed retention, and the alert came and went", async ({ page, launch, file, pulsar }, info) => {
  const { brokers, monitoring } = pulsar.described;
  const namespace = await pulsar.namespace(12);
  const [topic, odd, steady] = [`persistent://${namespace}/orders`, 'a"b\\c.*', `persistent://${namespace}/clicks.v1`];
  await pulsar.send("PUT", `persistent/${namespace}/orders`);
  await pulsar.send("PUT", `persistent/${namespace}/clicks.v1/partitions`, 24);
  await pulsar.send("POST", `namespaces/${namespace}/retention`, { retentionTimeInMinutes: 7 * 1440, retentionSizeInMB: -1 });
  const [clients, admin, pages] = [new Clients(pulsar), new PulsarAdmin(pulsar, pulsar.url, null), []];
  const receiver = createServer(async (request, response) => {
    pages.push(...JSON.parse(await text(request)).alerts.filter(({ labels }) => labels.subscription === "billing"));
    response.end();
  });
  await once(receiver.listen(monitoring.receiverPort, "127.0.0.1"), "listening");
  const serve = (name, url) => {
    const tables = `[clusters.prod]\nadmin-url = "${pulsar.url}"\nprometheus = { url = "${url}", labels = { job = "broker" } }\n`;
    const more = `[history]\nfolder = "${info.outputPath(name)}"\n[alertmanager]\nurls = ["${monitoring.alertmanagerUrl}"]\n`;
    return launch("serve", "--config", file(`${name}.toml`, tables + more));
  };
  try {
    await clients.run("start-consumer", steady, "reader", "archive", "Shared", "ack");
    await clients.run("start-producer", steady, "site", "100");
    await clients.run("start-consumer", topic, "sound", "billing", "Shared", "ack");
    await clients.run("start-producer", topic, "till", "20");
    const [first, second] = [await serve("first", monitoring.prometheusUrl), await serve("second", monitoring.victoriaMetricsUrl)];
    await sleep(5 * MINUTE);

    await test.step("charts from Prometheus and VictoriaMetrics agree with our own", async () => {
      const until = Math.floor(Date.now() / MINUTE) * MINUTE - 1;
      const busiest = brokers.map(({ id }) => id).find((id) => id !== brokers[0].id);
      const subjects = [{}, { tenant: pulsar.tenant }, { namespace }, { topic: steady }, { topic: steady, subscription: "archive" }, { broker: busiest }];
      for (const gateway of [first, second]) {
        for (const subject of subjects) {
          const view = { ...subject, from: "5m ago", until };
          await patiently(async () => (await lines(gateway, { ...view, source: "prometheus" })).screen).toContain("From Prometheus");
          const [ours, theirs] = [await lines(gateway, { ...view, source: "gateway" }), await lines(gateway, { ...view, source: "prometheus" })];
          for (const [name, points] of Object.entries(ours.found)) {
            const [our, their] = [points.at(-1), theirs.found[name].at(-1)];
            console.log(`${JSON.stringify(subject)} ${name}: ours ${our}, ${gateway === first ? "Prometheus" : "VictoriaMetrics"} ${their}`);
            expect([our, their], name).not.toContain(null);
            // Our report can be two minutes older than theirs, and these change meanwhile.
            const leeway = { Backlog: 150, Storage: 150 * ours.found["Bytes in"]?.at(-1), CPU: 60, Heap: 30 }[name.split(/[ ,]/)[0]] ?? 0.05 * our;
            expect.soft(Math.abs(our - their), `${JSON.stringify(subject)} ${name}`).toBeLessThanOrEqual(leeway);
          }
        }
        const hostile = { topic: `${namespace}/${odd}`, subscription: '"} or up{a="', source: "prometheus" };
        // A page does not wait long for Prometheus.
        await expect.poll(async () => (await lines(gateway, hostile)).screen).toContain("Prometheus has no series of it");
      }
    });

    const owner = (await pulsar.lookup(namespace, "orders")).owner;
    const stopped = brokers.slice(1).find(({ id }) => id !== owner);
    const held = Object.entries(await pulsar.owners()).filter(([, id]) => id === stopped.id).map(([bundle]) => bundle);
    const stoppedAt = Date.now();
    process.kill(stopped.pid);
    await clients.run("stop", topic, "sound");
    await clients.run("start-consumer", topic, "stuck", "billing", "Shared", "stall");
    const stalledAt = Date.now();
    await sleep(20_000);
    expect(await admin.run("namespaces", "set-retention", namespace, "--time", "1d", "--size", "-1")).toBe("true");
    const changedAt = Date.now();

    await patiently(() => pages.map(({ status }) => status)).toEqual(["firing"]);
    expect(Date.now() - stalledAt).toBeGreaterThan(3 * MINUTE);
    expect(pages[0]).toMatchObject({ labels: { alertname: "PulsarFinding", cluster: "prod", topic }, annotations: { next_step: expect.any(String) } });
    expect(pages[0].generatorURL).toContain("page=subscription");
    expect(await (await fetch(`${first.url}metrics`)).text()).toContain(`pulsarscope_findings{cluster="prod",code="${pages[0].labels.code}"`);
    process.kill(first.pid, "SIGKILL");
    await first.stop();
    const gateway = await serve("first", monitoring.prometheusUrl);
    await sleep(MINUTE);
    await clients.run("stop", topic, "stuck");
    await clients.run("start-consumer", topic, "mended", "billing", "Shared", "ack");
    const mendedAt = Date.now();
    await patiently(() => pages.map(({ status }) => status)).toEqual(["firing", "resolved"]);

    const events = () => JSON.parse(run("timeline", "--admin-url", gateway.url, "--output", "json").stdout).entries.flatMap((entry) => entry.events);
    const one = (words) => {
      const found = events().filter(({ headline }) => headline.startsWith(words));
      expect(found, words).toHaveLength(1);
      return { ...found[0], at: Date.parse(found[0].time), after: Date.parse(found[0].notBefore) };
    };
    await patiently(() => events().some(({ headline }) => headline.startsWith("No longer found: billing"))).toBe(true);
    const report = run("timeline", "--admin-url", gateway.url, "--markdown").stdout;
    console.log(report);
    expect(report).toContain("Before: 7 days. After: 1 day.");
    const [left, changed] = [one(`${stopped.id} left`), one(`“Retention” of ${namespace}`)];
    const [stalled, cleared] = [one("billing on"), one("No longer found: billing")];
    for (const [event, at, within] of [[left, stoppedAt, 1.5], [changed, changedAt, 1.2], [stalled, stalledAt, 3], [cleared, mendedAt, 3]]) {
      expect((event.at - at) / MINUTE, event.headline).toBeGreaterThan(-0.1);
      expect((event.at - at) / MINUTE, event.headline).toBeLessThan(within);
    }
    expect(changed.after).toBeLessThan(changedAt);
    expect([changed.old, changed.new]).toEqual([expect.stringContaining("7 days"), expect.stringContaining("1 day")]);
    const moves = events().filter(({ subject, headline }) => subject.startsWith(namespace) && headline.includes(stopped.id));
    expect(moves.map(({ subject }) => subject).sort()).toEqual(held.sort());
    expect(new Set(moves.map(({ cause }) => cause.kind))).toEqual(new Set(["broker-left"]));
    expect(pages.map(({ status }) => status)).toEqual(["firing", "resolved"]);

    await open(page, gateway, { page: "timeline", from: "30m ago" });
    await page.getByRole("link", { name: new RegExp(`${stopped.id} left at .* moved`) }).click();
    await expect(page.getByText("Inferred: its broker left the cluster").first()).toBeVisible();
    await page.screenshot({ path: info.outputPath("timeline.png"), fullPage: true });
    await page.getByRole("link", { name: "The map, before and after" }).click();
    const differences = async () => (await cells(page.getByRole("table", { name: "Differences" }))).filter(([name, , before]) => name === namespace && before === stopped.id);
    await expect.poll(differences).toHaveLength(held.length);
  } finally {
    [clients, admin].forEach((java) => java.stop());
    receiver.close();
  }
});
