//! One look at the cluster. The steps that ask the same in it share one call.

use futures_util::lock::Mutex as AsyncMutex;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_client::{Client, Error, ErrorKind, Target, checked, parse};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A hung topic must not hold up the unload that is to cure it.
const PATIENCE: Duration = Duration::from_secs(10);

type Slot = Shared<AsyncMutex<Option<Arc<dyn Any + Send + Sync>>>>;

pub struct Readings<'a> {
    pub client: &'a Client,
    slots: Mutex<BTreeMap<String, Slot>>,
}

impl<'a> Readings<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, slots: Mutex::default() }
    }

    /// What `read` gave to the first who asked under this key.
    pub async fn once<T: Send + Sync + 'static>(
        &self,
        key: &str,
        read: impl Future<Output = Result<T, Error>>,
    ) -> Result<Arc<T>, Error> {
        let key = format!("{} {key}", std::any::type_name::<T>());
        let slot = lock(&self.slots).entry(key).or_default().clone();
        let mut known = slot.lock().await;
        if let Some(result) = known.as_ref().and_then(|known| known.downcast_ref()) {
            return Result::clone(result);
        }
        let result = read.await.map(Arc::new);
        *known = Some(Arc::new(result.clone()));
        result
    }

    pub async fn get<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        call: Call,
    ) -> Result<Arc<T>, Error> {
        let call = call.within(PATIENCE);
        self.once(&call.path()?, self.client.get(&Target::Service, &call)).await
    }

    /// Null only where Pulsar says that there is no such thing.
    pub async fn value(&self, call: &Call) -> Result<Arc<Value>, Error> {
        let call = call.clone().within(PATIENCE);
        let read = async {
            let reply = self.client.exchange(&Target::Service, &call).await?;
            match checked(reply, &call) {
                Ok(reply) if reply.body.trim_ascii().is_empty() => Ok(json!({})),
                Ok(reply) => parse(&reply, &call),
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
                Err(error) => Err(error),
            }
        };
        self.once(&call.path()?, read).await
    }
}
