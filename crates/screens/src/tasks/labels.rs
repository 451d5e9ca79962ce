//! Properties and grants, which both a namespace and a topic can have.

use super::form::{Form, in_sight, topic_in_sight};
use super::{Asked, filled};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::text;
use pulsarscope_core::internal::secrets;
use pulsarscope_engine::request::Place;
use pulsarscope_engine::{Request, names, tenancy};
use pulsarscope_protocol::page::Param;
use serde_json::Value;

fn place(form: &mut Form<'_>) -> Option<Place> {
    let cx = form.cx;
    let either = |text: &str| match text.parse::<NamespaceName>() {
        Ok(name) if !name.is_v1() => in_sight(cx, name.tenant()).map(|()| Place::Namespace(name)),
        _ => topic_in_sight(cx, text).map(Place::Topic),
    };
    match (cx.text(Param::Topic), cx.text(Param::Namespace)) {
        ("", "") => {
            form.ask("place", "Namespace or topic").example("tenant/namespace").required(either)
        }
        ("", _) => form.namespace().map(Place::Namespace),
        _ => form.topic().map(Place::Topic),
    }
}

pub async fn set_property(form: &mut Form<'_>) -> Asked {
    let (place, key) = (place(form), form.ask("key", "Property").required(names::segment));
    let stored = match &place {
        Some(place) => tenancy::properties(&form.cx.engine(), place).await.unwrap_or_default(),
        None => Value::Null,
    };
    let now = key.as_ref().map(|key| text(&stored, key)).filter(|now| *now != secrets::MASK);
    let value = form
        .ask("value", "Value")
        .start(now.unwrap_or_default())
        .private()
        .required(names::as_typed);
    filled!(place, key, value);
    Ok(Some(Request::SetProperty { place, key, value }))
}

pub async fn remove_property(form: &mut Form<'_>) -> Asked {
    let (place, key) = (place(form), form.ask("key", "Property").required(names::segment));
    filled!(place, key);
    Ok(Some(Request::RemoveProperty { place, key }))
}

pub async fn grant(form: &mut Form<'_>) -> Asked {
    let (place, role) = (place(form), form.ask("role", "Role").required(names::segment));
    let actions = form.ask("actions", "May").many(&tenancy::ACTIONS);
    filled!(place, role, actions);
    Ok(Some(Request::Grant { place, role, actions }))
}

pub async fn revoke(form: &mut Form<'_>) -> Asked {
    let (place, role) = (place(form), form.ask("role", "Role").required(names::segment));
    filled!(place, role);
    Ok(Some(Request::Revoke { place, role }))
}
