// Collects the benchmark's figures, and measures in the browser.
import type { Browser, Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { required } from "./binary.ts";

export function report(figure: string, measured: string, target: string, met?: boolean): void {
  const row = `| ${figure} | ${measured} | ${target} | ${met === undefined ? "" : met ? "met" : "**missed**"} |`;
  console.log(row);
  appendFileSync(join(required("PULSARSCOPE_BENCH"), "figures.md"), `${row}\n`);
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

/** Runs one of the command line's example programs, which prints JSON. */
export function timed(program: string, ...words: string[]): Record<string, number> {
  return JSON.parse(execFileSync(join(dirname(required("PULSARSCOPE_BINARY")), "examples", program), words, { encoding: "utf8" })) as Record<string, number>;
}

/** Milliseconds from the start of a navigation, with nothing cached, until the frame that has `selector` is done. */
export async function coldLoad(browser: Browser, url: string, selector: string): Promise<number> {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.addInitScript(`window.drawn = new Promise((resolve) => {
    const look = () => (document.querySelector(${JSON.stringify(selector)}) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look));
    look();
  });`);
  await page.goto(url, { waitUntil: "commit" });
  const time = await page.evaluate<number>("window.drawn");
  await page.close();
  return time;
}

interface TraceEvent {
  name: string;
  ts: number;
  dur?: number;
  tdur?: number;
}

/** The milliseconds of CPU that scripts took in each frame that ran any, during `work`. */
export async function scriptPerFrame(browser: Browser, page: Page, work: () => Promise<void>): Promise<number[]> {
  await browser.startTracing(page, { categories: ["devtools.timeline", "v8.execute"] });
  await work();
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString()) as { traceEvents: TraceEvent[] };
  const frames = new Map<number, number>();
  let end = 0;
  for (const { name, ts, dur = 0, tdur = dur } of traceEvents.toSorted((a, b) => a.ts - b.ts)) {
    if (!["FunctionCall", "RunMicrotasks"].includes(name) || ts < end) continue;
    const frame = Math.floor(ts / 16_667);
    end = ts + dur;
    frames.set(frame, (frames.get(frame) ?? 0) + tdur / 1000);
  }
  return [...frames.values()].filter((time) => time > 0.3);
}
