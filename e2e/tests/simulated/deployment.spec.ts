// Follows docs/deployment.md: its two files are used as they stand, but for addresses and paths.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { createToken, freePort } from "../../support/binary.ts";
import { expect, perform, test } from "../../support/fixtures.ts";
import { CLIENT_SECRET, signInAs, startProvider } from "../../support/provider.ts";

test.use({ ignoreHTTPSErrors: true });

function block(language, replacements) {
  const text = new RegExp("```" + language + "\n([^`]*)```").exec(readFileSync("../docs/deployment.md", "utf8"))[1];
  return Object.entries(replacements).reduce((all, [old, own]) => (expect(all).toContain(old), all.replaceAll(old, own)), text);
}

test("two gateways behind nginx share a sign-in under a sub-path, and one can stop", async ({ page, launch, host, file, request }) => {
  test.skip(!process.env.CI && Boolean(spawnSync("nginx", ["-v"]).error), "nginx is not installed");
  const [front, brokers] = [`127.0.0.1:${await freePort()}`, await launch("simulate")];
  const issuer = await startProvider(host, `https://${front}/pulsar/`);
  const folder = dirname(file("oidc.secret", CLIENT_SECRET));
  file("cookie.secret", execFileSync("openssl", ["rand", "-base64", "32"], { encoding: "utf8" }));
  file("pulsar.token", "any");
  execFileSync("openssl", "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout site.key -out site.pem".split(" "), { cwd: folder, stdio: "ignore" });
  const { token, table } = createToken("prometheus");
  const settings = block("toml", { "ops.example.com": front, "https://login.example.com": issuer, "https://pulsar.example.com:8443": brokers.url, "/var/log/pulsarscope": folder });
  const config = file("pulsarscope.toml", settings + table);
  const gateways = [await launch("serve", "--config", config), await launch("serve", "--config", config)];

  const [first, second] = gateways.map(({ url }) => new URL(url).host);
  const site = block("nginx", { "10.0.0.11:8650": first, "10.0.0.12:8650": second, "listen 443": `listen ${front}`, "/etc/nginx/tls": folder });
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder}/${kind};`).join(" ");
  const nginx = spawn("nginx", ["-e", "stderr", "-c", file("nginx.conf", `daemon off; master_process off; pid ${folder}/nginx.pid; events {} http { access_log off; ${temporary} ${site} }`)]);
  try {
    await expect(async () => expect((await request.get(`https://${front}/pulsar/healthz`)).ok()).toBe(true)).toPass();
    await page.goto(`https://${front}/pulsar/?page=task&task=create-tenant`);
    await signInAs(page, "pulsar-admins");
    await perform(page, { Name: "first" });
    await expect(page.getByText("The tenant first is created.")).toBeVisible();
    expect((await page.context().cookies()).find(({ name }) => name === "pulsarscope-session")).toMatchObject({ secure: true, httpOnly: true, path: "/pulsar/" });

    const metrics = await Promise.all(gateways.map(async ({ url }) => (await request.get(`${url}metrics`, { headers: { authorization: `Bearer ${token}` } })).text()));
    await gateways[metrics.findIndex((text) => text.includes('kind="api"'))].stop();
    await page.getByRole("link", { name: "Tenants" }).click();
    await expect(page.getByRole("link", { name: "first" })).toBeVisible();
    await page.goto(`https://${front}/pulsar/?page=topic&tab=policies&topic=shop/search/requêtes populaires`);
    await expect(page.locator(".policy")).toHaveCount(46);
  } finally {
    nginx.kill();
    await once(nginx, "exit");
  }
});
