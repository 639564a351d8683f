//! Conversations, by their digests.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::base::error::ErrorKind;
use crate::domain::memory::Ledger;
use crate::domain::memory::digest::Digest;
use crate::domain::project::Scope;
use crate::pipeline::digest;
use crate::retrieve::context::Conversation;

const MAX_PAGE: u32 = 200;
const MAX_NAMESAKES: u32 = 8;

/// A page of conversations, the latest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListConversations {
    #[serde(flatten)]
    pub scope: Scope,
    /// How many conversations to skip.
    pub skip: u32,
    /// 20 if left out, and at most 200.
    pub limit: Option<u32>,
    /// Keeps what has since been replaced or withdrawn, for a person who reads them as history.
    pub verbatim: bool,
}

impl Operation for ListConversations {
    const NAME: &str = "conversations";
    type Reply = Vec<Conversation>;

    fn run(self, service: &Service) -> Result<Vec<Conversation>> {
        let app = &service.app;
        let scope = app.resolve_scope(self.scope);
        let digests = digest::latest(app, &scope, self.skip, self.limit.unwrap_or(20).min(MAX_PAGE))?;
        let snapshot = app.snapshot()?;
        Ok(digests.into_iter().map(|digest| shown(digest, &snapshot.ledger, &scope, self.verbatim)).collect())
    }
}

/// One conversation's digest, up to its latest turn.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GetConversation {
    /// Its id, or a unique prefix of it.
    pub session: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// As for [`ListConversations`].
    pub verbatim: bool,
}

impl Operation for GetConversation {
    const NAME: &str = "conversation";
    type Reply = Conversation;

    fn run(self, service: &Service) -> Result<Conversation> {
        let app = &service.app;
        let scope = app.resolve_scope(self.scope);
        let id = self.session.trim();
        let mut sessions = app.store.read(|store| store.sessions_starting(id, MAX_NAMESAKES))?;
        if id.is_empty() || sessions.iter().any(|session| session == id) {
            sessions = vec![id.to_owned()];
        }
        let mut found = Vec::new();
        for session in sessions {
            let digest = digest::current(app, &session)?;
            found.extend(digest.filter(|digest| scope.sees(Some(&digest.project), digest.role.as_deref())));
        }
        ensure!(found.len() < 2, "more than one conversation's id starts with {id:?}; give more of it");
        let digest =
            found.pop().ok_or_else(|| ErrorKind::NotFound.error(format!("there is no conversation {id:?} here")))?;
        Ok(shown(digest, &app.snapshot()?.ledger, &scope, self.verbatim))
    }
}

pub(super) fn shown(digest: Digest, ledger: &Ledger, scope: &Scope, verbatim: bool) -> Conversation {
    let make = if verbatim { Conversation::verbatim } else { Conversation::new };
    make(digest, ledger, scope.role.as_deref())
}
