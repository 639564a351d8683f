//! Applies the main store's tombstones to a project's own store.
//!
//! A `forget` command goes to each store itself. This covers the rest: a store that was closed at the time, and what
//! was forgotten on another machine.

use std::collections::BTreeSet;

use anyhow::Result;

use super::plan::{self, Target};
use crate::app::App;
use crate::base::id::Id;
use crate::domain::privacy::Tombstone;
use crate::store::Store;

/// The stamp of the main store's tombstones when they were last followed.
const FOLLOWED: &str = "followed_main_store";

/// Whether this is a project's own store, and the main store has tombstones that it has not applied.
pub fn is_behind(app: &App) -> Result<bool> {
    let stamp = app.store.boundaries()?.main.as_ref().and_then(|main| Store::new(main).tombstones_stamp());
    Ok(stamp.is_some() && stamp != app.store.read(|store| store.meta(FOLLOWED))?)
}

/// A purge is not followed, since the main store also purges a project that has only moved here.
pub fn follow(app: &App) -> Result<()> {
    let boundaries = app.store.boundaries()?;
    let Some((main, project)) = boundaries.main.as_deref().map(Store::new).zip(boundaries.only.as_ref()) else {
        return Ok(());
    };
    let (stamp, theirs, ours) = (main.tombstones_stamp(), main.tombstones()?, app.store.tombstones()?);
    let held: BTreeSet<Id> = app.store.read(|store| store.all_claims())?.iter().map(|claim| claim.id).collect();
    let is_missed = |it: &&Tombstone| !it.is_of_a_purge() && ours.all().iter().all(|known| known.id != it.id);
    for tombstone in theirs.all().iter().filter(is_missed).filter(|it| it.overlaps(project)) {
        let mut claims = &tombstone.claims & &held;
        claims.retain(|claim| !ours.claims().contains(claim));
        if tombstone.is_undo {
            app.store.change_tombstones(|ours| ours.add(tombstone.clone()))?;
        } else if tombstone.topic.is_some() {
            plan::decide(app, Target::Reach(tombstone.clone().into()))?;
        } else if !claims.is_empty() {
            plan::decide(app, Target::Claims(claims))?;
        }
    }
    app.store.write(|store| store.set_meta(FOLLOWED, stamp))
}
