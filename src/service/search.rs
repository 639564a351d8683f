//! Searching the archive, and reading around what was found.

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::project::Scope;
use crate::domain::turn::{Speaker, Turn};
use crate::retrieve::search::{Filter, Hit, period_named};

/// The heading of the results that are no match.
pub const ONLY_NEAR: &str = "Only near in meaning:";

const DEFAULT_HITS: usize = 10;
const MAX_HITS: usize = 1000;
const DEFAULT_AROUND: u32 = 3;
const MAX_AROUND: u32 = 200;

/// Archived turns, best first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    pub query: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub limit: Option<usize>,
    pub client: Option<String>,
    pub speaker: Option<Speaker>,
    /// Dates as people write them. Both days are included.
    pub since: Option<String>,
    pub until: Option<String>,
    /// Also searches scripted conversations and withdrawn turns.
    pub all: bool,
}

impl Operation for Search {
    const NAME: &str = "search";
    type Reply = Vec<Hit>;

    fn run(self, service: &Service) -> Result<Vec<Hit>> {
        let limit = self.limit.unwrap_or(DEFAULT_HITS);
        ensure!(limit <= MAX_HITS, "a search returns at most {MAX_HITS} turns; `export --turns` gives them all");
        let now = ZonedDateTime::now();
        let period = |text: Option<String>| text.map(|text| period_named(&text, &now)).transpose();
        let filter = Filter {
            client: self.client,
            speaker: self.speaker,
            all: self.all,
            since: period(self.since)?.map(|period| period.start),
            before: period(self.until)?.map(|period| period.end),
        };
        let scope = service.app.resolve_scope(self.scope);
        service.stages.context_cache.searcher.search(&service.app, &self.query, &scope, &filter, limit)
    }
}

/// A turn with those around it in its conversation, oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadAround {
    /// The `key` of a hit.
    pub key: Id,
    #[serde(flatten)]
    pub scope: Scope,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

impl Operation for ReadAround {
    const NAME: &str = "read_around";
    type Reply = Vec<Turn>;

    fn run(self, service: &Service) -> Result<Vec<Turn>> {
        let [before, after] = [self.before, self.after].map(|count| count.unwrap_or(DEFAULT_AROUND));
        ensure!(before.max(after) <= MAX_AROUND, "at most {MAX_AROUND} turns can be read on each side");
        let scope = service.app.resolve_scope(self.scope);
        let sees = |turn: &Turn| scope.sees(Some(&turn.project), turn.role.as_deref());
        service.app.store.read(|store| {
            let middle = store.turn(self.key)?.filter(|stored| sees(&stored.turn));
            let middle =
                middle.ok_or_else(|| ErrorKind::NotFound.error(format!("no turn here has the key {}", self.key)))?;
            let (session, is_step) = (&middle.turn.session, middle.turn.speaker == Speaker::Tool);
            // A step may have been stored long after the turns around it, so those are found by its time.
            let (last_before, last_not_after) = match is_step {
                true => store.last_spoken_by(session, middle.turn.time).map(|row| (row + 1, row))?,
                false => (middle.row, middle.row),
            };
            let earlier = store.conversation_before(session, last_before, before)?;
            let mut later = store.conversation_after(session, last_not_after, after)?;
            if is_step {
                later.extend(store.steps_after(session, middle.row, after)?);
                later.sort_by_key(|stored| stored.turn.time);
            }
            Ok(earlier.into_iter().chain([middle]).chain(later).map(|stored| stored.turn).filter(sees).collect())
        })
    }
}
