//! Turns a client's tool calls into steps of work.
//!
//! Clients name their tools differently but give them much the same fields, so a format only says where a call and
//! its result are. A result is decoded only if its call is worth keeping, which most are not.

use std::sync::LazyLock;

use regex::Regex;

use super::Transcript;
use crate::base::id::Id;
use crate::base::pattern;
use crate::domain::work::{self, CommandLine, CommandResult, ItemStatus, PlanItem, Step};
use crate::language::text;
use crate::pipeline::formats::{Json, time};

/// Past this many calls without a result, the oldest are dropped.
const MAX_OPEN_CALLS: usize = 32;
/// A shorter id may be a counter, which other conversations use too.
const MIN_UNIQUE_CALL: usize = 24;
/// In bytes.
const MAX_LINE: usize = 200;
const MAX_PLAN: usize = 2000;
const MAX_SUMMARY: usize = 12_000;

const SHELLS: &[&str] =
    &["bash", "shell", "powershell", "exec_command", "shell_command", "run_shell_command", "run_terminal_cmd"];
const EDITORS: &[&str] = &[
    "edit",
    "editor",
    "multiedit",
    "write",
    "notebookedit",
    "create",
    "write_file",
    "replace",
    "strreplace",
    "edit_file",
];
const TODO_LISTS: &[&str] = &["todowrite", "todo_write", "todolist", "write_todos", "update_plan"];

/// A call that waits for its result.
#[derive(Debug)]
pub(crate) struct OpenCall {
    id: String,
    /// The id that its next result will have. For a command that Codex polls, that is the poll's or the process's.
    awaited: String,
    effect: Effect,
}

#[derive(Debug)]
enum Effect {
    /// A shell command, with any commit subject in it, for when Git prints nothing.
    Command(CommandLine, Option<String>),
    /// The steps that it makes if it succeeds.
    Steps(Vec<Step>),
    /// A new todo item, whose number is in the result.
    NewItem(String),
}

impl Transcript {
    /// Notes a call, if it is to a tool that does work.
    pub(crate) fn call_tool(&mut self, id: &str, name: &str, input: &Json) {
        let is_one_of = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let effect = match name {
            _ if is_one_of(SHELLS) => self.command(input),
            _ if is_one_of(EDITORS) => {
                Some(self.edits([&*input.any(&["file_path", "path", "notebook_path", "filePath"]).text()]))
            }
            // Without a list, the call only reads the current one.
            _ if is_one_of(TODO_LISTS) && input.any(&["todos", "plan"]).exists() => {
                let items = input.any(&["todos", "plan"]).items();
                Some(Effect::Steps(vec![Step::Checklist(items.iter().filter_map(plan_item).collect())]))
            }
            "apply_patch" => {
                let patch = if input.is_string() { input.text() } else { input.any(&["input", "patch"]).text() };
                Some(self.edits(patched_files(&patch)))
            }
            "TaskCreate" => Some(Effect::NewItem(text::whole_words(&input["subject"].text(), MAX_LINE))),
            "TaskUpdate" => plan_item(input).map(|item| {
                Effect::Steps(vec![Step::Item(PlanItem { number: input["taskId"].word().to_owned(), ..item })])
            }),
            "ExitPlanMode" | "exit_plan_mode" => {
                let plan = without_code(&input["plan"].text(), MAX_PLAN);
                (!plan.is_empty()).then(|| Effect::Steps(vec![Step::Plan(plan)]))
            }
            "write_stdin" => {
                let polled = self.open_calls.iter_mut().find(|call| call.awaited == input["session_id"].word());
                return polled.into_iter().for_each(|call| id.clone_into(&mut call.awaited));
            }
            _ => None,
        };
        self.open(id, effect);
    }

    pub(crate) fn call_shell(&mut self, id: &str, line: &str) {
        self.open(id, self.running(line));
    }

