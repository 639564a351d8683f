//! Where a conversation's work stands, worked out one step at a time.

use serde::{Deserialize, Serialize};

use super::{CommandLine, ItemStatus, PlanItem, Purpose, Step, relative};
use crate::base::id::Id;
use crate::language::text;

/// Past these the oldest are dropped.
const MAX_FILES: usize = 400;
const MAX_COMMITS: usize = 100;
const MAX_ITEMS: usize = 40;
const MAX_COMMANDS: usize = 12;

/// Each list has its latest entry last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The top folder of the checkout or worktree that it was last in.
    pub checkout: Option<String>,
    /// The folder that the conversation began in, which is where clients look for it when resuming.
    pub first_folder: Option<String>,
    pub branch: Option<String>,
    pub earlier_branches: Vec<String>,
    /// The files that were edited, from the top of the checkout.
    pub files: Vec<String>,
    /// Whether any was edited after the last commit.
    pub uncommitted: bool,
    pub commits: Vec<String>,
    pub pull_requests: Vec<String>,
    /// The title of the last plan that the user approved.
    pub goal: Option<String>,
    pub plan: Vec<PlanItem>,
    pub commands: Vec<WorkingCommand>,
    /// The last test, build or lint that failed, unless it has passed since.
    pub failing: Option<FailedCommand>,
    /// The key of the last compaction summary.
    pub compaction: Option<Id>,
    /// What the paths of the next steps are relative to.
    folder: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkingCommand {
    pub purpose: Purpose,
    pub command: String,
    pub runs: u32,
    /// The variant of the command that failed just before this one worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instead_of: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCommand {
    pub command: String,
    pub error: String,
    /// Whether a file was edited since, which may be what makes it pass.
    edited_since: bool,
}

impl WorkingCommand {
    /// Whether it names some files or tests, and not the whole project.
    pub fn is_narrow(&self) -> bool {
        CommandLine::parse(&self.command, "").is_some_and(|line| !line.targets().is_empty())
    }
}

impl Work {
    /// `top_of` gives the root of the checkout that a folder is in, if that still exists.
    pub fn add(&mut self, step: Step, key: Id, top_of: impl Fn(&str) -> Option<String>) {
        match step {
            Step::Checkout { folder, branch } => {
                let below_the_last = self.checkout.take().filter(|top| relative(&folder, top).is_some());
                self.checkout = top_of(&folder).or(below_the_last).or(Some(folder.clone()));
                self.first_folder.get_or_insert_with(|| folder.clone());
                self.folder = folder;
                if let Some(left) = branch.and_then(|branch| self.branch.replace(branch)) {
                    push_latest(&mut self.earlier_branches, left, MAX_ITEMS);
                    self.earlier_branches.retain(|earlier| Some(earlier) != self.branch.as_ref());
                }
            }
            Step::Edited { path } => {
                // Files outside the checkout are scratch files and the client's own notes.
                if let Some(path) = self.within_checkout(&path) {
                    push_latest(&mut self.files, path, MAX_FILES);
                    self.uncommitted = true;
                    self.failing.iter_mut().for_each(|failing| failing.edited_since = true);
                }
            }
            Step::Commit(commit) => {
                self.commits.retain(|amended| subject(amended) != subject(&commit));
                push_latest(&mut self.commits, commit, MAX_COMMITS);
                self.uncommitted = false;
            }
            Step::PullRequest(url) => push_latest(&mut self.pull_requests, url, MAX_COMMITS),
            Step::Plan(plan) => {
                let title = plan.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
                self.goal = Some(text::excerpt(title.trim_start_matches("Plan:"), 200));
            }
            Step::Checklist(items) => self.plan = items.into_iter().take(MAX_ITEMS).collect(),
            Step::Item(item) => self.change_item(item),
            Step::Compaction(_) => self.compaction = Some(key),
            Step::Ran { command } => self.note_success(&command),
            Step::Failed { command, error } => {
                if purposes(&command).iter().any(|(purpose, _)| *purpose != Purpose::Run) {
                    self.failing = Some(FailedCommand { command, error, edited_since: false });
                }
            }
        }
    }

