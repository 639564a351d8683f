//! Which instruction files each client loads as a conversation starts.
//!
//! A memory that these files state is not told, so this lists only what a client surely loads. `tests/clients` checks
//! it against the real ones.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use walkdir::WalkDir;

use super::{InstructionFile, InstructionFiles};
use crate::base::id::Id;
use crate::config::clients;
use crate::domain::project::{Checkout, Project};
use crate::pipeline::formats::Format;

const SHARED: &str = "AGENTS.md";
const MAX_IMPORT_DEPTH: usize = 4;
const MAX_FILES: usize = 200;

/// What Claude Code loads of its own notes, at most.
const MEMORY_LINES: usize = 200;
const MEMORY_BYTES: usize = 25_000;

struct Loader {
    /// The name of the client's format.
    client: &'static str,
    /// The client's own folder, given the user's home.
    home: fn(&Path) -> PathBuf,
    /// The files that it loads from its own folder, for every project.
    users: &'static [&'static str],
    /// The files that it loads from the working folder and its ancestors. Of `a|b`, the first that exists. A name that
    /// ends in a slash is a folder of rules.
    names: &'static [&'static str],
    /// The file that it loads where it finds none of `names`.
    fallback: Option<&'static str>,
    /// Whether it looks above the top of the checkout.
    goes_to_the_root: bool,
    follows_imports: bool,
    /// The most bytes that it loads of all the project's files together.
    max_bytes: usize,
    /// Its settings files, below its own folder or the working folder, and the keys in them that change what it loads.
    settings: (&'static [&'static str], &'static [&'static str]),
}

const PLAIN: Loader = Loader {
    client: "",
    home: Path::to_path_buf,
    users: &[SHARED],
    names: &[SHARED],
    fallback: None,
    goes_to_the_root: false,
    follows_imports: false,
    max_bytes: usize::MAX,
    settings: (&[], &[]),
};

const CLAUDE_SETTINGS: &[&str] = &["settings.json", ".claude/settings.json", ".claude/settings.local.json"];

const LOADERS: &[Loader] = &[
    // Only its recent versions fall back on `AGENTS.md`, and a hook isn't told the version.
    Loader {
        client: "claude-code",
        home: clients::claude_code,
        users: &["CLAUDE.md", "rules/"],
        names: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/"],
        goes_to_the_root: true,
        follows_imports: true,
        settings: (CLAUDE_SETTINGS, &["claudeMdExcludes", "DISABLE_CLAUDE_MDS"]),
        ..PLAIN
    },
    Loader {
        client: "codex",
        home: clients::codex,
        users: &["AGENTS.override.md|AGENTS.md"],
        names: &["AGENTS.override.md|AGENTS.md"],
        max_bytes: 32 << 10,
        settings: (
            &["config.toml", ".codex/config.toml"],
            &["project_doc_max_bytes", "project_root_markers", "untrusted"],
        ),
        ..PLAIN
    },
    Loader {
        client: "gemini",
        home: clients::gemini,
        users: &["GEMINI.md"],
        names: &["GEMINI.md"],
        follows_imports: true,
        settings: (&["settings.json", ".gemini/settings.json"], &["ileName", "memoryBoundaryMarkers"]),
        ..PLAIN
    },
    Loader {
        client: "qwen",
        home: clients::qwen,
        users: &["QWEN.md", SHARED],
        names: &["QWEN.md", SHARED],
        follows_imports: true,
        settings: (&["settings.json", ".qwen/settings.json"], &["ileName", "folderTrust"]),
        ..PLAIN
    },
    Loader {
        client: "copilot",
        home: clients::copilot,
        users: &["copilot-instructions.md"],
        names: &[SHARED, ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md"],
        ..PLAIN
    },
    Loader {
        client: "opencode",
        home: |home| clients::xdg_config(home).join("opencode"),
        fallback: Some("CLAUDE.md"),
        ..PLAIN
    },
    Loader {
        client: "kilo",
        home: |home| clients::xdg_config(home).join("kilo"),
        fallback: Some("CLAUDE.md"),
        ..PLAIN
    },
    Loader { client: "pi", home: clients::pi, fallback: Some("CLAUDE.md"), goes_to_the_root: true, ..PLAIN },
    Loader { client: "kimi", home: clients::kimi, max_bytes: 32 << 10, ..PLAIN },
    Loader {
        client: "codebuddy",
        home: clients::codebuddy,
        users: &["CODEBUDDY.md"],
        names: &["CODEBUDDY.md", ".codebuddy/CODEBUDDY.md"],
        fallback: Some(SHARED),
        goes_to_the_root: true,
        follows_imports: true,
        ..PLAIN
    },
];

#[derive(Debug, Default)]
pub struct LoadedInstructions {
    pub files: Vec<Arc<InstructionFile>>,
}

impl LoadedInstructions {
    /// Whether any of the files has this [wording](super::wording_of).
    pub fn say(&self, wording: Id) -> bool {
        self.files.iter().any(|file| file.has(wording))
    }

    fn has_file(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.path == path)
    }
}

