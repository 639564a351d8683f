//! Reads the next turns with the judge, and makes claims of what it finds.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use anyhow::Result;

use super::corrections;
use super::second_opinion::JudgedClaim;
use crate::app::App;
use crate::base::error::panicked;
use crate::base::id::Id;
use crate::base::parallel;
use crate::config::Config;
use crate::domain::memory::{Author, Claim, Origin, Source};
use crate::domain::privacy::BLANK;
use crate::domain::turn::{Speaker, Turn};
use crate::language::subject;
use crate::language::text::shared_bytes;
use crate::models::judge::{self, Exchange, Finding};
use crate::redact::Redactor;
use crate::store::{Reader, StoredTurn, TurnRow};

/// How many turns back the judge's context reaches, and how many of the assistant's make up a reply.
const CONTEXT_TURNS: usize = 12;
const REPLY_TURNS: usize = 3;

/// Judges the user's turns among these, which follow one another in the archive. Returns each one's key with its claims.
pub fn of_turns(turns: Vec<StoredTurn>, store: &Reader, app: &App) -> Result<Vec<(Id, Vec<JudgedClaim>)>> {
    let mut conversations: HashMap<String, Vec<Turn>> = HashMap::new();
    // Each prompt's conversation, and its position there.
    let (mut prompts, mut judged) = (Vec::new(), Vec::new());
    for StoredTurn { row, turn } in turns.into_iter().filter(|stored| stored.turn.speaker != Speaker::Tool) {
        if !conversations.contains_key(&turn.session) {
            conversations.insert(turn.session.clone(), turns_before(store, &turn.session, row)?);
        }
        if !turn.manner.counts() {
            judged.extend((turn.speaker == Speaker::User).then_some((turn.key, Vec::new())));
            continue;
        }
        let conversation = conversations.entry(turn.session.clone()).or_default();
        prompts.extend((turn.speaker == Speaker::User).then(|| (turn.session.clone(), conversation.len())));
        conversation.push(turn);
    }

    let (config, redactor) = (&*app.config(), &*app.redactor());
    let found = parallel::map(&prompts, |(session, place)| {
        let (turn, before) = (&conversations[session][*place], &conversations[session][..*place]);
        let before = &before[place.saturating_sub(CONTEXT_TURNS)..];
        let found = panic::catch_unwind(AssertUnwindSafe(|| findings(turn, before, config))).unwrap_or_else(|_| {
            app.health.problem(format!("the turn with key {} was not judged: {}", turn.key, panicked()));
            Vec::new()
        });
        (turn, found)
    });
    for (turn, found) in found {
        let habits = found.iter().filter(|finding| finding.is_habit);
        let habits: Vec<Id> = habits.map(|finding| Claim::id_of(turn.key, &finding.quote)).collect();
        let mut claims: Vec<Claim> =
            found.into_iter().filter_map(|finding| claim(finding, turn, config, redactor)).collect();
        leave_out_reviewed(&mut claims, turn, store)?;
        corrections::put_in_order(&mut claims, &turn.text);
        let drafts = claims.into_iter().map(|claim| JudgedClaim { is_habit: habits.contains(&claim.id), claim });
        judged.push((turn.key, drafts.collect()));
    }
    Ok(judged)
}

/// Drops new claims that overlap one which the user has reviewed, since a newer judge may split the same words
/// differently.
fn leave_out_reviewed(claims: &mut Vec<Claim>, turn: &Turn, store: &Reader) -> Result<()> {
    let mut reviewed = if claims.is_empty() { Vec::new() } else { store.reviewed_claims_of(turn.key)? };
    reviewed.retain(|old| claims.iter().all(|new| new.id != old.id));
    let places: Vec<_> = reviewed.iter().filter_map(|old| old.place_in(&turn.text)).collect();
    let is_reviewed =
        |new: Range<usize>| places.iter().any(|old| 2 * shared_bytes(old, &new) > old.len().min(new.len()));
    claims.retain(|new| places.is_empty() || !new.place_in(&turn.text).is_some_and(is_reviewed));
    Ok(())
}

/// The turns before `row` that the judge gets as context.
pub fn turns_before(store: &Reader, session: &str, row: TurnRow) -> Result<Vec<Turn>> {
    let before = store.conversation_before(session, row, CONTEXT_TURNS as u32)?;
    Ok(before.into_iter().map(|stored| stored.turn).filter(|turn| turn.manner.counts()).collect())
}

pub fn findings(turn: &Turn, before: &[Turn], config: &Config) -> Vec<Finding> {
    let request = before.iter().rposition(|turn| turn.speaker == Speaker::User);
    let reply_start = request.map_or(0, |place| place + 1).max(before.len().saturating_sub(REPLY_TURNS));
    let reply: Vec<&str> = before[reply_start..].iter().map(|turn| &*turn.text).collect();
    let mut found = judge::findings(&Exchange {
        // Replace a blank with a line break, so that the sentences around it stay apart.
        said: &turn.text.replace(BLANK, "\n"),
        manner: turn.manner,
        reply_before: &reply.join("\n\n"),
        request_before: request.map_or("", |place| &before[place].text),
        max_length: config.summary.max_length,
    });
    found.extend(corrections::passed_over(&turn.text, &found, config.summary.max_length));
    found
}

/// `None` if it rests on forgotten words or holds a secret, which a pattern added since can reveal.
pub fn claim(finding: Finding, turn: &Turn, config: &Config, redactor: &Redactor) -> Option<Claim> {
    let text = redactor.redact(&finding.text);
    let quote = (finding.quote != finding.text).then(|| redactor.redact(&finding.quote));
    if text.contains(BLANK) || text.held_a_secret() || quote.as_ref().is_some_and(|quote| quote.held_a_secret()) {
        return None;
    }
    Some(Claim {
        id: Claim::id_of(turn.key, &finding.quote),
        time: turn.time,
        act: finding.act,
        tags: subject::tags(&text, finding.everywhere),
        text,
        quote,
        kind: finding.kind,
        project: (!finding.everywhere).then(|| turn.project.clone()),
        said_in: finding.everywhere.then(|| turn.project.clone()),
        scores: finding.scores,
        confidence: finding.confidence,
        role: turn.role.clone().or_else(|| config.role_of(&turn.project)),
        author: Author::User,
        origin: Origin::Judge,
        source: Some(source_of(turn)),
    })
}

pub fn source_of(turn: &Turn) -> Source {
    Source { session: turn.session.clone(), turn: turn.name.clone(), time: turn.time, key: turn.key }
}
