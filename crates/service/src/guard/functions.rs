//! A function's configuration on its way to the worker: its masks, and its line in the audit log.

use super::Guard;
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::{Action, Workers, subject_of};
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::functions::{Config, FunctionName};
use pulsarscope_core::internal::secrets::{self, MASK};
use serde_json::Value;

fn deploying(call: &Call) -> Option<(Action, FunctionName)> {
    subject_of(call).filter(|(action, _)| matches!(action, Action::Create | Action::Update))
}

impl Guard {
    /// A relayed creation or update, built anew, with the stored secret in the place of each mask.
    pub(super) async fn unmasked(&self, call: Call) -> Result<Call, Error> {
        let Some((action, function)) = deploying(&call) else { return Ok(call) };
        let invalid = |why: String| {
            Error::new(ErrorKind::InvalidInput, format!("cannot {}: {why}", call.purpose()))
        };
        let (name, mut parts) =
            (function.kind.config_part(), multipart::split(&call.body).map_err(invalid)?);
        for part in parts.iter_mut().filter(|part| part.name == name) {
            let mut document: Value = serde_json::from_slice(&part.bytes)
                .map_err(|_| invalid(format!("its {name} is not JSON")))?;
            let stored = match action == Action::Update && document.to_string().contains(MASK) {
                true => Workers(self.console.client()).config(&function).await?.document,
                false => Value::Null,
            };
            if !secrets::unmask(&mut document, &stored) {
                return Err(invalid(format!("no secret is stored where {MASK} stands")));
            }
            *part = Part::json(&name, &document);
        }
        Ok(Call { body: multipart::join(&parts), ..call })
    }

    /// What a creation or an update sends.
    pub(super) async fn sent_config(&self, call: &Call) -> Option<Config> {
        let (_, function) = deploying(call)?;
        let parts = multipart::split(&call.body).ok()?;
        let part = parts.into_iter().find(|part| part.name == function.kind.config_part())?;
        let workers = Workers(self.console.client());
        let mut sent =
            workers.described(function.kind, serde_json::from_slice(&part.bytes).ok()?).await;
        // An update need not say which connector it is about.
        match workers.config(&function).await {
            Ok(stored) => sent.sensitive.extend(stored.sensitive),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return None,
        }
        Some(sent)
    }
}