    /// Notes a call that changes these files.
    pub(crate) fn call_editor<'a>(&mut self, id: &str, paths: impl IntoIterator<Item = &'a str>) {
        self.open(id, Some(self.edits(paths)));
    }

    /// Whether a record may hold the result of a call that was noted.
    pub(crate) fn awaits_result_in(&self, record: &Json) -> bool {
        self.open_calls.iter().any(|call| record.mentions(&call.awaited))
    }

    /// Records the result of a call. `printed` is called only if the output matters.
    pub(crate) fn tool_result(&mut self, id: &str, is_error: bool, time: &Json, printed: impl FnOnce() -> String) {
        let Some(call) = self.open_calls.extract_if(.., |call| call.awaited == id).next() else { return };
        let steps = match &call.effect {
            Effect::Command(line, subject) => {
                let printed = printed();
                let steps = self.steps_of_command(line, subject.as_deref(), is_error, &printed, time);
                if let Some(process) = work::running_process(&printed).filter(|_| steps.is_empty()) {
                    return self.open_calls.push(OpenCall { awaited: process.to_owned(), ..call });
                }
                steps
            }
            _ if is_error => return,
            Effect::Steps(steps) => steps.clone(),
            Effect::NewItem(text) => {
                let number =
                    printed().chars().skip_while(|&it| it != '#').skip(1).take_while(char::is_ascii_digit).collect();
                vec![Step::Item(PlanItem { number, status: ItemStatus::Pending, text: text.clone() })]
            }
        };
        if self.thread.checkout.is_none() && !steps.is_empty() {
            self.note_branch("", time);
        }
        for (number, step) in steps.iter().enumerate() {
            self.add_step(step, &call.id, number, time);
        }
    }

    /// For a record that may say which branch is checked out.
    pub(crate) fn note_stated_branch(&mut self, branch: &Json, time: &Json) {
        if branch.exists() {
            self.note_branch(&branch.text(), time);
        }
    }

    /// Records the working folder and its branch, if either has changed. An empty branch is an unknown one.
    fn note_branch(&mut self, branch: &str, time: &Json) {
        let checkout = Id::of([&self.thread.place, branch]);
        if !self.thread.place.is_empty() && self.thread.checkout.replace(checkout) != Some(checkout) {
            let branch = Some(branch.to_owned()).filter(|name| !matches!(name.as_str(), "" | "HEAD"));
            self.add_step(
                &Step::Checkout { folder: self.thread.place.clone(), branch },
                &checkout.to_string(),
                0,
                time,
            );
        }
    }

    pub(crate) fn note_pull_request(&mut self, url: &str, time: &Json) {
        let id = format!("{} {url}", self.thread.session);
        self.add_step(&Step::PullRequest(url.to_owned()), &id, 0, time);
    }

    pub(crate) fn note_plan(&mut self, id: &str, plan: &str, time: &Json) {
        self.add_step(&Step::Plan(without_code(plan, MAX_PLAN)), id, 0, time);
    }

    pub(crate) fn note_compaction(&mut self, id: &str, summary: &str, time: &Json) {
        // Clients start the summary with a sentence addressed to the model.
        let summary =
            summary.split_once("Summary:\n").or(summary.split_once("own analysis:\n")).map_or(summary, |it| it.1);
        let summary = without_code(summary, MAX_SUMMARY);
        if !summary.is_empty() {
            self.add_step(&Step::Compaction(summary), id, 0, time);
        }
    }

    fn open(&mut self, id: &str, effect: Option<Effect>) {
        self.open_calls.retain(|call| call.id != id);
        if let Some(effect) = effect.filter(|_| !id.is_empty()) {
            self.open_calls.drain(..self.open_calls.len().saturating_sub(MAX_OPEN_CALLS));
            self.open_calls.push(OpenCall { id: id.to_owned(), awaited: id.to_owned(), effect });
        }
    }

    fn command(&self, input: &Json) -> Option<Effect> {
        let written = input.any(&["command", "cmd"]);
        let words: Vec<_> = written.items().iter().map(Json::text).collect();
        let mut line = match &words[..] {
            [] => written.text().into_owned(),
            [_shell, option, script] if option.starts_with('-') => script.to_string(),
            _ => words.join(" "),
        };
        let folder = input.any(&["workdir", "cwd", "dir_path", "directory"]).text();
        if !folder.is_empty() && folder != "." {
            line = format!("cd '{}' && {line}", folder.trim_start_matches("file://"));
        }
        self.running(&line)
    }

    fn running(&self, line: &str) -> Option<Effect> {
        Some(Effect::Command(CommandLine::parse(line, &self.thread.place)?, commit_subject(line)))
    }

    fn edits<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Effect {
        let paths = paths.into_iter().filter(|path| !path.is_empty() && !path.contains('\n'));
        let edited = |path| Step::Edited { path: work::relative(path, &self.thread.place).unwrap_or(path).to_owned() };
        Effect::Steps(paths.map(edited).collect())
    }

    fn steps_of_command(
        &mut self,
        line: &CommandLine,
        subject: Option<&str>,
        is_error: bool,
        printed: &str,
        time: &Json,
    ) -> Vec<Step> {
        static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
            pattern::regex(r"(?m)^(?:Output: )?\[([!-~]+|detached HEAD) (?:\(root-commit\) )?([0-9a-f]{7,40})\] (.*)")
        });
        static PULL_REQUEST: LazyLock<Regex> =
            LazyLock::new(|| pattern::regex(r"https://[!-~]+/(?:pull|merge_requests)/[0-9]+"));

        let command = line.text();
        let mut steps = match CommandResult::of(line, is_error, printed) {
            CommandResult::Worked => vec![Step::Ran { command: command.clone() }],
            CommandResult::Failed(error) => vec![Step::Failed { command: command.clone(), error }],
            CommandResult::Unclear => Vec::new(),
        };
        let worked = matches!(steps[..], [Step::Ran { .. }]);
        let does = |wanted: &[&str]| line.actions().any(|action| wanted.contains(&action.as_str()));
        let mut branch = None;
        if does(&["git checkout", "git switch"]) {
            let switched = printed.rsplit_once("Switched to ").and_then(|(_, rest)| rest.split('\'').nth(1));
            branch = switched.filter(|name| !name.contains(char::is_whitespace));
        }
        if does(&["git commit", "git cherry-pick", "git revert"]) {
            let before = steps.len();
            for (_, [on, hash, subject]) in COMMIT.captures_iter(printed).map(|found| found.extract()) {
                steps.push(Step::Commit(format!("{hash} {}", text::whole_words(subject, MAX_LINE))));
                branch = Some(on).filter(|on| !on.contains(' '));
            }
            steps.extend(subject.filter(|_| worked && steps.len() == before).map(|it| Step::Commit(it.to_owned())));
        }
        // After a `cd` the branch may be another repository's.
        if let Some(branch) = branch.filter(|_| !command.contains("cd ") && !command.contains("git -C")) {
            self.note_branch(branch, time);
        }
        if worked && (command.contains("pr create") || command.contains("mr create")) {
            PULL_REQUEST.find(printed).into_iter().for_each(|url| self.note_pull_request(url.as_str(), time));
        }
        steps
    }

    fn add_step(&mut self, step: &Step, id: &str, number: usize, time: &Json) {
        let within = if id.len() < MIN_UNIQUE_CALL { [&self.thread.session, time.word()] } else { ["", ""] };
        let key = Id::of(["step", id, within[0], within[1], &number.to_string()]);
        self.add_work(key, time::parse(&time.text()), step.to_string());
    }
}

