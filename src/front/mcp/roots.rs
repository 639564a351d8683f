//! Finds the project that a client is working in, from its roots and the server's working folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use rmcp::{Peer, RoleServer};

use crate::domain::project::Project;

const ROOTS_WAIT: Duration = Duration::from_secs(2);

/// The project's folder, or a `chat:` name if there is none.
pub async fn project_of(peer: &Peer<RoleServer>, home: &Path) -> String {
    folder_among(&roots(peer).await, home)
}

/// The folders that the client has open. They are asked for on each call, since a desktop client's can change.
#[expect(deprecated, reason = "the clients in use speak the versions of the protocol that have roots")]
async fn roots(peer: &Peer<RoleServer>) -> Vec<PathBuf> {
    if peer.peer_info().is_none_or(|client| client.capabilities.roots.is_none()) {
        return Vec::new();
    }
    let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_WAIT, peer.list_roots()).await else { return Vec::new() };
    listed.roots.iter().filter_map(|root| Url::parse(&root.uri).ok()?.to_file_path().ok()).collect()
}

/// The working folder if it is inside a root or there are no roots, else the first root. Desktop clients start their
/// servers in `/` or the home folder, which are no project.
fn folder_among(roots: &[PathBuf], home: &Path) -> String {
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (working, home) = (real(Path::new(".")), real(home));
    let roots: Vec<PathBuf> = roots.iter().map(|root| real(root)).collect();
    let is_open = roots.iter().any(|root| working.starts_with(root));
    let mut folders = is_open.then_some(&working).into_iter().chain(&roots).chain([&working]);
    let folder = folders.find(|folder| !home.starts_with(folder));
    folder.map_or_else(|| Project::of_source("mcp").to_string(), |folder| folder.to_string_lossy().into_owned())
}
