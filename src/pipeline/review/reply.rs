//! Reads the model's reply, and believes only what the conversation supports. Each part is checked alone, so a
//! wrong one costs no other.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::batch::Batch;
use super::exchange::Exchange;
use super::known::Known;
use super::prompt::{Labels, UNRELATED, turn_label};
use crate::base::id::Id;
use crate::config::Config;
use crate::domain::memory::digest::{Outline, Summary};
use crate::domain::memory::{Act, Claim, Kind, Origin, Relation, Review, Ruling, Scores};
use crate::language::{subject, text};
use crate::models::judge::{Finding, own_sentences};
use crate::models::llm::{
    Fault, {self},
};
use crate::pipeline::distil::claims;
use crate::pipeline::distil::reconcile::tells_of_change;
use crate::redact::{Redacted, Redactor};

/// More than this from one turn is a model going round in circles.
const MAX_PER_TURN: usize = 12;

/// A longer turn has its own subject, and is no mere acceptance of a proposal.
const MAX_ACCEPTANCE: usize = 400;

const MAX_LINES: usize = 4;
const LINE: usize = 240;

/// The model gives scores and no confidence, so the thresholds for scores decide alone.
const CONFIDENCE: f32 = 0.9;

#[derive(Deserialize)]
pub struct Reply {
    memories: Vec<Value>,
    #[serde(default)]
    rejected: Value,
    #[serde(default)]
    secrets: Value,
    #[serde(default)]
    digest: Value,
}

#[derive(Deserialize)]
struct Item {
    turn: String,
    quote: String,
    text: String,
    act: Act,
    kind: Kind,
    #[serde(default)]
    everywhere: bool,
    #[serde(default)]
    bears_on: Vec<Bearing>,
    long_term: f32,
    importance: f32,
    usability: f32,
}

#[derive(Deserialize)]
struct Bearing {
    id: String,
    relation: String,
}

impl Reply {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        serde_json::from_value(llm::json_in(text)?).map_err(|_| Fault::Nonsense)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        strings(&self.secrets)
    }

    /// One for each exchange. A reply that offers memories of which none is supported is nonsense as a whole.
    pub fn reviews(
        &self,
        batch: &Batch,
        labels: &Labels,
        config: &Config,
        redactor: &Redactor,
    ) -> Result<Vec<Review>, Fault> {
        let mut reviews: Vec<Review> = batch.exchanges.iter().map(Exchange::blank_review).collect();
        let mut is_credible = self.memories.is_empty();
        for item in self.memories.iter().filter_map(|item| Item::deserialize(item).ok()) {
            let Some(place) = (0..reviews.len()).find(|&place| turn_label(place) == label(&item.turn)) else {
                continue;
            };
            let (exchange, review) = (&batch.exchanges[place], &mut reviews[place]);
            let Some(finding) = finding(&item, exchange, config.summary.max_length) else { continue };
            is_credible = true;
            let Some(claim) = claims::claim(finding, &exchange.turn, config, redactor) else { continue };
            if review.claims.len() < MAX_PER_TURN && review.claims.iter().all(|taken| taken.text != claim.text) {
                let id = exchange.adopt(Claim { origin: Origin::Model, ..claim.clone() }, review);
                let claim = Claim { id, ..claim };
                let ruled = item.bears_on.iter().filter_map(|bearing| rulings(bearing, &claim, place, batch, labels));
                review.rulings.extend(ruled.flatten());
            }
        }
        for &(place, id) in strings(&self.rejected).filter_map(|name| labels.drafts.get(&label(name))) {
            // Full confidence is for what the user asked outright to have remembered or forgotten.
            if batch.exchanges[place].claims.iter().any(|claim| claim.id == id && claim.confidence < 1.0) {
                reviews[place].overruled.insert(id);
            }
        }
        if is_credible { Ok(reviews) } else { Err(Fault::Nonsense) }
    }

    /// `None` if the reply has no digest, or one about something else.
    pub fn outline(&self, batch: &Batch, redactor: &Redactor) -> Option<Outline> {
        let old = batch.outline.as_ref();
        let old_lines = old.into_iter().flat_map(|old| old.summary.lines());
        let source = terms_of(batch.turns().map(|turn| &turn.text).chain(old_lines).map(|text| &**text));
        let line =
            |text: &str| Some(text::excerpt(&redactor.redact(text), LINE)).filter(|line| share(line, &source) >= 0.25);
        let line = |text: &str| line(text).map(|line| redactor.redact(&line));
        let one = |field: &str| self.digest[field].as_str().and_then(line);
        let many =
            |field: &str| strings(&self.digest[field]).filter_map(line).take(MAX_LINES).collect::<Vec<Redacted>>();
        let summary = Summary {
            topic: Some(one("topic")?),
            conclusions: many("conclusions"),
            open: many("open"),
            last_request: one("last_request"),
            last_report: one("last_report"),
            ..Summary::default()
        };
        let mut shown: BTreeSet<Id> = old.map(|old| old.shown.clone()).unwrap_or_default();
        shown.extend(batch.known.iter().map(|known| known.memory.id));
        Some(Outline {
            session: batch.exchanges[0].turn.session.clone(),
            project: batch.project().clone(),
            until: batch.turns().map(|turn| turn.time).chain(old.map(|old| old.until)).max()?,
            updates: old.map_or(0, |old| old.updates + 1),
            shown,
            summary,
        })
    }
}

