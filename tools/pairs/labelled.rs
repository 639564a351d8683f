//! Reads the labelled pairs in `judge/pairs`, and counts how answers agree with them. `judge/pairs/README.md` has the format.

#[path = "../share.rs"]
mod share;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use memtail::internals::{Act, Claim, Origin, Redactor, Relation};
use memtail::{Author, Id, Kind, Scores};

use self::share::Share;

#[derive(Clone)]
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

    pub fn read(line: &str) -> Result<Self> {
        let [label, earlier, later] = line.split(" | ").collect::<Vec<_>>()[..] else {
            bail!("a pair has three parts")
        };
        let label = (label != "both").then(|| label.parse()).transpose().map_err(anyhow::Error::msg)?;
        Ok(Self { label, claims: [claim(earlier, 1)?, claim(later, 2)?] })
    }
}

/// A global claim made at this second, from a text that may open with `[KIND]`, `[ACT]`, `[habit]` or `[weak]`.
pub fn claim(marked: &str, second: i64) -> Result<Claim> {
    let (mark, text) = marked.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or(("fact", marked));
    Ok(Claim {
        id: Id::of([text, &second.to_string()]),
        time: Timestamp::from_second(second)?,
        act: mark.parse().unwrap_or(Act::State),
        text: Redactor::default().redact(text),
        quote: None,
        kind: mark.parse().unwrap_or(if mark == "habit" { Kind::Preference } else { Kind::Fact }),
        project: None,
        said_in: None,
        tags: Vec::new(),
        scores: Scores::FULL,
        confidence: match mark {
            "weak" => 0.1,
            "habit" => 0.4,
            _ => 0.9,
        },
        role: None,
        author: Author::User,
        origin: Origin::Direct,
        source: None,
    })
}

/// What became of some pairs.
#[derive(Default)]
pub struct Tally {
    /// Of those whose earlier statement is out of date.
    pub closed: Share,
    pub closed_or_amended: Share,
    /// Of the repeats.
    pub merged: Share,
    /// Of those that are both true: closed or merged.
    pub lost: Share,
}

impl Tally {
    pub fn count(&mut self, label: Option<Relation>, verdict: Option<Relation>) {
        let closes = matches!(verdict, Some(Relation::Replaces | Relation::Retracts | Relation::Completes));
        let merges = verdict == Some(Relation::Repeats);
        match label {
            None => _ = self.lost.count(closes || merges),
            Some(Relation::Repeats) => _ = self.merged.count(merges),
            Some(_) => {
                self.closed.count(closes);
                self.closed_or_amended.count(closes || verdict == Some(Relation::Amends));
            }
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { closed, closed_or_amended, merged, lost } = self;
        let shares = [("closed", closed), ("or amended", closed_or_amended), ("merged", merged), ("lost", lost)];
        let shares = shares.map(|(name, share)| format!("{name} {share}"));
        out.write_str(&shares.join(", "))
    }
}
