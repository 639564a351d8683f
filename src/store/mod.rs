//! SQLite and the files beside it. Only this module writes SQL.
//!
//! Each file here adds the methods for its tables to [`Reader`] and [`Writer`].

mod archive;
pub mod backup;
mod changes;
mod columns;
mod cursors;
mod damage;
mod digests;
mod keywords;
mod migrations;
mod mirror;
mod moves;
mod problems;
mod records;
mod redated;
mod reflections;
mod revise;
mod sidecar;
mod told;
mod turns;
mod vectors;
mod withdrawals;

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, ToSql, TransactionBehavior};

pub use self::changes::ChangeCursor;
pub use self::damage::read_segment;
pub use self::digests::Undigested;
pub use self::keywords::{TermHolder, TurnFacts};
use self::migrations::{format_of, migrate};
pub use self::mirror::Written;
pub use self::records::{ClaimCursor, Compared, StoredClaim};
pub use self::reflections::{Spent, Unreflected, Waiting};
pub use self::revise::Revision;
pub use self::sidecar::Remote;
pub use self::turns::{NewTurn, StoredTurn, TurnRow};
pub use self::vectors::Passage;
pub use self::withdrawals::JUDGED_POSITION;
use crate::base::files::{open_private, try_lock_file};
use crate::base::notifier::Notifier;

const DATABASE: &str = "memtail.db";
const WRITER_LOCK: &str = "writer.lock";

/// Idle read connections to keep. Each holds its own page cache.
const SPARE_READERS: usize = 4;
const CACHE_KILOBYTES: i32 = 400;

const MIGRATION_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Store {
    folder: PathBuf,
    writer: Mutex<Option<Connection>>,
    /// Held from the first write until the process ends: one process writes at a time.
    lock: Mutex<Option<File>>,
    readers: Mutex<Vec<Connection>>,
    /// Notified after each commit that changed something.
    pub changed: Arc<Notifier>,
    sidecars: sidecar::Sidecars,
    /// The segments that could not be read, until they are salvaged.
    damaged_segments: Mutex<BTreeSet<String>>,
    /// Held while turns are sealed, which more than one stage does.
    sealing: Mutex<()>,
}

/// A view of the store at one moment.
pub struct Reader<'a> {
    sql: &'a Connection,
    store: &'a Store,
}

/// One transaction.
pub struct Writer<'a>(Reader<'a>);

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.0
    }
}

