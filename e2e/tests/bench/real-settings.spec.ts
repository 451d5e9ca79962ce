import { execFileSync } from "node:child_process";
import { report, timed } from "../../support/figures.ts";
import { test } from "../../support/real.ts";

const named = (count, prefix, value) => Object.fromEntries([...Array(count).keys()].map((index) => [`${prefix}${index}`, value]));

test("settings of 20 namespaces with 500 topics", async ({ pulsar, file }) => {
  const topics = named(25, "t", { policies: { "max-producers": 3 }, subscriptions: ["jobs"] });
  const namespaces = named(20, "TENANT/n", { policies: { "message-ttl": "7d", retention: { time: "30d", size: "10GiB" } }, topics });
  const times = timed("time_settings", pulsar.url, file("all.yaml", JSON.stringify({ version: 1, tenants: { TENANT: {} }, namespaces })));
  for (const name of ["Export", "Diff", "Apply"]) {
    const [ours, bare, requests] = [name.toLowerCase(), `bare${name}`, `${name.toLowerCase()}Requests`].map((key) => times[key]);
    const measured = `${(ours / bare).toFixed(2)}× (${ours.toFixed(1)} s against ${bare.toFixed(1)} s, ${requests.toLocaleString("en")} requests)`;
    report(`${name} of 20 namespaces with 500 topics`, measured, "1.5× a bare client", ours <= 1.5 * bare);
  }

  const [topic, configuration] = [`${await pulsar.namespace(4)}/t`, file("client.conf", `webServiceUrl=${pulsar.url}`)];
  const sample = [0, 1].flatMap((index) => [`create ${topic}${index}`, `create-subscription ${topic}${index} -s jobs`, `set-max-producers ${topic}${index} -p 3`]);
  const [env, start] = [{ ...process.env, CLASSPATH: pulsar.described.adminToolClassPath }, performance.now()];
  for (const command of sample) execFileSync("java", ["org.apache.pulsar.admin.cli.PulsarAdminTool", configuration, "topics", ...command.split(" ")], { env, stdio: "pipe" });
  const each = (performance.now() - start) / 1000 / sample.length;
  const ratio = (each * times.steps) / times.apply;
  report("That apply, against a script", `${ratio.toFixed(0)}× (${times.steps.toLocaleString("en")} commands of ${each.toFixed(1)} s)`, "50× pulsar-admin", ratio >= 50);
});
