// After each step of a seeded walk, the page shows what a fresh load of its URL shows. The walk finds
// its pages by their links, and uses the controls that it finds on them. WALK_SEED gives another walk.
import { errorsOf, expect, open, test } from "../../support/fixtures.ts";
import { controls, countRequests } from "../../support/walking/page.ts";
import { repeatingProxy } from "../../support/walking/proxy.ts";
import { Walker } from "../../support/walking/walker.ts";

/** Links that differ in none of these lead to the same page, about other things. */
function pageOf(href: string): string {
  const query = new URL(href, "http://localhost").searchParams;
  return [query.get("page") ?? (query.size > 0 ? "ownership" : "overview"), ...["tab", "task", "action", "view"].map((name) => query.get(name))].filter(Boolean).join(" ");
}

test("after each step of a walk, the page shows what a fresh load shows", async ({ page, context, launch, host, request }) => {
  test.setTimeout(1_800_000);
  const demo = await launch("demo", "--no-open", "--still", "--topics", "220", "--pulsar", "5.0");
  const { data } = await (await request.get(`${demo.url}api/v1/topics?sort=partitions&limit=24`)).json();
  const names = data.rows.map(({ name }) => name.replace("persistent://", ""));
  const fresh = await context.newPage();
  const errors = errorsOf(fresh);
  await Promise.all([page, fresh].map(countRequests));
  const walker = new Walker(page, fresh, process.env.WALK_SEED ?? "1", names);

  const [links, visited, tried] = [new Map<string, Set<string>>(), new Set<string>(), new Set<string>()];
  /** Notes where the page's links lead, and gives the controls that stay on it. */
  const survey = async () => {
    const all = await controls(page);
    for (const { href } of all.filter(({ type }) => type === "link")) links.set(pageOf(href), (links.get(pageOf(href)) ?? new Set()).add(href));
    return all.filter(({ type, href }) => type !== "link" || pageOf(href) === pageOf(page.url()));
  };

  const explore = async (here: string) => {
    // Every list has its sorting, and every form its fields, from the same code.
    const family = here.split(" ")[0];
    const keyOf = ({ type, group }) => (type === "text" ? `${family} text` : /^link (bundle|broker)$/.test(group) ? `${here} ${group}` : group);
    const untried = async () => (await survey()).filter((control) => !tried.has(keyOf(control)));
    const [start, atStart] = [new URL(page.url()).search, await untried()];
    for (;;) {
      // A filter can hide controls, and a search can lead away from them.
      const left = pageOf(page.url()) === here ? await untried() : [];
      if (left.length === 0 && atStart.some((control) => !tried.has(keyOf(control)))) {
        await walker.follow(start);
        left.push(...(await untried()));
      }
      const [first] = walker.shuffled(left, (control) => keyOf(control));
      if (!first) return;
      const key = keyOf(first);
      tried.add(key);
      // Most of what goes wrong needs a second choice, made straight after the first.
      for (const turn of first.type === "text" ? [1] : [1, 2]) {
        const control = walker.pick((await survey()).filter(({ group }) => group === first.group), `${key} ${turn}`);
        if (control) await walker.use(control, `${key} ${turn}`);
      }
      const hasHistory = first.type === "link" || first.type === "finder";
      if (hasHistory && walker.pick([true, false], key)) await walker.back();
    }
  };

  await open(page, { url: `${await host(repeatingProxy(demo.url))}/` });
  await walker.compare("open the console");
  await survey();
  for (;;) {
    const [next] = walker.shuffled([...links.keys()].filter((name) => !visited.has(name)), String);
    if (next === undefined) break;
    visited.add(next);
    const [first, second] = walker.shuffled(links.get(next) ?? [], String);
    await walker.follow(first);
    if (second && !next.startsWith("task")) {
      await survey();
      await walker.follow(second);
    }
    await explore(next);
    await survey();
  }

  test.info().annotations.push({ type: "walk", description: `${walker.steps.length} steps on ${[...visited].sort().join(", ")}` });
  expect(errors).toEqual([]);
  // A walk that finds nothing would pass.
  expect([...visited]).toEqual(expect.arrayContaining(["ownership", "plan drain", "topic messages", "topic segments", "subscription", "change", "task grant"]));
  expect(tried.size).toBeGreaterThan(40);
});
