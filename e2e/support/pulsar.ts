// The real cluster that `cargo xtask pulsar` describes, reached without any of pulsarscope's code.
import { readFileSync } from "node:fs";
import { required } from "./binary.ts";

interface Description {
  loadManager: "modular" | "extensible" | "standalone";
  brokers: { id: string; adminUrl: string; adminUrlTls: string | null; serviceUrl: string }[];
  remote: { adminUrl: string } | null;
  folder: string;
  adminToolClassPath: string;
  extension: boolean;
  classPath: string;
  adminTokenFile: string | null;
  tenantAdminTokenFile: string | null;
}

export class Pulsar {
  readonly described: Description = JSON.parse(readFileSync(required("PULSARSCOPE_TEST_CLUSTER"), "utf8")) as Description;
  readonly url: string = this.described.brokers[0]?.adminUrl ?? "";
  readonly tenant: string = `e2e-${Date.now()}`;
  private readonly namespaces: string[] = [];

  /** The options that connect the binary to this cluster. */
  options(tokenFile: string | null = this.described.adminTokenFile): string[] {
    return ["--admin-url", this.url, ...(tokenFile ? ["--token-file", tokenFile] : [])];
  }

  /** The reply's text. A path without a leading slash is under /admin/v2. */
  async send(method: string, path: string, body?: unknown): Promise<string> {
    const file = this.described.adminTokenFile;
    const headers: Record<string, string> = { "content-type": "application/json" };
    if (file) headers.authorization = `Bearer ${readFileSync(file, "utf8").trim()}`;
    // Left to fetch, a redirect to another broker would lose the token.
    let url = new URL(path, `${this.url}/admin/v2/`).href;
    for (let hop = 0; hop < 10; hop++) {
      const reply = await fetch(url, { method, headers, redirect: "manual", body: body === undefined ? null : JSON.stringify(body) });
      const text = await reply.text();
      if (reply.ok) return text;
      if (reply.status !== 307) throw new Error(`${method} ${url}: ${reply.status} ${text.slice(0, 400)}`);
      url = reply.headers.get("location") ?? "";
    }
    throw new Error(`${method} ${path}: too many redirects`);
  }

  async get<T>(path: string): Promise<T> {
    return JSON.parse(await this.send("GET", path)) as T;
  }

  async namespace(bundles: number): Promise<string> {
    if (this.namespaces.length === 0) {
      await this.send("PUT", `tenants/${this.tenant}`, { adminRoles: ["tenant-admin"], allowedClusters: ["test"] });
    }
    const name = `${this.tenant}/n${this.namespaces.length}`;
    await this.send("PUT", `namespaces/${name}`, { bundles: { numBundles: bundles }, replication_clusters: ["test"] });
    this.namespaces.push(name);
    return name;
  }

  /** The bundle and the owner that Pulsar's lookup service gives. It assigns the bundle. */
  async lookup(namespace: string, local: string): Promise<{ range: string; owner: string }> {
    const path = `/lookup/v2/topic/persistent/${namespace}/${encodeURIComponent(local)}`;
    const { httpUrl } = await this.get<{ httpUrl: string }>(path);
    return { range: await this.send("GET", `${path}/bundle`), owner: new URL(httpUrl).host };
  }

  /** The owner of each of this tenant's owned bundles, by `namespace/range`. */
  async owners(): Promise<Record<string, string>> {
    const owners: Record<string, string> = {};
    for (const { id } of this.described.brokers) {
      const owned = Object.keys(await this.get<object>(`brokers/test/${id}/ownedNamespaces`));
      for (const bundle of owned) if (bundle.startsWith(`${this.tenant}/`)) owners[bundle] = id;
    }
    return owners;
  }

  /** This tenant's loaded topics, once the brokers have renewed their figures. */
  async loadedTopics(): Promise<string[]> {
    await new Promise((resolve) => setTimeout(resolve, 5000));
    const reports = await Promise.all(this.described.brokers.map(({ adminUrl }) => this.send("GET", `${adminUrl}/admin/v2/broker-stats/topics`)));
    const names = reports.join().replaceAll("\\/", "/").match(new RegExp(`persistent://${this.tenant}/[^"]+`, "g"));
    return [...new Set(names)].sort();
  }

  async cleanUp(): Promise<void> {
    // Deleting would load every topic first. Unloading spares later tests as much.
    for (const name of this.namespaces) await this.send("PUT", `namespaces/${name}/unload`).catch(() => "");
  }
}
