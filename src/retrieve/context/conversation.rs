//! A digest as it is shown: with the memories that were said in it, and without what is no longer true.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Note};
use super::keys::{self, Keyword};
use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::{Claim, Kind, Memory, Origin, State};
use crate::domain::project::{Project, Scope};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(flatten)]
    pub digest: Digest,
    /// Its active decisions, facts and progress.
    pub decisions: Vec<Memory>,
    /// Its active preferences and rules.
    pub preferences: Vec<Memory>,
    /// Its open todos.
    pub todos: Vec<Memory>,
    /// The shell command that takes it up again, if its client has one.
    pub resume: Option<String>,
}

impl Conversation {
    pub fn new(mut digest: Digest, catalog: &Catalog, role: Option<&str>) -> Self {
        let scope = Scope::of(Some(digest.project.clone()), role.map(str::to_owned));
        drop_what_is_withheld(&mut digest, catalog, |it| scope.sees(it.project.as_ref(), it.role.as_deref()));
        Self::verbatim(digest, catalog, role)
    }

    /// With all that the digest quotes, true or not.
    pub fn verbatim(digest: Digest, catalog: &Catalog, role: Option<&str>) -> Self {
        let scope = Scope::of(Some(digest.project.clone()), role.map(str::to_owned));
        let active = catalog.all().map(|note| note.memory).filter(|memory| memory.state == State::Active);
        let said_here = active.filter(|memory| was_said_in(memory, &digest.session));
        let seen: Vec<&Memory> = said_here.filter(|it| scope.sees(it.project.as_ref(), it.role.as_deref())).collect();
        let said = |kinds: &[Kind]| seen.iter().copied().filter(|it| kinds.contains(&it.kind)).cloned().collect();
        Self {
            decisions: said(&[Kind::Decision, Kind::Fact, Kind::Progress]),
            preferences: said(&[Kind::Preference, Kind::Rule]),
            todos: said(&[Kind::Todo]),
            resume: resume_command(&digest),
            digest,
        }
    }
}

fn resume_command(digest: &Digest) -> Option<String> {
    let program = match &*digest.client {
        "claude-code" => "claude --resume",
        "codex" => "codex resume",
        "copilot" => "copilot --resume",
        "gemini" => "gemini --resume",
        "pi" => "pi --session",
        "qwen" => "qwen --resume",
        _ => return None,
    };
    let folder = digest.work.first_folder.as_deref().or(digest.project.folder().and_then(Path::to_str));
    let cd = folder.and_then(|folder| shlex::try_quote(folder).ok()).map(|folder| format!("cd {folder} && "));
    // An id from a file must not become an option.
    let session = shlex::try_quote(&digest.session).ok().filter(|_| !digest.session.starts_with('-'))?;
    Some(format!("{}{program} {session}", cd.unwrap_or_default()))
}

pub(super) fn was_said_in(memory: &Memory, session: &str) -> bool {
    memory.sources.iter().any(|source| source.session == session)
}

/// A digest quotes its conversation, and so may quote what has since been replaced, withdrawn or put in a role.
pub(super) fn drop_what_is_withheld(digest: &mut Digest, catalog: &Catalog, is_seen: impl Fn(&Memory) -> bool) {
    let mut texts = Vec::new();
    digest.retain(|text| {
        texts.push(text.to_owned());
        true
    });
    let quoted = Quoted { project: &digest.project, session: &digest.session, started: digest.started };
    let withheld: HashSet<&str> = withheld_among(texts.iter().map(String::as_str), quoted, catalog, is_seen);
    digest.retain(|text| !withheld.contains(text));
}

/// The conversation that some texts come from.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    pub project: &'a Project,
    pub session: &'a str,
    pub started: Timestamp,
}