    /// Whether anything was changed or planned, as opposed to only looked at.
    pub fn is_substantial(&self) -> bool {
        !(self.files.is_empty() && self.commits.is_empty() && self.plan.is_empty() && self.goal.is_none())
    }

    pub fn is_unfinished(&self) -> bool {
        self.uncommitted || self.failing.is_some() || self.plan.iter().any(|item| item.status.is_open())
    }

    pub fn was_on(&self, branch: &str) -> bool {
        self.branch.iter().chain(&self.earlier_branches).any(|ours| ours == branch)
    }

    /// Drops each piece of text that fails the test.
    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.goal.take_if(|goal| !keep(goal));
        self.failing.take_if(|failing| !keep(&failing.command) || !keep(&failing.error));
        self.plan.retain(|item| keep(&item.text));
        self.commands.retain(|working| keep(&working.command));
    }

    fn within_checkout(&self, path: &str) -> Option<String> {
        let is_absolute = path.starts_with(['/', '~']) || path.get(1..2) == Some(":");
        let whole = if is_absolute { path.to_owned() } else { format!("{}/{path}", self.folder) };
        let within = match &self.checkout {
            Some(top) => relative(&whole, top),
            None => Some(path).filter(|_| !is_absolute),
        };
        within.map(|path| path.replace('\\', "/"))
    }

    fn change_item(&mut self, item: PlanItem) {
        match self.plan.iter_mut().find(|known| known.number == item.number) {
            Some(known) if item.text.is_empty() => known.status = item.status,
            Some(known) => *known = item,
            None if item.text.is_empty() => {}
            None => {
                // An item that follows a finished list starts the next one.
                if self.plan.iter().all(|known| !known.status.is_open()) {
                    self.plan.clear();
                }
                push_latest(&mut self.plan, item, MAX_ITEMS);
            }
        }
        self.plan.retain(|known| known.status != ItemStatus::Cancelled);
    }

    fn note_success(&mut self, line: &str) {
        let failed = self.failing.as_ref().map(|failing| (purposes(&failing.command), failing.edited_since));
        let (failed, edited_since) = failed.unwrap_or_default();
        for (purpose, command) in purposes(line) {
            let earlier_try = failed.iter().find(|(its, _)| *its == purpose).map(|(_, failed)| failed);
            self.failing.take_if(|_| earlier_try.is_some());
            let instead_of = earlier_try.filter(|failed| !edited_since && is_reworded(failed, &command)).cloned();
            // Drop the variant that failed, since this command replaces it.
            self.commands.retain(|known| Some(&known.command) != instead_of.as_ref());
            let known = self.commands.extract_if(.., |known| known.command == command).next();
            let (runs, known_instead) = known.map_or((0, None), |known| (known.runs, known.instead_of));
            self.commands.push(WorkingCommand {
                purpose,
                command,
                runs: runs + 1,
                instead_of: instead_of.or(known_instead),
            });
        }
        while self.commands.len() > MAX_COMMANDS {
            let least_run = (0..MAX_COMMANDS).min_by_key(|&place| self.commands[place].runs);
            self.commands.remove(least_run.unwrap_or(0));
        }
    }
}

fn purposes(line: &str) -> Vec<(Purpose, String)> {
    CommandLine::parse(line, "").map(|line| line.purposes()).unwrap_or_default()
}

/// Whether two commands differ but have the same targets. Running fewer tests is no fix for a failing test.
fn is_reworded(failed: &str, worked: &str) -> bool {
    let targets = |command: &str| CommandLine::parse(command, "").map(|line| line.targets());
    failed != worked && targets(failed) == targets(worked)
}

/// A commit's subject, without the hash before it.
fn subject(commit: &str) -> &str {
    let is_hash = |word: &str| word.len() >= 7 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
    commit.split_once(' ').filter(|(first, _)| is_hash(first)).map_or(commit, |(_, subject)| subject)
}

fn push_latest<T: PartialEq>(list: &mut Vec<T>, entry: T, most: usize) {
    list.retain(|known| *known != entry);
    list.push(entry);
    list.drain(..list.len().saturating_sub(most));
}
