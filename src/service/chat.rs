//! Answering a prompt that may ask to remember, recall or forget.
//!
//! Nothing here changes a memory. The request takes effect when its turn is read from the transcript, as any other
//! statement does, so it counts once, works in clients that have no hook, and survives a rebuild.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::notice::add_notice;
use super::{Brief, ONLY_NEAR, Operation, ReadAround, Recall, Recalled, Search, Service};
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::memory::told::{Candidate, Explanation, InjectionCause, Reason};
use crate::domain::memory::{Act, Claim, Memory};
use crate::domain::project::{Project, Scope};
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::language::text::{self, BLOCK_END, BLOCK_START};
use crate::models::judge::orders;
use crate::pipeline::distil::preview;
use crate::pipeline::gate::Gate;
use crate::retrieve::context::escape_for_context;
use crate::retrieve::search::Hit;

/// A longer prompt is mostly a paste. A request in it still counts, but gets no answer.
const MAX_PLAIN_REQUEST: usize = 4000;

const MAX_LISTED: usize = 8;
const MAX_TURNS: usize = 3;
const MAX_NEAR: usize = 3;
/// How many turns after a hit are read for its answer, and how many characters of that are given.
const MAX_REPLIES: u32 = 12;
const MAX_ANSWER: usize = 400;

/// Clients cut a hook's output a little above this.
const MAX_BYTES: usize = 9000;

/// The context for a prompt: its [`Brief`], and the answer to any request in it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AnswerPrompt {
    #[serde(flatten)]
    pub brief: Brief,
    /// Whether the caller can show the user a line.
    pub with_notice: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PromptReply {
    Text(String),
    /// Only for a caller that can show the line, and only if there is one.
    WithNotice {
        text: String,
        notice: String,
    },
}

impl Operation for AnswerPrompt {
    const NAME: &str = "answer_prompt";
    type Reply = PromptReply;

    fn run(self, service: &Service) -> Result<PromptReply> {
        let Self { brief, with_notice } = self;
        let _budget = brief.endpoint_budget();
        let prompt = text::without_injected(&brief.prompt).trim().to_owned();
        let scope = service.app.resolve_scope(brief.scope.clone());
        let mut chat = Chat { service, session: brief.session.clone(), scope, quoted: Explanation::default() };
        // A command is not about the work, so the opening block waits for the first real prompt.
        let to_command = || brief.blank_answer(&service.app, InjectionCause::Command);
        let (lines, mut answer) = match orders::command(&prompt).map(|(name, rest)| (name, prompt[rest..].trim())) {
            Some(("recall", query)) => (chat.recall(query)?, to_command()?),
            Some((name @ ("remember" | "forget"), "")) => {
                (vec![format!("Nothing was changed: say what to {name} after the command.")], to_command()?)
            }
            Some(("remember" | "forget", _)) => (chat.foresee(&prompt, true)?, to_command()?),
            _ if prompt.len() > MAX_PLAIN_REQUEST || preview::explicit_requests(&prompt).is_empty() => {
                (Vec::new(), brief.answer(service)?)
            }
            _ => (chat.foresee(&prompt, false)?, brief.answer(service)?),
        };
        if with_notice && service.app.config().hook.notice {
            add_notice(&mut answer, service)?;
        }
        let mut room = MAX_BYTES.saturating_sub(answer.text.len());
        let fitting = lines.iter().map(|line| escape_for_context(line) + "\n").take_while(|line| {
            room = room.saturating_sub(line.len());
            room > 0
        });
        let body: String = fitting.collect();
        if !body.is_empty() {
            let block = format!("{BLOCK_START}\n{body}{BLOCK_END}\n");
            answer.explanation.candidates.extend(chat.quoted.candidates);
            answer.explanation.conversations.extend(chat.quoted.conversations);
            answer.explanation.tokens += text::tokens_in(&block);
            answer.text += &block;
        }
        let (notice, text) = (answer.notice.clone(), answer.give(service)?);
        Ok(match notice {
            Some(notice) => PromptReply::WithNotice { text, notice },
            None => PromptReply::Text(text),
        })
    }
}

struct Chat<'a> {
    service: &'a Service,
    session: String,
    scope: Scope,
    /// The memories and conversations that the answer draws on.
    quoted: Explanation,
}

