//! Finds the sentences that gave rise to some memories, or say them again.
//!
//! Each turn that may hold one is read and split once, however many claims there are.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;

use crate::base::id::Id;
use crate::domain::memory::Claim;
use crate::domain::privacy::{BLANK, Phrase, stands_alone};
use crate::domain::project::Project;
use crate::domain::turn::{Speaker, Turn};
use crate::language::text;
use crate::language::tokens::{Shape, Token, tokens};
use crate::store::{Reader, TurnRow};

/// Counting further would not change which of a statement's terms are the rare ones.
const MAX_OCCURRENCES: u32 = 5000;

const TURNS_AT_ONCE: usize = 1000;

/// The least share of a statement's terms that a sentence in another conversation has if it says the same.
const SHARE_ELSEWHERE: f32 = 0.75;
/// Up to this many turns, reading them is faster than reading the index's entries for common words.
const FEW_TURNS: usize = 16;

/// How near a turn is to where the memory was said. The nearer it is, the less overlap counts as a restatement.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Nearness {
    Elsewhere,
    SameConversation,
    /// The reply to it, or the proposal that it accepted.
    Adjacent,
}

/// By turn key, a turn and its sentences to erase.
pub type Restated = BTreeMap<Id, (Turn, Vec<Range<usize>>)>;

pub struct Restatements<'a> {
    wordings: Vec<Wording<'a>>,
    /// By term, the wordings that a sentence with that term may restate.
    by_term: HashMap<String, Vec<usize>>,
    /// By conversation and turn key, the claims that were said there, each with its wording.
    by_source: BTreeMap<&'a str, ClaimsByTurn<'a>>,
}

type ClaimsByTurn<'a> = HashMap<Id, Vec<(&'a Claim, usize)>>;

