//! Storing an exchange that a program hands over, as capture stores one from a transcript.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::clock;
use crate::base::id::Id;
use crate::domain::project::{Project, Scope};
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::pipeline::formats::Message;
use crate::pipeline::gate::Gate;

/// The client of recorded turns, and the source whose project they join if they name none.
pub const API_CLIENT: &str = Turn::API_CLIENT;
const MAX_NAME: usize = 512;

/// Returns once the exchange is on the disk. The daemon distils it afterwards.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordTurns {
    pub question: String,
    pub answer: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// The conversation that it continues. Without one it begins a new one.
    pub session: Option<String>,
    /// Makes it safe to send again: the same exchange under the same id is stored once.
    pub id: Option<String>,
    /// The question is a program's words, not a person's, so no memory comes of it.
    pub scripted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub session: String,
    /// How many turns were stored: none for a repeat, or for what is private, paused or excluded.
    pub turns: u64,
}

impl Operation for RecordTurns {
    const NAME: &str = "record";
    const WRITES: bool = true;
    type Reply = Recorded;

    fn run(mut self, service: &Service) -> Result<Recorded> {
        let app = &service.app;
        ensure!(
            !self.question.trim().is_empty() || !self.answer.trim().is_empty(),
            "give a question, an answer or both"
        );
        for name in [&self.session, &self.id, &self.scope.role].into_iter().flatten() {
            ensure!(name.len() <= MAX_NAME, "a session, id or role can't be over {MAX_NAME} bytes");
            ensure!(!app.redactor().redact(name).held_a_secret(), "a session, id or role can't hold a secret");
        }
        self.scope.project.get_or_insert_with(|| Project::of_source(API_CLIENT));
        self.scope = app.resolve_scope(self.scope);
        let role = self.scope.role.clone();
        let (session, messages) = self.into_messages(clock::now());
        let admitted = Gate::new(app)?.admit_all(messages, Vec::new())?;
        let turns = app.store.write_durably(|store| {
            // A role belongs to a whole conversation, so this exchange would show in the wrong one.
            if let Some(earlier) = store.conversation_after(&session, 0, 1)?.pop() {
                let lower = |role: &Option<String>| role.as_deref().map(str::to_lowercase);
                ensure!(
                    role.is_none() || earlier.turn.role.is_none() || lower(&role) == lower(&earlier.turn.role),
                    "the session {session:?} is held in another role; give each role its own sessions"
                );
            }
            admitted.store(store)
        })?;
        if let Err(error) = service.distil_unless_daemon() {
            tracing::warn!("the exchange is stored, and is distilled when memtail next runs: {error:#}");
        }
        Ok(Recorded { session, turns })
    }
}

impl RecordTurns {
    fn into_messages(self, now: Timestamp) -> (String, Vec<Message>) {
        let Self { question, answer, scope: Scope { project, role, .. }, session, id, scripted } = self;
        let place = project.map(|project| project.to_string()).unwrap_or_default();
        // The text is part of the key, so a caller that numbers each conversation's exchanges from 1 loses none.
        let exchange = id.as_deref().filter(|id| !id.is_empty()).map_or_else(Id::random, |id| {
            Id::of([API_CLIENT, &place, role.as_deref().unwrap_or_default(), id, &question, &answer])
        });
        let session =
            session.filter(|session| !session.is_empty()).unwrap_or_else(|| format!("{API_CLIENT}-{exchange}"));
        let message = |(speaker, text, time): (Speaker, String, Timestamp)| Message {
            key: Id::of([&exchange.to_string(), speaker.name()]),
            name: format!("{}-{speaker}", id.clone().unwrap_or_else(|| exchange.to_string())),
            session: session.clone(),
            place: place.clone().into(),
            client: API_CLIENT.to_owned(),
            speaker,
            manner: if scripted && speaker == Speaker::User { InputMode::Scripted } else { InputMode::Typed },
            role: role.clone(),
            time,
            period: None,
            text,
        };
        let asked = now - SignedDuration::from_millis(1);
        let messages = [(Speaker::User, question, asked), (Speaker::Assistant, answer, now)].map(message).into();
        (session, messages)
    }
}
