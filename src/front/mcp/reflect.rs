//! `/reflect` in a chat: hands the assistant one packet after another, each in parts that its client won't cut.

use std::fmt::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::base::id::Id;
use crate::domain::memory::{Memory, State};
use crate::domain::project::Project;
use crate::pipeline::reflect::ReplyOutcome;
use crate::retrieve::context::escape_for_context;
use crate::service::daemon::client::Client;
use crate::service::{FindReflectCommand, ListReflections, NextPacket, ReflectCommand, SubmitReply, Ticket};

/// The most bytes in a tool's output. Claude Code warns at 10,000 tokens, and others cut at about 10 kB.
const CLAUDE_CODE_PART: usize = 24_000;
const OTHER_PART: usize = 9_000;

/// The pages stay in the assistant's context, so a long history takes several chats.
const MAX_PAGES: usize = 5;

const TRANSCRIPT_DELAY: Duration = Duration::from_secs(3);

/// One `/reflect`. Notes are taken only for a packet that it has handed out in full.
#[derive(Default)]
pub struct ChatReflection {
    command: Option<ReflectCommand>,
    pages: usize,
    /// The ticket of the current packet, and its unread parts in reverse order.
    open: Option<(Ticket, Vec<String>)>,
}

impl ChatReflection {
    /// The next part of the current packet, or the first of a new one.
    pub fn read(&mut self, client: &Client, project: Project) -> Result<String> {
        let command = find_command(client, &project)?;
        if self.turn() != Some(command.turn) {
            *self = Self { command: Some(command), ..Self::default() };
        }
        let command = self.command.as_ref().context("no command")?;
        if self.open.as_ref().is_none_or(|(_, parts)| parts.is_empty()) {
            let next = NextPacket { selection: command.selection.clone(), max_turns: None };
            let Some(packet) = client.call(next)?.filter(|_| self.pages < MAX_PAGES) else {
                return self.summary(client);
            };
            let instructions = match self.pages {
                0 => format!(
                    "{}\nHere, don't print that object, but pass it to the save_reflection tool.",
                    packet.instructions
                ),
                _ => "The same instructions hold for this packet.".to_owned(),
            };
            let limit = if command.client == "claude-code" { CLAUDE_CODE_PART } else { OTHER_PART };
            let mut parts = in_parts(&format!("{instructions}\n\nThe packet:\n{}", packet.data), limit);
            parts.reverse();
            self.open = Some((packet.ticket, parts));
        }
        let (_, parts) = self.open.as_mut().context("no packet")?;
        let part = parts.pop().unwrap_or_default();
        Ok(match parts.len() {
            0 => part + "\n\n[The packet ends here. Now call save_reflection.]",
            left => format!("{part}\n\n[The packet goes on in {left} more parts. Call reflect again for the next.]"),
        })
    }

    pub fn save(&mut self, client: &Client, reply: String) -> Result<String> {
        let (Some(command), Some((ticket, unread))) = (&self.command, &self.open) else {
            bail!("no packet is out. The user types /reflect, and the reflect tool then gives one");
        };
        ensure!(unread.is_empty(), "the packet has more parts; call reflect for each, and then save");
        let submission = SubmitReply { ticket: ticket.clone(), by: command.client.clone(), reply };
        match client.call(submission)? {
            ReplyOutcome::Useless => bail!(
                "nothing was saved. Give a list of notes, each with text, kind, scores, and cites that copy the user's \
                 words exactly from the turn that they name"
            ),
            ReplyOutcome::Outdated => {
                self.open = None;
                bail!("nothing was saved, since the history has changed meanwhile. Call reflect for a new packet")
            }
            ReplyOutcome::Kept => (self.open, self.pages) = (None, self.pages + 1),
        }
        let next = NextPacket { selection: command.selection.clone(), max_turns: Some(1) };
        if self.pages < MAX_PAGES && client.call(next)?.is_some() {
            return Ok("Saved. More turns wait: call reflect for the next packet.".to_owned());
        }
        self.summary(client)
    }

    fn turn(&self) -> Option<Id> {
        self.command.as_ref().map(|command| command.turn)
    }

    fn summary(&self, client: &Client) -> Result<String> {
        let ReflectCommand { selection, left_out, .. } = self.command.as_ref().context("no command")?;
        let id = Some(selection.reflection.to_string());
        let mut summary = "The reflection is over. Tell the user this, briefly and in their language.\n".to_owned();
        match client.call(ListReflections { id, ..ListReflections::default() })?.pop() {
            None => summary += "There was nothing new to reflect on.\n",
            Some(report) => {
                let told = |memories: &[Memory]| memories.iter().filter(|it| it.state == State::Active).count();
                let (added, refined, refused) =
                    (told(&report.added), told(&report.refined), report.refused.values().sum::<u32>());
                let (turns, closed, dropped) = (report.turns, report.closed.len(), report.dropped.len());
                writeln!(
                    summary,
                    "Turns read: {turns}. Notes added: {added}; refined: {refined}; closed: {closed}; dropped as junk: \
                     {dropped}; refused, as the user's words didn't support them: {refused}.\n\
                     In a terminal, `memtail list` shows the notes, and `memtail reflect --undo {}` takes this back.",
                    report.id.short()
                )?;
            }
        }
        if client.call(NextPacket { selection: selection.clone(), max_turns: Some(1) })?.is_some() {
            summary += "More turns wait. /reflect goes on with them, best in a new chat.\n";
        }
        for (other, turns) in left_out {
            writeln!(
                summary,
                "{turns} turns held in {} were left out. `/reflect all` hands you those too.",
                escape_for_context(other)
            )?;
        }
        Ok(summary)
    }
}

/// A client may call a tool a moment before it has written the prompt to its transcript.
fn find_command(client: &Client, project: &Project) -> Result<ReflectCommand> {
    let deadline = Instant::now() + TRANSCRIPT_DELAY;
    loop {
        match client.call(FindReflectCommand { project: project.clone() }) {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(200)),
            found => return found,
        }
    }
}

/// Cuts a text into parts at line breaks. No line comes near the limit.
fn in_parts(text: &str, limit: usize) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match parts.last_mut().filter(|part| part.len() + line.len() <= limit) {
            Some(part) => *part += line,
            None => parts.push(line.to_owned()),
        }
    }
    parts
}
