//! The parameters of a page's query string.

const FIELD: &str = "f.";
const ALSO: &str = "also.";

macro_rules! params {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Param<'a> {
            $($variant,)*
            /// A field of a form.
            Field(&'a str),
            /// A policy that is changed too, or one of its fields.
            Also(&'a str),
            /// One that no page reads. It stays in the link.
            Unknown(&'a str),
        }

        impl<'a> Param<'a> {
            pub fn parse(name: &'a str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => {
                        let also = || name.strip_prefix(ALSO).map(Self::Also);
                        let field = name.strip_prefix(FIELD).map(Self::Field);
                        field.or_else(also).unwrap_or(Self::Unknown(name))
                    }
                }
            }

            /// Its name, in two parts.
            pub(super) fn spelling(self) -> [&'a str; 2] {
                match self {
                    $(Self::$variant => ["", $name],)*
                    Self::Field(key) => [FIELD, key],
                    Self::Also(key) => [ALSO, key],
                    Self::Unknown(name) => ["", name],
                }
            }

            pub fn name(self) -> String {
                self.spelling().concat()
            }
        }
    };
}

params! {
    // What a page is about
    Page = "page",
    Tab = "tab",
    Tenant = "tenant",
    Namespace = "namespace",
    Topic = "topic",
    Subscription = "subscription",
    Broker = "broker",
    Function = "function",
    Kind = "kind",
    Bundle = "bundle",
    Job = "job",
    Task = "task",
    Policy = "policy",
    Level = "level",
    Entry = "entry",
    Remote = "remote",
    // Lists
    Filter = "q",
    Sort = "sort",
    Reverse = "reverse",
    Offset = "offset",
    Limit = "limit",
    Show = "show",
    System = "system",
    Format = "format",
    Only = "only",
    // The ownership map
    View = "view",
    Fill = "fill",
    Pin = "pin",
    // Plans of ownership
    Action = "action",
    Range = "range",
    Strategy = "strategy",
    Topics = "topics",
    Algorithm = "algorithm",
    Points = "points",
    By = "by",
    Moves = "moves",
    Pace = "pace",
    Chosen = "chosen",
    // Policies
    Open = "open",
    With = "with",
    Json = "json",
    Seen = "seen",
    Blocked = "blocked",
    Check = "check",
    Fix = "fix",
    Run = "run",
    // Messages, schemas and cursors
    From = "from",
    At = "at",
    Older = "older",
    Cursor = "cursor",
    Partition = "partition",
    Until = "until",
    Key = "key",
    Where = "where",
    Count = "count",
    As = "as",
    Retry = "retry",
    Version = "version",
    Against = "against",
    Through = "through",
    Fallback = "fallback",
    // History
    Source = "source",
    Values = "values",
    Known = "known",
    // Questions and actions
    Wake = "wake",
    Memory = "memory",
    Do = "do",
    Id = "id",
    Name = "name",
}
