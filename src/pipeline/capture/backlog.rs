//! The files that wait to be read, and reading several of them for one transaction.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::reading::{FileReader, Portion};
use super::report::describe;
use super::roots::Changed;
use crate::app::App;
use crate::base::health::{Task, Unit};
use crate::base::parallel::POOL;
use crate::domain::cursor::Cursor;
use crate::domain::turn::Withdrawal;
use crate::pipeline::gate::{Admitted, Gate};

/// A batch takes no further file after this long, so that a live conversation soon gets its turn.
const BATCH_TIME: Duration = Duration::from_millis(60);

/// A backlog of fewer bytes is read on the calling thread alone.
const WORTH_THREADS: u64 = 1 << 20;

#[derive(Default)]
pub struct Backlog {
    queue: VecDeque<QueuedFile>,
    queued: HashSet<OsString>,
    bytes_done: u64,
    bytes_left: u64,
}

struct QueuedFile {
    file: Changed,
    /// The reader, once the file has been started.
    reading: Option<Box<FileReader>>,
    /// Its next portion, if that was parsed while the last batch was being stored.
    ahead: Option<Box<Portion>>,
    left: u64,
    is_live: bool,
}

/// The result of reading one portion of a queued file.
struct ReadResult {
    job: QueuedFile,
    admitted: Admitted,
    withdrawals: Vec<Withdrawal>,
    cursor: Cursor,
    position: u64,
    is_last: bool,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// Queues files. A few changed files are live conversations, and go first. Many are history, and go last, oldest
    /// first. `were_watched` says that their changes were noticed as they were made.
    pub fn add(&mut self, mut files: Vec<Changed>, were_watched: bool) {
        const FEW: usize = 8;
        files.retain(|file| self.queued.insert(file.path.clone().into()));
        files.sort_by(|a, b| (a.modified, a.path.as_os_str()).cmp(&(b.modified, b.path.as_os_str())));
        self.bytes_left += files.iter().map(|file| file.size).sum::<u64>();
        let urgent = if files.len() <= FEW { files.len() } else { 0 };
        let is_live = were_watched && self.queue.is_empty();
        let queued = |file: Changed| QueuedFile { left: file.size, file, reading: None, ahead: None, is_live };
        self.queue.extend(files.into_iter().map(queued));
        self.queue.rotate_right(urgent);
    }

    /// Moves the waiting files that are among `paths` to the front.
    pub fn hasten(&mut self, paths: &HashSet<PathBuf>) {
        for path in paths.iter().filter(|path| self.queued.contains(path.as_os_str())).take(8) {
            let place = self.queue.iter().rposition(|job| job.file.path.as_os_str() == path);
            if let Some(job) = place.and_then(|place| self.queue.remove(place)) {
                self.queue.push_front(job);
            }
        }
    }

    /// Stores the next turns with their cursors. Returns the finished files that were started before this batch,
    /// and so may have changed meanwhile. After an error, the backlog has to be made afresh.
    pub fn read_batch(&mut self, app: &App) -> Result<Vec<PathBuf>> {
        if self.queue.is_empty() {
            app.health.progress(Task::Capture, 0, 0, Unit::Bytes);
            return Ok(Vec::new());
        }
        let mut outcomes = self.read_portions(app)?;
        let mut admitted = Admitted::default();
        outcomes.iter_mut().for_each(|outcome| admitted.append(std::mem::take(&mut outcome.admitted)));
        self.parse_ahead_during(app, || {
            app.store.write(|store| {
                outcomes.iter().try_for_each(|outcome| store.withdraw(&outcome.withdrawals))?;
                admitted.store(store)?;
                outcomes.iter().try_for_each(|outcome| store.set_cursor(&outcome.job.file.path, &outcome.cursor))
            })
        })?;

        let mut slow = Vec::new();
        for ReadResult { mut job, position, is_last, .. } in outcomes.into_iter().rev() {
            let left = if is_last { 0 } else { job.file.size.saturating_sub(position).min(job.left) };
            (self.bytes_done, self.bytes_left) =
                (self.bytes_done + job.left - left, self.bytes_left - (job.left - left));
            if is_last {
                self.queued.remove(job.file.path.as_os_str());
                slow.extend(job.reading.map(|_| job.file.path));
            } else {
                job.left = left;
                self.queue.push_front(job);
            }
        }
        app.health.progress(Task::Capture, self.bytes_done, self.bytes_done + self.bytes_left, Unit::Bytes);
        if self.queue.is_empty() {
            *self = Self::default();
        }
        Ok(slow)
    }

