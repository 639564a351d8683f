//! The clients' folders: those that this process's variables name, and those that `install` has seen.
//!
//! Someone with two accounts has two folders of one client, and a service inherits no variable from their shell.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fs, path};

use anyhow::Result;

use super::{FORMATS, Format};
use crate::base::files::{create_private_folder, write_private_file};
use crate::config::Paths;

const LIST: &str = "client-folders.json";

/// Folders by the name of their format.
type Listed = BTreeMap<String, BTreeSet<PathBuf>>;

/// The history folders and files of every format. They need not exist.
pub fn client_folders(paths: &Paths) -> Vec<(&'static Format, PathBuf)> {
    let all = with_current(listed(paths), paths);
    let of_format = |&format: &&'static Format| {
        all.get(format.name).into_iter().flatten().map(move |folder| (format, folder.clone()))
    };
    FORMATS.iter().flat_map(of_format).collect()
}

/// Saves the folders that this process's variables name, so that the daemon follows them whatever its own variables.
pub fn list_folders(paths: &Paths) -> Result<()> {
    create_private_folder(&paths.data)?;
    write_private_file(&paths.data.join(LIST), &serde_json::to_vec_pretty(&with_current(listed(paths), paths))?)
}

pub fn has_unlisted_folders(paths: &Paths) -> bool {
    with_current(listed(paths), paths) != listed(paths)
}

fn listed(paths: &Paths) -> Listed {
    fs::read(paths.data.join(LIST)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

fn with_current(mut listed: Listed, paths: &Paths) -> Listed {
    for format in FORMATS {
        for folder in (format.folders)(&paths.user).into_iter().flat_map(path::absolute) {
            listed.entry(format.name.to_owned()).or_default().insert(folder);
        }
    }
    listed
}
