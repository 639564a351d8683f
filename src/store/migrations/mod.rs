//! The database's format, and the steps from each format to the next. A released step is never edited.

pub mod reviews;

use anyhow::{Result, ensure};
use rusqlite::Connection;

enum Alteration {
    Sql(&'static str),
    /// For data that SQL can't convert.
    Code(fn(&Connection) -> Result<()>),
}

/// Step N takes a store from format N to N + 1, in one transaction.
const STEPS: &[&[Alteration]] = &[&[Alteration::Sql(include_str!("../schema.sql"))], TO_FORMAT_2, TO_FORMAT_3];

#[rustfmt::skip]
const TO_FORMAT_2: &[Alteration] = &[
    Alteration::Sql(include_str!("redated.sql")),
    Alteration::Sql(include_str!("withdrawals.sql")),
    Alteration::Sql(include_str!("work.sql")),
    Alteration::Sql(include_str!("redact_again.sql")),
    Alteration::Sql(include_str!("reflections.sql")),
    Alteration::Code(reviews::convert),
    Alteration::Sql(include_str!("claim_keys.sql")),
    Alteration::Sql(include_str!("unspaced_terms.sql")),
];

const TO_FORMAT_3: &[Alteration] = &[Alteration::Sql(include_str!("changes.sql"))];

/// The format that this release writes.
pub const FORMAT: usize = STEPS.len();

pub fn format_of(sql: &Connection) -> Result<usize> {
    let format = sql.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    ensure!(format <= FORMAT, "it has format {format}, from a newer memtail; upgrade this one");
    Ok(format)
}

pub fn migrate(sql: &mut Connection, format: usize) -> Result<()> {
    for (before, step) in STEPS.iter().enumerate().skip(format) {
        let transaction = sql.transaction()?;
        for change in *step {
            match change {
                Alteration::Sql(statements) => transaction.execute_batch(statements)?,
                Alteration::Code(convert) => convert(&transaction)?,
            }
        }
        transaction.pragma_update(None, "user_version", before as u32 + 1)?;
        transaction.commit()?;
    }
    Ok(())
}
