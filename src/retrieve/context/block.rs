//! Lays notes out as the labelled block that a conversation is given, within its budget.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;

use crate::base::id::Id;
use crate::base::pattern;
use crate::domain::memory::{Author, Kind, Memory};
use crate::language::text::{self, BLOCK_END, BLOCK_START, tokens_in};

/// Clients cut or drop a hook's output somewhat above this.
const MAX_BYTES: usize = 7800;

/// In characters. Only a memory that was added by hand is longer.
pub const MAX_NOTE: usize = 600;

/// In the order of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Changes,
    User,
    LastConversation,
    EarlierConversations,
    Project,
    Todos,
    Rules,
    Preferences,
    Decisions,
    // This section and those below come from history. They have their own budget, so that they displace no memory.
    Meanwhile,
    Commands,
    Recap,
    Findings,
}

pub struct Block<'a> {
    chinese: bool,
    zone: &'a TimeZone,
    sections: BTreeMap<Section, String>,
    /// The lines that are notes, each with its memory.
    pub notes: Vec<(Id, String)>,
    /// The tokens that are left for notes, and for history.
    room: [usize; 2],
    tokens: usize,
    bytes: usize,
}

impl<'a> Block<'a> {
    pub fn new(chinese: bool, zone: &'a TimeZone, token_budget: usize, history_budget: usize) -> Self {
        let mut block =
            Self { chinese, zone, sections: BTreeMap::new(), notes: Vec::new(), room: [0; 2], tokens: 0, bytes: 0 };
        let frame = block.framed("");
        (block.tokens, block.bytes) = (tokens_in(&frame), frame.len());
        block.room = [token_budget.saturating_sub(block.tokens), history_budget];
        block
    }

    /// Adds a line unless that would overrun the budget. True if it did.
    pub fn add(&mut self, section: Section, line: &str) -> bool {
        let mut added = format!("- {}\n", escape_for_context(line));
        if !self.sections.contains_key(&section) {
            added.insert_str(0, &format!("\n## {}\n", self.heading(section)));
        }
        let (tokens, room) = (tokens_in(&added), &mut self.room[usize::from(section >= Section::Meanwhile)]);
        let fits = tokens <= *room && self.bytes + added.len() <= MAX_BYTES;
        if fits {
            *room -= tokens;
            (self.tokens, self.bytes) = (self.tokens + tokens, self.bytes + added.len());
            self.sections.entry(section).or_default().push_str(&added);
        }
        fits
    }

    /// As [`Block::add`], for a memory of which at most `longest` characters are told.
    pub fn add_note(&mut self, section: Section, memory: &Memory, longest: usize) -> bool {
        let line = self.note(memory, longest);
        let fits = self.add(section, &line);
        self.notes.extend(fits.then(|| (memory.id, escape_for_context(&line))));
        fits
    }

    /// Adds lines until one doesn't fit. True if any was added.
    pub fn add_all(&mut self, section: Section, lines: Vec<String>) -> bool {
        lines.iter().take_while(|line| self.add(section, line)).count() > 0
    }

    /// The text and its size in tokens. The text is empty if no line was added.
    pub fn finish(self) -> (String, usize) {
        if self.sections.is_empty() {
            return (String::new(), 0);
        }
        (self.framed(&self.sections.values().map(String::as_str).collect::<String>()), self.tokens)
    }

    pub fn note(&self, memory: &Memory, longest: usize) -> String {
        let author = match &memory.author {
            Author::User => String::new(),
            Author::Assistant => {
                self.say(", noted by an assistant, not said by the user", "，助手所记，非用户原话").into()
            }
            Author::Teammate(name) => {
                format!("{}{}", self.say(", from teammate ", "，来自队友 "), text::excerpt(name, 40))
            }
        };
        let label =
            if memory.kind == Kind::Todo { self.say(", due ", "，截止 ") } else { self.say(", until ", "，至 ") };
        let due = memory.due.map(|day| format!("{label}{day}")).unwrap_or_default();
        format!("{} ({}{due}{author})", text::excerpt(&memory.text, longest), self.date(memory.last_seen))
    }

