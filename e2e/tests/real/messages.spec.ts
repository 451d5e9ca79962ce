// Messages over the binary protocol, against what Pulsar's own clients write and read.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { required, run } from "../../support/binary.ts";
import { Clients, MessageClients } from "../../support/clients.ts";
import { cells, expect, open, perform } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const TEXT = "Zoë <日本> 😀";
const ORDER = { id: "9007199254740993", customer: TEXT, items: ["tea", "cup"] };
const MOMENT = "2026-01-05T08:00:00.123Z";
const EVERY_VERSION = { tag: "@every-version" };

/** Numbers that no double can hold come as text. */
const parsed = (line) => JSON.parse(line.replace(/(?<=:\s*)\d{16,}/g, '"$&"'));
const lines = (text) => text.split("\n").filter(Boolean);

/** A namespace that keeps its messages, and a way to run `messages` that fails unless that succeeds. */
async function prepare(pulsar) {
  const namespace = await pulsar.namespace(1);
  await pulsar.send("POST", `namespaces/${namespace}/retention`, { retentionTimeInMinutes: 60, retentionSizeInMB: 100 });
  const messages = (...words) => {
    const { status, stdout, stderr } = run("messages", ...words, ...pulsar.options(), "--output", "json", "--yes");
    expect(status, `${words.join(" ").slice(0, 200)}: ${stderr}`).toBe(0);
    return stdout;
  };
  return { namespace, messages, search: (...words) => lines(messages("search", ...words)).map(parsed) };
}

function expectWritten(found, prefix, values) {
  for (const [kind, value] of Object.entries(values)) {
    const own = found.filter(({ topic }) => topic === `persistent://${prefix}${kind}`);
    expect.soft(own.map((message) => [message.value, message.properties[TEXT]]), kind).toEqual(Array(10).fill([value, TEXT]));
    expect.soft(new Set(own.map(({ properties }) => properties.codec)).size, kind).toBe(5);
  }
}

test("what Java and Python write in each schema type and codec reads back equal, and so does ours in Java", EVERY_VERSION, async ({ pulsar, file }) => {
  const [{ namespace, messages, search }, java] = [await prepare(pulsar), new MessageClients(pulsar)];
  const common = { bytes: "AAH/", string: TEXT, json: ORDER, avro: ORDER };
  const protobuf = { name: TEXT, number: 7, options: [] };
  const values = {
    ...common,
    avro: { ...ORDER, day: "2026-01-05", at: MOMENT },
    protobuf,
    "protobuf-native": protobuf,
    boolean: true,
    int8: -128,
    int16: -32768,
    int32: -2147483648,
    int64: "9223372036854775807",
    float: 0.1,
    double: -2.5e-7,
    date: MOMENT,
    time: MOMENT,
    timestamp: MOMENT,
    instant: "2026-01-05T08:00:00.123456789Z",
    "local-date": "2026-01-05",
    "local-time": "08:00:00.123456789",
    "local-date-time": "2026-01-05T08:00:01.000000000",
    inline: { key: 7, value: ORDER },
    separated: { key: 7, value: ORDER },
  };
  try {
    const [ofJava, ofPython] = [`${namespace}/java-`, `${namespace}/python-`];
    expect(await java.run("write-all", ofJava)).toBe(String(Object.keys(values).length));
    const printed = lines(messages("search", ...Object.keys(values).map((kind) => ofJava + kind)));
    expectWritten(printed.map(parsed), ofJava, values);
    for (const kind of Object.keys(values)) {
      const line = printed.find((own) => own.includes(`"persistent://${ofJava}${kind}"`));
      messages("send", ofJava + kind, "--file", file("one.jsonl", line), "--property", "from=pulsarscope");
    }
    expect(await java.run("compare-all", ofJava)).toBe("[]");

    const { brokers, adminTokenFile } = pulsar.described;
    execFileSync(required("PULSARSCOPE_PYTHON"), ["../crates/conformance/python/write_messages.py", brokers[0].serviceUrl, ofPython, adminTokenFile ?? ""]);
    expectWritten(search(...Object.keys(common).map((kind) => ofPython + kind)), ofPython, common);

    const hash = (text) => [...text].reduce((sum, letter) => (Math.imul(sum, 31) + letter.charCodeAt(0)) | 0, 0);
    const written = Number(await java.run("write-large", `${namespace}/large`));
    messages("send", `${namespace}/large`, "--file", file("large.jsonl", messages("search", `${namespace}/large`)));
    expect(search(`${namespace}/large`, "--newest-first").map(({ value }) => hash(value))).toEqual([written, written]);
  } finally {
    java.stop();
  }
});