impl InstructionFiles {
    /// What a client loads in a working folder. `client_home` is as [`home_of`] gives it.
    pub fn loaded_by(&self, client: &str, client_home: &Path, folder: &Path) -> LoadedInstructions {
        let mut loaded = LoadedInstructions::default();
        let Some(loader) = Loader::of(client) else { return loaded };
        self.add_users(&mut loaded, loader, client_home);
        self.add_projects(&mut loaded, loader, folder);
        let is_set = |files: &[&str], keys: &[&str]| {
            let paths = [client_home]
                .into_iter()
                .chain(folder.ancestors())
                .flat_map(|it| files.iter().map(|name| it.join(name)));
            paths.filter_map(|path| super::read(&path).ok()).any(|text| keys.iter().any(|key| text.contains(key)))
        };
        if client == "claude-code" {
            let memory = self.get(&claude_memory(client_home, folder));
            let is_whole = |file: &Arc<InstructionFile>| file.lines <= MEMORY_LINES && file.bytes <= MEMORY_BYTES;
            loaded
                .files
                .extend(memory.filter(|it| is_whole(it) && !is_set(CLAUDE_SETTINGS, &["autoMemory", "AUTO_MEMORY"])));
        }
        if !loaded.files.is_empty() && is_set(loader.settings.0, loader.settings.1) {
            loaded.files.clear();
        }
        loaded
    }

    /// The files that any client loads for a project's folder, or with no folder the user's own files.
    pub fn loaded_by_any(&self, folder: Option<&Path>, home: &Path) -> LoadedInstructions {
        let mut loaded = LoadedInstructions::default();
        for loader in LOADERS {
            folder.into_iter().for_each(|folder| self.add_projects(&mut loaded, loader, folder));
        }
        // The user's own files are skipped for a project, which may well make an exception to them.
        if folder.is_none() {
            LOADERS.iter().for_each(|loader| self.add_users(&mut loaded, loader, &(loader.home)(home)));
        }
        loaded
    }

    /// The project's file to add a line to, so that this client loads it. Links are resolved, and it may not exist yet.
    pub fn file_to_add_to(&self, client: &str, folder: &Path) -> PathBuf {
        let (loader, mut loaded) = (Loader::of(client).unwrap_or(&PLAIN), LoadedInstructions::default());
        self.add_projects(&mut loaded, loader, folder);
        let existing = |name: &str| folder.join(name).canonicalize().ok().filter(|path| path.is_file());
        let names = || loader.names.iter().copied().filter(|name| !name.ends_with('/'));
        // Beside a new `CLAUDE.md`, Claude Code would stop loading `AGENTS.md`.
        let fallback = loader.fallback.or((client == "claude-code").then_some(SHARED));
        let own = names().flat_map(|name| name.split('|')).chain(fallback).find_map(existing);
        let shared = existing(SHARED).filter(|path| loaded.has_file(path));
        shared.or(own).unwrap_or_else(|| folder.join(loader.names[0].rsplit('|').next().unwrap_or(SHARED)))
    }

    fn add_users(&self, loaded: &mut LoadedInstructions, loader: &Loader, home: &Path) {
        let imports = home.canonicalize().ok().filter(|_| loader.follows_imports);
        found_in(home, loader.users).for_each(|path| self.add(loaded, &path, imports.as_deref(), 0));
    }

