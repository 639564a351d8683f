//! What a conversation is told. All here is a pure function of the memories, the prompt and what was looked up for it.

mod areas;
mod block;
mod cache;
mod class;
mod conversation;
mod handoff;
mod history;
mod keys;
mod later;
mod note;
mod opening;
mod prompt;
mod relevance;

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::block::escape_for_context;
use self::block::{Block, Section};
pub use self::cache::ContextCache;
use self::class::InjectionClass;
pub use self::conversation::Conversation;
pub use self::history::{Fix, History, PastAnswer, WorkingCopy};
use self::keys::Keyword;
use self::note::{Note, Traits};
pub use self::prompt::Prompt;
use crate::base::id::Id;
use crate::config::{Config, Retrieval};
use crate::domain::memory::told::{Candidate, Explanation, Injected, InjectedSet, Reason, Relevance};
use crate::domain::memory::{Author, Kind, Ledger, Memory, State};
use crate::domain::project::{Project, Scope};
use crate::language::text;
use crate::pipeline::distil::reconcile::conflicts;
use crate::pipeline::instructions::LoadedInstructions;

/// How many untold memories an explanation lists.
const MAX_CUT: usize = 12;

/// A memory that scores under this share of the best one's score is not relevant.
const SHARE_OF_BEST: f32 = 0.45;

/// How many of the project's memories a global one is compared with, the most relevant first.
const MAX_RIVALS: usize = 8;

/// A prompt, with all that its context is built from.
pub struct ContextRequest<'a> {
    pub ledger: &'a Ledger,
    pub config: &'a Config,
    pub scope: &'a Scope,
    pub prompt: &'a Prompt,
    pub history: &'a History,
    /// The instruction files that the client loads by itself.
    pub instructions: &'a LoadedInstructions,
    pub now: Timestamp,
    pub zone: &'a TimeZone,
}

#[derive(Debug, Default)]
pub struct Rendered {
    /// Markdown. Empty when there is nothing to tell.
    pub text: String,
    pub explanation: Explanation,
    /// Every memory that the conversation has been told, including these.
    pub told: InjectedSet,
    /// The lines of the text that are notes, each with its memory.
    pub notes: Vec<(Id, String)>,
}

/// A memory, and what has been decided about it so far.
struct Choice<'a> {
    note: Note<'a>,
    relevance: Relevance,
    reason: Reason,
}

/// The memories that pass `wanted` and relate to the query, best first, each with whether it is only near in meaning.
/// `codes` are the query's words that only match exactly, such as `E0502`. If `nearest` is given, other memories are
/// considered only if they share a word with the query.
pub fn recall<'a>(
    (ledger, scope): (&'a Ledger, &Scope),
    query: &Prompt,
    codes: &[&str],
    settings: &Retrieval,
    wanted: impl Fn(&Memory) -> bool,
    nearest: Option<&HashSet<Id>>,
) -> Vec<(&'a Memory, Relevance, bool)> {
    let notes: Vec<Note> = ledger.entries(scope).map(Note::of).filter(|note| wanted(note.memory)).collect();
    let ranked = relevance::rank(&notes, query, settings, nearest);
    // Someone who searches can skip a weak hit, so the bar is lower than for what is told unasked.
    let found = ranked.into_iter().take_while(|(_, relevance)| relevance.score > settings.relevance_threshold / 2.0);
    let has_telling_words = query.keys.iter().any(Keyword::is_distinctive);
    let is_near = |note: Note| {
        let (traits, folded) = (note.traits(), text::fold(&note.memory.text));
        let shares_a_word =
            query.keys.iter().any(|key| (key.is_distinctive() || !has_telling_words) && traits.has_key(key.hash))
                || query.subjects.iter().any(|subject| traits.subjects.contains(subject));
        if codes.is_empty() { !shares_a_word } else { !codes.iter().any(|code| folded.contains(&text::fold(code))) }
    };
    let is_only_codes = !codes.is_empty() && query.keys.len() <= keys::of_text(&codes.join(" ")).len();
    let found = found.map(|(note, relevance)| (note.memory, relevance, is_near(note)));
    found.filter(|&(_, _, near)| !(near && is_only_codes)).collect()
}

impl<'a> ContextRequest<'a> {
    /// Whether the scope may be told this. Stricter than a search: with no role, nothing that has a role is told.
    fn sees(&self, project: Option<&Project>, role: Option<&str>) -> bool {
        self.scope.sees(project, role) && (role.is_none() || self.scope.role.is_some())
    }

    fn sees_memory(&self, memory: &Memory) -> bool {
        self.sees(memory.project.as_ref(), memory.role.as_deref())
    }

    fn is_in_instructions(&self, note: Note) -> bool {
        !self.instructions.files.is_empty() && self.instructions.say(note.wording())
    }

