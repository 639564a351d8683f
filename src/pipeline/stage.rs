//! Background work. Each stage has its own durable position, so a slow or failing one holds up no other.

use std::time::Duration;

use anyhow::Result;

use crate::app::App;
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

/// What a stage says after one bounded piece of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    More,
    /// Nothing to do until something changes, or this much time has passed.
    Idle(Duration),
}

pub trait Stage: Send + Sync {
    fn name(&self) -> &'static str;

    fn phase(&self) -> Phase;

    /// Does one bounded piece of work. It is never called twice at once. An error shows in `status` as what
    /// blocks the stage, and the step is tried again later.
    fn step(&self, app: &App) -> Result<Next>;

    /// How much work is left. It has to answer during a step.
    fn pending(&self, app: &App) -> Result<u64>;

    /// Asks for work that would otherwise wait for a timer to be done by the next steps.
    fn run_soon(&self) {}

    /// What wakes it.
    fn notifier<'a>(&'a self, app: &'a App) -> &'a Notifier {
        &app.store.changed
    }

    /// Whether its steps change the ground under the other stages. It is then stepped only while it has work
    /// pending, with the others held.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// Being offline is no failure, so catching up goes on after such a stage's error.
    fn uses_network(&self) -> bool {
        false
    }

    /// A step that can wait on a network is not waited for when the other stages are held.
    fn can_be_paused(&self) -> bool {
        !self.uses_network()
    }
}
