//! What a request to remember or forget will do once its turn is read, so that the conversation can be told at once.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::claims;
use super::reconcile::{ParsedClaim, relate};
use crate::app::App;
use crate::app::snapshot::Snapshot;
use crate::domain::memory::{Act, Claim, Ledger, Memory, Origin, Records, Scores};
use crate::domain::project::Scope;
use crate::domain::turn::Turn;
use crate::domain::vector::Vector;
use crate::language::text;
use crate::models::judge::orders;
use crate::store::TurnRow;

/// A client may write a prompt to its transcript before it runs its hooks.
const JUST_READ: SignedDuration = SignedDuration::from_secs(10);
const MAX_JUST_READ: u32 = 64;

/// The requests in a text, by slash command or in words such as "forget what I said about…", each with its object.
pub fn explicit_requests(said: &str) -> Vec<(Act, &str)> {
    orders::in_turn(said, &text::sentences(said)).into_iter().map(|order| (order.act, &said[order.about])).collect()
}

pub fn asks_to_remember(said: &str) -> bool {
    explicit_requests(said).iter().any(|&(act, _)| act == Act::State)
}

/// Whether it asks to have something kept that only the assistant's reply spells out: "remember that fix".
pub fn points_to_reply(said: &str) -> bool {
    orders::in_turn(said, &text::sentences(said)).iter().any(|order| order.points_to_reply)
}

/// The claims that a turn makes on request, leaving out what the judge finds in it besides.
pub fn requested_claims(turn: &Turn, app: &App) -> Result<Vec<Claim>> {
    let mut before = app.store.read(|store| claims::turns_before(store, &turn.session, TurnRow::MAX))?;
    // The prompt itself may have been read already.
    before.pop_if(|last| last.text == turn.text);
    let (config, redactor) = (app.config(), app.redactor());
    let mut found = claims::findings(turn, &before, &config);
    let requests = explicit_requests(&turn.text);
    found.retain(|finding| requests.contains(&(finding.act, &finding.quote)));
    Ok(found.into_iter().filter_map(|finding| claims::claim(finding, turn, &config, &redactor)).collect())
}

/// The memories that a retraction would close, by the same rules as for a stored claim.
pub fn retired_by<'a>(
    retraction: &Claim,
    vector: Option<Vector>,
    scope: &Scope,
    snapshot: &'a Snapshot,
    app: &App,
) -> Result<Vec<&'a Memory>> {
    let closed_by = |claim: &Claim, ledger: &Ledger| -> Vec<&Memory> {
        let closed = ledger.outcome(claim.id).into_iter().flat_map(|outcome| &outcome.closed);
        closed.filter_map(|&(id, _)| snapshot.ledger.memory(id)).collect()
    };
    let session = |claim: &Claim| claim.source.as_ref().map(|source| source.session.clone());
    let is_the_same = |known: &&Claim| {
        retraction.time.duration_since(known.time) < JUST_READ
            && (known.act, &known.text, session(known)) == (Act::Retract, &retraction.text, session(retraction))
    };
    if let Some(known) = app.store.read(|store| store.latest_claims(MAX_JUST_READ))?.iter().find(is_the_same) {
        let closed = closed_by(known, &snapshot.ledger);
        if !closed.is_empty() {
            return Ok(closed);
        }
    }

    let later = ParsedClaim::new(retraction, scope.project.clone(), vector);
    let mut rehearsal = Records { claims: vec![retraction.clone()], ..Records::default() };
    for entry in snapshot.ledger.entries(scope).filter(|entry| entry.memory.state.is_open()) {
        let claim = as_claim(&entry.memory, retraction);
        if let Some(link) = relate(&ParsedClaim::new(&claim, claim.project.clone(), entry.vector.clone()), &later) {
            rehearsal.claims.push(claim);
            rehearsal.links.push(link);
        }
    }
    Ok(closed_by(retraction, &Ledger::play(&rehearsal, app.config().policy(), Timestamp::now())))
}

/// A memory as if it had been said once, the way it stands now.
fn as_claim(memory: &Memory, blank: &Claim) -> Claim {
    Claim {
        id: memory.id,
        time: memory.last_seen,
        act: Act::State,
        text: memory.text.clone(),
        kind: memory.kind,
        project: memory.project.clone(),
        role: memory.role.clone(),
        source: memory.sources.last().cloned(),
        origin: Origin::Direct,
        scores: Scores::FULL,
        confidence: 1.0,
        ..blank.clone()
    }
}
