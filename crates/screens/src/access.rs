//! Who may use a namespace or topic in Pulsar, and the limits that turn clients away.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{
    self, columns, entries, link, notice, notice_with, row_action, rows, strings, table,
    table_card, text,
};
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::{Error, Wake, routes};
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::{plural, sentence, size};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use serde_json::Value;

const LIMITS: [&str; 11] = [
    "max-producers",
    "max-consumers",
    "max-consumers-per-subscription",
    "max-subscriptions-per-topic",
    "subscription-types-enabled",
    "auto-subscription-creation",
    "subscribe-rate",
    "max-message-size",
    "schema-validation-enforced",
    "backlog-quota-size",
    "backlog-quota-age",
];

/// With a topic, only what reaches it. Pulsar keeps a topic's grants in its namespace's policies.
async fn grants(
    cx: &ScreenContext<'_>,
    namespace: &NamespaceName,
    only: Option<&TopicName>,
) -> Result<Vec<Block>, Error> {
    let policies = cx.read(Call::on_namespace(routes::NAMESPACE_POLICIES, namespace)).await?;
    let (auth, mut cells) = (field(&policies, "auth_policies"), Vec::new());
    let mut add = |roles: &Value, level: Tag, place: (Param<'_>, &str)| {
        for (role, actions) in entries(roles) {
            let mut actions = strings(actions);
            actions.sort();
            let revoke = row_action(
                "Revoke…",
                links::task("revoke", &[place, (Param::Field("role"), role)]),
            );
            cells.push(vec![
                Cell::link(role, crate::clients::link_to(role)),
                Cell::plain(actions.join(", "), ""),
                Cell::tags(vec![level.clone()]),
                Cell::plain(place.1, "name quiet"),
                revoke,
            ]);
        }
    };
    add(
        field(auth, "namespace_auth"),
        Tag::new("namespace", "from-namespace"),
        (Param::Namespace, namespace.as_str()),
    );
    for (name, roles) in entries(field(auth, "destination_auth")) {
        if only.is_none_or(|topic| name.parse::<TopicName>().is_ok_and(|own| own.base() == *topic))
        {
            add(roles, Tag::new("topic", "from-topic-local"), (Param::Topic, name));
        }
    }
    let tenant = cx.read(Call::new(routes::TENANT).argument(namespace.tenant())).await;
    for role in tenant.iter().flat_map(|tenant| strings(field(tenant, "adminRoles"))) {
        let change = row_action(
            "Change…",
            links::task("change-tenant", &[(Param::Tenant, namespace.tenant())]),
        );
        cells.push(vec![
            Cell::plain(role, "name"),
            Cell::plain("everything", ""),
            Cell::tags(vec![Tag::new("tenant", "")]),
            Cell::plain(namespace.tenant(), "name quiet"),
            change,
        ]);
    }
    let place = only.map_or((Param::Namespace, namespace.to_string()), |topic| {
        (Param::Topic, topic.to_string())
    });
    let grant = link("Grant…", links::task("grant", &[(place.0, &place.1)]), LinkStyle::Button);
    let list_view = ListView::new(
        "Grants",
        keyed(
            &[("role", "Role"), ("may", "May"), ("level", "Level"), ("on", "On")],
            &[],
            &["Action"],
        ),
        "No role has a grant here. Superusers need none.",
    );
    let mut blocks = vec![list_view.tools(Vec::new(), vec![grant]).of_all(cx, rows(cells))];
    let reserved = entries(field(auth, "subscription_auth_roles"));
    blocks.extend(reserved.map(|(name, roles)| {
        notice(
            Tone::Info,
            "",
            format!("The subscription {name} is reserved for {}.", strings(roles).join(", ")),
        )
    }));
    if field(&policies, "subscription_auth_mode") == "Prefix" {
        blocks.push(notice(
            Tone::Info,
            "",
            "A subscription's name must begin with its consumer's role.",
        ));
    }
    blocks.extend(tenant.err().map(|error| {
        notice(
            Tone::Info,
            "The tenant's administrators are not listed.",
            sentence(&error.to_string()),
        )
    }));
    let settings = cx.read(Call::new(routes::RUNTIME_CONFIGURATION)).await.unwrap_or_default();
    if field(&settings, "authorizationEnabled") == "false" {
        blocks.insert(
            0,
            notice(
                Tone::Warning,
                "The brokers check no grants.",
                "authorizationEnabled is false, so every client may do everything.",
            ),
        );
    }
    Ok(blocks)
}

