//! Records for what the user adds or corrects on purpose, with a command or in a Markdown file.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::app::snapshot::Snapshot;
use crate::base::clock;
use crate::base::id::Id;
use crate::base::pattern::Pattern;
use crate::domain::memory::{Act, Author, Change, Claim, Kind, Memory, Origin, Patch, Reach, Records, Scores, State};
use crate::domain::project::Project;
use crate::language::{subject, text};
use crate::models::judge;
use crate::redact::{Redacted, Redactor};

/// The most characters in a memory: several times the judge's limit, and still a small part of a context block.
const MAX_TEXT: usize = 1000;
pub const MAX_TAGS: usize = 20;

/// A memory's text as it is stored: on one line, and free of secrets.
pub fn checked_text(typed: &str, redactor: &Redactor) -> Result<Redacted> {
    let line = text::excerpt(typed, MAX_TEXT + 1);
    ensure!(line.chars().any(char::is_alphanumeric), "a memory needs some words");
    ensure!(line.chars().count() <= MAX_TEXT, "a memory is a sentence or two, of at most {MAX_TEXT} characters");
    ensure!(text::split_private(typed).1.is_empty(), "it is marked <private>, so it is not stored");
    let redacted = redactor.redact(&line);
    ensure!(
        !redacted.held_a_secret(),
        "it holds what looks like a secret, and memtail stores none; say where the secret is kept instead"
    );
    Ok(redacted)
}

/// A claim that is sure to be kept. The judge gives its kind, and whether it holds beyond `project`.
pub fn claim(id: Id, text: Redacted, project: Option<Project>) -> Claim {
    let judged = judge::assess(&text);
    Claim {
        id,
        time: clock::now(),
        act: Act::State,
        quote: None,
        kind: judged.kind,
        project: project.clone().filter(|_| !judged.everywhere),
        said_in: project.filter(|_| judged.everywhere),
        tags: subject::tags(&text, judged.everywhere),
        scores: Scores::FULL,
        confidence: 1.0,
        role: None,
        author: Author::User,
        origin: Origin::Direct,
        source: None,
        text,
    }
}

/// Lower case, with no spaces or repeats. A `#` begins a tag, except at the end of one such as `c#`.
pub fn checked_tags(typed: &[String], redactor: &Redactor) -> Result<Vec<String>> {
    let mut tags = Vec::new();
    ensure!(!typed.iter().any(|tag| redactor.redact(tag).held_a_secret()), "a tag holds what looks like a secret");
    for tag in typed.iter().flat_map(|tags| split_tags(tags)) {
        let words = tag.split(|character: char| !(character.is_alphanumeric() || "+./_#".contains(character)));
        let tag = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
        ensure!(tag.chars().count() <= 60, "a tag has at most 60 characters");
        if !tag.is_empty() && !tags.contains(&tag) {
            tags.push(tag);
        }
        ensure!(tags.len() <= MAX_TAGS, "a memory has at most {MAX_TAGS} tags");
    }
    Ok(tags)
}

/// The tags of a text such as `#dotnet #c# #build tools`, without their marks.
pub fn split_tags(text: &str) -> impl Iterator<Item = &str> {
    static TAG: Pattern = Pattern::new(&[r"[^#＃]*[^#＃\s](?:#(?:\s|$))?"]);
    TAG.find_iter(text).map(|tag| tag.as_str().trim())
}

/// The fields of a memory to change. Those left out stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Correction {
    pub text: Option<String>,
    pub kind: Option<Kind>,
    pub tags: Option<Vec<String>>,
    pub reach: Option<Reach>,
    /// An empty name takes the role away.
    pub role: Option<String>,
    pub state: Option<State>,
}

impl Correction {
    /// The correction that turns one version of a memory into another.
    pub fn between(from: &Memory, to: &Memory) -> Self {
        Self {
            text: (from.text != to.text).then(|| to.text.to_string()),
            kind: (from.kind != to.kind).then_some(to.kind),
            tags: (from.tags != to.tags).then(|| to.tags.clone()),
            reach: (from.project != to.project).then(|| to.project.clone().map_or(Reach::Everywhere, Reach::Project)),
            role: (from.role != to.role).then(|| to.role.clone().unwrap_or_default()),
            state: (from.state != to.state).then_some(to.state),
        }
    }

    /// The action that makes this correction, and a claim for any new wording. Both follow from `id`, so the
    /// same correction stored twice counts once.
    pub fn records(
        self,
        id: Id,
        memory: &Memory,
        author: Author,
        snapshot: &Snapshot,
        redactor: &Redactor,
    ) -> Result<Records> {
        let Self { text, kind, tags, reach, role, state } = self;
        let text = text.map(|text| checked_text(&text, redactor)).transpose()?.filter(|text| *text != memory.text);
        // A memory that moves needs a claim in its new place, for later statements there to be compared with.
        let moves =
            reach.clone().is_some_and(|reach| reach.into_project() != memory.project) && author == memory.author;
        let text = text.or_else(|| moves.then(|| memory.text.clone()));
        let tags = tags.map(|tags| checked_tags(&tags, redactor)).transpose()?;
        // A drop names each of the memory's claims, since a newer reconciler may no longer join them.
        let answers = if state == Some(State::Dropped) { snapshot.ledger.claims_of(memory.id) } else { Vec::new() };
        let patch = Patch {
            wording: text.is_some().then_some(id),
            kind,
            tags,
            reach,
            role,
            state,
            answers,
            ..Patch::default()
        };
        let mut action =
            snapshot.action(Change::Edit { memory: memory.id, patch: patch.clone() }, author, clock::now());
        action.id = id;
        let wording = text.map(|text| Claim {
            time: action.time,
            kind: patch.kind.unwrap_or(memory.kind),
            project: patch.reach.map_or(memory.project.clone(), Reach::into_project),
            role: memory.role.clone(),
            author: action.author.clone(),
            origin: Origin::Edit,
            ..claim(id, text, None)
        });
        Ok(Records { claims: wording.into_iter().collect(), actions: vec![action], ..Records::default() })
    }
}
