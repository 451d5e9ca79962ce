// A source, a function and a sink on real workers, from their creation in the browser to their deletion.
import { existsSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { run } from "../../support/binary.ts";
import { choose, expect, open, perform } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

const [PASSWORD, PIN] = ["planted-password-4711", "planted-pin-0815"];

async function pick(page, label, word) {
  await page.getByRole("group", { name: `${label}: choices` }).getByRole("button", { name: word, exact: true }).click();
}

test("a pipeline is created, carries messages, is diagnosed, updated, stopped and deleted, and shows no password", async ({ page, launch, pulsar, request }, info) => {
  const [namespace, written, audit] = [await pulsar.namespace(1), info.outputPath("written.txt"), info.outputPath("audit.jsonl")];
  const gateway = await launch("serve", ...pulsar.options(), "--audit-log", audit);
  // All but a form's own answers, which carry what its user has just typed.
  const seen = [];
  page.on("response", (reply) => {
    if (reply.url().includes("/api/") && !reply.request().postData()?.includes("planted")) seen.push(reply.text().catch(() => ""));
  });
  const of = (kind, name) => ({ page: "function", kind, namespace, function: name });
  const lines = () => (existsSync(written) ? readFileSync(written, "utf8") : "");
  const result = page.getByRole("main").getByRole("status").or(page.getByRole("alert")).first();

  const create = async (kind, name, fields) => {
    await open(page, gateway);
    await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: "Functions" }).click();
    await page.getByRole("link", { name: "Create…" }).click();
    await pick(page, "Kind", kind);
    await page.getByLabel("File", { exact: true }).setInputFiles(pulsar.described.functionsJar);
    await expect(page.getByText("The gateway has pipeline.jar")).toBeVisible();
    await perform(page, { Namespace: namespace, Name: name, ...fields });
    await expect(result).toContainText(`${namespace}/${name} is created`);
  };
  await create("sink", "append", { Class: "Pipeline$Append", "Input topics": "loud", More: `configs:\n  path: ${written}\n  password: ${PASSWORD}` });
  await create("function", "shout", { Class: "Pipeline$Shout", "Input topics": "numbers", "Output topic": "loud", More: `logTopic: ${namespace}/log\nuserConfig: {password: ${PASSWORD}}` });
  await create("source", "count", { Class: "Pipeline$Count", "Output topic": "numbers" });
  await expect.poll(lines).toMatch(new RegExp(`^NUMBER \\d+ ${PASSWORD}$`, "m"));

  await test.step("the flow leads from the source to the sink", async () => {
    await page.getByRole("link", { name: "Open it" }).click();
    const next = page.getByRole("group", { name: "What it feeds" });
    await next.getByRole("link", { name: "numbers" }).click();
    await expect(page.getByRole("group", { name: "What feeds it" }).getByRole("group", { name: "source count" })).toContainText("1 of 1 running");
    await next.getByRole("link", { name: "shout" }).click();
    await expect(next.getByRole("group", { name: "sink append" })).toContainText(/[1-9][\d.]* msg\/s/);
    await page.screenshot({ path: info.outputPath("function.png"), fullPage: true });
    await page.getByRole("link", { name: "Log", exact: true }).click();
    await page.getByRole("link", { name: "Show the log" }).click();
    await expect(page.getByRole("main")).toContainText("shouting number");
  });

  const update = async (view, change) => {
    await open(page, gateway, view);
    await page.getByRole("link", { name: "Update…" }).click();
    const field = page.getByRole("textbox", { name: "Configuration" });
    await expect(field).toHaveValue(/password: "<redacted>"/);
    await field.fill(change(await field.inputValue()));
    await expect(page.getByRole("region", { name: "Difference" })).toBeVisible();
    await perform(page, {});
    await expect(result).toContainText("is updated");
  };
  await test.step("an update keeps the password that it was not shown", async () => {
    await update(of("function", "shout"), (yaml) => yaml.replace("userConfig:", "userConfig:\n  suffix: '!'"));
    await update(of("sink", "append"), (yaml) => yaml.replace("parallelism: 1", "parallelism: 2"));
    await expect.poll(lines).toMatch(new RegExp(`^NUMBER \\d+! ${PASSWORD}$`, "m"));
    await open(page, gateway, of("source", "count"));
    await choose(page, "Scale…");
    await perform(page, { Instances: "2" });
    await expect(result).toContainText("is scaled");
  });

  const diagnosed = () => JSON.parse(run("doctor", namespace, "--output", "json", ...pulsar.options()).stdout).findings;
  const attention = page.getByRole("region", { name: "Needs attention" });
  await test.step("one that throws is diagnosed", async () => {
    await update(of("function", "shout"), (yaml) => yaml.replace("userConfig:", "userConfig:\n  refuse: true"));
    await open(page, gateway);
    await attention.getByRole("link", { name: "It throws on every message" }).click();
    await expect(attention).toContainText("cannot sign in with <redacted>");
    expect(diagnosed()).toContainEqual(expect.objectContaining({ code: "function-exceptions", severity: "danger" }));
    await attention.getByRole("link", { name: "Open the function" }).click();
    await expect(page.getByRole("table", { name: "Latest exceptions" })).toContainText("IllegalStateException");
  });

  expect(run("doctor", "public/functions", "--output", "json", ...pulsar.options()).stdout).not.toContain("exclusive-producer");

  await test.step("a built-in connector's form comes from its definition, and one that dies is diagnosed", async () => {
    await open(page, gateway, { page: "task", task: "create-function", namespace });
    await pick(page, "Kind", "source");
    await pick(page, "Its code is", "built in");
    await pick(page, "Which", "count");
    await expect(page.getByText("The milliseconds between two messages")).toBeVisible();
    await perform(page, { Name: "dying", prefix: "a", pin: PIN, "Output topic": "other", More: `configs: {refuse: 1, password: ${PASSWORD}}` });
    await expect(result).toContainText("is created");
    await page.getByRole("link", { name: "Open it" }).click();
    await expect(page.getByRole("region", { name: "Diagnosis" })).toContainText(/is down.*cannot sign in with <redacted>/i);
    await page.getByRole("link", { name: "Configuration" }).click();
    await expect(page.getByRole("region", { name: "Configuration" })).toContainText('pin: "<redacted>"');
  });

  await test.step("no reply, export or snapshot has the password", async () => {
    for (const path of [`sources/${namespace}/dying`, `sources/${namespace}/dying/status`, `functions/${namespace}/shout/status`]) {
      const reply = await (await request.get(`${gateway.url}admin/v3/${path}`)).text();
      expect(reply).toContain("<redacted>");
      seen.push(reply);
    }
    const snapshot = info.outputPath("a.pulsarscope");
    const commands = [["export", namespace], ["sources", "get", `${namespace}/dying`], ["functions", "status", `${namespace}/shout`], ["doctor", namespace]];
    for (const { stdout, stderr } of commands.map((words) => run(...words, ...pulsar.options()))) {
      expect(stdout).toContain("<redacted>");
      seen.push(stdout, stderr);
    }
    expect(run("snapshot", snapshot, ...pulsar.options())).toMatchObject({ status: 0 });
    seen.push(gunzipSync(readFileSync(snapshot)).toString());
    expect(seen.at(-1)).toContain("cannot sign in with <redacted>");
  });

  await test.step("one that is stopped is diagnosed, and is the cause of its subscription's backlog", async () => {
    await open(page, gateway, of("function", "shout"));
    await choose(page, "Stop…");
    await perform(page, {});
    await expect(result).toContainText("is stopped");
    await open(page, gateway);
    await expect(attention.getByRole("link", { name: "The function is stopped" })).toBeVisible();
    await open(page, gateway, { page: "subscription", topic: `${namespace}/numbers`, subscription: `${namespace}/shout` });
    await expect(page.getByRole("region", { name: "Diagnosis" })).toContainText(`The cause is the function ${namespace}/shout`);
    expect(diagnosed()).toContainEqual(expect.objectContaining({ code: "function-stopped" }));
  });

  for (const [kind, name] of [["source", "dying"], ["source", "count"], ["function", "shout"], ["sink", "append"]]) {
    await open(page, gateway, of(kind, name));
    if (name === "count" || name === "append") {
      await choose(page, "Stop…");
      await perform(page, {});
      await page.getByRole("link", { name: "Open it" }).click();
      await expect(page.getByRole("region", { name: "Diagnosis" })).toContainText("All 2 instances are stopped");
    }
    await choose(page, "Delete…");
    if (kind !== "source") await expect(page.getByRole("main")).toContainText("is deleted too, with its backlog");
    await perform(page, {}, name);
    await expect(result).toContainText(`${namespace}/${name} is deleted`);
  }
  await page.getByRole("link", { name: "All functions" }).click();
  await expect(page.getByRole("main")).toContainText("with sources and sinks");
  await expect(page.getByRole("main")).not.toContainText(namespace);
  await expect.poll(() => pulsar.get(`persistent/${namespace}/numbers/subscriptions`)).toEqual([]);

  const all = [...(await Promise.all(seen)), readFileSync(audit, "utf8"), gateway.log()];
  expect(all.at(-2)).toContain("Pipeline$Shout");
  expect(all.filter((text) => text.includes("planted"))).toEqual([]);
});

