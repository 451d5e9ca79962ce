// Looking changes nothing, on real Pulsar with its default settings and its own timers.
import { createAwkward, createScalable, SUBSCRIPTION } from "../../support/awkward.ts";
import { createToken, run } from "../../support/binary.ts";
import { Clients } from "../../support/clients.ts";
import { allCommands, FUNCTION, lookingRuns } from "../../support/commands.ts";
import { allScreens, crawl } from "../../support/crawl.ts";
import { expect, open, signIn } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

/** What looking must not add to. Pulsar itself may take from it, by deleting what is idle. */
async function state(pulsar, namespaces) {
  const created = await Promise.all(namespaces.map((name) => pulsar.get(`persistent/${name}`)));
  const ofEvents = await Promise.all(namespaces.map(async (name) => `${name}/${await pulsar.bundleOf(`${name}/__change_events`)}`));
  return [
    ...Object.keys(await pulsar.owners()).filter((bundle) => !ofEvents.includes(bundle)).map((bundle) => `owned ${bundle}`),
    ...(await pulsar.loadedTopics()).map((topic) => `loaded ${topic}`),
    ...created.flat().map((topic) => `created ${topic}`),
  ].filter((line) => !line.endsWith("/__change_events"));
}

/** A file of settings that differs on every namespace and topic. JSON is YAML too. */
function declaring(namespaces, topics) {
  const policies = { "max-producers": 7 };
  const within = (name) => topics.filter((topic) => topic.startsWith(`persistent://${name}/`)).map((topic) => [topic.split("/").at(-1), { subscriptions: ["new"] }]);
  return JSON.stringify({ version: 1, namespaces: Object.fromEntries(namespaces.map((name) => [name, { policies, topics: Object.fromEntries(within(name)) }])) });
}