test("keys go where Java sends them, a tail misses nothing across an unload, and reading leaves nothing", EVERY_VERSION, async ({ pulsar }) => {
  const [{ namespace, messages, search }, java] = [await prepare(pulsar), new Clients(pulsar)];
  const [keyed, live] = [`${namespace}/keyed`, `${namespace}/live`];
  try {
    await pulsar.send("PUT", `persistent/${keyed}/partitions`, 7);
    for (const key of ["a", "order-48213", TEXT, "polygenelubricants"]) {
      await java.run("send-text", keyed, key, "java");
      messages("send", keyed, "--key", key, "--value", "ours");
      const [first, second] = search(keyed, "--key", key);
      expect([first.value, second.value, second.topic]).toEqual(["java", "ours", first.topic]);
    }
    const { proxyUrl, proxyServiceUrl } = pulsar.described;
    if (proxyUrl) {
      const proxied = ["--admin-url", proxyUrl, "--service-url", proxyServiceUrl];
      expect(run("messages", "send", keyed, "--value", "proxied", ...proxied).status).toBe(0);
      expect(run("messages", "search", keyed, "--text", "proxied", "--wake", ...proxied).stderr).toContain("1 match in the 9 messages");
    }
    for (const words of [["search", `${namespace}/none`, "--wake"], ["tail", `${namespace}/none`, "--wake"], ["send", `${namespace}/none`, "--value", "a"]]) {
      expect(run("messages", ...words, ...pulsar.options()).status, words[0]).toBe(1);
    }

    await pulsar.send("PUT", `persistent/${live}/partitions`, 2);
    const tail = spawn(required("PULSARSCOPE_BINARY"), ["messages", "tail", live, "--wake", "--output", "json", ...pulsar.options()]);
    let printed = "";
    tail.stdout.on("data", (chunk) => (printed += chunk));
    try {
      await once(tail.stderr, "data");
      await java.run("start-producer", live, "steady", "100");
      await expect.poll(() => lines(printed).length).toBeGreaterThan(50);
      await pulsar.send("PUT", `namespaces/${namespace}/unload`);
      await expect.poll(() => lines(printed).length).toBeGreaterThan(400);
      await java.run("stop", live, "steady");
      const { sent } = JSON.parse(await java.run("report", live, "steady"));
      const stored = search(live).map(({ topic, id }) => `${topic} ${id}`).sort();
      expect(stored.length).toBeGreaterThanOrEqual(sent);
      await expect.poll(() => lines(printed).map(parsed).map(({ topic, id }) => `${topic} ${id}`).sort()).toEqual(stored);
    } finally {
      tail.kill("SIGKILL");
    }
    await expect.poll(() => pulsar.get(`persistent/${live}/subscriptions`)).toEqual([]);
    expect((await pulsar.get(`persistent/${namespace}`)).filter((name) => name.includes("none"))).toEqual([]);
    await expect(pulsar.get(`schemas/${live}/schema`)).rejects.toThrow("404");
  } finally {
    java.stop();
  }
});

test("a replay that is killed three times loses nothing, and each topic's own schema version is used", EVERY_VERSION, async ({ pulsar, file }) => {
  const [{ namespace, messages, search }, java] = [await prepare(pulsar), new MessageClients(pulsar)];
  const [target, letters, count] = [`${namespace}/jobs`, `${namespace}/jobs-worker-DLQ`, 4000];
  await pulsar.send("PUT", `persistent/${target}/partitions`, 2);
  await pulsar.send("PUT", `persistent/${letters}`);
  const letter = (_, number) => JSON.stringify({ key: `key-${number}`, value: String(number), properties: { RECONSUMETIMES: "3", kept: "yes" } });
  messages("send", letters, "--file", file("letters.jsonl", Array.from({ length: count }, letter).join("\n")));
  const arrived = async () => (await pulsar.get(`persistent/${target}/partitioned-stats`)).msgInCounter;
  for (let kill = 0; kill < 3; kill++) {
    const before = await arrived();
    const replay = spawn(required("PULSARSCOPE_BINARY"), ["messages", "replay", letters, "--yes", ...pulsar.options()], { stdio: "ignore" });
    await expect.poll(arrived, { intervals: [5] }).toBeGreaterThan(before + 200 * kill);
    replay.kill("SIGKILL");
    await once(replay, "exit");
  }
  expect(await arrived(), "the kills came before the end").toBeLessThan(count);
  messages("replay", letters);
  const replayed = search(target);
  expect(new Set(replayed.map(({ value }) => value)).size).toBe(count);
  expect(replayed.length).toBeLessThanOrEqual(count + 3 * 200);
  expect(replayed.filter(({ key, value, properties }) => key !== `key-${value}` || JSON.stringify(properties) !== '{"kept":"yes"}')).toEqual([]);
  console.log(`After three kills, ${replayed.length - count} of ${count} were repeated.`);
  messages("replay", letters);
  expect(await arrived()).toBe(replayed.length);

  try {
    await java.run("write-versions", `${namespace}/rows`, "old,new");
    await java.run("write-versions", `${namespace}/rows-worker-DLQ`, "new,old");
    messages("replay", `${namespace}/rows-worker-DLQ`);
    const [older, newer] = [{ n: 1 }, { n: 2, note: "x" }];
    expect(search(`${namespace}/rows`).map(({ value }) => value)).toEqual([older, newer, newer, older]);
  } finally {
    java.stop();
  }
});