/// `None` unless it quotes the user's own words, and says nothing that they and the reply before them don't.
fn finding(item: &Item, exchange: &Exchange, max_length: usize) -> Option<Finding> {
    // A model that offers a memory and gives it no worth at all has only filled in the form.
    if item.act == Act::State && item.long_term + item.importance + item.usability <= 0.0 {
        return None;
    }
    let (said, reply) = (&*exchange.turn.text, exchange.reply_before());
    let wanted = item.quote.trim_matches(|character: char| character.is_whitespace() || "\"“”.。…".contains(character));
    let start = said.to_ascii_lowercase().find(&wanted.to_ascii_lowercase()).filter(|_| !wanted.is_empty())?;
    let quote = start..start + wanted.len();
    let own_bytes: usize = own_sentences(said, reply).iter().map(|own| text::shared_bytes(own, &quote)).sum();
    let is_a_draft = exchange.claims.iter().any(|judged| judged.own_words().contains(&said[quote.clone()]));
    if own_bytes * 4 < quote.len() * 3 && !is_a_draft {
        return None;
    }

    let text = text::excerpt(&item.text, max_length);
    let sentences = text::sentences_around(said, vec![quote.clone()]);
    let around = terms_of(sentences.into_iter().map(|sentence| &said[sentence]));
    let context = terms_of([said, reply]);
    let has_made_up_number = text::terms(&text)
        .iter()
        .any(|term| term.contains(|character: char| character.is_ascii_digit()) && !context.contains(term));
    let says_it = share(&text, &around) >= 0.3;
    // Words of the assistant's can come from any page that it read, so they get no further than a project's plans.
    let accepts_it = said.len() <= MAX_ACCEPTANCE && matches!(item.kind, Kind::Decision | Kind::Todo);
    let closes_it = item.act != Act::State && !item.bears_on.is_empty();
    let is_supported = !has_made_up_number && share(&text, &context) >= 0.5 && (says_it || accepts_it);
    let score = |score: f32| score.round().clamp(0.0, 10.0) as u8;
    (is_supported || closes_it).then(|| Finding {
        act: item.act,
        text: if is_supported { text } else { text::excerpt(&said[quote.clone()], max_length) },
        quote: said[quote].to_owned(),
        kind: item.kind,
        everywhere: item.everywhere && says_it,
        scores: Scores {
            long_term: score(item.long_term),
            importance: score(item.importance),
            usability: score(item.usability),
        },
        confidence: CONFIDENCE,
    })
}

/// What a claim from the exchange at `place` is said to do to a memory, or to a draft of an earlier exchange.
fn rulings(bearing: &Bearing, claim: &Claim, place: usize, batch: &Batch, labels: &Labels) -> Option<Vec<Ruling>> {
    let name = label(&bearing.id);
    let (earlier, text, kind, is_global) = match (labels.known.get(&name), labels.drafts.get(&name)) {
        (Some(&known), _) => {
            let Known { memory, claims } = &batch.known[known];
            (claims.clone(), &memory.text, memory.kind, memory.project.is_none())
        }
        (_, Some(&(its_place, id))) if its_place < place => {
            let draft = batch.exchanges[its_place].claims.iter().find(|draft| draft.id == id)?;
            (vec![id], &draft.text, draft.kind, draft.project.is_none())
        }
        _ => return None,
    };
    let relation = if label(&bearing.relation) == UNRELATED { None } else { Some(bearing.relation.parse().ok()?) };
    // Wrongly retiring a fact is as bad as keeping a stale one, so the words have to make it at least possible.
    let said = format!("{} {}", claim.own_words(), claim.text);
    let may_close = have_a_subject_in_common(text, &said) || claim.act != Act::State || tells_of_change(&said);
    let is_possible = match relation {
        None => true,
        Some(Relation::Repeats) => have_a_subject_in_common(text, &said),
        // One project's exception leaves the person's habit standing in the others.
        Some(Relation::Replaces) => may_close && !(is_global && claim.project.is_some()),
        Some(Relation::Retracts) => may_close,
        Some(Relation::Completes) => may_close && matches!(kind, Kind::Todo | Kind::Progress),
    };
    let others = earlier.into_iter().filter(|&earlier| earlier != claim.id);
    is_possible.then(|| others.map(|earlier| Ruling { earlier, later: claim.id, relation }).collect())
}

fn have_a_subject_in_common(one: &str, other: &str) -> bool {
    let about = |text: &str| {
        let named = subject::concepts(text).into_iter().chain(subject::suggested_tags(text)).map(str::to_owned);
        text::terms(text).into_iter().chain(named).collect::<HashSet<_>>()
    };
    !about(one).is_disjoint(&about(other))
}

fn label(name: &str) -> String {
    name.trim().to_lowercase()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn terms_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> HashSet<String> {
    texts.into_iter().flat_map(text::terms).collect()
}

/// How much of a text is made of these terms. Naming the speaker adds nothing, and nor does a pair of Han characters.
fn share(text: &str, source: &HashSet<String>) -> f32 {
    let mut terms = text::terms(&text.replace("用户", ""));
    terms.retain(|term| term != "user" && !(term.starts_with(text::is_han) && term.chars().count() == 2));
    terms.iter().filter(|term| source.contains(*term)).count() as f32 / terms.len().max(1) as f32
}
