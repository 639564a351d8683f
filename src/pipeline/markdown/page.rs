//! One Markdown file: which memories belong in it, writing it, and reading it back as people save it.

use std::fmt::Write;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::base::id::Id;
use crate::base::named::named_enum;
use crate::domain::memory::{Author, Kind, Memory, State};
use crate::domain::project::Project;
use crate::language::text;
use crate::pipeline::distil::direct;
use crate::store::Written;

const REVISION: &str = "memtail revision";
const END: &str = "end of memtail's entries";
const HELP: &str =
    "Edit, add, move or delete entries, one to a line. `memtail edit ID --state active` brings back a deleted one.";
const NOT_UNDERSTOOD: &str = "Not understood";

const SECTIONS: [(&str, &[State]); 3] = [
    ("Current", &[State::Active]),
    ("Unsure, so not told", &[State::Candidate]),
    ("Replaced or done", &[State::Superseded, State::Done]),
];

named_enum! {
    pub enum Page {
        Profiles = "profiles",
        Projects = "projects",
        Decisions = "decisions",
        Rules = "rules",
    }
}

impl Page {
    pub fn of(kind: Kind, project: Option<&Project>) -> Self {
        match kind {
            Kind::Preference => Self::Profiles,
            Kind::Fact if project.is_none() => Self::Profiles,
            Kind::Fact | Kind::Progress | Kind::Todo => Self::Projects,
            Kind::Decision => Self::Decisions,
            Kind::Rule => Self::Rules,
        }
    }

    /// The kind for an entry that the user puts in this file: `own`, if that kind belongs here.
    pub fn kind_for(self, own: Kind, project: Option<&Project>) -> Kind {
        match self {
            _ if Self::of(own, project) == self => own,
            Self::Profiles => Kind::Preference,
            Self::Projects => Kind::Fact,
            Self::Decisions => Kind::Decision,
            Self::Rules => Kind::Rule,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Profiles => "Profile and preferences",
            Self::Projects => "Facts, progress and todos",
            Self::Decisions => "Decisions",
            Self::Rules => "Rules",
        }
    }
}

pub fn written(memory: &Memory) -> Written {
    Written { text: text_hash(&memory.text), tags: Id::of(&memory.tags), kind: memory.kind, state: memory.state }
}

/// A hash that ignores line wrapping, and the spaces that formatters put around Chinese characters.
pub fn text_hash(text: &str) -> Id {
    let is_wide = |character: char| character >= '\u{2e80}';
    let mut plain = String::new();
    for word in text.split_whitespace() {
        if !(plain.is_empty() || plain.ends_with(is_wide) || word.starts_with(is_wide)) {
            plain.push(' ');
        }
        plain += word;
    }
    Id::of([plain])
}

/// All of a file but its header line. `memories` are oldest first, and `unread` lines are the user's own.
pub fn body(page: Page, project: Option<&Project>, memories: &[&Memory], unread: &[&str]) -> String {
    let place = project.map_or("everywhere".to_owned(), |project| text::excerpt(project.as_str(), usize::MAX));
    let mut body = format!("# {}: {place}\n\n<!-- {HELP} -->\n", page.title());
    if !unread.is_empty() {
        _ = write!(body, "\n## {NOT_UNDERSTOOD}\n\n{}\n", unread.join("\n\n"));
    }
    let zone = TimeZone::system();
    for (heading, states) in SECTIONS {
        let entries: String =
            memories.iter().filter(|memory| states.contains(&memory.state)).map(|memory| line(memory, &zone)).collect();
        if !entries.is_empty() || states == [State::Active] {
            _ = write!(body, "\n## {heading}\n\n{entries}");
        }
    }
    format!("{body}\n<!-- {END} -->\n")
}

/// The project that [`body`] wrote after the title.
pub fn project_in_heading(file: &str) -> Option<Project> {
    let (_title, place) = file.lines().find_map(|line| line.strip_prefix("# "))?.split_once(": ")?;
    Some(Project::stored(place.trim().to_owned()))
}

/// The numbers of the lines on which [`body`] puts the `unread` ones.
pub fn lines_of_unread() -> impl Iterator<Item = usize> {
    (8..).step_by(2)
}

pub fn header(revision: Id) -> String {
    format!("<!-- {REVISION} {revision} -->\n")
}

