//! What tells one repository from another, wherever it is checked out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Repository {
    /// Names such as `github.com/acme/shop`, with `origin` first.
    pub remotes: Vec<String>,
    /// The remote named `upstream`, which is among the others too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    /// `None` before the first commit, and in a shallow clone.
    pub first_commit: Option<String>,
}

impl Repository {
    pub fn named(name: &str, first_commit: Option<String>) -> Self {
        Self { remotes: vec![name.to_owned()], upstream: None, first_commit }
    }

    /// The name that other machines know it by. Forks go by the repository that they were made from.
    pub fn name(&self) -> Option<&str> {
        let origin = self.remotes.first()?;
        Some(self.upstream.as_ref().filter(|upstream| last_part(upstream) == last_part(origin)).unwrap_or(origin))
    }

    /// Whether two checkouts are of one repository. The first commit alone doesn't show that, since all projects
    /// that began as a clone of one template share it, and often the template as a remote too.
    pub fn is_same(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.remotes.first().zip(other.remotes.first()) else { return false };
        let same_commit = self.has_same_first_commit(other);
        let is_among = |origin: &str, all: &[String]| all.iter().any(|name| is_one_address(origin, name, same_commit));
        last_part(ours) == last_part(theirs) && (is_among(ours, &other.remotes) || is_among(theirs, &self.remotes))
    }

    /// Whether this may be the vanished checkout `gone`, as after a copy to another disk.
    pub fn may_be_copy_of(&self, gone: &Self) -> bool {
        let lacks_remotes = self.remotes.is_empty() || gone.remotes.is_empty();
        self.is_same(gone) || (lacks_remotes && self.has_same_first_commit(gone) == Some(true))
    }

    /// Whether a teammate's checkout may be of this repository. The test is loose, since both chose the same sync
    /// remote.
    pub fn is_related(&self, other: &Self) -> bool {
        let has_path = |name: &String| other.remotes.iter().any(|its| path_of(its) == path_of(name));
        self.remotes.is_empty() || self.has_same_first_commit(other) == Some(true) || self.remotes.iter().any(has_path)
    }

    fn has_same_first_commit(&self, other: &Self) -> Option<bool> {
        Some(self.first_commit.as_ref()? == other.first_commit.as_ref()?)
    }
}

/// Whether two addresses name one repository. A host may have several names: an SSH alias, or one per protocol.
fn is_one_address(one: &str, other: &str, same_commit: Option<bool>) -> bool {
    let [host, other_host] = [one, other].map(|name| name.split('/').next().unwrap_or_default());
    let is_alias = |host: &str| host.rsplit_once('.').is_none_or(|(_, last)| last.contains(['-', '_']));
    let is_below = |host: &str, other: &str| host.strip_suffix(other).is_some_and(|start| start.ends_with('.'));
    let may_be_one_host =
        || is_alias(host) || is_alias(other_host) || is_below(host, other_host) || is_below(other_host, host);
    let are_elsewhere = !host.is_empty() && !other_host.is_empty() && host != other_host;
    one == other || (are_elsewhere && path_of(one) == path_of(other) && same_commit.unwrap_or_else(may_be_one_host))
}

/// The last two parts of an address: repository and owner. Some hosts have a longer path for one protocol.
fn path_of(name: &str) -> Vec<&str> {
    let path = name.split_once('/').map_or(name, |(_, path)| path);
    path.rsplit('/').filter(|part| *part != "_git").take(2).collect()
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// Normalises a Git address, so that all ways of writing it agree, and removes any password.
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
    use super::*;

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

    #[test]
    fn a_repository_is_known_under_any_host_name_but_not_by_its_template() {
        let of = |urls: &str, commit: &str| Repository {
            remotes: urls.split(' ').map(name_of).collect(),
            upstream: None,
            first_commit: Some(commit.to_owned()).filter(|commit| !commit.is_empty()),
        };
        for (one, other, commits, is_same) in [
            ("git@github-work:acme/shop", "https://github.com/acme/shop", ["", "a"], true),
            ("git@github.com-work:acme/shop", "https://github.com/acme/shop", ["", ""], true),
            ("git@work.example:acme/shop", "https://github.com/acme/shop", ["a", "a"], true),
            ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://dev.azure.com/acme/web/_git/shop", ["", ""], true),
            ("git@h.example:me/shop git@h.example:acme/shop", "git@h.example:acme/shop", ["a", "a"], true),
            ("git@h.example:acme/shop", "git@h.example:acme/shop", ["a", "rewritten"], true),
            ("git@one.example:acme/shop", "git@two.example:acme/shop", ["", "a"], false),
            ("git@work:acme/shop", "git@h.example:acme/shop", ["a", "b"], false),
            ("git@h.example:ann/site", "git@h.example:bob/site", ["a", "a"], false),
            ("git@h.example:ann/web/site", "git@h.example:bob/web/site", ["a", "a"], false),
            ("h.example:ann/site h.example:kit/site", "h.example:bob/site h.example:kit/site", ["a", "a"], false),
            ("h.example:ann/shop h.example:kit/starter", "h.example:kit/starter", ["a", "a"], false),
        ] {
            assert_eq!(of(one, commits[0]).is_same(&of(other, commits[1])), is_same, "{one} and {other}");
        }
    }
}
