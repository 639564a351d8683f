//! Works out what the user changed in a file, by comparing it with what its revision held.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow, bail};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::FileScope;
use super::page::{self, Page, PageEntry, Parsed, Provenance};
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::{Author, Kind, Memory, Reach, Records, State};
use crate::domain::privacy::Tombstones;
use crate::domain::project::Project;
use crate::pipeline::distil::direct::{self, Correction};
use crate::redact::Redactor;
use crate::store::Written;

/// Put before a truncated entry, so that it isn't read as a whole one once the file is written again.
const CUT_OFF: &str = "Cut off? ";

pub struct EditContext<'a> {
    pub place: &'a FileScope,
    pub parsed: &'a Parsed,
    /// What the file's revision held, if that revision is known.
    pub base: Option<HashMap<Id, Written>>,
    pub saved: Timestamp,
    pub snapshot: &'a Snapshot,
    pub redactor: &'a Redactor,
    pub tombstones: &'a Tombstones,
}

#[derive(Default)]
pub struct Edits {
    /// Their ids follow from the revision and the change, so a buffer that is saved twice changes things once.
    pub records: Records,
    /// The items that can't be understood, by their place in the file, with the line to keep and why.
    pub unread: Vec<(usize, String, String)>,
}

impl EditContext<'_> {
    pub fn edits(&self) -> Result<Edits> {
        let mut edits = Edits::default();
        let mut present = HashSet::new();
        for (index, item) in self.parsed.items.iter().enumerate() {
            // An entry that was copied to start a new one still has the first one's id.
            let is_copy = item.id().is_some_and(|id| !present.insert(id));
            let cut_off = !self.parsed.whole && index + 1 == self.parsed.items.len();
            if item.id().is_some_and(|id| self.tombstones.claims().contains(&id))
                || (cut_off && self.is_start_of_ours(&item.raw))
            {
                continue;
            }
            if cut_off
                && self.parsed.cut_off
                && self.base.is_some()
                && item.entry().is_ok_and(|entry| entry.id.is_none())
            {
                edits.unread.push((
                    index,
                    format!("{CUT_OFF}{}", item.raw),
                    "the file ended within this entry".to_owned(),
                ));
                continue;
            }
            let entry = item.entry().map_err(|why| anyhow!(why));
            match entry.and_then(|entry| self.read(PageEntry { id: entry.id.filter(|_| !is_copy), ..entry })) {
                Ok(records) => edits.records.extend(records),
                Err(why) => edits.unread.push((index, item.raw.clone(), why.to_string())),
            }
        }

        let base = self.base.iter().flat_map(HashMap::keys).filter(|_| self.parsed.whole);
        for memory in base.filter(|id| !present.contains(id)).filter_map(|&id| self.snapshot.ledger.memory(id)) {
            // An entry that is now in another file was moved, not deleted.
            if self.place.holds(memory) && !memory.state.is_put_away() {
                edits.records.extend(
                    self.correct(memory, Correction { state: Some(State::Archived), ..Correction::default() })?,
                );
            }
        }
        Ok(edits)
    }

    fn is_start_of_ours(&self, raw: &str) -> bool {
        let own = self.snapshot.ledger.entries_of(self.place.project.as_ref()).map(|entry| &entry.memory);
        let ours: Vec<&Memory> = own.filter(|memory| self.place.holds(memory)).collect();
        let body = page::body(self.place.page, self.place.project.as_ref(), &ours, &[]);
        "<!--".starts_with(raw) || raw.starts_with("<!--") || body.lines().any(|line| line.starts_with(raw))
    }

    fn read(&self, entry: PageEntry) -> Result<Records> {
        let base = entry.id.and_then(|id| self.base.as_ref()?.get(&id));
        let untouched = base.is_some_and(|base| base.text == page::text_hash(&entry.text));
        match entry.id.and_then(|id| self.snapshot.ledger.memory(id)) {
            Some(memory) if self.base.is_none() => {
                let author = entry.provenance.author.clone();
                self.correct_as(author, memory, self.correction(memory, base, entry)?)
            }
            Some(memory) => self.correct(memory, self.correction(memory, base, entry)?),
            // A rebuild or a restore has taken the memory away since.
            None if untouched || entry.state.is_some_and(|state| entry.id.is_some() && state != State::Active) => {
                Ok(Records::default())
            }
            None => self.add(entry),
        }
    }

    fn correction(&self, memory: &Memory, base: Option<&Written>, entry: PageEntry) -> Result<Correction> {
        let was = base.copied().unwrap_or_else(|| page::written(memory));
        let tags = direct::checked_tags(&entry.tags, self.redactor)?;
        let ticked = entry.checked.filter(|&checked| checked != (was.state == State::Done));
        let mut correction = Correction {
            text: Some(entry.text).filter(|text| page::text_hash(text) != was.text),
            kind: entry.kind.filter(|&kind| kind != was.kind),
            tags: Some(tags).filter(|tags| Id::of(tags) != was.tags),
            state: entry.state.filter(|&state| state != was.state),
            ..Correction::default()
        };
        correction.state = correction.state.or(ticked.map(|done| if done { State::Done } else { State::Active }));

        if self.base.is_none() {
            // With no revision to compare with, an old state can't be told from an edited one.
            correction.state = None;
            correction.role = entry.provenance.role.filter(|_| memory.role.is_none());
        } else if base.is_none() && !self.place.holds(memory) {
            let project = self.place.project.clone();
            correction.kind = Some(self.place.page.kind_for(entry.kind.unwrap_or(memory.kind), project.as_ref()));
            correction.reach = Some(project.map_or(Reach::Everywhere, Reach::Project));
        }
        Ok(correction)
    }

    fn correct(&self, memory: &Memory, correction: Correction) -> Result<Records> {
        self.correct_as(Author::User, memory, correction)
    }

    fn correct_as(&self, author: Author, memory: &Memory, correction: Correction) -> Result<Records> {
        if correction == Correction::default() {
            return Ok(Records::default());
        }
        let id = self.id_for(&format!("{} {}", memory.id, serde_json::to_string(&correction)?));
        correction.records(id, memory, author, self.snapshot, self.redactor)
    }

    fn add(&self, entry: PageEntry) -> Result<Records> {
        if entry.text.is_empty() {
            return Ok(Records::default());
        }
        if entry.checked == Some(true) || entry.state.is_some_and(|state| state != State::Active) {
            bail!("a new entry starts out active");
        }
        let project = self.place.project.clone();
        let mut claim =
            direct::claim(self.id_for(&entry.text), direct::checked_text(&entry.text, self.redactor)?, None);
        let stated = entry.kind.or(entry.checked.map(|_| Kind::Todo));
        claim.kind = stated.unwrap_or_else(|| Page::kind_for(self.place.page, claim.kind, project.as_ref()));
        claim.project = project;
        if !entry.tags.is_empty() {
            claim.tags = direct::checked_tags(&entry.tags, self.redactor)?;
        }
        // An id that memtail wrote and no longer knows is from a database that was lost.
        if let Some(id) = entry.id {
            let Provenance { author, role, date } = entry.provenance;
            let day_ended = date.and_then(|date| date.tomorrow().ok()?.to_zoned_datetime(TimeZone::system()).ok());
            let said_by = day_ended.map_or(claim.time, |end| end.timestamp() - SignedDuration::from_millis(1));
            (claim.author, claim.role, claim.time) = (author, role, said_by.min(self.saved).min(claim.time));
            claim.said_in = claim.project.is_none().then(Project::untraced);
            claim.id = if self.base.is_none() { id } else { claim.id };
        }
        Ok(Records { claims: vec![claim], ..Records::default() })
    }

    fn id_for(&self, change: &str) -> Id {
        let revision = self.parsed.revision.map(String::from).unwrap_or_default();
        Id::of([&self.place.key().to_string(), &revision, change])
    }
}