test("every page and every reading command leaves awkward topics as they were", async ({ page, context, request, launch, pulsar, file }) => {
  const clients = new Clients(pulsar);
  try {
    const { namespaces, ...awkward } = await createAwkward(pulsar, clients);
    const scalable = await createScalable(pulsar);
    namespaces.push(...scalable.map((topic) => topic.split("/").slice(2, 4).join("/")));
    const topics = [...Object.values(awkward).map((topic) => `persistent://${topic}`), ...scalable];
    // Its input is unloaded below, and must stay so. A running instance would load it.
    const { functionsJar } = pulsar.described;
    if (functionsJar) {
      const [name, input] = [`${namespaces[0]}/${FUNCTION}`, awkward.unloadedByOthers];
      for (const words of [["create", name, "--jar", functionsJar, "--classname", "Pipeline$Shout", "--inputs", input, "--log-topic", `${input}-log`], ["stop", name, "--yes"]]) {
        expect(run("functions", ...words, ...pulsar.options())).toMatchObject({ status: 0 });
      }
    }
    const [viewer, admin] = [createToken("viewer", "--messages"), createToken("admin", "--role", "admin")];
    const gateway = await launch("serve", ...pulsar.options(), "--config", file("c.toml", viewer.table + admin.table));
    await open(page, gateway);
    await signIn(page, viewer.token);
    await pulsar.awaitReports();

    let before;
    // Pulsar may move a bundle by itself, so a failure says what had only been away.
    const gone = new Map();
    const expectUnchanged = async (what) => {
      const now = await state(pulsar, namespaces);
      const added = now.filter((line) => !before.includes(line)).map((line) => (gone.has(line) ? `${line}, gone since ${gone.get(line)}` : line));
      expect.soft(added, `what ${what} added`).toEqual([]);
      before.filter((line) => !now.includes(line)).forEach((line) => gone.set(line, what));
      before = now;
    };
    const expectUnloaded = async (topic) => {
      await expect.poll(() => pulsar.loadedTopics()).not.toContain(`persistent://${topic}`);
      before = await state(pulsar, namespaces);
      expect(before).toContain(`loaded persistent://${awkward.busy}`);
    };

    // For up to a minute, the brokers' reports still name what is unloaded.
    const unowned = [namespaces[1], await pulsar.bundleOf(awkward.unloadedByOthers)];
    await pulsar.send("PUT", `namespaces/${unowned.join("/")}/unload`);
    await expectUnloaded(awkward.unloadedByOthers);
    const runs = lookingRuns({ namespaces, topics, scalable, subscription: SUBSCRIPTION, unowned, broker: pulsar.described.brokers[0].id, schema: file("schema.json", '{"type": "STRING"}'), settings: file("settings.yaml", declaring(namespaces, topics)) }, test.info().outputPath("snapshot.json.gz"));
    expect(allCommands().sort(), "each command has its line in lookingRuns").toEqual(Object.keys(runs).sort());
    for (const [command, all] of Object.entries(runs).filter(([, all]) => all.length > 0)) {
      for (const words of all) {
        const { stderr } = run(...command.split(" "), ...words, ...pulsar.options());
        expect.soft(stderr, `${command} ${words.join(" ")}`).not.toMatch(/panicked|Usage:|try '--help'/);
      }
      await expectUnchanged(command);
    }

    const unloaded = await request.put(`${gateway.url}admin/v2/persistent/${awkward.unloadedByUs}/unload`, { headers: { authorization: `Bearer ${admin.token}` } });
    expect(unloaded.status()).toBe(204);
    await expectUnloaded(awkward.unloadedByUs);
    // Two tabs are left open meanwhile, as people leave them.
    const idle = [await context.newPage(), await context.newPage()];
    await open(idle[0], gateway, { page: "overview" });
    await open(idle[1], gateway, { page: "topic", topic: awkward.chunked, tab: "messages" });
    const seeds = topics.map((topic) => `?${new URLSearchParams({ page: "topic", topic })}`);
    // Scans of the whole cluster would go through the other tests' tenants.
    const isScan = (view) => ["clients", "storage"].includes(view.get("page")) || view.get("tab") === "ask";
    const isOurs = (view) => ["tenant", "namespace", "topic", "pin", "bundle", "f.from"].every((name) => view.get(name)?.includes(pulsar.tenant) ?? true) && (!isScan(view) || `${view}`.includes(pulsar.tenant));
    seeds.push(`?${new URLSearchParams({ page: "bulk", "f.list": "topics", chosen: "all", tenant: pulsar.tenant, "f.action": "delete" })}`);
    const consents = new Set();
    const follows = (view) => {
      if (isOurs(view) && view.has("wake")) consents.add(`?${view}`);
      return isOurs(view) && !view.has("wake");
    };
    // A link leads to all clusters only where there are several.
    const { pages, screens } = await crawl(page, [...seeds, "?page=clusters"], follows, expectUnchanged);
    console.log(`Opened ${pages.length} pages, and ran ${Object.values(runs).flat().length} commands.`);
    expect(allScreens().length).toBeGreaterThan(20);
    const expected = allScreens().filter((name) => (name !== "topic-segments" || pulsar.hasScalableTopics) && (name !== "function" || functionsJar));
    expect.soft(expected.filter((name) => !screens.has(name)), "screens that no link led to").toEqual([]);
    await expectUnchanged("the pages");

    // A viewer may agree to give a bundle an owner. That loads no topic, now or a moment later.
    expect(consents.size).toBeGreaterThan(0);
    await crawl(page, [...consents], () => false, () => page.waitForTimeout(1000));
    const added = (await state(pulsar, namespaces)).filter((line) => !before.includes(line));
    expect.soft(added.filter((line) => !line.startsWith("owned ")), "what agreeing loaded").toEqual([]);

    for (const tab of [page, ...idle]) await tab.goto("about:blank");
    const opened = async () => (await pulsar.openRequests()).map((open, index) => Math.max(0, open - pulsar.described.brokers[index].openAtStart));
    await expect.configure({ soft: true }).poll(opened, { message: "no request is still open, but for those of the cluster's start", timeout: 20_000 }).toEqual(pulsar.described.brokers.map(() => 0));
    if (pulsar.hasScalableTopics) {
      const controllers = () => pulsar.zookeeper("ls", "-R", `/topics/${pulsar.tenant}`).split("\n").filter((path) => path.endsWith("/controller"));
      expect(controllers(), "the controllers that looking started").toEqual([]);
      await pulsar.get(`scalable/${namespaces[2]}/flow/stats`);
      expect(controllers(), "the one that Pulsar's own stats start").toHaveLength(1);
    }
    expect(await pulsar.get(`schemas/${awkward.history}/schema`), "the latest schema").toMatchObject({ version: 1 });
  } finally {
    clients.stop();
  }
});
