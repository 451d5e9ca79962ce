// Every command of the binary, and how to run it so that it only looks.
import { run } from "./binary.ts";

export interface Subjects {
  namespaces: string[];
  topics: string[];
  subscription: string;
  /** A namespace, and the range of a bundle that has no owner. */
  unowned: [string, string];
  broker: string;
}

/** The commands that `--help` lists, with their subcommands. */
export function allCommands(...parent: string[]): string[] {
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(run(...parent, "--help").stdout)?.[1];
  if (!listed) return [parent.join(" ")];
  const names = [...listed.matchAll(/^ {2}(\S+)/gm)].map(([, name]) => name ?? "");
  return names.filter((name) => name !== "help").flatMap((name) => allCommands(...parent, name));
}

/** The arguments of each run, by command. One that changes something runs with `--dry-run`. */
export function lookingRuns({ namespaces, topics, subscription, unowned, broker }: Subjects, snapshot: string): Record<string, string[][]> {
  const each = (subjects: string[], ...more: string[]): string[][] => subjects.map((subject) => [subject, ...more]);
  const dry = (runs: string[][]): string[][] => runs.map((words) => [...words, "--dry-run"]);
  const places = [...namespaces.map((name) => ["--namespace", name]), ...topics.map((name) => ["--topic", name])];
  const everywhere = [[], ...each(namespaces)];
  const bundle = [unowned[0], "--bundle", unowned[1]];
  return {
    // These reach no cluster, or are the gateway, whose pages the test opens.
    demo: [],
    simulate: [],
    serve: [],
    completions: [],
    "token create": [],
    // Other names of `topics unload`.
    "persistent unload": [],
    "non-persistent unload": [],

    doctor: everywhere,
    ownership: everywhere,
    failover: everywhere,
    explain: each(topics, "--compare-applied"),
    snapshot: [[snapshot, ...topics.flatMap((name) => ["--topic", name])]],
    "namespaces explain": each(namespaces),
    "namespaces get-replicate-subscription-state": each(namespaces),
    "topicPolicies get-replicate-subscription-state": each(topics),
    "topics bundle-range": each(topics),
    "topics get-replicated-subscription-status": each(topics, "-s", subscription),

    reconcile: dry([[]]),
    "brokers drain": dry([[broker]]),
    "brokers rebalance": dry([[]]),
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
    "topics unload": dry(each(topics, "-s", subscription)),
  };
}
