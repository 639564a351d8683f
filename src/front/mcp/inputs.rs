//! The tools' arguments. A field's doc comment is its description for the model.

use rmcp::schemars;
use serde::Deserialize;

pub const DEFAULT_RESULTS: usize = 8;
const MAX_RESULTS: usize = 50;

#[derive(Deserialize, schemars::JsonSchema)]
pub struct RecallInput {
    /// What to look for, in any words. Leave it out for the latest memories.
    #[serde(default)]
    pub query: String,
    /// Also give memories that were replaced or retired, and where each was said.
    #[serde(default)]
    pub detail: bool,
    #[serde(flatten)]
    pub breadth: Breadth,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct SearchInput {
    /// Words, a "quoted phrase" or a question, in English or Chinese.
    pub query: String,
    /// The first day to include, such as 2026-03-01.
    #[serde(default)]
    pub since: String,
    /// The last day to include.
    #[serde(default)]
    pub until: String,
    #[serde(flatten)]
    pub breadth: Breadth,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct LogInput {
    /// The first day to include, such as monday, "last week" or 2026-03-01.
    #[serde(default)]
    pub since: String,
    /// The last day to include.
    #[serde(default)]
    pub until: String,
    /// Only conversations that edited this file, or one in this folder.
    #[serde(default)]
    pub file: String,
    /// Only conversations on this Git branch.
    #[serde(default)]
    pub branch: String,
    #[serde(flatten)]
    pub breadth: Breadth,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct ShowInput {
    /// A conversation's id, from log.
    pub id: String,
    /// Needed if the conversation is from another project.
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct Breadth {
    /// The most results to give, up to 50.
    #[serde(default = "default_results")]
    limit: usize,
    /// Look in the user's other projects too. Only if the user asks for that.
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct ReadInput {
    /// A turn's key, from search or from recall with detail.
    pub key: String,
    /// How many turns to give on each side, up to 10.
    #[serde(default = "default_around")]
    pub around: u32,
    /// Needed if the turn is from another project.
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct RememberInput {
    /// One sentence that stands on its own, in the user's language, with its names and numbers.
    pub text: String,
    /// fact, preference, rule, decision, progress or todo. Judged from the text if left out.
    #[serde(default)]
    pub kind: String,
    /// Have it hold in every project. Only for what is true of the user everywhere.
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct RetireInput {
    /// The memory's id, from recall or todos.
    pub id: String,
    /// Needed if the memory is from another project.
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct ReflectionInput {
    /// The JSON object that the packet's instructions ask for, as text.
    pub reply: String,
}

impl Breadth {
    pub fn limit(&self) -> usize {
        self.limit.clamp(1, MAX_RESULTS)
    }
}

fn default_results() -> usize {
    DEFAULT_RESULTS
}

fn default_around() -> u32 {
    2
}
