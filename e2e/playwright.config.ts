import { defineConfig } from "@playwright/test";
import { basename, dirname } from "node:path";

const cluster = process.env.PULSARSCOPE_TEST_CLUSTER;
// A run empties its folder, and those on real Pulsar go on side by side.
const outputDir = `test-results/${cluster ? basename(dirname(cluster)) : "simulated"}`;

export default defineConfig({
  outputDir,
  // Much of a test on the simulator is waiting. Those on real Pulsar share one cluster.
  workers: 3,
  reporter: "list",
  forbidOnly: Boolean(process.env.CI),
  timeout: 60_000,
  expect: { timeout: 20_000 },
  use: {
    actionTimeout: 90_000,
    viewport: { width: 1360, height: 860 },
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.PULSARSCOPE_BROWSER },
  },
  projects: [
    // It is by far the longest, so it begins first.
    { name: "walking", testDir: "tests/simulated", testMatch: "walking.spec.ts" },
    { name: "simulated", testDir: "tests/simulated", testIgnore: "walking.spec.ts", fullyParallel: true },
    // Brokers renew their topic reports once a minute.
    { name: "real", testDir: "tests/real", workers: 1, timeout: 300_000, expect: { timeout: 90_000 } },
    { name: "looking", testDir: "tests/looking", outputDir: `${outputDir}-looking`, workers: 1, timeout: 1_800_000, expect: { timeout: 60_000 } },
    { name: "functions", testDir: "tests/functions", outputDir: `${outputDir}-functions`, workers: 1, timeout: 900_000, expect: { timeout: 90_000 } },
    { name: "history", testDir: "tests/history", timeout: 1_800_000, expect: { timeout: 20_000 } },
    { name: "bench", testDir: "tests/bench", workers: 1, timeout: 1_200_000, expect: { timeout: 180_000 } },
    { name: "soak", testDir: "tests/soak", timeout: 0 },
    { name: "screenshots", testDir: "tests/screenshots" },
  ],
});
