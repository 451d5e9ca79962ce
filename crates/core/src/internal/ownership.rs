//! Who owns a bundle.

use crate::{BundleRange, NamespaceName};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BundleState {
    Owned,
    /// Every broker answered, and none has it.
    Unowned,
    Unloading,
    /// No broker that answered has it, but not all could be asked.
    Unknown,
}

impl BundleState {
    pub fn key(self) -> &'static str {
        match self {
            Self::Owned => "owned",
            Self::Unowned => "unowned",
            Self::Unloading => "unloading",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BundleOwnership {
    pub namespace: NamespaceName,
    pub range: BundleRange,
    /// The broker's id, if the bundle is owned or unloading.
    pub owner: Option<String>,
    pub state: BundleState,
}
