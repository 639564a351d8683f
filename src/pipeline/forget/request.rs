//! What the user asks to have forgotten. Erasing can't be undone, so nothing here guesses or widens.

use std::collections::BTreeSet;
use std::path::{self, Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::plan::{self, Target};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::privacy::{Phrase, Topic};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::language::tokens::tokens;

/// Previews a forgetting, and with `confirm` erases. Give exactly one of `ids`, `query`, `about` and `purge`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Forget {
    pub ids: Vec<String>,
    /// The memories that have all of these words.
    pub query: Option<String>,
    /// Every memory and sentence that holds this text.
    pub about: Option<String>,
    /// All of a project.
    pub purge: Option<Project>,
    /// Narrows `query` and `about`.
    #[serde(flatten)]
    pub scope: Scope,
    pub confirm: bool,
}

impl Forget {
    pub fn target(&self, app: &App) -> Result<Target> {
        let named = [!self.ids.is_empty(), self.query.is_some(), self.about.is_some(), self.purge.is_some()];
        ensure!(named.iter().filter(|&&named| named).count() == 1, "give one of: ids, query, about, purge");
        let snapshot = app.snapshot()?;
        if let Some(query) = &self.query {
            return matching(query, &snapshot, &app.resolve_scope(self.scope.clone())).map(Target::Claims);
        }
        if !self.ids.is_empty() {
            return self.ids.iter().map(|id| Ok(snapshot.find(id)?.id)).collect::<Result<_>>().map(Target::Claims);
        }
        let mut tombstone = app.store.read(plan::new_tombstone)?;
        let topic = |about: &String| Topic::new(about).context("the text to forget has no letter or digit");
        tombstone.topic = self.about.as_ref().map(topic).transpose()?;
        tombstone.project = self.purge.clone().or(self.scope.project.clone());
        let boundaries = app.store.boundaries()?;
        tombstone.is_move =
            self.purge.as_ref().is_some_and(|it| boundaries.own_store(it).is_some() && !boundaries.excludes(it));
        Ok(Target::Reach(tombstone.into()))
    }
}

/// Refuses to purge a project that was named by a part of it, such as a subfolder, a worktree or a second clone.
pub fn check_purge(name: &str, project: &Project) -> Result<()> {
    let named = Path::new(name).canonicalize().or_else(|_| path::absolute(name)).context("name a project to purge")?;
    let is_path = (name.contains('/') || named.exists()) && !Project::is_folderless_name(name);
    // A repository that has just been renamed still goes by its old folder.
    let has_moved = named.join(".git").is_dir() && project.folder().is_none_or(|folder| !folder.exists());
    let is_whole = project.folder() == Some(&named) || has_moved;
    ensure!(
        is_whole || !is_path,
        "{} is part of the project {project}, which can only be erased as a whole, so nothing was changed. Name \
         that folder to erase all of it, or use `memtail forget --all-about TEXT` for a part",
        named.display()
    );
    Ok(())
}

/// A memory has to hold every word. Being alike in meaning is not enough.
fn matching(query: &str, snapshot: &Snapshot, scope: &Scope) -> Result<BTreeSet<Id>> {
    let terms = text::terms(query);
    let Some(phrase) = Phrase::new(query).filter(|_| !terms.is_empty()) else {
        bail!("{query:?} has no word that tells memories apart; give an id, or a word from the memory");
    };
    // A bigram can span two words, and then needn't be in the memory.
    let needed: Vec<&String> =
        terms.iter().filter(|term| !term.starts_with(text::is_han) || term.chars().count() == 1).collect();
    // Terms hold no punctuation, and would take C# for C++.
    let words = tokens(query).into_iter().map(|token| &query[token.range]);
    let exact: Vec<Phrase> = words.filter(|word| word.contains(['+', '#', '.'])).filter_map(Phrase::new).collect();
    let found = snapshot.ledger.entries(scope).filter(|entry| {
        let held = text::terms(&entry.memory.text);
        let has_all = !needed.is_empty()
            && needed.iter().all(|term| held.contains(term))
            && exact.iter().all(|word| word.is_in(&entry.memory.text));
        has_all || entry.memory.tags.iter().any(|tag| phrase.is_in(tag))
    });
    Ok(found.map(|entry| entry.memory.id).collect())
}
