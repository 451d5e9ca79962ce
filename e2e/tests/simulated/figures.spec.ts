import { expect, test } from "../../support/fixtures.ts";

test("the top bar gives the age of the figures, and a ranking says what it lacks", async ({ page, openDemo }) => {
  await openDemo({ page: "topics", sort: "backlog" });
  await expect(page.locator("#freshness")).toContainText(/brokers answered · \d+ s ago · figures up to \d+ s old/);
  await expect(page.getByRole("note").filter({ hasText: "This ranking is incomplete." })).toContainText(/It lacks \d+ topics or partitions/);
});
