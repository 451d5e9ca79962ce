//! Who owns each bundle, read once.

use crate::internal::survey::{Scope, Surveyor};
use crate::{Client, Error};
use pulsarscope_core::{BundleRange, NamespaceName};
use serde::{Deserialize, Serialize};

/// Whether a bundle is being served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BundleState {
    /// A broker serves it.
    Owned,
    /// Every broker answered, and none has it. The first lookup will give it an owner.
    Unowned,
    /// Its owner is giving it up.
    Unloading,
    /// No broker that answered has it, but not all could be asked.
    Unknown,
}

impl BundleState {
    #[doc(hidden)]
    pub fn key(self) -> &'static str {
        match self {
            Self::Owned => "owned",
            Self::Unowned => "unowned",
            Self::Unloading => "unloading",
            Self::Unknown => "unknown",
        }
    }
}

/// One bundle and its owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BundleOwnership {
    /// The namespace that the bundle divides.
    pub namespace: NamespaceName,
    /// Its share of the hash range.
    pub range: BundleRange,
    /// The broker's id, if the bundle is owned or unloading.
    pub owner: Option<String>,
    /// Whether it is being served.
    pub state: BundleState,
}

impl Client {
    /// The bundles of one namespace, or of all but the system namespaces. A broker that does not
    /// answer is no error: it makes the bundles that nobody else has [`BundleState::Unknown`].
    pub async fn ownership(
        &self,
        namespace: Option<&NamespaceName>,
    ) -> Result<Vec<BundleOwnership>, Error> {
        let scope = namespace
            .map_or_else(|| Scope::Cluster(Vec::new()), |one| Scope::Namespaces(vec![one.clone()]));
        let survey = Surveyor::once(self, scope).await?;
        Ok(survey.ownership(namespace.is_some()))
    }
}
