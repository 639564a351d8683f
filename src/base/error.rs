//! The kind of an error, which lets a program tell a bad request from a full disk without reading the message.

use std::io;

use super::named::named_enum;

named_enum! {
    /// What sort of thing went wrong.
    #[non_exhaustive]
    pub enum ErrorKind {
        /// The request can't be carried out as it stands. The message says what to correct.
        Invalid = "invalid",
        /// No memory, conversation, project or file has that name.
        NotFound = "not_found",
        /// The daemon, the store or a server can't be reached now. The same request may work later.
        Unavailable = "unavailable",
        /// The disk, or the user's quota on it, is full.
        StorageFull = "storage_full",
        /// A file can't be read or written, or is damaged.
        Storage = "storage",
        /// A fault in memtail.
        Internal = "internal",
    }
}

/// An error whose kind is stated, where its cause doesn't show it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Stated {
    kind: ErrorKind,
    message: String,
}

/// The error to report for a caught panic.
pub fn panicked() -> anyhow::Error {
    ErrorKind::Internal.error("memtail met a fault; its log says where")
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> anyhow::Error {
        Stated { kind: self, message: message.into() }.into()
    }

    /// The kind of the outermost cause that has one. Any other error comes from validation, and is `Invalid`.
    pub fn of(error: &anyhow::Error) -> Self {
        let kind = |cause: &(dyn std::error::Error + 'static)| {
            let stated = cause.downcast_ref::<Stated>().map(|stated| stated.kind);
            stated
                .or_else(|| cause.downcast_ref().map(Self::of_io))
                .or_else(|| cause.downcast_ref().map(Self::of_database))
                .or_else(|| cause.is::<reqwest::Error>().then_some(Self::Unavailable))
        };
        error.chain().find_map(kind).unwrap_or(Self::Invalid)
    }

    fn of_io(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::StorageFull,
            _ => Self::Storage,
        }
    }

    fn of_database(error: &rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Self::StorageFull,
            Some(rusqlite::ErrorCode::DatabaseBusy) => Self::Unavailable,
            _ => Self::Storage,
        }
    }
}
