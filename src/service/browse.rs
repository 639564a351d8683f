//! What the page shows: the timeline, memories a screenful at a time, and whether anything has changed.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{List, Operation, Service};
use crate::base::clock;
use crate::base::health::Report;
use crate::base::id::Id;
use crate::domain::memory::timeline::{Event, EventLog, Verdict};
use crate::domain::memory::{Claim, Kind, Memory};
use crate::domain::project::Scope;
use crate::domain::turn::Turn;
use crate::language::{subject, text};

const DEFAULT_LIMIT: usize = 50;

/// Events, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    #[serde(flatten)]
    pub scope: Scope,
    /// Only events of these sorts. Empty for all.
    pub verdicts: Vec<Verdict>,
    /// The latest day to list.
    pub until: Option<Date>,
    /// How many events to skip.
    pub skip: usize,
    pub limit: Option<usize>,
    /// The IANA time zone that days are counted in, if not this machine's.
    pub zone: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TimelinePage {
    pub events: Vec<Event>,
    /// How many there are without the limit.
    pub total: usize,
    /// Counts every event that the scope sees.
    pub days: BTreeMap<Date, BTreeMap<Verdict, u32>>,
    pub needed: Needed,
}

/// The thresholds that a claim must reach to be told, and `confidence_to_keep` to be kept at all.
#[derive(Debug, Serialize, Deserialize)]
pub struct Needed {
    pub score_sum: u8,
    pub importance: u8,
    pub confidence: f32,
    pub confidence_to_keep: f32,
}

impl Operation for Timeline {
    const NAME: &str = "timeline";
    type Reply = TimelinePage;

    fn run(self, service: &Service) -> Result<TimelinePage> {
        let app = &service.app;
        let (snapshot, policy) = (app.full_snapshot()?, app.config().policy());
        let injections = &app.store.read(|store| store.injections(None, u32::MAX))?;
        let chronicle = EventLog { records: &snapshot.records, ledger: &snapshot.ledger, injections, policy };
        let zone = self.zone.and_then(|name| TimeZone::get(&name).ok()).unwrap_or_else(TimeZone::system);

        let mut days: BTreeMap<Date, BTreeMap<Verdict, u32>> = BTreeMap::new();
        let mut moments = chronicle.moments(&app.resolve_scope(self.scope));
        moments.retain(|moment| {
            let day = zone.to_datetime(moment.time).date();
            *days.entry(day).or_default().entry(moment.verdict).or_default() += 1;
            self.until.is_none_or(|until| day <= until)
                && (self.verdicts.is_empty() || self.verdicts.contains(&moment.verdict))
        });
        let total = moments.len();
        let moments: Vec<_> = moments.into_iter().skip(self.skip).take(self.limit.unwrap_or(DEFAULT_LIMIT)).collect();
        let needed = Needed {
            score_sum: policy.min_score_sum,
            importance: policy.min_importance,
            confidence: Claim::SURE,
            confidence_to_keep: Claim::DOUBTFUL,
        };
        Ok(TimelinePage { events: chronicle.events(&moments), total, days, needed })
    }
}

/// As [`List`], narrowed further and counted.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Browse {
    #[serde(flatten)]
    pub list: List,
    /// Each must be part of the text or of a tag, so that a word which is still being typed matches too.
    /// One that starts with `#` must be a whole tag, or a word for the tag's subject in either language.
    pub words: String,
    pub ids: Option<Vec<Id>>,
    /// How many memories to skip.
    pub skip: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MemoryPage {
    pub memories: Vec<Memory>,
    /// How many there are without the limit.
    pub total: usize,
    /// How many there would be of each kind.
    pub kinds: BTreeMap<Kind, usize>,
}

impl Operation for Browse {
    const NAME: &str = "browse";
    type Reply = MemoryPage;

    fn run(mut self, service: &Service) -> Result<MemoryPage> {
        let snapshot = service.app.snapshot()?;
        let (kind, words) = (self.list.kind.take(), text::fold(&self.words));
        let sought: Vec<SoughtWord> =
            words.split_whitespace().filter(|word| *word != "#").map(SoughtWord::new).collect();
        let has_the_words = |memory: &Memory| {
            let (text, tags) = (text::fold(&memory.text), text::fold(&memory.tags.join(" ")));
            sought.iter().all(|word| word.is_in(&text, &tags))
        };
        let ids = self.ids.map(HashSet::from_iter);
        let (mut found, mut kinds) = (self.list.pick(&snapshot, &service.app), BTreeMap::new());
        found.retain(|memory| ids.as_ref().is_none_or(|ids: &HashSet<Id>| ids.contains(&memory.id)));
        found.retain(|memory| sought.is_empty() || has_the_words(memory));
        found.iter().for_each(|memory| *kinds.entry(memory.kind).or_default() += 1);
        found.retain(|memory| kind.is_none_or(|kind| memory.kind == kind));
        let page = found.iter().copied().skip(self.skip).take(self.list.limit.unwrap_or(DEFAULT_LIMIT));
        Ok(MemoryPage { memories: page.cloned().collect(), total: found.len(), kinds })
    }
}

enum SoughtWord<'a> {
    Part(&'a str),
    /// A tag as it was typed, and the English names of its subjects, which are the tags that the judge gives.
    Tag(&'a str, Vec<String>),
}

impl<'a> SoughtWord<'a> {
    fn new(word: &'a str) -> Self {
        match word.strip_prefix('#') {
            Some(tag) => Self::Tag(tag, if tag.is_ascii() { Vec::new() } else { subject::tags(tag, true) }),
            None => Self::Part(word),
        }
    }

    /// `text` and `tags` are folded, and the tags have spaces between them.
    fn is_in(&self, text: &str, tags: &str) -> bool {
        match self {
            Self::Part(part) => text.contains(part) || tags.contains(part),
            Self::Tag(typed, names) => tags.split(' ').any(|tag| tag == *typed || names.iter().any(|name| name == tag)),
        }
    }
}

/// The first turns of a conversation.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadConversation {
    pub session: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub limit: Option<u32>,
}

impl Operation for ReadConversation {
    const NAME: &str = "read_conversation";
    type Reply = Vec<Turn>;

    fn run(self, service: &Service) -> Result<Vec<Turn>> {
        let (scope, limit) = (service.app.resolve_scope(self.scope), self.limit.unwrap_or(DEFAULT_LIMIT as u32));
        let stored = service.app.store.read(|store| store.conversation_after(&self.session, 0, limit))?;
        let turns = stored.into_iter().map(|stored| stored.turn);
        Ok(turns.filter(|turn| scope.sees(Some(&turn.project), turn.role.as_deref())).collect())
    }
}

/// Asks whether anything has changed. It is cheap enough to call every second.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Poll {}

#[derive(Debug, Serialize, Deserialize)]
pub struct PollReply {
    /// Changes whenever memories, turns, digests or injections do.
    pub revision: Id,
    pub running: bool,
    pub paused: bool,
    pub turns: u64,
    #[serde(flatten)]
    pub health: Report,
}

impl Operation for Poll {
    const NAME: &str = "pulse";
    type Reply = PollReply;

    fn run(self, service: &Service) -> Result<PollReply> {
        let app = &service.app;
        let paused = app.store.boundaries()?.paused_until(clock::now()).is_some();
        app.store.read(|store| {
            let turns = store.turn_count()?;
            let marks =
                [store.records_revision()?, store.digest_position()?, store.injections_revision()?, turns as i64];
            let revision = Id::of(marks.map(i64::to_le_bytes));
            Ok(PollReply { revision, running: service.is_daemon, paused, turns, health: app.health.report() })
        })
    }
}
