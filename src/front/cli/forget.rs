//! `forget`.

use anyhow::{Context, Result, bail};
use clap::Args;

use super::output::{
    counted, one_line, say, {self},
};
use super::progress;
use super::scope::ScopeFlags;
use crate::service::daemon::client::Client;
use crate::service::{
    Forgetting, {self},
};
use crate::store::Store;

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
    pub fn run(self, main: &Client, client: &Client) -> Result<()> {
        if self.all_about.is_some() {
            let request =
                service::Forget { about: self.all_about, scope: self.scope.or_everywhere(), ..Default::default() };
            if request.scope.project.is_some() {
                return erase(client, request, self.yes);
            }
            erase(main, request.clone(), self.yes)?;
            for own in &main.own_stores()? {
                say!("In the store at {}:", own.paths().data.display())?;
                erase(own, request.clone(), self.yes)?;
            }
            // Asking for a closed store fails, and says which it is.
            let separate = Store::new(&main.paths().data).boundaries()?;
            let closed = separate.separate.keys().try_for_each(|project| main.for_project(project).map(drop));
            return closed.context("nothing was erased in one store");
        }
        // "decade" and "8080" are hex digits too, so they are ids only if memories have them.
        let could_be_ids = self.what.iter().all(|word| word.chars().all(|digit| digit.is_ascii_hexdigit()));
        let by_id = could_be_ids.then(|| client.call(service::Forget { ids: self.what.clone(), ..Default::default() }));
        let found = match by_id {
            Some(Ok(found)) => found,
            Some(Err(error)) if self.what.iter().all(|word| word.len() >= 8) => return Err(error),
            _ => client.call(service::Forget {
                query: Some(self.what.join(" ")),
                scope: self.scope.or_here(),
                ..Default::default()
            })?,
        };
        if found.memories.is_empty() {
            bail!(
                "no memory here holds those words. `memtail recall` finds one by its meaning, --all-projects looks \
                 everywhere, and --all-about also erases from conversations"
            );
        }
        // By id, so that what goes is what was shown.
        let ids = found.memories.iter().map(|memory| memory.id.to_string()).collect();
        erase(client, service::Forget { ids, ..Default::default() }, self.yes)
    }
}

/// Shows what would go, asks, and erases it.
pub fn erase(client: &Client, request: service::Forget, yes: bool) -> Result<()> {
    let preview = client.call(request.clone())?;
    let (purges, by_id) = (request.purge.is_some(), !request.ids.is_empty());
    if preview.memories.is_empty() && preview.turns == 0 {
        say!("Nothing stored matches. Going ahead still keeps it out of any earlier chat that is read later.")?;
    } else {
        say!("This erases {}:", extent(&preview, purges))?;
        output::memories(&preview.memories)?;
        preview.examples.iter().try_for_each(|sentence| say!("  {}", one_line(sentence)))?;
        if preview.sentences > preview.examples.len() as u64 {
            say!("  and {} more", preview.sentences - preview.examples.len() as u64)?;
        }
    }
    if !output::confirm("Erase for good?", yes)? {
        return say!("Nothing was erased.");
    }
    let erased = progress::call(client, service::Forget { confirm: true, ..request })?;
    say!("Erased {}.", extent(&erased, purges))?;
    say!("The assistant's own transcript still has the text, as does any backup file that you keep elsewhere.")?;
    say!("memtail won't take it from them again.")?;
    if by_id {
        say!("A name in it may still stand in other sentences; `memtail forget --all-about NAME` erases those.")?;
    }
    for file in &erased.out_of_reach {
        say!("memtail changes nothing in {}, which may hold it too.", one_line(&file.to_string_lossy()))?;
    }
    Ok(())
}

fn extent(forgetting: &Forgetting, purges: bool) -> String {
    let (memories, turns) =
        (counted(forgetting.memories.len(), "memory", "memories"), counted(forgetting.turns, "turn", "turns"));
    if purges {
        format!("{memories} and {turns}")
    } else {
        format!("{memories}, and {} in {turns}", counted(forgetting.sentences, "sentence", "sentences"))
    }
}
