//! Reading a file or folder once, without following it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::reading::{FileReader, Portion, no_turns};
use super::report::describe;
use super::roots::Root;
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::domain::cursor::{Cursor, Flaw};
use crate::domain::project::{Scope, place};
use crate::domain::turn::{InputMode, Speaker};
use crate::pipeline::formats::Format;
use crate::pipeline::gate::Gate;
use crate::store::Writer;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub formats: BTreeSet<String>,
    pub files: u64,
    /// The turns that were found, and how many of them were new.
    pub turns: u64,
    pub added: u64,
    pub broken_lines: u64,
    /// For each file that was passed over or had broken lines, why.
    pub troubles: Vec<String>,
    /// Whether a chat file could be read only in part, or only on one side.
    pub is_partial: bool,
}

/// Imports a file or folder. `scope` gives a project to conversations that have no folder, and a role to all.
pub fn import(path: &Path, scope: &Scope, app: &App) -> Result<Imported> {
    let root = Root::watched(path).with_context(|| format!("can't read {}", path.display()))?;
    let mut files: Vec<_> = root.files(&root.path, app).map(|(file, metadata)| (file, metadata.len())).collect();
    ensure!(
        !files.is_empty(),
        "{} is no chat history: no regular JSON, JSON Lines or zip file, nor Markdown of SpecStory or Aider, is there, outside of [sources] exclude",
        path.display()
    );
    files.sort();
    let (mut imported, mut done) = (Imported::default(), 0);
    let total = files.iter().map(|(_, size)| size).sum();
    let outcome = files.iter().try_for_each(|(file, size)| {
        let report = |position: u64| app.health.progress(Task::Import, done + position.min(*size), total, Unit::Bytes);
        imported.read(file, scope, app, report).map(|()| done += size)
    });
    app.health.progress(Task::Import, total, total, Unit::Bytes);
    outcome?;
    ensure!(imported.files > 0, imported.troubles.first().cloned().unwrap_or(format!("{} is empty", path.display())));
    ensure!(
        imported.turns > 0,
        "nothing of {} may be kept: all of it is private, paused, excluded or erased",
        path.display()
    );
    Ok(imported)
}

impl Imported {
    fn read(&mut self, file: &Path, scope: &Scope, app: &App, report: impl Fn(u64)) -> Result<()> {
        let (mut reading, mut prompts, mut replies) = (FileReader::new(file, None, Cursor::default()), 0, 0);
        let mut cursor = loop {
            ensure!(!app.is_stopping(), "the daemon is stopping; import again to add the rest");
            let mut portion = reading.next_portion();
            for message in &mut portion.messages {
                let is_homeless =
                    place::folder_named(&message.place.name).is_none() && message.manner != InputMode::RolePlay;
                if let Some(project) = scope.project.as_ref().filter(|_| is_homeless) {
                    message.place = project.to_string().into();
                }
                message.role = scope.role.clone().or(message.role.take());
            }
            let count = |portion: &Portion, speaker| portion.messages.iter().filter(|it| it.speaker == speaker).count();
            let found = [Speaker::User, Speaker::Assistant].map(|speaker| count(&portion, speaker));
            (prompts, replies) = (prompts + found[0], replies + found[1]);
            app.store.read(|store| portion.drop_second_hand(store))?;
            self.turns +=
                (found[0] + found[1] - count(&portion, Speaker::User) - count(&portion, Speaker::Assistant)) as u64;
            let admitted = Gate::new(app)?.admit_all(portion.messages, portion.titles)?;
            self.turns += admitted.turns.len() as u64;
            let keep = |store: &Writer| store.withdraw(&portion.withdrawals).and_then(|()| admitted.store(store));
            // An import keeps no cursor to read again from, so its last write must be durable.
            self.added += if portion.is_last { app.store.write_durably(keep)? } else { app.store.write(keep)? };
            report(portion.position);
            if portion.is_last {
                break portion.cursor;
            }
        };
        cursor.trouble.note(cursor.offset, cursor.unfinished);
        self.formats.extend(cursor.thread.format().map(str::to_owned));
        let has_turns = prompts + replies > 0;
        if cursor.trouble.failure.is_none() && cursor.thread.format().is_some() && !cursor.thread.ignored {
            cursor.trouble.failure =
                if has_turns { missing_side(prompts, replies, &cursor) } else { Some(no_turns(&cursor)) };
        }
        self.files += u64::from(has_turns);
        self.broken_lines += if has_turns { cursor.trouble.broken_lines } else { 0 };
        self.is_partial |= has_turns && cursor.trouble.failure.is_some();
        if !cursor.trouble.is_none() {
            self.troubles.push(describe(file, &cursor.trouble));
        }
        Ok(())
    }
}

/// Why a file gave only prompts or only replies, if that is a fault. A list of prompts, or a short chat that got no
/// answer, is none.
fn missing_side(prompts: usize, replies: usize, cursor: &Cursor) -> Option<String> {
    const UNANSWERED: usize = 3;
    let missing = match (prompts, replies) {
        (0, _) => "the user's",
        (_, 0) => "the assistant's",
        _ => return None,
    };
    let unread = cursor.trouble.flaws.iter().find(|(_, flaw)| matches!(flaw, Flaw::UnknownRole | Flaw::NoContent));
    let format = cursor.thread.format().and_then(Format::named)?;
    let why = match unread {
        Some((offset, flaw)) => format!("at byte {offset}: {flaw}"),
        None if format.is_two_sided && (prompts == 0 || prompts >= UNANSWERED) => {
            format!("{} may have changed its format", format.name)
        }
        None => return None,
    };
    Some(format!("none of {missing} messages could be read ({why})"))
}
