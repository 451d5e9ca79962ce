// Opens every kind of page by following the app's own links.
import { expect, type Page, type Request } from "@playwright/test";
import { readFileSync } from "node:fs";

/** Parameters that make another page, or give it another subject. */
const PAGE = ["page", "tab", "task", "action", "topic", "namespace", "pin"];
/** Parameters each of whose values can lead to other calls. */
const MODES = ["view", "from", "level"];
/** Parameters that only arrange what a page shows. */
const ARRANGING = ["sort", "reverse", "offset", "show", "q", "run"];

/** The same for charts, which are drawn from history alone. Among messages, `from` is where reading begins. */
const OF_CHARTS = ["from", "until", "values"];

/** A link's page, and each of its options on that page. One that has nothing new is not followed. */
function traitsOf(view: URLSearchParams): string[] {
  const page = PAGE.map((name) => view.get(name)?.replace("persistent://", "")).join(" ");
  const arranging = view.get("tab") === "messages" ? ARRANGING : [...ARRANGING, ...OF_CHARTS];
  const options = [...view].filter(([name]) => !PAGE.includes(name) && !arranging.includes(name));
  return [page, ...options.map(([name, value]) => `${page} ${name} ${MODES.includes(name) ? value : ""}`)];
}

/** The screens that a gateway can describe of a real cluster, from the list of their names. */
export function allScreens(): string[] {
  const source = readFileSync(new URL("../../crates/protocol/src/page/mod.rs", import.meta.url), "utf8");
  const arms = /^ {4}ScreenName {[^}]*}/m.exec(source)?.[0] ?? "";
  return [...arms.matchAll(/"([a-z-]+)"/g)].map(([, name]) => name ?? "").filter((name) => name !== "tour");
}

export interface Crawled {
  /** The query string of each page. */
  pages: string[];
  screens: Set<string>;
}

/** Starts from the page that is open, and from `seeds`. `drawn` is told of each page once it is complete. */
export async function crawl(page: Page, seeds: string[], follows: (view: URLSearchParams) => boolean, drawn: (href: string) => Promise<void>): Promise<Crawled> {
  const [pending, screens] = [new Set<Request>(), new Set<string>()];
  page.on("request", (request) => {
    // A tail always has a question open.
    if (!request.url().includes("from=live")) pending.add(request);
    const name = /\/api\/v1\/screen\/([a-z-]+)/.exec(request.url())?.[1];
    if (name) screens.add(name);
  });
  page.on("requestfinished", (request) => pending.delete(request));
  page.on("requestfailed", (request) => pending.delete(request));

  const [pages, seen] = [["?", ...seeds], new Set<string>()];
  // The list grows while it is walked.
  for (const href of pages) {
    await page.evaluate(async (to) => {
      history.pushState(null, "", to);
      dispatchEvent(new PopStateEvent("popstate"));
      await new Promise(requestAnimationFrame);
    }, href);
    const waiting = async (): Promise<number> => (await page.locator(".skeleton").count()) + pending.size;
    await expect.poll(waiting, { message: `${href} is drawn`, intervals: [50] }).toBe(0);
    await drawn(href);
    const links = await page.locator('a[href^="?"]').evaluateAll((all) => all.map((link) => link.getAttribute("href") ?? ""));
    for (const link of links) {
      const view = new URLSearchParams(link);
      const traits = traitsOf(view);
      if (traits.every((trait) => seen.has(trait)) || !follows(view)) continue;
      traits.forEach((trait) => seen.add(trait));
      pages.push(link);
    }
  }
  return { pages, screens };
}
