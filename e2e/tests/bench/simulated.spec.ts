import { readFileSync, readdirSync } from "node:fs";
import { setPriority } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync } from "node:zlib";
import { required } from "../../support/binary.ts";
import { coldLoad, percentile, report, scriptPerFrame, timed } from "../../support/figures.ts";
import { expect, open, test } from "../../support/fixtures.ts";

const SIZES = [
  [1000, 6],
  [100_000, 20],
  [1_000_000, 100],
];
const LOADS = 11;
const count = (number) => number.toLocaleString("en");
const ms = (time) => `${time.toFixed(time < 20 ? 1 : 0)} ms`;
const mb = (bytes) => `${(bytes / 1e6).toFixed(bytes < 2e7 ? 1 : 0)} MB`;
const ask = async (gateway, question) => (await fetch(`${gateway.url}api/v1/${question}`)).json();

test("taking in topic figures", () => {
  const [small, large] = SIZES.slice(1).map(([topics, brokers]) => timed("time_intake", String(brokers), String(topics)));
  const measured = `${(large.intake / large.skipping).toFixed(2)}× (${large.intake.toFixed(1)} s for ${mb(large.bytes)}, ${count(Math.round(large.bytes / large.loaded))} bytes a loaded topic)`;
  report("Taking in the figures of 1,000,000 topics", measured, "2× skipping them", large.intake <= 2 * large.skipping);
  report("The same against 100,000 topics", `${(large.intake / small.intake).toFixed(1)}×`, "12×", large.intake <= 12 * small.intake);
});

function yardstick() {
  const folder = required("PULSARSCOPE_BENCH");
  const page = '<!doctype html><link rel="preload" href="one_page_bg.wasm" as="fetch" crossorigin><script type="module">import start from "./one_page.js"; start();</script><body>';
  const files = {
    "/": ["text/html", page],
    "/names.json": ["application/json", '["a"]'],
    "/one_page.js": ["text/javascript", readFileSync(join(folder, "one_page.js"))],
    "/one_page_bg.wasm": ["application/wasm", readFileSync(join(folder, "one_page_bg.wasm"))],
  };
  const packed = Object.fromEntries(Object.entries(files).map(([path, [type, body]]) => [path, [type, brotliCompressSync(body)]]));
  return ({ url }, response) => response.writeHead(200, { "content-type": packed[url]?.[0] ?? "text/plain", "content-encoding": "br" }).end(packed[url]?.[1]);
}

/** Starts a gateway, and returns once it has every broker's figures. */
async function warm(launch, topics, brokers, ...options) {
  const cluster = await launch("simulate", "--topics", String(topics), "--brokers", String(brokers));
  // Real brokers have machines of their own.
  for (const thread of readdirSync(`/proc/${cluster.pid}/task`)) setPriority(Number(thread), 19);
  const [start, gateway] = [performance.now(), await launch("serve", "--admin-url", cluster.url, ...options)];
  const reported = async () => (await ask(gateway, "picture")).data.map.brokers.filter(({ load }) => load).length;
  const [atFirst, firstMap] = [await reported(), performance.now() - start];
  await expect.poll(reported, { intervals: [250] }).toBe(brokers);
  if (topics === 1_000_000) {
    const measured = `after ${(firstMap / 1000).toFixed(1)} s, with ${atFirst} of ${brokers} brokers' figures; all after ${((performance.now() - start) / 1000).toFixed(0)} s`;
    report("First map after the gateway starts, 1,000,000 topics", measured, "does not wait for them", atFirst < brokers);
  }
  return { gateway, stop: async () => [await gateway.stop(), await cluster.stop()] };
}

