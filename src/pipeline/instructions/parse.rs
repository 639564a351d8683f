//! Cuts Markdown into instructions that each stand on their own.

use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset};
use regex::Captures;

use crate::base::pattern::Pattern;
use crate::language::text;

/// A longer block of code is an example or a listing, and no instruction.
const MAX_CODE_LINES: usize = 6;

/// A line of a paragraph that is shorter than this was ended on purpose, and not by wrapping.
const WRAPPED_BYTES: usize = 56;

static FRONT_MATTER: Pattern = Pattern::new(&[r"\A\s*---[ \t]*\n[\w-]+:(?s:.*?)\n---[ \t]*(?:\n|\z)"]);
/// Markdown would take all that follows such a line for HTML.
static LONE_TAG: Pattern = Pattern::new(&[r"(?m)^[ \t]*</?\w+(?:-\w+)*>[ \t]*$"]);
static IMPORT: Pattern = Pattern::new(&[r"(?:^|\s)@(\S+)"]);
static CODE_OR_BOLD: Pattern = Pattern::new(&["`[^`]*`", r"\*\*([^*/\s][^*]*)\*\*"]);
/// Bullets that Markdown doesn't know.
static BULLET: Pattern = Pattern::new(&[r"^(?:[•·●]|\d+[、）]|[（(]\d+[)）])\s*"]);
static NUMBERING: Pattern = Pattern::new(&[r"^(?:\d+(?:\.\d+)*[.)] |[一二三四五六七八九十]+、)"]);
static NEGATIVE: Pattern = Pattern::new(&[
    r"(?i)\b(?:no|not|never|don['’]?ts?|avoid|forbidden|prohibited|anti-?patterns?|bad|wrong|deprecated|old)\b",
    "[不禁别勿❌🚫]|避免|废弃|反例",
]);
/// The headings that say nothing of what is under them.
static GENERIC: Pattern = Pattern::new(&[concat!(
    r"(?i)^(?:[^\p{L}]|(?:general|project|important|key|core|my|our|other|standing|added|and|rules?|notes?|guidelines|",
    r"conventions|instructions|overview|preferences|principles|memory|memories|requirements|claude|agents|gemini|md)\b|",
    "项目|通用|重要|基本|核心|其他|常用|规则|规范|约定|说明|要求|偏好|原则|概述|注意事项)*$"
)]);
/// A line that starts a turn. Group 1 matches only for the user's turns.
static SPEAKER: Pattern = Pattern::new(&[concat!(
    r"(?im)^[#*_> ]*(?:(user|you|human|me|prompt|用户|我)|assistant|ai|chatgpt|claude|gemini|copilot|cursor|response|助手)",
    r"(?: said)?[*_ ]*(?:[:：]|\r?$)"
)]);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// The instruction, with its heading and lead-in.
    pub text: String,
    /// The instruction without heading and lead-in, if it means the same that way.
    pub alone: Option<String>,
    /// Whether it has an empty check box.
    pub is_todo: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Instructions {
    pub all: Vec<Instruction>,
    /// The paths after an `@`, as they are written.
    pub imports: Vec<String>,
    /// Whether its front matter says for which files it holds.
    pub is_conditional: bool,
    /// The lines on which the blocks of code start that are too long to be part of an instruction.
    pub listings: Vec<usize>,
    pub last_heading: Option<String>,
}

/// A paragraph, a list item or a row, before it is given its context.
#[derive(Default)]
struct Snippet {
    start: usize,
    text: String,
    checked: Option<bool>,
}

#[derive(Default)]
struct MarkdownWalk {
    found: Instructions,
    line_starts: Vec<usize>,
    headings: Vec<(HeadingLevel, String)>,
    /// For each open list, the words that lead up to it.
    lead_ins: Vec<Option<String>>,
    /// The text that is being read.
    open: Snippet,
    /// The snippet before it, which a list or a block of code may go on from.
    previous: Option<Snippet>,
    columns: Vec<String>,
    cells: Vec<String>,
}

/// Whether a text is made of turns, so that it holds a model's words and one-off requests. An instruction file may
/// quote an exchange as an example, but it has other things before that.
pub fn is_a_conversation(markdown: &str) -> bool {
    let turns: Vec<Captures> = SPEAKER.captures_iter(markdown).collect();
    let Some(first) = turns.iter().find(|turn| turn.get(1).is_some()).map(|turn| turn.get_match().start()) else {
        return false;
    };
    turns.iter().any(|turn| turn.get(1).is_none()) && 2 * first < markdown.len()
}

