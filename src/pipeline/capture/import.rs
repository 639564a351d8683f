//! Reading a file or folder once, without following it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::reading::FileReader;
use super::report::describe;
use super::roots::Root;
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::domain::cursor::Cursor;
use crate::domain::project::Scope;
use crate::domain::turn::InputMode;
use crate::pipeline::gate::Gate;
use crate::store::Writer;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub formats: BTreeSet<String>,
    pub files: u64,
    /// The turns that were found, and how many of them were new.
    pub turns: u64,
    pub added: u64,
    /// For each file that was passed over or had broken lines, why.
    pub troubles: Vec<String>,
    /// Whether a chat file could be read only in part.
    pub is_partial: bool,
}

/// `scope` gives a project to conversations that have no folder, and a role to all.
pub fn import(path: &Path, scope: &Scope, app: &App) -> Result<Imported> {
    let root = Root::watched(path).with_context(|| format!("can't read {}", path.display()))?;
    let mut files: Vec<_> = root.files(&root.path, app).map(|(file, metadata)| (file, metadata.len())).collect();
    ensure!(
        !files.is_empty(),
        "{} is no chat history: no regular JSON, JSON Lines or zip file is there, outside of [sources] exclude",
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
    Ok(imported)
}

impl Imported {
    fn read(&mut self, file: &Path, scope: &Scope, app: &App, report: impl Fn(u64)) -> Result<()> {
        let (mut reading, mut has_turns) = (FileReader::new(file, None, Cursor::default()), false);
        let mut cursor = loop {
            ensure!(!app.is_stopping(), "the daemon is stopping; import again to add the rest");
            let mut portion = reading.next_portion();
            for message in &mut portion.messages {
                let is_homeless = !Path::new(&message.place).is_absolute() && message.manner != InputMode::RolePlay;
                if let Some(project) = scope.project.as_ref().filter(|_| is_homeless) {
                    message.place = project.to_string();
                }
                message.role = scope.role.clone().or(message.role.take());
            }
            has_turns |= !portion.messages.is_empty();
            let admitted = Gate::new(app)?.admit_all(portion.messages, portion.titles)?;
            self.turns += admitted.turns.len() as u64;
            let keep = |store: &Writer| store.withdraw(&portion.withdrawals).and_then(|()| admitted.store(store));
            // With no cursor to read it again from, the end of an import has to reach the disk.
            self.added += if portion.is_last { app.store.write_durably(keep)? } else { app.store.write(keep)? };
            report(portion.position);
            if portion.is_last {
                break portion.cursor;
            }
        };
        cursor.trouble.note(cursor.offset, cursor.unfinished);
        self.formats.extend(cursor.thread.format().map(str::to_owned));
        self.files += u64::from(has_turns || (cursor.thread.format().is_some() && cursor.trouble.failure.is_none()));
        self.is_partial |= has_turns && cursor.trouble.failure.is_some();
        if !cursor.trouble.is_none() {
            self.troubles.push(describe(file, &cursor.trouble));
        }
        Ok(())
    }
}
