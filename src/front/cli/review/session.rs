//! The review in a terminal. Each question is drawn below the answers so far, and is then replaced by its answer.

use anyhow::Result;
use console::{Key, Term, style, truncate_str};
use rustyline::error::ReadlineError;
use rustyline::{Cmd, Config, DefaultEditor, KeyCode, KeyEvent, Modifiers};

use super::{NOTHING, card};
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::memory::State;
use crate::domain::project::Scope;
use crate::front::cli::output::{counted, one_line, shown_path};
use crate::service::daemon::client::Client;
use crate::service::{AnswerReview, ListQuestions, ReviewAnswer, ReviewItem, UndoReview};

/// How long an Esc waits to turn out to be the start of an arrow key.
const ESCAPE_TIMEOUT_MS: u16 = 100;

struct ReviewSession<'a> {
    client: &'a Client,
    terminal: Term,
    /// How many questions have been skipped.
    place: usize,
    /// For each answer, the id that undoes it and the position at which it was given.
    answers: Vec<(Id, usize)>,
}

pub fn run(scope: Scope, client: &Client) -> Result<()> {
    let mut session = ReviewSession { client, terminal: Term::stdout(), place: 0, answers: Vec::new() };
    let left = loop {
        let mut queue = client.call(ListQuestions { scope: scope.clone(), skip: session.place, limit: Some(1) })?;
        if queue.total == 0 && session.answers.is_empty() {
            return Ok(session.terminal.write_line(NOTHING)?);
        }
        let item = queue.items.pop();
        let key = session.ask(item.as_ref(), queue.total.saturating_sub(session.place))?;
        let outcome = match (key, &item) {
            (Key::Char('q' | '\x04') | Key::Escape | Key::CtrlC, _) | (Key::Enter, None) => break queue.total,
            (Key::Char('u'), _) => session.undo(),
            (Key::Char('k') | Key::ArrowUp | Key::ArrowLeft, _) => session.go_to(session.place.saturating_sub(1)),
            (Key::Char('j' | ' ') | Key::ArrowDown | Key::ArrowRight, Some(_)) => session.go_to(session.place + 1),
            (Key::Char(key), Some(item)) => match item.answers.iter().find(|&&answer| labels(answer).0 == key) {
                Some(&answer) => session.answer(item, answer),
                None => Ok(()),
            },
            _ => Ok(()),
        };
        match outcome {
            Err(error) if ErrorKind::of(&error) == ErrorKind::Unavailable => return Err(error),
            Err(error) => _ = session.draw(&[style(one_line(&format!("Not done: {error:#}"))).red().to_string()])?,
            Ok(()) => {}
        }
    };
    let summary =
        format!("{}, and {left} left.", counted(session.answers.len(), "question answered", "questions answered"));
    Ok(session.terminal.write_line(&summary)?)
}

/// An answer's key, its label in the menu, and the confirmation that is shown.
fn labels(answer: ReviewAnswer) -> (char, &'static str, &'static str) {
    match answer {
        ReviewAnswer::Keep => ('y', "keep", "Kept"),
        ReviewAnswer::Drop => ('x', "drop", "Dropped"),
        ReviewAnswer::Edit => ('e', "edit", "Edited"),
        ReviewAnswer::Here => ('h', "only this project", "Kept for its project"),
        ReviewAnswer::Everywhere => ('g', "everywhere", "Kept for every project"),
        ReviewAnswer::AddToFile => ('p', "add to the project's file", "Added"),
        ReviewAnswer::Later => ('l', "the later holds", "Kept the later"),
        ReviewAnswer::Earlier => ('o', "the earlier holds", "Kept the earlier"),
        ReviewAnswer::Both => ('b', "both hold", "Kept both"),
        ReviewAnswer::Neither => ('n', "drop both", "Dropped both"),
        ReviewAnswer::Share => ('s', "share", "Shared at the next sync"),
        ReviewAnswer::Withhold => ('w', "withhold", "Withheld"),
        ReviewAnswer::Dismiss => ('i', "don't show again", "Dismissed"),
    }
}

