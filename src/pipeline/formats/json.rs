//! A view of JSON text that parses only what is asked for.
//!
//! About 98% of a transcript is tool traffic, which this steps over without copying or unescaping it.
//! A missing field or a value of another type reads as nothing, since clients change their records often.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Index;
use std::path::Path;
use std::{fmt, fs};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::members::members;
use crate::language::text;

#[derive(Default)]
pub struct Json<'a> {
    /// Valid JSON, or empty for a missing value.
    raw: &'a str,
    /// An object's fields, and after them one missing value for lookups to return.
    fields: OnceCell<Vec<(Cow<'a, str>, Json<'a>)>>,
}

impl<'a> Json<'a> {
    /// The object that `text` starts with, and the text after it.
    pub fn object(text: &'a str) -> Option<(Self, &'a str)> {
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Fields>();
        let Fields(fields) = objects.next()?.ok()?;
        let (raw, rest) = text.split_at(objects.byte_offset());
        Some((Self { raw: raw.trim_start(), fields: fields.into() }, rest))
    }

    /// A text that is one value of any type.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(RawValue::get).map(Self::new)
    }

    fn new(raw: &'a str) -> Self {
        Self { raw, fields: OnceCell::new() }
    }

    pub fn raw(&self) -> &'a str {
        self.raw
    }

    pub fn exists(&self) -> bool {
        !matches!(self.raw, "" | "null")
    }

    /// Stated as `null`, and not merely missing.
    pub fn is_null(&self) -> bool {
        self.raw == "null"
    }

    pub fn is_true(&self) -> bool {
        self.raw == "true"
    }

    pub fn is_string(&self) -> bool {
        self.raw.starts_with('"')
    }

    pub fn is_list(&self) -> bool {
        self.raw.starts_with('[')
    }

    /// Whether the unparsed text holds `needle`: a quick way to rule out a large value.
    pub fn mentions(&self, needle: &str) -> bool {
        memchr::memmem::find(self.raw.as_bytes(), needle.as_bytes()).is_some()
    }

    /// A tag, an id or a number as it is written, without quotes.
    pub fn word(&self) -> &'a str {
        match self.raw.as_bytes().first() {
            Some(b'"') => &self.raw[1..self.raw.len() - 1],
            Some(b'-' | b'0'..=b'9') => self.raw,
            _ => "",
        }
    }

    /// A role or a record's type, in lower case and without surrounding punctuation, as in `"User:"`.
    pub fn keyword(&self) -> Cow<'a, str> {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || b"_-".contains(&byte);
        if self.word().bytes().all(is_plain) {
            return self.word().into();
        }
        text::fold(&self.text()).trim_matches(|character: char| !character.is_alphanumeric()).to_owned().into()
    }

    /// A string or a number.
    pub fn text(&self) -> Cow<'a, str> {
        if memchr::memchr(b'\\', self.word().as_bytes()).is_none() {
            return self.word().into();
        }
        serde_json::Deserializer::from_str(self.raw).deserialize_bytes(Unescaped).unwrap_or_default().into()
    }

    pub fn items(&self) -> Vec<Self> {
        members(if self.is_list() { self.raw } else { "" }).map(Self::new).collect()
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.parsed().iter().map(|(name, value)| (&**name, value)).filter(|(_, value)| value.exists())
    }

    /// The first of these fields that is there.
    pub fn any(&self, names: &[&str]) -> &Self {
        names.iter().map(|name| &self[name]).find(|value| value.exists()).unwrap_or_else(|| self.missing())
    }

    fn missing(&self) -> &Self {
        let fields = self.parsed();
        &fields[fields.len() - 1].1
    }

    fn parsed(&self) -> &[(Cow<'a, str>, Self)] {
        self.fields.get_or_init(|| {
            let mut members = members(if self.raw.starts_with('{') { self.raw } else { "" }).map(Self::new);
            let mut fields = Vec::with_capacity(8);
            fields.extend(std::iter::from_fn(|| Some((members.next()?.text(), members.next()?))));
            fields.push(Default::default());
            fields
        })
    }
}

/// Letter case is ignored, since exports that passed through a spreadsheet or a script often change it.
impl Index<&str> for Json<'_> {
    type Output = Self;

    fn index(&self, name: &str) -> &Self {
        let found = self.parsed().iter().find(|(field, _)| field.eq_ignore_ascii_case(name));
        found.map_or_else(|| self.missing(), |(_, value)| value)
    }
}

#[derive(Default)]
struct Fields<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> serde::Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'a>>(mut self, mut map: Map) -> Result<Self, Map::Error> {
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0.push((Json::new(name.get()).text(), Json::new(value.get())));
        }
        self.0.push(Default::default());
        Ok(self)
    }
}

/// Reads a string as bytes, because only then does `serde_json` accept a lone surrogate, left where a client cut an
/// emoji.
struct Unescaped;

impl Visitor<'_> for Unescaped {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// A small file that a client keeps beside a transcript. `None` if there is no such file, or it can't be read.
pub fn read_file(path: &Path) -> Option<String> {
    let text = path.is_file().then(|| fs::read_to_string(path).ok())??;
    Some(text.trim_start_matches('\u{feff}').to_owned())
}
