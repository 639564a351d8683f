//! Turns the replies that answer a prompt into dated excerpts.

use std::fs;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::answers::{self, Answer, WeighedTerm};
use super::inquiry::{Inquiry, InquiryKind};
use super::{Lookup, passage};
use crate::base::pattern::Pattern;
use crate::domain::memory::digest::Digest;
use crate::domain::turn::{Speaker, Turn};
use crate::domain::vector::Vector;
use crate::domain::work;
use crate::language::text;
use crate::pipeline::digest;
use crate::retrieve::context::PastAnswer;
use crate::store::StoredTurn;

/// The room for the best excerpt and for the second, in bytes.
const ROOM: [usize; 2] = [950, 750];
const OUTCOME_ROOM: usize = 160;
/// The second excerpt is told if its score is at least this share of the best.
const SHARE_OF_BEST: f32 = 0.75;
/// How many turns after an answer are read to learn what came of it.
const FOLLOWING_TURNS: u32 = 16;
/// File changes this soon after a conversation's last record are its own: the client's last writes, or a formatter.
const LAST_WRITES_WINDOW: SignedDuration = SignedDuration::from_mins(2);
const MAX_CHANGED: usize = 3;

/// How a prompt starts that says a fix didn't help.
static NO_BETTER: Pattern = Pattern::new(&[
    r"^[^.?]{0,30}\b(?:still|same (?:error|issue|problem)|(?:did|does) ?n[o']t (?:work|help|fix))\b",
    "^[^，。]{0,8}(?:还是|依然|仍然|依旧)(?:不|没|无法|报|有|一样)|^没有?解决",
]);

impl Lookup<'_> {
    /// `recent` are the project's latest conversations, whose edits may have outdated an answer.
    pub(super) fn past_answers(
        &self,
        inquiry: &Inquiry,
        meaning: impl FnOnce() -> Option<Vector>,
        is_first_prompt: bool,
        recent: &[Digest],
    ) -> Result<Vec<PastAnswer>> {
        let terms = answers::weigh(inquiry, self.project, self.store)?;
        let model = self.store.vector_model()?;
        let meaning = || meaning().filter(|vector| vector.model() == model);
        let found = answers::find(&terms, meaning, self.own_session, |turn| self.may_tell(turn), self.store)?;
        let needed = answers::needed_score(inquiry.kind, is_first_prompt);
        let Some(best) = found.first().map(|best| best.score).filter(|&best| best >= needed) else {
            return Ok(Vec::new());
        };
        let mut told: Vec<PastAnswer> = Vec::new();
        for answer in found.into_iter().take_while(|answer| answer.score >= SHARE_OF_BEST * best) {
            let Some(&room) = ROOM.get(told.len()) else { break };
            let excerpt = self.excerpt(answer, inquiry.kind, &terms, room, recent)?;
            if !excerpt.text.is_empty()
                && told.iter().all(|known| known.key != excerpt.key && known.text != excerpt.text)
            {
                told.push(excerpt);
            }
        }
        Ok(told)
    }

    fn excerpt(
        &self,
        answer: Answer,
        kind: InquiryKind,
        terms: &[WeighedTerm],
        room: usize,
        recent: &[Digest],
    ) -> Result<PastAnswer> {
        let (reply, outcome) = self.final_reply_and_outcome(answer.reply, kind)?;
        let (words, outcome) = (self.words(&reply), outcome.map(|outcome| self.words(&outcome)).unwrap_or_default());
        let then = passage::of(&outcome, &[], OUTCOME_ROOM);
        let mut text = passage::of(&words, terms, room);
        if !then.is_empty() && !text.is_empty() {
            text = format!("{text} → {}", text::excerpt(&then, OUTCOME_ROOM));
        }
        Ok(PastAnswer {
            changed: self.changed_since(&reply, &[&words, &outcome], recent)?,
            asked: answer.prompt.map(|prompt| self.words(&prompt.turn).to_string()).unwrap_or_default(),
            // Taking markup out can put a secret next to the word that gives it away.
            text: self.app.redactor().redact(&text).to_string(),
            key: reply.key,
            session: reply.session,
            time: reply.time,
        })
    }

    /// The final version of a reply, and the report that closed its work. A diagnosis often comes before the fix, and a
    /// first fix often fails.
    fn final_reply_and_outcome(&self, reply: StoredTurn, kind: InquiryKind) -> Result<(Turn, Option<Turn>)> {
        let following = self.store.conversation_after(&reply.turn.session, reply.row, FOLLOWING_TURNS)?;
        let (mut reply, mut outcome, mut is_refuted) = (reply.turn, None, false);
        for StoredTurn { turn, .. } in following.into_iter().filter(|stored| self.may_tell(&stored.turn)) {
            match turn.speaker {
                Speaker::User
                    if kind == InquiryKind::Trouble
                        && NO_BETTER.is_match(&text::fold(text::ends(&turn.text, 300).trim())) =>
                {
                    is_refuted = true;
                }
                Speaker::User => break,
                _ if digest::is_no_answer(&turn.text) => {}
                _ if is_refuted => (reply, outcome) = (turn, None),
                _ => outcome = Some(turn),
            }
        }
        Ok((reply, outcome))
    }

    /// The files that these texts name, and that were changed after their conversation had ended.
    fn changed_since(&self, reply: &Turn, texts: &[&str], recent: &[Digest]) -> Result<Vec<String>> {
        let own = self.store.digest(&reply.session)?;
        let ended = own.as_ref().map_or(reply.time, |digest| digest.ended);
        let is_same = |path: &str, name: &str| Path::new(path).ends_with(name);
        let mut changed = Vec::new();
        for name in digest::files_named(texts) {
            let name = reply.project.folder().and_then(|top| work::relative(&name, top.to_str()?)).unwrap_or(&name);
            let edited = own.iter().flat_map(|digest| &digest.work.files).find(|path| is_same(path, name));
            let mut later = recent.iter().filter(|digest| digest.ended > ended).flat_map(|digest| &digest.work.files);
            let on_disk = self.folder.map(|top| top.join(edited.map_or(name, String::as_str)));
            let has_changed = on_disk.is_some_and(|file| match fs::metadata(&file).and_then(|file| file.modified()) {
                Ok(modified) => {
                    Timestamp::try_from(modified).is_ok_and(|time| time.duration_since(ended) > LAST_WRITES_WINDOW)
                }
                Err(_) => edited.is_some_and(|path| path.contains('/')) && file.parent().is_some_and(Path::is_dir),
            });
            if has_changed || later.any(|path| is_same(path, name)) {
                changed.push(name.to_owned());
            }
        }
        changed.truncate(MAX_CHANGED);
        Ok(changed)
    }
}
