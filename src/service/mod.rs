//! The operations. Each is written once, as a request type with a reply type, and the command line, socket,
//! hook, MCP server and HTTP server are thin adapters around them.

mod backup;
mod boundaries;
mod browse;
mod changes;
mod chat;
mod context;
mod conversations;
pub mod daemon;
mod forget;
mod history;
mod import;
mod injections;
mod instructions;
mod llm;
mod log;
mod memories;
mod notes;
mod notice;
mod overview;
mod projects;
mod record;
mod reflect;
mod review;
mod search;
mod stages;
mod status;
mod sync;
mod turns;

use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub use self::backup::*;
pub use self::boundaries::*;
pub use self::browse::*;
pub use self::changes::*;
pub use self::chat::*;
pub use self::context::*;
pub use self::conversations::*;
pub use self::forget::*;
pub use self::history::*;
pub use self::import::*;
pub use self::injections::*;
pub use self::instructions::*;
pub use self::llm::*;
pub use self::log::*;
pub use self::memories::*;
pub use self::notes::*;
pub use self::overview::*;
pub use self::projects::*;
pub use self::record::*;
pub use self::reflect::*;
pub use self::review::*;
pub use self::search::*;
pub use self::stages::{CatchUp, Stages};
pub use self::status::*;
pub use self::sync::*;
pub use self::turns::*;
use crate::app::App;
use crate::config::Paths;
use crate::pipeline::instructions::InstructionFiles;

pub struct Service {
    pub app: App,
    pub stages: Stages,
    pub instructions: InstructionFiles,
    /// False in a command that opened the store itself.
    pub is_daemon: bool,
}

pub trait Operation: Serialize + DeserializeOwned + Send + 'static {
    /// Its name on the socket.
    const NAME: &str;
    /// Whether it needs the writer's lock when no daemon runs.
    const WRITES: bool = false;
    type Reply: Serialize + DeserializeOwned + Send;

    fn run(self, service: &Service) -> Result<Self::Reply>;
}

macro_rules! operations {
    ($($operation:ty),+ $(,)?) => {
        impl Service {
            /// Runs the operation that a request names.
            pub fn dispatch(&self, name: &str, arguments: &str) -> Result<Box<RawValue>> {
                $(if name == <$operation>::NAME {
                    return self.run_json::<$operation>(arguments);
                })+
                let names = [$(<$operation>::NAME),+].join(", ");
                bail!("there is no operation {name:?}; if memtail was upgraded, restart the daemon. It has: {names}")
            }
        }
    };
}

operations! {
    AddSpending,
    AnswerPrompt,
    AnswerReview,
    ApproveSharing,
    Backup,
    Brief,
    Browse,
    CatchUp,
    CheckLanguageModel,
    Context,
    DiscardReflections,
    Done,
    Edit,
    ExplainFailure,
    ExportInstructions,
    ExportTurns,
    FindReflectCommand,
    Forget,
    GetConversation,
    GetHealth,
    GetNotes,
    GetOverview,
    GetStatus,
    Import,
    ImportInstructions,
    List,
    ListConflicts,
    ListConversations,
    ListHistories,
    ListInjections,
    ListProjects,
    ListQuestions,
    ListReflections,
    ListRemotes,
    ListUnshared,
    Locate,
    MoveProject,
    NextPacket,
    PlanReflection,
    Log,
    Poll,
    ReadAround,
    ReadConversation,
    Rebuild,
    Recall,
    RecordTurns,
    Remember,
    RemindToReflect,
    RemoveRemote,
    Restore,

    Search,
    SendHistory,
    SetBoundary,
    SetProjectEnded,
    SettleConflict,
    SubmitReply,
    SyncRemote,
    Timeline,
    Todos,
    UndoReflection,
    UndoReview,
    Why,
    WithholdMemories,
}

impl Service {
    pub fn open(paths: Paths) -> Result<Self> {
        Ok(Self {
            app: App::open(paths)?,
            stages: Stages::default(),
            instructions: InstructionFiles::default(),
            is_daemon: false,
        })
    }

    fn run_json<Request: Operation>(&self, arguments: &str) -> Result<Box<RawValue>> {
        let request: Request =
            serde_json::from_str(arguments).with_context(|| format!("wrong arguments for {}", Request::NAME))?;
        Ok(serde_json::value::to_raw_value(&request.run(self)?)?)
    }
}
