//! `forget`.

use anyhow::{Result, bail};
use clap::Args;

use super::output::{self, counted, one_line, say};
use super::progress;
use super::scope::ScopeFlags;
use crate::base::error::ErrorKind;
use crate::service::daemon::client::Client;
use crate::service::{Forget, Forgetting};

#[derive(Args)]
pub struct ForgetArgs {
    /// Memories' ids, or words that a memory holds
    #[arg(value_name = "ID|QUERY", required_unless_present = "all_about", conflicts_with = "all_about")]
    what: Vec<String>,
    /// Every memory and every sentence that holds this text, in every project
    #[arg(long, value_name = "TEXT")]
    all_about: Option<String>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
}

impl ForgetArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let forget = |request: &Forget| client.forget(request, progress::call);
        let (preview, request) = if self.all_about.is_some() {
            let request =
                Forget { about: self.all_about, scope: self.scope.or_everywhere(client)?, ..Forget::default() };
            (forget(&request)?, request)
        } else {
            let found = self.find(client)?;
            if found.memories.is_empty() {
                found.check_complete()?;
                bail!(
                    "no memory here holds those words, and none has that id. `memtail recall` finds one by its \
                     meaning, --all-projects looks everywhere, and --all-about also erases from conversations"
                );
            }
            // Erase by id, so that exactly the memories that were shown are erased.
            let ids = found.memories.iter().map(|memory| memory.id.to_string()).collect();
            (found, Forget { ids, scope: self.scope.or_here(client)?, ..Forget::default() })
        };
        erase(&request, &preview, self.yes, forget)
    }

    /// Takes the arguments as ids or as words. "decade", "8080" and "ed25519" are hex too, so anything shorter than the
    /// ids that `list` prints is tried as words first. It is an id only if it mixes letters and digits and names a
    /// memory in scope.
    fn find(&self, client: &Client) -> Result<Forgetting> {
        let scope = self.scope.or_here(client)?;
        let look = |request| client.forget(&Forget { scope: scope.clone(), ..request }, Client::call);
        let by_words = || look(Forget { query: Some(self.what.join(" ")), ..Forget::default() });
        let by_ids = || match look(Forget { ids: self.what.clone(), ..Forget::default() }) {
            Err(error) if ErrorKind::of(&error) == ErrorKind::NotFound => Ok(Forgetting::default()),
            found => found,
        };
        let are_all = |test: fn(&str) -> bool| self.what.iter().all(|word| test(word));
        if !are_all(|word| (4..=16).contains(&word.len()) && word.chars().all(|digit| digit.is_ascii_hexdigit())) {
            return by_words();
        }
        if are_all(|word| word.len() >= 8) {
            return by_ids().and_then(|found| if found.memories.is_empty() { by_words() } else { Ok(found) });
        }
        let found = by_words()?;
        let are_mixed =
            are_all(|word| word.len() >= 8 || (word.contains(char::is_numeric) && word.contains(char::is_alphabetic)));
        if !found.memories.is_empty() || !are_mixed {
            return Ok(found);
        }
        let named = by_ids()?;
        let show_here = named.memories.iter().all(|memory| scope.sees(memory.project.as_ref(), memory.role.as_deref()));
        Ok(if show_here { named } else { found })
    }
}

/// Shows what would be erased, asks, and then calls `forget` to erase it.
pub fn erase(
    request: &Forget,
    preview: &Forgetting,
    yes: bool,
    forget: impl Fn(&Forget) -> Result<Forgetting>,
) -> Result<()> {
    if preview.is_empty() {
        say!("Nothing stored matches. Going ahead still keeps it out of any earlier chat that is read later.")?;
    } else {
        say!("This erases {}:", extent(preview, request))?;
        output::memories(&preview.memories)?;
        preview.examples.iter().try_for_each(|sentence| say!("  {}", one_line(sentence)))?;
        let unlisted = (preview.sentences + preview.prompts).saturating_sub(preview.examples.len() as u64);
        if unlisted > 0 && request.purge.is_none() {
            say!("  and {unlisted} more, counting repeats")?;
        }
    }
    if !output::confirm("Erase for good?", yes)? {
        return say!("Nothing was erased.");
    }

    let erased = forget(&Forget { confirm: true, ..request.clone() })?;
    say!("Erased {}.", extent(&erased, request))?;
    say!("The assistant's own transcript still has the text, as does any backup file that you keep elsewhere.")?;
    say!("memtail won't take it from them again.")?;
    if !request.ids.is_empty() {
        say!("A name in it may still stand in other sentences; `memtail forget --all-about NAME` erases those.")?;
    }
    for file in &erased.out_of_reach {
        say!("memtail changes nothing in {}, which may hold it too.", one_line(&file.to_string_lossy()))?;
    }
    erased.check_complete()
}

fn extent(forgetting: &Forgetting, request: &Forget) -> String {
    let (memories, turns) =
        (counted(forgetting.memories.len(), "memory", "memories"), counted(forgetting.turns, "turn", "turns"));
    if let Some(project) = &request.purge {
        return format!("{memories} and {turns}, which is all of {}", one_line(project.as_str()));
    }
    let stored = format!("{memories}, and {} in {turns}", counted(forgetting.sentences, "sentence", "sentences"));
    match forgetting.prompts {
        0 => stored,
        prompts => format!("{stored}, and {}", counted(prompts, "logged prompt", "logged prompts")),
    }
}
