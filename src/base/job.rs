//! Slow work on a thread of its own, so that a stage's steps stay short and nothing waits for it at exit.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::base::error::panicked;

const MAX_STEP: Duration = Duration::from_millis(200);

pub struct Job<T>(Receiver<Result<T>>);

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || _ = sender.send(work()))?;
        Ok(Self(receiver))
    }

    /// The job's result, or `None` if it is still running after a short wait.
    pub fn outcome(&self) -> Option<Result<T>> {
        match self.0.recv_timeout(MAX_STEP) {
            Ok(outcome) => Some(outcome),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(panicked())),
        }
    }
}
