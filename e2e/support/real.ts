// Adds the real cluster, with a tenant of its own for each test.
import { test as base } from "./fixtures.ts";
import { Pulsar } from "./pulsar.ts";

export const test = base.extend<{ pulsar: Pulsar }>({
  pulsar: async ({}, use) => {
    const pulsar = new Pulsar();
    await use(pulsar);
    await pulsar.cleanUp();
  },
});
