//! Properties and grants, which both a namespace and a topic can have.

use super::chore::{Chore, misspelt};
use super::form::{Form, as_typed, in_sight, segment, topic_in_sight};
use super::{Planned, filled};
use crate::manage::topic_properties;
use crate::parts::strings;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::internal::units::list;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::screen::links;
use serde_json::{Value, json};

const ACTIONS: [&str; 6] = ["produce", "consume", "functions", "sources", "sinks", "packages"];

enum Place {
    Namespace(NamespaceName),
    Topic(TopicName),
}

impl Place {
    fn of(form: &mut Form<'_>) -> Option<Self> {
        let cx = form.cx;
        match (cx.text("topic"), cx.text("namespace")) {
            ("", "") => form
                .ask("place", "Namespace or topic")
                .example("tenant/namespace")
                .required(|text| match text.parse::<NamespaceName>() {
                    Ok(name) if !name.is_v1() => {
                        in_sight(cx, name.tenant()).map(|()| Self::Namespace(name))
                    }
                    _ => topic_in_sight(cx, text).map(Self::Topic),
                }),
            ("", _) => form.namespace().map(Self::Namespace),
            _ => form.topic().map(Self::Topic),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Namespace(name) => name.to_string(),
            Self::Topic(name) => name.to_string(),
        }
    }

    /// pulsar-admin's group of commands.
    fn group(&self) -> &'static str {
        if matches!(self, Self::Topic(_)) { "topics" } else { "namespaces" }
    }

    fn call(&self, on_namespace: Route, on_topic: Route) -> Call {
        match self {
            Self::Namespace(name) => Call::on_namespace(on_namespace, name),
            Self::Topic(name) => Call::on_topic(on_topic, name),
        }
    }

    fn tab(&self, tab: &str) -> String {
        match self {
            Self::Namespace(name) => links::namespace_tab(name, tab),
            Self::Topic(name) => links::topic_tab(name, tab, &[]),
        }
    }

    /// Null where reading them would load a topic or assign a bundle.
    async fn properties(&self, form: &Form<'_>) -> Value {
        let read = match self {
            Self::Topic(name) => topic_properties(form.cx, name).await.ok().flatten(),
            Self::Namespace(name) => {
                form.cx.read(Call::on_namespace(routes::NAMESPACE_PROPERTIES, name)).await.ok()
            }
        };
        read.unwrap_or_default()
    }
}

fn if_ours(key: &str) -> Option<&'static str> {
    key.starts_with("pulsarscope.").then_some("pulsarscope keeps a subscription replication policy in this property. Change it on the policy page.")
}

pub async fn set_property(form: &mut Form<'_>) -> Planned {
    let place = Place::of(form);
    let key = form.ask("key", "Property").required(segment);
    let stored = match &place {
        Some(place) => place.properties(form).await,
        None => Value::Null,
    };
    let value = form
        .ask("value", "Value")
        .start(key.as_ref().map_or("", |key| text(&stored, key)))
        .required(as_typed);
    filled!(place, key, value);
    let name = place.name();
    let chore = Chore::new(
        "Save",
        format!("{key} of {name} becomes “{value}”."),
        format!("The property {key} is set."),
    )
    .warning(if_ours(&key))
    .sending(
        place
            .call(routes::MERGE_PROPERTIES, routes::MERGE_TOPIC_PROPERTIES)
            .json(&json!({&key: value})),
    );
    let (word, option) = match place {
        Place::Namespace(_) => ("set-properties", "properties"),
        Place::Topic(_) => ("update-properties", "property"),
    };
    let chore = chore
        .command(&[place.group(), word, &name], &[(option, &format!("{key}={value}"))])
        .without_command([&key, &value].iter().any(|text| text.contains([',', '='])).then_some(
            "pulsar-admin splits at each comma and equals sign, so it cannot set this one.",
        ));
    Ok(Some(chore.then("Show the properties", place.tab("manage"))))
}

pub async fn remove_property(form: &mut Form<'_>) -> Planned {
    let (place, key) = (Place::of(form), form.ask("key", "Property").required(segment));
    filled!(place, key);
    let value = field(&place.properties(form).await, &key)
        .as_str()
        .map(|value| format!(" Its value is “{value}”."));
    let call = place.call(routes::REMOVE_PROPERTY, routes::REMOVE_TOPIC_PROPERTY);
    let (call, word) = match place {
        Place::Namespace(_) => (call.argument(&key), "remove-property"),
        Place::Topic(_) => (call.parameter("key", &key), "remove-properties"),
    };
    let chore = Chore::new(
        "Remove the property",
        format!("{} loses the property {key}.{}", place.name(), value.unwrap_or_default()),
        format!("The property {key} is removed."),
    )
    .warning(if_ours(&key))
    .sending(call)
    .command(&[place.group(), word, &place.name()], &[("key", &key)])
    .noting(misspelt(&key));
    Ok(Some(chore.then("Show the properties", place.tab("manage"))))
}

/// What a role may do by a grant at exactly this place.
async fn granted(form: &Form<'_>, place: &Place, role: &str) -> Vec<String> {
    let namespace = match place {
        Place::Namespace(name) => name,
        Place::Topic(name) => name.namespace(),
    };
    let policies = form
        .cx
        .read(Call::on_namespace(routes::NAMESPACE_POLICIES, namespace))
        .await
        .unwrap_or_default();
    let auth = field(&policies, "auth_policies");
    let roles = match place {
        Place::Namespace(_) => field(auth, "namespace_auth"),
        Place::Topic(_) => field(field(auth, "destination_auth"), &place.name()),
    };
    strings(field(roles, role))
}

pub async fn grant(form: &mut Form<'_>) -> Planned {
    let (place, role) = (Place::of(form), form.ask("role", "Role").required(segment));
    let actions = form.ask("actions", "May").many(&ACTIONS);
    filled!(place, role, actions);
    let mut dropped = granted(form, &place, &role).await;
    dropped.retain(|action| !actions.contains(action));
    let chore =
        Chore::new(
            "Grant",
            format!("On {}, {role} is allowed: {}.", place.name(), list(&actions)),
            format!("The grant for {role} is saved."),
        )
        .warning((!dropped.is_empty()).then(|| {
            format!("This replaces its present grant here, so it loses: {}.", list(&dropped))
        }))
        .sending(
            place
                .call(routes::GRANT_ON_NAMESPACE, routes::GRANT_ON_TOPIC)
                .argument(&role)
                .json(&json!(actions)),
        )
        .command(
            &[place.group(), "grant-permission", &place.name()],
            &[("role", &role), ("actions", &actions.join(","))],
        )
        .noting(misspelt(&role));
    Ok(Some(chore.then("Show the grants", place.tab("access"))))
}

pub async fn revoke(form: &mut Form<'_>) -> Planned {
    let (place, role) = (Place::of(form), form.ask("role", "Role").required(segment));
    filled!(place, role);
    let summary = match granted(form, &place, &role).await.as_slice() {
        [] => format!("{role} has no grant on {} itself.", place.name()),
        actions => format!(
            "On {}, {role} loses: {}. A grant at another level still counts.",
            place.name(),
            list(actions)
        ),
    };
    let chore = Chore::new("Revoke", summary, format!("The grant for {role} is revoked."))
        .sending(place.call(routes::REVOKE_ON_NAMESPACE, routes::REVOKE_ON_TOPIC).argument(&role))
        .command(&[place.group(), "revoke-permission", &place.name()], &[("role", &role)])
        .noting(misspelt(&role));
    Ok(Some(chore.then("Show the grants", place.tab("access"))))
}