impl Store {
    /// Touches no file until the first read or write.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            writer: Mutex::default(),
            lock: Mutex::default(),
            readers: Mutex::default(),
            changed: Arc::default(),
            sidecars: sidecar::Sidecars::new(folder),
            damaged_segments: Mutex::default(),
            sealing: Mutex::default(),
        }
    }

    /// Never waits for a writer. A store that doesn't exist yet reads as empty, and is not created.
    pub fn read<T>(&self, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let spare = self.readers.lock().pop();
        let mut sql = match spare {
            Some(spare) => spare,
            None => self.open_reader().with_context(|| self.cannot_open()).map_err(damage::with_advice)?,
        };
        let result = work(&Reader { sql: &*sql.transaction()?, store: self });
        let mut readers = self.readers.lock();
        if readers.len() < SPARE_READERS && sql.path().is_some_and(|path| !path.is_empty()) {
            readers.push(sql);
        }
        result.map_err(damage::with_advice)
    }

    /// Commits all of the work or none. A power cut may undo it, so this is for what can be derived again.
    pub fn write<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.transact("NORMAL", work)
    }

    /// As [`Store::write`], but returns only once the work is on the disk.
    pub fn write_durably<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.transact("FULL", work)
    }

    /// Becomes the one process that writes, unless another already is.
    pub fn try_lock(&self) -> Result<bool> {
        let mut lock = self.lock.lock();
        if lock.is_none() {
            *lock = try_lock_file(&self.folder, WRITER_LOCK)?;
            // The last writer may have been killed. The next erasing reports any file that can't be deleted now.
            _ = lock.as_ref().map(|_| self.drop_drafts());
        }
        Ok(lock.is_some())
    }

    /// Whether the data folder was deleted or moved since this process became its writer.
    pub fn is_gone(&self) -> bool {
        let held = self.lock.lock().as_ref().and_then(|lock| lock.metadata().ok());
        held.is_some_and(|held| match self.folder.join(WRITER_LOCK).metadata() {
            Ok(found) => (found.dev(), found.ino()) != (held.dev(), held.ino()),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        })
    }

    /// Checkpoints the write-ahead log and frees unused pages. False if a reader blocked the checkpoint.
    pub fn shrink(&self) -> Result<bool> {
        self.with_writer(|sql| {
            let mut vacuum = sql.prepare("PRAGMA incremental_vacuum")?;
            let mut freed_pages = vacuum.query([])?;
            while freed_pages.next()?.is_some() {}
            Ok(!sql.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))?)
        })
    }

    fn transact<T>(&self, synchronous: &str, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.with_writer(|sql| {
            sql.pragma_update(None, "synchronous", synchronous)?;
            let changes_before = sql.total_changes();
            let transaction = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&Writer(Reader { sql: &transaction, store: self }))?;
            transaction.commit()?;
            if sql.total_changes() != changes_before {
                self.changed.notify();
            }
            Ok(value)
        })
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut writer = self.writer.lock();
        let result = match &mut *writer {
            Some(sql) => work(sql),
            unopened => work(unopened.insert(self.open_writer().with_context(|| self.cannot_open())?)),
        };
        // A long catch-up would otherwise take the lock straight back, and starve the user's commands.
        MutexGuard::unlock_fair(writer);
        result.map_err(damage::with_advice)
    }

    fn open_writer(&self) -> Result<Connection> {
        ensure!(self.try_lock()?, "another memtail process is writing to it");
        match self.connect_writer() {
            Err(error) if damage::is_corruption(&error) => {
                self.set_database_aside().and_then(|()| self.connect_writer())
            }
            other => other,
        }
    }

    fn connect_writer(&self) -> Result<Connection> {
        let path = self.folder.join(DATABASE);
        // SQLite gives its log the permissions of the database, so that has to be private from the start.
        if !path.exists() {
            open_private(&path)?;
        }
        let mut sql = connect(&path)?;
        let format = format_of(&sql)?;
        sql.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 1048576;
             PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;",
        )?;
        migrate(&mut sql, format)?;
        let transaction = sql.transaction()?;
        Writer(Reader { sql: &transaction, store: self }).renew_outdated_keywords()?;
        transaction.commit()?;
        Ok(sql)
    }

    fn open_reader(&self) -> Result<Connection> {
        let path = self.folder.join(DATABASE);
        if path.try_exists()? {
            let sql = connect(&path)?;
            if format_of(&sql)? > 0 {
                self.await_migration(&sql)?;
                sql.pragma_update(None, "query_only", true)?;
                return Ok(sql);
            }
        }
        let mut empty = Connection::open_in_memory()?;
        migrate(&mut empty, 0)?;
        Ok(empty)
    }

    /// Migrates an old store, or waits for the process that is doing so.
    fn await_migration(&self, sql: &Connection) -> Result<()> {
        let deadline = Instant::now() + MIGRATION_TIMEOUT;
        while format_of(sql)? < migrations::FORMAT {
            // A temporary `Store` releases the writer's lock when dropped. A long-lived reader must not keep that lock.
            let (borrower, is_writer) = (Self::new(&self.folder), self.lock.lock().is_some());
            let store = if is_writer { self } else { &borrower };
            if store.try_lock()? {
                return store.with_writer(|_migrated| Ok(()));
            }
            ensure!(
                Instant::now() < deadline,
                "an older memtail has it open; run `memtail stop`, and then `memtail start`"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    fn cannot_open(&self) -> String {
        format!("can't open the store in {}", self.folder.display())
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let sql = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    sql.busy_timeout(Duration::from_secs(2))?;
    sql.set_prepared_statement_cache_capacity(128);
    // Otherwise a statement with a `LIMIT ?` is planned anew each time that it runs.
    sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // The system caches the file anyway, and each connection would keep 2 MB of it for good.
    sql.pragma_update(None, "cache_size", -CACHE_KILOBYTES)?;
    // Sorts would otherwise spill chat text into the system's temporary folder.
    sql.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(sql)
}

impl Reader<'_> {
    /// Gives access to the side files, which no transaction covers.
    pub fn store(&self) -> &Store {
        self.store
    }

    /// A single named value, such as a stage's position.
    pub fn meta<T: FromSql>(&self, name: &str) -> Result<Option<T>> {
        self.value("SELECT value FROM marks WHERE name = ?", [name])
    }

    fn value<T: FromSql>(&self, query: &str, parameters: impl Params) -> Result<Option<T>> {
        Ok(self.sql.prepare_cached(query)?.query_row(parameters, |row| row.get(0)).optional()?.flatten())
    }

    fn count(&self, query: &str, parameters: impl Params) -> Result<u64> {
        Ok(self.value::<i64>(query, parameters)?.unwrap_or(0) as u64)
    }

    fn rows<T>(&self, query: &str, parameters: impl Params, read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.sql.prepare_cached(query)?.query_and_then(parameters, read)?.collect()
    }
}

impl Writer<'_> {
    pub fn set_meta(&self, name: &str, value: impl ToSql) -> Result<()> {
        self.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value)).map(drop)
    }

    /// Returns how many rows it changed.
    fn run(&self, statement: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(parameters)?)
    }
}
