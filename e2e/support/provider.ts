// An OpenID provider, whose development form signs in any name. The name is also the group.
import type { Page } from "@playwright/test";
import { generateKeyPairSync } from "node:crypto";
import type { RequestListener } from "node:http";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "test-client-secret";

/** Gives the issuer's URL. */
export async function startProvider(host: (listener: RequestListener) => Promise<string>, publicUrl: string): Promise<string> {
  let listener: RequestListener = () => {};
  const issuer = await host((request, response) => listener(request, response));
  const provider = new Provider(issuer, {
    clients: [{ client_id: "pulsarscope", client_secret: CLIENT_SECRET, redirect_uris: [`${publicUrl}auth/callback`] }],
    claims: { openid: ["sub"], profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
    pkce: { required: () => true },
    cookies: { keys: ["test-cookie-key"] },
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, preferred_username: `${id}-1`, groups: [id, "everyone"] }) }),
  });
  listener = provider.callback();
  return issuer;
}

export async function signInAs(page: Page, group: string): Promise<void> {
  // The provider's form asks for a font from the internet.
  await page.route((url) => url.hostname !== "127.0.0.1", (route) => route.abort());
  await page.getByRole("link", { name: "Sign in with your account" }).click();
  await page.locator("[name=login]").fill(group);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}
