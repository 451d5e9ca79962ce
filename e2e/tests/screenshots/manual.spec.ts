import { expect, test } from "../../support/fixtures.ts";

const shots = [
  ["ownership", "light", { pin: "persistent://shop/orders/created" }, ".pin"],
  ["treemap", "dark", { view: "brokers" }, ".treemap .tile"],
  ["drain", "light", { page: "plan", action: "drain", broker: "broker-2.us-east.example:8080" }, ".pair"],
  ["policies", "light", { page: "topic", topic: "persistent://shop/orders/created", show: "overridden", open: "dispatch-rate" }, ".levels"],
];

for (const [name, colorScheme, view, drawn] of shots) {
  test(name, async ({ page, openDemo }) => {
    await page.emulateMedia({ colorScheme });
    await openDemo(view);
    await expect(page.locator(drawn).first()).toBeVisible();
    // The traffic figures follow the first map.
    await page.waitForTimeout(3000);
    await page.screenshot({ path: `../docs/images/${name}.png` });
  });
}
