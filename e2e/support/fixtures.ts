// What every browser test gets: servers that stop with it, and a page that must log no error.
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { start, type Server } from "./binary.ts";

export type View = Record<string, string>;

interface Fixtures {
  /** Starts a command of the binary for this test. */
  launch: (...command: string[]) => Promise<Server>;
  /** Serves `listener` on loopback for this test, and gives its URL. */
  host: (listener: RequestListener) => Promise<string>;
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
    // Panics and breaches of the content security policy end up here. A refused request does too,
    // but the page is meant to handle those.
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) errors.push(message.text());
    });
    await use(page);
    expect(errors).toEqual([]);
  },
});

export async function open(page: Page, server: { url: string }, view: View = {}): Promise<void> {
  await page.goto(`${server.url}?${new URLSearchParams(view).toString()}`);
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
