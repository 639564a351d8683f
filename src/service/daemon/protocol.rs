//! The socket's JSON lines, which `docs/socket.md` describes.

use serde::{Deserialize, Serialize};

use crate::base::error::ErrorKind;

pub const VERSION: u32 = 1;

/// Several times the longest exchange that a model can produce.
pub const MAX_REQUEST: usize = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Request<Arguments> {
    pub v: u32,
    pub op: String,
    pub args: Option<Arguments>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "Reply: Deserialize<'de>"))]
pub struct Response<Reply> {
    pub v: u32,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub ok: Option<Reply>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ErrorKind>,
}

impl<Reply> From<anyhow::Result<Reply>> for Response<Reply> {
    fn from(result: anyhow::Result<Reply>) -> Self {
        match result {
            Ok(reply) => Self { v: VERSION, ok: Some(reply), error: None, kind: None },
            Err(error) => {
                Self { v: VERSION, ok: None, error: Some(format!("{error:#}")), kind: Some(ErrorKind::of(&error)) }
            }
        }
    }
}

/// `"ok": null` is a reply too.
fn present<'de, Reply: Deserialize<'de>, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Reply>, D::Error> {
    Reply::deserialize(value).map(Some)
}