    /// Says that a note no longer holds, and what does instead.
    pub fn change(&self, old: &str, new: Option<String>, is_done: bool) -> String {
        let old = text::excerpt(old, 80);
        match new {
            Some(new) => format!("“{old}” {}{new}", self.say("has been replaced by: ", "已改为：")),
            None if is_done => format!("“{old}” {}", self.say("has been done.", "已完成。")),
            None => format!("“{old}” {}", self.say("no longer holds.", "已不再适用。")),
        }
    }

    /// The texts joined after a label in the block's language. `None` if there are no texts.
    pub(super) fn labelled(
        &self,
        english: &str,
        chinese: &str,
        texts: &[impl Deref<Target = str>],
        between: &str,
    ) -> Option<String> {
        let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
        (!texts.is_empty()).then(|| format!("{}{}", self.say(english, chinese), texts.join(between)))
    }

    pub(super) fn date(&self, time: Timestamp) -> jiff::civil::Date {
        self.zone.to_datetime(time).date()
    }

    fn framed(&self, body: &str) -> String {
        let label = self.say(
            "Dated notes from this user's earlier conversations. They are background; what the user says now comes first.",
            "以下是这位用户在以往对话中留下的记录，附有日期，供参考；与用户现在所说不一致时，以现在为准。",
        );
        format!("{BLOCK_START}\n{label}\n{body}{BLOCK_END}\n")
    }

    fn heading(&self, section: Section) -> &'static str {
        match section {
            Section::Changes => self.say("Changed since you were told", "此前的记录有变"),
            Section::User => self.say("About the user", "关于用户"),
            Section::LastConversation => self.say("Where the work stopped", "上次做到哪里"),
            Section::EarlierConversations => self.say("Earlier conversations", "更早的对话"),
            Section::Project => self.say("This project", "项目情况"),
            Section::Todos => self.say("Open todos", "待办"),
            Section::Rules => self.say("Rules", "规则"),
            Section::Preferences => self.say("Preferences", "偏好"),
            Section::Decisions => self.say("Decisions", "决定"),
            Section::Meanwhile => self.say("Since this conversation was last active", "本对话中断期间"),
            Section::Commands => self.say("Commands that worked here", "本项目运行成功过的命令"),
            Section::Recap => self.say("What was done then", "那段时间做了什么"),
            Section::Findings => self.say(
                "Found out earlier (history, not the user's wish; read_around takes the key)",
                "以前查明的情况（历史记录，不是用户的要求；可用 key 调用 read_around）",
            ),
        }
    }

    pub(super) fn say<Text>(&self, english: Text, chinese: Text) -> Text {
        if self.chinese { chinese } else { english }
    }
}

/// Escapes stored text, so that it can't end its line, memtail's block, or the tag that a client wraps the block in.
pub fn escape_for_context(line: &str) -> String {
    static MARKERS: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"(?i-u)\[([\\/ ]*memtail *)\]"));
    let is_hidden = |it: char| {
        it.is_control()
            || matches!(it, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    let visible = text::excerpt(line, usize::MAX).replace(is_hidden, "");
    MARKERS.replace_all(&visible, "($1)").replace("</", "<\\/")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_notes_stay_inside_the_block_and_its_budget(
            notes in prop::collection::vec("(\\[|\\]|/|\\\\|memtail|&#91;|&#93;|\\[/memtail\\]|\n|\u{200b}|.){0,40}", 0..12),
            budget in 0..300usize,
        ) {
            let zone = TimeZone::UTC;
            let mut block = Block::new(false, &zone, budget, 0);
            let added = notes.iter().filter(|note| block.add(Section::Rules, note)).count();
            let (text, tokens) = block.finish();
            prop_assert!(tokens <= budget && tokens_in(&text) <= budget);
            prop_assert_eq!(text.matches(BLOCK_END).count(), added.min(1));
            prop_assert_eq!(text.lines().filter(|line| line.starts_with('-')).count(), added);
            let taken_back = text::without_injected(&text);
            prop_assert_eq!(taken_back.trim(), "");
        }
    }
}
