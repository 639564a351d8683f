//! Reflection: what waits for it, handing out packets and taking replies, and looking back at what it changed.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Operation, Service};
use crate::app::snapshot::FullSnapshot;
use crate::base::clock;
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::memory::{Memory, NoteFlaw};
use crate::domain::project::Project;
use crate::models::judge::orders;
use crate::pipeline::gate::Gate;
use crate::pipeline::reflect::{self, ReplyOutcome, reminder, spending};
pub use crate::pipeline::reflect::{Estimate, Packet, Selection, Ticket};
use crate::store::{Reader, Spent};

/// How long after the user typed `/reflect` their assistant may ask for packets.
const REQUEST_LIFETIME: SignedDuration = SignedDuration::from_mins(30);

/// Reads the newest turns, and says what each project has that no model has read.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanReflection {
    /// Every project if left out.
    pub project: Option<Project>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PlannedReflection {
    pub selection: Selection,
    #[serde(flatten)]
    pub estimate: Estimate,
}

impl Operation for PlanReflection {
    const NAME: &str = "plan_reflection";
    const WRITES: bool = true;
    type Reply = Vec<PlannedReflection>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        service.prepare_reflection()?;
        let (app, gate) = (&service.app, Gate::new(&service.app)?);
        self.project.as_ref().map_or(Ok(()), |project| may_send(project, &gate))?;
        let (projects, upto) = app.store.read(|store| Ok((store.projects()?, store.last_turn_row()?)))?;
        let mut plans = Vec::new();
        for project in self.project.map_or(projects, |project| vec![project]) {
            let selection = Selection::new(project, upto);
            let estimate = Estimate::of(&app.store.read(|store| selection.turns(&gate, store))?, app)?;
            plans.extend((estimate.turns > 0).then_some(PlannedReflection { selection, estimate }));
        }
        Ok(plans)
    }
}

/// Finds the user's `/reflect` command. It fails unless that is their latest prompt in a conversation of the project.
#[derive(Debug, Serialize, Deserialize)]
pub struct FindReflectCommand {
    pub project: Project,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReflectCommand {
    /// The key of its turn, and the client that it was typed in.
    pub turn: Id,
    pub client: String,
    /// That client's conversations, or after `/reflect all` every client's.
    pub selection: Selection,
    /// How many turns it leaves out, for each other client.
    pub left_out: BTreeMap<String, usize>,
}

impl Operation for FindReflectCommand {
    const NAME: &str = "find_reflect_command";
    const WRITES: bool = true;
    type Reply = ReflectCommand;

    fn run(self, service: &Service) -> Result<ReflectCommand> {
        service.prepare_reflection()?;
        let (app, gate) = (&service.app, Gate::new(&service.app)?);
        may_send(&self.project, &gate)?;
        app.store.read(|store| {
            let (recent, mut sessions) =
                (store.user_turns_since(&self.project, clock::now() - REQUEST_LIFETIME)?, HashSet::new());
            let mut latest =
                store.turns_at(&recent)?.into_iter().rev().filter(|it| sessions.insert(it.turn.session.clone()));
            let (asked, wants_all) = latest
                .find_map(|stored| {
                    let (_, rest) = orders::command(&stored.turn.text).filter(|&(name, _)| name == "reflect")?;
                    let wants_all = stored.turn.text[rest..].trim().eq_ignore_ascii_case("all");
                    Some((stored, wants_all))
                })
                .context("the user has not asked for a reflection. They can type /reflect, or $reflect in Codex")?;
            let all = Selection::new(self.project.clone(), asked.row - 1);
            let (client, mut left_out) = (asked.turn.client, BTreeMap::new());
            for turn in all.turns(&gate, store)?.into_iter().filter(|turn| !wants_all && turn.client != client) {
                *left_out.entry(turn.client).or_default() += 1;
            }
            let selection = Selection { client: (!wants_all).then(|| client.clone()), ..all };
            Ok(ReflectCommand { turn: asked.turn.key, client, selection, left_out })
        })
    }
}

/// The next page of a selection, or nothing once it has all been read.
#[derive(Debug, Serialize, Deserialize)]
pub struct NextPacket {
    pub selection: Selection,
    /// A lower limit on the page's turns, after a model failed on more.
    pub max_turns: Option<usize>,
}

impl Operation for NextPacket {
    const NAME: &str = "next_packet";
    const WRITES: bool = true;
    type Reply = Option<Packet>;

    fn run(self, service: &Service) -> Result<Option<Packet>> {
        service.drain(&service.stages.erasing)?;
        Packet::next(&self.selection, self.max_turns.unwrap_or(usize::MAX), &service.app)
    }
}

/// Checks a model's reply to a packet, and stores what passes.
#[derive(Debug, Serialize, Deserialize)]
pub struct SubmitReply {
    pub ticket: Ticket,
    /// The model or client that replied.
    pub by: String,
    pub reply: String,
}

impl Operation for SubmitReply {
    const NAME: &str = "submit_reply";
    const WRITES: bool = true;
    type Reply = ReplyOutcome;

    fn run(self, service: &Service) -> Result<ReplyOutcome> {
        let verdict = reflect::keep(&service.app, &self.ticket, &self.by, &self.reply)?;
        service.settle_reflection().map(|()| verdict)
    }
}

/// Counts a request that a command made against today's tokens.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AddSpending(pub Spent);

impl Operation for AddSpending {
    const NAME: &str = "add_spending";
    const WRITES: bool = true;
    type Reply = ();

    fn run(self, service: &Service) -> Result<()> {
        service.app.store.write(|store| store.add_spending(spending::today(), self.0))
    }
}

/// What reflections have changed, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListReflections {
    /// Only the reflection whose id starts with this.
    pub id: Option<String>,
    pub project: Option<Project>,
    /// 20 if left out.
    pub limit: Option<usize>,
}

