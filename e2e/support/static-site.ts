// The static app, under a sub-path and a strict policy, as any web host might serve it.
import { readFile } from "node:fs/promises";
import type { RequestListener } from "node:http";
import { extname, join } from "node:path";
import { required } from "./binary.ts";

export const FOLDER = "/some/folder/";
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm", ".svg": "image/svg+xml" };

/** What is asked for in vain is added to `missing`. */
export function staticSite(missing: string[] = []): RequestListener {
  return async ({ url = "" }, response) => {
    const file = url.startsWith(FOLDER) ? url.slice(FOLDER.length).split("?")[0] || "index.html" : "";
    const body = await readFile(join(required("PULSARSCOPE_STATIC_DEMO"), file)).catch(() => undefined);
    if (!body) missing.push(url);
    const headers = { "content-type": TYPES[extname(file)] ?? "text/plain", "content-security-policy": "default-src 'self' 'wasm-unsafe-eval'" };
    response.writeHead(body ? 200 : 404, headers).end(body);
  };
}
