//! Whose a message is, by the role that it states.

use super::Transcript;
use crate::domain::cursor::Flaw;
use crate::domain::turn::Speaker;
use crate::pipeline::formats::Json;

const USER: &[&str] = &["user", "human", "me", "用户", "我"];
const ASSISTANT: &[&str] = &["assistant", "gpt", "ai", "bot", "model", "agent", "chatgpt", "claude", "gemini", "助手"];
const MACHINE: &[&str] = &[
    "system",
    "developer",
    "tool",
    "function",
    "function_call",
    "tool_call",
    "observation",
    "info",
    "warning",
    "error",
    "系统",
];

pub fn is_machine(role: &Json) -> bool {
    MACHINE.contains(&&*role.keyword())
}

impl Transcript {
    /// `None` for a machine's role, and for an unknown one, which is reported.
    pub(crate) fn speaker(&mut self, role: &Json) -> Option<Speaker> {
        let name = role.keyword();
        if USER.contains(&&*name) {
            Some(Speaker::User)
        } else if ASSISTANT.contains(&&*name) {
            Some(Speaker::Assistant)
        } else {
            self.flaw = self.flaw.or((!is_machine(role)).then_some(Flaw::UnknownRole));
            None
        }
    }
}