impl Chat<'_> {
    fn recall(&mut self, query: &str) -> Result<Vec<String>> {
        let query = self.service.app.redactor().redact(&text::excerpt(&text::without_private(query), 1000));
        let (near, matches): (Vec<_>, Vec<_>) = self.nearest(&query, MAX_LISTED)?.into_iter().partition(|it| it.near);
        let mut lines = vec![match (matches.is_empty(), query.is_empty()) {
            (true, _) => "memtail has no memory of that here.".to_owned(),
            (false, true) => "memtail's latest memories here, with their ids:".to_owned(),
            (false, false) => "memtail's memories of that, the nearest first, with their ids:".to_owned(),
        }];
        lines.extend(matches.iter().map(|found| self.listed(&found.memory)));
        let mut only_near: Vec<String> = near.iter().take(MAX_NEAR).map(|found| self.listed(&found.memory)).collect();
        // Old turns may say what has since been replaced, so they are searched only if no memory matches.
        if matches.is_empty() && !query.is_empty() {
            let search = Search { query: query.to_string(), scope: self.scope.clone(), ..Search::default() };
            let mut hits = search.run(self.service)?;
            hits.retain(|hit| hit.turn.session != self.session && orders::command(&hit.turn.text).is_none());
            let (near, matches): (Vec<_>, Vec<_>) = hits.iter().partition(|hit| hit.near);
            lines.push(match matches.is_empty() {
                true => "Nothing in earlier conversations matches either.".into(),
                false => "From earlier conversations, which may be out of date (read_around takes the key):".into(),
            });
            for hit in matches.iter().take(MAX_TURNS) {
                lines.push(self.with_answer(hit)?);
            }
            only_near.extend(near.iter().take(MAX_NEAR).filter(|_| matches.is_empty()).map(|hit| self.cited(hit)));
        }
        lines.extend(only_near.first().map(|_| ONLY_NEAR.to_owned()));
        Ok([lines, only_near].concat())
    }

    /// A hit with the reply that follows it: a prompt or a failed command holds the error, and the reply holds the
    /// cause.
    fn with_answer(&mut self, hit: &Hit) -> Result<String> {
        let around =
            ReadAround { key: hit.turn.key, scope: self.scope.clone(), before: Some(0), after: Some(MAX_REPLIES) };
        let after = if hit.turn.speaker == Speaker::Assistant { Vec::new() } else { around.run(self.service)? };
        let replies = after.iter().skip(1).take_while(|turn| turn.speaker != Speaker::User);
        let answer = replies.filter(|turn| turn.speaker == Speaker::Assistant).last();
        Ok(self.cited(hit)
            + &answer.map(|turn| format!(" → {}", text::excerpt(&turn.text, MAX_ANSWER))).unwrap_or_default())
    }

    fn foresee(&mut self, prompt: &str, is_command: bool) -> Result<Vec<String>> {
        let app = &self.service.app;
        let project = self.scope.project.clone().unwrap_or_else(|| Project::of_source("unknown"));
        let gate = Gate::new(app)?;
        if let Err(refusal) = gate.check(Some(&project), clock::now()) {
            return Ok(vec![format!(
                "memtail won't act on this request: {refusal}. In a terminal, `memtail forget` still works."
            )]);
        }
        let turn = Turn {
            key: Id::random(),
            name: String::new(),
            session: self.session.clone(),
            role: self.scope.role.clone(),
            project,
            client: String::new(),
            speaker: Speaker::User,
            manner: InputMode::Typed,
            time: clock::now(),
            text: gate.preview(&self.session, prompt)?,
        };
        let claims = preview::requested_claims(&turn, app)?;
        if claims.is_empty() {
            let why = match turn.text.held_a_secret() {
                true => Some("it holds what looks like a secret, and memtail stores none"),
                false if preview::points_to_reply(&turn.text) => Some(
                    "it can't tell which part of the conversation is meant. Save that in a sentence or two with \
                          memtail's remember tool, or ask the user to say it in full",
                ),
                false => is_command.then_some("nothing in it can be kept, as when it is marked <private>"),
            };
            return Ok(why.map(|why| format!("memtail won't act on this request: {why}.")).into_iter().collect());
        }

        let mut lines = Vec::new();
        if !self.service.is_daemon {
            lines.push("memtail's daemon is not running, so what follows happens only after `memtail start`.".into());
        }
        for claim in &claims {
            match claim.act {
                Act::Retract => lines.extend(self.retraction(claim, is_command)?),
                _ => lines.push(format!(
                    "memtail keeps this {}, as the user's own words, so no tool has to save it: “{}”",
                    if claim.project.is_some() { "for this project" } else { "for every project" },
                    claim.text
                )),
            }
        }
        Ok(lines)
    }

    fn retraction(&mut self, claim: &Claim, is_command: bool) -> Result<Vec<String>> {
        let app = &self.service.app;
        let embedder = Gate::new(app)?.embedder(self.scope.project.as_ref());
        let vector = embedder.and_then(|embedder| match embedder.is_remote() {
            // Embed it as a query, which has a short timeout on an endpoint, since the hook has a deadline.
            true => embedder.query(&claim.text).ok(),
            false => embedder.passages(&[&claim.text]).ok()?.pop(),
        });
        let snapshot = app.snapshot()?;
        let retired = preview::retired_by(claim, vector, &self.scope, &snapshot, app)?;
        let erasing = "To erase for good, archive and backups included, the user can run `memtail forget ID` or \
                       `memtail forget --all-about TEXT` in a terminal.";
        if !retired.is_empty() {
            let mut lines = vec![format!(
                "Tell the user that memtail retires what is listed below ({}), so later conversations won't hear it. \
                     `memtail edit ID --state active` brings one back. {erasing}",
                retired.len()
            )];
            lines.extend(retired.into_iter().take(MAX_LISTED).map(|memory| self.listed(memory)));
            return Ok(lines);
        }
        let nearest = self.nearest(&claim.text, 3)?;
        // "Forget what I said about the indentation" is mostly about the conversation itself.
        if nearest.is_empty() && !is_command {
            return Ok(Vec::new());
        }
        let mut lines = vec![format!("No memory clearly matches, so memtail retires none. {erasing}")];
        lines.extend(
            nearest.first().map(|_| "If the user means one of these, memtail's retire tool takes its id:".into()),
        );
        lines.extend(nearest.iter().map(|found| self.listed(&found.memory)));
        Ok(lines)
    }

    fn nearest(&self, query: &str, most: usize) -> Result<Vec<Recalled>> {
        let recall =
            Recall { scope: self.scope.clone(), query: query.to_owned(), limit: Some(most), ..Recall::default() };
        recall.run(self.service)
    }

    fn listed(&mut self, memory: &Memory) -> String {
        self.quoted.candidates.push(Candidate::unranked(memory.id, Reason::Requested));
        format!("- {}", memory.headline())
    }

    fn cited(&mut self, Hit { excerpt, turn, .. }: &Hit) -> String {
        if !self.quoted.conversations.contains(&turn.session) {
            self.quoted.conversations.push(turn.session.clone());
        }
        format!("- {} ({}, {}, key {})", excerpt.excerpt, turn.speaker, text::day(turn.time), turn.key)
    }
}
