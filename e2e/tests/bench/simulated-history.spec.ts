import { readFileSync, readdirSync, rmSync } from "node:fs";
import { setPriority } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, report, timed } from "../../support/figures.ts";
import { expect, open, test } from "../../support/fixtures.ts";

const BROKERS = 100;
const SECONDS = 120;
const ask = async (gateway, question) => (await fetch(`${gateway.url}api/v1/${question}`)).json();
const metric = async (gateway, name) => Number(new RegExp(`^pulsarscope_${name}\\S* (\\S+)`, "m").exec(await (await fetch(`${gateway.url}metrics`)).text())[1]);
const cpu = ({ pid }) => readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).reduce((sum, ticks) => sum + ticks / 100, 0);
const peak = ({ pid }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;

async function warm(gateway) {
  const reported = async () => (await ask(gateway, "picture")).data.map.brokers.filter(({ load }) => load).length;
  await expect.poll(reported, { intervals: [250] }).toBe(BROKERS);
  return gateway;
}

/** What a gateway uses in some whole minutes, with one viewer of the map or none. */
async function used(gateway, seconds, isWatched) {
  const counters = async () => [cpu(gateway), await metric(gateway, "history_seconds_total"), await metric(gateway, "broker_requests_total")];
  const [before, end] = [await counters(), Date.now() + seconds * 1000];
  while (Date.now() < end) await Promise.all([isWatched && ask(gateway, "picture"), sleep(2000)]);
  return (await counters()).map((after, index) => after - before[index]);
}

/** Milliseconds from each input until the frame after the answer to its view. */
async function clicks(page, question, acts) {
  const times = [];
  for (const act of acts) {
    await sleep(200);
    await page.evaluate((question) => Object.assign(window, { question, began: undefined, took: undefined, left: location.search }), question);
    await act();
    times.push(await (await page.waitForFunction(() => window.took)).jsonValue());
  }
  return times;
}

test("history at 1,000,000 topics", async ({ page, launch, file }, info) => {
  const cluster = await launch("simulate", "--topics", "1000000", "--brokers", String(BROKERS));
  for (const thread of readdirSync(`/proc/${cluster.pid}/task`)) setPriority(Number(thread), 19);
  const folder = info.outputPath("history");
  const serve = async (...more) => warm(await launch("serve", "--admin-url", cluster.url, "--config", file("a.toml", `[history]\nfolder = "${folder}"`), ...more));

  const without = await serve("--no-history");
  const [[plain], least] = [await used(without, SECONDS, true), peak(without)];
  await without.stop();
  const recording = await serve();
  const [[all, recorded], most] = [await used(recording, SECONDS, true), peak(recording)];
  const share = (part, whole) => `${((100 * part) / whole).toFixed(0)}%`;
  report("Recording's own time, against the gateway's other CPU, 1,000,000 topics and one viewer", `${share(recorded, all - recorded)} (${recorded.toFixed(2)} s of ${all.toFixed(1)} s)`, "10%", recorded <= 0.1 * (all - recorded));
  report("CPU and peak memory with history, against `--no-history`", `${share(all, plain)} and ${share(most, least)}`, "110% each", all <= 1.1 * plain && most <= 1.1 * least);
  await sleep(10_000);
  const [unwatched, , requests] = await used(recording, 60, false);
  report("A minute with no viewer, 1,000,000 topics", `${requests.toLocaleString("en")} requests and ${unwatched.toFixed(1)} s of CPU`, "");
  await recording.stop();

  const { bytes } = timed("fill_history", join(folder, readdirSync(folder).find((name) => name.endsWith(".sqlite"))));
  report("Thirty days of history, 1,000,000 topics", `${(bytes / 1e6).toFixed(0)} MB`, "1 GB", bytes <= 1e9);

  await page.addInitScript(() => {
    const read = Response.prototype.arrayBuffer;
    for (const type of ["keydown", "click"]) addEventListener(type, ({ timeStamp }) => (window.began ??= timeStamp), true);
    const view = (search) => ["from", "at"].map((name) => new URLSearchParams(search).get(name)).join();
    Response.prototype.arrayBuffer = async function () {
      const [bytes, url] = [await read.call(this), new URL(this.url)];
      const isNews = url.pathname.endsWith(window.question) && view(url.search) === view(location.search) && view(url.search) !== view(window.left);
      // A refresh's frame can end after the next input has been prepared.
      const { left } = window;
      if (isNews) requestAnimationFrame(() => setTimeout(() => left === window.left && (window.took ??= performance.now() - window.began)));
      return bytes;
    };
  });
  const [gateway, charts] = [await serve(), []];
  const pages = { overview: {}, timeline: {}, "namespace-traffic": { page: "namespace", namespace: "shop/orders", tab: "traffic" }, "topic-traffic": { page: "topic", topic: "shop/orders/paid", tab: "traffic" } };
  for (const [name, view] of Object.entries(pages)) {
    await open(page, gateway, { page: name, ...view });
    await expect(page.locator(".plot").first()).toBeVisible();
    const ranges = ["6 h", "24 h", "7 d", "30 d", "1 h"].map((range) => () => page.getByRole("link", { name: range, exact: true }).click());
    charts.push(...(await clicks(page, name, [...ranges, ...ranges])));
  }
  await open(page, gateway, { page: "ownership", at: "1h ago" });
  await expect(page.locator(".strip .tile").first()).toBeVisible();
  const maps = await clicks(page, "picture", ["Home", ...Array(9).fill("PageUp"), ...Array(10).fill("ArrowRight")].map((key) => () => page.getByRole("slider").press(key)));
  const [chart, map] = [charts, maps].map((times) => percentile(times, 1));
  const told = (times) => `${percentile(times, 0.5).toFixed(0)} ms at the median, ${percentile(times, 1).toFixed(0)} ms at most`;
  report("From click to charts, and to a past map, with those thirty days", `${told(charts)}; ${told(maps)}`, "200 ms", chart <= 200 && map <= 200);
  await gateway.stop();
  rmSync(folder, { recursive: true });
});
