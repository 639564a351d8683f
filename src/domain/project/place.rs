//! Where something was said, as a client reports it.

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The working folder's absolute path or, where there is none, the name of a source.
    pub name: String,
    /// The folders that its conversation was in before, from the first.
    pub earlier: Vec<String>,
    /// The name of the Git remote of the conversation's first folder, where the client notes that.
    pub remote: Option<String>,
}

impl From<String> for Place {
    fn from(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

/// The folder that a name stands for, with its links resolved. A Windows path is taken as WSL sees it.
pub fn folder_named(name: &str) -> Option<PathBuf> {
    let folder = from_windows(name).or_else(|| Some(PathBuf::from(name)).filter(|path| path.is_absolute()))?;
    Some(fs::canonicalize(&folder).unwrap_or_else(|_| folder.components().collect()))
}

/// A folder and its ancestors, stopping below the home folder. A home folder kept in Git, as dotfiles often are, must
/// not make one project of all below it.
pub fn ancestors_below_home(folder: &Path) -> impl Iterator<Item = &Path> {
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    folder.ancestors().take_while(move |above| Some(*above) != home.as_deref())
}

fn from_windows(name: &str) -> Option<PathBuf> {
    let path = name.strip_prefix(r"\\?\").unwrap_or(name).replace('\\', "/");
    let share = path.strip_prefix("//").or_else(|| path.strip_prefix("UNC/").filter(|_| name.starts_with('\\')));
    if let Some((host, rest)) = share.and_then(|share| share.split_once('/')) {
        let below_distribution = rest.split_once('/').map_or("", |(_, below)| below);
        let is_wsl = ["wsl$", "wsl.localhost"].iter().any(|wsl| host.eq_ignore_ascii_case(wsl));
        return is_wsl.then(|| Path::new("/").join(below_distribution));
    }
    // Editors write a drive as in a URL: `/c:/code`.
    let (drive, rest) = path.strip_prefix('/').unwrap_or(&path).split_once(':')?;
    let is_drive = drive.len() == 1 && drive.starts_with(|letter: char| letter.is_ascii_alphabetic());
    (is_drive && (rest.is_empty() || rest.starts_with('/')))
        .then(|| drives_folder().join(drive.to_ascii_lowercase()).join(rest.trim_start_matches('/')))
}

/// Where WSL mounts the drives.
fn drives_folder() -> PathBuf {
    let settings = fs::read_to_string("/etc/wsl.conf").unwrap_or_default();
    let root = settings.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "root");
    root.map_or("/mnt", |(_, folder)| folder.trim().trim_matches('"')).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_windows_folder_is_one_folder() {
        let shop = drives_folder().join("q/Code/shop");
        for name in [r"Q:\Code\shop", r"q:\Code\shop\", "Q:/Code/shop", r"\\?\Q:\Code\shop", "/q:/Code/shop"] {
            assert_eq!(folder_named(name).as_ref(), Some(&shop), "{name}");
        }
        for name in
            [r"\\wsl$\Ubuntu\nowhere\shop", r"\\wsl.localhost\Debian\nowhere\shop", r"\\?\UNC\wsl$\U\nowhere\shop"]
        {
            assert_eq!(folder_named(name), Some("/nowhere/shop".into()), "{name}");
        }
        assert_eq!(["chat:api", "a:b", "sillytavern/Mira", r"\\server\share"].map(folder_named), [const { None }; 4]);
    }
}
