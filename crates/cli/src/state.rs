//! Where a gateway keeps its files, unless it is told.

use pulsarscope_files::config::Cluster;
use std::path::PathBuf;

/// The first that can be written is meant.
pub fn folders() -> impl Iterator<Item = PathBuf> {
    let homes = [
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from),
        std::env::home_dir().map(|home| home.join(".local/state")),
    ];
    homes.into_iter().flatten().map(|home| home.join("pulsarscope"))
}

/// A cluster's address as a part of a file's name.
pub fn name_of(cluster: &Cluster) -> Option<String> {
    // Of several hosts the first names the file, which so stays the same when others are added.
    let first = cluster.admin_url.as_deref()?.split(',').next()?;
    let address = first.rsplit("://").next()?.trim_end_matches('/');
    Some(address.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-"))
}
