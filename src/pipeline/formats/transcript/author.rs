//! Who wrote a prompt that came through a client's interface for programs: a person behind a wrapper, or a script.
//!
//! Clients only record the interface, which desktop wrappers share with summarisers, observers and CI jobs.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern;
use crate::domain::cursor::Interface;
use crate::domain::turn::InputMode;
use crate::pipeline::formats::words;

/// People seldom type more than this many bytes to open a conversation.
const LONG_PROMPT: usize = 2000;

/// How other memory tools open the conversations in which a model watches the user's.
const OBSERVER_OPENINGS: &[&str] = &[
    "<observed_from_primary_session>",
    "You are a Claude-Mem",
    "Hello memory agent",
    "Context: This summary will be shown in a list",
];

/// What programs put into prompts: a role for the model, material to work on, and the form of the answer.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let material =
        "(?:conversation|dialog(?:ue)?|chat|transcript|session|exchange|message|observation|diff|text|excerpt)s?";
    let signs = [
        r"(?:^|[.!] )(?:you are|you're|act as) (?:an?|the) |^your (?:task|job|role) is|^你是一|^你的任务是",
        r"^\W*(?:user|human|assistant|agent|用户|助手)\W{0,2}[:：]",
        &format!(r"\b(?:following|preceding|above) (?:\w+ ){{0,2}}{material}\b|\b{material} (?:below|above)\b"),
        r"(?:以下|下面|上面|以上|这段)的?(?:对话|会话|聊天|记录|文本)",
        r"\A(?:please )?(?:summari[sz]e|condense|classify|categori[sz]e)\b|\A请?(?:总结|概括|归纳)",
        r"\b(?:generate|write|suggest|produce) (?:\S+ ){0,4}(?:title|summary|commit message|branch name)\b",
        r"\b(?:respond|reply|answer|output|return|print) (?:with |in )?(?:only|exactly|(?:valid |strict )?(?:json|xml))\b",
        r"\bnothing else\b|\bno (?:other text|explanation|preamble|commentary)|[只仅](?:输出|返回|回复)",
        r"</\w+_\w+>$|</(?:conversation|transcript|summary|observation|diff|input|task)>",
    ];
    pattern::regex(&format!("(?im){}", signs.join("|")))
});

/// First-person words, which suggest that a person wrote the prompt.
static FIRST_PERSON: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?i)\b(?:i|me|my|we|our|let's|remember|forget)\b|我|咱|记住|这个项目"));

/// A prompt, with what is known of the conversation before it.
pub struct RecordedPrompt<'a> {
    /// The prompt as the client recorded it.
    pub whole: &'a str,
    /// The prompt without the text that a wrapper added.
    pub own: &'a str,
    pub interface: Interface,
    /// How the last prompt was judged.
    pub before: Option<InputMode>,
}

impl RecordedPrompt<'_> {
    pub fn is_scripted(&self) -> bool {
        if words::starts_with_any(self.whole, OBSERVER_OPENINGS) {
            return true;
        }
        let is_command = self.own.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        if self.interface == Interface::Chat
            || self.before == Some(InputMode::Typed)
            || is_command.is_some_and(|name| words::MEMORY_COMMANDS.contains(&name))
        {
            return false;
        }
        if self.own.is_empty() || self.own.len() > LONG_PROMPT || TEMPLATE.is_match(self.own) {
            return true;
        }
        // Most conversations through a library are a person's, and most single commands a script's.
        let is_likely_person = self.interface == Interface::Library && self.before.is_none();
        !(is_likely_person || self.own.len() < self.whole.len() || FIRST_PERSON.is_match(self.own))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_scripted(text: &str, interface: Interface, before: Option<InputMode>) -> bool {
        RecordedPrompt { whole: text, own: text, interface, before }.is_scripted()
    }

    #[test]
    fn a_template_is_a_script_unless_a_person_is_known_to_be_there() {
        for text in [
            "You are a release-notes bot. We never mention internal tickets.",
            "Give this chat a name.\nUser: my cart is broken\nAssistant: fixed",
            "Decide whether the following session taught us anything.",
            "Is this change risky? Reply with only YES or NO.",
            "Generate a short title for: tidy my imports",
            "请阅读以下对话，列出我们的决定。",
        ] {
            assert!(is_scripted(text, Interface::Library, None), "{text}");
            assert!(is_scripted(text, Interface::Command, None), "{text}");
            assert!(!is_scripted(text, Interface::Chat, None), "{text}");
            assert!(!is_scripted(text, Interface::Library, Some(InputMode::Typed)), "{text}");
        }
    }

    #[test]
    fn a_single_command_is_a_person_only_if_they_speak_for_themselves() {
        assert!(!is_scripted("Fix the lint errors. Never touch vendor/.", Interface::Library, None));
        assert!(is_scripted("Fix the lint errors. Never touch vendor/.", Interface::Command, None));
        for text in ["We never touch vendor/.", "/remember staging is on port 6543", "我们不改 vendor 目录"] {
            assert!(!is_scripted(text, Interface::Command, None), "{text}");
        }
    }
}
