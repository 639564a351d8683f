//! `reflect`: has a language model write a project's notes, and lists or undoes what it did.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use console::style;
use indicatif::{HumanCount, ProgressBar};

use super::output::{self, counted, date, one_line, say};
use crate::base::files::try_lock_file;
use crate::config::{Config, HeadlessClient, ModelSettings};
use crate::domain::memory::{Memory, State};
use crate::domain::project::Project;
use crate::models::llm::{Fault, Provider};
use crate::pipeline::reflect::{self, ReplyOutcome, spending};
use crate::service::daemon::client::Client;
use crate::service::{
    AddSpending, Estimate, ListReflections, NextPacket, PlanReflection, PlannedReflection, ReflectionReport,
    SubmitReply, UndoReflection,
};
use crate::store::Spent;

const NO_MODEL: &str = "no language model is named. Type /reflect in your assistant's chat, which needs no setup; or \
                        pass --with claude or --with codex; or give api_base and model under [summary] in the settings";

#[derive(Args)]
pub struct ReflectArgs {
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR", conflicts_with = "all_projects")]
    project: Option<String>,
    /// Every project, each by itself
    #[arg(long)]
    all_projects: bool,
    /// Run your own Claude Code or Codex, in place of the model in the settings
    #[arg(long, value_name = "claude|codex")]
    with: Option<HeadlessClient>,
    /// The model for that client to use
    #[arg(long, value_name = "NAME", requires = "with")]
    model: Option<String>,
    /// Say what would be sent where, and stop
    #[arg(long)]
    dry_run: bool,
    /// List earlier reflections
    #[arg(long, conflicts_with_all = ["with", "dry_run", "undo"])]
    list: bool,
    /// Take back all that a reflection changed [default: the project's latest]
    #[arg(long, value_name = "ID", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["with", "dry_run"])]
    undo: Option<String>,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

impl ReflectArgs {
    pub fn run(self, main: &Client) -> Result<()> {
        let project =
            (!self.all_projects).then(|| main.project_named(self.project.as_deref().unwrap_or("."))).transpose()?;
        let stores = match &project {
            Some(project) => vec![main.for_project(project)?],
            None => [Client::new(main.paths().clone())].into_iter().chain(main.own_stores()?).collect(),
        };
        match &self.undo {
            Some(id) => undo(&stores, project, id, self.yes),
            None if self.list => list(&stores, project),
            None => self.reflect(&stores, project, &Config::load(&main.paths().settings)?),
        }
    }

    fn reflect(&self, stores: &[Client], project: Option<Project>, config: &Config) -> Result<()> {
        let settings = match self.with {
            Some(client) => ModelSettings::Headless(config.summary.headless(client, self.model.clone())),
            None => config.summary.named_model()?.context(NO_MODEL)?,
        };
        let mut plans = Vec::new();
        for store in stores {
            let planned = super::progress::call(store, PlanReflection { project: project.clone() })?;
            plans.extend(planned.into_iter().map(|plan| (store, plan)));
        }
        if plans.is_empty() {
            return say!(
                "There is nothing new to reflect on{}.",
                project.map(|it| format!(" in {it}")).unwrap_or_default()
            );
        }
        describe(plans.iter().map(|(_, plan)| plan), &settings)?;
        if self.dry_run || !output::confirm("Send them?", self.yes)? {
            return say!("Nothing was sent.");
        }

        let mut run = Run {
            provider: Provider::new(settings)?,
            reply_tokens: config.summary.reply_tokens,
            spent: Spent::default(),
        };
        for (store, plan) in plans {
            let id = Some(plan.selection.reflection.to_string());
            let outcome = run.read_all(store, plan);
            store.call(ListReflections { id, ..ListReflections::default() })?.iter().try_for_each(report)?;
            outcome?;
        }
        let Spent { requests, input_tokens, output_tokens } = run.spent;
        let [input, output] = [input_tokens, output_tokens].map(|count| HumanCount(count as u64));
        say!("\nThat took {}, with {input} tokens in and {output} out.", counted(requests, "request", "requests"))
    }
}

struct Run {
    provider: Provider,
    reply_tokens: u32,
    spent: Spent,
}

impl Run {
    /// Each page is stored as it comes, so a run that is cut short goes on from there the next time.
    fn read_all(
        &mut self,
        store: &Client,
        PlannedReflection { mut selection, estimate }: PlannedReflection,
    ) -> Result<()> {
        let lock = try_lock_file(&store.paths().data, reflect::LOCK)?;
        let _lock = lock.context("another reflection is under way; try again when it has ended")?;
        let spinner = ProgressBar::new_spinner();
        spinner.enable_steady_tick(Duration::from_millis(120));
        let (mut limit, mut useless, mut read) = (reflect::PageLimit::default(), 0, 0);
        while let Some(packet) =
            store.call(NextPacket { selection: selection.clone(), max_turns: limit.max_turns() })?
        {
            let name = selection.project.short_name();
            spinner.set_message(format!("{}: {read} of {} turns read", one_line(name), estimate.turns));
            let (question, turns) = (packet.question(), packet.ticket.turns);
            let outcome = self.provider.ask(&question);
            let cost = spending::cost(&outcome, spending::bound(&question, self.reply_tokens));
            store.call(AddSpending(cost))?;
            self.spent += cost;
            let by = self.provider.settings().name();
            let fault = match outcome.and_then(|completion| Ok(completion.text?)) {
                Ok(reply) => match store.call(SubmitReply { ticket: packet.ticket, by, reply })? {
                    ReplyOutcome::Kept => {
                        limit.grow();
                        (useless, read) = (0, read + turns);
                        continue;
                    }
                    ReplyOutcome::Outdated => continue,
                    ReplyOutcome::Useless => Fault::Nonsense,
                },
                Err(failure) => failure.fault,
            };
            let why = self.provider.explain(&fault);
            useless += 1;
            ensure!(
                fault.depends_on_the_text() && useless < reflect::MAX_USELESS,
                "{why}. What it has not read still waits"
            );
            if !limit.shrink(turns) {
                spinner.suspend(|| tracing::warn!("a turn was passed over: {why}"));
                selection.skip += packet.covered;
            }
        }
        spinner.finish_and_clear();
        Ok(())
    }
}

fn describe<'a>(plans: impl Iterator<Item = &'a PlannedReflection>, settings: &ModelSettings) -> Result<()> {
    let mut total = Estimate::default();
    for PlannedReflection { selection, estimate } in plans {
        say!(
            "{}: {} of yours in {}, held in {}",
            one_line(selection.project.short_name()),
            counted(estimate.turns, "turn", "turns"),
            counted(estimate.conversations, "conversation", "conversations"),
            joined(&estimate.clients)
        )?;
        total.add(estimate);
    }
    say!("They go to {}, with the ends of the replies and the notes so far.", one_line(&settings.destination()))?;
    say!(
        "That is about {}, with {} tokens in and {} out.",
        counted(total.requests, "request", "requests"),
        HumanCount(total.input_tokens),
        HumanCount(total.output_tokens)
    )
}

