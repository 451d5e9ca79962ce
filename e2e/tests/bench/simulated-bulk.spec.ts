import { percentile, report } from "../../support/figures.ts";
import { expect, open, test } from "../../support/fixtures.ts";

test("a bulk change of 10,000 topics", async ({ page, launch }) => {
  const gateway = await launch("demo", "--no-open", "--topics", "10000");
  const change = { "f.action": "set a policy", "f.policy": "max-consumers", "f.max-consumers.value": "77" };
  const [button, opened] = [page.getByRole("region", { name: "What would happen" }).locator("button.primary"), performance.now()];
  await open(page, gateway, { page: "bulk", "f.list": "topics", chosen: "all", ...change });
  await expect(button).toBeEnabled();
  const [preview, items] = [performance.now() - opened, /[\d,]+/.exec(await page.getByRole("heading", { level: 1 }).textContent())[0]];
  await page.evaluate(() => {
    window.drawnAt = [];
    const look = (time) => window.drawnAt.push(time) && requestAnimationFrame(look);
    requestAnimationFrame(look);
  });
  const [start, lists, result] = [performance.now(), [], page.locator(".notice", { hasText: /verified|Done for/ })];
  await button.click();
  while (!(await result.isVisible())) {
    const asked = performance.now();
    expect((await fetch(`${gateway.url}api/v1/screen/topics?page=topics`)).ok).toBe(true);
    lists.push(performance.now() - asked);
    await page.waitForTimeout(100);
  }
  const [took, gaps] = [performance.now() - start, await page.evaluate(() => window.drawnAt.slice(1).map((time, index) => time - window.drawnAt[index]))];
  const measured = `preview in ${(preview / 1000).toFixed(1)} s, done in ${(took / 1000).toFixed(0)} s; meanwhile a frame waits ${percentile(gaps, 1).toFixed(0)} ms and a list ${percentile(lists, 1).toFixed(0)} ms at most`;
  report(`Setting a policy on ${items} topics of the demo`, measured, "usable");
});
