// One view of every screen of the demo.
import type { View } from "./fixtures.ts";

const topic = "shop/orders/cancelled";
const detector = { kind: "function", namespace: "iot/telemetry", function: "detect-offline" };
const tabs = ["", "traffic", "subscriptions", "partitions", "schema", "storage", "access", "manage"];
const lists = ["overview", "timeline", "topics", "subscriptions", "functions", "replication", "clusters", "namespaces", "tenants", "brokers", "activity", "jobs", "snapshot", "tour"];

export const SCREENS: View[] = [
  { pin: "persistent://shop/orders/created", bundle: "shop/orders/0x70000000_0x80000000" },
  { view: "brokers" },
  { view: "table" },
  { at: "2h ago", against: "now" },
  ...lists.map((page) => ({ page })),
  ...["settings", "isolation", "bookies", "resource-groups", "upgrade"].map((tab) => ({ page: "brokers", tab })),
  { page: "replication", remote: "eu-west" },
  { page: "task", task: "restart-brokers" },
  { page: "broker", broker: "broker-2.us-east.example:8080" },
  { page: "broker", broker: "broker-2.us-east.example:8080", tab: "history", from: "24h ago", values: "true" },
  { page: "tenant", tenant: "shop" },
  ...["", "policies", "traffic", "access", "manage"].map((tab) => ({ page: "namespace", namespace: "shop/orders", tab })),
  { page: "topic", topic, open: "retention" },
  { page: "topic", topic, with: "shop/carts/abandoned" },
  ...tabs.map((tab) => ({ page: "topic", topic, tab, against: "0" })),
  { page: "topic", topic: "shop/orders/created" },
  { page: "topic", topic, tab: "messages", from: "cursor", cursor: "fulfilment" },
  { page: "topic", topic: "shop/orders/created-fulfilment-DLQ", tab: "messages", count: "properties.REAL_TOPIC" },
  { page: "topic", topic, tab: "messages", where: "value.orderId = 1" },
  { page: "task", task: "send", topic },
  { page: "task", task: "replay", topic: "shop/orders/created-fulfilment-DLQ" },
  { page: "subscription", topic, subscription: "fulfilment" },
  { page: "unload", topic, subscription: "**" },
  { page: "failover", namespace: "shop/payments" },
  { page: "change", policy: "message-ttl", namespace: "shop/search" },
  { page: "plan", action: "drain", broker: "broker-1" },
  { page: "task", task: "delete-subscription", topic, subscription: "fulfilment" },
  ...["", "configuration", "log", "state"].map((tab) => ({ page: "function", ...detector, tab })),
  { page: "task", task: "create-function", "f.kind": "sink", "f.from": "built in", "f.connector": "jdbc-postgres" },
  { page: "task", task: "update-function", ...detector },
  { page: "storage" },
  { page: "storage", namespace: "public/default", tab: "clean-up", chosen: "all" },
  { page: "settings", tab: "compare", "f.from": "shop/orders", "f.to": "shop/launch", chosen: "all" },
  { page: "clients", namespace: "shop/search" },
  { page: "bulk", "f.list": "namespaces", chosen: "all", "f.action": "delete" },
  { page: "task", task: "set-isolation", "f.name": "a b" },
];
