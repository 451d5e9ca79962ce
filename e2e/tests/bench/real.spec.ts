import { report, timed } from "../../support/figures.ts";
import { test } from "../../support/real.ts";

test("explaining one topic", async ({ pulsar }) => {
  const topic = `${await pulsar.namespace(4)}/orders`;
  await pulsar.send("PUT", `persistent/${topic}`);
  const { ours, bare, requests } = timed("time_explain", pulsar.url, topic);
  const measured = `${(ours / bare).toFixed(2)}× (${(ours * 1000).toFixed(0)} ms against ${(bare * 1000).toFixed(0)} ms, ${requests} requests)`;
  report("Explaining one topic on real Pulsar", measured, "1.5× a bare client", ours <= 1.5 * bare);
});