/// Those of the texts that give away a memory which is not to be told.
pub(super) fn withheld_among<'t>(
    texts: impl Iterator<Item = &'t str>,
    from: Quoted,
    catalog: &Catalog,
    is_seen: impl Fn(&Memory) -> bool,
) -> HashSet<&'t str> {
    let holds_here = |memory: &Memory| memory.project.as_ref().is_none_or(|project| project == from.project);
    let (current, closed): (Vec<Note>, Vec<Note>) = catalog
        .all()
        .filter(|note| holds_here(note.memory) || was_said_in(note.memory, from.session))
        .partition(|note| note.memory.state.is_open() && is_seen(note.memory));
    let ledger = &catalog.snapshot.ledger;
    let replaced = closed.iter().map(|note| {
        let successor = note.memory.superseded_by.and_then(|id| ledger.memory(id));
        StaleWords {
            memory: note.memory,
            words: (*note.traits().keys).into(),
            successor: successor.map(|new| (&*new.text, new.first_seen)),
        }
    });
    let withheld: Vec<StaleWords> = replaced.chain(former_wordings(&catalog.snapshot, from.project)).collect();
    if withheld.is_empty() {
        return HashSet::new();
    }

    // Only words that the texts hold can matter, and those are few.
    let texts: Vec<(&str, Vec<Keyword>)> = texts.map(|text| (text, keys::of_text(text))).collect();
    let telling = texts.iter().flat_map(|(_, keys)| keys).filter(|key| key.is_telling());
    let mut quoted: Vec<u32> = telling.map(|key| key.hash).collect();
    quoted.sort_unstable();
    let is_quoted = |key: &&Keyword| quoted.binary_search(&key.hash).is_ok();
    let active = current.iter().filter(|note| note.memory.state == State::Active);
    let still_true: HashSet<u32> =
        active.flat_map(|note| &note.traits().keys).filter(is_quoted).map(|key| key.hash).collect();

    let touching = withheld.iter().filter(|it| it.words.iter().any(|key| is_quoted(&key)));
    let traces: Vec<Trace> = touching.filter_map(|it| Trace::of(it, from, &still_true)).collect();
    texts.iter().filter(|(_, keys)| traces.iter().any(|trace| trace.is_in(keys))).map(|&(text, _)| text).collect()
}

/// Words that are not to be told.
struct StaleWords<'a> {
    memory: &'a Memory,
    words: Cow<'a, [Keyword]>,
    /// What was put in their place, and when.
    successor: Option<(&'a str, Timestamp)>,
}

/// What the memories that hold in a project, or once did, said before they were corrected by hand.
fn former_wordings<'a>(snapshot: &'a Snapshot, project: &Project) -> Vec<StaleWords<'a>> {
    let claims = || snapshot.records.claims();
    let edits =
        claims().filter(|claim| claim.origin == Origin::Edit && snapshot.ledger.wording(claim.id) == Some(claim.id));
    let edits: HashMap<Id, &Claim> = edits.map(|edit| (edit.id, edit)).collect();
    let former = |claim: &Claim| {
        let edit = edits.get(&snapshot.ledger.wording(claim.id)?).filter(|edit| edit.id != claim.id)?;
        let is_here = |place: &Option<Project>| place.as_ref().is_none_or(|place| place == project);
        let memory = snapshot.ledger.memory(claim.id).filter(|it| is_here(&it.project) || is_here(&claim.project))?;
        Some(StaleWords { memory, words: keys::of_text(&claim.text).into(), successor: Some((&edit.text, edit.time)) })
    };
    if edits.is_empty() { Vec::new() } else { claims().filter_map(former).collect() }
}

/// How to know what is withheld in other words than its own.
struct Trace<'a> {
    /// Words that give it away by themselves.
    telltales: Vec<u32>,
    /// All its words, where a text that has most of them is a quotation or an echo.
    words: &'a [Keyword],
}

impl<'a> Trace<'a> {
    fn of(withheld: &'a StaleWords, from: Quoted, still_true: &HashSet<u32>) -> Option<Self> {
        let StaleWords { memory, words, successor } = withheld;
        let said_here = was_said_in(memory, from.session);
        // What was said after the change speaks of the old value as old.
        let changed_before = successor.is_some_and(|(_, time)| time < from.started);
        // A report on the same work as a finished todo is no less true for that.
        let is_passing = matches!(memory.kind, Kind::Todo | Kind::Progress) && !memory.state.is_open();
        if !said_here && (changed_before || is_passing) {
            return None;
        }
        let kept = successor.map(|(text, _)| keys::of_text(text)).unwrap_or_default();
        let is_gone = |key: &&Keyword| !still_true.contains(&key.hash) && kept.iter().all(|it| it.hash != key.hash);
        let gone: Vec<&Keyword> = words.iter().filter(|key| key.is_telling()).filter(is_gone).collect();
        let only_value_changed = successor.is_some() && gone.len() <= 2;
        let telltales = gone.iter().filter(|key| key.is_value || only_value_changed).map(|key| key.hash).collect();
        Some(Self { telltales, words: if said_here || successor.is_none() { words } else { &[] } })
    }

    fn is_in(&self, keys: &[Keyword]) -> bool {
        let has = |hash: u32| keys.iter().any(|key| key.hash == hash);
        let weight =
            |all: bool| self.words.iter().filter(|key| all || has(key.hash)).map(|key| key.weight).sum::<f32>();
        self.telltales.iter().any(|&hash| has(hash)) || weight(false) > 0.6 * weight(true)
    }
}