fn joined(clients: &BTreeSet<String>) -> String {
    one_line(&clients.iter().map(String::as_str).collect::<Vec<_>>().join(", "))
}

fn report(report: &ReflectionReport) -> Result<()> {
    say!("\n{}", style(headline(report)).bold())?;
    let (told, doubtful): (Vec<&Memory>, Vec<&Memory>) =
        report.added.iter().partition(|it| it.state != State::Candidate);
    for (heading, memories) in [
        ("New notes", told),
        ("Said again, or reworded", report.refined.iter().collect()),
        ("Told only if it comes up again", doubtful),
        ("No longer true, or done", report.closed.iter().collect()),
        ("Dropped as junk", report.dropped.iter().collect()),
    ] {
        if !memories.is_empty() {
            say!("{heading}:")?;
            let row = |it: &&Memory| {
                vec![
                    format!("  {}", style(it.id.short()).yellow()),
                    style(it.kind).cyan().to_string(),
                    one_line(&it.text),
                ]
            };
            output::table(&memories.iter().map(row).collect::<Vec<_>>())?;
        }
    }
    for (flaw, count) in &report.refused {
        say!("Refused {} that {}.", counted(count, "note", "notes"), flaw.explanation())?;
    }
    say!("`memtail reflect --undo {}` takes all of this back.", report.id.short())
}

fn headline(report: &ReflectionReport) -> String {
    let project = report.project.as_ref().map_or("", Project::short_name);
    one_line(&format!("{project}: {} read by {}", counted(report.turns, "turn", "turns"), report.by))
}

fn list(stores: &[Client], project: Option<Project>) -> Result<()> {
    let mut rows = Vec::new();
    for store in stores {
        for report in store.call(ListReflections { project: project.clone(), ..ListReflections::default() })? {
            let counts = [&report.added, &report.refined, &report.closed, &report.dropped].map(Vec::len);
            let [added, refined, closed, dropped] = counts;
            rows.push(vec![
                style(report.id.short()).yellow().to_string(),
                style(date(report.time)).dim().to_string(),
                headline(&report),
                format!("{added} added, {refined} refined, {closed} closed, {dropped} dropped"),
            ]);
        }
    }
    if rows.is_empty() { say!("There has been no reflection here yet.") } else { output::table(&rows) }
}

fn undo(stores: &[Client], project: Option<Project>, id: &str, yes: bool) -> Result<()> {
    let (id, project) = if id.is_empty() { (None, project) } else { (Some(id.to_owned()), None) };
    for store in stores {
        let wanted = ListReflections { id: id.clone(), project: project.clone(), limit: Some(1) };
        let Some(found) = store.call(wanted)?.pop() else { continue };
        let question = format!("Undo the reflection of {} ({})?", date(found.time), headline(&found));
        if !output::confirm(&question, yes)? {
            return say!("Nothing was changed.");
        }
        store.call(UndoReflection { id: id.unwrap_or_else(|| found.id.to_string()) })?;
        return say!("Undone. Its turns count as unread again.");
    }
    bail!("there is no such reflection; `memtail reflect --list --all-projects` shows them")
}