impl Instructions {
    pub fn parse(markdown: &str) -> Self {
        let markdown = markdown
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace(['\u{a0}', '\u{3000}'], " ");
        let only_line_breaks = |found: &Captures| "\n".repeat(found[0].matches('\n').count());
        let front_matter = FRONT_MATTER.find(&markdown).map_or("", |found| found.as_str());
        let is_conditional = front_matter.lines().any(|line| line.starts_with("paths:"));
        let markdown = FRONT_MATTER.replace(&markdown, only_line_breaks);
        let markdown = LONE_TAG.replace_all(&markdown, "");

        let line_starts = [0].into_iter().chain(markdown.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut walk = MarkdownWalk { line_starts, ..MarkdownWalk::default() };
        walk.read(&markdown);
        Self { is_conditional, last_heading: walk.headings.pop().map(|(_, heading)| heading), ..walk.found }
    }
}

impl MarkdownWalk {
    fn read(&mut self, source: &str) {
        let parser = Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS);
        let (mut events, mut links) = (TextMergeWithOffset::new(parser.into_offset_iter()), Vec::new());
        while let Some((event, range)) = events.next() {
            match event {
                Event::Text(words) => {
                    self.found.imports.extend(IMPORT.captures_iter(&words).map(|found| found[1].to_owned()));
                    self.push(range.start, &words);
                }
                Event::Code(code) => self.push(range.start, &format!("`{code}`")),
                Event::InlineHtml(tag) if !tag.starts_with("<!--") => self.push(range.start, &tag),
                // What looks like emphasis is often a pattern or a name, such as `__init__`.
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                    self.push(range.start, &source[range.start..][..1])
                }
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => {
                    self.push(range.start, &source[range.start..][..2])
                }
                Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                    let is_hidden = !matches!(link_type, LinkType::Autolink | LinkType::Email);
                    links.push(Some(dest_url).filter(|address| is_hidden && !address.starts_with('#')));
                }
                Event::End(TagEnd::Link) => {
                    let address = links.pop().flatten().filter(|address| !self.open.text.contains(&**address));
                    address.into_iter().for_each(|address| self.push(range.start, &format!(" ({address})")));
                }
                Event::Start(Tag::Image { .. }) => _ = events.find(|(it, _)| *it == Event::End(TagEnd::Image)),
                Event::TaskListMarker(checked) => self.open.checked = Some(checked),
                Event::SoftBreak | Event::HardBreak => self.break_line(source, range.start, range.end),

