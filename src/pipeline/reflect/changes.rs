//! Turns a reply into records.
//!
//! A note is one claim for each turn that it cites, all with the same text. Rulings join these to one another and to
//! the memories that the note continues, so the ledger makes one memory of them, with every turn as a source. Junk is
//! dropped by an action, as the user would drop it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::SignedDuration;

use super::evidence::{NoteEvidence, Quote, Support};
use super::known::{Knowledge, Known, content_keys};
use super::page::TurnPage;
use super::reply::{Citation, Reply, WrittenClosing, WrittenNote};
use crate::base::clock;
use crate::base::id::{Id, IdMap};
use crate::config::Config;
use crate::domain::memory::{Act, Action, Claim, Kind, NoteFlaw, Origin, PERSONAL, Relation, Ruling, Scores};
use crate::domain::turn::InputMode;
use crate::language::{subject, text};
use crate::models::judge::Finding;
use crate::pipeline::distil::claims;
use crate::redact::Redactor;
use crate::store::Reader;

/// The confidence of a note, and of one that the model doubts, which makes it a candidate.
const SURE: f32 = 0.9;
const UNSURE: f32 = 0.4;

const MAX_TAGS: usize = 5;
const MAX_TAG_BYTES: usize = 24;

#[derive(Debug, Default)]
pub struct NoteChanges {
    pub claims: Vec<Claim>,
    pub rulings: Vec<Ruling>,
    pub drops: Vec<Action>,
    pub refused: BTreeMap<NoteFlaw, u32>,
}

/// The page, memories and settings that a reply is checked against.
pub struct ReplyBasis<'a> {
    pub reflection: Id,
    pub page: &'a TurnPage,
    pub knowledge: &'a Knowledge<'a>,
    pub config: &'a Config,
    pub redactor: &'a Redactor,
}

struct Builder<'a> {
    basis: &'a ReplyBasis<'a>,
    /// The claims of the page's turns, by turn.
    judged: IdMap<Vec<Claim>>,
    /// The memories that a note has continued or closed.
    taken: HashSet<Id>,
    /// The memories that the reply continues by name.
    named: HashSet<Id>,
    changes: NoteChanges,
}

impl NoteChanges {
    pub fn of(reply: &Reply, basis: &ReplyBasis, store: &Reader) -> Result<Self> {
        let judged = basis.page.keys().map(|key| Ok((key, store.claims_of(key)?))).collect::<Result<_>>()?;
        let labels = reply.notes.iter().flat_map(|note| note.continues.iter().chain(&note.replaces));
        let named = labels.filter_map(|label| basis.knowledge.find(label)).map(|known| known.memory.id).collect();
        let mut builder = Builder { basis, judged, taken: HashSet::new(), named, changes: Self::default() };

        let mut flaws = vec![NoteFlaw::Malformed; reply.malformed];
        flaws.extend(reply.notes.iter().filter_map(|note| builder.add_note(note).err()));
        flaws.extend(reply.closed.iter().filter_map(|closing| builder.close(closing).err()));
        reply.drop.iter().for_each(|label| builder.drop(label));
        flaws.into_iter().for_each(|flaw| *builder.changes.refused.entry(flaw).or_default() += 1);
        Ok(builder.changes)
    }
}

