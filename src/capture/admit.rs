//! The one gate between a message, from a file or a program, and the store.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;

use crate::config::Config;
use crate::project::Project;
use crate::redact::{Redacted, Redactor};
use crate::source::{Message, Title};
use crate::store::{NewTurn, Writer};
use crate::text;
use crate::turn::Turn;
use crate::workspace::Workspace;

/// A longer turn is a pasted file. Its start and end are kept, since that is where people write.
const LONGEST_TURN: usize = 1 << 20;

/// The group is there in a closing tag.
static PRIVATE_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)<(/)?private\s*>").expect("the pattern is valid"));

/// Holds the settings and the projects of one moment, so make one for each batch.
pub struct Gate {
    config: Arc<Config>,
    redactor: Arc<Redactor>,
    excluded: Excluded,
    /// By place. `None` for one that is excluded.
    projects: HashMap<String, Option<Project>>,
}

/// What passed the gate.
#[derive(Debug, Default)]
pub struct Admitted {
    pub turns: Vec<NewTurn>,
    titles: Vec<(String, Redacted)>,
}

impl Gate {
    pub fn new(workspace: &Workspace) -> Self {
        let config = workspace.config();
        Self { excluded: Excluded::of(&config), config, redactor: workspace.redactor(), projects: HashMap::new() }
    }

    /// `None` if nothing of it may be kept.
    pub fn admit(&mut self, message: Message) -> Option<NewTurn> {
        let Message { key, name, session, place, client, speaker, manner, role, time, text } = message;
        let project = self.project(&place)?;
        let text = self.clean(&text)?;
        let role = role.or_else(|| self.config.role_of(&project));
        Some(Turn { name, session, project, speaker, time, text, client, manner, role, key }.into())
    }

    pub fn admit_all(&mut self, messages: Vec<Message>, titles: Vec<Title>) -> Admitted {
        Admitted {
            turns: messages.into_iter().filter_map(|message| self.admit(message)).collect(),
            titles: titles.into_iter().filter_map(|title| self.admit_title(title)).collect(),
        }
    }

    fn admit_title(&mut self, title: Title) -> Option<(String, Redacted)> {
        self.project(&title.place)?;
        Some((title.session, self.clean(&title.text)?))
    }

    fn project(&mut self, place: &str) -> Option<Project> {
        if let Some(known) = self.projects.get(place) {
            return known.clone();
        }
        let project = if Path::new(place).is_absolute() || place.starts_with("chat:") {
            Project::named(place)
        } else {
            Project::of_source(place)
        };
        let real = fs::canonicalize(place).ok().filter(|_| project.folder().is_some());
        let folders = [Some(Path::new(place)), real.as_deref(), project.folder()];
        let is_excluded = folders.into_iter().flatten().any(|folder| self.excluded.holds(folder));
        self.projects.entry(place.to_owned()).or_insert((!is_excluded).then_some(project)).clone()
    }

    fn clean(&self, text: &str) -> Option<Redacted> {
        let text = text::without_injected(text);
        let text = without_private(&text);
        let text = self.redactor.redact(Some(text.trim()).filter(|text| !text.is_empty())?);
        if text.len() <= LONGEST_TURN {
            return Some(text);
        }
        // Cut only now, since half a secret would no longer be recognised.
        let (head, tail) = (LONGEST_TURN / 2, text.len() - LONGEST_TURN / 2);
        let cut = [&text[..text.floor_char_boundary(head)], "\n[…]\n", &text[text.ceil_char_boundary(tail)..]].concat();
        Some(self.redactor.redact(&cut))
    }
}

impl Admitted {
    pub fn append(&mut self, mut other: Self) {
        self.turns.append(&mut other.turns);
        self.titles.append(&mut other.titles);
    }

    /// Returns how many turns were new.
    pub fn store(&self, store: &Writer) -> Result<u64> {
        self.titles.iter().try_for_each(|(session, title)| store.set_title(session, title))?;
        store.add_turns(&self.turns)
    }
}

/// The paths of `[sources] exclude`, as written and with their links resolved.
pub(super) struct Excluded(Vec<PathBuf>);

impl Excluded {
    pub fn of(config: &Config) -> Self {
        let written = config.sources.exclude.iter().map(|folder| folder.0.clone());
        Self(written.flat_map(|path| [fs::canonicalize(&path).ok(), Some(path)]).flatten().collect())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|excluded| path.starts_with(excluded))
    }
}

/// The text without its `<private>` spans. One that is never closed runs to the end.
fn without_private(text: &str) -> Cow<'_, str> {
    if !PRIVATE_TAG.is_match(text) {
        return text.into();
    }
    let (mut kept, mut from, mut depth) = (String::new(), 0, 0_usize);
    for tag in PRIVATE_TAG.captures_iter(text) {
        if depth == 0 {
            kept.push_str(&text[from..tag.get_match().start()]);
        }
        depth = if tag.get(1).is_some() { depth.saturating_sub(1) } else { depth + 1 };
        from = tag.get_match().end();
    }
    (kept + if depth == 0 { &text[from..] } else { "" }).into()
}
