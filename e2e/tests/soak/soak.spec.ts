// Two gateways that share a topic, with viewers, writes and traffic, while the brokers restart in turn.
import { randomBytes } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createToken, required } from "../../support/binary.ts";
import { Clients } from "../../support/clients.ts";
import { percentile } from "../../support/figures.ts";
import { expect } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";
import { Restarts } from "../../support/restarts.ts";

const MINUTE = 60_000;
const RESTARTS = 6;
const FIRST_VALUE = 1_000_000;
const resident = ({ pid }) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;

test("memory stays flat, and every write is in each gateway's Activity", async ({ launch, file, pulsar }, info) => {
  const span = Number(required("PULSARSCOPE_MINUTES")) * MINUTE;
  const { brokers, adminTokenFile } = pulsar.described;
  const [busy, changed] = [await pulsar.namespace(12), await pulsar.namespace(1)];
  const topic = `persistent://${busy}/orders`;
  await pulsar.send("PUT", `persistent/${busy}/orders/partitions`, 12);
  const { token, table } = createToken("soak", "--role", "admin", "--messages");
  file("cookie.secret", randomBytes(32).toString("base64"));
  const hosts = (kind) => brokers.map((broker) => new URL(broker[kind]).host).join();
  const serve = (name) => {
    const settings = [
      `[clusters.prod]\nadmin-url = "http://${hosts("adminUrl")}"\ntoken-file = "${adminTokenFile}"`,
      `[gateway]\nsecret-file = "cookie.secret"\naudit-log = "${name}.jsonl"\naudit-rotate-megabytes = 1`,
      `[history]\nfolder = "${name}"\n[sharing]\ntopic = "${busy}/pulsarscope"`,
    ];
    return launch("serve", "--config", file(`${name}.toml`, [...settings, table].join("\n")));
  };
  const names = ["first", "second"];
  const gateways = [await serve(names[0]), await serve(names[1])];
  const send = async (gateway, path, options) => {
    const reply = await fetch(gateway.url + path, { ...options, headers: { authorization: `Bearer ${token}`, "content-type": "application/json" } });
    return { status: reply.status, text: await reply.text() };
  };
  const [clients, restarts] = [new Clients(pulsar), new Restarts(pulsar)];
  try {
    await clients.run("start-consumer", topic, "reader", "billing", "Shared", "ack");
    await clients.run("start-consumer", topic, "stuck", "archive", "Shared", "stall");
    await clients.run("start-producer", topic, "till", "50");

    const end = Date.now() + span;
    const every = async (period, work) => {
      for (let round = 0; Date.now() < end; round++) await Promise.all([work(round), sleep(period)]);
    };
    const pages = ["screen/overview", "picture", "screen/topics?sort=backlog", "screen/subscriptions", "screen/activity", "screen/timeline", "screen/brokers", "screen/jobs", "export/topics?format=csv"];
    pages.push(...["summary", "subscriptions", "traffic"].map((tab) => `screen/topic-${tab}?topic=${topic}`));
    const [views, writes, memory] = [[], [[], []], [[], []]];
    const use = (gateway, index) => [
      every(1000, async (round) => views.push((await send(gateway, `api/v1/${pages[round % pages.length]}`)).status)),
      every(2000, async (round) => {
        const value = FIRST_VALUE + 2 * round + index;
        writes[index].push({ value, ...(await send(gateway, `admin/v2/namespaces/${changed}/messageTTL`, { method: "POST", body: String(value) })) });
      }),
      every(span / 60, () => memory[index].push(resident(gateway))),
    ];
    const restarting = async () => {
      for (let round = 0; round < RESTARTS; round++) {
        await sleep(Math.max(0, end - span + ((round + 0.5) * span) / RESTARTS - Date.now()));
        await restarts.restart(round % brokers.length, round % 2 ? "SIGKILL" : "SIGTERM");
      }
    };
    await Promise.all([...gateways.flatMap(use), restarting()]);

    const all = writes.flat();
    const tally = (statuses) => JSON.stringify(Object.fromEntries([...new Set(statuses)].map((own) => [own, statuses.filter((other) => other === own).length])));
    console.log(`Pages: ${tally(views)}. Writes: ${tally(all.map(({ status }) => status))}. Traffic: ${await clients.run("report", topic, "till")}`);
    expect.soft(views.filter((status) => status === 200).length / views.length).toBeGreaterThan(0.9);
    expect.soft(all.filter(({ status }) => status === 204).length / all.length).toBeGreaterThan(0.9);
    await expect.poll(async () => (await pulsar.get<string[]>("brokers/test").catch(() => [])).length, { timeout: 3 * MINUTE }).toBe(brokers.length);

    for (const [index, name] of names.entries()) {
      // The first third is for filling what is kept in memory.
      const [early, late] = [memory[index].slice(20, 30), memory[index].slice(-10)].map((samples) => percentile(samples, 0.5));
      console.log(`The ${name} gateway's MB: ${memory[index].map(Math.round).join(" ")}; from ${early} to ${late}`);
      expect.soft(late, `the ${name} gateway's memory`).toBeLessThan(1.1 * early);

      const files = readdirSync(info.outputPath()).filter((own) => own.startsWith(`${name}.jsonl`));
      const lines = files.flatMap((own) => readFileSync(info.outputPath(own), "utf8").trim().split("\n")).map((line) => JSON.parse(line));
      const outcomes = new Map(lines.filter(({ outcome }) => outcome !== "sending").map(({ value, outcome }) => [value, outcome]));
      const untrue = writes[index].filter(({ value, status }) => !outcomes.has(value) || (outcomes.get(value) === "done") !== (status === 204));
      console.log(`Its log has ${lines.length} lines in ${files.length} files.`);
      expect.soft(untrue, `writes without their outcome in the ${name} gateway's files`).toEqual([]);

      const found = async () => JSON.parse((await send(gateways[index], `api/v1/export/activity?format=json&show=writes&q=${changed}`)).text).length;
      await expect.poll(found, { timeout: 3 * MINUTE, intervals: [5000] }).toBe(all.length);
    }
  } finally {
    clients.stop();
    restarts.stop();
  }
});
