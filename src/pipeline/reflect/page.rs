//! The turns that one request is about, each cut down to what a reader needs.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::base::id::Id;
use crate::base::pattern;
use crate::domain::privacy::Tombstones;
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::language::text::tokens_in;
use crate::models::judge::orders;
use crate::pipeline::digest::is_small_talk;
use crate::store::{Reader, StoredTurn, TurnRow, Unreflected};

/// With more turns than this in one request, models begin to skip some.
pub const MAX_TURNS: usize = 80;

/// In bytes. A longer turn is mostly a paste.
const MAX_SAID: usize = 2400;

/// How many bytes of the preceding reply are sent with numbered answers, with a short answer, and with any other turn.
const BEFORE_NUMBERED: usize = 1600;
const BEFORE_ANSWER: usize = 700;
const BEFORE_OTHER: usize = 180;

/// A turn of at most this many bytes may mean nothing without the question that it answers.
const MAX_ANSWER: usize = 120;

/// The estimated tokens of the JSON around an exchange.
const FRAME_TOKENS: usize = 12;

/// A turn of the user's, and the assistant's turn just before it.
#[derive(Clone, Debug)]
pub struct PageTurn {
    pub row: TurnRow,
    pub turn: Turn,
    pub reply: Option<Turn>,
    /// Whether nothing came before it in its conversation.
    pub opens: bool,
}

/// Turns of one project and one role, oldest first.
#[derive(Debug, Default)]
pub struct TurnPage {
    pub exchanges: Vec<PageTurn>,
    /// The keys of small-talk turns, which count as reflected but are not sent.
    pub small_talk: Vec<Id>,
    /// How many turns of the backlog come after it.
    pub left: usize,
}

impl TurnPage {
    /// Reads the backlog's first turns, including at least one that is not small talk if there is any.
    pub fn read(
        backlog: &[Unreflected],
        max_turns: usize,
        max_tokens: usize,
        tombstones: &Tombstones,
        store: &Reader,
    ) -> Result<Self> {
        let (mut page, mut tokens) = (Self { left: backlog.len(), ..Self::default() }, 0);
        for waiting in backlog {
            if page.exchanges.len() == max_turns.clamp(1, MAX_TURNS) {
                break;
            }
            match PageTurn::read_all(&[waiting.row], tombstones, store)?.pop() {
                Some(exchange) if exchange.is_skipped_small_talk() => page.small_talk.push(exchange.turn.key),
                Some(exchange) if page.exchanges.first().is_some_and(|first| first.turn.role != exchange.turn.role) => {
                    continue;
                }
                Some(exchange) => {
                    tokens += exchange.tokens();
                    if tokens > max_tokens && !page.exchanges.is_empty() {
                        break;
                    }
                    page.exchanges.push(exchange);
                }
                None => {}
            }
            page.left -= 1;
        }
        Ok(page)
    }

    /// The exchange with this label in the packet.
    pub fn exchange(&self, label: &str) -> Option<&PageTurn> {
        let number: usize = label.trim().trim_start_matches(['u', 'U']).parse().ok()?;
        self.exchanges.get(number.checked_sub(1)?)
    }

    /// Each conversation's exchanges with their labels, in the order in which the conversations began.
    pub fn conversations(&self) -> Vec<Vec<(String, &PageTurn)>> {
        let mut conversations: Vec<Vec<(String, &PageTurn)>> = Vec::new();
        for (index, exchange) in self.exchanges.iter().enumerate() {
            let labelled = (format!("u{}", index + 1), exchange);
            match conversations.iter_mut().find(|known| known[0].1.turn.session == exchange.turn.session) {
                Some(known) => known.push(labelled),
                None => conversations.push(vec![labelled]),
            }
        }
        conversations
    }

    /// What is sent of the conversations that these exchanges are in.
    pub fn text_of_conversations<'a>(&self, cited: impl Iterator<Item = &'a PageTurn>) -> String {
        let sessions: Vec<&String> = cited.map(|exchange| &exchange.turn.session).collect();
        let within = self.exchanges.iter().filter(|exchange| sessions.contains(&&exchange.turn.session));
        within.map(|exchange| format!("\n{}\n{}", exchange.reply_end(), exchange.said())).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = Id> {
        self.exchanges.iter().map(|exchange| exchange.turn.key).chain(self.small_talk.iter().copied())
    }
}

impl PageTurn {
    pub fn read_all(rows: &[TurnRow], tombstones: &Tombstones, store: &Reader) -> Result<Vec<Self>> {
        let fit = |turn: Turn| Turn { text: tombstones.text_for_summary(&turn), ..turn };
        let with_reply = |StoredTurn { row, turn }| {
            let before = store.conversation_before(&turn.session, row, 1)?.pop().map(|stored| stored.turn);
            let opens = before.is_none();
            let reply = before.filter(|it| it.speaker == Speaker::Assistant && it.project == turn.project);
            Ok(Self { row, turn: fit(turn), reply: reply.map(fit), opens })
        };
        store.turns_at(rows)?.into_iter().map(with_reply).collect()
    }

    /// "Thanks", a "go on" that answers no question, or a command that asks memtail something.
    pub fn is_skipped_small_talk(&self) -> bool {
        let said: &str = &self.turn.text;
        matches!(orders::command(said), Some(("reflect" | "recall", _)))
            || is_small_talk(said) && !said.contains(|it: char| it.is_ascii_digit()) && !self.answers_a_question()
    }

    /// What is sent of the turn.
    pub fn said(&self) -> Cow<'_, str> {
        static FENCED: LazyLock<Regex> = LazyLock::new(|| pattern::regex("(?s)```.*?(?:```|$)"));
        let text: &str = &self.turn.text;
        if text.len() <= MAX_SAID {
            return text.into();
        }
        let text = FENCED.replace_all(text, "```[…]```");
        if text.len() <= MAX_SAID {
            return text;
        }
        format!("{} […] {}", head(&text, 2 * MAX_SAID / 3), tail(&text, MAX_SAID / 3)).into()
    }

    /// What is sent of the reply before it.
    pub fn reply_end(&self) -> &str {
        static NUMBERED: LazyLock<Regex> =
            LazyLock::new(|| pattern::regex(r"(?m)^\s*(?:[0-9]{1,2}|[A-Da-d])\s*(?:[.、):：-]|$)"));
        let bytes = match () {
            _ if NUMBERED.is_match(head(&self.turn.text, MAX_ANSWER)) => BEFORE_NUMBERED,
            _ if self.answers_a_question() => BEFORE_ANSWER,
            _ => BEFORE_OTHER,
        };
        self.reply.as_ref().map_or("", |reply| tail(&reply.text, bytes))
    }

    pub fn tokens(&self) -> usize {
        tokens_in(&self.said()) + tokens_in(self.reply_end()) + FRAME_TOKENS
    }

    fn answers_a_question(&self) -> bool {
        let asks = |reply: &Turn| tail(&reply.text, BEFORE_OTHER).contains(['?', '？']);
        self.turn.manner == InputMode::Picked
            || self.turn.text.len() <= MAX_ANSWER && self.reply.as_ref().is_some_and(asks)
    }
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