test("an order is found with where its subscriptions stand, and chosen dead letters are replayed once", async ({ page, launch, pulsar }) => {
  const [{ namespace, search }, java] = [await prepare(pulsar), new Clients(pulsar)];
  const [orders, jobs] = [`${namespace}/orders`, `${namespace}/jobs`];
  const rows = () => cells(page.getByRole("table", { name: "Messages" }));
  try {
    await pulsar.send("PUT", `persistent/${orders}/partitions`, 4);
    await pulsar.send("PUT", `persistent/${orders}/subscription/billing`);
    await java.run("start-consumer", orders, "quick", "shipping", "Shared", "ack");
    await java.run("send-orders", orders, "5000");
    await expect.poll(async () => (await pulsar.get(`persistent/${orders}/partitioned-stats`)).subscriptions.shipping.msgBacklog).toBe(0);
    const gateway = await launch("serve", ...pulsar.options());
    await open(page, gateway, { page: "topic", topic: orders, tab: "messages" });
    await expect(page.getByText("The newest 100 messages.")).toBeVisible();
    await page.getByLabel("Key", { exact: true }).fill("order-nothing");
    await expect(page.getByText(/^No match in the 5,000 messages .* all that is kept/)).toBeVisible();
    await page.getByLabel("Key", { exact: true }).fill("order-213");
    await page.getByRole("table").getByRole("link", { name: /^\d+:\d+:2:3$/ }).click();
    await expect(page.getByRole("region", { name: "Subscriptions" })).toContainText(/billing\s*waiting.*shipping\s*acknowledged/);

    await java.run("start-consumer", jobs, "failing", "worker", "Shared", "nack-to-dead-letter");
    for (const key of ["a", "b", "c"]) await java.run("send-text", jobs, key, `job ${key}`);
    await expect.poll(() => run("messages", "search", `${jobs}-worker-DLQ`, ...pulsar.options()).stderr).toContain("3 matches");
    await java.run("stop", jobs, "failing");
    await open(page, gateway, { page: "topic", topic: `${jobs}-worker-DLQ`, tab: "messages" });
    await expect(page.getByText("the dead-letter topic of “worker” on “jobs”")).toBeVisible();
    await page.getByRole("row", { name: /job b/ }).getByRole("link", { name: "Choose" }).click();
    await page.getByRole("link", { name: "Replay the 1 chosen…" }).click();
    await expect(page.getByText(/Every subscription of jobs gets it again.*: worker/)).toBeVisible();
    await perform(page, {});
    await expect(page.getByText("1 message is replayed.")).toBeVisible();
    await page.getByRole("link", { name: "Back to the letters" }).click();
    await page.getByRole("link", { name: "Replay all…" }).click();
    await perform(page, {});
    await expect(page.getByText("2 messages are replayed.")).toBeVisible();
    expect(search(jobs).map(({ key }) => key).sort()).toEqual(["a", "a", "b", "b", "c", "c"]);

    await open(page, gateway, { page: "topic", topic: jobs, tab: "messages", from: "live" });
    await expect(page.getByText("Following.")).toBeVisible();
    await java.run("send-text", jobs, "d", "job d");
    await expect.poll(async () => (await rows()).map(([, , key]) => key)).toEqual(["d"]);
    await pulsar.send("PUT", `namespaces/${namespace}/unload`);
    await page.waitForTimeout(3000);
    await java.run("send-text", jobs, "e", "job e");
    await expect.poll(async () => (await rows()).map(([, , key]) => key).sort()).toEqual(["d", "e"]);
    await page.goto("about:blank");
    await expect.poll(() => pulsar.get(`persistent/${jobs}/subscriptions`)).toEqual(["worker"]);
  } finally {
    java.stop();
  }
});