/** With viewers who ask every 2 s, over one whole cycle of topic figures. */
async function requestsOver(gateway, seconds, viewers) {
  const sent = async () => Number(/broker_requests_total\S* (\d+)/.exec(await (await fetch(`${gateway.url}metrics`)).text())[1]);
  const [before, end] = [await sent(), Date.now() + seconds * 1000];
  const viewer = async (_, index) => {
    await sleep((index * 2000) / viewers);
    while (Date.now() < end) await Promise.all([ask(gateway, ["picture", "screen/topics?sort=backlog", "screen/namespaces"][index % 3]), sleep(2000)]);
  };
  await Promise.all([...Array.from({ length: viewers }, viewer), sleep(seconds * 1000)]);
  return (await sent()) - before;
}

async function requests(gateway, brokers) {
  const { allNamespaces } = (await ask(gateway, "picture")).data;
  const tenants = (await (await fetch(`${gateway.url}admin/v2/tenants`)).json()).length;
  const [one, fifty] = [await requestsOver(gateway, 60, 1), await requestsOver(gateway, 60, 50)];
  // Questions about single bundles, the calls for each broker, and those for each namespace.
  const allowed = 60 * 50 + 30 * (3 * brokers + 3) + 2 * (3 * allNamespaces + tenants);
  await sleep(10_000);
  const none = await requestsOver(gateway, 10, 0);
  report("Requests to brokers in a minute, 100,000 topics: 1, 50 and no viewers, with `--no-history`", `${count(one)}, ${count(fifty)} and ${none}`, `${count(allowed)}, the same, and none`, fifty <= allowed && fifty <= one * 1.1 && none === 0);
}

/** How long each answer takes for viewers who come at any moment, ask every 2 s, and go through four pages. */
async function answerTimes(gateway, viewers) {
  const [times, end] = [[], Date.now() + 60_000];
  const pages = ["picture", "screen/topics?sort=backlog", "screen/namespaces", "screen/overview"];
  const viewer = async (_, index) => {
    await sleep(Math.random() * 2000);
    for (let round = index; Date.now() < end; round++) {
      const start = performance.now();
      const answer = fetch(`${gateway.url}api/v1/${pages[round % pages.length]}`).then(async (reply) => {
        await reply.arrayBuffer();
        times.push(performance.now() - start);
        return reply.status;
      });
      if ((await Promise.all([answer, sleep(2000)]))[0] !== 200) throw new Error("a viewer got no page");
    }
  };
  await Promise.all(Array.from({ length: viewers }, viewer));
  return percentile(times, 0.95);
}

async function manyViewers(gateway) {
  await ask(gateway, "screen/overview");
  const [one, many] = [await answerTimes(gateway, 1), await answerTimes(gateway, 200)];
  report("200 viewers at once, 100,000 topics, 95th percentile", `${(many / one).toFixed(1)}× (${ms(many)} against ${ms(one)})`, "2× one viewer", many <= 2 * one);
}

const LISTS = {
  topics: ["1,000,000 topics", ["Throughput", "Throughput", "Backlog", "Storage", "Clients", "Topic", "Topic", "Published"]],
  subscriptions: ["their subscriptions", ["Backlog", "Backlog", "Trend", "Delivered", "Consumers", "Topic", "Topic", "Backlog"]],
};

