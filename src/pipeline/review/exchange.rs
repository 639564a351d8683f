//! One turn of the user's with the replies around it, and whether it is worth a request.

use anyhow::Result;

use crate::app::snapshot::Snapshot;
use crate::base::id::Id;
use crate::domain::memory::{Claim, Review};
use crate::domain::privacy::BLANK;
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::language::text;
use crate::language::text::tokens_in;
use crate::pipeline::digest::is_small_talk;
use crate::pipeline::distil::claims::source_of;
use crate::store::{Reader, StoredTurn, TurnRow};

/// A turn of at most this many bytes may mean nothing without the reply that it answers.
const MERE_ANSWER: usize = 60;

pub struct Exchange {
    pub row: TurnRow,
    pub turn: Turn,
    /// The assistant's turn that this one answers, and the last that it wrote in answer. Those between narrate.
    pub before: Option<Turn>,
    pub after: Option<Turn>,
    /// The judge's.
    pub claims: Vec<Claim>,
    pub fingerprint: Id,
    pub failures: u32,
}

impl Exchange {
    pub fn read(StoredTurn { row, turn }: StoredTurn, failures: u32, store: &Reader) -> Result<Self> {
        let is_reply = |other: &Turn| other.speaker == Speaker::Assistant && other.project == turn.project;
        let before = store.conversation_before(&turn.session, row, 1)?.pop().map(|stored| stored.turn).filter(is_reply);
        let after = store.last_answer(row)?.map(|stored| stored.turn).filter(is_reply);
        let context = before.as_ref().filter(|_| turn.text.len() <= MERE_ANSWER).map_or("", |before| &before.text);
        let role = turn.role.as_deref().unwrap_or("");
        let fingerprint = Id::of([turn.project.as_str(), role, turn.manner.name(), context, &turn.text]);
        Ok(Self { row, before, after, claims: store.claims_of(turn.key)?, fingerprint, failures, turn })
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.before.iter().chain([&self.turn]).chain(&self.after)
    }

    pub fn reply_before(&self) -> &str {
        self.before.as_ref().map_or("", |before| &before.text)
    }

    /// The judge's claims that the model is asked about: all but the weak ones that changed nothing.
    pub fn drafts<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Claim> {
        let closes =
            |claim: &Claim| snapshot.ledger.outcome(claim.id).is_some_and(|outcome| !outcome.closed.is_empty());
        self.claims.iter().filter(move |claim| claim.confidence >= Claim::DOUBTFUL || closes(claim))
    }

    /// A review that changes nothing.
    pub fn blank_review(&self) -> Review {
        let Turn { key, project, time, .. } = &self.turn;
        let (claims, overruled, rulings) = Default::default();
        let fingerprint = Some(self.fingerprint);
        Review { turn: *key, project: project.clone(), time: *time, fingerprint, claims, overruled, rulings }
    }

    /// The review of a courtesy, of a script's prompt, or of words that have been paid for before.
    pub fn review_for_free(&self, snapshot: &Snapshot, store: &Reader) -> Result<Option<Review>> {
        // "Yes" after a question may accept a proposal that the judge missed.
        let may_accept = self.reply_before().trim_end().ends_with(['?', '？']);
        let is_empty = self.turn.manner == InputMode::Scripted
            || (is_small_talk(&self.turn.text.replace(BLANK, "")) && !may_accept);
        if is_empty && self.drafts(snapshot).next().is_none() {
            return Ok(Some(Review { fingerprint: None, ..self.blank_review() }));
        }
        // Going back to an old value is news, and only the model can say what that replaces.
        let still_holds = |paid: &Review| {
            paid.claims.iter().filter_map(|claim| snapshot.ledger.memory(claim.id)).all(|memory| memory.state.is_open())
        };
        Ok(store.review_like(self.fingerprint)?.filter(still_holds).map(|paid| self.like(&paid)))
    }

    fn like(&self, paid: &Review) -> Review {
        let was_overruled = |judged: &&Claim| paid.overruled.contains(&Claim::id_of(paid.turn, judged.own_words()));
        let mut review = self.blank_review();
        review.overruled = self.claims.iter().filter(was_overruled).map(|judged| judged.id).collect();
        for claim in &paid.claims {
            let source = Some(source_of(&self.turn));
            self.adopt(Claim { time: self.turn.time, source, ..claim.clone() }, &mut review);
        }
        review
    }

    /// Adds a claim of the model's to the turn's review, in place of the judge's claims from the same words.
    /// Returns its id.
    pub fn adopt(&self, mut claim: Claim, review: &mut Review) -> Id {
        let mut covered: Vec<&Claim> = self.claims.iter().filter(|judged| self.overlap(judged, &claim)).collect();
        covered.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        review.overruled.extend(covered.iter().map(|judged| judged.id));
        let own_ids = [claim.own_words(), &claim.text].map(|words| Claim::id_of(self.turn.key, words));
        let mut ids = covered.iter().map(|judged| judged.id).chain(own_ids);
        let Some(id) = ids.find(|&id| review.claims.iter().all(|taken| taken.id != id)) else { return own_ids[1] };
        claim.id = id;
        review.claims.push(claim);
        id
    }

    pub fn overlap(&self, one: &Claim, other: &Claim) -> bool {
        let place = |claim: &Claim| self.turn.text.find(claim.own_words()).map(|at| at..at + claim.own_words().len());
        place(one).zip(place(other)).is_some_and(|(one, other)| text::shared_bytes(&one, &other) > 0)
    }
}

/// The most tokens sent of each reply of the assistant's, and of each earlier turn.
pub const REPLY_TOKENS: usize = 200;

pub const FRAME_TOKENS: usize = 10;

/// About what an exchange adds to a request. The reply before it is mostly the answer to the one before.
pub fn tokens_of(exchange: &Exchange, batch_tokens: usize) -> usize {
    let answer = exchange.after.as_ref().map_or(0, |after| tokens_in(&after.text).min(REPLY_TOKENS) + FRAME_TOKENS);
    tokens_in(&exchange.turn.text).min(said_tokens(batch_tokens)) + FRAME_TOKENS + answer
}

pub fn said_tokens(batch_tokens: usize) -> usize {
    batch_tokens / 2
}
