// The real cluster that `cargo xtask pulsar` describes, reached without any of pulsarscope's code.
import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { required } from "./binary.ts";

interface Description {
  loadManager: "modular" | "extensible" | "standalone";
  brokers: { id: string; adminUrl: string; adminUrlTls: string | null; serviceUrl: string; pid: number; command: string[]; openAtStart: number | null }[];
  monitoring: { prometheusUrl: string; victoriaMetricsUrl: string; alertmanagerUrl: string; receiverPort: number } | null;
  remote: { adminUrl: string } | null;
  proxyUrl: string | null;
  proxyServiceUrl: string | null;
  version: string;
  zookeeper: string | null;
  folder: string;
  adminToolClassPath: string;
  extension: boolean;
  functionsJar: string | null;
  classPath: string;
  brokerClassPath: string;
  adminTokenFile: string | null;
  tenantAdminTokenFile: string | null;
}

export class Pulsar {
  readonly described: Description = JSON.parse(readFileSync(required("PULSARSCOPE_TEST_CLUSTER"), "utf8")) as Description;
  readonly url: string = this.described.brokers[0]?.adminUrl ?? "";
  readonly tenant: string = `e2e-${Date.now()}`;
  readonly hasScalableTopics: boolean = parseInt(this.described.version) >= 5;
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
      // While a command runs, Node cannot notice that a broker has closed an idle connection.
      const reply = await fetch(url, { method, headers: { ...headers, connection: "close" }, redirect: "manual", body: body === undefined ? null : JSON.stringify(body) });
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

  /** The bundle of a topic. Asking assigns nothing. */
  bundleOf(topic: string): Promise<string> {
    return this.send("GET", `/lookup/v2/topic/persistent/${topic}/bundle`);
  }

  /** The owner of each of this tenant's owned bundles, by `namespace/range`. The call can hang a broker that is taking bundles, so tests on real Pulsar run one at a time. */
  async owners(): Promise<Record<string, string>> {
    const owners: Record<string, string> = {};
    for (const { id } of this.described.brokers) {
      const owned = Object.keys(await this.get<object>(`brokers/test/${id}/ownedNamespaces`));
      for (const bundle of owned) if (bundle.startsWith(`${this.tenant}/`)) owners[bundle] = id;
    }
    return owners;
  }

  /** One text from each broker. */
  private fromEach(path: string): Promise<string[]> {
    return Promise.all(this.described.brokers.map(({ adminUrl }) => this.send("GET", `${adminUrl}${path}`)));
  }

  private ownTopics(text: string): string[] {
    return [...new Set(text.replaceAll("\\/", "/").match(new RegExp(`(persistent|segment)://${this.tenant}/[^"]+`, "g")))].sort();
  }

  /** This tenant's loaded topics. The metrics name them at once. */
  async loadedTopics(): Promise<string[]> {
    const lines = (await this.fromEach("/metrics/")).join("\n").split("\n");
    return this.ownTopics(lines.filter((line) => line.startsWith("pulsar_subscriptions_count{")).join());
  }

  /** Waits until the brokers' topic reports, which they renew once a minute, name this tenant's loaded topics. */
  async awaitReports(): Promise<void> {
    const unreported = async (): Promise<string[]> => {
      const reported = this.ownTopics((await this.fromEach("/admin/v2/broker-stats/topics")).join());
      return (await this.loadedTopics()).filter((topic) => !reported.includes(topic));
    };
    await expect.poll(unreported, { timeout: 150_000, intervals: [2000] }).toEqual([]);
  }

  /** What ZooKeeper's own shell prints for a command. */
  zookeeper(...words: string[]): string {
    const { zookeeper, classPath } = this.described;
    return execFileSync("java", ["org.apache.zookeeper.ZooKeeperMain", "-server", zookeeper ?? "", ...words], { env: { ...process.env, CLASSPATH: classPath }, stdio: "pipe", encoding: "utf8" });
  }

  /** The requests that each broker is answering, besides this one. */
  async openRequests(): Promise<number[]> {
    const active = (metrics: string): number => Number(/^jetty_requests_active\S* (\S+)/m.exec(metrics)?.[1]);
    return (await this.fromEach("/metrics/")).map((metrics) => active(metrics) - 1);
  }

  async cleanUp(): Promise<void> {
    // Deleting would load every topic first. Unloading spares later tests as much.
    for (const name of this.namespaces) await this.send("PUT", `namespaces/${name}/unload`).catch(() => "");
  }
}