async function keyToRows(list, page, gateway) {
  const [label, columns] = LISTS[list];
  await page.addInitScript(() => {
    const read = Response.prototype.arrayBuffer;
    for (const type of ["keydown", "click", "scroll"]) addEventListener(type, ({ timeStamp }) => (window.began ??= timeStamp), true);
    Response.prototype.arrayBuffer = async function () {
      const bytes = await read.call(this);
      const isNews = new URL(this.url).search.replace(/&memory=[^&]*/, "") === location.search && location.search !== window.shown;
      if (isNews) requestAnimationFrame(() => setTimeout(() => ((window.shown = location.search), (window.took = performance.now() - window.began))));
      return bytes;
    };
  });
  await open(page, gateway, { page: list });
  await expect(page.locator("tbody tr")).toHaveCount(50);
  const times = { search: [], sort: [], page: [] };
  const time = async (kind, act) => {
    await sleep(150);
    await page.evaluate(() => (window.began = window.took = undefined));
    await act();
    await sleep(250);
    times[kind].push(await (await page.waitForFunction(() => window.took)).jsonValue());
  };
  for (let round = 0; round < 3; round++) {
    await page.getByLabel(`Filter ${list}`).focus();
    const typed = ["vehicle-1234", "region-31 77", "le-0"][round];
    for (const key of [...typed, ...Array(typed.length).fill("Backspace")]) await time("search", () => page.keyboard.press(key));
    for (const name of columns) {
      const { x, y } = await page.locator("thead").getByRole("link", { name: new RegExp(`^${name}`) }).boundingBox();
      await time("sort", () => page.mouse.click(x + 4, y + 4));
    }
    for (const share of [0.001, 0.002, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 0]) await time("page", () => page.locator(".windowed").evaluate((frame, share) => frame.scrollTo(0, frame.scrollHeight * share), share));
  }
  const slow = Object.entries(times).map(([kind, all]) => [kind, percentile(all, 0.95)]);
  report(`From key to rows, ${label}, 95th percentile`, slow.map(([kind, time]) => `${kind} ${ms(time)}`).join(", "), "50 ms", slow.every(([, time]) => time <= 50));
}

async function frames(browser, page, gateway) {
  const all = [];
  for (const view of ["", "brokers"]) {
    await open(page, gateway, { view });
    await expect(page.locator(".tiles .tile").first()).toBeVisible();
    const [map, panel] = [await page.locator(".strips, .treemap").boundingBox(), await page.locator(".brokers").boundingBox()];
    const work = async () => {
      for (let step = 0; step < 12; step++) {
        await page.mouse.move(map.x + 250 + step * 30, map.y + 100, { steps: 4 });
        // Pointing at a broker singles it out. Selecting it zooms in, and selecting it again zooms out.
        await page.mouse.move(panel.x + 60, panel.y + 13 + 26 * (step % 8));
        for (const act of [() => {}, () => page.mouse.down().then(() => page.mouse.up()), () => page.keyboard.press("Escape")]) await Promise.all([act(), sleep(250)]);
      }
    };
    await work();
    all.push(...(await scriptPerFrame(browser, page, work)));
    await page.screenshot({ path: join(required("PULSARSCOPE_BENCH"), `map-${view || "namespaces"}.png`) });
  }
  const worst = percentile(all, 1);
  report("Script per frame in hover, zoom and refresh, 10,000 bundles", `${ms(percentile(all, 0.95))} at the 95th percentile, ${ms(worst)} at most`, "8 ms", worst <= 8);
}

async function memory(page, gateway) {
  await page.addInitScript(() => {
    const instantiate = WebAssembly.instantiateStreaming;
    WebAssembly.instantiateStreaming = async (...given) => {
      const made = await instantiate(...given);
      // Pages that load later share the first module's memory.
      window.app ??= made;
      return made;
    };
  });
  await open(page, gateway, { page: "ownership" });
  const devtools = await page.context().newCDPSession(page);
  const used = async () => {
    // The panel of brokers fills over some frames, and every sample is of the whole page.
    await expect(page.locator(".brokers li")).toHaveCount(100);
    for (let pass = 0; pass < 3; pass++) await devtools.send("HeapProfiler.collectGarbage");
    const { usedSize, embedderHeapUsedSize } = await devtools.send("Runtime.getHeapUsage");
    return usedSize + embedderHeapUsedSize + (await page.evaluate(() => window.app.instance.exports.memory.buffer.byteLength));
  };
  const views = ["?page=ownership", "?page=topics", "?view=brokers", "?page=topic&topic=shop/orders/paid&tab=partitions", "?page=namespaces"];
  const samples = [];
  for (let round = 1; round <= 500; round++) {
    await page.evaluate(async (view) => {
      const until = async (holds) => {
        do await new Promise(requestAnimationFrame);
        while (!holds());
      };
      history.replaceState(null, "", view);
      dispatchEvent(new PopStateEvent("popstate"));
      await until(() => document.querySelector("main .tile, main tbody tr"));
      performance.clearResourceTimings();
      dispatchEvent(new Event("visibilitychange"));
      await until(() => performance.getEntriesByType("resource").length);
    }, views[round % views.length]);
    if (round % 100 === 0) samples.push(await used());
  }
  const [early, late] = [samples[1], samples.at(-1)];
  report("Browser memory, 1,000,000 topics, after each 100 of 500 page changes with a refresh", samples.map(mb).join(", "), "100 MB, and within 10% from the 200th on", Math.max(...samples) <= 100e6 && late <= early * 1.1);
}

