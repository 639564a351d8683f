//! What `install` says once the daemon runs: what it read, what it learned, and what to do next.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::{Term, style, truncate_str};

use super::output::{counted, one_line, say};
use super::progress::Bars;
use crate::domain::memory::Kind;
use crate::front::install::Assistant;
use crate::language::text::BLOCK_END;
use crate::pipeline::stage::Phase;
use crate::service::daemon::client::Client;
use crate::service::{GetHealth, GetOverview, GetStatus, Overview};

/// How long to wait for the first catch-up. Years of history can take minutes, and the daemon goes on by itself.
const MAX_WAIT: Duration = Duration::from_secs(40);

/// How many lines of the example are shown under each heading, and in all.
const LINES_A_SECTION: usize = 3;
const MAX_LINES: usize = 16;
const MAX_EVERYWHERE: usize = 3;

pub fn show(client: &Client, has_assistant: bool) -> Result<()> {
    let is_done = wait_for_catch_up(client)?;
    let overview = client.call(GetOverview { project: client.locate(".").ok() })?;
    let so_far = if is_done { "" } else { " so far" };
    if overview.turns > 0 {
        let title = |name: &String| Assistant::named(name).map_or_else(|_| one_line(name), |it| it.title.to_owned());
        say!(
            "\n{} {} of yours, from {} in {} ({}).",
            style(format!("It has read{so_far}")).bold(),
            counted(overview.turns, "message", "messages"),
            counted(overview.conversations, "conversation", "conversations"),
            counted(overview.projects, "project", "projects"),
            overview.clients.iter().map(title).collect::<Vec<_>>().join(", "),
        )?;
        show_learned(&overview)?;
    }
    if let Some((project, block)) = &overview.example {
        say!("\n{}", style(format!("A new conversation in {} is now told:", one_line(project.short_name()))).bold())?;
        abridged(block).iter().try_for_each(|line| say_fitting(&format!("  {line}")))?;
        say!("  {}", style("`memtail context` prints all of it, in any project.").dim())?;
    }
    if !is_done {
        say!("\nIt goes on reading in the background; `memtail status` shows how far it is.")?;
    }
    show_next_steps(&overview, has_assistant)
}

/// False if the catch-up is still going on after [`MAX_WAIT`].
fn wait_for_catch_up(client: &Client) -> Result<bool> {
    let (mut bars, start) = (Bars::default(), Instant::now());
    while start.elapsed() < MAX_WAIT {
        let status = client.call(GetStatus {})?;
        if [Phase::Capture, Phase::Distil].iter().all(|phase| status.pending.get(phase).is_none_or(|&it| it == 0)) {
            return Ok(true);
        }
        bars.show(&client.call(GetHealth {})?);
        thread::sleep(Duration::from_millis(50) + start.elapsed() / 20);
    }
    Ok(false)
}

fn show_learned(overview: &Overview) -> Result<()> {
    if overview.kinds.is_empty() {
        return say!("Nothing in them is plain enough to keep as a memory yet.");
    }
    let named = |(&kind, &count): (&Kind, &usize)| match kind {
        Kind::Progress => counted(count, "report of progress", "reports of progress"),
        _ => counted(count, kind.name(), &format!("{kind}s")),
    };
    say!("{} {}.", style("It has learned").bold(), overview.kinds.iter().map(named).collect::<Vec<_>>().join(", "))?;
    if !overview.everywhere.is_empty() {
        say!("Each stays in its project, except what it took to hold everywhere:")?;
    }
    let mut everywhere = overview.everywhere.iter().take(MAX_EVERYWHERE);
    everywhere.try_for_each(|memory| say_fitting(&format!("  - {}", one_line(&memory.text))))?;
    if overview.everywhere.len() > MAX_EVERYWHERE {
        say!("  and {} more", overview.everywhere.len() - MAX_EVERYWHERE)
    } else {
        Ok(())
    }
}

fn show_next_steps(overview: &Overview, has_assistant: bool) -> Result<()> {
    let reflect = "Type /reflect in a project's chat ($reflect in Codex), and your assistant turns the earlier \
                   conversations there into notes. That spares you far more repeats than memtail does alone.";
    let review = "Run `memtail review` to keep or drop what it has learned, with one key for each.";
    let begin = "Tell your assistant something that lasts, such as “we always use pnpm here”. The next conversation \
                 in that project knows it, and `memtail list` shows it.";
    let steps = [
        (has_assistant && overview.turns > 0, reflect),
        (!overview.kinds.is_empty(), review),
        (has_assistant && overview.kinds.is_empty(), begin),
        (true, "`memtail selfcheck` tests the whole setup."),
    ];
    say!("\n{}", style("Next").bold())?;
    steps.into_iter().filter(|&(applies, _)| applies).try_for_each(|(_, step)| say_step(step))
}

/// An item of the list under "Next". A terminal would break it in the middle of a word.
pub fn say_step(step: &str) -> Result<()> {
    let width = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| usize::from(columns));
    say!("{}", textwrap::fill(step, textwrap::Options::new(width).initial_indent("- ").subsequent_indent("  ")))
}

/// The start of each section of a block. The notes come first, since they are what is new to the user.
fn abridged(block: &str) -> Vec<String> {
    let sections = block.trim_end().trim_end_matches(BLOCK_END).split("\n## ").skip(1);
    let mut sections: Vec<Vec<&str>> = sections.map(|section| section.trim().lines().collect()).collect();
    let (mut lines, mut room) = (Vec::new(), MAX_LINES);
    sections.reverse();
    for section in sections.into_iter().filter(|section| section.len() > 1) {
        let shown = (section.len() - 1).min(LINES_A_SECTION);
        let Some(left) = room.checked_sub(1 + shown) else { break };
        room = left;
        let heading = style(one_line(section[0])).cyan().to_string();
        lines.splice(0..0, [heading].into_iter().chain(section[1..=shown].iter().map(|line| one_line(line))));
    }
    lines
}

fn say_fitting(line: &str) -> Result<()> {
    let columns = Term::stdout().size_checked().map_or(120, |(_, columns)| usize::from(columns));
    say!("{}", truncate_str(line, columns.saturating_sub(1).max(20), "…"))
}
