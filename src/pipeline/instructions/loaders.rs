//! Which instruction files each client loads as a conversation starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{InstructionFile, InstructionFiles};
use crate::base::id::Id;

const NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];

#[derive(Debug, Default)]
pub struct LoadedInstructions {
    pub files: Vec<Arc<InstructionFile>>,
}

impl LoadedInstructions {
    pub fn say(&self, wording: Id) -> bool {
        self.files.iter().any(|file| file.line_saying(wording).is_some())
    }
}

impl InstructionFiles {
    pub fn loaded_by_any(&self, folder: Option<&Path>, _home: &Path) -> LoadedInstructions {
        let paths = folder.into_iter().flat_map(|folder| NAMES.map(|name| folder.join(name)));
        LoadedInstructions { files: paths.filter_map(|path| self.get(&path)).collect() }
    }

    pub fn file_to_add_to(&self, client: &str, folder: &Path, _home: &Path) -> PathBuf {
        let path = folder.join(match client {
            "claude-code" => "CLAUDE.md",
            "gemini" => "GEMINI.md",
            _ => "AGENTS.md",
        });
        path.canonicalize().unwrap_or(path)
    }
}
