// One browser tab that is used, and one that only loads the first one's URL.
import { expect, type Page } from "@playwright/test";
import { createHash } from "node:crypto";
import { CONTROLS, look, type Control } from "./page.ts";

/** How often two idle pages are compared, a tenth of a second apart, before a difference counts. */
const PATIENCE = 25;

export class Walker {
  /** What was done, for the report of a difference. */
  readonly steps: string[] = [];
  /** What a fresh load of each URL showed. */
  private readonly loads = new Map<string, string>();

  constructor(
    readonly page: Page,
    private readonly fresh: Page,
    private readonly seed: string,
    /** Names in the cluster, to type. */
    private readonly names: string[],
  ) {}

  /** A choice goes by the seed and its own subject, so a new control or page leaves the others as they were. */
  private rank(subject: string): string {
    return createHash("sha256").update(`${this.seed} ${subject}`).digest("hex");
  }

  shuffled<T>(items: Iterable<T>, subject: (item: T, index: number) => string): T[] {
    const ranked = [...items].map((item, index) => ({ item, rank: this.rank(subject(item, index)) }));
    return ranked.sort((a, b) => a.rank.localeCompare(b.rank)).map(({ item }) => item);
  }

  pick<T>(items: T[], occasion: string): T | undefined {
    return this.shuffled(items, (_, index) => `${occasion} ${index}`)[0];
  }

  /** Follows a link that was seen on some page, as if it were on this one. */
  async follow(href: string): Promise<void> {
    await this.page.evaluate((href) => {
      const link = Object.assign(document.createElement("a"), { href });
      document.body.append(link);
      link.click();
      link.remove();
    }, href);
    await this.compare(`follow ${href}`);
  }

  async back(): Promise<void> {
    await this.page.goBack();
    await this.compare("go back");
  }

  async use({ index, type, group, href, values }: Control, occasion: string): Promise<void> {
    const [element, before] = [this.page.locator(CONTROLS).nth(index), this.page.url()];
    const name = this.pick(this.names, occasion) ?? "";
    let value = href;
    if (type === "select") {
      value = this.pick(values, occasion) ?? (await element.inputValue());
      await element.selectOption({ value });
    } else if (type === "finder") {
      await element.fill((value = name));
      await element.press("Enter");
      await expect.poll(() => this.page.locator(".finder input").evaluateAll((fields: HTMLInputElement[]) => fields.map((field) => field.value).join(""))).toBe("");
    } else if (type === "text") {
      const namespace = name.split("/").slice(0, 2).join("/");
      const [example, typed] = [values[0] ?? "", await element.inputValue()];
      const fitting = example.startsWith("Filter") ? name.slice(-3) : example.includes("/topic") ? name : example.includes("/") ? namespace : example || "2";
      await element.fill((value = this.pick([fitting, fitting, "1", "no such thing"].filter((own) => own !== typed), occasion) ?? ""));
      await element.blur();
    } else {
      // A tile can be too small for the pointer to hit.
      await element.evaluate((own: HTMLElement) => own.click());
    }
    if (type === "button" && this.page.url() === before) {
      // What it did belongs to this visit of the page, and must be gone on the next.
      this.steps.push(`use ${group}`);
      await this.follow(before.includes("page=tenants") ? "?page=brokers" : "?page=tenants");
      return this.back();
    }
    await this.compare(`use ${group} ${value}`);
  }

  async compare(step: string): Promise<void> {
    this.steps.push(step);
    if (process.env.WALK_LOG) console.log(`${process.uptime().toFixed(1)} s: ${step}`);
    let [url, walked] = ["", ""];
    for (let looks = 0; looks < PATIENCE; looks++) {
      // An earlier load of the URL saves time. Only a new one can fail the test.
      const known = looks < 3 ? this.loads.get(this.page.url()) : undefined;
      url = this.page.url();
      const loaded = known ?? (await this.load(url));
      walked = await this.atRest(this.page);
      if (walked === loaded && url === this.page.url()) return;
      await this.page.waitForTimeout(100);
    }
    const report = `a fresh load of ${url} differs, after:\n  ${this.steps.slice(-6).join("\n  ")}\n`;
    expect.soft(walked, report).toBe(this.loads.get(url));
    await this.page.reload();
    await this.atRest(this.page);
  }

  private async load(url: string): Promise<string> {
    if (this.fresh.url() !== url) await this.fresh.goto(url);
    const shown = await this.atRest(this.fresh);
    this.loads.set(url, shown);
    return shown;
  }

  /** Waits until a tab is idle and shows the same twice, however long that takes on a busy machine. */
  private async atRest(tab: Page): Promise<string> {
    const deadline = Date.now() + 120_000;
    for (let last: string | undefined; Date.now() < deadline; ) {
      const shown = await look(tab);
      if (shown !== undefined && shown === last) return shown;
      last = shown;
    }
    throw new Error(`${tab.url()} never comes to rest, after: ${this.steps.at(-1)}`);
  }
}