test("the command line takes pulsar-admin's file, and apply creates, changes and prunes", async ({ pulsar, file, launch }) => {
  const [namespace, jar] = [await pulsar.namespace(1), pulsar.described.functionsJar];
  const [tenant, local] = namespace.split("/");
  const ours = (...words) => run(...words, ...pulsar.options());
  const listed = (group) => JSON.parse(ours(group, "list", namespace, "--output", "json").stdout)[group];
  const config = file("f.yaml", `tenant: ${tenant}\r\nnamespace: ${local}\r\nname: shout\r\nclassName: Pipeline$Shout\r\ninputs:\r\n  - ${namespace}/in\r\noutput: ${namespace}/out\r\njar: ${jar}\r\n`);
  // Through a gateway, as an admin client would.
  const gateway = await launch("serve", ...pulsar.options());
  expect(run("functions", "create", "--function-config-file", config, "--admin-url", gateway.url)).toMatchObject({ status: 0 });
  expect(ours("functions", "create", "--function-config-file", config).stderr).toContain("exists already");
  expect(listed("functions")).toMatchObject([{ name: `${namespace}/shout`, instances: 1, running: 1 }]);
  expect(ours("functions", "trigger", "--tenant", tenant, "--namespace", local, "--name", "shout", "--trigger-value", "héllo", "--yes").stdout).toContain("HÉLLO");
  expect(ours("functions", "querystate", `${namespace}/shout`, "--key", "a").stderr).toContain("no state store");

  const exported = ours("export", namespace, "--no-topics").stdout;
  expect(ours("diff", "-f", file("same.yaml", exported))).toMatchObject({ status: 0 });
  const sinks = `    sinks:\n      append: {archive: ${jar}, className: Pipeline$Append, inputs: [${namespace}/out]}\n`;
  const changed = file("changed.yaml", exported.replace("parallelism: 1", "parallelism: 2") + sinks);
  expect(ours("diff", "-f", changed)).toMatchObject({ status: 3, stdout: expect.stringContaining("parallelism=2") });
  expect(ours("apply", "-f", changed, "--yes")).toMatchObject({ status: 0 });
  expect(ours("diff", "-f", changed)).toMatchObject({ status: 0 });
  expect([listed("functions")[0].instances, listed("sinks").length]).toEqual([2, 1]);
  const none = file("none.yaml", `version: 1\nnamespaces:\n  ${namespace}: {functions: {}, sinks: {}}\n`);
  expect(ours("apply", "-f", none, "--prune", "--yes")).toMatchObject({ status: 0 });
  expect([listed("functions"), listed("sinks")]).toEqual([[], []]);
});
