//! Moves stored data from one project name to another. Archive files and backups keep the old name.

use anyhow::Result;
use jiff::Timestamp;

use super::columns::{JsonColumn, Millis};
use super::{Reader, Writer};
use crate::domain::memory::{Action, Change, Claim, Reach};
use crate::domain::project::Project;

impl Reader<'_> {
    /// When the first thing that is stored of a project was said or done.
    pub fn first_time_in(&self, project: &Project) -> Result<Option<Timestamp>> {
        Ok(self.times_in(project)?.into_iter().min())
    }

    pub fn last_time_in(&self, project: &Project) -> Result<Option<Timestamp>> {
        Ok(self.times_in(project)?.into_iter().max())
    }

    /// Changes whenever a claim is changed or deleted, as all are by a restore.
    pub fn claims_generation(&self) -> Result<i64> {
        Ok(self.meta("claims_generation")?.unwrap_or(0))
    }

    /// The project of a conversation's latest turn.
    pub fn project_of_conversation(&self, session: &str) -> Result<Option<Project>> {
        self.value(
            "SELECT projects.name FROM turns JOIN projects ON projects.id = project
             WHERE session = (SELECT id FROM sessions WHERE name = ?) ORDER BY turns.id DESC LIMIT 1",
            [session],
        )
    }

    /// Some times of a project's turns, claims and actions, including the earliest and the latest.
    fn times_in(&self, project: &Project) -> Result<Vec<Timestamp>> {
        let mut times: Vec<Timestamp> = self.claims_in(project)?.iter().map(|claim| claim.time).collect();
        times.extend(
            self.actions()?
                .iter_mut()
                .filter_map(|it| project_named_by(it).is_some_and(|it| it == project).then_some(it.time)),
        );
        if let Some(number) = self.project_number(project)? {
            for end in ["min", "max"] {
                let query = format!("SELECT {end}(time) FROM turns WHERE project = ?");
                times.extend(self.value(&query, [number])?.map(|Millis(time)| time));
            }
        }
        Ok(times)
    }

    fn claims_in(&self, project: &Project) -> Result<Vec<Claim>> {
        let query = "SELECT body FROM claims WHERE coalesce(body ->> 'project', body ->> 'said_in') = ?";
        self.rows(query, [project], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }
}

impl Writer<'_> {
    /// Moves what was said and done up to a time.
    pub fn move_project(&self, from: &Project, to: &Project, until: Timestamp) -> Result<()> {
        if let Some(old) = self.project_number(from)? {
            self.run("INSERT OR IGNORE INTO projects (name) VALUES (?)", [to])?;
            let new = self.project_number(to)?;
            self.run("UPDATE turns SET project = ? WHERE project = ? AND time <= ?", (new, old, Millis(until)))?;
            self.run("DELETE FROM projects WHERE id IN (?, ?) AND id NOT IN (SELECT project FROM turns)", (old, new))?;
        }
        for mut claim in self.claims_in(from)?.into_iter().filter(|claim| claim.time <= until) {
            claim.project.iter_mut().chain(&mut claim.said_in).for_each(|project| project.clone_from(to));
            self.relocate_claim(&claim)?;
        }
        for mut action in self.actions()?.into_iter().filter(|action| action.time <= until) {
            if let Some(project) = project_named_by(&mut action).filter(|project| *project == from) {
                project.clone_from(to);
                self.change_records("UPDATE actions SET body = ? WHERE id = ?", (JsonColumn(&action), action.id))?;
            }
        }
        self.run(
            "UPDATE digests SET project = ?1, body = json_set(body, '$.project', ?1) WHERE project = ?2 AND ended <= ?3",
            (to, from, Millis(until)),
        )?;
        for table in ["injections", "outlines"] {
            let statement =
                format!("UPDATE {table} SET body = json_set(body, '$.project', ?) WHERE body ->> 'project' = ?");
            self.run(&statement, (to, from))?;
        }
        Ok(())
    }
}

fn project_named_by(action: &mut Action) -> Option<&mut Project> {
    match &mut action.change {
        Change::EndProject(project) | Change::ResumeProject(project) => Some(project),
        Change::Edit { patch, .. } => match &mut patch.reach {
            Some(Reach::Project(project)) => Some(project),
            _ => None,
        },
        Change::Withdraw(_) | Change::Reinstate(_) => None,
    }
}
