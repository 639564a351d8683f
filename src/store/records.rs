//! Claims, the links between them, and the user's actions.

use anyhow::Result;

use super::columns::JsonColumn;
use super::{Reader, Writer};
use crate::base::id::Id;
use crate::domain::memory::{Action, Claim, Link, Origin, Records, Relation};
use crate::domain::project::Project;
use crate::domain::vector::Vector;

/// Counts changes to the records, so that a reader knows when to play them again.
const REVISION: &str = "records_revision";

/// How thoroughly a claim has been compared with the others.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Compared {
    ByWords = 1,
    ByMeaning = 2,
}

#[derive(Clone, Debug)]
pub struct StoredClaim {
    /// Its number in the order of arrival.
    pub arrival: i64,
    pub claim: Claim,
    /// The project of its turn or, if that is gone, the project stored in the claim.
    pub said_in: Option<Project>,
    pub vector: Option<Vector>,
    /// Whether it replaces another, which makes a memory even of a weak claim.
    replaces: bool,
}

/// How far the claims have been read, by something that keeps them in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClaimCursor {
    /// Changes whenever a claim is changed or deleted, but not when one is added.
    pub generation: i64,
    /// The arrival number and id of the last claim that was read.
    pub last: Option<(i64, Id)>,
}

impl ClaimCursor {
    pub fn arrival(&self) -> i64 {
        self.last.map_or(0, |(arrival, _)| arrival)
    }
}

impl StoredClaim {
    /// Most claims are too weak to become memories, and are not worth embedding.
    pub fn wants_vector(&self) -> bool {
        self.vector.is_none() && (self.claim.confidence >= Claim::DOUBTFUL || self.replaces)
    }
}

