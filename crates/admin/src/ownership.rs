//! Who owns each bundle, read once.

use crate::{Client, Error};
use pulsarscope_core::internal::ownership as surveyed;
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_survey::{Scope, Surveyor};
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

pub(crate) fn documented(bundles: Vec<surveyed::BundleOwnership>) -> Vec<BundleOwnership> {
    let convert = |surveyed::BundleOwnership { namespace, range, owner, state }| {
        let state = match state {
            surveyed::BundleState::Owned => BundleState::Owned,
            surveyed::BundleState::Unowned => BundleState::Unowned,
            surveyed::BundleState::Unloading => BundleState::Unloading,
            surveyed::BundleState::Unknown => BundleState::Unknown,
        };
        BundleOwnership { namespace, range, owner, state }
    };
    bundles.into_iter().map(convert).collect()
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
        Ok(documented(survey.ownership(namespace.is_some())))
    }
}
