//! Progress bars, drawn on standard error when that is a terminal.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::LazyLock;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::health::{Report, Unit};
use crate::service::Operation;
use crate::service::daemon::client::Client;

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Calls a long operation, with a bar for each task that it reports.
pub fn call<Op: Operation>(client: &Client, operation: Op) -> Result<Op::Reply> {
    let mut bars = Bars::default();
    client.call_watching(operation, |report| bars.show(report))
}

#[derive(Default)]
pub struct Bars(HashMap<String, ProgressBar>);

impl Bars {
    pub fn show(&mut self, report: &Report) {
        self.0.retain(|task, _| report.progress.contains_key(task));
        for (task, progress) in &report.progress {
            let bar = self.0.entry(task.clone()).or_insert_with(|| new_bar(task, progress.unit));
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
    }
}

fn new_bar(task: &str, unit: Unit) -> ProgressBar {
    let template = match unit {
        Unit::Bytes => "{prefix:>10} [{bar:30.cyan}] {bytes} of {total_bytes}, {eta} left",
        Unit::Items => "{prefix:>10} [{bar:30.cyan}] {human_pos} of {human_len}, {eta} left",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ");
    SCREEN.add(
        ProgressBar::no_length().with_style(style).with_prefix(task.to_owned()).with_finish(ProgressFinish::AndClear),
    )
}

/// Standard error, for log lines that must not tear a bar.
pub struct AboveTheBars;

impl Write for AboveTheBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        SCREEN.suspend(|| io::stderr().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
