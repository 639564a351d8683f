//! What a file's name and metadata say, before it is opened.

use std::ffi::OsStr;
use std::path::Path;

/// Folders that hold conversations between agents, tools' output or other people's files.
const SKIPPED_FOLDERS: [&str; 4] = ["subagents", "tool-results", "node_modules", "__MACOSX"];

pub fn is_skipped(name: &OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|folder| name == *folder)
}

/// Whether a file's name says that it may hold JSON.
pub fn is_named_json(path: &Path) -> bool {
    let name = lower_name(path);
    !name.starts_with('.') && (name.contains(".json") || name.contains(".ndjson"))
}

pub fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
