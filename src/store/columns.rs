//! How the domain's types are written in a column.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::id::Id;
use crate::domain::memory::Relation;
use crate::domain::project::Project;
use crate::domain::turn::{InputMode, Speaker};
use crate::domain::vector::Vector;
use crate::redact::Redacted;

/// A time, as milliseconds since 1970.
pub(super) struct Millis(pub Timestamp);

/// A record that is only ever read whole.
pub(super) struct JsonColumn<T>(pub T);

macro_rules! column {
    ($type:ty, |$own:ident| $write:expr, |$stored:ident| $read:expr) => {
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                let $own = self;
                $write.to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result($stored: ValueRef) -> FromSqlResult<Self> {
                Ok($read)
            }
        }
    };
}

macro_rules! named_column {
    ($($type:ty),+) => {
        $(column!($type, |own| own.name(), |stored| stored.as_str()?.parse().map_err(|why: String| FromSqlError::Other(why.into()))?);)+
    };
}

column!(Id, |id| id.0.cast_signed(), |stored| Id(stored.as_i64()?.cast_unsigned()));
column!(Project, |project| project.as_str(), |stored| Project::stored(stored.as_str()?.to_owned()));
column!(Redacted, |text| &**text, |stored| Redacted::stored(stored.as_str()?.to_owned()));
column!(Vector, |vector| vector.to_bytes(), |stored| Vector::from_bytes(stored.as_blob()?));
column!(Millis, |time| time.0.as_millisecond(), |stored| {
    Millis(Timestamp::from_millisecond(stored.as_i64()?).map_err(FromSqlError::other)?)
});
named_column!(Speaker, InputMode, Relation);

impl<T: Serialize> ToSql for JsonColumn<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for JsonColumn<T> {
    fn column_result(stored: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(stored.as_str()?).map(JsonColumn).map_err(FromSqlError::other)
    }
}
