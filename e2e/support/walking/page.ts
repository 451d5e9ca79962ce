// What a walk sees of a page. The functions that are passed to `evaluate` run in the browser.
import type { Page } from "@playwright/test";

export const CONTROLS = "#search, nav.sections a, main :is(a[href^='?'], button, input, select, textarea)";

export interface Control {
  /** Its place among `CONTROLS`. */
  index: number;
  type: "link" | "button" | "checkbox" | "select" | "finder" | "text";
  /** The same for controls that do the same to different things. */
  group: string;
  href: string;
  /** What can be chosen, or the example of what can be typed. */
  values: string[];
}

/** Lets `look` tell whether the page waits for an answer. */
export async function countRequests(page: Page): Promise<void> {
  await page.addInitScript(() => {
    const [send, waiting] = [window.fetch, new Set<object>()];
    Object.assign(window, { waiting });
    window.fetch = (...request) => {
      const reply = send(...request);
      waiting.add(reply);
      void reply.then((own) => own.clone().arrayBuffer()).catch(() => undefined).finally(() => waiting.delete(reply));
      return reply;
    };
  });
}

/** A line for each thing that the page shows, or nothing while it loads. */
export function look(page: Page): Promise<string | undefined> {
  return page.evaluate(async () => {
    await new Promise((resolve) => setTimeout(resolve, 30));
    const { waiting } = window as unknown as { waiting: Set<object> };
    if (waiting.size > 0 || !document.querySelector("main h1") || document.querySelector(".skeleton")) return undefined;
    // No link carries a name that is typed to confirm, a search that was not entered, or the names that earlier answers offer for typing.
    const uncarried = (element: Element): boolean => element.matches(".finder, datalist, label:has(strong) input");
    const lines = [document.title];
    const add = (node: Node): void => {
      if (node instanceof Text && node.data.trim()) lines.push(node.data);
      if (!(node instanceof Element) || uncarried(node)) return;
      const attributes = ["class", "href", "title", "disabled", "aria-current", "aria-pressed", "aria-expanded", "aria-sort", "aria-invalid"];
      const state = attributes.flatMap((name) => (node.getAttribute(name) || (name === "disabled" && node.hasAttribute(name)) ? [`${name}=${node.getAttribute(name)}`] : []));
      if (node.matches("input, select, textarea")) {
        const field = node as HTMLInputElement;
        state.push(`value=${field.type === "checkbox" ? field.checked : field.value}`);
      }
      lines.push(`<${[node.localName, ...state].join(" ")}>`);
      if (node.localName !== "textarea") node.childNodes.forEach(add);
    };
    document.querySelectorAll("nav.sections, main").forEach(add);
    // Ages, and the time in a link that starts a scan again, depend on when the page was drawn.
    return lines.join("\n").replace(/(\d+ (s|min) )+(ago|old)/g, "some time $3").replace(/(=|%3D)\d{13}\b/g, "=now").replace(/As of .*?\. /g, "");
  });
}

export function controls(page: Page): Promise<Control[]> {
  return page.locator(CONTROLS).evaluateAll((elements) =>
    elements.flatMap((element, index): Control[] => {
      // A primary button starts a change, and a name that is typed to confirm only enables one.
      // What is typed into a private field is meant to be in no link.
      // A menu's links all lead to other pages, and are followed without opening it.
      const isInReach = element.checkVisibility() || element.matches(".menu a");
      if (!isInReach || element.matches(":disabled, [popovertarget], button.primary, [readonly], label:has(strong) input, .private input, .private textarea")) return [];
      const types = [["a", "link"], ["button", "button"], ["[type=checkbox]", "checkbox"], ["select", "select"], ["[role=combobox]", "finder"]] as const;
      const type = types.find(([selector]) => element.matches(selector))?.[1] ?? "text";
      const href = element.getAttribute("href") ?? "";
      const [here, there] = [new URLSearchParams(location.search), new URLSearchParams(href)];
      const changed = [...new Set([...here.keys(), ...there.keys()])].filter((name) => here.get(name) !== there.get(name));
      if (type === "link" && changed.length === 0) return [];
      const label = element.getAttribute("aria-label") ?? (element as HTMLInputElement).labels?.[0]?.innerText.split(/[\n(]/)[0];
      const name = type === "link" ? changed.sort().join("+") : (label ?? (element.className || element.textContent));
      const values = element instanceof HTMLSelectElement ? [...element.options].filter((option) => !option.selected).map((option) => option.value) : [element.getAttribute("placeholder") ?? ""];
      return [{ index, type, group: `${type} ${name}`, href, values }];
    }),
  );
}
