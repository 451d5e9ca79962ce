// What every browser test gets: servers that stop with it, and a page that must log no error.
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { start, type Server } from "./binary.ts";

export type View = Record<string, string>;

interface Fixtures {
  /** Starts a command of the binary for this test. */
  launch: (...command: string[]) => Promise<Server>;
  /** Serves `listener` on loopback for this test, and gives its URL. */
  host: (listener: RequestListener) => Promise<string>;
  /** Writes a file for this test, and gives its path. */
  file: (name: string, content: string) => string;
  /** Opens a view of a demo that no test changes. */
  openDemo: (view?: View) => Promise<void>;
}

export const test = base.extend<Fixtures, { demo: Server }>({
  demo: [
    async ({}, use) => {
      const demo = await start("demo", "--no-open");
      await use(demo);
      await demo.stop();
    },
    { scope: "worker" },
  ],
  openDemo: async ({ page, demo }, use) => use((view) => open(page, demo, view)),
  file: async ({}, use, info) => {
    await use((name, content) => {
      writeFileSync(info.outputPath(name), content);
      return info.outputPath(name);
    });
  },
  launch: async ({}, use) => {
    const servers: Server[] = [];
    await use(async (...command) => {
      const server = await start(...command);
      servers.push(server);
      return server;
    });
    await Promise.all(servers.map((server) => server.stop()));
  },
  host: async ({}, use) => {
    const servers: ReturnType<typeof createServer>[] = [];
    await use(async (listener) => {
      const server = createServer(listener).listen(0, "127.0.0.1");
      servers.push(server);
      await once(server, "listening");
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    });
    servers.forEach((server) => server.close().closeAllConnections());
  },
  page: async ({ page }, use) => {
    const errors = errorsOf(page);
    await use(page);
    expect(errors).toEqual([]);
  },
});

/**
 * The errors that a page logs from now on, such as panics and breaches of the content security policy.
 * A refused request is logged too, but the page is meant to handle those.
 */
export function errorsOf(page: Page): string[] {
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) errors.push(message.text());
  });
  return errors;
}

export async function open(page: Page, server: { url: string }, view: View = {}): Promise<void> {
  await page.goto(`${server.url}?${new URLSearchParams(view).toString()}`);
}

export async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Access token").fill(token);
  await page.getByRole("button", { name: "Sign in with the token" }).click();
}

/** Fills in a task's form, types the name if one is asked for, and presses its button. */
export async function perform(page: Page, fields: View, name?: string): Promise<void> {
  for (const [label, value] of Object.entries(fields)) await page.getByRole("textbox", { name: label, exact: true }).fill(value);
  if (name !== undefined) await page.getByLabel(/to confirm$/).fill(name);
  await page.getByRole("region", { name: "What would happen" }).locator("button.primary").click();
}

/** Follows a link in the page's menu. */
export async function choose(page: Page, name: string): Promise<void> {
  await page.getByRole("button", { name: "More", exact: true }).click();
  await page.getByRole("group", { name: "More" }).getByRole("link", { name, exact: true }).click();
}

export function tile(page: Page, key: string): Locator {
  return page.locator(`.tile[data-key="${key}"]`);
}

export function policy(page: Page, key: string): Locator {
  return page.locator(`.policy[data-key="${key}"]`);
}

/** The text of each cell of a table's body. */
export function cells(table: Locator): Promise<string[][]> {
  return table
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
}

/** The owner that the map shows for each bundle, by `namespace/range`; empty if it has none. */
export async function drawnOwners(page: Page): Promise<Record<string, string>> {
  const entries = await page
    .locator(".strip .tile")
    .evaluateAll((tiles: HTMLElement[]) => tiles.map(({ dataset }) => [dataset.key ?? "", dataset.broker ?? ""] as const));
  return Object.fromEntries(entries);
}

export { expect };