impl<'a> Builder<'a> {
    fn add_note(&mut self, note: &WrittenNote) -> Result<(), NoteFlaw> {
        let quotes = self.quotes(&note.cites)?;
        let mut continued = self.find(&note.continues);
        let mut replaced = self.find(&note.replaces);
        replaced.retain(|old| continued.iter().all(|known| known.memory.id != old.memory.id));
        if quotes.is_empty() && continued.is_empty() {
            return Err(NoteFlaw::Uncited);
        }
        if replaced.iter().any(|old| old.is_fixed) {
            return Err(NoteFlaw::Overrides);
        }
        // A memory that the user wrote or edited keeps its text, and only gains sources.
        let fixed = continued.iter().find(|known| known.is_fixed).copied();
        let text = fixed.map_or_else(
            || text::excerpt(&note.text, self.basis.config.summary.max_length),
            |fixed| fixed.memory.text.to_string(),
        );
        let texts = |memories: &[Known<'a>]| memories.iter().map(|known| &*known.memory.text).collect();
        // The judge may have taken a draft from a paste, so a note that cites a turn can't use drafts as evidence.
        let vouching: Vec<Known> =
            continued.iter().filter(|it| it.wording.is_note() || it.is_fixed || quotes.is_empty()).copied().collect();
        let around = &self.basis.page.text_of_conversations(quotes.iter().map(|quote| quote.exchange));
        let evidence =
            NoteEvidence { around, quotes: &quotes, continued: texts(&vouching), replaced: texts(&replaced) };
        let support = evidence.check(&text, note.kind)?;
        match fixed {
            Some(fixed) => continued = vec![fixed],
            None => continued.extend(self.drafts_quoted(&quotes)),
        }

        let template = self.template(note, text, &support, &continued, &replaced)?;
        let mut claims: Vec<Claim> = quotes.iter().filter_map(|quote| self.claim(&template, quote)).collect();
        let wording = continued.iter().filter(|it| !it.is_fixed).map(|it| it.wording).max_by_key(|it| it.play_order());
        // The last note to be replayed gives a memory its text, so add a claim after the current wording if needed.
        let is_last =
            |old: &&Claim| claims.last().is_none_or(|new| new.time < old.time || new.time == old.time && old.is_note());
        if let Some(old) = wording.filter(is_last) {
            let (id, time) = (self.id(old.id, &template.text), old.time + SignedDuration::from_millis(1));
            let quote = old.quote.clone().or_else(|| (!old.is_note()).then(|| old.text.clone()));
            claims.push(Claim { id, time, source: old.source.clone(), quote, ..template.clone() });
        }
        let Some(last) = claims.last().filter(|last| self.changes.claims.iter().all(|it| it.id != last.id)) else {
            return Ok(());
        };

        // A note for one project doesn't replace a global memory, which still holds in the other projects.
        replaced.retain(|old| old.first.time <= last.time && (old.memory.project.is_some() || last.project.is_none()));
        let replacing = |old: &Known| Ruling::new(old.first.id, last.id, Relation::Replaces);
        self.changes.rulings.extend(replaced.iter().map(replacing));
        let played = continued.iter().flat_map(|it| [it.first, it.wording]).filter(|it| it.origin != Origin::Edit);
        self.changes.rulings.extend(joining(played.chain(&claims).collect()));
        self.taken.extend(continued.iter().chain(&replaced).map(|known| known.memory.id));
        self.changes.claims.extend(claims);
        Ok(())
    }

    fn close(&mut self, closing: &WrittenClosing) -> Result<(), NoteFlaw> {
        let quote = self.quotes(std::slice::from_ref(&closing.citation))?.pop().ok_or(NoteFlaw::Uncited)?;
        let Some(old) = self.find(std::slice::from_ref(&closing.id)).pop() else { return Ok(()) };
        let completes = closing.done && !old.memory.kind.lasts();
        if old.is_fixed && !completes {
            return Err(NoteFlaw::Overrides);
        }
        let around = content_keys(&format!("{}\n{}", quote.exchange.said(), quote.exchange.reply_end()));
        if !content_keys(&old.memory.text).iter().any(|key| around.contains(key)) {
            return Err(NoteFlaw::Unsupported);
        }
        let (act, relation) =
            if completes { (Act::Finish, Relation::Completes) } else { (Act::Retract, Relation::Retracts) };
        let text = text::excerpt(quote.words(), self.basis.config.summary.max_length);
        let template = self.blank(Finding { act, ..finding(text, old.memory.kind, Scores::default()) })?;
        let claim = Claim {
            id: self.id(quote.exchange.turn.key, &closing.id),
            ..self.claim(&template, &quote).ok_or(NoteFlaw::Secret)?
        };
        self.changes.rulings.push(Ruling::new(old.first.id, claim.id, relation));
        self.changes.claims.push(claim);
        self.taken.insert(old.memory.id);
        Ok(())
    }

    fn drop(&mut self, label: &str) {
        let Some(junk) = self.basis.knowledge.find(label).filter(|it| !it.is_fixed && !it.is_foreign) else { return };
        if self.taken.insert(junk.memory.id) {
            self.changes.drops.push(Action::dropping(
                junk.memory.id,
                Id::random(),
                clock::now().max(junk.memory.last_seen),
            ));
        }
    }

    /// One quote for each cited turn, oldest first. Citations that aren't found are skipped; if none is found, it
    /// fails.
    fn quotes(&self, citations: &[Citation]) -> Result<Vec<Quote<'a>>, NoteFlaw> {
        let found: Vec<_> = citations.iter().map(|it| Quote::find(it, self.basis.page)).collect();
        let flaw = found.iter().filter_map(|it| it.as_ref().err().copied()).max();
        let mut quotes: Vec<Quote> = found.into_iter().flatten().collect();
        quotes.sort_by_key(|quote| (quote.exchange.turn.time, quote.exchange.row));
        quotes.dedup_by_key(|quote| quote.exchange.row);
        if let Some(flaw) = flaw.filter(|_| quotes.is_empty()) {
            return Err(flaw);
        }
        let mut overlapping = quotes.iter().flat_map(|quote| self.overlapping(quote));
        if overlapping.any(|claim| self.basis.knowledge.is_revoked(claim.id)) {
            Err(NoteFlaw::Overrides)
        } else {
            Ok(quotes)
        }
    }

