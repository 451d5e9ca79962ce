// Opens every kind of page by following the app's own links.
import { expect, type Page, type Request } from "@playwright/test";
import { readFileSync } from "node:fs";

/** Parameters whose value makes another kind of page, or gives it another subject. */
const TELLING = ["page", "tab", "task", "action", "view", "from", "show", "topic", "namespace", "pin"];
/** Parameters that only arrange what a page shows. */
const ARRANGING = ["sort", "reverse", "offset"];

/** Links of one kind lead to the same calls. */
function kindOf(view: URLSearchParams): string {
  const names = [...view.keys()].filter((name) => !ARRANGING.includes(name)).sort();
  return names.map((name) => (TELLING.includes(name) ? `${name}=${view.get(name) ?? ""}` : name)).join("&");
}

/** The screens that the gateway can describe, from the function that draws them. */
export function allScreens(): string[] {
  const source = readFileSync(new URL("../../crates/screens/src/lib.rs", import.meta.url), "utf8");
  const arms = /^async fn draw\([^]*?^}/m.exec(source)?.[0] ?? "";
  return [...arms.matchAll(/^ {8}"([a-z-]+)" =>/gm)].map(([, name]) => name ?? "");
}

export interface Crawled {
  /** The query string of each page. */
  pages: string[];
  screens: Set<string>;
}

/** Starts from the page that is open, and from `seeds`. */
export async function crawl(page: Page, seeds: string[], follows: (view: URLSearchParams) => boolean): Promise<Crawled> {
  const [pending, screens] = [new Set<Request>(), new Set<string>()];
  page.on("request", (request) => {
    pending.add(request);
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
    const links = await page.locator('a[href^="?"]').evaluateAll((all) => all.map((link) => link.getAttribute("href") ?? ""));
    for (const link of links) {
      const view = new URLSearchParams(link);
      if (seen.has(kindOf(view)) || !follows(view)) continue;
      seen.add(kindOf(view));
      pages.push(link);
    }
  }
  return { pages, screens };
}
