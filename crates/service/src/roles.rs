//! Everything that a role may do in Pulsar, and through which grant.

use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Target, routes};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_engine::names::strings;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;

const AT_ONCE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Through {
    Superuser,
    Tenant,
    Namespace,
    Topic,
    Subscription,
}

#[derive(Clone, Debug, Serialize)]
pub struct Permission {
    pub through: Through,
    /// The name of the tenant, namespace or topic.
    pub on: String,
    pub may: Vec<String>,
    /// As the grant names it, which can be a pattern.
    pub role: String,
}

#[derive(Default)]
pub struct Permissions {
    pub all: Vec<Permission>,
    pub notes: Vec<String>,
}

impl Through {
    pub fn label(self) -> &'static str {
        match self {
            Self::Superuser => "superUserRoles",
            Self::Tenant => "tenant admin",
            Self::Namespace => "namespace grant",
            Self::Topic => "topic grant",
            Self::Subscription => "subscription grant",
        }
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Pulsar takes a star at either end of a grant's role, if it is told to.
fn covers(granted: &str, role: &str, wildcards: bool) -> bool {
    let by_end = granted.strip_prefix('*').is_some_and(|end| role.ends_with(end));
    let by_start = granted.strip_suffix('*').is_some_and(|start| role.starts_with(start));
    granted == role || (wildcards && (by_end || by_start))
}

/// The namespaces' grants are from the survey, which reads them every half minute.
pub async fn permissions(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    role: &str,
) -> Permissions {
    let mut found = Permissions::default();
    let settings = Api(client).configuration(&Target::Service).await.unwrap_or_default();
    let setting = |key: &str| settings.get(key).map(String::as_str);
    let permission = |through, on: &str, may: Vec<String>, role: &str| Permission {
        through,
        on: on.to_owned(),
        may,
        role: role.to_owned(),
    };
    let everything = || vec!["everything".to_owned()];
    if setting("authorizationEnabled") == Some("false") {
        found
            .notes
            .push("The brokers check no grants, so every client may do everything.".to_owned());
    }
    match setting("superUserRoles") {
        Some(roles) if roles.trim_matches(['[', ']']).split(',').any(|own| own.trim() == role) => {
            found.all.push(permission(Through::Superuser, "the cluster", everything(), role));
        }
        Some(_) => {}
        None => found.notes.push("Whether it is a superuser was not read.".to_owned()),
    }
    let wildcards = setting("authorizationAllowWildcardsMatching") == Some("true");
    let (mut tenants, mut unread, mut granted) = (BTreeSet::new(), Vec::new(), Vec::new());
    for (name, record) in
        surveyor.survey().namespaces.iter().filter(|(name, own)| area.contains(name) && own.listed)
    {
        tenants.insert(name.tenant().to_owned());
        let Some(policies) = &record.policies else {
            unread.push(name.to_string());
            continue;
        };
        let auth = policies.field("auth_policies");
        let of_topics = entries(field(auth, "destination_auth"))
            .map(|(topic, roles)| (Through::Topic, topic.as_str(), roles));
        for (through, on, roles) in
            [(Through::Namespace, name.as_str(), field(auth, "namespace_auth"))]
                .into_iter()
                .chain(of_topics)
        {
            for (own, actions) in entries(roles).filter(|(own, _)| covers(own, role, wildcards)) {
                let mut may = strings(actions);
                may.sort();
                granted.extend((!may.is_empty()).then(|| permission(through, on, may, own)));
            }
        }
        let reserved = entries(field(auth, "subscription_auth_roles"))
            .filter(|(_, roles)| strings(roles).iter().any(|own| own == role));
        granted.extend(reserved.map(|(own, _)| {
            permission(
                Through::Subscription,
                name.as_str(),
                vec![format!("use the subscription {own}")],
                role,
            )
        }));
    }
    // A tenant need have no namespace.
    if area.namespace().is_none() {
        let listed = Api(client).tenants().await.unwrap_or_default().into_iter();
        tenants.extend(
            listed.filter(
                |name| !matches!(area, SurveyFilter::Tenants(only) if !only.contains(name)),
            ),
        );
    }
    let read = async |name: &String| {
        client.value(&Target::Service, &Call::new(routes::TENANT).argument(name)).await
    };
    for (name, tenant) in tenants
        .iter()
        .zip(bounded(AT_ONCE, tenants.iter().map(|name| boxed(read(name))).collect()).await)
    {
        match tenant {
            Ok(tenant) if strings(field(&tenant, "adminRoles")).iter().any(|own| own == role) => {
                found.all.push(permission(Through::Tenant, name, everything(), role));
            }
            Ok(_) => {}
            Err(_) => unread.push(name.clone()),
        }
    }
    found.all.extend(granted);
    let lacking = || {
        format!(
            "The grants of {} were not read: {}.",
            plural(unread.len(), "place"),
            short_list(&unread)
        )
    };
    found.notes.extend((!unread.is_empty()).then(lacking));
    found
}