    /// The memories of these labels that no other note has taken.
    fn find(&self, labels: &[String]) -> Vec<Known<'a>> {
        let mut seen = HashSet::new();
        let known = labels.iter().filter_map(|label| self.basis.knowledge.find(label));
        known.filter(|it| !self.taken.contains(&it.memory.id) && seen.insert(it.memory.id)).collect()
    }

    /// The drafts that the judge made from the quoted words. Left alone, they would duplicate the note.
    fn drafts_quoted(&self, quotes: &[Quote]) -> Vec<Known<'a>> {
        let knowledge = self.basis.knowledge;
        let draft = |claim: &Claim| {
            let known = knowledge.get(knowledge.snapshot.ledger.memory(claim.id)?.id)?;
            let is_free = !self.taken.contains(&known.memory.id) && !self.named.contains(&known.memory.id);
            (is_free && known.wording.id == claim.id && !known.is_fixed).then_some(known)
        };
        quotes.iter().flat_map(|quote| self.overlapping(quote)).filter_map(draft).collect()
    }

    /// The claims that share words with a quote.
    fn overlapping(&self, quote: &Quote) -> Vec<&Claim> {
        let overlaps = |claim: &&Claim| {
            claim.place_in(&quote.exchange.turn.text).is_some_and(|place| text::shared_bytes(&place, &quote.range) > 0)
        };
        self.judged[&quote.exchange.turn.key].iter().filter(overlaps).collect()
    }

    /// What all of a note's claims have in common.
    fn template(
        &self,
        note: &WrittenNote,
        text: String,
        support: &Support,
        continued: &[Known],
        replaced: &[Known],
    ) -> Result<Claim, NoteFlaw> {
        let is_wish = matches!(note.kind, Kind::Rule | Kind::Preference);
        let kind = if support.only_accepted && is_wish { Kind::Decision } else { note.kind };
        let was_global = |old: &Known| old.memory.project.is_none();
        let everywhere = continued.iter().any(|old| was_global(old) && (old.is_foreign || old.is_fixed))
            || note.everywhere
                && (support.may_hold_everywhere
                    || !support.only_accepted && continued.iter().chain(replaced).any(was_global));
        let [long_term, importance, usability] = note.scores.map(|score| score.round().clamp(0.0, 10.0) as u8);
        let mut claim = self.blank(finding(text, kind, Scores { long_term, importance, usability }))?;
        let is_role_play = self.basis.page.exchanges.iter().any(|it| it.turn.manner == InputMode::RolePlay);
        if everywhere && !is_role_play {
            claim.make_global();
        }
        claim.confidence = if note.sure == Some(false) { UNSURE } else { SURE };
        claim.tags = self.tags(&claim, &note.tags);
        Ok(claim)
    }

    /// A claim of the page's project and role, whose id, time and source are still to be set.
    fn blank(&self, finding: Finding) -> Result<Claim, NoteFlaw> {
        let ReplyBasis { page, config, redactor, .. } = self.basis;
        let claim = claims::claim(finding, &page.exchanges[0].turn, config, redactor).ok_or(NoteFlaw::Secret)?;
        Ok(Claim { origin: Origin::Model, ..claim })
    }

    /// `None` if the quote holds a secret.
    fn claim(&self, template: &Claim, quote: &Quote) -> Option<Claim> {
        let (turn, words) = (&quote.exchange.turn, self.basis.redactor.redact(quote.words()));
        let (id, source) = (self.id(turn.key, &template.text), Some(claims::source_of(turn)));
        (!words.held_a_secret()).then(|| Claim { id, time: turn.time, source, quote: Some(words), ..template.clone() })
    }

    /// A claim's id includes the reflection's, so that undoing one doesn't bar another from writing the same note.
    fn id(&self, from: Id, text: &str) -> Id {
        Claim::id_of(self.basis.reflection.salted_hash(&from.0.to_le_bytes()), text)
    }

    /// The lexicon's tags come first, since prompts are matched with those.
    fn tags(&self, claim: &Claim, offered: &[String]) -> Vec<String> {
        let is_word = |tag: &String| {
            (1..=MAX_TAG_BYTES).contains(&tag.len())
                && tag.chars().all(|it| it.is_alphabetic() || it == '-')
                && !self.basis.redactor.redact(tag).held_a_secret()
        };
        let mut offered: Vec<String> = offered.iter().map(|tag| tag.trim().to_lowercase().replace(' ', "-")).collect();
        offered.sort_by_key(|tag| tag != PERSONAL);
        let mut seen = HashSet::new();
        let all =
            subject::tags(&claim.text, claim.project.is_none()).into_iter().chain(offered.into_iter().filter(is_word));
        all.filter(|tag| seen.insert(tag.clone())).take(MAX_TAGS).collect()
    }
}

fn finding(text: String, kind: Kind, scores: Scores) -> Finding {
    Finding {
        act: Act::State,
        quote: text.clone(),
        text,
        kind,
        everywhere: false,
        scores,
        confidence: SURE,
        is_habit: false,
    }
}

/// Rulings that each claim repeats the first, and the latest note before it, so that they stay one memory if some are
/// erased.
fn joining(mut claims: Vec<&Claim>) -> Vec<Ruling> {
    claims.sort_by_key(|claim| claim.play_order());
    claims.dedup_by_key(|claim| claim.id);
    let mut rulings = Vec::new();
    for (index, claim) in claims.iter().enumerate().skip(1) {
        let note_before = claims[1..index].iter().rfind(|earlier| earlier.is_note());
        let earlier = note_before.into_iter().chain([&claims[0]]);
        rulings.extend(earlier.map(|earlier| Ruling::new(earlier.id, claim.id, Relation::Repeats)));
    }
    rulings
}