    fn add_projects(&self, loaded: &mut LoadedInstructions, loader: &Loader, folder: &Path) {
        let top = Checkout::of(folder).map_or(folder.to_owned(), |checkout| checkout.top);
        let folders: Vec<&Path> =
            folder.ancestors().filter(|it| loader.goes_to_the_root || it.starts_with(&top)).collect();
        let found = |names: &[&str]| folders.iter().rev().flat_map(|above| found_in(above, names)).collect::<Vec<_>>();
        let paths =
            Some(found(loader.names)).filter(|it| !it.is_empty()).unwrap_or_else(|| found(loader.fallback.as_slice()));
        let mut bytes = 0;
        for path in paths {
            bytes += fs::metadata(&path).map_or(0, |file| file.len() as usize);
            if bytes <= loader.max_bytes {
                self.add(loaded, &path, Some(folder).filter(|_| loader.follows_imports), 0);
            }
        }
    }

    /// Adds a file and its imports. Clients ask before importing from outside `imports_below`, so those are skipped.
    fn add(&self, loaded: &mut LoadedInstructions, path: &Path, imports_below: Option<&Path>, depth: usize) {
        let Some(file) = self.get(path).filter(|file| !file.contents.is_conditional) else { return };
        let may_import = depth == 0 || imports_below.is_some_and(|folder| file.path.starts_with(folder));
        if !may_import || loaded.has_file(&file.path) || loaded.files.len() == MAX_FILES {
            return;
        }
        loaded.files.push(file.clone());
        // Clients differ on where the imports of a linked file start from.
        let is_plain = imports_below.is_some()
            && depth < MAX_IMPORT_DEPTH
            && path.parent().and_then(|it| it.canonicalize().ok()).as_deref() == file.path.parent();
        for import in file.contents.imports.iter().filter(|import| is_plain && import.ends_with(".md")) {
            self.add(loaded, &file.path.with_file_name(import), imports_below, depth + 1);
        }
    }
}

impl Loader {
    fn of(client: &str) -> Option<&'static Self> {
        LOADERS.iter().find(|loader| loader.client == client)
    }
}

/// A client's own folder, by this process's variables. `None` if it isn't known what the client loads.
pub fn home_of(client: &str, home: &Path) -> Option<PathBuf> {
    Loader::of(client).map(|loader| (loader.home)(home))
}

/// Whether a file holds instructions, going by its name, and is no transcript in Markdown.
pub fn is_instruction_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named = [".md", ".mdc", ".markdown", ".cursorrules", ".windsurfrules", ".clinerules"]
        .iter()
        .any(|it| name.ends_with(it));
    let mut head = Vec::new();
    is_named
        && path.is_file()
        && fs::File::open(path).and_then(|file| DecodeReaderBytes::new(file).take(4096).read_to_end(&mut head)).is_ok()
        && Format::of_text(&head).is_none()
        && !Format::is_markdown_chat(path)
}

/// Whether a client loads this file for every project.
pub fn is_users_own(path: &Path, home: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    let mut all = LOADERS.iter().flat_map(|loader| found_in(&(loader.home)(home), loader.users).collect::<Vec<_>>());
    all.any(|own| real(&own) == real(path))
}

/// The working folder that a file is meant for: where a client would load it, else its checkout, else the current one.
pub fn folder_meant_by(path: &Path) -> PathBuf {
    let loads_it =
        |above: &&Path| LOADERS.iter().any(|loader| found_in(above, loader.names).any(|found| found == path));
    let folder = path.ancestors().skip(1).take(4).filter(loads_it).last().map(Path::to_owned);
    folder.or_else(|| Some(Checkout::of(path.parent()?)?.top)).unwrap_or_else(|| ".".into())
}

fn found_in<'a>(folder: &'a Path, names: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
    names.iter().flat_map(move |name| {
        if !name.ends_with('/') {
            return Vec::from_iter(name.split('|').map(|name| folder.join(name)).find(|path| path.is_file()));
        }
        let below =
            WalkDir::new(folder.join(name)).into_iter().flatten().take(MAX_FILES).map(|entry| entry.into_path());
        below.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
    })
}

/// The path of Claude Code's own notes, which all of a repository's worktrees and subfolders share.
fn claude_memory(home: &Path, folder: &Path) -> PathBuf {
    let name = Project::of_folder(folder).as_str().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    home.join("projects").join(name).join("memory/MEMORY.md")
}