fn line(memory: &Memory, zone: &TimeZone) -> String {
    let checkbox = match (memory.kind, memory.state) {
        (Kind::Todo, State::Done) => "[x] ",
        (Kind::Todo, _) => "[ ] ",
        _ => "",
    };
    let plain = |name: &str| name.replace(|character: char| !character.is_alphanumeric(), "-");
    let mut details =
        vec![memory.kind.to_string(), memory.state.to_string(), zone.to_datetime(memory.first_seen).date().to_string()];
    details.extend(memory.tags.iter().map(|tag| format!("#{tag}")));
    details.extend(memory.role.iter().map(|role| format!("as {}", encode(role))));
    details.extend((memory.author != Author::User).then(|| format!("by {}", encode(&memory.author.to_string()))));
    details.push(match memory.sources.first() {
        Some(source) => format!("from chat {}", plain(&source.session).chars().take(8).collect::<String>()),
        None => "added directly".to_owned(),
    });
    format!(
        "- {checkbox}{} {{{}, id {}}}\n",
        escape(&text::excerpt(&memory.text, usize::MAX)),
        details.join(", "),
        memory.id
    )
}

/// Escapes a name for an entry's details, so that it holds no markup and reads back exactly.
fn encode(name: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || " -.'@".contains(character);
    name.chars().map(|it| if is_plain(it) { it.to_string() } else { format!("&#{};", u32::from(it)) }).collect()
}

fn decode(detail: &str) -> String {
    let mut pieces = detail.trim().split("&#");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |name, piece| {
        let decoded =
            piece.split_once(';').and_then(|(number, rest)| Some((char::from_u32(number.parse().ok()?)?, rest)));
        decoded.map_or_else(|| format!("{name}&#{piece}"), |(character, rest)| format!("{name}{character}{rest}"))
    })
}

/// Keeps chat text from becoming HTML, a link or an image that a Markdown viewer would fetch, or emphasis that a
/// formatter would respell.
fn escape(text: &str) -> String {
    let (mut escaped, mut is_code) = (String::new(), false);
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_markup = match character {
            '\\' => after.starts_with(ESCAPED),
            '<' | '[' => true,
            '*' => !is_code,
            '_' => !(is_code || (before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric))),
            _ => false,
        };
        is_code ^= character == '`' && (is_code || after.contains('`'));
        escaped.extend(is_markup.then_some('\\').into_iter().chain([character]));
    }
    escaped
}

const ESCAPED: [char; 5] = ['\\', '<', '[', '*', '_'];

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        plain.push(characters.next_if(|next| character == '\\' && ESCAPED.contains(next)).unwrap_or(character));
    }
    plain
}

/// A file as it was read.
#[derive(Debug, Default)]
pub struct Parsed {
    pub revision: Option<Id>,
    /// Whether the end marker is there, so that what is missing was deleted and not cut off.
    pub whole: bool,
    /// Whether it has no end marker, and stops within a line.
    pub cut_off: bool,
    pub items: Vec<Item>,
}

/// An entry, or other words that the user wrote.
#[derive(Debug)]
pub struct Item {
    pub line: usize,
    pub raw: String,
    /// Whether it stands under [`NOT_UNDERSTOOD`].
    pub set_apart: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct PageEntry {
    pub id: Option<Id>,
    pub text: String,
    pub checked: Option<bool>,
    pub kind: Option<Kind>,
    pub state: Option<State>,
    pub tags: Vec<String>,
    pub provenance: Provenance,
}

/// The details that are only informative. They are read back only after the database was lost.
#[derive(Debug, Default, PartialEq)]
pub struct Provenance {
    pub author: Author,
    pub role: Option<String>,
    pub date: Option<Date>,
}

pub fn parse(contents: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let (mut continues, mut set_apart) = (false, false);
    for (index, line) in contents.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let (indented, line) = (line.starts_with(char::is_whitespace), line.trim());
        let comment = line.strip_prefix("<!--").and_then(|rest| rest.strip_suffix("-->")).map(str::trim);
        let heading = line.starts_with('#').then(|| line.trim_start_matches('#')).filter(|rest| rest.starts_with(' '));
        let is_item = match (comment, heading) {
            (Some(END), _) => {
                parsed.whole = true;
                false
            }
            (Some(comment), _) if comment.starts_with(REVISION) => {
                parsed.revision = comment[REVISION.len()..].trim().parse().ok();
                false
            }
            (_, Some(heading)) if is_ours(heading.trim()) => {
                set_apart = heading.trim() == NOT_UNDERSTOOD;
                false
            }
            _ => !line.is_empty(),
        };
        let wraps = without_bullet(line).is_none() && heading.is_none() && !line.starts_with("<!--");
        match parsed.items.last_mut() {
            _ if !is_item => {}
            // An editor has wrapped a long entry.
            Some(item) if continues && wraps && (indented || item.id().is_none()) => {
                let glue = if item.raw.ends_with(text::is_han) && line.starts_with(text::is_han) { "" } else { " " };
                _ = write!(item.raw, "{glue}{line}");
            }
            _ => parsed.items.push(Item { line: index + 1, raw: line.to_owned(), set_apart }),
        }
        continues = is_item && heading.is_none() && !line.ends_with("-->");
    }
    parsed.items.retain(|item| text::excerpt(&item.raw, usize::MAX) != format!("<!-- {HELP} -->"));
    parsed.cut_off = !(parsed.whole || contents.ends_with(['\n', '\r']));
    parsed
}

