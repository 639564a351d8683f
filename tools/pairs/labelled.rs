//! Reads the labelled pairs in `judge/pairs`, which test and measure the rules. `judge/pairs/README.md` has the format.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use memtail::internals::{Act, Claim, Origin, ParsedClaim, Redactor, Relation, Vector, relate};
use memtail::{Author, Id, Kind, Scores};

pub struct Pair {
    /// `None` if both are true.
    pub label: Option<Relation>,
    pub claims: [Claim; 2],
}

impl Pair {
    pub fn read_all(file: &str) -> Result<Vec<Self>> {
        let lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
        lines.map(|line| Self::read(line).with_context(|| line.to_owned())).collect()
    }

    fn read(line: &str) -> Result<Self> {
        let [label, earlier, later] = line.split(" | ").collect::<Vec<_>>()[..] else {
            bail!("a pair has three parts")
        };
        let label = (label != "both").then(|| label.parse()).transpose().map_err(anyhow::Error::msg)?;
        Ok(Self { label, claims: [claim(earlier, 1)?, claim(later, 2)?] })
    }

    pub fn verdict(&self, [earlier, later]: [Option<Vector>; 2]) -> Option<Relation> {
        let link =
            relate(&ParsedClaim::new(&self.claims[0], None, earlier), &ParsedClaim::new(&self.claims[1], None, later));
        link.map(|link| link.relation)
    }
}

/// A global claim made at this second, from a text that may open with `[KIND]`, `[ACT]` or `[weak]`.
pub fn claim(marked: &str, second: i64) -> Result<Claim> {
    let (mark, text) = marked.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or(("fact", marked));
    Ok(Claim {
        id: Id::of([text, &second.to_string()]),
        time: Timestamp::from_second(second)?,
        act: mark.parse().unwrap_or(Act::State),
        text: Redactor::default().redact(text),
        quote: None,
        kind: mark.parse().unwrap_or(Kind::Fact),
        project: None,
        tags: Vec::new(),
        scores: Scores::FULL,
        confidence: if mark == "weak" { 0.1 } else { 0.9 },
        role: None,
        author: Author::User,
        origin: Origin::Direct,
        source: None,
    })
}
