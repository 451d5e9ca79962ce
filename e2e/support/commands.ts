// Every command of the binary, and how to run it so that it only looks.
import { run } from "./binary.ts";

export const FUNCTION = "looked-at";

export interface Subjects {
  namespaces: string[];
  topics: string[];
  /** The full names of scalable topics, which are among `topics` too. */
  scalable: string[];
  subscription: string;
  /** A namespace, and the range of a bundle that has no owner. */
  unowned: [string, string];
  broker: string;
  /** A file for `schemas upload`. */
  schema: string;
  /** A file of settings that declares the topics. */
  settings: string;
}

/** The commands that `--help` lists, with their subcommands. */
export function allCommands(...parent: string[]): string[] {
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(run(...parent, "--help").stdout)?.[1];
  if (!listed) return [parent.join(" ")];
  const names = [...listed.matchAll(/^ {2}(\S+)/gm)].map(([, name]) => name ?? "");
  return names.filter((name) => name !== "help").flatMap((name) => allCommands(...parent, name));
}

/** The arguments of each run, by command. One that changes something runs with `--dry-run`. */
export function lookingRuns({ namespaces, topics, scalable, subscription, unowned, broker, schema, settings }: Subjects, snapshot: string): Record<string, string[][]> {
  const each = (subjects: string[], ...more: string[]): string[][] => subjects.map((subject) => [subject, ...more]);
  const dry = (runs: string[][]): string[][] => runs.map((words) => [...words, "--dry-run"]);
  const places = [...namespaces.map((name) => ["--namespace", name]), ...topics.map((name) => ["--topic", name])];
  const everywhere = [[], ...each(namespaces)];
  const bundle = [unowned[0], "--bundle", unowned[1]];
  const [tenant = "", setting] = [unowned[0].split("/")[0], ["--key", "dispatcherMaxReadBatchSize"]];
  const bulk = (...words: string[]): string[][] => dry([[...words, "--in", tenant]]);
  const labelling = (group: string, names: string[]): Record<string, string[][]> => ({
    [`${group} set-property`]: dry(each(names, "--key", "team", "--value", "a")),
    [`${group} set-properties`]: dry(each(names, "--properties", "team=a")),
    [`${group} remove-property`]: dry(each(names, "--key", "team")),
    [`${group} grant-permission`]: dry(each(names, "--role", "a", "--actions", "consume")),
    [`${group} revoke-permission`]: dry(each(names, "--role", "a")),
  });
  // Where there is a worker, the test has created the function.
  const running = (group: string): Record<string, string[][]> => {
    const name = `${namespaces[0] ?? ""}/${FUNCTION}`;
    return {
      [`${group} list`]: everywhere,
      [`${group} create`]: dry([[`${name}-new`, "--archive", "function://a/b/c@1", group === "sources" ? "--output-topic" : "--inputs", topics[0] ?? ""]]),
      [`${group} update`]: dry([[name, "--parallelism", "2"], [name, "--archive", "function://a/b/c@1"]]),
      ...Object.fromEntries(["status", "get"].map((word) => [`${group} ${word}`, [[name]]])),
      ...Object.fromEntries(["start", "stop", "restart", "delete"].map((word) => [`${group} ${word}`, dry([[name]])])),
    };
  };
  return {
    // These reach no cluster, or are the gateway, whose pages the test opens, or ask only that.
    demo: [],
    simulate: [],
    serve: [],
    timeline: [],
    completions: [],
    "manual-pages": [],
    "token create": [],
    // Other names of `topics unload`.
    "persistent unload": [],
    "non-persistent unload": [],

    doctor: [...everywhere, ["--all-clusters"], ["--upgrade-to", "5.0"]],
    check: [[]],
    ownership: everywhere,
    failover: everywhere,
    explain: each(topics, "--compare-applied"),
    snapshot: [[snapshot, ...topics.flatMap((name) => ["--topic", name])]],
    "namespaces explain": each(namespaces),
    "namespaces get-replicate-subscription-state": each(namespaces),
    "topicPolicies get-replicate-subscription-state": each(topics),
    "topics bundle-range": each(topics),
    "topics get-replicated-subscription-status": each(topics, "-s", subscription),
    export: [[tenant], ...each(topics)],
    diff: [["-f", settings, "--prune"]],
    apply: dry([["-f", settings, "--prune"]]),
    storage: [[tenant]],
    cleanup: [[tenant], [tenant, "--fix", "--unproved", "--dry-run"]],
    clients: [[tenant], ["--role", "a"]],
    "policy find": [["retention", "overridden", "--in", tenant]],
    "bulk set-policy": bulk("topics", "message-ttl", "1h"),
    "bulk unset-policy": bulk("topics", "message-ttl"),
    "bulk unload": [...bulk("topics"), ...bulk("namespaces")],
    "bulk clear-backlog": bulk("subscriptions"),
    "bulk expire-messages": bulk("subscriptions", "--expireTime", "1s"),
    "bulk reset-cursor": bulk("subscriptions", "--time", "10m"),
    "bulk delete": [...bulk("topics"), ...bulk("subscriptions")],
    "bulk grant-permission": bulk("topics", "--role", "a", "--actions", "consume"),
    "bulk revoke-permission": bulk("topics", "--role", "a"),
    "brokers list": [[]],
    "bookies list": [[]],
    "resourcegroups list": [[]],
    "tenants list": [[]],
    "namespaces list": [[]],
    "topics list": everywhere,
    "subscriptions list": everywhere,

    "messages search": [...each(topics), ...each(topics, "-s", subscription)],
    "messages tail": each(topics, "--to", "1s"),

    "messages send": dry(each(topics, "--value", "a")),
    "messages replay": dry(each(topics, "--into", topics[0] ?? "")),
    reconcile: dry([[]]),
    "brokers drain": dry([[broker]]),
    "brokers rebalance": dry([[]]),
    "brokers restart": dry([[]]),
    "brokers healthcheck": dry([[]]),
    "namespaces lookup": dry(each(namespaces)),
    "namespaces lookup-bundle": dry([bundle]),
    "namespaces split-bundle": dry([bundle]),
    "namespaces unload": dry(each(namespaces)),
    "namespaces set-replicate-subscription-state": dry(each(namespaces, "--enable")),
    "namespaces remove-replicate-subscription-state": dry(each(namespaces)),
    "policy set": dry(places.map((place) => ["message-ttl", "1h", ...place])),
    "policy unset": dry(places.map((place) => ["message-ttl", ...place])),
    "topicPolicies set-replicate-subscription-state": dry(each(topics, "--enable")),
    "topicPolicies remove-replicate-subscription-state": dry(each(topics)),
    "topics set-replicated-subscription-status": dry(each(topics, "-s", subscription, "--enable")),
    "topics unload": dry([...each(topics), ...each(topics, "-s", subscription)]),

    "brokers update-dynamic-config": dry([[...setting, "--value", "99"]]),
    "brokers delete-dynamic-config": dry([setting]),
    "ns-isolation-policy set": dry([["test", "looked-at", "--namespaces", "nobody/.*", "--primary", "none.*"]]),
    "ns-isolation-policy delete": dry([["test", "looked-at"]]),
    "resourcegroups update": dry([["looked-at", "--msg-publish-rate", "5"]]),
    "resourcegroups delete": dry([["looked-at"]]),
    "transactions abort-transaction": dry([["--most-sig-bits", "0", "--least-sig-bits", "1"]]),
    "tenants create": dry([["looked-at"]]),
    "tenants update": dry([[tenant, "--admin-roles", "a"]]),
    "tenants delete": dry([[tenant]]),
    "namespaces create": dry([[`${tenant}/looked-at`]]),
    "namespaces delete": dry(each(namespaces)),
    ...labelling("namespaces", namespaces),
    ...labelling("topics", topics),
    "topics create": dry(each(topics)),
    "topics create-partitioned-topic": dry(each(topics, "--partitions", "2")),
    "topics update-partitioned-topic": dry(each(topics, "--partitions", "9")),
    "topics create-missed-partitions": dry(each(topics)),
    "topics load": dry(each(topics)),
    "topics compact": dry(each(topics)),
    "topics offload": dry(each(topics)),
    "topics delete": dry(each(topics)),
    "topics create-subscription": dry(each(topics, "-s", "looked-at")),
    "topics unsubscribe": dry(each(topics, "-s", subscription)),
    "topics skip": dry(each(topics, "-s", subscription, "--count", "1")),
    "topics clear-backlog": dry(each(topics, "-s", subscription)),
    "topics expire-messages": dry(each(topics, "-s", subscription, "--expireTime", "1s")),
    "topics reset-cursor": dry(each(topics, "-s", subscription, "--time", "10m")),
    "scalable-topics segments": each(scalable),
    "scalable-topics create": dry([[`${unowned[0]}/looked-at`]]),
    "scalable-topics split-segment": dry(each(scalable, "--segment-id", "0")),
    "scalable-topics merge-segments": dry(each(scalable, "--segment-id-1", "0", "--segment-id-2", "1")),
    "scalable-topics create-subscription": dry(each(scalable, "-s", "looked-at")),
    ...running("functions"),
    ...running("sources"),
    ...running("sinks"),
    "functions trigger": dry([[`${namespaces[0] ?? ""}/${FUNCTION}`, "--trigger-value", "a"]]),
    "functions querystate": [[`${namespaces[0] ?? ""}/${FUNCTION}`, "--key", "a"]],
    "schemas upload": dry(each(topics, "--filename", schema)),
    "schemas delete": dry(each(topics)),
  };
}