impl Writer<'_> {
    /// Adds a claim unless its id is known. True if it was new.
    pub fn add_claim(&self, claim: &Claim) -> Result<bool> {
        let derived = claim.origin == Origin::Judge;
        let is_new = self.change_records(
            "INSERT OR IGNORE INTO claims (id, turn, pinned, body) VALUES (?, ?, ?, ?)",
            (claim.id, claim.source.as_ref().map(|source| source.key), !derived, JsonColumn(claim)),
        )?;
        if is_new {
            self.note_arrival(claim.id, claim.time)?;
        }
        Ok(is_new)
    }

    /// Replaces the judge's claims from a turn. Those that the user has acted on stay as they are.
    pub fn set_judged(&self, turn: Id, judged: &[Claim]) -> Result<()> {
        // A newer judge may split the same words differently, and must not add a draft beside the note made from them.
        let notes: Vec<Claim> = self.claims_of(turn)?.into_iter().filter(Claim::is_note).collect();
        let mut claims = Vec::new();
        for claim in judged {
            let is_noted = claim.is_guess() && notes.iter().any(|note| note.shares_words(claim));
            claims.extend((!is_noted || self.is_ruled_on(claim.id)?).then_some(claim));
        }
        for old in self.derived_claims(turn)? {
            match claims.iter().find(|new| new.id == old.id && new.text == old.text) {
                Some(new) => self.change_records(
                    "UPDATE claims SET body = ?1, compared = 0 WHERE id = ?2 AND body != ?1",
                    (JsonColumn(new), new.id),
                )?,
                None => self.change_records("DELETE FROM claims WHERE id = ?", [old.id])?,
            };
        }
        claims.iter().try_for_each(|claim| self.add_claim(claim).map(drop))?;
        if judged.is_empty() { self.withdraw_pinned_claims(turn) } else { Ok(()) }
    }

    pub fn set_claim_vector(&self, claim: Id, vector: &Vector) -> Result<()> {
        self.admit(vector)?;
        self.change_records("UPDATE claims SET vector = ? WHERE id = ?", (vector, claim)).map(drop)
    }

    pub fn set_claim_keys(&self, claim: Id, keys: impl IntoIterator<Item = Id>) -> Result<()> {
        self.run("DELETE FROM claim_keys WHERE claim = (SELECT arrival FROM claims WHERE id = ?)", [claim])?;
        let insert = "INSERT OR IGNORE INTO claim_keys SELECT ?, arrival FROM claims WHERE id = ?";
        keys.into_iter().try_for_each(|key| self.run(insert, (key, claim)).map(drop))
    }

    pub fn set_compared(&self, claim: Id, compared: Compared) -> Result<()> {
        self.run("UPDATE claims SET compared = ? WHERE id = ?", (compared as u8, claim)).map(drop)
    }

    /// Does nothing if either claim has been deleted since the two were compared.
    pub fn add_link(&self, link: &Link) -> Result<()> {
        self.change_records(
            "INSERT OR REPLACE INTO links SELECT a.id, b.id, ?, ? FROM claims a, claims b WHERE a.id = ? AND b.id = ?",
            (link.relation, link.strength, link.earlier, link.later),
        )
        .map(drop)
    }

    pub fn add_shared_link(&self, link: &Link) -> Result<()> {
        self.change_records(
            "INSERT OR IGNORE INTO shared_links SELECT a.id, b.id, ?, ? FROM claims a, claims b WHERE a.id = ? AND b.id = ?",
            (link.relation, link.strength, link.earlier, link.later),
        )
        .map(drop)
    }

    /// Pins a claim, so that no rebuild deletes it.
    pub fn pin_claim(&self, claim: Id) -> Result<()> {
        self.run("UPDATE claims SET pinned = true WHERE id = ?", [claim]).map(drop)
    }

    /// Stores a claim's new project, and queues it for comparison with that project's claims.
    pub fn relocate_claim(&self, claim: &Claim) -> Result<()> {
        self.change_records("UPDATE claims SET body = ?, compared = 0 WHERE id = ?", (JsonColumn(claim), claim.id))
            .map(drop)
    }

    /// Replaces a claim's links, with both earlier and later claims.
    pub fn set_links(&self, claim: Id, links: &[Link]) -> Result<()> {
        let (known, mut standing) = (self.links_of(claim)?, Vec::new());
        for link in links {
            standing.extend((!self.is_overruled(link)?).then_some(*link));
        }
        let links = standing;
        for old in known.iter().filter(|old| !links.contains(old)) {
            self.change_records("DELETE FROM links WHERE later = ? AND earlier = ?", (old.later, old.earlier))?;
        }
        for new in links.iter().filter(|new| !known.contains(new)) {
            self.add_link(new)?;
            if new.relation == Relation::Replaces {
                // The later claim may have been skipped as too weak to embed. Now that it replaces one, it needs a
                // vector.
                self.run("UPDATE claims SET compared = min(compared, 1) WHERE id = ? AND vector IS NULL", [new.later])?;
            }
        }
        Ok(())
    }

    /// Logs an action, and pins the claims that it names so that no rebuild takes those away.
    pub fn add_action(&self, action: &Action) -> Result<()> {
        let mut named = action.change.memory().into_iter().chain(action.change.reviewed_claims());
        named.try_for_each(|claim| self.pin_claim(claim))?;
        let is_new =
            self.change_records("INSERT OR IGNORE INTO actions VALUES (?, ?)", (action.id, JsonColumn(action)))?;
        if is_new { self.note_arrival(action.id, action.time) } else { Ok(()) }
    }

    pub fn add_records(&self, records: &Records) -> Result<()> {
        records.redated.iter().try_for_each(|(&id, &time)| self.redate(id, time))?;
        // Oldest first, since those that are dated in the future are played in the order of their arrival.
        let (mut claims, mut actions) = (Vec::from_iter(&records.claims), Vec::from_iter(&records.actions));
        claims.sort_by_key(|claim| claim.time);
        actions.sort_by_key(|action| action.time);
        claims.into_iter().try_for_each(|claim| self.add_claim(claim).map(drop))?;
        records.links.iter().try_for_each(|link| self.add_link(link))?;
        actions.into_iter().try_for_each(|action| self.add_action(action))
    }

    pub fn compare_all_again(&self) -> Result<()> {
        self.run("UPDATE claims SET compared = 0 WHERE compared > 0", []).map(drop)
    }

    pub(super) fn change_records(&self, statement: &str, parameters: impl rusqlite::Params) -> Result<bool> {
        let changed = self.run(statement, parameters)? > 0;
        if changed {
            self.count_revision()?;
        }
        Ok(changed)
    }

    pub(super) fn count_revision(&self) -> Result<()> {
        self.run("INSERT INTO marks VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [REVISION]).map(drop)
    }
}

