//! `/remember`, `/recall`, `/forget` and `/reflect`, as each assistant's own kind of command.
//!
//! A command does nothing itself: memtail reads what was typed from the transcript, and the hook says what came of it.
//! Its instructions stand between our markers, so that they never come back as the user's words.

use super::SIGNATURE;
use crate::language::text::{BLOCK_END, BLOCK_START};

#[derive(Clone, Copy, Debug)]
pub enum Style {
    Markdown {
        folder: &'static str,
        arguments: &'static str,
    },
    Toml,
    /// For assistants that have no commands of the user's own: a skill that only the user can call.
    Skill,
    /// A skill for Codex, which has the only-the-user setting in a second file.
    CodexSkill,
}

pub struct ChatCommand {
    pub name: &'static str,
    description: &'static str,
    task: CommandTask,
}

/// What the assistant is to do.
enum CommandTask {
    /// Pass on the hook's note. The text says what to do when the hook is off, or not approved yet.
    PassOn(&'static str),
    Reflect,
}

pub const COMMANDS: [ChatCommand; 4] = [
    ChatCommand {
        name: "remember",
        description: "Keep this for later conversations (memtail)",
        task: CommandTask::PassOn(
            "say that memtail picks it up from the transcript, and that `memtail list` shows what it has kept",
        ),
    },
    ChatCommand {
        name: "recall",
        description: "Show what earlier conversations said about this (memtail)",
        task: CommandTask::PassOn("call memtail's recall tool, and its search tool if that finds nothing"),
    },
    ChatCommand {
        name: "forget",
        description: "Retire what was said about this, or all about it (memtail)",
        task: CommandTask::PassOn(
            "say that memtail retires what matches once it has read the transcript, that this can be undone, \
                         and that `memtail forget` in a terminal erases for good",
        ),
    },
    ChatCommand {
        name: "reflect",
        description: "Read this project's earlier conversations, and write the notes worth keeping (memtail)",
        task: CommandTask::Reflect,
    },
];

impl ChatCommand {
    /// Each file's path below the settings folder, and its text.
    pub fn files(&self, style: Style) -> Vec<(String, String)> {
        let Self { name, description, task } = self;
        let (instructions, allowed_tools) = match task {
            CommandTask::PassOn(without_a_note) => (
                format!(
                    "memtail, the user's long-term memory, carries this command out by itself, and adds a note that says \
                     what came of it. Pass that on briefly, in the user's language. Don't save or delete anything \
                     yourself, with a tool or in a file, unless the note asks for it. If there is no such note, \
                     {without_a_note}."
                ),
                "",
            ),
            CommandTask::Reflect => (
                "Call the reflect tool of memtail, the user's long-term memory, and do as it says until it says that \
                 the reflection is over. Use no other tool than that and save_reflection, and change no file."
                    .to_owned(),
                "allowed-tools: mcp__memtail__reflect, mcp__memtail__save_reflection\n",
            ),
        };
        let instructions = format!("{BLOCK_START}\n{instructions}\n{BLOCK_END}");
        match style {
            Style::Markdown { folder, arguments } => vec![(
                format!("{folder}/{name}.md"),
                format!(
                    "---\n# {SIGNATURE}\ndescription: {description}\n{allowed_tools}disable-model-invocation: true\n---\n\
                     /{name} {arguments}\n\n{instructions}\n"
                ),
            )],
            Style::Toml => vec![(
                format!("commands/{name}.toml"),
                format!(
                    "# {SIGNATURE}\ndescription = \"{description}\"\nprompt = '''\n/{name} {{{{args}}}}\n\n{instructions}\n'''\n"
                ),
            )],
            Style::Skill => vec![(
                format!("skills/{name}/SKILL.md"),
                format!(
                    "---\n# {SIGNATURE}\nname: {name}\ndescription: {description}\ndisable-model-invocation: true\n---\n\
                     {instructions}\n"
                ),
            )],
            Style::CodexSkill => vec![
                (
                    format!("skills/{name}/SKILL.md"),
                    format!("---\n# {SIGNATURE}\nname: {name}\ndescription: {description}\n---\n{instructions}\n"),
                ),
                (
                    format!("skills/{name}/agents/openai.yaml"),
                    format!("# {SIGNATURE}\npolicy:\n  allow_implicit_invocation: false\n"),
                ),
            ],
        }
    }
}
