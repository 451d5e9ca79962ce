// Topics that a careless look would change, on real Pulsar.
import type { Clients } from "./clients.ts";
import type { Pulsar } from "./pulsar.ts";

/** Each topic is `tenant/namespace/name`. */
export interface Awkward {
  namespaces: string[];
  /** Partitioned, in a namespace that no broker has ever served. */
  cold: string;
  /** Without a schema, and with clients running. */
  busy: string;
  /** Partitioned and loaded, with two of its four partitions gone. No one owns the bundle of its own name. */
  gaps: string;
  /** Its messages are compressed chunks. */
  chunked: string;
  /** The ledger of its first schema version is lost, where the cluster has a ZooKeeper to take it from. */
  history: string;
  /** Two topics with a backlog, for the test to unload once the brokers have reported them. */
  unloadedByUs: string;
  unloadedByOthers: string;
}

export const SUBSCRIPTION = "billing";

export async function createAwkward(pulsar: Pulsar, clients: Clients): Promise<Awkward> {
  const [unused, live] = [await pulsar.namespace(4), await pulsar.namespace(64)];
  const cold = `${unused}/cold`;
  await pulsar.send("PUT", `persistent/${cold}/partitions`, 4);

  // Taking a bundle loads all its topics, so none of these shares one.
  const taken = new Set([(await pulsar.lookup(live, "__change_events")).range]);
  const create = async (name: string, partitions = 0): Promise<string> => {
    for (let attempt = 0; ; attempt++) {
      const topic = `${live}/${name}${attempt || ""}`;
      const names = [topic, ...Array.from({ length: partitions }, (_, index) => `${topic}-partition-${index}`)];
      const ranges = new Set(await Promise.all(names.map((each) => pulsar.bundleOf(each))));
      if (ranges.size < names.length || [...ranges].some((range) => taken.has(range))) continue;
      ranges.forEach((range) => taken.add(range));
      await (partitions ? pulsar.send("PUT", `persistent/${topic}/partitions`, partitions) : pulsar.send("PUT", `persistent/${topic}`));
      for (const part of partitions ? names.slice(1) : names) await pulsar.send("PUT", `persistent/${part}/subscription/${SUBSCRIPTION}`);
      return topic;
    }
  };

  const [busy, gaps, chunked, history] = [await create("busy"), await create("gaps", 4), await create("chunked"), await create("history")];
  const [unloadedByUs, unloadedByOthers] = [await create("ours"), await create("theirs")];
  await clients.run("start-consumer", busy, "consumer", SUBSCRIPTION, "Shared", "ack");
  await clients.run("start-producer", busy, "producer", "5");
  await clients.run("chunked", chunked, "3");
  await clients.run("send-orders", history, "5");
  for (const topic of [`${gaps}-partition-0`, unloadedByUs, unloadedByOthers]) await clients.run("send", topic, "20", "10");
  for (const index of [1, 3]) await pulsar.send("DELETE", `persistent/${gaps}-partition-${index}?force=true`);
  await loseFirstSchema(pulsar, live, history);
  return { namespaces: [unused, live], cold, busy, gaps, chunked, history, unloadedByUs, unloadedByOthers };
}

async function loseFirstSchema(pulsar: Pulsar, namespace: string, topic: string): Promise<void> {
  const { schemaLedgers } = await pulsar.get<{ schemaLedgers: { ledgerId: number }[] }>(`persistent/${topic}/internalStats`);
  await pulsar.send("PUT", `namespaces/${namespace}/schemaCompatibilityStrategy`, "ALWAYS_COMPATIBLE");
  const { data } = await pulsar.get<{ data: string }>(`schemas/${topic}/schema`);
  const record = JSON.parse(data) as { fields: object[] };
  record.fields.push({ name: "note", type: "string", default: "" });
  await pulsar.send("POST", `schemas/${topic}/schema`, { type: "AVRO", schema: JSON.stringify(record), properties: {} });

  if (!pulsar.described.zookeeper) return;
  const node = String(schemaLedgers[0]?.ledgerId).padStart(10, "0").replace(/(..)(....)(....)/, "/ledgers/$1/$2/L$3");
  pulsar.zookeeper("delete", node);
}

/** The full names of two scalable topics whose controllers have never run. Only the first one's segments are loaded. */
export async function createScalable(pulsar: Pulsar): Promise<string[]> {
  if (!pulsar.hasScalableTopics) return [];
  const namespaces = [await pulsar.namespace(4), await pulsar.namespace(4)];
  for (const namespace of namespaces) await pulsar.send("PUT", `scalable/${namespace}/flow?numInitialSegments=2`, {});
  await pulsar.send("PUT", `namespaces/${namespaces[1] ?? ""}/unload`);
  return namespaces.map((namespace) => `topic://${namespace}/flow`);
}