impl<'a> Restatements<'a> {
    pub fn of(claims: &[&'a Claim], store: &Reader) -> Result<Self> {
        let mut all = Self { wordings: Vec::new(), by_term: HashMap::new(), by_source: BTreeMap::new() };
        let (mut places, mut occurrences) = (HashMap::new(), HashMap::new());
        let rare = (store.last_turn_row()? as usize / 200).max(20);
        for &claim in claims {
            let place = *places.entry((&*claim.text, claim.project.as_ref())).or_insert(all.wordings.len());
            if place == all.wordings.len() {
                for term in terms(&claim.text) {
                    if !occurrences.contains_key(&term) {
                        occurrences.insert(term.clone(), store.occurrences(&term, MAX_OCCURRENCES)?.len());
                    }
                }
                let wording = Wording::new(claim, &occurrences, rare);
                wording.keys.iter().for_each(|key| all.by_term.entry(key.clone()).or_default().push(place));
                all.wordings.push(wording);
            }
            if let Some(source) = &claim.source {
                all.wordings[place].sessions.insert(&source.session);
                all.by_source.entry(&source.session).or_default().entry(source.key).or_default().push((claim, place));
            }
        }
        Ok(all)
    }

    /// The terms that few turns have, which give a memory away by themselves.
    pub fn rare_terms(&self) -> impl Iterator<Item = &String> {
        self.wordings.iter().flat_map(|wording| &wording.rare)
    }

    /// Looks in the claims' own conversations, and in the turns elsewhere that have their values.
    pub fn find(&self, store: &Reader) -> Result<Restated> {
        let (mut found, mut elsewhere) = (Restated::new(), self.candidates_elsewhere(store)?);
        let mut keep = |turn: &Turn, sentences: Vec<Range<usize>>| {
            if !sentences.is_empty() {
                found.entry(turn.key).or_insert_with(|| (turn.clone(), Vec::new())).1.extend(sentences);
            }
        };
        for (session, said) in &self.by_source {
            let conversation = store.turns_at(&store.conversation_rows(session)?)?;
            for (place, stored) in conversation.iter().enumerate() {
                elsewhere.remove(&stored.row);
                keep(&stored.turn, self.in_turn(&stored.turn));
                for &(claim, wording) in said.get(&stored.turn.key).into_iter().flatten() {
                    keep(&stored.turn, source_sentences(claim, &stored.turn));
                    // The turn before can hold the claim only if its text has words that are not the user's own.
                    let borrows = !terms(&claim.text).is_subset(&terms(claim.own_words()));
                    let before = conversation[..if borrows { place } else { 0 }].iter().rev();
                    let before = before.take_while(|it| it.turn.speaker != Speaker::User);
                    let reply = conversation[place + 1..].iter().take_while(|it| it.turn.speaker != Speaker::User);
                    before.chain(reply).for_each(|it| keep(&it.turn, self.wordings[wording].in_adjacent(&it.turn)));
                }
            }
        }
        for rows in Vec::from_iter(elsewhere).chunks(TURNS_AT_ONCE) {
            store.turns_at(rows)?.iter().for_each(|stored| keep(&stored.turn, self.in_turn(&stored.turn)));
        }
        found.values_mut().for_each(|(_, sentences)| *sentences = text::merged(std::mem::take(sentences)));
        Ok(found)
    }

    /// The turns that, by the index alone, may restate a wording in another conversation. Reading a turn costs as
    /// much as thousands of the index's entries.
    fn candidates_elsewhere(&self, store: &Reader) -> Result<BTreeSet<TurnRow>> {
        let (mut candidates, mut holders) = (BTreeSet::new(), HashMap::<&String, Vec<TurnRow>>::new());
        for wording in &self.wordings {
            let Some(anchor) = wording.keys.first() else { continue };
            let mut rows = store.turns_with_phrase(std::slice::from_ref(anchor))?;
            if rows.len() > FEW_TURNS {
                for term in &wording.terms {
                    if let Entry::Vacant(unread) = holders.entry(term) {
                        unread.insert(store.turns_with_phrase(std::slice::from_ref(term))?).sort_unstable();
                    }
                }
                let lists: Vec<&Vec<TurnRow>> = wording.terms.iter().map(|term| &holders[term]).collect();
                let held = |row: &TurnRow| lists.iter().filter(|rows| rows.binary_search(row).is_ok()).count();
                rows.retain(|row| held(row) as f32 / lists.len().max(1) as f32 >= SHARE_ELSEWHERE);
            }
            candidates.extend(match wording.project {
                Some(project) => store.rows_in(project, &rows)?,
                None => rows,
            });
        }
        Ok(candidates)
    }

    /// Whether the start of a prompt, as the log keeps it, restates one of the wordings or breaks off within one.
    pub fn is_in_prompt(&self, prompt: &str) -> bool {
        sentences(prompt).any(|sentence| {
            let cut_off = sentence.text.strip_suffix('…').map(text::fold).filter(|start| !start.is_empty());
            self.wordings.iter().any(|wording| {
                wording.is_restated(&sentence, Speaker::Assistant, Nearness::SameConversation)
                    || cut_off.as_ref().is_some_and(|start| text::fold(wording.text).starts_with(start))
            })
        })
    }

    fn in_turn(&self, turn: &Turn) -> Vec<Range<usize>> {
        let is_restatement = |sentence: &SplitSentence| {
            let candidates = sentence.terms.iter().filter_map(|term| self.by_term.get(term)).flatten();
            candidates.map(|&place| &self.wordings[place]).any(|wording| {
                if wording.sessions.contains(&*turn.session) {
                    wording.is_restated(sentence, turn.speaker, Nearness::SameConversation)
                } else {
                    wording.project.is_none_or(|project| *project == turn.project)
                        && wording.is_restated(sentence, turn.speaker, Nearness::Elsewhere)
                }
            })
        };
        sentences(&turn.text).filter(is_restatement).map(|sentence| sentence.range).collect()
    }
}

/// The sentences of its own turn that a claim was found in.
pub fn source_sentences(claim: &Claim, turn: &Turn) -> Vec<Range<usize>> {
    let quote = claim.own_words();
    let quoted = turn.text.match_indices(quote).map(|(start, _)| start..start + quote.len());
    let (alone, within): (Vec<_>, Vec<_>) = quoted.partition(|range| stands_alone(&turn.text, range));
    let found = text::sentences_around(&turn.text, if alone.is_empty() { within } else { alone });
    if !found.is_empty() {
        return found;
    }
    // If the turn has a blank, the claim's sentence may be gone already, so require more than a word in common.
    let (least, terms) = (if turn.text.contains(BLANK) { 0.49 } else { 0.0 }, terms(&claim.text));
    sentences(&turn.text).filter(|sentence| sentence.share_of(&terms) > least).map(|sentence| sentence.range).collect()
}

/// One text that is to be forgotten, with what tells it from others like it.
struct Wording<'a> {
    text: &'a str,
    project: Option<&'a Project>,
    sessions: HashSet<&'a str>,
    terms: HashSet<String>,
    rare: HashSet<String>,
    /// Its names, numbers and identifiers, each with whether it is a number.
    values: Vec<(Phrase, bool)>,
    /// Rarest first. A restatement has one of these terms, and in another conversation it has the first.
    keys: Vec<String>,
}

