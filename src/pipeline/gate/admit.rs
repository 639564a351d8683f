//! The one gate between a message, from a file or a program, and the store.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use crate::app::App;
use crate::config::Config;
use crate::domain::privacy::{Boundaries, Tombstones};
use crate::domain::project::Project;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::pipeline::formats::{Message, Title};
use crate::redact::{Redacted, Redactor};
use crate::store::{NewTurn, Writer};

/// A longer turn is a pasted file. Its start and end are kept, since that is where people write.
const MAX_TURN: usize = 1 << 20;

/// Holds the settings and the projects of one moment, so make one for each batch.
pub struct Gate {
    config: Arc<Config>,
    redactor: Arc<Redactor>,
    excluded: Excluded,
    boundaries: Arc<Boundaries>,
    tombstones: Arc<Tombstones>,
    /// By place. `None` for one that is excluded.
    projects: HashMap<String, Option<Project>>,
}

/// What passed the gate.
#[derive(Debug, Default)]
pub struct Admitted {
    pub turns: Vec<NewTurn>,
    titles: Vec<(String, Redacted)>,
    /// The conversations with words that are private or were said in a pause, which a client's title may sum up.
    untitled: BTreeSet<String>,
}

impl Gate {
    pub fn new(app: &App) -> Result<Self> {
        let config = app.config();
        Ok(Self {
            excluded: Excluded::of(&config),
            config,
            redactor: app.redactor(),
            boundaries: app.store.boundaries()?,
            tombstones: app.store.tombstones()?,
            projects: HashMap::new(),
        })
    }

    /// `None` if nothing of it may be kept.
    pub fn admit(&mut self, message: Message) -> Option<NewTurn> {
        let Message { key, name, session, place, client, speaker, manner, role, time, text } = message;
        let project = self.project(&place).filter(|_| self.boundaries.paused_until(time).is_none())?;
        let text = self.clean(&text)?;
        let role = role.or_else(|| self.config.role_of(&project));
        self.tombstones
            .blank(Turn { name, session, project, speaker, time, text, client, manner, role, key })
            .map(NewTurn::from)
    }

    /// Whether what is said in a project right now may be kept.
    pub fn is_open(&mut self, project: &Project) -> bool {
        self.project(project.as_str()).is_some() && self.boundaries.paused_until(Timestamp::now()).is_none()
    }

    pub fn admit_all(&mut self, messages: Vec<Message>, titles: Vec<Title>) -> Admitted {
        let is_held_back = |message: &&Message| {
            self.boundaries.paused_until(message.time).is_some()
                || text::without_private(&message.text).len() < message.text.len()
        };
        Admitted {
            untitled: messages.iter().filter(is_held_back).map(|message| message.session.clone()).collect(),
            turns: messages.into_iter().filter_map(|message| self.admit(message)).collect(),
            titles: titles.into_iter().filter_map(|title| self.admit_title(title)).collect(),
        }
    }

    fn admit_title(&mut self, title: Title) -> Option<(String, Redacted)> {
        self.project(&title.place)?;
        let text = self.clean(&title.text).filter(|text| !self.tombstones.covers_title(&title.session, text))?;
        Some((title.session, text))
    }

    pub fn project(&mut self, place: &str) -> Option<Project> {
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
        let is_excluded =
            !self.boundaries.admit(&project) || folders.into_iter().flatten().any(|folder| self.excluded.holds(folder));
        self.projects.entry(place.to_owned()).or_insert((!is_excluded).then_some(project)).clone()
    }

    fn clean(&self, text: &str) -> Option<Redacted> {
        let text = text::without_injected(text);
        let text = text::without_private(&text);
        let text = self.redactor.redact(Some(text.trim()).filter(|text| !text.is_empty())?);
        if text.len() <= MAX_TURN {
            return Some(text);
        }
        // Cut only now, since half a secret would no longer be recognised.
        let (head, tail) = (MAX_TURN / 2, text.len() - MAX_TURN / 2);
        let cut = [&text[..text.floor_char_boundary(head)], "\n[…]\n", &text[text.ceil_char_boundary(tail)..]].concat();
        Some(self.redactor.redact(&cut))
    }
}

impl Admitted {
    pub fn append(&mut self, mut other: Self) {
        self.turns.append(&mut other.turns);
        self.titles.append(&mut other.titles);
        self.untitled.append(&mut other.untitled);
    }

    /// Returns how many turns were new.
    pub fn store(&self, store: &Writer) -> Result<u64> {
        let added = store.add_turns(&self.turns)?;
        self.untitled.iter().try_for_each(|session| store.refuse_titles(session))?;
        self.titles.iter().try_for_each(|(session, title)| store.set_title(session, title))?;
        Ok(added)
    }
}

/// The paths of `[sources] exclude`, as written and with their links resolved.
pub struct Excluded(Vec<PathBuf>);

impl Excluded {
    pub fn of(config: &Config) -> Self {
        let written = config.sources.exclude.iter().map(|folder| folder.0.clone());
        Self(written.flat_map(|path| [fs::canonicalize(&path).ok(), Some(path)]).flatten().collect())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|excluded| path.starts_with(excluded))
    }
}