    /// Storing takes one thread, so another parses the next files meanwhile. They pass the gate only afterwards, since
    /// it has to see what was stored.
    fn parse_ahead_during(&mut self, app: &App, store: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.is_worth_threads() {
            return store();
        }
        let (is_stored, deadline) = (AtomicBool::new(false), Instant::now() + BATCH_TIME);
        let has_time = |_: &&mut QueuedFile| !is_stored.load(Relaxed) && Instant::now() < deadline;
        let unstarted = self.queue.iter_mut().filter(|job| job.reading.is_none());
        POOL.in_place_scope(|scope| {
            scope.spawn(|_| unstarted.take_while(has_time).for_each(|job| job.parse_ahead(app)));
            let outcome = store();
            is_stored.store(true, Relaxed);
            outcome
        })
    }

    fn is_worth_threads(&self) -> bool {
        self.bytes_left >= WORTH_THREADS && self.queue.len() > 1
    }

    /// One portion each of the first files, in their order.
    fn read_portions(&mut self, app: &App) -> Result<Vec<ReadResult>> {
        let (is_shared, deadline) = (self.is_worth_threads(), Instant::now() + BATCH_TIME);
        let jobs = Mutex::new(std::iter::from_fn(|| self.queue.pop_front()).enumerate());
        let work = || -> Result<Vec<(usize, ReadResult)>> {
            let (gate, mut outcomes) = (Gate::new(app)?, Vec::new());
            while outcomes.is_empty() || (Instant::now() < deadline && !app.is_stopping()) {
                let Some((place, job)) = jobs.lock().next() else { break };
                outcomes.push((place, job.read_portion(&gate, app)?));
            }
            Ok(outcomes)
        };
        let shares = if is_shared { POOL.broadcast(|_| work()) } else { vec![work()] };
        let mut outcomes: Vec<_> = shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        outcomes.sort_by_key(|&(place, _)| place);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

impl QueuedFile {
    fn open(&self, known: &Cursor, app: &App) -> Box<FileReader> {
        let has_lost_track = known.has_withheld && app.withheld.get(&known.thread.session).is_none();
        let cursor = if has_lost_track { known.rewound() } else { known.clone() };
        let mut reading = FileReader::new(&self.file.path, self.file.format, cursor);
        reading.is_live = self.is_live;
        Box::new(reading)
    }

    /// A failure is left for [`Self::read_portion`] to meet again, and report.
    fn parse_ahead(&mut self, app: &App) {
        let Ok(known) = app.store.read(|store| store.cursor(&self.file.path)) else { return };
        let mut reading = self.open(&known.unwrap_or_default(), app);
        if let Ok(portion) = panic::catch_unwind(AssertUnwindSafe(|| reading.next_portion())) {
            (self.reading, self.ahead) = (Some(reading), Some(Box::new(portion)));
        }
    }

    fn read_portion(mut self, gate: &Gate, app: &App) -> Result<ReadResult> {
        let Changed { path, stamp, .. } = &self.file;
        let known = app.store.read(|store| store.cursor(path))?.unwrap_or_default();
        let (was_started, ahead) = (self.reading.is_some(), self.ahead.take());
        let mut reading = self.reading.take().unwrap_or_else(|| self.open(&known, app));
        let read = || {
            let mut portion = ahead.map_or_else(|| reading.next_portion(), |ahead| *ahead);
            let sifted = app.store.read(|store| portion.drop_second_hand(store));
            let Portion { messages, titles, withdrawals, cursor, position, is_last } = portion;
            (sifted.and_then(|()| gate.admit_all(messages, titles)), withdrawals, cursor, position, is_last)
        };
        // Text that trips up a parser or the redactor would otherwise hold up every file behind it.
        let (admitted, withdrawals, mut cursor, position, is_last) = panic::catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| {
                let mut cursor = Cursor { stamp: Some(*stamp), ..known.clone() };
                cursor.trouble.failure = Some("it met a fault in memtail; the log says where".to_owned());
                (Ok(Admitted::default()), Vec::new(), cursor, 0, true)
            });
        let admitted = admitted?;
        cursor.has_withheld = app.withheld.get(&cursor.thread.session).is_some();
        let (trouble, before) = (&cursor.trouble, &known.trouble);
        if (&trouble.failure, &trouble.flaws) != (&before.failure, &before.flaws) && !trouble.is_none() {
            tracing::warn!("{}", describe(path, trouble));
        }
        self.reading = (was_started || !is_last).then_some(reading);
        Ok(ReadResult { job: self, admitted, withdrawals, cursor, position, is_last })
    }
}