impl ReviewSession<'_> {
    /// Shows a question, or the end of them, until a key is pressed.
    fn ask(&self, item: Option<&ReviewItem>, left: usize) -> Result<Key> {
        let key =
            |key: char, label: &str| format!("{}\u{a0}{}", style(key).yellow().bold(), label.replace(' ', "\u{a0}"));
        let (mut lines, paths) = (vec![String::new()], self.client.paths());
        match item {
            Some(item) => {
                lines.push(format!("{}  {}", card::title(item, paths), style(format!("({left} left)")).dim()));
                lines.extend(card::body(item, paths).iter().map(|line| format!("  {line}")));
                let answers = item.answers.iter().map(|&answer| labels(answer)).map(|it| key(it.0, it.1));
                lines.extend([String::new(), answers.collect::<Vec<_>>().join("  ")]);
            }
            None => lines.push("That was the last.".to_owned()),
        }
        let moves = [
            item.map(|_| key('j', "skip")),
            (self.place > 0).then(|| key('k', "back")),
            self.answers.last().map(|_| key('u', "undo")),
            Some(key('q', "quit")),
        ];
        lines.push(moves.into_iter().flatten().collect::<Vec<_>>().join("  "));
        let height = self.draw(&lines)?;
        let pressed = self.terminal.read_key_raw()?;
        self.terminal.clear_line()?;
        self.terminal.clear_last_lines(height)?;
        Ok(if let Key::Char(letter) = pressed { Key::Char(letter.to_ascii_lowercase()) } else { pressed })
    }

    fn go_to(&mut self, place: usize) -> Result<()> {
        self.place = place;
        Ok(())
    }

    fn answer(&mut self, item: &ReviewItem, answer: ReviewAnswer) -> Result<()> {
        let text = if answer == ReviewAnswer::Edit { self.edit(&item.memory.text)? } else { None };
        if answer == ReviewAnswer::Edit && text.is_none() {
            return Ok(());
        }
        let request = AnswerReview { id: item.memory.id.to_string(), answer, text, version: Some(item.version) };
        let answered = self.client.call(request)?;
        self.answers.push((answered.id, self.place));

        let file = answered.file.map(|file| format!(" to {}", shown_path(&file, &self.client.paths().user)));
        let earlier = item.details.earlier.as_ref().filter(|_| answer == ReviewAnswer::Earlier);
        let memory = earlier.or(answered.memories.first()).unwrap_or(&item.memory);
        self.note(&format!("{}{}", labels(answer).2, file.unwrap_or_default()), &memory.text)?;
        let mut revived =
            answered.memories.iter().filter(|it| answer == ReviewAnswer::Drop && it.state == State::Active);
        revived.try_for_each(|memory| self.note("Holds again", &memory.text))
    }

    fn undo(&mut self) -> Result<()> {
        let Some((id, place)) = self.answers.pop() else { return Ok(()) };
        let undone = self.client.call(UndoReview { id: Some(id) })?;
        self.place = place;
        let label = format!("Undone{}", card::what_undoing_did(&undone, self.client.paths()));
        self.note(&label, undone.memories.first().map_or("", |memory| &memory.text))
    }

    /// `None` if the user cancels.
    fn edit(&self, old: &str) -> Result<Option<String>> {
        self.draw(&[style("Enter saves, Esc cancels").dim().to_string()])?;
        let mut editor = DefaultEditor::with_config(Config::builder().keyseq_timeout(Some(ESCAPE_TIMEOUT_MS)).build())?;
        editor.bind_sequence(KeyEvent(KeyCode::Esc, Modifiers::NONE), Cmd::Interrupt);
        match editor.readline_with_initial("> ", (&one_line(old), "")) {
            Ok(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// One line that stays on the screen.
    fn note(&self, label: &str, words: &str) -> Result<()> {
        let line = format!("{} {}", style(format!("{label}:")).green(), one_line(words));
        Ok(self.terminal.write_line(&truncate_str(&line, self.width(), "…"))?)
    }

    /// Returns how many rows the lines took.
    fn draw<'a>(&self, lines: &'a [String]) -> Result<usize> {
        let wrapped = |line: &'a String| {
            let indent = &line[..line.len() - line.trim_start().len()];
            textwrap::wrap(line, textwrap::Options::new(self.width()).subsequent_indent(indent))
        };
        let rows: Vec<_> = lines.iter().flat_map(wrapped).collect();
        rows.iter().try_for_each(|row| self.terminal.write_line(&row.replace('\u{a0}', " ")))?;
        Ok(rows.len())
    }

    fn width(&self) -> usize {
        usize::from(self.terminal.size().1).saturating_sub(1).max(10)
    }
}
