//! Which repository a project is a checkout of, so that machines with different paths agree.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::domain::project::Project;

/// Asks git once for each project.
#[derive(Debug, Default)]
pub struct Repositories(Mutex<HashMap<Project, Arc<[String]>>>);

impl Repositories {
    /// The names of a project's remotes, such as `github.com/acme/shop`. The first is the one that it goes by:
    /// `upstream`, which forks share, or else `origin`.
    pub fn of(&self, project: &Project) -> Arc<[String]> {
        self.0.lock().entry(project.clone()).or_insert_with(|| ask_git(project).into()).clone()
    }

    pub fn forget(&self) {
        self.0.lock().clear();
    }
}

fn ask_git(project: &Project) -> Vec<String> {
    let Some(config) = project.folder().map(|folder| folder.join(".git/config")).filter(|file| file.is_file()) else {
        return project.repository().into_iter().map(str::to_owned).collect();
    };
    let mut git = Command::new("git");
    git.args(["config", "--file"]).arg(config).args(["--get-regexp", r"^remote\..*\.url$"]).stdin(Stdio::null());
    let listing = git.output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let mut remotes: Vec<(&str, &str)> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    remotes.sort_by_key(|&(key, _)| (key != "remote.upstream.url", key != "remote.origin.url"));
    remotes.into_iter().map(|(_, url)| name_of(url)).collect()
}

/// The same for every way of writing one address, and without any password in it.
pub fn name_of(url: &str) -> String {
    let url = url.trim().trim_end_matches('/');
    let url = url.strip_suffix(".git").unwrap_or(url);
    let (host, path) = match url.split_once("://") {
        Some((_scheme, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => match url.split_once(':').filter(|(host, _)| !host.contains('/')) {
            Some(scp_style) => scp_style,
            None => return url.to_owned(),
        },
    };
    let host = host.rsplit('@').next().unwrap_or(host);
    let name = format!("{}/{}", host.split(':').next().unwrap_or(host), path.trim_start_matches('/'));
    if host.is_empty() { name } else { name.to_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::name_of;

    #[test]
    fn every_spelling_of_an_address_has_one_name() {
        for url in [
            "git@GitHub.com:Acme/shop.git",
            "https://me:pw@github.com/acme/shop/",
            "ssh://git@github.com:22/acme/shop.git",
        ] {
            assert_eq!(name_of(url), "github.com/acme/shop");
        }
        assert_eq!([name_of("file:///srv/Shop.git"), name_of("/srv/Shop.git")], ["/srv/Shop", "/srv/Shop"]);
    }
}