fn plan_item(item: &Json) -> Option<PlanItem> {
    let status = match item["status"].word() {
        "deleted" => ItemStatus::Cancelled,
        "done" => ItemStatus::Completed,
        status => status.parse().ok()?,
    };
    let words =
        if item["taskId"].exists() { &item["subject"] } else { item.any(&["content", "step", "description", "title"]) };
    Some(PlanItem { number: String::new(), status, text: text::whole_words(&words.text(), MAX_LINE) })
}

fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    let headers = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    headers.filter(|(verb, _)| verb.ends_with(" File") || *verb == "Move to").map(|(_, path)| path.trim())
}

/// The first line of the message, whether that is quoted or a here-document.
fn commit_subject(line: &str) -> Option<String> {
    let (_, arguments) = line.split_once("git commit")?;
    let (first, rest) = arguments.split_once('\n').unwrap_or((arguments, ""));
    let subject = if first.contains("<<") {
        rest.lines().next()?
    } else {
        let (_, quoted) = first.split_once("m \"").or(first.split_once("m '"))?;
        quoted.split(if first.contains("m \"") { '"' } else { '\'' }).next()?
    };
    Some(text::whole_words(subject, MAX_LINE)).filter(|subject| !subject.is_empty())
}

/// As many whole lines as fit. Blocks of code are left out, since they are mostly the contents of files.
fn without_code(markdown: &str, bytes: usize) -> String {
    let (mut kept, mut in_code) = (String::new(), false);
    for line in markdown.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        if line.trim_start().starts_with("```") {
            in_code = !in_code;
        } else if !in_code && kept.len() + line.len() <= bytes {
            kept.extend([line, "\n"]);
        } else if !in_code {
            break;
        }
    }
    kept.trim_end().to_owned()
}
