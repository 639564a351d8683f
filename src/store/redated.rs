//! Keeps a wrong date from deciding what is true.
//!
//! A record can't have been said after it arrived, and stored records come before one that arrives now. A claim or
//! action whose date says otherwise is given a separate replay time. Its own date is never changed, since it may be the
//! present clock that is wrong.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::columns::Millis;
use super::{Reader, Writer};
use crate::base::clock;
use crate::base::id::{Id, IdMap};

/// The clock's time when the last claim or action arrived. No record is replayed later than that.
const LAST_ARRIVAL: &str = "last_arrival";

/// When the clock is found to be set back and no record shows since when, it is assumed to be this long.
const UNNOTICED: SignedDuration = SignedDuration::from_hours(24);

impl Reader<'_> {
    pub fn redated(&self) -> Result<IdMap<Timestamp>> {
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, Timestamp::from_nanosecond(row.get::<_, i64>(1)?.into())?));
        Ok(self.rows("SELECT id, time FROM redated", [], read)?.into_iter().collect())
    }
}

impl Writer<'_> {
    /// Sets the replay time of a claim or action, unless it has an earlier one.
    pub fn redate(&self, id: Id, time: Timestamp) -> Result<()> {
        let upsert = "INSERT INTO redated VALUES (?, ?) ON CONFLICT DO UPDATE SET time = min(time, excluded.time)";
        self.change_records(upsert, (id, i64::try_from(time.as_nanosecond())?)).map(drop)
    }

    /// To be called for each claim or action that has just been added.
    pub(super) fn note_arrival(&self, id: Id, time: Timestamp) -> Result<()> {
        let now = clock::now();
        if self.meta(LAST_ARRIVAL)?.is_none_or(|Millis(last)| last > now) {
            self.redate_the_future(id, time, now)?;
        }
        if time > now {
            self.redate(id, now)?;
        }
        self.set_meta(LAST_ARRIVAL, Millis(now))
    }

    /// After the clock was set back, moves the records that are now in the future before the new one, keeping their
    /// order.
    fn redate_the_future(&self, new: Id, its_time: Timestamp, now: Timestamp) -> Result<()> {
        let records = self.records()?;
        let claims = records.claims.iter().map(|claim| (claim.id, claim.time));
        let dated = claims.chain(records.actions.iter().map(|action| (action.id, action.time)));
        let mut places: Vec<(Timestamp, Id)> = dated
            .filter(|&(id, _)| id != new)
            .map(|(id, time)| (*records.redated.get(&id).unwrap_or(&time), id))
            .collect();
        places.sort();
        let (past, future) = places.split_at(places.partition_point(|&(place, _)| place <= now));
        let set_back = its_time.min(now - UNNOTICED).max(Timestamp::UNIX_EPOCH) - SignedDuration::from_millis(1);
        let start = past.last().map_or(set_back, |&(latest, _)| latest.max(set_back));
        for (&(_, id), rank) in future.iter().zip(1..) {
            self.redate(id, start + SignedDuration::from_nanos(rank))?;
        }
        if future.is_empty() { Ok(()) } else { self.set_meta("claims_generation", Id::random()) }
    }
}