/// What one reflection changed. Each memory is as it stands now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReflectionReport {
    pub id: Id,
    pub time: Timestamp,
    pub by: String,
    pub project: Option<Project>,
    /// How many of the user's turns it read.
    pub turns: usize,
    /// The notes that it was the first to write, and those that it wrote again.
    pub added: Vec<Memory>,
    pub refined: Vec<Memory>,
    /// What it replaced, withdrew or found done.
    pub closed: Vec<Memory>,
    /// What it found to be junk.
    pub dropped: Vec<Memory>,
    pub refused: BTreeMap<NoteFlaw, u32>,
}

impl Operation for ListReflections {
    const NAME: &str = "reflections";
    type Reply = Vec<ReflectionReport>;

    fn run(self, service: &Service) -> Result<Self::Reply> {
        let snapshot = service.app.full_snapshot()?;
        service.app.store.read(|store| {
            let mut reports = Vec::new();
            for id in
                store.reflection_ids()?.into_iter().filter(|id| starts_with(*id, self.id.as_deref().unwrap_or("")))
            {
                if reports.len() == self.limit.unwrap_or(20) {
                    break;
                }
                if self.project.is_none() || self.project == store.project_of_reflection(id)? {
                    reports.extend(ReflectionReport::of(id, &snapshot, store)?);
                }
            }
            Ok(reports)
        })
    }
}

impl ReflectionReport {
    fn of(id: Id, snapshot: &FullSnapshot, store: &Reader) -> Result<Option<Self>> {
        let Some(reflection) = store.reflection(id)? else { return Ok(None) };
        let (ledger, made) = (&snapshot.ledger, reflection.records.iter().copied().collect::<HashSet<Id>>());
        let memory_of = |claim: Id| Some(ledger.memory(claim)?.id);
        let earlier_notes = snapshot.records.claims().filter(|claim| claim.is_note() && !made.contains(&claim.id));
        let earlier_notes = earlier_notes.filter(|claim| made.contains(&ledger.wording(claim.id).unwrap_or(claim.id)));
        let rewritten: HashSet<Id> = earlier_notes.filter_map(|claim| memory_of(claim.id)).collect();
        let written: HashSet<Id> = made.iter().filter_map(|&claim| memory_of(claim)).collect();
        let outcomes = made.iter().filter_map(|&claim| ledger.outcome(claim));
        let closed: HashSet<Id> = outcomes.flat_map(|outcome| &outcome.closed).map(|&(memory, _)| memory).collect();
        let drops = snapshot.records.actions.iter().filter(|action| made.contains(&action.id));
        let dropped: HashSet<Id> = drops.filter_map(|action| memory_of(action.change.memory()?)).collect();
        let among = |ids: &HashSet<Id>| ledger.memories().filter(|it| ids.contains(&it.id)).cloned().collect();
        Ok(Some(Self {
            id,
            time: reflection.time,
            by: reflection.by,
            project: store.project_of_reflection(id)?,
            turns: reflection.turns.len(),
            added: among(&(&written - &rewritten)),
            refined: among(&rewritten),
            closed: among(&closed),
            dropped: among(&dropped),
            refused: reflection.refused,
        }))
    }
}

/// Takes back all that a reflection changed, and says what that was. Its turns are unread again.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoReflection {
    /// The start of its id.
    pub id: String,
}

impl Operation for UndoReflection {
    const NAME: &str = "undo_reflection";
    const WRITES: bool = true;
    type Reply = ReflectionReport;

    fn run(self, service: &Service) -> Result<ReflectionReport> {
        ensure!(
            self.id.trim().len() >= 4,
            "a reflection's id is 4 to 16 hex digits, as `memtail reflect --list` shows"
        );
        let mut found = ListReflections { id: Some(self.id.clone()), ..ListReflections::default() }.run(service)?;
        ensure!(found.len() < 2, "several reflections have an id that starts with {}; give more of it", self.id);
        let report =
            found.pop().ok_or_else(|| ErrorKind::NotFound.error(format!("no reflection has the id {}", self.id)))?;
        reflect::undo(&service.app, &[report.id])?;
        service.settle_reflection().map(|()| report)
    }
}

/// How many turns wait in a project, if it is time to remind the user of `/reflect`.
#[derive(Debug, Serialize, Deserialize)]
pub struct RemindToReflect {
    pub project: Project,
}

impl Operation for RemindToReflect {
    const NAME: &str = "remind_to_reflect";
    type Reply = Option<usize>;

    fn run(self, service: &Service) -> Result<Option<usize>> {
        reminder::due(&service.app, &self.project)
    }
}

impl Service {
    /// Captures and judges the newest turns, so that the packet has them and their drafts.
    fn prepare_reflection(&self) -> Result<()> {
        let stages = &self.stages;
        self.drain(&stages.erasing)?;
        self.drain(&stages.recovery)?;
        self.drain(&stages.capture)?;
        self.drain(&stages.distiller)
    }

    /// Waits until a reflection's changes show in the memories and the Markdown files.
    pub(super) fn settle_reflection(&self) -> Result<()> {
        self.drain(&self.stages.erasing)?;
        self.drain(&self.stages.distiller)?;
        self.mirror_now();
        Ok(())
    }
}

fn may_send(project: &Project, gate: &Gate) -> Result<()> {
    gate.check(Some(project), clock::now())?;
    ensure!(gate.may_send_from(project), "{project} is local_only, so none of it goes to a language model");
    Ok(())
}

fn starts_with(id: Id, typed: &str) -> bool {
    id.to_string().starts_with(&typed.trim().to_lowercase())
}
