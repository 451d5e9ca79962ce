import { createSign, generateKeyPairSync } from "node:crypto";
import { text } from "node:stream/consumers";
import { freePort } from "../../support/binary.ts";
import { expect, open, test } from "../../support/fixtures.ts";

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

function signed(claims) {
  const body = [{ alg: "RS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${body}.${createSign("RSA-SHA256").update(body).sign(privateKey, "base64url")}`;
}

/** A provider that signs everyone in at once, with the given habits. */
async function provider(host, { methods = ["client_secret_basic"], claims = {} }) {
  const issuer = await host(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const json = (status, body) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (pathname === "/keys") return json(200, { keys: [publicKey.export({ format: "jwk" })] });
    if (pathname === "/authorize") {
      const answer = new URLSearchParams({ code: searchParams.get("nonce"), state: searchParams.get("state") });
      return response.writeHead(302, { location: `${searchParams.get("redirect_uri")}?${answer}` }).end();
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(await text(request));
      if (!methods.includes(form.has("client_secret") ? "client_secret_post" : "client_secret_basic")) return json(401, { error: "invalid_client" });
      const now = Math.floor(Date.now() / 1000);
      const usual = { iss: issuer, aud: "console", sub: "account-1", iat: now, exp: now + 600, nonce: form.get("code"), groups: ["support"] };
      return json(200, { access_token: "a", token_type: "bearer", id_token: signed({ ...usual, ...claims }) });
    }
    json(200, {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      jwks_uri: `${issuer}/keys`,
      response_types_supported: ["code"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: ["RS256"],
      token_endpoint_auth_methods_supported: methods,
    });
  });
  return issuer;
}

const PROVIDERS = [
  ["takes the secret only in the form", { methods: ["client_secret_post"] }],
  ["names a second audience", { claims: { aud: ["console", "other"], azp: "console" } }],
  ["writes a time and a boolean as text", { claims: { updated_at: "2026-01-02T03:04:05.000Z", email_verified: "true" } }],
  ["issued the token to another client", { claims: { aud: ["console", "other"], azp: "other" } }, "its claim `azp` is not console"],
  ["does not say whom a shared token is for", { claims: { aud: ["console", "other"] } }, "its claim `azp` is not console"],
  ["sends a token for someone else alone", { claims: { aud: "other", azp: "console" } }, "invalid audiences"],
  ["sends a claim that cannot be read", { claims: { exp: "soon" } }, /gave no token: .*`soon` as UTC datetime/],
];

for (const [habit, habits, refusal] of PROVIDERS) {
  test(`a provider that ${habit} is ${refusal ? "refused, with the cause" : "accepted"}`, async ({ page, launch, host, file, demo }) => {
    const address = `127.0.0.1:${await freePort()}`;
    file("client.secret", "a-secret");
    const config = `[gateway]\npublic-url = "http://${address}"
[oidc]\nissuer-url = "${await provider(host, habits)}"\nclient-id = "console"\nclient-secret-file = "client.secret"
[[groups]]\nname = "support"\nrole = "viewer"\n`;
    await open(page, await launch("serve", "--admin-url", demo.url, "--config", file("c.toml", config), "--listen", address), { page: "tenants" });
    await page.getByRole("link", { name: "Sign in with your account" }).click();
    if (refusal) await expect(page.getByRole("alert")).toContainText(refusal, { ignoreCase: true });
    else await expect(page.locator(".account")).toContainText("account-1");
  });
}