                Event::Start(Tag::Heading { .. }) | Event::Rule => self.finish_all(),
                Event::End(TagEnd::Heading(level)) => {
                    self.headings.retain(|&(above, _)| above < level);
                    let heading = tidy(&std::mem::take(&mut self.open).text);
                    self.headings.push((level, NUMBERING.replace(&heading, "").into_owned()));
                }
                Event::Start(Tag::List(_)) => self.begin_list(),
                Event::End(TagEnd::List(_)) => _ = self.lead_ins.pop(),
                Event::End(TagEnd::Item) => self.finish_all(),
                Event::End(TagEnd::Paragraph) => self.end_snippet(),
                Event::Start(Tag::CodeBlock(_)) => {
                    let code = events.by_ref().map_while(|(event, _)| match event {
                        Event::Text(code) => Some(code.into_string()),
                        _ => None,
                    });
                    self.add_code(range.start, &code.collect::<String>());
                }
                Event::Start(Tag::Table(_)) => self.begin_list(),
                Event::End(TagEnd::Table) => _ = self.lead_ins.pop(),
                Event::End(TagEnd::TableCell) => self.cells.push(tidy(&std::mem::take(&mut self.open).text)),
                Event::End(TagEnd::TableHead) => self.columns = std::mem::take(&mut self.cells),
                Event::End(TagEnd::TableRow) => self.add_row(range.start),
                _ => {}
            }
        }
        self.finish_all();
    }

    fn push(&mut self, at: usize, words: &str) {
        if self.open.text.is_empty() {
            self.open.start = at;
        }
        self.open.text += words;
    }

    /// Some people write one instruction to a line, with no list.
    fn break_line(&mut self, source: &str, end: usize, next: usize) {
        let line = source[self.line_starts[self.line_of(end) - 1]..end].trim();
        let next = source[next..].trim_start_matches([' ', '\t', '>']);
        let is_whole = line.len() < WRAPPED_BYTES && !line.ends_with([',', '，', '、'])
            || line.ends_with(['.', '!', '。', '！', '；']);
        let may_begin = !next.starts_with(char::is_lowercase);
        if BULLET.is_match(next) || self.lead_ins.is_empty() && is_whole && may_begin && !is_label(&self.open.text) {
            self.end_snippet();
        } else if !(line.ends_with(|it| it >= '\u{2e80}') && next.starts_with(text::is_han)) {
            self.open.text.push(' ');
        }
    }

    fn begin_list(&mut self) {
        self.end_snippet();
        let is_nested = !self.lead_ins.is_empty();
        let label = self.previous.take_if(|snippet| is_label(&snippet.text));
        let lead_in = label.as_ref().or(self.previous.as_ref().filter(|_| is_nested)).map(|it| tidy(&it.text));
        self.finish_all();
        self.lead_ins.push(lead_in);
    }

    fn add_code(&mut self, start: usize, code: &str) {
        self.end_snippet();
        let lines: Vec<&str> = code.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if lines.len() > MAX_CODE_LINES {
            self.found.listings.push(self.line_of(start));
            self.previous.take_if(|snippet| is_label(&snippet.text));
        } else if !lines.is_empty() {
            let snippet = self.previous.get_or_insert_with(|| Snippet { start, ..Snippet::default() });
            snippet.text += &format!(" `{}`", lines.join("`; `"));
        }
        self.finish_all();
    }

    fn add_row(&mut self, start: usize) {
        let cells = self.columns.iter().zip(self.cells.drain(..)).filter(|(_, cell)| !cell.is_empty());
        let cells: Vec<String> = cells.map(|(column, cell)| joined(&[column], &cell)).collect();
        self.push(start, &cells.join("; "));
        self.finish_all();
    }

    fn end_snippet(&mut self) {
        if !self.open.text.trim().is_empty() {
            let finished = self.previous.replace(std::mem::take(&mut self.open));
            finished.into_iter().for_each(|snippet| self.add(snippet));
        }
    }

    fn finish_all(&mut self) {
        self.end_snippet();
        self.open = Snippet::default();
        self.previous.take().into_iter().for_each(|snippet| self.add(snippet));
    }

    fn add(&mut self, snippet: Snippet) {
        let own = tidy(&snippet.text);
        let has_words = IMPORT.replace_all(&own, "").contains(char::is_alphabetic);
        if !has_words || snippet.checked == Some(true) || own.ends_with([':', '：']) {
            return;
        }
        let is_telling = |&(place, (level, heading)): &(usize, &(HeadingLevel, String))| {
            let is_title = place == 0 && *level == HeadingLevel::H1;
            NEGATIVE.is_match(heading) || place + 1 == self.headings.len() && !is_title && !GENERIC.is_match(heading)
        };
        let mut context: Vec<&String> = self.headings.iter().enumerate().filter(is_telling).map(|it| &it.1.1).collect();
        let is_qualified = context.iter().any(|it| NEGATIVE.is_match(it)) || self.lead_ins.iter().any(Option::is_some);
        context.extend(self.lead_ins.iter().flatten());
        let instruction = Instruction {
            line: self.line_of(snippet.start),
            text: joined(&context, &own),
            alone: (!is_qualified).then_some(own),
            is_todo: snippet.checked.is_some(),
        };
        self.found.all.push(instruction);
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

/// Whether it only announces what follows.
fn is_label(words: &str) -> bool {
    let is_bold = words.trim().strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    tidy(words).ends_with([':', '：']) || is_bold.is_some_and(|it| !it.contains("**") && it.split(' ').count() <= 3)
}

fn tidy(words: &str) -> String {
    let plain = CODE_OR_BOLD
        .replace_all(words.trim(), |found: &Captures| found.get(1).map_or(&found[0], |it| it.as_str()).to_owned());
    text::excerpt(&BULLET.replace(&plain, ""), usize::MAX)
}

fn joined(context: &[&String], own: &str) -> String {
    let labels = context.iter().map(|words| words.trim_end_matches([':', '：', '.', '。'])).filter(|it| !it.is_empty());
    labels.map(|label| format!("{label}{}", if text::is_chinese(label) { "：" } else { ": " })).collect::<String>()
        + own
}