impl<'a> Wording<'a> {
    fn new(claim: &'a Claim, occurrences: &HashMap<String, usize>, rare: usize) -> Self {
        let (text, is_chinese) = (&*claim.text, text::is_chinese(&claim.text));
        let is_value = |token: &Token| match token.shape {
            Shape::Plain => is_chinese,
            Shape::Name => !["i", "im", "ive", "id", "ill"].contains(&&*token.spelling),
            shape => shape.is_code() || matches!(shape, Shape::Capitals | Shape::Number),
        };
        let written = |token: &Token| text[token.range.clone()].trim_end_matches("'s").trim_end_matches("’s");
        let values: Vec<Token> = tokens(text).into_iter().filter(is_value).collect();
        let rarity = |term: &String| (occurrences.get(term).copied().unwrap_or(usize::MAX), term.clone());
        let terms = terms(text);

        let of_values = values.iter().map(|value| self::terms(written(value)).into_iter().min_by_key(rarity));
        let of_values = of_values.collect::<Option<Vec<String>>>().filter(|keys| !keys.is_empty());
        // A sentence with half of the terms must have one of any half of them plus one, so those suffice as keys.
        let most = if of_values.is_some() { usize::MAX } else { terms.len() / 2 + 1 };
        let mut keys = of_values.unwrap_or_else(|| terms.iter().cloned().collect());
        keys.sort_by_cached_key(rarity);
        keys.truncate(most);

        let phrase = |value: &Token| Some((Phrase::new(written(value))?, value.shape == Shape::Number));
        Self {
            text,
            project: claim.project.as_ref(),
            sessions: HashSet::new(),
            rare: terms.iter().filter(|term| rarity(term).0 <= rare).cloned().collect(),
            values: values.iter().filter_map(phrase).collect(),
            terms,
            keys,
        }
    }

    fn in_adjacent(&self, turn: &Turn) -> Vec<Range<usize>> {
        let restating = sentences(&turn.text).filter(|it| self.is_restated(it, turn.speaker, Nearness::Adjacent));
        restating.map(|sentence| sentence.range).collect()
    }

    /// Whether a sentence restates this wording. One that is alike but has another number, such as another port,
    /// doesn't.
    fn is_restated(&self, sentence: &SplitSentence, speaker: Speaker, nearness: Nearness) -> bool {
        if sentence.text.trim_end_matches(['.', '。', '!', '！']) == self.text {
            return true;
        }
        let lacking = || self.values.iter().filter(|(value, _)| !value.is_in(sentence.text));
        let has_another_number =
            || sentence.text.contains(char::is_numeric) && lacking().any(|&(_, is_number)| is_number);
        let share = sentence.share_of(&self.terms);
        match (speaker, nearness) {
            (_, Nearness::Adjacent) => {
                (share >= 0.5 || !sentence.terms.is_disjoint(&self.rare)) && !has_another_number()
            }
            _ if self.terms.len() < 2 => false,
            (Speaker::User, _) => share >= 1.0 && lacking().count() == 0,
            (_, Nearness::SameConversation) => {
                share >= 0.5 && lacking().count() < self.values.len().max(1) && !has_another_number()
            }
            (_, Nearness::Elsewhere) => {
                share >= SHARE_ELSEWHERE && sentence.terms.contains(&self.keys[0]) && lacking().count() == 0
            }
        }
    }
}

struct SplitSentence<'a> {
    range: Range<usize>,
    text: &'a str,
    terms: HashSet<String>,
}

impl SplitSentence<'_> {
    fn share_of(&self, terms: &HashSet<String>) -> f32 {
        terms.intersection(&self.terms).count() as f32 / terms.len().max(1) as f32
    }
}

fn sentences(text: &str) -> impl Iterator<Item = SplitSentence<'_>> {
    let split =
        |range: Range<usize>| SplitSentence { text: &text[range.clone()], terms: terms(&text[range.clone()]), range };
    text::sentences(text).into_iter().map(split)
}

/// A single character says too little to count.
fn terms(text: &str) -> HashSet<String> {
    text::terms(text).into_iter().filter(|term| term.chars().count() > 1).collect()
}