pub async fn of_namespace(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    Ok(parts::screen(Refresh::Live, grants(cx, &cx.text(Param::Namespace).parse()?, None).await?))
}

pub async fn of_topic(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let mut blocks = grants(cx, topic.namespace(), Some(&topic)).await?;
    let readout = read_topic(cx.client(), &topic, Wake::Never, &Selection::default()).await?;
    let inspection = cx.inspect(&topic).await.ok();
    let reported = inspection.iter().flat_map(|own| &own.parts).flat_map(|part| &part.figures);
    let loads = Vec::from_iter(reported.map(|figures| figures.load()));
    let looks = || inspection.iter().flat_map(|own| &own.looks).map(|look| &look.stats);
    // Each partition counts its own clients.
    let most = |figure: fn(&Load) -> u32, noun| Some((loads.iter().map(figure).max()?, noun));
    let found = inspection.iter().flat_map(|own| &own.findings);
    let quotas = found.filter(|own| own.stops_producers && own.quota_in_seconds == Some(0));
    let mut refusals = Vec::from_iter(quotas.map(crate::findings::as_notice));
    let limit = |key: &str| {
        let explanation = readout.settings.explain(key).ok()?;
        let used = match key {
            "max-producers" => most(|load| load.producers, "producer"),
            "max-consumers" => most(|load| load.consumers, "consumer"),
            "max-subscriptions-per-topic" => most(|load| load.subscriptions, "subscription"),
            _ => None,
        };
        // 0 is no limit.
        let allowed = explanation.value().and_then(Value::as_u64).filter(|allowed| *allowed > 0);
        let full = used.filter(|(used, _)| allowed.is_some_and(|most| u64::from(*used) >= most));
        let change = links::change(key, &[(Param::Topic, &topic.to_string())]);
        refusals.extend(full.map(|(used, noun)| {
            let detail = format!(
                "{} is {}, and the brokers last reported {}.",
                explanation.title(),
                explanation.text,
                plural(used as usize, noun)
            );
            let raise = link("Raise the limit…", change.clone(), LinkStyle::Button);
            notice_with(Tone::Warning, format!("A new {noun} is refused."), detail, vec![raise])
        }));
        let used = match key {
            "backlog-quota-size" => looks()
                .filter_map(|own| own.backlog_size)
                .max()
                .map(|bytes| size(bytes.max(0) as f64)),
            _ => used.map(|(used, noun)| plural(used as usize, noun)),
        };
        Some(vec![
            Cell {
                class: String::new(),
                ..Cell::link(
                    explanation.title(),
                    links::topic_tab(&topic, "", &[(Param::Open, key)]),
                )
            },
            Cell::plain(&explanation.text, "prose"),
            Cell::tags(vec![Tag::source(explanation.source())]),
            Cell {
                tags: full.map(|_| Tag::new("limit reached", "warning")).into_iter().collect(),
                ..Cell::plain(used.unwrap_or_default(), "quiet")
            },
            row_action("Change…", change),
        ])
    };
    let limits = table(
        "Limits",
        columns(&["Limit", "In force", "Set by", "In use", "Action"], &[], &[]),
        rows(LIMITS.into_iter().filter_map(limit)),
        "",
    );
    blocks.push(table_card(
        "Limits that turn clients away",
        Vec::new(),
        limits,
        readout.notes.iter().map(|note| text(note, TextStyle::Hint)),
    ));
    Ok(parts::screen(Refresh::Never, [refusals, blocks].concat()))
}