    /// Every active memory in scope, the best first, marked as relevant or unrelated.
    fn ranked(&self, strictness: f32) -> Vec<Choice<'a>> {
        let active = self.ledger.entries(self.scope).map(Note::of).filter(|note| note.memory.state == State::Active);
        let notes: Vec<Note> = active.filter(|note| self.sees_memory(note.memory)).collect();
        let settings = &self.config.retrieval;
        let ranked = relevance::rank(&notes, self.prompt, settings, None);
        let threshold = strictness * relevance::threshold(settings, notes.len());
        let bar = ranked.first().map_or(0.0, |(_, best)| threshold.max(SHARE_OF_BEST * best.score));
        let choice = |(note, relevance): (Note<'a>, Relevance)| {
            // The threshold falls when there are few memories. That suits a project's own, but not a global one such as
            // a taste.
            let least = if note.memory.project.is_none() { strictness * settings.relevance_threshold } else { 0.0 };
            let bears = self.prompt.has_topic && relevance.score >= bar.max(least);
            Choice { note, relevance, reason: if bears { Reason::Relevant } else { Reason::Unrelated } }
        };
        let mut choices: Vec<Choice> = ranked.into_iter().map(choice).collect();
        add_amendments(&mut choices);
        choices
    }

    /// The index among `choices` of a project memory that conflicts with this global one.
    fn overruling_choice(&self, global: Note, choices: &[Choice]) -> Option<usize> {
        if global.memory.project.is_some() || self.scope.project.is_none() {
            return None;
        }
        let of_global = global.traits();
        let shares_a_topic = |own: &Traits| {
            own.subjects.iter().any(|subject| of_global.subjects.contains(subject))
                || of_global.keys.iter().any(|key| key.weight >= keys::TOPICAL && own.has_key(key.hash))
        };
        let may_overrule = |own: &Note| {
            own.memory.project.is_some()
                && own.memory.kind.lasts()
                && (own.memory.author != Author::Assistant || global.memory.author == Author::Assistant)
                && (!global.memory.confirmed || own.memory.confirmed || own.memory.confidence >= 1.0)
                && shares_a_topic(own.traits())
        };
        let rivals = choices.iter().map(|choice| choice.note).enumerate().filter(|(_, own)| may_overrule(own));
        rivals.take(MAX_RIVALS).find(|(_, own)| conflicts(global.memory, own.memory)).map(|(index, _)| index)
    }

    /// A block in the prompt's language, or else in that of the latest memories.
    fn block(&self, choices: &[Choice], also: Option<&str>) -> Block<'a> {
        let chinese = self.prompt.is_chinese.unwrap_or_else(|| {
            let texts: Vec<&str> = choices.iter().take(20).map(|it| &*it.note.memory.text).chain(also).collect();
            2 * texts.iter().filter(|text| text::is_chinese(text)).count() > texts.len()
        });
        Block::new(chinese, self.zone, self.config.retrieval.token_budget, self.config.retrieval.history_budget)
    }

    fn finish(
        &self,
        mut block: Block,
        choices: &[Choice],
        mut told: InjectedSet,
        conversations: Vec<String>,
    ) -> Rendered {
        let mut cut = 0;
        let listed = choices.iter().filter(|choice| {
            cut += usize::from(!choice.reason.is_told());
            choice.reason.is_told() || cut <= MAX_CUT
        });
        let rounded = |figure: f32| (figure * 1000.0).round() / 1000.0;
        let candidate = |&Choice { note, relevance: Relevance { score, keyword, vector }, reason }: &Choice| {
            let relevance = Relevance { score: rounded(score), keyword: rounded(keyword), vector: vector.map(rounded) };
            Candidate { memory: note.memory.id, relevance, told: reason.is_told(), reason }
        };
        let candidates: Vec<Candidate> = listed.map(candidate).collect();
        let injected = |&Choice { note: Note { memory, .. }, reason, .. }: &Choice| {
            let is_background = self.prompt.has_topic
                && reason == Reason::StateOfWork
                && matches!(memory.kind, Kind::Fact | Kind::Decision);
            Some(Injected { memory: memory.id, wording: self.ledger.wording(memory.id)?, is_background })
        };
        told.extend(choices.iter().filter(|choice| choice.reason.is_told()).filter_map(injected));
        let notes = std::mem::take(&mut block.notes);
        let (text, tokens) = block.finish();
        Rendered {
            text,
            explanation: Explanation { candidates, cut, conversations, named: Vec::new(), tokens },
            told,
            notes,
        }
    }
}

/// If one memory may have changed another and either is relevant, tells both. Their dates show the order.
fn add_amendments(choices: &mut [Choice]) {
    let relevant: HashSet<Id> =
        choices.iter().filter(|it| it.reason == Reason::Relevant).map(|it| it.note.memory.id).collect();
    let pairs = choices.iter().flat_map(|it| it.note.entry.amended.iter().map(|&earlier| (earlier, it.note.memory.id)));
    let pairs = pairs.filter(|(earlier, later)| relevant.contains(earlier) || relevant.contains(later));
    let wanted: HashSet<Id> = pairs.flat_map(|(earlier, later)| [earlier, later]).collect();
    choices
        .iter_mut()
        .filter(|choice| wanted.contains(&choice.note.memory.id))
        .for_each(|it| it.reason = Reason::Relevant);
}

fn section_of(note: Note) -> Section {
    match (note.traits().class, note.memory.kind) {
        (InjectionClass::AnswerStyle | InjectionClass::Identity, _) => Section::User,
        (_, Kind::Fact | Kind::Progress) if note.memory.project.is_none() => Section::User,
        (_, Kind::Fact | Kind::Progress) => Section::Project,
        (_, Kind::Todo) => Section::Todos,
        (_, Kind::Rule) => Section::Rules,
        (_, Kind::Preference) => Section::Preferences,
        (_, Kind::Decision) => Section::Decisions,
    }
}
