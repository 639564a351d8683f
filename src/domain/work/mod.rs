//! The record of work: what assistants did with their tools, without file contents or bulk output.

mod failure;
mod progress;
mod shell;
mod step;

pub use self::failure::{CommandResult, error_line, is_specific, running_process, signature};
pub use self::progress::{Work, WorkingCommand};
pub use self::shell::{CommandLine, Purpose};
pub use self::step::{ItemStatus, PlanItem, Step};

/// `path` relative to `folder`, if it is within that. The paths may be another operating system's.
pub fn relative<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches(['/', '\\'])).filter(|_| !folder.is_empty())?;
    rest.strip_prefix(['/', '\\']).or(rest.is_empty().then_some(rest))
}
