//! Tells the user's own prose from what they pasted, quoted or handed over to be worked on.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::class::Class;
use super::words::{has, words};
use crate::text::{is_han, lines, sentences, trimmed};

/// Nobody types more bytes of prose than this into a chat. Of more, only the two ends are the user's.
const LONGEST_TYPED: usize = 4000;
/// How many bytes those ends have at most.
const END_OF_A_PASTE: usize = 500;

/// Blocks that are marked as someone else's. One that isn't closed runs to the end.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    let blocks = [
        r"<pasted_content.*?(</pasted_content[^>]*>|\z)",
        r"```.*?(```|\z)",
        r#"""".*?("""|\z)"#,
        r"<[a-z][a-z_-]{2,30}>\r?\n.*?\n</[a-z_-]{3,31}>",
        r#"(?m:^)"[^"\n]*\n[^"]*""#,
        r"“[^”\n]*\n[^“”]*”",
    ];
    Regex::new(&format!("(?s){}", blocks.join("|"))).expect("the pattern is valid")
});

/// How lines of quotations, logs, terminals, tables and code begin or end.
static MACHINE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"^\s*(>|\||\$ |//|/\*|\* @|-- |#!|@@|\+\+\+|[{}<❯⏺●⎿│┌└├╭╰✓✗✘×⚠➜])",
        r"^\s*\[[^\]]{0,40}(INFO|WARN|ERR|DEBUG|[0-9]:[0-9]|[a-z]:?[a-z]*\] )",
        r"^\s*([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9]|[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9]+ *[|│])",
        r"^\s*(npm (WARN|ERR|warn|error)|(INFO|WARN|WARNING|ERROR|DEBUG|FATAL|FAIL|FAILED|PASS)[ :\]]|Traceback|at [^ ]+[.:(])",
        r"^\s*((?i:error|warning|fatal|hint|remote|panic|help)|[A-Za-z.]*(Error|Exception|Warning))(\[[A-Z0-9]+\])?: ",
        r"^\s*(提示|警告|错误|錯誤)[:：]",
        r"^\s*[^ ]+\.[a-z]{1,4}:[0-9]+",
        r"^\s*(const|let|var|def|fn|func|pub|import|class|return|export) .*[=({]",
        r"([{}]|\);|[\])],|\t.*\t.*)\s*$",
        r"^( {2,}|\t)[^-*•0-9 ]",
    ];
    Regex::new(&shapes.join("|")).expect("the pattern is valid")
});

/// The sentences that the user wrote in their own voice.
pub fn own_sentences(said: &str) -> Vec<Range<usize>> {
    let mut own = Vec::new();
    'reading: for line in unmarked(said).into_iter().flat_map(|part| within(said, part, |text| lines(text).collect())) {
        let text = &said[line.clone()];
        let opens_the_turn = line.start == 0;
        if is_heading(text) {
            break;
        }
        if MACHINE_LINE.is_match(if opens_the_turn { text.trim_start() } else { text }) || is_mostly_symbols(text) {
            continue;
        }
        for sentence in within(said, line, sentences) {
            let handover = handover_end(said, sentence.clone());
            own.push(sentence.start..handover.unwrap_or(sentence.end));
            if handover.is_some() {
                break 'reading;
            }
        }
    }
    if own.iter().map(Range::len).sum::<usize>() > LONGEST_TYPED {
        let (first_line, last_line) = (said.trim().find('\n'), said.trim_end().rfind('\n'));
        let opening = first_line.unwrap_or(said.len()).min(END_OF_A_PASTE);
        let closing = last_line.unwrap_or(0).max(said.len() - END_OF_A_PASTE);
        own.retain(|sentence| sentence.end <= opening || sentence.start >= closing);
    }
    own
}

/// What lies outside the marked blocks.
fn unmarked(said: &str) -> Vec<Range<usize>> {
    let blocks = MARKED.find_iter(said).map(|block| block.range()).chain(std::iter::once(said.len()..said.len()));
    blocks.scan(0, |start, block| Some(std::mem::replace(start, block.end)..block.start)).collect()
}

fn within(text: &str, part: Range<usize>, split: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    split(&text[part.clone()]).into_iter().map(|piece| part.start + piece.start..part.start + piece.end).collect()
}

/// A Markdown heading opens a document: a plan, an issue or a template.
fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

fn is_mostly_symbols(line: &str) -> bool {
    let symbols = line.chars().filter(|&character| "{}[]()<>=|\\;─━═".contains(character)).count();
    let letters: usize =
        line.chars().map(|character| if is_han(character) { 3 } else { usize::from(character.is_alphabetic()) }).sum();
    symbols >= 5 && symbols * 6 > letters
}

/// Where the user's words end, if the sentence introduces a text to work on or something that another person wrote.
fn handover_end(said: &str, sentence: Range<usize>) -> Option<usize> {
    let text = &said[sentence.clone()];
    let is_colon =
        |&(at, mark): &(usize, &str)| mark == "：" || !text[at + 1..].starts_with(|next: char| next.is_ascii_graphic());
    let colon = text.match_indices([':', '：']).find(is_colon).map(|(at, mark)| sentence.start + at + mark.len());
    let ends_its_line = said[sentence.end..].trim_start_matches([' ', '\r']).starts_with('\n');
    let end = colon.or(ends_its_line.then_some(sentence.end))?;
    let follows = trimmed(said, end..said.len())?;
    // A quotation shows its own end, and the user may go on after it.
    if said[follows.start..].starts_with(['"', '“', '「', '`', '<', '>']) {
        return None;
    }
    let lead = words(said, sentence.start..end);
    let is_standing = has(&lead, &[Class::Always, Class::Onward, Class::Remember, Class::Norm, Class::Like]);
    let ending = &lead[lead.len().saturating_sub(3)..];
    let reports = colon.is_some() && has(ending, &[Class::Say]) && !has(&lead, &[Class::I, Class::We, Class::Party]);
    let hands_over = has(&lead, &[Class::Handover]) && (colon.is_some() || has(&lead, &[Class::Shown, Class::It]));
    let shows = colon.is_some() && ends_its_line && end == sentence.end && has(&lead, &[Class::Shown, Class::Other]);
    (!is_standing && (reports || hands_over || shows)).then_some(end)
}