impl Reader<'_> {
    pub fn records_revision(&self) -> Result<i64> {
        Ok(self.meta(REVISION)?.unwrap_or(0))
    }

    pub fn records(&self) -> Result<Records> {
        Ok(Records {
            claims: self.all_claims()?,
            links: self.links()?,
            actions: self.actions()?,
            redated: self.redated()?,
        })
    }

    pub fn all_claims(&self) -> Result<Vec<Claim>> {
        self.rows("SELECT body FROM claims", [], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    /// The records as the ledger replays them: without the links of claims that a teammate forgot.
    pub fn records_in_force(&self) -> Result<Records> {
        let mut records = self.records()?;
        records.unlink_retired_claims();
        Ok(records)
    }

    /// The links that the ledger plays.
    pub fn links(&self) -> Result<Vec<Link>> {
        self.links_from("links_in_force", [])
    }

    /// Claims that have not been compared this thoroughly, the last to arrive first.
    pub fn claims_to_compare(&self, wanted: Compared, limit: u32) -> Result<Vec<StoredClaim>> {
        self.claims_where("compared < 2 AND compared = ? ORDER BY arrival DESC LIMIT ?", (wanted as u8 - 1, limit))
    }

    pub fn count_to_compare(&self, wanted: Compared) -> Result<u64> {
        self.count("SELECT count(*) FROM claims WHERE compared < 2 AND compared < ?", [wanted as u8])
    }

    /// How many claims were ever added, including deleted ones.
    pub fn claims_arrived(&self) -> Result<u64> {
        self.count("SELECT max(arrival) FROM claims", [])
    }

    /// The newest claims that have this lookup key.
    pub fn claims_with_key(&self, key: Id, limit: u32) -> Result<Vec<Id>> {
        let query =
            "SELECT id FROM claim_keys JOIN claims ON arrival = claim WHERE key = ? ORDER BY claim DESC LIMIT ?";
        self.rows(query, (key, limit), |row| Ok(row.get(0)?))
    }

    pub fn stored_claim(&self, id: Id) -> Result<Option<StoredClaim>> {
        Ok(self.claims_where("id = ?", [id])?.pop())
    }

    pub fn has_teammates_records(&self) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM claims WHERE body ->> 'author' GLOB '@*')
                         OR EXISTS (SELECT 1 FROM actions WHERE body ->> 'author' GLOB '@*')";
        Ok(self.value(query, [])? == Some(true))
    }

    /// The newest claims, in reverse order of arrival.
    pub fn latest_claims(&self, limit: u32) -> Result<Vec<Claim>> {
        Ok(self.claims_where("true ORDER BY arrival DESC LIMIT ?", [limit])?.into_iter().map(|it| it.claim).collect())
    }

    /// All claims from a turn.
    pub fn claims_of(&self, turn: Id) -> Result<Vec<Claim>> {
        Ok(self.claims_where("turn = ? ORDER BY arrival", [turn])?.into_iter().map(|stored| stored.claim).collect())
    }

    /// The claims from a turn that the user has dropped or confirmed.
    pub fn reviewed_claims_of(&self, turn: Id) -> Result<Vec<Claim>> {
        let pinned = self.claims_where("turn = ? AND pinned", [turn])?.into_iter().map(|stored| stored.claim);
        let mut claims: Vec<Claim> = pinned.filter(|claim| !claim.is_note()).collect();
        if !claims.is_empty() {
            let reviewed: Vec<Id> = self.actions()?.iter().flat_map(|it| it.change.reviewed_claims()).collect();
            claims.retain(|claim| reviewed.contains(&claim.id));
        }
        Ok(claims)
    }

    /// The unpinned claims from a turn, which judging it again may change.
    pub(super) fn derived_claims(&self, turn: Id) -> Result<Vec<Claim>> {
        Ok(self.claims_where("turn = ? AND NOT pinned", [turn])?.into_iter().map(|stored| stored.claim).collect())
    }

    /// See [`StoredClaim::said_in`]. An edit of a global memory counts as said where the memory was.
    pub fn said_in(&self, claim: Id, memory: Id) -> Result<Option<Project>> {
        let of = |claim| self.stored_claim(claim).map(|stored| stored?.said_in);
        Ok(of(claim)?.or(of(memory)?))
    }

    /// Whether the claims before the cursor are unchanged. If not, the cursor is reset to the start.
    pub fn keep_or_rewind(&self, read: &mut ClaimCursor) -> Result<bool> {
        let generation = self.meta("claims_generation")?.unwrap_or(0);
        let there = self.value("SELECT id FROM claims WHERE arrival = ?", [read.arrival()])?;
        let holds = generation == read.generation && there == read.last.map(|(_, id)| id);
        if !holds {
            *read = ClaimCursor { generation, last: None };
        }
        Ok(holds)
    }

    /// The claims that this one is linked with.
    pub fn partners(&self, claim: Id) -> Result<Vec<Id>> {
        Ok(self
            .links_of(claim)?
            .iter()
            .map(|link| if link.later == claim { link.earlier } else { link.later })
            .collect())
    }

    fn links_of(&self, claim: Id) -> Result<Vec<Link>> {
        self.links_from("links WHERE later = ?1 OR earlier = ?1", [claim])
    }

    pub(super) fn links_from(&self, source: &str, parameters: impl rusqlite::Params) -> Result<Vec<Link>> {
        self.rows(&format!("SELECT earlier, later, relation, strength FROM {source}"), parameters, |row| {
            Ok(Link { earlier: row.get(0)?, later: row.get(1)?, relation: row.get(2)?, strength: row.get(3)? })
        })
    }

    fn claims_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<StoredClaim>> {
        let query = format!(
            "SELECT arrival, body, vector,
                    (SELECT projects.name FROM turns JOIN projects ON projects.id = project WHERE key = claims.turn),
                    EXISTS (SELECT 1 FROM links WHERE later = claims.id AND relation = 'replaces')
             FROM claims WHERE {condition}"
        );
        self.rows(&query, parameters, |row| {
            let claim: Claim = row.get::<_, JsonColumn<_>>(1)?.0;
            let said_in = row.get::<_, Option<_>>(3)?.or_else(|| claim.said_in.clone().or(claim.project.clone()));
            Ok(StoredClaim { arrival: row.get(0)?, claim, said_in, vector: row.get(2)?, replaces: row.get(4)? })
        })
    }
}
