//! Opening a client's SQLite database. It may hold logins, so it is never copied, and only asked for chats.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use reqwest::Url;
use rusqlite::{Connection, OpenFlags};

/// How the name of a database's write-ahead log ends.
pub const LOG: &str = "-wal";

pub fn open(database: &Path) -> Result<Connection> {
    let mut address = Url::from_file_path(database).map_err(|()| anyhow!("its path is not absolute"))?;
    // With no write-ahead log, the client isn't running. Without `immutable`, even a reader would create one.
    if !Path::new(&format!("{}{LOG}", database.display())).exists() {
        address.set_query(Some("immutable=1"));
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let sql = Connection::open_with_flags(address.as_str(), flags)?;
    sql.busy_timeout(Duration::from_secs(2))?;
    // Sorts would otherwise spill chat text into the system's temporary folder.
    sql.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(sql)
}
