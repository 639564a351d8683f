//! A digest as it is shown: with the memories that were said in it, and without what is no longer true.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::keys::{self, Keyword};
use super::note::Note;
use crate::domain::memory::digest::Digest;
use crate::domain::memory::{Kind, Ledger, Memory, State};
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
    /// The shell command that resumes it, if its client has one.
    pub resume: Option<String>,
}

impl Conversation {
    pub fn new(mut digest: Digest, ledger: &Ledger, role: Option<&str>) -> Self {
        let scope = Scope::of(Some(digest.project.clone()), role.map(str::to_owned));
        drop_what_is_withheld(&mut digest, ledger, |it| scope.sees(it.project.as_ref(), it.role.as_deref()));
        Self::verbatim(digest, ledger, role)
    }

    /// As [`Conversation::new`], but keeps the parts of the digest that are no longer true.
    pub fn verbatim(digest: Digest, ledger: &Ledger, role: Option<&str>) -> Self {
        let scope = Scope::of(Some(digest.project.clone()), role.map(str::to_owned));
        let said_here = ledger.said_in(&digest.session).into_iter().map(|entry| &entry.memory);
        let active = said_here.filter(|memory| memory.state == State::Active);
        let seen: Vec<&Memory> = active.filter(|it| scope.sees(it.project.as_ref(), it.role.as_deref())).collect();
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

/// Removes the parts of a digest that quote a memory which has since been replaced, withdrawn or limited to another
/// role.
pub(super) fn drop_what_is_withheld(digest: &mut Digest, ledger: &Ledger, is_seen: impl Fn(&Memory) -> bool) {
    let mut texts = Vec::new();
    digest.retain(|text| {
        texts.push(text.to_owned());
        true
    });
    let quoted = Quoted { project: &digest.project, session: &digest.session, started: digest.started };
    let withheld: HashSet<&str> = withheld_among(texts.iter().map(String::as_str), quoted, ledger, is_seen);
    digest.retain(|text| !withheld.contains(text));
}

/// The conversation that some texts come from.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    pub project: &'a Project,
    pub session: &'a str,
    pub started: Timestamp,
}

/// The texts that reveal a memory which must not be told.
pub(super) fn withheld_among<'t>(
    texts: impl Iterator<Item = &'t str>,
    from: Quoted,
    ledger: &Ledger,
    is_seen: impl Fn(&Memory) -> bool,
) -> HashSet<&'t str> {
    let is_elsewhere = |note: &Note| note.memory.project.as_ref().is_some_and(|project| project != from.project);
    let here = || ledger.entries_of(None).chain(ledger.entries_of(Some(from.project))).map(Note::of);
    let said_here = ledger.said_in(from.session).into_iter().map(Note::of).filter(is_elsewhere);
    let (current, closed): (Vec<Note>, Vec<Note>) =
        here().chain(said_here).partition(|note| note.memory.state.is_open() && is_seen(note.memory));
    let moved = [None, Some(from.project)].into_iter().flat_map(|project| ledger.moved_from(project)).map(Note::of);
    let corrected = here().chain(moved.filter(is_elsewhere)).flat_map(|note| former_wordings(note, from.project));
    let replaced = closed.iter().map(|note| {
        let successor = note.memory.superseded_by.and_then(|id| ledger.memory(id));
        StaleWords {
            memory: note.memory,
            words: &note.traits().keys,
            successor: successor.map(|new| (&*new.text, new.first_seen)),
        }
    });
    let withheld: Vec<StaleWords> = replaced.chain(corrected).collect();
    if withheld.is_empty() {
        return HashSet::new();
    }

    // Only keywords that occur in the texts can matter, and those are few.
    let texts: Vec<(&str, Vec<Keyword>)> = texts.map(|text| (text, keys::of_text(text))).collect();
    let telling = texts.iter().flat_map(|(_, keys)| keys).filter(|key| key.is_distinctive());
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

/// The keywords of a memory's text that must not be told.
struct StaleWords<'a> {
    memory: &'a Memory,
    words: &'a [Keyword],
    /// The text that replaced them, and when.
    successor: Option<(&'a str, Timestamp)>,
}

/// A memory's texts from before it was edited by hand, if it holds in the project or did then.
fn former_wordings<'a>(note: Note<'a>, project: &Project) -> impl Iterator<Item = StaleWords<'a>> {
    let is_here = move |place: &Option<Project>| place.as_ref().is_none_or(|place| place == project);
    note.entry.edited.into_iter().flat_map(move |edited| {
        let wordings = note.entry.other_wordings.iter().zip(&note.traits().former_keys);
        let once_here = wordings.filter(move |(wording, _)| is_here(&note.memory.project) || is_here(&wording.project));
        let successor = Some((&*note.memory.text, edited));
        once_here.map(move |(_, words)| StaleWords { memory: note.memory, words, successor })
    })
}

/// Recognises a withheld memory in a text that words it differently.
struct Trace<'a> {
    /// Keywords of which any one reveals the memory.
    telltales: Vec<u32>,
    /// All of its keywords. A text that has most of them quotes or paraphrases the memory.
    words: &'a [Keyword],
}

impl<'a> Trace<'a> {
    fn of(withheld: &'a StaleWords, from: Quoted, still_true: &HashSet<u32>) -> Option<Self> {
        let StaleWords { memory, words, successor } = withheld;
        let said_here = was_said_in(memory, from.session);
        // A conversation after the change mentions the old value only as old.
        let changed_before = successor.is_some_and(|(_, time)| time < from.started);
        // A report on the work of a finished todo is still true.
        let is_passing = !memory.kind.lasts() && !memory.state.is_open();
        if !said_here && (changed_before || is_passing) {
            return None;
        }
        let kept = successor.map(|(text, _)| keys::of_text(text)).unwrap_or_default();
        let is_gone = |key: &&Keyword| !still_true.contains(&key.hash) && kept.iter().all(|it| it.hash != key.hash);
        let gone: Vec<&Keyword> = words.iter().filter(|key| key.is_distinctive()).filter(is_gone).collect();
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
