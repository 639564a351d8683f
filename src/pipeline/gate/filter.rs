//! Applies the tombstones and the secret patterns to records that were stored before them.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use crate::app::App;
use crate::domain::memory::digest::Outline;
use crate::domain::memory::told::Injection;
use crate::domain::memory::{Action, Change, Claim, Origin, Patch};
use crate::domain::privacy::{Approvals, Tombstones};
use crate::domain::turn::Turn;
use crate::redact::{Redacted, Redactor};
use crate::store::backup::Record;

/// Decides how much of each stored record may stay.
pub struct ErasureFilter {
    pub tombstones: Arc<Tombstones>,
    /// `None` when all stored text has already been redacted with the current patterns.
    pub redactor: Option<Arc<Redactor>>,
}

impl ErasureFilter {
    pub fn new(app: &App) -> Result<Self> {
        Ok(Self { tombstones: app.store.tombstones()?, redactor: Some(app.redactor()) })
    }

    pub fn record(&self, record: Record) -> Option<Record> {
        match record {
            Record::Turn(turn) => self.turn(turn).map(Record::Turn),
            Record::Title { session, title } => {
                self.title(&session, &title).map(|title| Record::Title { session, title })
            }
            Record::Claim(mut claim) => {
                // Without the turn, there is no telling whether the quote overlaps a blanked sentence, so drop it.
                let is_blanked = claim.source.as_ref().is_some_and(|source| self.tombstones.names_turn(source.key));
                claim.quote.take_if(|_| is_blanked);
                self.claim(claim).map(Record::Claim)
            }
            Record::Action(action) => self.action(action).map(Record::Action),
            Record::Reflection(ref reflection) => {
                (!self.tombstones.claims().contains(&reflection.id)).then_some(record)
            }
            Record::Outline(outline) => self.keeps_outline(&outline).then_some(Record::Outline(outline)),
            Record::Approvals(mut approvals) => {
                self.approvals(&mut approvals);
                Some(Record::Approvals(approvals))
            }
            Record::Redated { .. } | Record::Registry(_) | Record::Boundaries(_) | Record::Tombstone(_) => Some(record),
        }
    }

    pub fn turn(&self, turn: Turn) -> Option<Turn> {
        self.tombstones.blank(turn).map(|turn| Turn { text: self.redact(&turn.text), ..turn })
    }

    pub fn keeps_outline(&self, outline: &Outline) -> bool {
        // Any line may be from the conversation's start, so a topic counts whenever it was forgotten.
        let (project, claims) = (Some(&outline.project), self.tombstones.claims());
        let stays =
            |line: &Redacted| !self.tombstones.mention(line, project, Timestamp::MIN) && self.redact(line) == *line;
        !self.tombstones.is_purged(project, outline.until)
            && outline.summary.lines().all(stays)
            && !outline.shown.iter().any(|memory| claims.contains(memory))
    }

    pub fn title(&self, session: &str, title: &Redacted) -> Option<Redacted> {
        (!self.tombstones.covers_title(session, title)).then(|| self.redact(title))
    }

    pub fn keeps(&self, injection: &Injection) -> bool {
        let Injection { prompt, project, time, .. } = injection;
        !self.tombstones.covers_text(prompt, project.as_ref(), *time) && self.redact(prompt) == *prompt
    }

    pub fn keeps_printed(&self, injection: &Injection) -> bool {
        let Injection { text, notice, project, time, .. } = injection;
        let stays =
            |text: &Redacted| !self.tombstones.mention(text, project.as_ref(), *time) && self.redact(text) == *text;
        text.iter().chain(notice).all(stays) && !injection.quoted().any(|it| self.tombstones.claims().contains(&it))
    }

    /// A claim that was found in a turn is dropped if it holds a secret. One that the user added only has it masked.
    pub fn claim(&self, claim: Claim) -> Option<Claim> {
        let (text, quote) = (self.redact(&claim.text), claim.quote.as_ref().map(|quote| self.redact(quote)));
        let goes = self.tombstones.covers(&claim) || (text != claim.text && self.gives_secret_away(&claim));
        let tags = claim.tags.iter().filter(|tag| self.keeps_tag(tag)).cloned().collect();
        (!goes).then_some(Claim { text, quote, tags, ..claim })
    }

    /// Whether a claim that was found in a turn holds a secret.
    pub fn gives_secret_away(&self, claim: &Claim) -> bool {
        matches!(claim.origin, Origin::Judge | Origin::Model) && self.redact(&claim.text) != claim.text
    }

    /// Drops the approvals of forgotten memories, since each holds a hash of the text.
    pub fn approvals(&self, approvals: &mut Approvals) {
        approvals.retain(|memory| !self.tombstones.claims().contains(memory));
    }

    pub fn action(&self, mut action: Action) -> Option<Action> {
        if let Change::Edit { patch: Patch { tags: Some(tags), .. }, .. } = &mut action.change {
            tags.retain(|tag| self.keeps_tag(tag));
        }
        (!self.tombstones.covers_action(&action)).then_some(action)
    }

    /// Tags are stored in lower case, so the upper-case form is checked for secrets too.
    fn keeps_tag(&self, tag: &str) -> bool {
        let holds_a_secret =
            |redactor: &Redactor| [tag, &tag.to_uppercase()].iter().any(|tag| redactor.redact(tag).held_a_secret());
        !self.redactor.as_deref().is_some_and(holds_a_secret)
    }

    fn redact(&self, text: &Redacted) -> Redacted {
        self.redactor.as_ref().map_or_else(|| text.clone(), |redactor| redactor.redact(text))
    }
}
