//! Forgetting for good.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::privacy::{Tombstone, Topic};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::pipeline::capture;
pub use crate::pipeline::forget::plan::Forgetting;
use crate::pipeline::forget::plan::{
    Target, {self},
};

/// Says what would go, and with `confirm` erases it. Exactly one of `ids`, `query`, `about` and `purge` says what.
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

impl Operation for Forget {
    const NAME: &str = "forget";
    const WRITES: bool = true;
    type Reply = Forgetting;

    fn run(self, service: &Service) -> Result<Forgetting> {
        let (app, stages) = (&service.app, &service.stages);
        // What waits in a Markdown file, or in a stray archive file, has to be forgotten too.
        service.drain(&stages.recovery)?;
        service.mirror_now();
        let report = match self.target(app)? {
            Target::Claims(none) if none.is_empty() => Forgetting::default(),
            target if self.confirm => service.with_stages_paused(|| plan::decide(app, target))?,
            target => plan::preview(app, target)?,
        };
        if self.confirm {
            service
                .drain(&stages.erasing)
                .context("the forgetting is not finished, and goes on when memtail next runs")?;
        }
        let mut out_of_reach = app.store.files_set_aside();
        out_of_reach.extend((capture::inbox_file_count(app) > 0).then(|| capture::inbox(&app.paths)));
        out_of_reach.extend(stages.mirror.strangers(app));
        Ok(Forgetting { out_of_reach, ..report })
    }
}

impl Forget {
    fn target(&self, app: &App) -> Result<Target> {
        let named = [!self.ids.is_empty(), self.query.is_some(), self.about.is_some(), self.purge.is_some()];
        ensure!(named.iter().filter(|&&named| named).count() == 1, "give one of: ids, query, about, purge");
        let snapshot = app.snapshot()?;
        if let Some(query) = &self.query {
            return matching(query, &snapshot, &app.resolve_scope(self.scope.clone())).map(Target::Claims);
        }
        if !self.ids.is_empty() {
            return self.ids.iter().map(|id| Ok(snapshot.find(id)?.id)).collect::<Result<_>>().map(Target::Claims);
        }
        let mut tombstone = Tombstone::new(Timestamp::now());
        let topic = |about: &String| Topic::new(about).context("the text to forget has no letter or digit");
        tombstone.topic = self.about.as_ref().map(topic).transpose()?;
        tombstone.project = self.purge.clone().or(self.scope.project.clone());
        Ok(Target::Reach(tombstone))
    }
}

/// Erasing can't be undone, so a memory has to hold every word. Being alike in meaning is not enough.
fn matching(query: &str, snapshot: &Snapshot, scope: &Scope) -> Result<BTreeSet<Id>> {
    let words = text::terms(query);
    let Some(phrase) = Topic::new(query).filter(|_| !words.is_empty()) else {
        bail!("{query:?} has no word that tells memories apart; give an id, or a word from the memory");
    };
    // A bigram can span two words, and then needn't be in the memory.
    let needed: Vec<&String> =
        words.iter().filter(|word| !word.starts_with(text::is_han) || word.chars().count() == 1).collect();
    let found = snapshot.entries(scope).filter(|entry| {
        let has_all = !needed.is_empty() && needed.iter().all(|word| entry.terms().contains(word));
        has_all || entry.memory.tags.iter().any(|tag| phrase.is_in(tag))
    });
    Ok(found.map(|entry| entry.memory.id).collect())
}