async function duringExport(gateway) {
  const times = [];
  let rows;
  const file = fetch(`${gateway.url}api/v1/export/topics?format=csv&sort=backlog`).then(async (reply) => (await reply.text()).split("\n").length - 2);
  file.then((counted) => (rows = counted));
  while (rows === undefined) {
    const start = performance.now();
    await ask(gateway, "screen/topics");
    times.push(performance.now() - start);
    await sleep(100);
  }
  const worst = percentile(times, 1);
  report(`A list during an export of ${count(rows)} topics`, `${ms(percentile(times, 0.5))} at the median, ${ms(worst)} at most`, "1 s", worst <= 1000);
}

test("the gateway and the app", async ({ browser, context, launch, host }) => {
  const onePage = await host(yardstick());
  let smallLoad;
  for (const [topics, brokers] of SIZES) {
    const { gateway, stop } = await warm(launch, topics, brokers, ...(topics === 100_000 ? ["--no-history"] : []));
    const [ours, least] = [[], []];
    for (let round = 0; round < LOADS && topics !== 100_000; round++) {
      ours.push(await coldLoad(browser, `${gateway.url}?page=ownership`, ".strip .tile"));
      if (topics === 1000) least.push(await coldLoad(browser, onePage, "h1"));
    }
    const load = percentile(ours, 0.5);
    if (topics === 1000) {
      const page = await context.newPage();
      const sizes = [];
      page.on("response", (response) => response.url().includes("/api/") || sizes.push(Number(response.headers()["content-length"])));
      await open(page, gateway, { page: "ownership" });
      await expect(page.locator(".strip").first()).toBeVisible();
      await page.close();
      const [size, first] = [sizes.reduce((sum, size) => sum + size), percentile(least, 0.5)];
      report("The embedded app, as served with Brotli", `${Math.round(size / 1000)} KB`, "300 KB", size <= 300_000);
      report("Cold load to a drawn map, 1,000 topics", `${(load / first).toFixed(1)}× (${ms(load)} against ${ms(first)})`, "2× a one-page app", load <= 2 * first);
      smallLoad = load;
    } else if (topics === 100_000) {
      await requests(gateway, brokers);
    } else {
      report("The same at 1,000,000 topics", `${(load / smallLoad).toFixed(1)}× (${ms(load)})`, "2× that at 1,000", load <= 2 * smallLoad);
      for (const measure of [keyToRows.bind(null, "topics"), frames.bind(null, browser), memory, keyToRows.bind(null, "subscriptions")]) {
        const page = await context.newPage();
        await measure(page, gateway);
        await page.close();
      }
    }
    const reportPeak = (when, allowed) => {
      const peak = 1024 * /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${gateway.pid}/status`, "utf8"))[1];
      report(`The gateway's peak memory, ${when}`, mb(peak), mb(allowed), peak <= allowed);
    };
    reportPeak(`${count(topics)} topics`, Math.min(50e6 + 500 * topics, 400e6));
    if (topics === 100_000) await manyViewers(gateway);
    if (topics === 1_000_000) {
      await duringExport(gateway);
      reportPeak("with that export", 400e6);
    }
    await stop();
  }
});
