//! The line that suggests `/reflect`, once enough turns are unreflected and at most once a day.

use std::fs;

use anyhow::Result;

use super::backlog::Selection;
use super::spending::today;
use crate::app::App;
use crate::base::files::write_private_file;
use crate::config::Mode;
use crate::domain::project::Project;
use crate::pipeline::gate::Gate;
use crate::store::TurnRow;

/// Holds the day of the last reminder. It is a file, since the hook may not be able to write to the database.
const FILE: &str = "reminded";

/// About three conversations.
const ENOUGH_TURNS: usize = 25;

/// The number of unreflected turns in the project, if a reminder is due. Records the reminder as given.
pub fn due(app: &App, project: &Project) -> Result<Option<usize>> {
    let (config, path, today) = (app.config(), app.paths.data.join(FILE), today().to_string());
    let is_wanted = config.summary.remind && config.summary.mode == Mode::Local;
    if !is_wanted || fs::read_to_string(&path).is_ok_and(|day| day == today) {
        return Ok(None);
    }
    let gate = Gate::new(app)?;
    let turns = app.store.read(|store| Selection::new(project.clone(), TurnRow::MAX).turns(&gate, store))?.len();
    if turns < ENOUGH_TURNS {
        return Ok(None);
    }
    write_private_file(&path, today.as_bytes())?;
    Ok(Some(turns))
}
