import { percentile, report, timed } from "../../support/figures.ts";
import { expect, open } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("explaining one topic", async ({ page, launch, pulsar }) => {
  const topic = `${await pulsar.namespace(4)}/orders`;
  await pulsar.send("PUT", `persistent/${topic}`);
  const { ours, bare, requests } = timed("time_explain", pulsar.url, topic);
  const measured = `${(ours / bare).toFixed(2)}× (${(ours * 1000).toFixed(0)} ms against ${(bare * 1000).toFixed(0)} ms, ${requests} requests)`;
  report("Explaining one topic on real Pulsar", measured, "1.5× a bare client", ours <= 1.5 * bare);

  await open(page, await launch("serve", ...pulsar.options()), { page: "topic", topic });
  const times = [];
  for (let round = 0; round < 15; round++) {
    await expect(page.getByText(/^Read \d+ s ago/)).toBeVisible();
    const again = (button) =>
      new Promise((resolve) => {
        const start = performance.now();
        const look = () => (button.isConnected ? requestAnimationFrame(look) : resolve(performance.now() - start));
        button.click();
        look();
      });
    times.push(await page.getByRole("button", { name: "Read again" }).evaluate(again));
  }
  report("The same in the browser, through the gateway, until it is drawn", `${percentile(times, 0.5).toFixed(0)} ms`, "none");
});
