//! The app's pages, and the query strings that address them. Their spelling is released.

mod param;
mod view;

pub use param::Param;
pub use view::View;

macro_rules! keyed {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $key:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)* }
            }

            pub fn parse(key: &str) -> Option<Self> {
                [$(Self::$variant,)*].into_iter().find(|own| own.key() == key)
            }
        }
    };
}

keyed! {
    /// What the parameter `page` can say.
    Page {
        Activity = "activity",
        Broker = "broker",
        Brokers = "brokers",
        Bulk = "bulk",
        Change = "change",
        Clients = "clients",
        Clusters = "clusters",
        Failover = "failover",
        Function = "function",
        Functions = "functions",
        Jobs = "jobs",
        Namespace = "namespace",
        Namespaces = "namespaces",
        Overview = "overview",
        Ownership = "ownership",
        Plan = "plan",
        Replication = "replication",
        Settings = "settings",
        Snapshot = "snapshot",
        Storage = "storage",
        Subscription = "subscription",
        Subscriptions = "subscriptions",
        Task = "task",
        Tenant = "tenant",
        Tenants = "tenants",
        Timeline = "timeline",
        Topic = "topic",
        Topics = "topics",
        Tour = "tour",
        Unload = "unload",
    }
}

keyed! {
    /// A page, or a part of one, that the gateway describes.
    ScreenName {
        Activity = "activity",
        Broker = "broker",
        Brokers = "brokers",
        Bulk = "bulk",
        Change = "change",
        Clients = "clients",
        Clusters = "clusters",
        Failover = "failover",
        Function = "function",
        Functions = "functions",
        Jobs = "jobs",
        NamespaceAccess = "namespace-access",
        NamespaceManage = "namespace-manage",
        NamespaceSummary = "namespace-summary",
        NamespaceTraffic = "namespace-traffic",
        Namespaces = "namespaces",
        Overview = "overview",
        OwnershipPast = "ownership-past",
        OwnershipTable = "ownership-table",
        Replication = "replication",
        Settings = "settings",
        Snapshot = "snapshot",
        Storage = "storage",
        Subscription = "subscription",
        Subscriptions = "subscriptions",
        Task = "task",
        Tenant = "tenant",
        Tenants = "tenants",
        Timeline = "timeline",
        TopicAccess = "topic-access",
        TopicManage = "topic-manage",
        TopicMessages = "topic-messages",
        TopicPartitions = "topic-partitions",
        TopicSchema = "topic-schema",
        TopicSegments = "topic-segments",
        TopicStorage = "topic-storage",
        TopicSubscriptions = "topic-subscriptions",
        TopicSummary = "topic-summary",
        TopicTraffic = "topic-traffic",
        Topics = "topics",
        Tour = "tour",
        Unload = "unload",
    }
}

impl ScreenName {
    pub fn page(self) -> Page {
        use ScreenName::*;
        match self {
            Activity => Page::Activity,
            Broker => Page::Broker,
            Brokers => Page::Brokers,
            Bulk => Page::Bulk,
            Change => Page::Change,
            Clients => Page::Clients,
            Settings => Page::Settings,
            Storage => Page::Storage,
            Clusters => Page::Clusters,
            Failover => Page::Failover,
            Function => Page::Function,
            Functions => Page::Functions,
            Replication => Page::Replication,
            Jobs => Page::Jobs,
            Namespaces => Page::Namespaces,
            Overview => Page::Overview,
            Snapshot => Page::Snapshot,
            Subscription => Page::Subscription,
            Subscriptions => Page::Subscriptions,
            Task => Page::Task,
            Tenant => Page::Tenant,
            Tenants => Page::Tenants,
            Timeline => Page::Timeline,
            Topics => Page::Topics,
            Tour => Page::Tour,
            Unload => Page::Unload,
            NamespaceAccess | NamespaceManage | NamespaceSummary | NamespaceTraffic => {
                Page::Namespace
            }
            OwnershipPast | OwnershipTable => Page::Ownership,
            TopicAccess | TopicSummary | TopicManage | TopicMessages | TopicPartitions
            | TopicSchema | TopicSegments | TopicStorage | TopicSubscriptions | TopicTraffic => {
                Page::Topic
            }
        }
    }

    /// Whether its page has a heading above it.
    pub fn is_tab(self) -> bool {
        self.key() != self.page().key()
    }
}