/// Whether memtail writes this heading. Any other is the user's, and is kept like their other text.
fn is_ours(heading: &str) -> bool {
    heading == NOT_UNDERSTOOD
        || SECTIONS.iter().any(|&(ours, _)| heading == ours)
        || Page::ALL.iter().any(|page| heading.strip_prefix(page.title()).is_some_and(|rest| rest.starts_with(':')))
}

fn without_bullet(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let rest = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    }?;
    (rest.is_empty() || rest.starts_with(|next: char| next.is_whitespace() || text::is_han(next)))
        .then(|| rest.trim_start())
}

impl Item {
    /// The id that it carries, even if the rest can't be understood.
    pub fn id(&self) -> Option<Id> {
        let lower = self.raw.to_ascii_lowercase();
        lower.rmatch_indices("id ").find_map(|(start, _)| lower[start + 3..].trim_start().get(..16)?.parse().ok())
    }

    /// What it says, or why that can't be told.
    pub fn entry(&self) -> Result<PageEntry, String> {
        let rest = without_bullet(&self.raw).ok_or("an entry starts with \"- \"")?;
        let checkbox = ["[ ]", "[x]", "[X]"].iter().find_map(|mark| Some((*mark != "[ ]", rest.strip_prefix(mark)?)));
        let (checked, rest) = checkbox.map_or((None, rest), |(checked, rest)| (Some(checked), rest));
        let braces = rest.strip_suffix('}').and_then(|rest| rest.rsplit_once('{'));
        let (text, details) = match braces.map(|(text, details)| (text, read_details(details))) {
            Some((text, Ok(details))) if details.id.is_some() || self.id().is_none() => (text, details),
            Some((_, Err(why))) if self.id().is_some() => return Err(why),
            _ if self.id().is_some() => return Err("its details belong at its end, between { and }".to_owned()),
            // Braces that hold no details are part of a new entry's text.
            _ => (rest, PageEntry::default()),
        };
        Ok(PageEntry { text: unescape(text.trim()), checked, ..details })
    }
}

fn read_details(details: &str) -> Result<PageEntry, String> {
    let (mut entry, mut provenance) = (PageEntry::default(), Provenance::default());
    for (place, detail) in details.split([',', '，']).map(str::trim).enumerate() {
        let (label, value) = detail.split_once(' ').unwrap_or((detail, ""));
        if detail.starts_with('#') {
            entry.tags.extend(direct::split_tags(detail).map(str::to_owned));
        } else if let Ok(kind) = detail.parse() {
            entry.kind = Some(kind);
        } else if let Ok(state) = detail.parse() {
            entry.state = Some(state);
        } else if label.eq_ignore_ascii_case("id") {
            entry.id = Some(value.trim().parse().map_err(|_| "its id has been changed")?);
        } else if label.eq_ignore_ascii_case("as") {
            provenance.role = Some(text::excerpt(&decode(value), 200)).filter(|role| !role.is_empty());
        } else if label.eq_ignore_ascii_case("by") {
            // The files of store format 1 have no @ before a teammate's name.
            let name = text::excerpt(&decode(value), 60);
            provenance.author = Author::try_from(name.clone()).unwrap_or(Author::Teammate(name));
        } else if let Ok(date) = detail.parse() {
            provenance.date = Some(date);
        } else if !(detail.is_empty() || is_date(detail) || ["from", "added"].contains(&&*label.to_lowercase())) {
            return Err(format!("detail {} in its braces is no kind, state or #tag", place + 1));
        }
    }
    if entry == PageEntry::default() {
        Err("its braces hold no details".to_owned())
    } else {
        Ok(PageEntry { provenance, ..entry })
    }
}

/// The date is only informative, so any spelling with a year is accepted.
fn is_date(detail: &str) -> bool {
    detail.matches(|character: char| character.is_ascii_digit()).count() >= 4
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_as_it_was_written(text in r"a[a\\<\[\]{}#,x中*_` -]{0,24}z") {
            let id = Id(7);
            let parsed = parse(&format!("- {} {{rule, active, 2027-01-02, id {id}}}\n", escape(&text)));
            let entry = parsed.items[0].entry().unwrap();
            prop_assert_eq!((entry.text, entry.id), (text, Some(id)));
        }

        #[test]
        fn no_file_makes_the_reader_panic(contents in r"([-*#{}<>!,\[\] \r\n中é1.]|id |<!--|-->|memtail revision){0,60}") {
            for item in parse(&contents).items {
                prop_assert!(item.entry().map_or_else(|why| !why.is_empty(), |entry| entry.text.len() <= contents.len()));
            }
        }
    }
}
