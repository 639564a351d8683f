//! Background work. Each stage has its own durable position, so a slow or failing one holds up no other.

use std::time::Duration;

use anyhow::Result;

use crate::app::App;
use crate::base::health::Task;
use crate::base::named::named_enum;
use crate::base::notifier::Notifier;

named_enum! {
    /// The heading that `status` counts a stage's work under.
    pub enum Phase {
        Capture = "capture",
        Distil = "distil",
        Embed = "embed",
        Upkeep = "upkeep",
    }
}

/// The result of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    More,
    /// Nothing to do until something changes, or this much time has passed.
    Idle(Duration),
}

/// How a stage's steps are fitted in among the others'.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduling {
    /// It runs beside the others.
    Local,
    /// It rewrites what the others read, so it is stepped only while it has work, with the others paused.
    Exclusive,
    /// It may wait on a network. Pausing doesn't wait for it, and catching up goes on if it fails.
    Remote,
}

pub trait Stage: Send + Sync {
    fn task(&self) -> Task;

    fn phase(&self) -> Phase;

    /// Does one bounded piece of work. It is never called twice at once. An error shows in `status` as what
    /// blocks the stage, and the step is tried again later.
    fn step(&self, app: &App) -> Result<Next>;

    /// How much work is left. It must not block while a step runs.
    fn pending(&self, app: &App) -> Result<u64>;

    /// Makes the next steps do the work that would otherwise wait for a timer.
    fn run_soon(&self) {}

    /// The notifier that wakes the stage.
    fn notifier<'a>(&'a self, app: &'a App) -> &'a Notifier {
        &app.store.changed
    }

    fn scheduling(&self, _: &App) -> Scheduling {
        Scheduling::Local
    }
}
