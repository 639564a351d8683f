//! What the crate offers to other Rust programs.

use std::path::{Path, PathBuf};

use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::config::Paths;
use crate::domain::memory::{Kind, Memory, Reach};
use crate::domain::project::{Project, Scope};
use crate::service::daemon::client::Client;
use crate::service::daemon::naming;
use crate::service::{Brief, Done, Operation, Recall, RecordTurns, Remember, Todos};

/// One conversation's way into the user's memory, in one project and role.
///
/// Calls block. They go through the daemon when it runs, and open the store themselves when it doesn't.
pub struct MemoryClient {
    client: Client,
    /// The project is looked up from this for each call, since a project can be renamed.
    folder: PathBuf,
    role: Option<String>,
    session: String,
}

/// Why a call failed, in words that can be shown to the user.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Error(anyhow::Error);

impl Error {
    /// What sort of thing went wrong, for a program to act on.
    pub fn kind(&self) -> ErrorKind {
        ErrorKind::of(&self.0)
    }
}

impl MemoryClient {
    /// Uses the same data folder as the `memtail` command, the current folder's project, and `$MEMTAIL_ROLE`.
    pub fn new() -> Result<Self, Error> {
        Self::open(None)
    }

    /// As [`MemoryClient::new`], with the data folder that `--home` would name.
    pub fn with_home(data: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(Some(data.as_ref()))
    }

    /// Works in this folder's project or, given `chat:NAME`, in one that has no folder.
    #[must_use]
    pub fn project(self, folder: impl AsRef<Path>) -> Self {
        let name = naming::absolute(&folder.as_ref().to_string_lossy());
        Self { folder: name.map_or_else(|_| folder.as_ref().into(), PathBuf::from), ..self }
    }

    /// Works in a role. What it stores belongs to that role, and it sees no other role's memories.
    #[must_use]
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Continues the conversation with this id. Otherwise each client begins a new one.
    #[must_use]
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { session: session.into(), ..self }
    }

    /// What a model should know before it answers this question, as Markdown. Empty if there is nothing.
    pub fn load(&self, question: &str) -> Result<String, Error> {
        let (session, prompt) = (self.session.clone(), question.into());
        self.call(Brief { session, prompt, scope: self.scope()?, afresh: true, ..Brief::default() })
    }

    /// Stores an exchange, for memories to be distilled from. It is on the disk when this returns.
    pub fn record(&self, question: &str, answer: &str) -> Result<(), Error> {
        let (question, answer, session) = (question.into(), answer.into(), Some(self.session.clone()));
        self.call(RecordTurns { question, answer, session, scope: self.scope()?, ..RecordTurns::default() }).map(drop)
    }

    /// Adds a memory. Its kind is judged from the text, and so is whether it holds beyond this project.
    pub fn remember(&self, text: &str) -> Result<Memory, Error> {
        Ok(self.call(Remember { text: text.into(), scope: self.scope()?, ..Remember::default() })?.memory)
    }

    /// Adds a memory of this kind to this project.
    pub fn remember_as(&self, kind: Kind, text: &str) -> Result<Memory, Error> {
        let (kind, reach) = (Some(kind), Some(Reach::Project(self.locate()?)));
        Ok(self.call(Remember { text: text.into(), scope: self.scope()?, kind, reach, ..Remember::default() })?.memory)
    }

    /// Up to `limit` active memories, the most relevant first. With an empty query, the newest first.
    pub fn recall(&self, query: &str, limit: usize) -> Result<Vec<Memory>, Error> {
        let request = Recall { query: query.into(), scope: self.scope()?, limit: Some(limit), ..Recall::default() };
        Ok(self.call(request)?.into_iter().map(|recalled| recalled.memory).collect())
    }

    /// The open todos, newest first.
    pub fn todos(&self) -> Result<Vec<Memory>, Error> {
        self.call(Todos { scope: self.scope()? })
    }

    /// Closes a todo, and returns it.
    pub fn done(&self, todo: Id) -> Result<Memory, Error> {
        self.call(Done { id: todo.to_string(), ..Done::default() })
    }

    fn open(data: Option<&Path>) -> Result<Self, Error> {
        Ok(Self {
            client: Client::new(Paths::find(data).map_err(Error)?),
            folder: std::env::current_dir().unwrap_or_else(|_| ".".into()),
            role: std::env::var("MEMTAIL_ROLE").ok(),
            session: format!("rust-{}", Id::random()),
        })
    }

    fn locate(&self) -> Result<Project, Error> {
        self.client.locate(&self.folder.to_string_lossy()).map_err(Error)
    }

    fn scope(&self) -> Result<Scope, Error> {
        Ok(Scope::of(Some(self.locate()?), self.role.clone()))
    }

    fn call<Op: Operation>(&self, operation: Op) -> Result<Op::Reply, Error> {
        self.client.call_in(Some(&self.locate()?), operation).map_err(Error)
    }
}
