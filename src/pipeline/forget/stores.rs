//! Applies one request to each of the user's stores that may hold what it names.

use std::path::Path;

use anyhow::Result;

use super::plan::Forgetting;
use super::request::Forget;
use crate::base::error::ErrorKind;
use crate::base::id::Id;
use crate::domain::project::Project;
use crate::store::Store;

/// Calls `forget_in` with the data folder of each such store, and adds up the reports.
///
/// The main store always counts, since it may have kept its copy of a project that has a store of its own by now.
pub fn forget_in_each(
    main: &Path,
    request: &Forget,
    mut forget_in: impl FnMut(&Path, Forget) -> Result<Forgetting>,
) -> Result<Forgetting> {
    let boundaries = Store::new(main).boundaries()?;
    let project = request.purge.as_ref().or(request.scope.project.as_ref());
    let home = project.and_then(|project| boundaries.own_store(project)).map_or(main, |folder| folder);
    let is_by_id = !request.ids.is_empty();
    let overlaps = |own: &Project| is_by_id || project.is_none_or(|it| it.holds(own) || own.holds(it));
    let own_stores = boundaries.separate.iter().filter(|(own, _)| overlaps(own)).map(|(_, folder)| &**folder);
    // Search other stores only for whole ids, since a prefix may match a different memory there.
    let is_unambiguous = request.ids.iter().all(|id| id.parse::<Id>().is_ok());
    let folders = [main].into_iter().chain(own_stores).filter(|&folder| is_unambiguous || folder == home);

    let (mut all, mut unknown_id) = (Forgetting::default(), None);
    for folder in folders {
        if folder != main && !Store::new(folder).has_boundaries() {
            all.out_of_reach.push(folder.to_owned());
            all.closed_stores.extend((!is_by_id || folder == home).then(|| folder.to_owned()));
            continue;
        }
        match forget_in(folder, request.clone()) {
            Ok(report) => all.add(report),
            Err(error) if is_by_id && ErrorKind::of(&error) == ErrorKind::NotFound => unknown_id = Some(error),
            Err(error) => return Err(error),
        }
    }
    unknown_id.filter(|_| all.memories.is_empty() && all.closed_stores.is_empty()).map_or(Ok(all), Err)
}

impl Forgetting {
    /// Fails if a store that had to be looked at was closed.
    pub fn check_complete(&self) -> Result<()> {
        self.closed_stores.first().map_or(Ok(()), |folder| {
            let folder = folder.display();
            Err(ErrorKind::Unavailable
                .error(format!("nothing was erased in one store: it is not in {folder}; is it mounted?")))
        })
    }

    fn add(&mut self, other: Self) {
        let Self { mut memories, turns, sentences, prompts, examples, out_of_reach, closed_stores } = other;
        memories.retain(|memory| self.memories.iter().all(|known| known.id != memory.id));
        self.memories.extend(memories);
        self.turns += turns;
        self.sentences += sentences;
        self.prompts += prompts;
        self.examples.extend(examples);
        self.out_of_reach.extend(out_of_reach);
        self.closed_stores.extend(closed_stores);
    }
}
